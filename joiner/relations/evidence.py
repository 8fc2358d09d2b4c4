"""What a run's embeddings say about each pair, as features. No label enters them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from joiner.arrays import Ids, Vectors
from joiner.links import scorer_of
from joiner.relations.lookup import NONE, SOURCES, find_entities
from joiner.relations.pairs import Pair
from joiner.run import Run
from joiner.splits import are_linked
from joiner_eval.relation_scores import score_relations
from joiner_eval.relations import Mask
from joiner_eval.scorer import Scorer

_SCORE_WEIGHT = 0.3  # of a standard deviation, beside vectors of length 1
_SOURCE_WEIGHT = 0.5
_REFERENCE_TRIPLES = 2000


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for each pair."""

    features: Vectors
    sources: Ids  # of the head's vector and of the tail's
    linked: Mask

    @property
    def covered(self) -> Mask:
        return np.asarray((self.sources != NONE).any(axis=1))


def evidence_of(run: Run, pairs: Sequence[Pair], relations: Sequence[int]) -> Evidence:
    """`relations` are those of the graph that labels map to."""
    found = find_entities(run, [entity for pair in pairs for entity in (pair.head, pair.tail)])
    sources = found.sources.reshape(-1, 2)
    rows = np.arange(sources.size, dtype=np.int32).reshape(-1, 2)
    lengths = np.linalg.norm(found.vectors, axis=1, keepdims=True)
    directions = found.vectors / np.maximum(lengths, 1e-12)
    heads, tails = directions[::2], directions[1::2]
    blocks = [heads, tails, (heads * tails).sum(axis=1, keepdims=True)]
    blocks += [_SOURCE_WEIGHT * np.eye(len(SOURCES))[side] for side in sources.T]

    scorer = scorer_of(run)
    centre, spread = _usual_scores(scorer, run.graph.train, relations)
    scorable = (sources != NONE).all(axis=1, keepdims=True)
    for order in (rows, rows[:, ::-1]):
        scores = score_relations(scorer, found.vectors, found.entities, order, relations)
        blocks.append(_SCORE_WEIGHT * scorable * (scores - centre) / spread)
    linked = are_linked(run.graph.train, found.entities[::2], found.entities[1::2])
    return Evidence(np.hstack(blocks, dtype=np.float32), sources, linked)


def _usual_scores(scorer: Scorer, train: Ids, relations: Sequence[int]) -> tuple[Vectors, Vectors]:
    """Each metric has its own scale, which the graph's own pairs show."""
    pairs = train[:: max(len(train) // _REFERENCE_TRIPLES, 1), ::2]
    entities, rows = np.unique(pairs, return_inverse=True)
    places = rows.reshape(-1, 2).astype(np.int32)
    scores = score_relations(scorer, scorer.entities[entities], entities, places, relations)
    spread = scores.std(axis=0)
    return scores.mean(axis=0), np.where(spread > 1e-6, spread, np.float32(1))
