"""All that the reranker knows of a graph and its text, as the kernels take it."""

from typing import NamedTuple, TypeVar

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, Vectors
from joiner.base.sparse import sparse
from joiner.base.threads import thread_map
from joiner.predict.edges import joined, links, make_edges, sources_of, with_fact_edges
from joiner.predict.text_evidence import TextEvidence, TextIndex
from joiner.store.graph import are_reflexive
from joiner.text import tfidf
from joiner.text.tfidf import Inverted, Occurrences
from joiner_kernels.predict import paths
from joiner_kernels.predict.likeness import SPELLING, WORDS, Index
from joiner_kernels.predict.paths import Edges
from joiner_kernels.tables import Sparse

Parts = TypeVar("Parts")

MOST_THREADS = 8  # each has scratch in proportion to the graph
# Rules are learnt from a sample of the entities with answers: so many in all, and for each label.
ALL_SOURCES, SOURCES = 80_000, (8, 5_000)
DOUBT = (5, 2)  # wrong paths that every kind is taken to have, by certainty and by chance
MOST_RULES = 2_000_000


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
    text: TextIndex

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


def text_part(whole: Evidence) -> TextEvidence:
    terms = [Inverted.out_of(whole.index, whole.first_terms, kind) for kind in (WORDS, SPELLING)]
    return TextEvidence(whole.edges, terms, whole.counts[:, 1:], whole.text)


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
    by_fact, by_role = tfidf.index_terms(terms, count, threads)[1]
    kinds = [by_fact, *text.terms, by_role]

    by_label = sparse(labels, groups, np.diff(edges.starts)[groups], 2 * relations)
    degrees = np.bincount(sources, minlength=count)
    evidence = Evidence(
        edges=edges,
        groups=by_label,
        reflexive=are_reflexive(triples, relations),
        rules=rules or _learn_rules(edges, np.split(askers, by_label.starts[1:-1]), threads),
        index=tfidf.make_index(kinds),
        first_terms=tfidf.first_terms(kinds),
        counts=np.column_stack([degrees, text.counts]).astype(np.float32),
        text=text.index,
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

    kinds, confidences = zip(
        *thread_map(learn, range(len(askers)), min(threads, MOST_THREADS), ahead=len(askers)),
        strict=True,
    )
    starts = np.cumsum([0, *map(len, kinds)])
    return Rules(starts, np.concatenate(kinds), np.concatenate(confidences))
