"""All that the reranker knows of a graph and its text, as the kernels take it."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, Vectors
from joiner.rerank import bags
from joiner.rerank.bags import Inverted, Lexicon, Occurrences
from joiner.rerank.corpus import AnchoredCorpus, Passages, co_mentions, no_passages
from joiner.rerank.edges import (
    joined,
    links,
    make_edges,
    plain_words,
    sources_of,
    text_links,
    with_fact_edges,
)
from joiner.rerank.mentions import Names
from joiner.rerank.wording import Wording
from joiner.store.graph import are_reflexive
from joiner_kernels.rerank import paths
from joiner_kernels.rerank.likeness import SPELLING, WORDS, Index, Sparse
from joiner_kernels.rerank.paths import Edges

Parts = TypeVar("Parts")
Job = TypeVar("Job")
Result = TypeVar("Result")

MOST_THREADS = 8  # each has scratch in proportion to the graph
# Rules are learnt from a sample of the entities with answers: so many in all, and for each label.
ALL_SOURCES, SOURCES = 80_000, (8, 5_000)
DOUBT = (5, 2)  # wrong paths that every kind is taken to have, by certainty and by chance
MOST_RULES, MOST_TERMS = 2_000_000, 1_000_000


class Rules(NamedTuple):
    """For each label: the kinds of path that have led to its answers."""

    starts: Counts
    kinds: Counts  # sorted
    confidences: Vectors

    def of(self, label: int) -> tuple[Counts, Vectors]:
        own = slice(self.starts[label], self.starts[label + 1])
        return self.kinds[own], self.confidences[own]


class Evidence(NamedTuple):
    edges: Edges
    groups: Sparse  # for each label of a fact: its groups of edges, and their sizes
    reflexive: Mask  # for each relation: whether it joins any entity to itself
    rules: Rules
    index: Index  # type: ignore[assignment]
    first_terms: Counts  # of each kind
    counts: Vectors  # for each entity, as `Entities` has them
    names: Names
    plain: Mask  # for each name
    words: Lexicon
    spellings: Lexicon
    passages: Passages

    def answers(self, entity: int, label: int) -> Ids:
        """Return those in the triples that it was given. An entity of -1 has none."""
        edges = self.edges
        first = edges.firsts[max(entity, 0)]
        for group in first + np.flatnonzero(
            edges.labels[first : edges.firsts[entity + 1]] == label
        ):
            return edges.ends[edges.starts[group] : edges.starts[group + 1]]
        return edges.ends[:0]

    def askers(self, label: int) -> tuple[Ids, Counts]:
        """Return the entities that have answers, and where those lie among the edges."""
        groups = self.groups.columns[self.groups.starts[label] : self.groups.starts[label + 1]]
        return sources_of(self.edges, groups), self.edges.starts[groups[:, None] + np.arange(2)]


def frozen(parts: Parts) -> Parts:
    """Make arrays read-only, as those of a stored run are, so that a kernel compiles once."""
    if isinstance(parts, np.ndarray):
        view = np.ascontiguousarray(parts).view()
        view.flags.writeable = False
        return view  # type: ignore[return-value]
    return type(parts)(*map(frozen, parts)) if isinstance(parts, tuple) else parts


def in_threads(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int
) -> Generator[Result, None, None]:
    """Like `map`. Leaving early drops the jobs that have not started."""
    pool = ThreadPoolExecutor(min(threads, MOST_THREADS))
    try:
        yield from pool.map(work, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


class TextEvidence(NamedTuple):
    """The part that the text gives, which is the same whichever triples are shown."""

    edges: Edges  # any facts among them are ignored
    terms: list[Inverted]  # of words, and of spellings
    counts: Vectors
    names: Names
    plain: Mask
    words: Lexicon
    spellings: Lexicon
    passages: Passages

    @classmethod
    def out_of(cls, whole: Evidence) -> "TextEvidence":
        terms = [Inverted.out_of(whole.index, whole.first_terms, x) for x in (WORDS, SPELLING)]
        rest = whole.names, whole.plain, whole.words, whole.spellings, whole.passages
        return cls(whole.edges, terms, whole.counts[:, 1:], *rest)


def read_text(
    wording: Wording, corpus: AnchoredCorpus | None, degrees: Counts, threads: int = 1
) -> TextEvidence:
    count, names = wording.count, Names.of(wording)
    plain = plain_words(wording, names, degrees)
    found = list(text_links(wording, np.arange(count, dtype=np.int32), names, plain))
    together, passages = co_mentions(corpus, names, degrees) if corpus else ([], no_passages())
    kinds = [bags.word_terms(wording), bags.spelling_terms(wording)]
    (words, spellings), terms = _bag_up(kinds, count, threads)
    namesakes = np.repeat(np.diff(names.starts), np.diff(names.starts))
    counts = [
        np.bincount(wording.descriptions.lines, minlength=count),
        np.bincount(names.entities, namesakes, count),
        np.bincount(found[0].ends, found[0].weights, count),
    ]
    edges = make_edges((way for x in found + together for way in (x, x.reversed())), count)
    table = np.column_stack(counts).astype(np.float32)
    return TextEvidence(edges, terms, table, names, plain, words, spellings, passages)


def _bag_up(
    kinds: Iterable[Occurrences], count: int, threads: int
) -> tuple[list[Lexicon], list[Inverted]]:
    def bag_up(terms: Occurrences) -> tuple[Lexicon, Inverted]:
        lexicon = Lexicon.of(terms, count, MOST_TERMS)
        return lexicon, Inverted.of(lexicon, lexicon.bags(terms, count))

    lexicons, parts = zip(*in_threads(bag_up, kinds, threads), strict=True)
    return list(lexicons), list(parts)


def gather(
    triples: Ids, relations: int, text: TextEvidence, threads: int, rules: Rules | None = None
) -> Evidence:
    """Without `rules`, learn them from these triples."""
    count, facts = len(text.counts), links(*triples.T)
    sources, fact_labels, ends, ones = facts = joined([facts, facts.reversed()])
    edges = frozen(with_fact_edges(text.edges, make_edges([facts], count)))

    groups = np.flatnonzero(edges.channels == paths.FACT)
    labels, askers = edges.labels[groups].astype(np.int64), sources_of(edges, groups)
    order = np.argsort(labels, kind="stable")
    groups, labels, askers = groups[order], labels[order], askers[order]
    terms = (
        Occurrences(sources, fact_labels << 32 | ends, ones),
        Occurrences(askers, labels, ones[: len(labels)]),
    )
    by_fact, by_role = _bag_up(terms, count, threads)[1]
    kinds = [by_fact, *text.terms, by_role]

    by_label = bags.sparse(labels, groups, np.diff(edges.starts)[groups], 2 * relations)
    degrees = np.bincount(sources, minlength=count)
    evidence = Evidence(
        edges=edges,
        groups=by_label,
        reflexive=are_reflexive(triples, relations),
        rules=rules or _learn_rules(edges, np.split(askers, by_label.starts[1:-1]), threads),
        index=bags.make_index(kinds),
        first_terms=bags.first_terms(kinds),
        counts=np.column_stack([degrees, text.counts]).astype(np.float32),
        names=text.names,
        plain=text.plain,
        words=text.words,
        spellings=text.spellings,
        passages=text.passages,
    )
    return frozen(evidence)


def _learn_rules(edges: Edges, askers: list[Ids], threads: int) -> Rules:
    # A label's share goes by the root of its askers, so that many rare ones starve no common one.
    sizes = np.array([len(some) for some in askers])
    plans = [(x * np.sqrt(sizes)).clip(*SOURCES).astype(int) for x in np.geomspace(0.01, 100, 60)]
    most = [plans[0], *(x for x in plans if np.minimum(sizes, x).sum() <= ALL_SOURCES)][-1]

    def learn(label: int) -> tuple[Counts, Vectors]:
        sources = np.random.default_rng(label).permutation(askers[label])[: most[label]]
        size = 1 << min(len(sources).bit_length() + 11, len(edges.ends).bit_length() + 6, 20)
        kinds, tallies = np.zeros(size, np.int64), np.zeros((size, 5), np.float32)
        paths.count_paths(edges, label, sources, paths.make_walk(), kinds, tallies)
        kept = np.flatnonzero(tallies[:, 4] > 1)
        confidences = (tallies[kept, 0:4:2] / (tallies[kept, 1:4:2] + DOUBT)).astype(np.float32)
        best = np.argsort(-confidences.sum(axis=1), kind="stable")[: MOST_RULES // len(askers)]
        best = best[np.argsort(kinds[kept[best]])]
        return kinds[kept[best]], confidences[best]

    kinds, confidences = zip(*in_threads(learn, range(len(askers)), threads), strict=True)
    starts = np.cumsum([0, *map(len, kinds)])
    return Rules(starts, np.concatenate(kinds), np.concatenate(confidences))
