"""Prepare the coupling between anchored words and entities."""

import numpy as np

from joiner.base.arrays import Counts, Ids, Vectors
from joiner.base.sparse import heaviest, rows_of
from joiner.config.settings import Settings
from joiner.store.anchors import Anchors
from joiner.training.layout import Layout
from joiner_kernels.penalties import AlignmentPenalty
from joiner_kernels.replicas import Replicas
from joiner_kernels.space import Space
from joiner_kernels.tables import Sparse, aligned

# The penalty has its own learning rate, so that β means the same beside any model.
PULL_RATE = 0.05
# An anchor's pull is weighted by its share of the scores that a run computes. On the word's side
# that weight is capped, because a stronger pull separates a word from its inflected forms.
MOST_SCORES = 8e5
# The word of a fully trusted entity has at least this weight.
FEWEST_SCORES = 5e5
# This many of a description's most distinctive words are aligned with its entity.
DISTINCTIVE_WORDS = 4


def word_scale(settings: Settings) -> float:
    return settings.coupling.scale if settings.coupling and beta_of(settings, "term") else 1.0


def has_samples(settings: Settings, kind: str) -> bool:
    coupling = settings.coupling
    return bool(coupling and coupling.kind == "samples" and coupling.samples in (kind, "both"))


def beta_of(settings: Settings, kind: str) -> float:
    return settings.coupling.beta if settings.coupling and settings.coupling.kind == kind else 0.0


def make_space(settings: Settings, anchors: Anchors, layout: Layout, replicas: Replicas) -> Space:
    """Return the kernels' view of the table.

    Under `score` coupling, an anchored word's context vector is tied to its entity, and an entity
    to its most frequent word.
    """
    vectors, partners = layout.with_replicas, np.empty(0, np.int32)
    if beta := beta_of(settings, "score"):
        partners = name_rows(anchors, layout)
        partners[layout.rows("contexts", anchors.words)] = layout.rows("entities", anchors.entities)
        tied = np.flatnonzero(partners[replicas.originals] != replicas.originals)
        partners = np.append(partners, np.arange(len(partners), len(vectors), dtype=np.int32))
        firsts = replicas.first + replicas.stride * np.arange(int(settings.threads))
        partners[firsts[:, None] + tied] = partners[replicas.originals[tied]]
    return Space(vectors, aligned(len(vectors)), partners, np.float32(beta), replicas)


def make_alignment(
    settings: Settings,
    anchors: Anchors,
    described: Sparse | None,
    degrees: Counts,
    layout: Layout,
    scores: float,
    rounds: int,
) -> AlignmentPenalty:
    """Return the penalty of `term` coupling.

    Its total weight is β times the number of `scores` that the run computes, and the anchors divide
    that weight among them.
    """
    beta, coupling = beta_of(settings, "term"), settings.coupling
    if not (coupling and beta and (len(anchors) or described)):
        rows, pulls = np.empty(0, np.int32), np.empty(0, np.float32)
        return AlignmentPenalty(rows, rows, rows, pulls, pulls, 1.0, np.float32(1))
    words, entities = anchors.words, anchors.entities
    on_entity = np.full(len(anchors), scores / max(len(anchors), 1))
    shares = np.ones((2, len(anchors)))
    if described and coupling.described:
        more_words, more_entities, more_shares = _distinctive_words(described, anchors)
        words, entities = np.append(words, more_words), np.append(entities, more_entities)
        each = scores / max(len(np.unique(words)), 1)
        on_entity = np.append(on_entity, np.full(len(more_words), each))
        shares = np.hstack([shares, coupling.described * more_shares])
    on_word = np.minimum(on_entity, MOST_SCORES) if coupling.doubt else on_entity
    if half_trust_degree := coupling.doubt:
        # An entity in few triples has an unreliable vector, so it pulls less on its word. The same
        # goes for every entity of a sparse graph.
        triples, usual = degrees[entities], degrees[degrees > 0].mean()
        trust, graph_trust = (
            triples / (triples + half_trust_degree),
            usual / (usual + 2 * half_trust_degree),
        )
        # With very many anchors, each one's share would be too small to move its word at all.
        on_word = np.maximum(on_word * trust * graph_trust, FEWEST_SCORES * trust**3)
        on_entity = on_entity * trust
    pull = PULL_RATE * beta / rounds
    return AlignmentPenalty(
        words=layout.rows("words", words),
        contexts=layout.rows("contexts", words),
        entities=layout.rows("entities", entities),
        word_pulls=(coupling.word_pull * pull * on_word * shares[0]).astype(np.float32),
        entity_pulls=(coupling.entity_pull * pull * on_entity * shares[1]).astype(np.float32),
        word_fade=coupling.word_fade,
        scale=np.float32(word_scale(settings)),
    )


def _distinctive_words(described: Sparse, anchors: Anchors) -> tuple[Ids, Ids, Vectors]:
    """Return pairs of a description's distinctive word and its entity, and their weights.

    The weights have two rows, for the pull on the word and on the entity. They are scaled so that
    they sum to at most 1 for any one word, or entity.
    """
    entities = rows_of(described)
    places = np.arange(len(entities)) - described.starts[entities]
    weights = described.values / np.sqrt(1 + places / DISTINCTIVE_WORDS)
    free = ~np.isin(described.columns, anchors.words)  # an anchored word belongs to its entity
    entities, words, weights = heaviest(
        entities[free], described.columns[free], weights[free], DISTINCTIVE_WORDS
    )
    shares = [weights / np.maximum(np.bincount(ids, weights), 1)[ids] for ids in (words, entities)]
    return words.astype(np.int32), entities.astype(np.int32), np.array(shares)


def name_rows(anchors: Anchors, layout: Layout) -> Ids:
    """Map an anchored entity's row to that of its commonest word, and others to themselves."""
    words, entities = _commonest_words(anchors)
    rows = np.arange(len(layout.table), dtype=np.int32)
    rows[layout.rows("entities", entities)] = layout.rows("words", words)
    return rows


def anchor_biases(settings: Settings, anchors: Anchors, layout: Layout) -> Vectors:
    """Return what `score` coupling adds to any triple that an entity is in."""
    words, entities = _commonest_words(anchors)
    differences = layout["entities"][entities] - layout["words"][words]
    biases = np.zeros(layout.counts["entities"], np.float32)
    biases[entities] = -0.5 * beta_of(settings, "score") * (differences * differences).sum(axis=1)
    return biases


def _commonest_words(anchors: Anchors) -> tuple[Ids, Ids]:
    order = np.argsort(anchors.words)  # words are numbered by frequency
    entities, first = np.unique(anchors.entities[order], return_index=True)
    return anchors.words[order][first], entities
