"""How a table says that a row is false, and the one vocabulary of true and false."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from joiner.formats.tables.cells import Row, RowError, are_numbers, cells_at
from joiner.formats.tables.columns import LABEL, NEGATED

# A spreadsheet saves TRUE and FALSE in its user's language.
_TRUE = "1 +1 true t yes y positive pos correct wahr vrai verdadero verdadeiro vero waar"
_FALSE = "0 -1 false f no n negative neg incorrect falsch faux falso onwaar"
_TRUTH = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_ZERO_DECIMALS = re.compile(r"(?<=\d)([.,]0+)?([eE][-+]?0+)?$")

_NEGATING = frozenset(["not", "negated", "negative", "neg"])
_NOT_NEGATING = frozenset(["", "-", "na", "n/a", "nan", "none", "null", "positive", "pos"])
_NOT = re.compile(r"(?:^|[|,;])\s*(?:not|negated)\.?\s*(?:$|[|,;])", re.IGNORECASE)
_QUALIFIER_HEADING = re.compile(r"(?:qualifier|modifier)s?$", re.IGNORECASE)
# The Human Phenotype Ontology writes "in none of 12 patients" as 0/12, 0% or its term Excluded.
_NEVER = re.compile(r"0+ */ *\d+|0+(?:[.,]0+)? *%|HP:0040285")


def truth_of(cell: str) -> bool | None:
    return _TRUTH.get(cell if cell in _TRUTH else _ZERO_DECIMALS.sub("", cell).casefold())


def are_truths(cells: Collection[str]) -> bool:
    """Say whether all cells are true or false. A column of only F is not: it may give a sex."""
    words = {cell.casefold() for cell in cells} - {""}
    one_letter = len(words) == 1 and all(len(word) == 1 and word.isalpha() for word in words)
    return bool(words) and not one_letter and all(truth_of(word) is not None for word in words)


def are_flags(cells: Sequence[str]) -> bool:
    """Say whether a column with an unknown heading may tell true rows from false ones."""
    found = {*map(str.lower, cells)} - {""}
    # A column of only ones may hold weights, and a 0 above a 1 may number two rows.
    return are_truths(found) and (not are_numbers(found) or (len(found) > 1 and len(cells) > 2))


def are_mostly_truths(cells: Sequence[str]) -> bool:
    return 2 * sum(truth_of(cell) is not None for cell in cells) > len(cells)


def are_labels(cells: Sequence[str]) -> bool:
    """Say whether a column holds labels, allowing for a few other words.

    Such a word is then reported as an error. If it made the column be ignored, the false rows
    would be trained on.
    """
    truths = [truth_of(cell) for cell in cells if cell]
    mostly = 2 * truths.count(None) <= len(truths)
    return bool(truths) and (mostly or (False in truths and len({*cells} - {""}) <= 3))


def heads_truths(heading: str, below: Sequence[str]) -> bool:
    """Say whether a word such as "negated" stands over true and false, and so is a heading."""
    named = LABEL.is_headed(heading) or NEGATED.is_headed(heading)
    is_value = truth_of(heading) is not None or heading.casefold() == "not"
    if heads_negations(heading) and all(_has_not(cell) for cell in below if cell):
        return not is_value and heading not in below
    return named and not is_value and are_labels(below)


def heads_negations(heading: str) -> bool:
    return heading.casefold() == NEGATED.name or bool(_QUALIFIER_HEADING.search(heading))


def negation_places(header: Sequence[str], below: Sequence[Row]) -> list[int]:
    """Return the places of headings such as "negated" that stand over true and false."""
    return [
        place
        for place, cell in enumerate(header)
        if NEGATED.is_headed(cell) and heads_truths(cell, cells_at(below, place))
    ]


def is_labelled_false(cell: str) -> bool:
    if (truth := truth_of(cell)) is None:
        raise _unreadable("the label", cell)
    return not truth


def is_negated(cell: str) -> bool:
    if (word := cell.casefold()) in _NEGATING or word in _NOT_NEGATING:
        return word in _NEGATING
    if (truth := truth_of(cell)) is None:
        raise _unreadable("the negation", cell)
    return truth


def _has_not(cell: str) -> bool:
    return bool(cell) and bool(_NOT.search(unicodedata.normalize("NFKC", cell)))


def _unreadable(what: str, cell: str) -> RowError:
    if not cell:
        return RowError(f"{what} is empty", "Fill it in, or delete the row")
    return RowError(
        f"{what} {cell[:40]!r} is not 1 or 0, true or false, yes or no",
        "Correct it, or rename the column if it does not say which rows are true",
    )


class Marker(NamedTuple):
    """A column that can mark a row as false."""

    place: int
    is_false: Callable[[str], bool]

    @property
    def is_label(self) -> bool:
        return self.is_false is is_labelled_false


def find_markers(header: Sequence[str], rows: Sequence[Row], places: Sequence[int]) -> list[Marker]:
    """Return the markers among `places`. A heading is enough, since false rows may come late."""
    markers = []
    for place in places:
        heading, cells = header[place] if place < len(header) else "", cells_at(rows, place)
        if NEGATED.is_headed(heading):
            markers.append(Marker(place, is_negated))
        elif _QUALIFIER_HEADING.search(heading) or {*map(str.casefold, cells)} - {""} == {"not"}:
            markers.append(Marker(place, _has_not))
        elif heading.casefold() == "frequency":
            markers.append(Marker(place, lambda cell: bool(_NEVER.fullmatch(cell))))
        elif LABEL.is_headed(heading) and not any(cells):
            markers.append(Marker(place, lambda cell: truth_of(cell) is False))
        elif LABEL.is_headed(heading) and are_labels(cells):
            markers.append(Marker(place, is_labelled_false))
    return markers
