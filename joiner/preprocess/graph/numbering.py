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
    triples = np.empty((sum(sizes), 3), np.int32)
    relations = _number([b[1] for split in batches for b in split], triples[:, 1:2])
    entities = _number([end for split in batches for b in split for end in b[::2]], triples[:, ::2])
    return entities, relations, np.split(triples, np.cumsum(sizes)[:-1])


def _number(columns: Sequence["pyarrow.DictionaryArray"], out: Ids) -> list[str]:
    """Fill `out` from the columns of each batch in turn. Return the ids, by first appearance."""
    chunks, ids = arrow.unify(columns)
    width, start = out.shape[1], 0
    firsts = np.full(len(ids), out.size)
    for batch in range(0, len(chunks), width):
        numbers = np.column_stack(chunks[batch : batch + width])
        out[start : start + len(numbers)] = numbers
        np.minimum.at(firsts, numbers.ravel(), np.arange(numbers.size) + start * width)
        start += len(numbers)
    order = np.argsort(firsts, kind="stable")[: np.count_nonzero(firsts < out.size)]
    renumbered = np.empty(len(ids), np.int32)
    renumbered[order] = np.arange(len(order))
    for column in out.T:
        column[:] = renumbered[column]
    return [*map(ids.__getitem__, order.tolist())]


def between(
    batch: Statements, is_kept: Callable[[str], bool], dropped: Counter[str], reason: str
) -> Statements:
    """Keep the triples whose head and tail are both kept, and count the others under `reason`."""
    triples = batch.arrow_triples()
    kept = arrow.matches(triples["head"], is_kept) & arrow.matches(triples["tail"], is_kept)
    dropped[reason] += int((~kept).sum())
    return Statements(arrow.filtered(triples, kept))
