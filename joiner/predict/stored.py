"""A reranker as the named arrays that a run keeps in its folder `reranker/`."""

from typing import Any, NamedTuple

import numpy as np

from joiner.base.arrays import Reals, Vectors
from joiner.predict import missing
from joiner.predict.evidence import Evidence
from joiner.predict.missing import MissingAnswers
from joiner.predict.ranker import Ranker
from joiner.store import storage
from joiner.store.nested import restored
from joiner.store.run import RERANKER, Run
from joiner_kernels.predict.features import COLUMNS, Channel, Count, TermKind
from joiner_kernels.predict.paths import COSTS
from joiner_kernels.predict.shortlist import TextPoints
from joiner_kernels.predict.similarity import WIDEST


class Models(NamedTuple):
    """The parts that are fitted on held-out triples."""

    ranker: Ranker
    missing: MissingAnswers
    standouts: Reals  # the coefficients of `standouts.inputs_of`


class StoredReranker(NamedTuple):
    evidence: Evidence
    texts: TextPoints
    models: Models


def open_reranker(run: Run) -> StoredReranker:
    stored = restored(StoredReranker, lambda name: run.array(f"{RERANKER}/{name}.npy", mapped=True))
    if not _is_sound(stored, run.scorer.entities, run.sizes.relations):
        raise storage.damaged(run.path / RERANKER, "its arrays do not agree")
    rows, *points = stored.texts
    return stored._replace(texts=TextPoints(rows, *(np.asarray(x, np.float32) for x in points)))


def _is_sound(stored: StoredReranker, vectors: Vectors, relations: int) -> bool:
    """Kernels check no bounds, so no stored number may reach one unchecked."""
    evidence, (count, dim), ranker = stored.evidence, vectors.shape, stored.models.ranker
    edges, (bags, postings, counts), rules = evidence.edges, evidence.index, evidence.rules
    groups, texts = len(edges.labels), stored.texts
    # Each of these has offsets, the number of rows that they delimit, and the arrays they index.
    matrices: Any = (
        (edges.firsts, count, edges.labels, edges.channels, edges.costs, edges.masses),
        (edges.starts, groups, edges.ends, edges.weights),
        (bags.starts, len(TermKind) * count, bags.columns, bags.values),
        (postings.starts, len(counts), postings.columns, postings.values),
        (rules.starts, 2 * relations, rules.patterns, rules.confidences),
    )
    bounds: Any = (
        *((ids, count) for ids in (edges.ends, postings.columns, evidence.text.names.entities)),
        (evidence.text.remainders.entities, count),
        (bags.columns, len(counts)),
        (edges.channels, Channel.TWO_FACTS),
        (edges.costs, COSTS),
        (texts.rows, len(texts.vectors)),
        (evidence.groups.columns, groups),
    )
    return (
        all(
            len(starts) == rows + 1
            and starts[0] == 0
            and (starts[:-1] <= starts[1:]).all()
            and all(len(cells) == starts[-1] for cells in others)
            for starts, rows, *others in matrices
        )
        and all(
            0 <= ids.min(initial=0) <= ids.max(initial=0) < max(bound, 1) for ids, bound in bounds
        )
        and (texts.rows.shape, texts.vectors.shape) == ((count,), texts.word_means.shape)
        and texts.vectors.shape[1:] in ((dim,), (0,))
        and (evidence.counts.shape, rules.confidences.shape[1:]) == ((count, len(Count)), (2,))
        and bool((evidence.counts >= 0).all())
        and rules.breadth.tolist() in ([n] for n in range(1, WIDEST + 1))
        and {*ranker.linear_names, *ranker.scaling.names} <= COLUMNS.keys()
        and {*stored.models.missing.scaling.names} <= missing.COLUMNS.keys()
    )
