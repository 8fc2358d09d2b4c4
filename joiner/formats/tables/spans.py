"""Spans of documents that another tagger found: a table or JSON with the fields of `joiner tag`."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, line_error, lines_of, shown
from joiner.formats.tables.columns import Column, named_columns
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.sniffer import Schema

_NEEDED = (
    Column("document", "doc docid documentid", exact=True),
    Column("start", "begin startchar", exact=True),
    Column("end", "endchar", exact=True),
)
_OPTIONAL = [Column(x, blank=True, exact=True) for x in ("file", "id", "text")]
_SCHEMA = Schema(_NEEDED, _OPTIONAL, header=True)

_Fields = tuple[str, dict[str, str]]  # where a span stands in its file, and its cells by column


class Span(NamedTuple):
    origin: str  # its file and line, for a message
    document: str
    start: int
    end: int
    file: str
    id: str
    text: str


def read_spans(path: Path, encoding: str) -> list[Span]:
    rest = read_blocks(path, encoding)
    first = next(rest, TextBlock(1, ""))
    read = _json if first.text.lstrip().startswith(("{", "[")) else _table
    return [_span(*fields) for fields in read(path, chain([first], rest))]


def _table(path: Path, blocks: Iterable[TextBlock]) -> Iterator[_Fields]:
    table = TableReader(path, blocks, _SCHEMA)
    names = [column.name for column in table.layout.columns]
    for line, cells in table.rows():
        yield f"{shown(path)}, line {line}", dict(zip(names, cells, strict=True))


def _json(path: Path, blocks: Iterable[TextBlock]) -> Iterator[_Fields]:
    """Read what `tag --json` prints, or an array of objects, or an object on each line."""
    lines = [line for _, line in lines_of(blocks)]
    records: Any
    try:
        try:
            records = json.loads("\n".join(lines))
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            records = [json.loads(line) for line in lines if line.strip()]
    except json.JSONDecodeError as error:
        line = error.lineno if "\n" in error.doc else lines.index(error.doc) + 1
        raise line_error(
            path, line, f"this is not valid JSON ({error.msg})", "Correct it"
        ) from None
    if isinstance(records, dict):
        records = records["results"] if isinstance(records.get("results"), list) else [records]
    columns: dict[tuple[str, ...], dict[Column, int]] = {}
    for number, record in enumerate(records, 1):
        origin, keys = f"{shown(path)}, span {number}", (*record,) if type(record) is dict else ()
        if keys not in columns:
            columns[keys] = named_columns(keys, _NEEDED, _OPTIONAL)
        values = {column.name: record[keys[place]] for column, place in columns[keys].items()}
        cells = {name: str(value) for name, value in values.items() if value is not None}
        if not all(column.name in cells for column in _NEEDED):
            raise JoinerError(
                f"{origin}: each span must be an object with document, start and end."
            )
        yield origin, cells


def _span(origin: str, cells: dict[str, str]) -> Span:
    # A data frame writes whole numbers as 12.0 once a column has a missing value.
    bounds = [cells[name].removesuffix(".0") for name in ("start", "end")]
    if not all(x.isdecimal() and len(x) < 16 for x in bounds) or int(bounds[0]) >= int(bounds[1]):
        raise JoinerError(
            f"{origin}: start is {bounds[0][:20]!r} and end is {bounds[1][:20]!r}.\n"
            "They count characters from 0, and end is the one after the span's last."
        )
    file, own_id, text = (cells.get(name, "") for name in ("file", "id", "text"))
    start, end = map(int, bounds)
    return Span(origin, cells["document"], start, end, file, own_id, text)
