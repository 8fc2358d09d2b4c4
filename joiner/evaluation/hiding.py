"""An inductive split of a dataset, in which some entities are known only by a text given later."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, find
from joiner.base.errors import JoinerError
from joiner.store.anchors import Anchors
from joiner.store.dataset import BREAK, TOKENS, Dataset
from joiner.text.mentions import mentions_of
from joiner.text.tokeniser import Tokens
from joiner_eval.unseen import Questions
from joiner_kernels.hashing import BASE

MOST_QUESTIONS = 50_000
BLOCK = 4_000_000  # tokens
# A line of the corpus repeats a hidden description if this share of its word pairs occur there.
REPEATED_SHARE = 0.85


@dataclass(frozen=True)
class HiddenSplit:
    """Some entities lose their triples and their text. Others lose only their anchors and names."""

    dataset: Dataset  # what is left to train on
    anchors: Anchors
    hidden: NDArray[np.bool_]  # for each entity
    questions: Questions
    unanchored: Anchors
    texts: list[str]  # for each entity, as `--text` would be given it


def make_split(dataset: Dataset, anchors: Anchors, share: float, seed: int) -> HiddenSplit:
    graph, random = dataset.graph, np.random.default_rng(seed)

    def draw(entities: NDArray[np.integer]) -> NDArray[np.bool_]:
        drawn = np.zeros(len(graph.entities), bool)
        drawn[random.permutation(entities)[: round(share * len(entities))]] = True
        return drawn

    hidden = draw(np.flatnonzero(graph.degrees))
    hidden_ends = hidden[graph.train[:, ::2]].sum(axis=1)
    valid = graph.valid[~hidden[graph.valid[:, ::2]].any(axis=1)]
    rest = replace(graph, train=graph.train[hidden_ends == 0], valid=valid)
    asked: Ids = random.permutation(graph.train[hidden_ends == 1])[:MOST_QUESTIONS]
    if not (len(asked) and len(rest.train)):
        raise JoinerError(
            f"Hiding a share of {share:g} of the entities leaves no triple to "
            f"{'train on' if len(asked) else 'ask'}. Choose another --share."
        )
    unanchored = draw(np.unique(anchors.entities[rest.degrees[anchors.entities] > 0]))
    # A name would give the anchor away, and so might the id that stands in for a missing name.
    names = [
        ["?"] if lost else own for own, lost in zip(graph.names, unanchored | hidden, strict=True)
    ]
    described = [
        "" if lost else own for own, lost in zip(dataset.descriptions, hidden, strict=True)
    ]
    texts = [
        f"{own[0]}: {text}" for own, text in zip(graph.names, dataset.descriptions, strict=True)
    ]
    secret = [texts[entity] for entity in np.flatnonzero(hidden) if dataset.descriptions[entity]]
    known = np.concatenate([graph.train, graph.valid, graph.test])
    tokens, mentions = _without(dataset, secret), mentions_of(dataset, anchors)
    is_shown = ~(unanchored | hidden)[mentions.entities] & (tokens[mentions.starts] != BREAK)
    return HiddenSplit(
        dataset=dataset.but(
            graph=replace(rest, names=names),
            descriptions=described,
            tokens=tokens,
            mentions=mentions.where(is_shown),
        ),
        anchors=anchors.where(~(unanchored | hidden)[anchors.entities]),
        hidden=hidden,
        questions=Questions(asked, hidden, rest.train, known),
        unanchored=anchors.where(unanchored[anchors.entities]),
        texts=texts,
    )


def _without(dataset: Dataset, texts: list[str]) -> Ids:
    """Return the corpus with the lines that repeat these texts blanked out."""
    if not texts:
        return dataset.tokens
    tokens = np.asarray(np.load(dataset.checked(TOKENS), mmap_mode="c"))
    parts, text = (Tokens.of(some, dataset.tokeniser) for some in (dataset.vocabulary.words, texts))
    firsts, lasts = np.zeros((2, len(dataset.vocabulary) + 1), np.int64)
    lasts[parts.lines], firsts[parts.lines[::-1]] = parts.stems, parts.stems[::-1]
    # The corpus drops rare words and merges phrases, so pairs may skip up to three words.
    pairs = np.unique([text.stems * BASE + np.roll(text.stems, -step) for step in range(1, 5)])
    for start in range(0, len(tokens), BLOCK):
        block = tokens[start : start + BLOCK]
        lines, real = np.cumsum(block < 0)[:-1], (block[:-1] >= 0) & (block[1:] >= 0)
        found = real & (find(pairs, lasts[block[:-1]] * BASE + firsts[block[1:]]) >= 0)
        block[:-1][
            (np.bincount(lines, found) > REPEATED_SHARE * np.bincount(lines, real))[lines]
        ] = BREAK
    return tokens
