"""Pairs of mentions in their sentences: the features of each, and whether it is denied."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Keys, Mask, Rows, Vectors, taken
from joiner.formats.tables.sentences import Context, plain
from joiner.relations.extraction.negation import read_clauses
from joiner.relations.extraction.negation_cues import NEGATIONS
from joiner.store.mentions import Mentions
from joiner.text.sentences import Prose
from joiner_kernels.sentences import features
from joiner_kernels.sentences.features import (
    FIRST,
    FIRST_STOP,
    HEAD_FIRST,
    SECOND,
    SECOND_STOP,
    START,
    STOP,
    Features,
)

# A mention pairs with this many later ones, so that a long list of names costs only linear time.
FOLLOWING = 6
# Mentions with more tokens than this between them are seldom related by their sentence.
REACH = 25
# Added to the log-odds: two names in different clauses count as weak evidence.
ACROSS = -3
# Added to the log-odds: a question or a supposition is no evidence.
SUPPOSED = -30

_TREEBANK = {"-lrb-": "(", "-rrb-": ")", "''": '"', "``": '"', "--": "—"}


class Contexts(NamedTuple):
    """A row for each ordered pair of mentions."""

    places: Ids  # token positions, in the columns that `joiner_kernels.sentences.features` names
    ends: Ids  # the entities: head and tail
    offsets: Vectors  # the log-probability that the sentence asserts something of these entities
    denied: Mask  # whether the sentence denies the pair, or only supposes it

    def where(self, chosen: Mask | Rows | slice) -> "Contexts":
        return taken(self, chosen)


def neighbouring(prose: Prose, mentions: Mentions) -> Rows:
    """Return the mentions that are close in one sentence: a row of firsts and one of seconds."""
    starts, stops, entities, _ = mentions
    sentences, found = prose.sentences[starts], []
    for step in range(1, FOLLOWING + 1):
        near = (sentences[step:] == sentences[:-step]) & (starts[step:] - stops[:-step] <= REACH)
        first = np.flatnonzero(near & (entities[step:] != entities[:-step]))
        found.append(np.stack([first, first + step]))
    pairs = np.concatenate(found, axis=1)
    return pairs[:, np.argsort(pairs[0], kind="stable")]


def contexts_of(prose: Prose, mentions: Mentions, pairs: Rows) -> Contexts:
    """`pairs` has two rows of indices into `mentions`: the heads, and the tails."""
    starts, stops, entities, chances = mentions
    first, second = np.sort(pairs, axis=0)
    sentences = prose.sentences[starts[first]]
    bounds = prose.firsts[sentences], prose.firsts[sentences + 1]
    columns = starts[first], stops[first], starts[second], stops[second]
    places = np.stack([bounds[0], *columns, bounds[1], pairs[0] < pairs[1]], 1, dtype=np.int32)
    ends = np.ascontiguousarray(entities[pairs].T, np.int32)
    offsets = np.log(chances[pairs]).sum(axis=0, dtype=np.float32)
    denied, supposed, clauses = read_clauses(prose, starts, stops)
    offsets += np.float32(ACROSS) * (clauses[first] != clauses[second])
    offsets += np.float32(SUPPOSED) * supposed[second]
    return Contexts(places, ends, offsets, (denied | supposed)[second])


def affirmed(prose: Prose, contexts: Contexts) -> tuple[Keys, Contexts]:
    """Return the tokens and the contexts without "not", which would break the phrase it is in."""
    kept = ~prose.among(NEGATIONS)
    places = np.append(0, np.cumsum(kept)).astype(np.int32)[contexts.places]
    places[:, HEAD_FIRST] = contexts.places[:, HEAD_FIRST]
    return prose.keys[kept], contexts._replace(places=places)


def both_ways(pairs: Rows) -> Rows:
    return np.concatenate([pairs, pairs[::-1]], axis=1)


def plain_lines(lines: Sequence[str]) -> list[str]:
    """Labelled sentences often come tokenised as the Penn Treebank is."""
    text = "".join(f"{plain(line)}\n" for line in lines)
    for written, meant in _TREEBANK.items():
        text = text.replace(written, meant)
    return text.split("\n")[:-1]


def marked(contexts: Sequence[Context], ends: Ids) -> tuple[Prose, Mentions, Rows]:
    """Return sentences whose entities are given, with a token in place of each mention."""
    lines = plain_lines([x for c in contexts for x in (c.before, "x", c.between, "x", c.after)])
    prose = Prose.of_sentences(lines)
    starts, prose.firsts = prose.firsts, prose.firsts[::5]
    places = starts[:-1].reshape(-1, 5)[:, 1::2].ravel()
    forwards = np.array([context.head_first for context in contexts], bool)
    pairs = 2 * np.arange(len(contexts)) + np.stack([~forwards, forwards])
    entities = np.empty(len(places), np.int64)
    entities[pairs] = ends.T
    mentions = Mentions(places, places + 1, entities, np.ones(len(places), np.float32))
    return prose, mentions, pairs


def features_of(tokens: Keys, places: Ids, margin: int) -> Features:
    """`margin` is the most tokens that count on each side of the pair."""
    places = places.copy()
    places[:, START] = np.maximum(places[:, START], places[:, FIRST] - margin)
    places[:, STOP] = np.minimum(places[:, STOP], places[:, SECOND_STOP] + margin)
    lengths = places[:, STOP] - places[:, START] + places[:, SECOND] - places[:, FIRST_STOP]
    most = int(lengths.sum(dtype=np.int64)) + features.FIXED * len(places)
    starts = np.zeros(len(places) + 1, np.int64)
    found = Features(starts, np.empty(most, np.int64), np.empty(most, np.uint8))
    words = Prose(features.SPELLING).keys
    features.list_features(tokens, np.ascontiguousarray(places), words, found)
    return Features(starts, found.keys[: starts[-1]], found.kinds[: starts[-1]])
