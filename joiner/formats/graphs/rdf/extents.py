"""Cut a file into byte ranges that workers read for themselves, so the bytes need not be sent."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from joiner.base import files
from joiner.base.progress import note_position

_TAIL = 1 << 14  # bytes in which the last line end of a block is sought first


class Extent(NamedTuple):
    """Where a block of `read_blocks` is stored."""

    path: Path
    start: int
    size: int
    ahead: int  # bytes that the reader had seen beyond the block when it made the cut

    def read(self) -> bytes | None:
        """Return the block in UTF-8, or None if `read_blocks` might change or refuse it."""
        try:
            with self.path.open("rb") as file:
                file.seek(self.start)
                data, following = file.read(self.size), file.read(self.ahead)
            text = data.decode()
        except (OSError, UnicodeError):
            return None
        if b"\r" in data or b"\r" in following or files.without_byte_order_marks(text) != text:
            return None
        return data if data.endswith(b"\n") else None


def extents(path: Path, encoding: str, head: str) -> Iterator[Extent]:
    """Yield the blocks of a file that is stored as plain UTF-8. `head` is its first block.

    They stop at a line that is longer than a block or has no line feed, and at a read error.
    `read_blocks` must then take over.
    """
    place = path.resolve()
    if path == files.STDIN or encoding != "utf-8" or not place.is_file():
        return
    with suppress(OSError), place.open("rb") as file:
        if file.read(len(data := head.encode())) != data:  # it is compressed, or marked
            return
        start, size = 0, place.stat().st_size
        for first in range(0, size, files.BLOCK_SIZE):
            last = min(first + files.BLOCK_SIZE, size)
            for near in max(first, last - _TAIL), first:
                file.seek(near)
                if end := file.read(last - near).rfind(b"\n") + 1:
                    break
            else:
                return
            stop = near + end
            yield Extent(place, start, stop - start, last - stop)
            note_position(path, start := stop)
