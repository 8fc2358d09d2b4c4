"""Labelled sentences pooled by pair of entities, and each pair's lexical features."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from joiner.base.arrays import Counts, Ids, Keys, Mask, Vectors, find
from joiner.formats.tables.sentences import NA, Context, Mention, Sentence
from joiner.relations.sentences.contexts import contexts_of, features_of, marked, plain_lines
from joiner.text.sentences import line_keys, tokens_by_line
from joiner_kernels.sentences.features import KINDS

NEGATIVE = 1 / 3  # the share of a label's sentences that are negations, if they state it


@dataclass
class Pair:
    head: Mention
    tail: Mention
    relations: set[str] = field(default_factory=set)  # empty for NA
    contexts: dict[Context, None] = field(default_factory=dict)
    sentences: set[str] = field(default_factory=set)  # a file repeats one for each of its labels


def pairs_of(sentences: Iterable[Sentence]) -> list[Pair]:
    """Return the pairs in the order of their first sentences."""
    pairs: dict[tuple[str, str], Pair] = {}
    for head, tail, relation, text, context in sentences:
        pair = pairs.setdefault((head.key, tail.key), Pair(head, tail))
        pair.relations |= {relation} - {NA, ""}
        pair.sentences.add(text)
        if context:
            pair.contexts[context] = None
    return list(pairs.values())


def label_pairs(pairs: Sequence[Pair]) -> tuple[list[str], NDArray[np.bool_]]:
    """Return the labels, NA first, and for each pair which of them it has."""
    labels = [NA, *sorted({relation for pair in pairs for relation in pair.relations})]
    column = {label: number for number, label in enumerate(labels)}
    truth = np.zeros((len(pairs), len(labels)), bool)
    for row, pair in enumerate(pairs):
        truth[row, [column[relation] for relation in pair.relations or [NA]]] = True
    return labels, truth


def couples_of(pairs: Sequence[Pair]) -> Ids:
    """Number the pairs so that (a, b) and (b, a), which share their sentences, are one."""
    couples = [tuple(sorted([pair.head.key, pair.tail.key])) for pair in pairs]
    numbers = {couple: number for number, couple in enumerate(sorted(set(couples)))}
    return np.array([numbers[couple] for couple in couples], np.int32)


def contexts_in(pairs: Sequence[Pair]) -> tuple[list[Context], Counts]:
    """Return every pair's contexts, and the pair of each."""
    owners = np.repeat(np.arange(len(pairs)), [len(pair.contexts) for pair in pairs])
    return [context for pair in pairs for context in pair.contexts], owners


class Lexical(NamedTuple):
    keys: Keys  # sorted
    matrix: csr_array  # a row for each pair, and a column for each key
    denied: Vectors  # for each pair: the share of its sentences that are negations

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "Lexical":
        """Each kind of feature has length 1, so that many sentences do not drown the names."""
        given, owners = contexts_in(pairs)
        prose, mentions, places = marked(given, np.zeros((len(given), 2), np.int32))
        contexts = contexts_of(prose, mentions, places)
        starts, keys, kinds = features_of(prose.keys, contexts.places)
        sources = np.repeat(np.arange(len(given)), np.diff(starts))
        named_pairs, named_kinds, lines = zip(*_of_names(pairs), strict=True)
        sources = np.append(sources, len(given) + np.array(named_pairs))
        keys, columns = np.unique(np.append(keys, line_keys(lines)), return_inverse=True)
        kind_of = np.empty(len(keys), np.int64)
        kind_of[columns] = np.append(kinds, named_kinds)

        sources, columns = np.divmod(np.unique(sources * len(keys) + columns), len(keys))
        rows = np.append(owners, np.arange(len(pairs)))[sources]
        groups = rows * (KINDS + 4) + kind_of[columns]
        shares = (1 / np.bincount(groups)[groups], (rows, columns))
        matrix = csr_array(shares, (len(pairs), len(keys))).sqrt().astype(np.float32)
        counts = (np.bincount(owners, weights, len(pairs)) for weights in (contexts.denied, None))
        return cls(keys, matrix, (next(counts) / next(counts).clip(1)).astype(np.float32))

    def columns(self, rows: NDArray[np.intp], keys: Keys) -> csr_array:
        """Return a column for each of `keys`. Other features are dropped."""
        places = find(self.keys, keys)
        cells = places[places >= 0], np.flatnonzero(places >= 0)
        chosen = csr_array((np.ones(len(cells[0]), np.float32), cells), (len(self.keys), len(keys)))
        return self.matrix[rows] @ chosen


def negative_labels(denied: Vectors, truth: Mask) -> Mask:
    """Say which labels a negation states, as it does NA and "does not treat"."""
    negative: Mask = denied @ truth >= NEGATIVE * truth.sum(axis=0).clip(1)
    negative[0] = True
    return negative


def _of_names(pairs: Sequence[Pair]) -> Iterator[tuple[int, int, str]]:
    """Names stand in for the entity types that Mintz et al. took from a tagger."""
    names = plain_lines([entity.name for pair in pairs for entity in (pair.head, pair.tail)])
    (tokens, starts), text = tokens_by_line(names), "\n".join(names)
    spelt = [text[a:b] for a, b in zip(tokens.starts.tolist(), tokens.stops.tolist(), strict=True)]
    for number in range(len(names)):
        (pair, side), words = divmod(number, 2), spelt[starts[number] : starts[number + 1]]
        role, name = ("head", "tail")[side], " ".join(words)
        for feature in f"is {name}", *(f"has {word}" for word in words):
            yield pair, KINDS + side, f"{role} {feature}"
        for feature in f"words {min(len(words), 4)}", f"ends {name[-2:]}", f"ends {name[-3:]}":
            yield pair, KINDS + 2 + side, f"{role} shape {feature}"
