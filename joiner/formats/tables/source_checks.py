"""Notice a source that reads its table without an error, but not as its author meant."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from joiner.base.errors import UsageError
from joiner.base.files import shown
from joiner.base.progress import note
from joiner.config.sources import Value
from joiner.formats import arrow
from joiner.formats.tables.cells import listed
from joiner.formats.tables.sniffer import Sample
from joiner.formats.tables.truth import truth_of

if TYPE_CHECKING:
    import pyarrow

NO_TEXT = ("", "-")  # NCBI and HPO write a dash where a gene has no symbol
# Fewer rows than this that disagree on a name may be slips of the pen.
_MANY_ROWS = 5
# A column may have a new value in every row, and a message needs only some of them.
_MOST_KEPT = 20


def is_among(given: Value | list[Value]) -> Callable[[str], bool]:
    """Return a test of cells that ignores case. True and false match any way of writing them.

    So do words such as "true" and "no". A letter or a number does not, since it may be a code.
    """
    values = given if isinstance(given, list) else [given]
    texts = {str(value).strip().casefold() for value in values}
    truths = {truth_of(text) for text in texts if len(text) > 1 and text.isalpha()} - {None}
    return lambda cell: cell.casefold() in texts or (bool(truths) and truth_of(cell) in truths)


class FalseValues:
    """Checks that the values which `false` gives for one column occur in that column."""

    def __init__(self, heading: str, given: Value | list[Value]) -> None:
        self.heading = heading
        self._values = given if isinstance(given, list) else [given]
        self._is_false = is_among(given)
        self._cells: dict[str, None] = {}

    def add(self, cells: Iterable[str]) -> None:
        for cell in cells:
            if len(self._cells) < _MOST_KEPT or self._is_false(cell) or truth_of(cell) is not None:
                self._cells[cell] = None

    def check(self, sample: Sample) -> None:
        absent = [str(v) for v in self._values if not any(map(is_among(v), self._cells))]
        if not absent or not (cells := [*filter(None, self._cells)]):
            return
        cause = f"no row has {listed(absent)} in {self.heading!r}, which holds {listed(cells)}"
        held = {*map(truth_of, cells)} - {None}
        # "Y" is missing from a column of "N" just because no row is false, which is no mistake.
        is_misspelt = held and any(truth_of(value) in (None, *held) for value in absent)
        if is_misspelt and len(absent) == len(self._values):
            advice = "In its source, give `false` the value that the false rows have, or []"
            raise sample.error(cause, advice, UsageError)
        note(f"{shown(sample.path)}: {cause}. Check `false` in its source.")


def differently_named(heads: Mapping[str, str], tails: Mapping[str, str]) -> list[str]:
    """Return the ids with one name as a head and another as a tail, if most that are both have."""
    shared = [key for key in heads if key in tails]
    differing = [key for key in shared if heads[key].casefold() != tails[key].casefold()]
    return differing if 2 * len(differing) > len(shared) else []


class EndNames:
    """Checks that heads and tails are not two kinds of thing that are numbered separately."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, str]] = {"head": {}, "tail": {}}
        self._rows: Counter[str] = Counter()

    def add(self, columns: Mapping[str, "pyarrow.DictionaryArray"]) -> None:
        for end, found in self._names.items():
            ids, names = columns[end], columns[f"{end}_name"]
            keys, texts = arrow.distinct_of(ids), arrow.distinct_of(names)
            named = arrow.matches(names, lambda name: name not in NO_TEXT)
            used, first, rows = np.unique(
                arrow.indices_of(ids)[named], return_index=True, return_counts=True
            )
            places = arrow.indices_of(names)[named][first].tolist()
            for key, place, count in zip(used.tolist(), places, rows.tolist(), strict=True):
                if keys[key]:
                    found.setdefault(keys[key], texts[place])
                    self._rows[keys[key]] += count

    def check(self, sample: Sample) -> None:
        heads, tails = self._names.values()
        ids = differently_named(heads, tails)
        if len(ids) > 1 and sum(self._rows[key] for key in ids) >= _MANY_ROWS:
            key, head, tail = (text[:40] for text in (ids[0], heads[ids[0]], tails[ids[0]]))
            raise sample.error(
                f"{len(ids):,} ids have one name as a head and another as a tail, "
                f"as {key!r} is both {head!r} and {tail!r}",
                'Keep them apart with prefix = { head = "a:", tail = "b:" } in its source, '
                'or give both the prefix "" if they are the same things',
                UsageError,
            )
