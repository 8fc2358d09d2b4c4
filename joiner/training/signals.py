"""Let SIGINT, SIGTERM and SIGHUP stop training, but never in the middle of a round or a write."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self


class Signals:
    """Inside, each signal raises KeyboardInterrupt. Only the main thread receives them."""

    def __init__(self) -> None:
        self._holding = self._pending = False
        self._earlier: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
            for number in [signal.SIGINT, signal.SIGTERM] + [signal.SIGHUP] * (not under_nohup):
                self._earlier[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    @contextmanager
    def held(self) -> Iterator[None]:
        self._holding = True
        try:
            yield
        finally:
            self._holding = False
        if self._pending:
            raise KeyboardInterrupt

    def hold_from_now(self) -> None:
        self._holding = True

    def _receive(self, *_: object) -> None:
        self._pending = True
        if not self._holding:
            raise KeyboardInterrupt
