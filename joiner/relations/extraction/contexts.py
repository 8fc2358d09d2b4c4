"""Pairs of mentions in their sentences: the features of each, and whether it is denied."""

from collections.abc import Sequence
from functools import cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Keys, Mask, Rows, Vectors, taken
from joiner.formats.tables.sentences import Context, plain
from joiner.relations.extraction.cues import cues_of
from joiner.relations.extraction.kinds import kinds_of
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
    Wording,
)

# A mention pairs with this many later ones, so that a long list of names costs only linear time.
FOLLOWING = 6
# Mentions with more tokens than this between them are seldom related by their sentence.
REACH = 25
# Only so many tokens before a mention count as lying between it and an unnamed subject.
IMPLICIT_REACH = 6
# Added to the log-odds: two names in different clauses count as weak evidence.
ACROSS = -3
# Added to the log-odds: a list seldom says how its items are related to one another.
LISTED = -1.5
# Added to the log-odds: a question or a supposition is no evidence.
SUPPOSED = -30

_TREEBANK = {"-lrb-": "(", "-rrb-": ")", "''": '"', "``": '"', "--": "—"}


class Contexts(NamedTuple):
    """A row for each ordered pair of mentions."""

    places: Ids  # token positions, in the columns that `joiner_kernels.sentences.features` names
    mentions: Ids  # head and tail
    ends: Ids  # their entities
    offsets: Vectors  # the log-probability that the sentence asserts something of these entities
    denied: Mask  # whether the sentence denies the pair, or only supposes it

    def where(self, chosen: Mask | Rows | slice) -> "Contexts":
        return taken(self, chosen)


def neighbouring(prose: Prose, mentions: Mentions) -> Rows:
    """Return the mentions that are close in one sentence: a row of firsts and one of seconds."""
    starts, stops, entities, _ = mentions
    # An empty mention stands for a title, which is in no sentence.
    sentences, found = np.where(stops > starts, prose.sentences[starts], -1 - starts), []
    for step in range(1, FOLLOWING + 1):
        near = (sentences[step:] == sentences[:-step]) & (starts[step:] - stops[:-step] <= REACH)
        first = np.flatnonzero(near & (entities[step:] != entities[:-step]))
        found.append(np.stack([first, first + step]))
    pairs = np.concatenate(found, axis=1)
    return pairs[:, np.argsort(pairs[0], kind="stable")]


def contexts_of(
    prose: Prose, mentions: Mentions, pairs: Rows, implicit: Mask | None = None
) -> Contexts:
    """`pairs` has two rows of indices into `mentions`: the heads, and the tails.

    In an `implicit` pair, the earlier mention is a subject that the other's sentence does not name.
    """
    starts, stops, entities, chances = mentions
    first, second = np.sort(pairs, axis=0)
    implicit = np.zeros(len(first), bool) if implicit is None else implicit
    sentences = prose.sentences[starts[second]]
    start, stop = prose.firsts[sentences], prose.firsts[sentences + 1]
    unnamed = np.maximum(start, starts[second] - IMPLICIT_REACH)
    earlier = np.where(implicit, unnamed, [starts[first], stops[first]])
    columns = start, *earlier, starts[second], stops[second], stop, pairs[0] < pairs[1], implicit
    offsets = np.log(chances[pairs]).sum(axis=0, dtype=np.float32)
    (denied, supposed, clauses), lists = (
        read_clauses(prose, starts, stops),
        list_numbers(prose, mentions),
    )
    offsets += np.float32(ACROSS) * ((clauses[first] != clauses[second]) & ~implicit)
    offsets += np.float32(LISTED) * (lists[first] == lists[second])
    offsets += np.float32(SUPPOSED) * supposed[second]
    rows, ends = (np.ascontiguousarray(x.T, np.int32) for x in (pairs, entities[pairs]))
    places = np.stack(columns, 1, dtype=np.int32)
    return Contexts(places, rows, ends, offsets, (denied | supposed)[second])


def list_numbers(prose: Prose, mentions: Mentions) -> Rows:
    """The items of "A, B and C" share a negative number, and any other mention has its own."""
    starts, stops = mentions[:2]
    is_filler, conjunctions = prose.among(", and or the a an"), prose.among("and or")
    others, joints = (np.append(0, np.cumsum(flags)) for flags in (~is_filler, conjunctions))
    follows = (others[starts[1:]] == others[stops[:-1]]) & (starts[1:] > stops[:-1])
    chains = np.append(0, np.cumsum(~follows))[: len(starts)]
    is_list = (
        np.bincount(chains[1:], follows & (joints[starts[1:]] > joints[stops[:-1]]), len(starts))
        > 0
    )
    return np.where(is_list[chains], -1 - chains, np.arange(len(starts)))


def plain_wording(tokens: Keys) -> Wording:
    return Wording(tokens, *np.empty((2, 0, 2), np.int64))


def affirmed(prose: Prose, contexts: Contexts) -> tuple[Wording, Contexts]:
    """Return the text and the contexts without "not", which would break the phrase it is in."""
    kept = ~prose.among(NEGATIONS)
    return plain_wording(prose.keys[kept]), _keeping(contexts, kept)


def generalised(
    prose: Prose, mentions: Mentions, contexts: Contexts, roles: Ids
) -> tuple[Wording, Contexts]:
    """Like `affirmed`, but with cues and kinds, and with one placeholder for each mention."""
    starts, stops = mentions.starts, mentions.stops
    kept, tokens, cues = ~prose.among(NEGATIONS), prose.keys.copy(), cues_of(prose.types)[prose.ids]
    kept &= mentions.outside(len(prose))
    named = starts[stops > starts]
    kept[named], tokens[named], cues[named] = True, placeholder(), 0
    wording = Wording(tokens[kept], cues[kept], kinds_of(prose, mentions, roles))
    return wording, _keeping(contexts, kept)


def _keeping(contexts: Contexts, kept: Mask) -> Contexts:
    """Renumber the places, for a text that has only some of its tokens."""
    places = contexts.places.copy()
    places[:, :HEAD_FIRST] = np.append(0, np.cumsum(kept))[places[:, :HEAD_FIRST]]
    return contexts._replace(places=places)


def both_ways(pairs: Rows) -> Rows:
    return np.concatenate([pairs, pairs[::-1]], axis=1)


def plain_lines(lines: Sequence[str]) -> list[str]:
    """Labelled sentences often come tokenised as the Penn Treebank is."""
    text = "".join(f"{plain(line)}\n" for line in lines)
    for written, meant in _TREEBANK.items():
        text = text.replace(written, meant)
    return text.split("\n")[:-1]


def marked(
    contexts: Sequence[Context], ends: Ids, names: Sequence[tuple[str, str]] = ()
) -> tuple[Prose, Mentions, Rows]:
    """Return sentences whose entities are given. Without `names`, each mention is one token."""
    lines = [
        part
        for c, (first, second) in zip(contexts, names or repeat(("x", "x")), strict=False)
        for part in (c.before, first, c.between, second, c.after)
    ]
    prose = Prose.of_sentences(lines if names else plain_lines(lines))
    bounds, prose.firsts = prose.firsts, prose.firsts[::5]
    starts, stops = (bounds[:-1].reshape(-1, 5)[:, x::2].ravel() for x in (1, 2))
    forwards = np.array([context.head_first for context in contexts], bool)
    pairs = 2 * np.arange(len(contexts)) + np.stack([~forwards, forwards])
    entities = np.empty(len(starts), np.int64)
    entities[pairs] = ends.T
    return prose, Mentions(starts, stops, entities, np.ones(len(starts), np.float32)), pairs


def features_of(text: Wording, contexts: Contexts, margin: int) -> Features:
    """`margin` is the most tokens that count on each side of the pair."""
    places = contexts.places.copy()
    places[:, START] = np.maximum(places[:, START], places[:, FIRST] - margin)
    places[:, STOP] = np.minimum(places[:, STOP], places[:, SECOND_STOP] + margin)
    lengths = places[:, STOP] - places[:, START] + places[:, SECOND] - places[:, FIRST_STOP]
    fixed = features.FIXED + 2 * text.kinds.shape[1]
    most = int(lengths.sum(dtype=np.int64)) + fixed * len(places)
    starts = np.zeros(len(places) + 1, np.int64)
    found = Features(starts, np.empty(most, np.int64), np.empty(most, np.uint8))
    features.list_features(
        text, places, np.ascontiguousarray(contexts.mentions), _spelling(), found
    )
    return Features(starts, found.keys[: starts[-1]], found.kinds[: starts[-1]])


@cache
def _spelling() -> Keys:
    return Prose(features.SPELLING).keys


def placeholder() -> int:
    """Return the token that stands for a mention in a `generalised` text."""
    return int(_spelling()[features.OPEN])
