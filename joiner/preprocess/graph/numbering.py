"""Number a graph's entities and relations in the order that they first appear."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from joiner.base.arrays import Ids
from joiner.formats import arrow
from joiner.formats.graphs.statements import Statements

if TYPE_CHECKING:
    import pyarrow


def number_triples(
    splits: Sequence[Iterable[Statements]],
) -> tuple[list[str], list[str], list[Ids]]:
    """Return the entities, the relations, and each split's triples as rows of their numbers."""
    batches = [[batch.arrow_triples().columns for batch in split] for split in splits]
    sizes = [sum(len(heads) for heads, _, _ in split) for split in batches]
    columns = [column for split in batches for batch in split for column in batch]
    del batches
    triples = np.empty((sum(sizes), 3), np.int32)
    relations = _number([columns[1::3]], triples[:, 1:2])
    entities = _number([columns[0::3], columns[2::3]], triples[:, ::2])
    return entities, relations, np.split(triples, np.cumsum(sizes)[:-1])


def _number(columns: Sequence[Sequence["pyarrow.DictionaryArray"]], out: Ids) -> list[str]:
    """Fill each column of `out` from its chunks. Return the ids, in order of first appearance."""
    if not len(out):
        return []
    numbers, ids = arrow.unify([chunk for column in columns for chunk in column])
    by_column = numbers.reshape(len(columns), -1)
    firsts = np.full(len(ids), out.size)
    for place, column in enumerate(by_column):
        np.minimum.at(firsts, column, np.arange(place, out.size, len(columns)))
    order = np.argsort(firsts)[: np.count_nonzero(firsts < out.size)]
    renumbered = np.empty(len(ids), np.int32)
    renumbered[order] = np.arange(len(order))
    for place, column in enumerate(by_column):
        out[:, place] = renumbered[column]
    return [*map(ids.__getitem__, order.tolist())]


def between(
    batch: Statements, is_kept: Callable[[str], bool], dropped: Counter[str], reason: str
) -> Statements:
    """Keep the triples whose head and tail are both kept, and count the others under `reason`."""
    triples = batch.arrow_triples()
    kept = arrow.matches(triples["head"], is_kept) & arrow.matches(triples["tail"], is_kept)
    dropped[reason] += int((~kept).sum())
    return Statements(arrow.filtered(triples, kept))
