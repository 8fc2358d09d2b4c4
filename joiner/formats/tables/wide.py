"""Tables with a row for each thing, and a column for each of its relations."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from joiner.formats.graphs.ids import tidy_ids
from joiner.formats.graphs.statements import BATCH_ROWS, Statements
from joiner.formats.tables.layout import Column
from joiner.formats.tables.reader import TableReader
from joiner.formats.text.hyperlinks import mark_prose

_NAME, _DESCRIPTION = Column("name", blank=True), Column("description", blank=True)
_NO_VALUE = frozenset(["", "-", "–", "—", "?", "n/a", "tbd", "tbc"])
_BETWEEN_VALUES = re.compile(r"[;|\r\n]|(?<!\d),|,(?!\d)")


def wide_columns(thing: Column, headings: list[str]) -> list[Column]:
    """One column at most names the thing: beside a name, a title is a job's or a person's."""
    words = [heading.casefold() for heading in headings]
    naming = next((word for word in ("name", "label", "title") if word in words), None)
    texts = {naming: _NAME, "description": _DESCRIPTION}
    return [thing, *(texts.get(h.casefold(), Column(h, blank=True)) for h in headings[1:])]


def wide_batches(
    table: TableReader, columns: Sequence[Column], rows: Iterator[list[str]]
) -> Iterator[Statements]:
    empty = set(columns[1:])
    first: list[str] = []
    lists: dict[Column, set[str]] | None = None
    while some := list(islice(rows, BATCH_ROWS // len(columns) + 1)):
        lists = _list_columns(columns, some) if lists is None else lists
        triples: list[str] = []
        batch = Statements(triples)
        for thing, *cells in some:
            for column, cell in zip(columns[1:], cells, strict=True):
                if cell.casefold() in _NO_VALUE:
                    table.skipped["empty cells under --wide"] += 1
                    continue
                empty.discard(column)
                if column is _NAME:
                    batch.names.append((tidy_ids([thing])[0], 0, cell))
                elif column is _DESCRIPTION:
                    batch.descriptions.append((tidy_ids([thing])[0], mark_prose(cell)))
                else:
                    is_list = column in lists and cell not in lists[column]
                    for value in _values_in(cell) if is_list else [cell]:
                        triples += thing, column.name, value
        first = first or triples[:3]
        yield batch
    reading = table.reading(first)
    reading["empty"] = [reading["columns"].pop(c.name, c.name) for c in columns if c in empty]
    reading["lists"] = [column.name for column in lists or ()]
    yield Statements(dropped=table.skipped, tables=[reading])


def _values_in(cell: str) -> list[str]:
    return [value for value in map(str.strip, _BETWEEN_VALUES.split(cell)) if value]


def _list_columns(columns: Sequence[Column], rows: list[list[str]]) -> dict[Column, set[str]]:
    """Return those whose cells list values, each with the ids that must stay whole.

    "Smith, Ann" is one value and "cart, billing" two, since each of those also stands alone.
    """
    things, *others = zip(*rows, strict=True)
    whole, found = set(things), {}
    for column, cells in zip(columns[1:], others, strict=True):
        split = [_values_in(cell) for cell in cells if cell not in whole]
        alone = whole | {values[0] for values in split if len(values) == 1}
        known = [value in alone for values in split if len(values) > 1 for value in values]
        if column not in (_NAME, _DESCRIPTION) and 2 * sum(known) > len(known):
            found[column] = whole
    return found
