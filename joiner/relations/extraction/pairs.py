"""Sentences whose two entities are given, grouped by their pair of entities."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Mask, Reals, Rows
from joiner.formats.tables.sentences import NA, Context, Mention, Sentence
from joiner.relations.extraction.contexts import Contexts, both_ways, contexts_of, marked
from joiner.relations.extraction.features import Entities
from joiner.relations.extraction.negation import read_clauses
from joiner.store.mentions import Mentions
from joiner.text.sentences import Prose

# This stands in for a pair whose names none of its sentences has, so that the names still count.
NO_WORDS = Context("", "", "", head_first=True)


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


def label_pairs(pairs: Sequence[Pair]) -> tuple[list[str], Mask]:
    """Return the labels, NA first, and for each pair which of them it has."""
    labels = [NA, *sorted({relation for pair in pairs for relation in pair.relations})]
    column = {label: number for number, label in enumerate(labels)}
    truth = np.zeros((len(pairs), len(labels)), bool)
    for row, pair in enumerate(pairs):
        truth[row, [column[relation] for relation in pair.relations or [NA]]] = True
    return labels, truth


def unordered_pairs(pairs: Sequence[Pair]) -> Ids:
    """Number the pairs so that (a, b) and (b, a), which share their sentences, get one number."""
    unordered = [tuple(sorted([pair.head.key, pair.tail.key])) for pair in pairs]
    numbers = {keys: number for number, keys in enumerate(sorted(set(unordered)))}
    return np.array([numbers[keys] for keys in unordered], np.int32)


def number_entities(pairs: Sequence[Pair]) -> tuple[Ids, Entities]:
    """Number each pair's head and tail without a run. Such entities have names but no vectors."""
    mentions = [mention for pair in pairs for mention in (pair.head, pair.tail)]
    _, firsts, numbers = np.unique(
        np.array([mention.key for mention in mentions], object), True, return_inverse=True
    )
    entities = Entities(np.ones((len(firsts), 1), np.float32), lambda n: mentions[firsts[n]].name)
    return numbers.astype(np.int32).reshape(-1, 2), entities


class PairSentences(NamedTuple):
    """The tokenised sentences of some pairs."""

    prose: Prose
    mentions: Mentions
    contexts: Contexts
    reversed_contexts: Contexts  # the same, with head and tail exchanged
    owners: Rows  # the pair of each context
    ends: Ids  # each pair's head and tail
    entities: Entities

    @classmethod
    def of(
        cls, pairs: Sequence[Pair], ends: Ids, entities: Entities, *, with_plans: bool = False
    ) -> "PairSentences":
        """Labelled files often relate a pair in a plan, so only `with_plans` rules one out."""
        given = [list(pair.contexts) or [NO_WORDS] for pair in pairs]
        owners = np.repeat(np.arange(len(pairs)), [len(own) for own in given])
        prose, mentions, places = marked([each for own in given for each in own], ends[owners])
        both = contexts_of(prose, mentions, both_ways(places))
        denied, supposed, _ = read_clauses(prose, *mentions[:2], with_plans=with_plans)
        both.denied[:] = np.tile((denied | supposed)[places.max(axis=0)], 2)
        # The user chose these two mentions, so it is no drawback if they lie in different clauses.
        both.offsets[:] = 0
        forwards, backwards = slice(len(owners)), slice(len(owners), None)
        return cls(
            prose, mentions, both.where(forwards), both.where(backwards), owners, ends, entities
        )

    def where(self, chosen: Mask) -> "PairSentences":
        """Keep some of the pairs."""
        kept = chosen[self.owners]
        return self._replace(
            contexts=self.contexts.where(kept),
            reversed_contexts=self.reversed_contexts.where(kept),
            owners=np.cumsum(chosen)[self.owners[kept]] - 1,
            ends=self.ends[chosen],
        )

    def denied_shares(self) -> Reals:
        """Return the share of each pair's sentences that are negations."""
        return np.asarray(np.bincount(self.owners, self.contexts.denied) / np.bincount(self.owners))
