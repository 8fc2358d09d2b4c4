"""Tables with a row for each thing, and a column for each of its relations."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from joiner.formats.graphs.statements import BATCH_ROWS, Statements
from joiner.formats.tables.cells import listed
from joiner.formats.tables.columns import HEAD, TRIPLE, Column, find_columns
from joiner.formats.tables.layout import Layout
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sniffer import Sample
from joiner.formats.tables.truth import find_markers, heads_negations
from joiner.formats.tables.typed_cells import ListCell
from joiner.formats.text.hyperlinks import mark_prose
from joiner.store.ids import tidy_id

_NAME, _DESCRIPTION = Column("name", blank=True), Column("description", blank=True)
_NO_VALUE = frozenset(["", "-", "–", "—", "?", "n/a", "tbd", "tbc"])
_BETWEEN_VALUES = re.compile(r"[;|\r\n]|(?<!\d),|,(?!\d)")


def wide_layout(sample: Sample, chosen: list[int] | None) -> Layout | None:
    """Read the `chosen` places, or else all that have a heading. Return None if they do not fit."""
    header = sample.header or []
    places = [place for place, cell in enumerate(header) if cell] if chosen is None else chosen
    if len(places) < 2 or not all(place < len(header) and header[place] for place in places):
        return None
    headings = [header[place] for place in places]
    words = [heading.casefold() for heading in headings]
    names_triple = len(words) == 3 and ("relationship" in words or find_columns(headings, TRIPLE))
    if chosen is None and (names_triple or {"relation", "predicate"} & {*words}):
        raise sample.error(
            f"{listed(headings)} looks like a header of triples, not one for --wide",
            "Head its columns head, relation, tail, or rename that of relations to read it wide",
        )
    # Only one column names the thing. Beside a name, a title is a relation, such as a job title.
    naming = next((word for word in ("name", "label", "title") if word in words), None)
    texts = {naming: _NAME, "description": _DESCRIPTION}
    columns = [HEAD, *(texts.get(h.casefold(), Column(h, blank=True)) for h in headings[1:])]
    # A label or a frequency may describe a thing, so rows are marked only beside a negation.
    marked = range(len(header)) if any(map(heads_negations, header)) else ()
    return Layout(columns, places, find_markers(header, sample.rows, marked), keeps_lists=True)


def wide_batches(table: TableReader, rows: Iterator[list[str]]) -> Iterator[Statements]:
    columns = table.layout.columns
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
                items = cell.items if isinstance(cell, ListCell) else [cell]
                if column is _NAME:
                    batch.names += ((tidy_id(thing), 0, item) for item in items)
                elif column is _DESCRIPTION:
                    batch.descriptions += ((tidy_id(thing), mark_prose(item)) for item in items)
                else:
                    is_list = column in lists and cell not in lists[column]
                    for value in _values_in(cell) if is_list else items:
                        triples += thing, column.name, value
        first = first or triples[:3]
        yield batch
    summary = table.summary(first)
    summary["empty"] = [summary["columns"].pop(c.name, c.name) for c in columns if c in empty]
    summary["lists"] = [column.name for column in lists or ()]
    yield Statements(dropped=table.skipped, tables=[summary])


def _values_in(cell: str) -> list[str]:
    return [value for value in map(str.strip, _BETWEEN_VALUES.split(cell)) if value]


def _list_columns(columns: Sequence[Column], rows: list[list[str]]) -> dict[Column, set[str]]:
    """Return the columns whose cells are lists, each with the ids that must not be split.

    "Smith, Ann" is one value. "cart, billing" is two, if those words are also cells of their own.
    """
    things, *others = zip(*rows, strict=True)
    whole, found = set(things), {}
    for column, cells in zip(columns[1:], others, strict=True):
        if any(isinstance(cell, ListCell) for cell in cells):  # Its items are apart already.
            continue
        split = [_values_in(cell) for cell in cells if cell not in whole]
        alone = whole | {values[0] for values in split if len(values) == 1}
        known = [value in alone for values in split if len(values) > 1 for value in values]
        if column not in (_NAME, _DESCRIPTION) and 2 * sum(known) > len(known):
            found[column] = whole
    return found
