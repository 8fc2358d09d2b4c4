"""A file of texts: one on each line, or a table with the column `text`."""

from collections.abc import Iterator, Sequence
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import Line, TextBlock, line_error, lines_of, shown
from joiner.formats.tables.layout import TITLE_LINES, Column, Schema, TableSample, find_columns
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import read_blocks

TEXT = Column("text", blank=True)
KEY = Column("id", "identifier key code")
MARKS = "\t,;|"  # spaces cannot separate texts
LONGEST_TITLE = 3  # words of a header's cell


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
    if schema := _schema_of(TableSample(path, lines[: TITLE_LINES + 1])):
        keyed, table = KEY in schema.columns, TableReader(path, blocks, schema)
        rows = [(cells[0] if keyed else str(line), cells[-1]) for line, cells in table.rows()]
    else:
        rows = [(str(line), text.strip()) for line, text in lines_of(blocks) if text.strip()]
    if not rows:
        raise JoinerError(f"There are no texts in {shown(path)}.")
    keys, texts = map(list, zip(*rows, strict=True))
    used = bool(schema) + sum(1 + text.count("\n") for text in texts)
    return Texts(keys, texts, last_line - used)


def names_text(cells: Sequence[str]) -> bool:
    return TEXT.name in map(str.lower, cells)


class _TextSchema(Schema):
    prose = True
    mark = "\t"

    def choose_separators(self, lines: list[Line]) -> Sequence[str]:
        return [self.mark]

    def is_remark(self, line: str) -> bool:
        return False


def _schema_of(sample: TableSample) -> Schema | None:
    """Below the first line, a header must have several cells, and a row as wide under it."""
    for index, mark in product(range(min(len(sample.lines), TITLE_LINES)), MARKS):
        cells, *below = (row for _, row in sample.rows(mark)[index:])
        leads = index == 0 or (len(cells) > 1 and [len(row) for row in below[:1]] == [len(cells)])
        if leads and names_text(cells) and all(len(c.split()) <= LONGEST_TITLE for c in cells):
            schema = _TextSchema([KEY, TEXT] if find_columns(cells, [KEY, TEXT]) else [TEXT])
            schema.mark = mark
            return schema
    return None
