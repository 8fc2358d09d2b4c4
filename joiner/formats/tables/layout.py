"""Which cells of a table's rows are read, and as which columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from joiner.formats.tables.cells import count_filled
from joiner.formats.tables.columns import Column
from joiner.formats.tables.sniffer import Sample
from joiner.formats.tables.truth import Marker
from joiner.formats.tables.unknown_headers import names_some


@dataclass(frozen=True)
class Layout:
    columns: Sequence[Column]
    places: Sequence[int]  # of each of the columns in a row
    markers: Sequence[Marker] = ()  # the columns that can mark a row as false
    width: int = 0  # the cells in a row, if neither the header nor the places show it
    # If this is set, the filled cells of a row are taken in order, and these places may be empty.
    empty_places: frozenset[int] | None = None
    # Whether a typed table's list stays one cell, and does not give a row for each of its items.
    keeps_lists: bool = False
    optional: int = 0  # So many of the last columns may be missing from a row that is cut short.


def by_header(sample: Sample) -> Layout:
    """Take the columns that the header names, or else the schema's columns in order."""
    if named := sample.schema.named_by(sample.header or (), sample.separator):
        return Layout([*named], [*named.values()])
    return in_order(sample, sample.schema.columns)


def in_order(sample: Sample, columns: Sequence[Column]) -> Layout:
    """Take the columns from left to right, unless a heading contradicts that."""
    if header := sample.header:
        places = [place for place, cell in enumerate(header) if cell]
        if count_filled(header) != len(columns) or any(
            column.place_in(header) not in (None, place)
            for column, place in zip(columns, places, strict=True)
        ):
            raise incomplete_header(sample, columns)
        return Layout(columns, places)
    if sample.schema.lenient:  # in a query, an empty cell is the part that is asked for
        return Layout(columns, range(len(columns)))
    refuse_partial_header(sample, columns)
    filled = {place for _, cells in sample.rows for place, cell in enumerate(cells) if cell}
    empty = frozenset(range(max(filled, default=0))) - filled
    return Layout(columns, range(len(columns)), empty_places=empty)


def refuse_partial_header(sample: Sample, columns: Sequence[Column]) -> None:
    """Stop if a table was found to have no header, but its first row names some of the columns."""
    unknown = sample.rows and sample.schema.header is None
    if unknown and names_some(sample.rows[0][1], sample.rows[1:], columns):
        raise incomplete_header(sample, columns)


def incomplete_header(sample: Sample, columns: Sequence[Column]) -> Exception:
    return sample.error(
        f"this looks like a header, but it does not name all of: {names_of(columns)}",
        f"Use those words. If it is data, put such a header above it{sample.schema.advice}",
    )


def names_of(columns: Sequence[Column]) -> str:
    return ", ".join(column.name for column in columns)
