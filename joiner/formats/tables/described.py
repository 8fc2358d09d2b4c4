"""Tables that a `Source` describes. One row may give a triple, names and descriptions."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from joiner.base.errors import UsageError
from joiner.base.files import line_error
from joiner.config.sources import OWNERS, Source
from joiner.formats import arrow
from joiner.formats.graphs.statements import BATCH_ROWS, Rank, Statements, record_batch
from joiner.formats.tables.cells import listed
from joiner.formats.tables.columns import Column, plain_heading
from joiner.formats.tables.layout import Layout
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sniffer import Sample, Schema, first_full_row
from joiner.formats.tables.source_checks import NO_TEXT, EndNames, FalseValues, is_among
from joiner.formats.tables.truth import (
    Marker,
    find_markers,
    is_labelled_false,
    is_negated,
)
from joiner.formats.text.hyperlinks import mark_prose

if TYPE_CHECKING:
    import pyarrow

Columns = dict[str, "pyarrow.DictionaryArray"]  # by role

UNWANTED = "rows that `where` leaves out"
INCOMPLETE = "rows with no head, relation or tail"
_MARKS = {"label": is_labelled_false, "negated": is_negated}


@dataclass(frozen=True)
class Reading:
    source: Source
    # Applies what a format says of its cells, such as that they are lists.
    refine: Callable[[Statements], Statements] = lambda batch: batch


def described_schema(source: Source) -> Schema:
    """The header is the line that has all the headings of `columns`."""
    headings = [column for column in source.columns.values() if isinstance(column, str)]
    has_header = headings or not all(map(str.isdecimal, [*source.where, *source.false]))
    return Schema(
        [Column(role, exact=True) for role in ("head", "relation", "tail")],
        given_headings=headings,
        header=True if has_header and source.header is None else source.header,
        any_width=True,
    )


def described_layout(sample: Sample, source: Source) -> Layout:
    """Lay out the columns by role, and then those of `false` and `where`."""
    header = sample.header or []
    width = len(header) or Counter(len(cells) for _, cells in sample.rows).most_common(1)[0][0]

    def place_of(column: str | int, key: str) -> int:
        for spell in str, str.casefold, plain_heading:
            if isinstance(column, str) and spell(column) in (headings := [*map(spell, header)]):
                return headings.index(spell(column))
        if str(column).isdecimal() and 0 < int(column) <= width:
            return int(column) - 1
        number, cells = (sample.top, header) if header else first_full_row(sample.rows)
        cause = f"there is no column {column!r} among {listed(cells)}"
        raise line_error(sample.path, number, cause, f"Correct `{key}` in its source", UsageError)

    places: dict[str, int] = {r: place_of(c, "columns") for r, c in source.columns.items()}
    places |= {f"false {h}": place_of(h, "false") for h, v in source.false.items() if v != []}
    places |= {f"where {heading}": place_of(heading, "where") for heading in source.where}
    markers = [Marker(places.pop(role), test) for role, test in _MARKS.items() if role in places]
    # An empty list says that a column marks no row, whatever its heading, so it need not exist.
    ignored = {plain_heading(heading) for heading, values in source.false.items() if values == []}
    for heading, values in source.false.items():
        if values != []:
            markers.append(Marker(places[f"false {heading}"], is_among(values)))
    if "head" in places:
        taken = {places[role] for role in source.columns if role in places}
        taken |= {marker.place for marker in markers}
        taken |= {p for p, cell in enumerate(header) if plain_heading(cell) in ignored}
        free = [p for p in range(width) if p not in taken and str(p + 1) not in ignored]
        markers += find_markers(header, sample.rows, free)
    # Such a table may have comments in any column, so a quoted cell may span lines.
    columns = [Column(role, blank=True, prose=True) for role in places]
    return Layout(columns, [*places.values()], markers, width)


def described_batches(
    table: TableReader, reading: Reading, *, all_false: bool = False
) -> Iterator[Statements]:
    """Yield what the rows say, and then how the table was read."""
    source, roles = reading.source, [column.name for column in table.layout.columns]
    first: list[str] = []
    rows = wanted_rows = 0
    marks = [FalseValues(h, values) for h, values in source.false.items() if values != []]
    # Any prefix, even an empty one, shows that the user has decided whether the ids are shared.
    ends = EndNames() if {"head_name", "tail_name"} <= {*roles} and not source.prefix else None
    for batch, is_false in _record_batches(table):
        for mark in marks:
            mark.add(arrow.distinct_of(batch.column(roles.index(f"false {mark.heading}"))))
        wanted = np.ones(len(batch), bool)
        for heading, values in source.where.items():
            wanted &= arrow.matches(batch.column(roles.index(f"where {heading}")), is_among(values))
        rows, wanted_rows = rows + len(batch), wanted_rows + int(wanted.sum())
        kept = arrow.filtered(batch, wanted)
        if ends:
            ends.add(dict(zip(roles, kept.columns, strict=True)))
        found = reading.refine(_statements(kept, roles, source))
        if not (first or is_false):
            first = found.flat_triples()[:3] or [c for row in found.names[:1] for c in row[::2]]
        if is_false or all_false:  # the names in a false row still hold
            yield Statements(found.triples, are_false=True)
            found.triples = []
        yield found
    if rows and not wanted_rows:
        places = table.layout.places[-len(source.where) :]
        cells = {row[p]: None for _, row in table.sample.rows for p in places if p < len(row)}
        cause = f"no row meets `where`, whose columns hold {listed([*cells])}"
        raise table.sample.error(cause, "Correct it in the file's source", UsageError)
    if ends:
        ends.check(table.sample)
    summary = table.summary(first)
    for mark in marks:
        mark.check(table.sample)
        del summary["columns"][f"false {mark.heading}"]  # it is listed among the markers
    table.skipped[UNWANTED] += rows - wanted_rows
    yield Statements(dropped=table.skipped, tables=[summary])


def _record_batches(table: TableReader) -> Iterator[tuple["pyarrow.RecordBatch", bool]]:
    """Yield all rows in record batches, each with whether its rows are marked false."""
    held: dict[bool, list[list[str]]] = {False: [], True: []}
    names = [column.name for column in table.layout.columns]

    def flush() -> Iterator[tuple["pyarrow.RecordBatch", bool]]:
        for is_false, rows in held.items():
            if rows:
                yield arrow.batch_of([*map(arrow.encode, zip(*rows, strict=True))], names), is_false
                rows.clear()

    for part, is_false in table.marked_parts():
        if isinstance(part, list):
            held[is_false].append(part)
        if not isinstance(part, list) or len(held[is_false]) >= BATCH_ROWS:
            yield from flush()
        if not isinstance(part, list):
            yield part, is_false
    yield from flush()


def _statements(batch: "pyarrow.RecordBatch", roles: list[str], source: Source) -> Statements:
    columns: Columns = dict(zip(roles, batch.columns, strict=True))
    for kind, prefix in source.prefix.items():
        if prefix and kind in columns:
            ids = [key and prefix + key for key in arrow.distinct_of(columns[kind])]
            columns[kind] = arrow.column_of(arrow.indices_of(columns[kind]), ids)
    if source.relation:
        columns["relation"] = arrow.column_of(np.zeros(len(batch), np.int32), [source.relation])
    found = Statements()
    if "head" in columns:
        triple = [columns[role] for role in ("head", "relation", "tail")]
        heads, relations, tails = (arrow.matches(column, bool) for column in triple)
        whole = heads & relations & tails
        found.triples = arrow.filtered(record_batch(triple), whole)
        found.dropped[INCOMPLETE] += int(((heads | tails) & ~whole).sum())
    if "edge" in columns:
        # Edges and nodes may be numbered separately, so a number does not identify an edge.
        edges = arrow.distinct_of(columns["edge"])
        found.hidden = [key for key in edges if key and not key.isdecimal()]
    for role, owner in OWNERS.items():
        if role in columns:
            pairs = zip(arrow.decode(columns[owner]), arrow.decode(columns[role]), strict=True)
            texts = (pair for pair in dict.fromkeys(pairs) if pair[0] and pair[1] not in NO_TEXT)
            if role.endswith("description"):
                found.descriptions += ((key, mark_prose(text)) for key, text in texts)
            else:
                rank = Rank.ALIAS if role == "alias" else Rank.LABEL
                found.names += ((key, rank, name) for key, name in texts)
    return found
