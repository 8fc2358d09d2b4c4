"""Report a job's progress to a listener. By default there is none, and nothing is printed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, TypeVar

Value = TypeVar("Value")


class Progress(NamedTuple):
    stage: str
    done: float = 0
    total: float | None = None  # None where it is not known, as for a pipe
    unit: str = ""  # empty where only the share means anything
    detail: str = ""


Listener = Callable[[Progress | str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def watching(listener: Listener) -> AbstractContextManager[None]:
    """Inside the block, `listener` is called with each job's progress, and with its remarks."""
    return _holding(_listener, listener)


def advance(
    stage: str, done: float = 0, total: float | None = None, unit: str = "", detail: str = ""
) -> None:
    if listener := _listener.get():
        listener(Progress(stage, done, total, unit, detail))


def note(remark: str) -> None:
    if listener := _listener.get():
        listener(remark)


def is_watched() -> bool:
    """Say whether there is a listener, so that a costly remark can be skipped if not."""
    return _listener.get() is not None


class _Meter:
    """Tracks how many bytes of the input files have been read, before decompression."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._positions = dict.fromkeys(files, 0)
        sized = all(path.is_file() for path in self._positions)
        self._total = sum(path.stat().st_size for path in self._positions) if sized else None
        self._done = 0

    def move(self, path: Path, position: int) -> None:
        if path in self._positions:
            self._done += position - self._positions[path]  # a file read again counts once
            self._positions[path] = position
            advance("Reading", self._done, self._total, "bytes")


_meter: ContextVar[_Meter | None] = ContextVar("meter", default=None)


def metering(files: Iterable[Path]) -> AbstractContextManager[None]:
    """Report every read of `files` inside the block, whichever reader makes it."""
    return _holding(_meter, _Meter(files))


def note_position(path: Path, position: int) -> None:
    if meter := _meter.get():
        meter.move(path, position)


@contextmanager
def _holding(variable: ContextVar[Value | None], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
