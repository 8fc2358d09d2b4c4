"""Example pairs: two terms, with or without a relation between them and a label after them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import line_error, shown
from joiner.formats.tables.layout import (
    LONGEST_ROW,
    TITLE_LINES,
    Column,
    TableSample,
    count_filled,
    find_columns,
    split_cells,
)
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.truth import NEGATED, MarkedSchema, find_markers, heads_truths, truth_of

FIRST = Column("term 1", "word1 terma head subject source entity1 arg1 first firstterm term x")
SECOND = Column("term 2", "word2 termb tail object target entity2 arg2 second secondterm term y")
RELATION = Column("relation", "predicate relationship rel property")
LABEL = Column("label", "class gold truth positive ispositive related holds correct", blank=True)

_HEADINGS = """
    abbreviation adjective antonym author brand capital category cause child city company country
    currency disease drug effect entity gene generic id language name nationality noun organ parent
    person place plural product protein singular state symptom synonym title treatment verb word
"""
_KINDS, _FEWEST_BELOW = frozenset(_HEADINGS.split()), 5
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+")


class PairRow(NamedTuple):
    line: int
    first: str
    relation: str | None  # None if the file has no such column
    second: str
    label: bool | None  # True if the file has no such column, and None for an empty cell


def read_pairs(path: Path, encoding: str = "utf-8") -> Iterator[PairRow]:
    schema = _PairSchema((FIRST, SECOND))
    table = TableReader(path, read_blocks(path, encoding), schema)
    names = [column.name for column in schema.columns]
    first, second = names.index(FIRST.name), names.index(SECOND.name)
    relation = names.index(RELATION.name) if RELATION.name in names else None
    label = names.index(LABEL.name) if LABEL.name in names else None
    number = 0
    for number, cells in table.rows():
        holds = True if label is None else truth_of(cells[label])
        if label is not None and holds is None and cells[label]:
            cause = f"the label {cells[label][:40]!r} is not 1 or 0, true or false, yes or no"
            advice = "Correct it, or name the columns in a header: term 1, relation, term 2, label"
            raise line_error(path, number, cause, advice)
        if schema.is_marked_false(path, number, cells):
            holds = False
        name = None if relation is None else cells[relation]
        yield PairRow(number, cells[first], name, cells[second], holds)
    if not number:
        raise JoinerError(f"There are no pairs in {shown(path)}.")


class _PairSchema(MarkedSchema):
    def locate(
        self, sample: TableSample, separator: str, index: int, cells: list[str]
    ) -> list[int]:
        if not (places := super().locate(sample, separator, index, cells)):
            return []
        rows = sample.rows(separator)[index + 1 :]
        others = [
            p for p, cell in enumerate(cells) if p not in places and not LABEL.is_headed(cell)
        ]
        return self.with_markers(places, find_markers(cells, rows, others))

    def suits(self, rows: list[list[str]]) -> bool:
        return True  # of any width

    def choose_columns(self, sample: TableSample, separator: str) -> Sequence[Column]:
        """Go by the header, or else by the width and look of the rows."""
        lines = (line[:LONGEST_ROW].removeprefix("# ") for _, line in sample.lines)
        rows = [split_cells(line, separator) for line in lines]
        rows = [row for row in rows if count_filled(row) > 1]
        width = Counter(count_filled(row) for row in rows).most_common(1)[0][0] if rows else 2
        for number, row in enumerate(rows[:TITLE_LINES]):
            if columns := _named_by(row, rows[number + 1 :], width):
                return columns
        if width < 3:
            return FIRST, SECOND
        rows = [cells for row in rows if len(cells := _filled(row)) == width]
        terms = (FIRST, SECOND) if width == 3 else (FIRST, RELATION, SECOND)
        if _holds_labels(rows, -1):
            return *terms, LABEL
        if _holds_labels(rows, 0):
            return LABEL, *terms
        # Scored pairs would otherwise pass as one relation for each second term.
        scored = all(_NUMBER.fullmatch(row[-1]) for row in rows)
        if scored and 2 * len({row[1] for row in rows}) > len(rows):
            cause = "the last column looks like a score, and not a term or a label"
            raise line_error(
                sample.path, sample.lines[0][0], cause, "Make it 1 or 0, or add a header"
            )
        return (*terms, LABEL) if width > 3 else (FIRST, RELATION, SECOND)


def _named_by(header: list[str], below: list[list[str]], width: int) -> Sequence[Column] | None:
    """Return the columns of a header. Its terms may have any names, as in drug, disease, label."""
    others = []
    for column in (RELATION, LABEL):
        places = find_columns(header, [column])
        # A word that recurs below is data, such as a relation that is called "class".
        if places and not any(header[places[0]] in row for row in below if row != header):
            others.append((column, places[0]))
    taken = {place for _, place in others}
    # A negation is read apart from these columns, and must not be taken for a label.
    negations = {
        place
        for place, cell in enumerate(header)
        if NEGATED.is_headed(cell) and heads_truths(cell, [_at(row, place) for row in below])
    }
    rest = [cell for place, cell in enumerate(header) if cell and place not in taken | negations]
    terms = [FIRST, SECOND]
    if find_columns(header, terms):
        if not (others or negations) and len(rest) == 3 == width:
            return None  # the third column must not be ignored: it is a relation or a label
    elif (
        len(rest) == 2
        and count_filled(header) >= width
        and (negations or _are_headers(others, below) or (width == 2 and _names_kinds(rest, below)))
    ):
        terms = [
            replace(term, synonyms=re.sub(r"\s", "", cell))
            for term, cell in zip(terms, rest, strict=True)
        ]
    else:
        return None
    columns = [column for column, _ in others]
    if (
        columns == [LABEL]
        and below
        and not any(truth_of(_at(r, *taken)) is not None for r in below)
    ):
        names = [cell for row in below if (cell := _at(row, *taken))]
        if any(map(str.isalpha, "".join(names))):  # a "label" that names the relation
            columns = [replace(RELATION, synonyms=re.sub(r"\s", "", header[others[0][1]]))]
    return [terms[0], *(c for c in columns if c != LABEL), terms[1], *({LABEL} & {*columns})]


def _are_headers(others: list[tuple[Column, int]], below: list[list[str]]) -> bool:
    return any(
        column == RELATION or (place != 1 and _holds_labels(below, place))
        for column, place in others
    )


def _names_kinds(cells: list[str], below: list[list[str]]) -> bool:
    """Say whether two words that never recur are usual headings, or are written unlike the rest."""
    terms = [cell for row in below for cell in _filled(row)]
    if len(below) < _FEWEST_BELOW or set(cells) & set(terms):
        return False

    def case(cell: str) -> tuple[bool, bool]:
        return cell[0].isupper(), cell.isupper()

    unlike = sum(case(term) in map(case, cells) for term in terms) == 0
    return unlike or _KINDS.issuperset(cell.casefold() for cell in cells)


def _holds_labels(rows: list[list[str]], place: int) -> bool:
    return 2 * sum(truth_of(_at(row, place)) is not None for row in rows) > len(rows)


def _at(row: list[str], place: int) -> str:
    return row[place] if place < len(row) else ""


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]
