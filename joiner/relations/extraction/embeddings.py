"""Classify a pair of entities by a run's embeddings, without reading its sentences.

The paper takes a softmax over the graph's scores, which has no score for NA or for a relation that
the graph lacks. This is a logistic regression on those scores and on the two entities' vectors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from joiner.base.arrays import Ids, Mask, Numbers, Vectors, taken
from joiner.base.errors import JoinerError
from joiner.base.files import line_error
from joiner.formats.tables.columns import Column
from joiner.formats.tables.reader import read_table
from joiner.formats.tables.sentences import NA, Mention, label_of
from joiner.learn.logistic import fit_multinomial
from joiner.queries.texts import TextEmbedder
from joiner.relations.extraction.pairs import Pair
from joiner.store.graph import are_linked
from joiner.store.lookup import EntityIndex, Lookup
from joiner.store.run import Run
from joiner_eval.distances import unit
from joiner_eval.scorer import Scorer, score_relations

SOURCES = ("graph", "word", "parts", "none")
GRAPH, WORD, PARTS, NONE = range(len(SOURCES))
MAP = (
    Column("label", "sentence sentencerelation from source relation"),
    Column("graph relation", "graph relation to target"),
)


@dataclass(frozen=True)
class Found:
    """Parallel arrays, with a row for each entity that was looked up."""

    vectors: Vectors  # zero where there is none
    sources: Ids  # places in SOURCES
    entities: Ids  # the graph's entity, or the one that the word is anchored to, or -1


def find_entities(run: Run, wanted: Sequence[Mention]) -> Found:
    lookup, trained = Lookup(run), (run.graph.degrees > 0) & run.has("relations")
    vectors = np.zeros((len(wanted), run.manifest.settings.dim), np.float32)
    sources, entities = np.full(len(wanted), NONE, np.int32), np.full(len(wanted), -1, np.int32)
    unseen = []
    for place, mention in enumerate(wanted):
        found = [lookup.by_id.find(mention.id)] if mention.id else lookup.entities(mention.name)
        number = found[0] if len(found) == 1 else None  # A shared name is ambiguous.
        if number is not None and trained[number]:
            vectors[place] = run.vectors("entities")[number]
            sources[place], entities[place] = GRAPH, number
        elif run.has("relations") and not run.is_joint:
            continue
        elif (word := lookup.words.row(mention.name)) is not None:
            vectors[place], sources[place] = run.vectors("words")[word], WORD
            entities[place] = run.anchored[word]
        else:
            unseen.append(place)
    if unseen and run.has("words"):
        # An unknown word in a name is more often another name than a typing error.
        names = [wanted[place].name for place in unseen]
        embedded = TextEmbedder.of(run).embed_names(names, guess=False)
        vectors[unseen], sources[unseen] = (
            embedded.vectors,
            np.where(embedded.is_empty, NONE, PARTS),
        )
    return Found(vectors, sources, entities)


def map_relations(
    run: Run, labels: Sequence[str], path: Path | None = None, encoding: str = "utf-8"
) -> dict[str, int]:
    """Return the graph's relation for each label that has one. A file comes before equal ids."""
    index = EntityIndex(run.graph.relations if run.has("relations") else [])
    given: dict[str, int] = {}
    if path:
        for number, (label, relation) in read_table(path, MAP, encoding=encoding):
            if (row := index.find(relation)) is None:
                cause = f"the run's graph has no relation {relation[:80]!r}"
                advice = "Rows are a label of the sentences, then a relation of the graph"
                raise line_error(path, number, cause, advice)
            if given.setdefault(label_of(label), row) != row:
                cause = f"the label {label[:80]!r} already has another relation"
                raise line_error(path, number, cause, "Keep one row for each label")
        if given.keys().isdisjoint(labels):
            raise JoinerError(f"{path} maps no label of the sentences, such as {labels[-1]!r}.")
    rows = {label: given.get(label, index.find(label)) for label in labels if label != NA}
    return {label: row for label, row in rows.items() if row is not None}


# Standardised scores, and the flags of SOURCES, are scaled to suit vectors of length 1.
_SCORE_WEIGHT = 0.3
_SOURCE_WEIGHT = 0.5
# This many training triples are enough to estimate the mean and deviation of a score.
_REFERENCE_TRIPLES = 2000
_RIDGE = 0.5
# The embeddings choose only among labels that the text finds at least this likely, relative to its
# best. So they cannot give an answer that the words rule out.
_CANDIDATE_PROBABILITY_RATIO = 0.05


class PairEmbeddings(NamedTuple):
    """Each array has a row for each pair."""

    features: Vectors
    sources: Ids  # of the head's vector and of the tail's
    linked: Mask  # whether a training triple joins the two

    def where(self, chosen: Mask) -> "PairEmbeddings":
        return taken(self, chosen)

    @property
    def has_vector(self) -> Mask:
        return np.asarray((self.sources != NONE).any(axis=1))

    def fit(self, truth: Mask) -> Vectors:
        return fit_multinomial(self.features[self.has_vector], truth[self.has_vector], _RIDGE)

    def logits(self, weights: Vectors) -> Vectors:
        return np.asarray(self.features @ weights[:-1] + weights[-1])

    def probabilities(self, logits: Numbers, by_text: Vectors) -> Vectors:
        """A pair with no vector at all keeps the text's probabilities."""
        candidates = by_text >= _CANDIDATE_PROBABILITY_RATIO * by_text.max(axis=1, keepdims=True)
        own = softmax(np.where(candidates, logits, -np.inf), axis=1)
        return np.where(self.has_vector[:, None], own, by_text).astype(np.float32)


def embed_pairs(run: Run, pairs: Sequence[Pair], relations: Sequence[int]) -> PairEmbeddings:
    """`relations` are those of the graph that labels map to."""
    found = find_entities(run, [entity for pair in pairs for entity in (pair.head, pair.tail)])
    sources = found.sources.reshape(-1, 2)
    rows = np.arange(sources.size, dtype=np.int32).reshape(-1, 2)
    directions = unit(found.vectors)
    heads, tails = directions[::2], directions[1::2]
    blocks = [heads, tails, (heads * tails).sum(axis=1, keepdims=True)]
    blocks += [_SOURCE_WEIGHT * np.eye(len(SOURCES))[side] for side in sources.T]

    if relations:
        centre, spread = _usual_scores(run.scorer, run.graph.train, relations)
        scorable = (sources != NONE).all(axis=1, keepdims=True)
        for order in (rows, rows[:, ::-1]):
            scores = score_relations(run.scorer, found.vectors, found.entities, order, relations)
            blocks.append(_SCORE_WEIGHT * scorable * (scores - centre) / spread)
    linked = are_linked(run.graph.train, found.entities[::2], found.entities[1::2])
    linked &= run.has("relations")
    return PairEmbeddings(np.hstack(blocks, dtype=np.float32), sources, linked)


def _usual_scores(scorer: Scorer, train: Ids, relations: Sequence[int]) -> tuple[Vectors, Vectors]:
    """Return the mean and deviation of scores on the graph's own pairs, since scales differ."""
    pairs = train[:: max(len(train) // _REFERENCE_TRIPLES, 1), ::2]
    entities, rows = np.unique(pairs, return_inverse=True)
    places = rows.reshape(-1, 2).astype(np.int32)
    scores = score_relations(scorer, scorer.entities[entities], entities, places, relations)
    spread = scores.std(axis=0)
    return scores.mean(axis=0), np.where(spread > 1e-6, spread, np.float32(1))
