"""A file of texts: one on each line, or a table with the column `text`."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, line_error, lines_of, shown
from joiner.formats.tables.columns import TEXT, TEXT_ID
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.sniffer import SAMPLE_LINES, Schema, sniff
from joiner.formats.tables.typed_tables import TypedBlock

_SCHEMA = Schema([TEXT], [TEXT_ID], prose=True)


class Texts(NamedTuple):
    keys: list[str]  # the column `id`, or else each text's line number
    texts: list[str]
    skipped: int  # lines that are neither a text nor the header


def read_texts(path: Path, encoding: str) -> Texts:
    last_line = 0

    def counted() -> Iterator[TextBlock]:
        nonlocal last_line
        for block in read_blocks(path, encoding):
            last_line = block.line + block.text.removesuffix("\n").count("\n")
            yield block

    rest = counted()
    first = next(rest, TextBlock(1, ""))
    lines, blocks = [line for line in first.lines() if line[1].strip()], chain([first], rest)
    if lines and lines[0][1].lstrip().startswith(('{"', '[{"')):
        advice = "Give a text on each line, or a table with the column text"
        raise line_error(path, lines[0][0], "this looks like JSON", advice)
    is_typed = isinstance(first, TypedBlock)
    if header := is_typed or sniff(path, lines[:SAMPLE_LINES], _SCHEMA).header:
        table = TableReader(path, blocks, _SCHEMA)
        cells = ((line, [*map(str.strip, row)]) for line, row in table.rows())
        rows = [(key[0] if key else str(line), text) for line, (text, *key) in cells]
    else:
        rows = [(str(line), text.strip()) for line, text in lines_of(blocks) if text.strip()]
    if not rows:
        raise JoinerError(f"There are no texts in {shown(path)}.")
    keys, texts = map(list, zip(*rows, strict=True))
    used = bool(header) + sum(1 + text.count("\n") for text in texts)
    return Texts(keys, texts, 0 if is_typed else last_line - used)
