"""What the reranker knows of a graph and its text: edges, rules and a TF-IDF index."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Keys, Offsets, Vectors, frozen
from joiner.base.sparse import sparse
from joiner.base.threads import thread_map
from joiner.predict.edges import joined, links, make_edges, sources_of, with_fact_edges
from joiner.predict.text_evidence import TextEvidence, TextIndex
from joiner.text import tfidf
from joiner.text.inverted_index import Inverted, breadth_for, index_terms, make_index
from joiner.text.tfidf import Occurrences
from joiner_kernels.predict import paths
from joiner_kernels.predict.features import Channel, Count, TermKind
from joiner_kernels.predict.paths import Edges
from joiner_kernels.predict.similarity import Index
from joiner_kernels.tables import Sparse

# Rules are learnt from a sample of the entities that have answers: so many in all, and between
# these bounds for each directed relation.
ALL_SOURCES, SOURCES_EACH = 45_000, (8, 5_000)
# Added to the denominators of a rule's two confidences, so that a rare pattern cannot look certain.
SMOOTHING = 5, 2
FEWEST_SUPPORTING = 2  # bundles of paths that end at an answer, for a pattern to be a rule
FEWEST_TRIED = 4  # or, for a difference between names, edges with that label
MOST_RULES = 2_000_000


class Rules(NamedTuple):
    """For each directed relation: the patterns of path that have led to its answers."""

    starts: Offsets
    patterns: Keys  # sorted
    # The share of its paths that end at an answer: by their weight, and by their probability.
    confidences: Vectors
    # One number: what `breadth_for` gave when the rules were learnt, and the ranker was fitted.
    breadth: Ids

    def of(self, directed: int) -> tuple[Keys, Vectors]:
        own = slice(self.starts[directed], self.starts[directed + 1])
        return self.patterns[own], self.confidences[own]


class Evidence(NamedTuple):
    edges: Edges
    groups: Sparse  # for each directed relation: its groups of edges, and their sizes
    rules: Rules
    index: Index  # type: ignore[assignment]
    first_terms: Offsets  # the number of the first term of each kind
    counts: Vectors  # for each entity, with the columns of `Count`
    text: TextIndex

    def answers(self, entity: int, directed: int) -> Ids:
        """Return a query's known answers. An unseen entity, numbered -1, has none."""
        edges = self.edges
        first, last = edges.firsts[max(entity, 0)], edges.firsts[entity + 1]
        for group in first + np.flatnonzero(edges.labels[first:last] == directed):
            return edges.ends[edges.starts[group] : edges.starts[group + 1]]
        return edges.ends[:0]

    def sources(self, directed: int) -> tuple[Ids, Offsets]:
        """Return the entities that have answers, and where each one's edges start and stop."""
        groups = self.groups.columns[slice(*self.groups.starts[directed : directed + 2])]
        return sources_of(self.edges, groups), self.edges.starts[groups[:, None] + np.arange(2)]


def text_part(whole: Evidence) -> TextEvidence:
    kinds = TermKind.WORDS, TermKind.SPELLING
    terms = [Inverted.out_of(whole.index, whole.first_terms, kind) for kind in kinds]
    return TextEvidence(whole.edges, terms, whole.counts[:, Count.DEGREE + 1 :], whole.text)


def gather(
    triples: Ids, relations: int, text: TextEvidence, threads: int, rules: Rules | None = None
) -> Evidence:
    """Join some triples with what the text gives. Without `rules`, learn them from the triples."""
    count, forward = len(text.counts), links(*triples.T)
    facts = joined([forward, forward.reversed()])
    edges = frozen(with_fact_edges(text.edges, make_edges([facts], count)))

    groups = np.flatnonzero(edges.channels == Channel.FACT)
    directed, sources = edges.labels[groups].astype(np.int64), sources_of(edges, groups)
    order = np.argsort(directed, kind="stable")
    groups, directed, sources = groups[order], directed[order], sources[order]
    by_relation = sparse(directed, groups, np.diff(edges.starts)[groups], 2 * relations)

    fact_terms = Occurrences(facts.sources, facts.labels << 32 | facts.ends, facts.weights)
    role_terms = Occurrences(sources, directed, np.ones(len(sources), np.float32))
    breadth = int(rules.breadth[0]) if rules else breadth_for(count)
    by_fact, by_role = index_terms([fact_terms, role_terms], count, threads, breadth)[1]
    kinds = [by_fact, *text.terms, by_role]

    degrees = np.bincount(facts.sources, minlength=count)
    evidence = Evidence(
        edges=edges,
        groups=by_relation,
        rules=rules or _learn_rules(edges, np.split(sources, by_relation.starts[1:-1]), threads),
        index=make_index(kinds),
        first_terms=tfidf.first_terms(kinds),
        counts=np.column_stack([degrees, text.counts]).astype(np.float32),
        text=text.index,
    )
    return frozen(evidence)


def _learn_rules(edges: Edges, sources: list[Ids], threads: int) -> Rules:
    """`sources` has, for each directed relation, the entities that have answers."""
    # A relation's sample grows as the square root of its size, so that a crowd of rare relations
    # cannot starve a common one. Take the largest such plan that fits in the total.
    sizes = np.array([len(some) for some in sources])
    factors = np.geomspace(0.01, 100, 60)
    plans = [(factor * np.sqrt(sizes)).clip(*SOURCES_EACH).astype(int) for factor in factors]
    most = [plans[0], *(plan for plan in plans if np.minimum(sizes, plan).sum() <= ALL_SOURCES)][-1]

    def learn(directed: int) -> tuple[Keys, Vectors]:
        sample = np.random.default_rng(directed).permutation(sources[directed])[: most[directed]]
        size = 1 << min(len(sample).bit_length() + 11, len(edges.ends).bit_length() + 6, 20)
        counted = paths.make_tallies(size)
        count = paths.count_paths(edges, directed, sample, paths.make_walk(), counted)
        patterns, tallies = counted.patterns[:count], counted.sums[:count]
        # For a difference between names, it is as useful to know that it never leads to an answer.
        is_tried = tallies[:, paths.ALL_WEIGHT] >= FEWEST_TRIED
        is_tried &= tallies[:, paths.CHANNEL] == Channel.DIFFERENCE
        kept = np.flatnonzero((tallies[:, paths.SUPPORT] >= FEWEST_SUPPORTING) | is_tried)
        right = tallies[kept[:, None], [paths.RIGHT_WEIGHT, paths.RIGHT_PROBABILITY]]
        tried = tallies[kept[:, None], [paths.ALL_WEIGHT, paths.ALL_PROBABILITY]]
        confidences = (right / (tried + SMOOTHING)).astype(np.float32)
        best = np.argsort(-confidences.sum(axis=1), kind="stable")[: MOST_RULES // len(sources)]
        best = best[np.argsort(patterns[kept[best]])]
        return patterns[kept[best]], confidences[best]

    learnt = thread_map(learn, range(len(sources)), threads, ahead=len(sources))
    patterns, confidences = zip(*learnt, strict=True)
    starts = np.cumsum([0, *map(len, patterns)])
    breadth = np.array([breadth_for(len(edges.firsts) - 1)], np.int32)
    return Rules(starts, np.concatenate(patterns), np.concatenate(confidences), breadth)
