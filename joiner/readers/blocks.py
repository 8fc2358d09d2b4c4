"""Read a graph file in blocks of whole lines. A dump has too many lines to take them singly."""

import codecs
from collections.abc import Iterable, Iterator
from pathlib import Path

from joiner.readers.files import LONGEST_LINE, Line, as_text, check_text, line_error, open_bytes

BLOCK_SIZE = 1 << 21  # characters

# RDF allows NUL, so undecodable bytes need a mark that no text has.
_MARK, _AS_MARK = "\udcff", "joiner.surrogate"
codecs.register_error(_AS_MARK, lambda error: (_MARK, error.end))


def read_blocks(path: Path, encoding: str) -> Iterator[str]:
    """Yield the text, with every kind of line end as a line feed."""
    number = 1
    with open_bytes(path) as file, as_text(file, path, encoding, _AS_MARK) as text:
        while block := text.read(BLOCK_SIZE):
            block += text.readline(LONGEST_LINE + 1)
            check_text(block, path, number, encoding, _MARK)
            last = block.rfind("\n", 0, -1) + 1
            if len(block) - last > LONGEST_LINE:
                cause = f"this line is over {LONGEST_LINE:,} characters long"
                number += block.count("\n", 0, last)
                raise line_error(path, number, cause, "Give each statement its own line")
            number += block.count("\n")
            # Files that were joined end to end have a byte order mark at each joint.
            yield block.removeprefix("\ufeff").replace("\n\ufeff", "\n")


def table_lines(path: Path, blocks: Iterable[str], encoding: str) -> Iterator[Line]:
    """Yield the number and text of each line."""
    number = 1
    for block in blocks:
        check_text(block, path, number, encoding)
        lines = block.removesuffix("\n").split("\n")
        yield from enumerate(lines, number)
        number += len(lines)
