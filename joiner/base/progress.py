"""How far a job has got. Input files are counted in bytes, as they are stored."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple


class Progress(NamedTuple):
    stage: str
    done: int = 0  # 0 in a stage that reads no input
    total: int | None = None  # None where an input is a pipe
    unit: str = "bytes"


class _Meter:
    def __init__(self, files: Iterable[Path], report: Callable[[Progress], None]) -> None:
        self._positions = dict.fromkeys(files, 0)
        sized = all(path.is_file() for path in self._positions)
        self._total = sum(path.stat().st_size for path in self._positions) if sized else None
        self._done = 0
        self._report = report

    def move(self, path: Path, position: int) -> None:
        if path in self._positions:
            self._done += position - self._positions[path]  # a file read again counts once
            self._positions[path] = position
            self._report(Progress("Reading", self._done, self._total))


_meter: ContextVar[_Meter | None] = ContextVar("meter", default=None)


@contextmanager
def metering(files: Iterable[Path], report: Callable[[Progress], None]) -> Iterator[None]:
    """Report every read of `files` inside the block, whichever reader makes it."""
    token = _meter.set(_Meter(files, report))
    try:
        yield
    finally:
        _meter.reset(token)


def note_position(path: Path, position: int) -> None:
    if meter := _meter.get():
        meter.move(path, position)
