"""The texts to match: one on each line, or a table whose other columns are carried along."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import Line, TextBlock, line_error, lines_of, shown
from joiner.base.progress import note
from joiner.formats.tables.cells import count_filled, split_cells
from joiner.formats.tables.columns import TEXT, Column
from joiner.formats.tables.layout import Layout, by_header
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.sniffer import SAMPLE_LINES, Sample, Schema, sniff
from joiner.formats.tables.typed_tables import TypedBlock

_TEXT = TEXT.also("term name label query phrase texts terms names termname termlabel")
_SCHEMA = Schema([_TEXT], prose=True, lenient=True)
_ADD_HEADER = "Head the column to match text. If each whole line is a text, put text above them"
# Prose has a space after its commas, and the header of a table seldom has.
_HEADINGS = re.compile(r'"?[^\W\d][\w .-]*"?(?:([,;|])"?[^\W\d][\w .-]*"?)+')


class TextRow(NamedTuple):
    line: int
    text: str
    others: dict[str, str]  # the row's other cells, by heading


def read_text_rows(path: Path, encoding: str) -> list[TextRow]:
    """Return a row for each line that is not blank, except for a header and any title above it."""
    rest = read_blocks(path, encoding)
    first = next(rest, TextBlock(1, ""))
    blocks = chain([first], rest)
    lines = [line for line in first.lines() if line[1].strip()][:SAMPLE_LINES]
    if isinstance(first, TypedBlock) or sniff(path, lines, _SCHEMA).header:
        rows = _table_rows(TableReader(path, blocks, _SCHEMA, _layout))
    else:
        _refuse_table(path, lines)
        # A spreadsheet puts quotes around a cell with a comma, even in a lone column.
        texts = (
            (line, " ".join(split_cells(text, "\t")).strip()) for line, text in lines_of(blocks)
        )
        rows = [TextRow(line, text, {}) for line, text in texts if text]
    if not rows:
        raise JoinerError(f"There are no texts in {shown(path)}.")
    return rows


def _layout(sample: Sample) -> Layout:
    header = sample.header or []
    if len(header) > 1 and _TEXT.place_in(header) is None:
        raise JoinerError(f"{shown(sample.path)} has no column text, term, name or label.")
    (place,) = by_header(sample).places
    others = [other for other, heading in enumerate(header) if heading and other != place]
    carried = (Column(header[other], blank=True) for other in others)
    return Layout([_TEXT, *carried], [place, *others])


def _table_rows(table: TableReader) -> list[TextRow]:
    sample, headings = table.sample, [column.name for column in table.layout.columns[1:]]
    rows = [
        TextRow(line, text, dict(zip(headings, cells, strict=True)))
        for line, (text, *cells) in table.rows()
    ]
    if sample.header and (headings or table.skipped):
        skipped = "".join(f" Skipped {what}: {count:,}." for what, count in table.skipped.items())
        heading = sample.header[table.layout.places[0]]
        note(f"{shown(sample.path)}: matching the column {heading!r}.{skipped}")
    return rows


def _refuse_table(path: Path, lines: Sequence[Line]) -> None:
    """Stop if a file with no known header has columns, since each line would be one text."""
    if not lines:
        return
    number, first = lines[0]
    if first.lstrip().startswith(('{"', '[{"', '["')):
        advice = "Give a text on each line, or a table with the column text"
        raise line_error(path, number, "this looks like JSON", advice)
    headings = _HEADINGS.fullmatch(first.strip())
    for separator in ["\t", headings[1]] if headings and len(lines) > 1 else ["\t"]:
        split = sum(count_filled(split_cells(line, separator)) > 1 for _, line in lines)
        if 4 * split > 3 * len(lines):
            cause = "this looks like a table, but no column is headed text, term, name or label"
            raise line_error(path, number, cause, _ADD_HEADER)
