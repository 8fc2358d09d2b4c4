"""Example pairs: two terms, with or without a relation between them and a label after them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import line_error, shown
from joiner.formats.tables.cells import are_numbers, cells_at, count_filled, usual_width
from joiner.formats.tables.columns import (
    PAIR,
    PAIR_LABEL,
    PAIR_RELATION,
    Column,
    find_columns,
    is_default_heading,
    named_columns,
)
from joiner.formats.tables.layout import Layout, in_order, incomplete_header
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.sniffer import Sample, Schema
from joiner.formats.tables.truth import are_mostly_truths, find_markers, negation_places, truth_of

FIRST, SECOND = PAIR
_SCHEMA = Schema(PAIR, [PAIR_RELATION, PAIR_LABEL], any_width=True, any_headings=True)


class PairRow(NamedTuple):
    line: int
    first: str
    relation: str | None  # None if the file has no such column
    second: str
    label: bool | None  # True if the file has no such column, and None for an empty cell


def read_pairs(path: Path, encoding: str = "utf-8") -> Iterator[PairRow]:
    table = TableReader(path, read_blocks(path, encoding), _SCHEMA, _layout)
    names = [column.name for column in table.layout.columns]
    number = 0
    for number, cells, is_false in table.marked_rows():
        row = dict(zip(names, cells, strict=True))
        label = row.get("label", "true")
        if (holds := truth_of(label)) is None and label:
            cause = f"the label {label[:40]!r} is not 1 or 0, true or false, yes or no"
            advice = "Correct it, or name the columns in a header: term 1, relation, term 2, label"
            raise line_error(path, number, cause, advice)
        holds = False if is_false else holds
        yield PairRow(number, row[FIRST.name], row.get("relation"), row[SECOND.name], holds)
    if not number:
        raise JoinerError(f"There are no pairs in {shown(path)}.")


def _layout(sample: Sample) -> Layout:
    header, rows = sample.header or [], sample.rows
    named = named_columns(header, (), [PAIR_RELATION, PAIR_LABEL])
    taken = [*named.values(), *negation_places(header, rows)]
    others = [place for place, cell in enumerate(header) if cell and place not in taken]
    terms = find_columns(header, PAIR) or others
    if len(terms) != 2 or (
        len(others) in (3, 4) and all(is_default_heading(header[p]) for p in others)
    ):
        return in_order(sample, _columns_by_content(sample))
    if not taken and len(others) == 3 == usual_width(rows):
        # The third column may be a relation or a label, so it must not be ignored.
        columns = _columns_by_content(sample)
        if sample.commented:
            return Layout(columns, others)
        raise incomplete_header(sample, columns)
    if [*named] == [PAIR_LABEL]:
        labels = cells_at(rows, named[PAIR_LABEL])
        has_words = any(map(str.isalpha, "".join(labels)))
        if has_words and all(truth_of(cell) is None for cell in labels):
            named = {PAIR_RELATION: named[PAIR_LABEL]}  # this "label" names the relation
    places = [*terms, *named.values()]
    unused = [p for p, cell in enumerate(header) if not (p in places or PAIR_LABEL.is_headed(cell))]
    return Layout([*PAIR, *named], places, find_markers(header, rows, unused))


def _columns_by_content(sample: Sample) -> Sequence[Column]:
    """Without headings, go by the number of cells, and by where true and false stand."""
    width = usual_width(row for row in sample.rows if count_filled(row[1]) > 1)
    if width < 3:
        return PAIR
    rows = [[*filter(None, cells)] for _, cells in sample.rows if count_filled(cells) == width]
    terms = PAIR if width == 3 else (FIRST, PAIR_RELATION, SECOND)
    if are_mostly_truths([row[-1] for row in rows]):
        return *terms, PAIR_LABEL
    if are_mostly_truths([row[0] for row in rows]):
        return PAIR_LABEL, *terms
    # Scored pairs would otherwise pass as one relation for each second term.
    if are_numbers(row[-1] for row in rows) and 2 * len({row[1] for row in rows}) > len(rows):
        cause = "the last column looks like a score, and not a term or a label"
        raise sample.error(cause, "Make it 1 or 0, or add a header")
    return (*terms, PAIR_LABEL) if width > 3 else (FIRST, PAIR_RELATION, SECOND)
