"""Pairs of mentions in their sentences: the features of each, and whether it is denied."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, Vectors, spans, taken
from joiner.formats.sentences import Context, plain
from joiner.relations.sentences.prose import Prose, following, previous, tokens_by_line, tokens_of
from joiner_kernels.sentences import features
from joiner_kernels.sentences.features import (
    FIRST,
    FIRST_STOP,
    SECOND,
    SECOND_STOP,
    START,
    STOP,
    Features,
)
from joiner_kernels.sentences.tokens import DIGIT, SPACE

FOLLOWING, REACH = 6, 25  # a mention pairs with so many later ones, within so many tokens

_TREEBANK = {"-lrb-": "(", "-rrb-": ")", "''": '"', "``": '"', "--": "—"}
_NEGATIONS = """
    not no never neither nor none cannot unlikely unrelated denies denied
    nicht kein keine keinen nie niemals pas jamais aucun aucune nunca jamás não non niet geen
    inte ikke не нет 不 没 未
"""
_NOT_NEGATIONS = "only just merely doubt nur seulement sólo solo только 仅 但 只 同 少 久"
_CLAUSE_STARTS = """
    ; : — but however although though whereas while because since until unless instead which who
    whose aber sondern mais pero sino mas maar но 但 而 ，
"""
_AFTERWARDS = 3  # tokens, as in "X and Y are not related"


class Mentions(NamedTuple):
    """Sorted, and none overlaps another."""

    starts: Counts
    stops: Counts
    entities: Counts
    chances: Vectors  # that the words mean this entity

    def where(self, chosen: Mask | Counts) -> "Mentions":
        return taken(self, chosen)


class Contexts(NamedTuple):
    """A row for each ordered pair of mentions."""

    places: Ids  # as `joiner_kernels.sentences.features` has them
    ends: Ids  # the entities: head and tail
    doubts: Vectors  # the log of the chance that both are meant
    denied: Mask

    def where(self, chosen: Mask | Counts | slice) -> "Contexts":
        return taken(self, chosen)


def neighbouring(prose: Prose, mentions: Mentions) -> Counts:
    """Return pairs of mentions that are close in one sentence, as two rows."""
    starts, stops, entities, _ = mentions
    sentences, found = prose.sentences[starts], []
    for step in range(1, FOLLOWING + 1):
        near = (sentences[step:] == sentences[:-step]) & (starts[step:] - stops[:-step] <= REACH)
        first = np.flatnonzero(near & (entities[step:] != entities[:-step]))
        found.append(np.stack([first, first + step]))
    pairs = np.concatenate(found, axis=1)
    return pairs[:, np.argsort(pairs[0], kind="stable")]


def contexts_of(prose: Prose, mentions: Mentions, pairs: Counts) -> Contexts:
    """`pairs` holds the heads among `mentions`, and then the tails."""
    starts, stops, entities, chances = mentions
    first, second = np.sort(pairs, axis=0)
    sentences = prose.sentences[starts[first]]
    bounds = prose.firsts[sentences], prose.firsts[sentences + 1]
    columns = starts[first], stops[first], starts[second], stops[second]
    places = np.stack([bounds[0], *columns, bounds[1], pairs[0] < pairs[1]], 1, dtype=np.int32)
    ends = np.ascontiguousarray(entities[pairs].T, np.int32)
    doubts = np.log(chances[pairs]).sum(axis=0, dtype=np.float32)
    return Contexts(places, ends, doubts, _are_denied(prose, mentions)[second])


def both_ways(pairs: Counts) -> Counts:
    return np.concatenate([pairs, pairs[::-1]], axis=1)


def plain_lines(lines: Sequence[str]) -> list[str]:
    """Labelled sentences often come tokenised as the Penn Treebank is."""
    text = "".join(f"{plain(line)}\n" for line in lines)
    for written, meant in _TREEBANK.items():
        text = text.replace(written, meant)
    return text.split("\n")[:-1]


def marked(contexts: Sequence[Context], ends: Ids) -> tuple[Prose, Mentions, Counts]:
    """Return sentences whose entities are given, with a token in place of each mention."""
    lines = plain_lines([x for c in contexts for x in (c.before, "x", c.between, "x", c.after)])
    tokens, starts = tokens_by_line(lines)
    places = starts[:-1].reshape(-1, 5)[:, 1::2].ravel()
    forwards = np.array([context.head_first for context in contexts], bool)
    pairs = 2 * np.arange(len(contexts)) + np.stack([~forwards, forwards])
    entities = np.empty(len(places), np.int64)
    entities[pairs] = ends.T
    mentions = Mentions(places, places + 1, entities, np.ones(len(places), np.float32))
    return Prose("\n".join(lines), tokens, starts[::5]), mentions, pairs


def features_of(prose: Prose, places: Ids, margin: int | None = None) -> Features:
    """`margin` is the most tokens that count on each side of the pair."""
    if margin is not None:
        places = places.copy()
        places[:, START] = np.maximum(places[:, START], places[:, FIRST] - margin)
        places[:, STOP] = np.minimum(places[:, STOP], places[:, SECOND_STOP] + margin)
    lengths = places[:, STOP] - places[:, START] + places[:, SECOND] - places[:, FIRST_STOP]
    most = int(lengths.sum(dtype=np.int64)) + features.FIXED * len(places)
    starts = np.zeros(len(places) + 1, np.int64)
    found = Features(starts, np.empty(most, np.int64), np.empty(most, np.uint8))
    words = tokens_of(features.SPELLING).keys
    features.list_features(prose.keys, np.ascontiguousarray(places), words, found)
    return Features(starts, found.keys[: starts[-1]], found.kinds[: starts[-1]])


def _are_denied(prose: Prose, mentions: Mentions) -> Mask:
    """Say which mentions lie in a negation's scope, which runs to the end of its clause."""
    named = np.zeros(len(prose), bool)
    named[spans(mentions.starts, mentions.stops - mentions.starts)] = True
    glued = ~prose.has(SPACE)
    cues = prose.among(_NEGATIONS) | (prose.among("t") & previous(prose.among("'") & glued))
    cues &= ~following(prose.among(_NOT_NEGATIONS) | prose.is_joint | prose.has(DIGIT))
    cues |= prose.among("fail fails failed") & following(prose.among("to"))
    cues |= prose.among("than of") & previous(prose.among("rather instead"))
    cues &= ~named

    # A list of names carries the scope on, and so does an aside: "is not, however, caused by".
    commas = prose.among(",")
    listing = previous(named) | previous(commas & previous(named))
    ends = prose.among(_CLAUSE_STARTS) | ((commas | prose.among("and")) & ~listing)
    aside = commas & previous(cues) & following(following(commas))
    ends &= ~(named | aside | previous(aside) | previous(previous(aside)))
    ends |= prose.among(",") & following(prose.among("and")) & ~following(following(named))

    depths = np.cumsum(prose.among("(").astype(np.int32) - prose.among(")"))
    outside = depths <= np.append(0, depths)[prose.firsts[prose.sentences]]
    starts = mentions.starts
    first = prose.firsts[prose.sentences[starts]]

    def in_scope(cues: Mask, ends: Mask) -> Mask:
        cue, end = (np.append(-1, np.flatnonzero(flags)) for flags in (cues, ends))
        latest = cue[cue.searchsorted(starts) - 1]
        return np.asarray((latest >= first) & (latest >= end[end.searchsorted(starts) - 1]))

    denied = in_scope(cues & outside, ends & outside) | (in_scope(cues, ends) & ~outside[starts])
    going = np.ones(len(starts), bool)
    stops = ends | commas | ~outside | prose.among("and rather instead")
    for step in range(_AFTERWARDS):
        places = np.minimum(mentions.stops + step, len(prose) - 1)
        going &= ~stops[places] & (prose.sentences[places] == prose.sentences[starts])
        denied |= going & cues[places] & (step > 0)
    return denied
