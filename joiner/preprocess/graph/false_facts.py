"""Number the facts that are given as false, and keep them out of every split."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from joiner.base.arrays import Ids
from joiner.formats.graphs.statements import Statements
from joiner.preprocess.graph.numbering import number_triples
from joiner.store.graph import are_among, no_triples


def number_false(
    batches: Iterable[Statements],
    entities: Sequence[str],
    relations: Sequence[str],
    dropped: Counter[str],
) -> Ids:
    """Return the distinct false facts, sorted. They add no entity or relation to the graph."""
    own_entities, own_relations, (triples,) = number_triples([batches])
    if not len(triples):
        return no_triples()
    triples[:, ::2] = _places(own_entities, entities)[triples[:, ::2]]
    triples[:, 1] = _places(own_relations, relations)[triples[:, 1]]
    known = triples[(triples >= 0).all(axis=1)]
    distinct: Ids = np.unique(known, axis=0)
    dropped["false facts with an id that is in no triple"] += len(triples) - len(known)
    dropped["repeated false facts"] += len(known) - len(distinct)
    return distinct


def without_false(splits: list[Ids], false: Ids, dropped: Counter[str]) -> tuple[list[Ids], Ids]:
    """Return the splits without the triples that are also given as false, and those triples."""
    if not len(false):
        return splits, false
    masks = [are_among(triples, false) for triples in splits]
    both = np.concatenate([triples[mask] for triples, mask in zip(splits, masks, strict=True)])
    dropped["triples that are also given as false"] += len(both)
    return [triples[~mask] for triples, mask in zip(splits, masks, strict=True)], both


def _places(wanted: Sequence[str], ids: Sequence[str]) -> Ids:
    """Return where each wanted id is among `ids`, or -1."""
    places = dict.fromkeys(wanted, -1)
    places.update((key, place) for place, key in enumerate(ids) if key in places)
    return np.fromiter(places.values(), np.int32, len(places))
