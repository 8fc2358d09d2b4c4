"""How a table says that a row is false, and the words for true and false that readers share."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from joiner.base.files import line_error
from joiner.formats.tables.layout import (
    SPACES,
    Column,
    Row,
    RowError,
    Schema,
    TableLayout,
    count_filled,
)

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

LABEL = Column("label", "truth istrue gold holds correct positive ispositive")
NEGATED = Column("negated", "negation isnegated isnegative isfalse not excluded", blank=True)
MARKER = Column("marker", blank=True)


def truth_of(cell: str) -> bool | None:
    return _TRUTH.get(cell if cell in _TRUTH else _ZERO_DECIMALS.sub("", cell).casefold())


def are_truths(cells: Collection[str]) -> bool:
    """One letter alone is no evidence, since a column of F may give a sex."""
    words = {cell.casefold() for cell in cells} - {""}
    one_letter = len(words) == 1 and all(len(word) == 1 and word.isalpha() for word in words)
    return bool(words) and not one_letter and all(truth_of(word) is not None for word in words)


def are_labels(cells: Sequence[str]) -> bool:
    """A stray word among labels is then an error, and does not make facts of the false rows."""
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


def cells_at(rows: Sequence[Row], place: int) -> list[str]:
    return [cells[place] for _, cells in rows if place < len(cells)]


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


@dataclass
class MarkedSchema(Schema):
    """A table whose rows end with a cell for each of its `markers`."""

    markers: list[Marker] = field(default_factory=list)

    @property
    def unmarked(self) -> Sequence[Column]:
        return self.columns[: len(self.columns) - len(self.markers)]

    def with_markers(self, places: Sequence[int], markers: list[Marker]) -> list[int]:
        self.markers = markers
        self.columns = [*self.columns[: len(places)], *[MARKER] * len(markers)]
        return [*places, *(marker.place for marker in markers)]

    def is_marked_false(self, path: Path, line: int, cells: Sequence[str]) -> bool:
        try:
            for place, marker in enumerate(self.markers, -len(self.markers)):
                if marker.is_false(cells[place]):
                    return True
        except RowError as error:
            raise line_error(path, line, *error.args) from None
        return False

    def fits(self, cells: list[str]) -> bool:
        return 0 <= len(self.columns) - count_filled(cells) <= len(self.markers)

    def pick(self, cells: list[str], layout: TableLayout) -> list[str]:
        # Editors trim the empty cells at the end of a line.
        if self.markers and layout.separator != SPACES:
            cells += [""] * (layout.width - len(cells))
        return super().pick(cells, layout)
