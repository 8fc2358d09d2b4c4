"""A reranker as named arrays, which a run keeps in files."""

from typing import Any, NamedTuple

from joiner.base.arrays import Vectors
from joiner.predict.evidence import Evidence
from joiner.predict.fitting import Ranker
from joiner.predict.gaps import Gaps
from joiner_kernels.predict.likeness import KINDS
from joiner_kernels.predict.paths import COSTS, TWO


class Learnt(NamedTuple):
    """What held-out triples taught."""

    ranker: Ranker
    gaps: Gaps


class Stored(NamedTuple):
    evidence: Evidence
    described: Vectors
    worded: Vectors
    learnt: Learnt


def is_sound(stored: Stored, vectors: Vectors) -> bool:
    """Kernels check no bounds, so no stored number reaches one unchecked."""
    evidence, (count, dim) = stored.evidence, vectors.shape
    edges, (bags, postings, counts), rules = evidence.edges, evidence.index, evidence.rules
    groups = len(edges.labels)
    tables: Any = (
        (edges.firsts, count, edges.labels, edges.channels, edges.costs, edges.masses),
        (edges.starts, groups, edges.ends, edges.weights),
        (bags.starts, KINDS * count, bags.columns, bags.values),
        (postings.starts, len(counts), postings.columns, postings.values),
        (rules.starts, 2 * len(evidence.reflexive), rules.kinds, rules.confidences),
    )
    bounds: Any = (
        *((ids, count) for ids in (edges.ends, postings.columns, evidence.text.names.entities)),
        (bags.columns, len(counts)),
        (edges.channels, TWO),
        (edges.costs, COSTS),
        (evidence.groups.columns, groups),
    )
    return (
        all(
            len(starts) == rows + 1
            and starts[0] == 0
            and (starts[:-1] <= starts[1:]).all()
            and all(len(cells) == starts[-1] for cells in others)
            for starts, rows, *others in tables
        )
        and all(
            0 <= ids.min(initial=0) <= ids.max(initial=0) < max(bound, 1) for ids, bound in bounds
        )
        and {stored.described.shape, stored.worded.shape} <= {(count, dim), (count, 0)}
        and (evidence.counts.shape, rules.confidences.shape[1:]) == ((count, 4), (2,))
        and bool((evidence.counts >= 0).all())
    )
