"""Standard streams that do not fail a job if their reader exits or cannot show a character."""

import io
import os
import sys
from typing import Any, TextIO


class _Progress(io.FileIO):
    """Standard error. Whatever cannot be written is dropped."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data) or len(data)
        except OSError:
            return len(data)


class _Results(io.FileIO):
    """Standard output. Once its reader has exited, output is dropped.

    Any other failure, such as a full disk, is raised the first time that it happens.
    """

    def __init__(self, descriptor: int, mode: str, closefd: bool) -> None:
        super().__init__(descriptor, mode, closefd)
        self._terminal = self.isatty()  # asked now, because it is false after a hang-up
        self.failed = False

    def write(self, data: Any, /) -> int:
        try:
            return len(data) if self.failed else super().write(data)
        except OSError as error:
            self.failed = True
            if self._terminal or isinstance(error, ConnectionError):
                return len(data)
            raise OSError(error.errno, error.strerror, "standard output") from error


def protect_streams() -> None:
    """Replace the standard streams.

    Results are UTF-8 in a file or a pipe. On a terminal, characters that its encoding lacks are
    escaped.
    """
    # If a standard stream is closed, the next file to be opened would take its descriptor, so it is
    # opened on the null device.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stderr = _escaping(_Progress(2, "w", closefd=False), sys.stderr)
    results = _Results(1, "w", closefd=False)
    if results.isatty():
        sys.stdout = _escaping(results, sys.stdout)
    else:
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(results), "utf-8", "surrogateescape")


def reader_has_left() -> bool:
    """Say whether further results would be dropped, so that a long answer can stop early."""
    file = getattr(sys.stdout.buffer, "raw", None)
    return isinstance(file, _Results) and file.failed


def _escaping(file: io.FileIO, original: TextIO | None) -> TextIO:
    encoding = original.encoding if original else "utf-8"
    return io.TextIOWrapper(
        io.BufferedWriter(file), encoding, "backslashreplace", line_buffering=True
    )
