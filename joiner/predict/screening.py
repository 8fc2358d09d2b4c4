"""Put all the queries of a directed relation in the order in which they promise a new fact.

Reranking every query of a large graph is slow. But most likely facts follow from rules of the form
"has this term, so has this answer", and two sparse products apply those to all entities at once.
"""

import numpy as np
from scipy.sparse import csr_array, vstack

from joiner.base.arrays import Ids, Integers, Vectors, spans
from joiner.base.machine import usable_cpus
from joiner.base.threads import blocks, thread_map
from joiner.predict.evidence import Evidence
from joiner.predict.missing import MissingAnswers
from joiner_kernels.predict.similarity import KINDS, VOTER_SMOOTHING

MOST_SCREENED = 200_000  # entities: those that are likeliest to lack an answer
VOTES_EACH = 32  # answers of one entity that make rules
WEAKEST_RULE, FEWEST_VOTES = 0.2, 2
# An entity that no rule points from still has its paths and its vector, which count as this much.
NO_RULE = 0.05
BLOCK = 50_000  # terms or entities, which bounds the memory of a product


def by_promise(evidence: Evidence, missing: MissingAnswers, directed: int) -> Ids:
    """Return every entity, the most promising first."""
    chances = missing.chances(evidence, directed, np.arange(len(evidence.counts)))
    screened = np.argsort(-chances, kind="stable")[:MOST_SCREENED]
    support = np.zeros(len(chances))
    support[screened] = best_support(evidence, directed, screened)
    return np.argsort(-chances * (NO_RULE + support), kind="stable").astype(np.int32)


def best_support(evidence: Evidence, directed: int, entities: Integers) -> Vectors:
    """Sum the squared confidences of the rules for each entity's best answer that is not known."""
    bags, rules = evidence.index.bags, _term_rules(evidence, directed)
    terms = _ones(bags.starts[::KINDS], bags.columns, rules.shape[0])
    known = _answers(evidence, directed, len(evidence.counts))

    def best(rows: slice) -> Vectors:
        votes = terms[entities[rows]] @ rules
        return np.asarray((votes - votes * known[entities[rows]]).max(axis=1).toarray().ravel())

    return np.concatenate([*thread_map(best, blocks(len(entities), BLOCK), usable_cpus())])


def _term_rules(evidence: Evidence, directed: int) -> csr_array:
    """Return the squared confidence of each term's rule for each answer, unless it is weak."""
    postings, answers = evidence.index.postings, _answers(evidence, directed, VOTES_EACH)
    holders = _ones(postings.starts, postings.columns, len(evidence.counts))
    is_voter = (np.diff(answers.indptr) > 0).astype(np.float32)

    def learn(rows: slice) -> csr_array:
        some = holders[rows]
        rules = some @ answers
        confidences = rules.data / np.repeat(
            some @ is_voter + VOTER_SMOOTHING, np.diff(rules.indptr)
        )
        rules.data = confidences**2 * ((confidences >= WEAKEST_RULE) & (rules.data >= FEWEST_VOTES))
        rules.eliminate_zeros()
        return rules

    return vstack([*thread_map(learn, blocks(holders.shape[0], BLOCK), usable_cpus())], "csr")


def _answers(evidence: Evidence, directed: int, most: int) -> csr_array:
    (sources, bounds), sizes = evidence.sources(directed), np.zeros(len(evidence.counts), np.int64)
    sizes[sources] = np.minimum(bounds[:, 1] - bounds[:, 0], most)
    ends = evidence.edges.ends[spans(bounds[:, 0], sizes[sources])]
    return _ones(np.append(0, sizes.cumsum()), ends, len(sizes))


def _ones(starts: Integers, columns: Ids, width: int) -> csr_array:
    return csr_array((np.ones(len(columns), np.float32), columns, starts), (len(starts) - 1, width))
