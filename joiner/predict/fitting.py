"""Fit the network and its calibration on triples that the vectors and the rules have not seen."""

from functools import partial
from typing import NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Counts, Ids, Mask, Reals, Vectors, firsts_of
from joiner.base.threads import thread_map
from joiner.learn import calibration
from joiner.learn.logistic import fit_logistic
from joiner.learn.network import (
    Lists,
    Network,
    Scaling,
    fit_member,
    no_network,
    no_scaling,
    softmax,
)
from joiner.predict.examples import MOST_ANSWERS, Example, columns, held_examples, masked_examples
from joiner.predict.shortlists import Shortlister, Shortlists
from joiner_kernels.predict.features import ANSWERED, DEGREE, GAP, KNOWN

MEMBERS = 4  # each is fitted without one fold of the queries, and judged on it
WIDTH = 32  # rows of a list that are kept for fitting
PILOT_QUERIES, SCALING_QUERIES = 2_000, 300
PILOT_HIDDEN = 16
FEWEST_QUERIES = 60
CLEARLY = 2  # standard errors, by which the network must beat the vectors


class Ranker(NamedTuple):
    scaling: Scaling
    network: Network  # with no member, the vectors' order stands
    calibration: Reals
    sharpness: Reals  # of the vectors' own softmax
    # The held-out answers, and their mean reciprocal rank by the vectors and by unseeing members.
    outcome: Reals


class Sample(NamedTuple):
    """A list for each answer, even one that is not on its shortlist."""

    lists: Lists
    found: Mask  # whether the list's first row is an answer
    queries: Counts
    gaps: Vectors  # of each row from the vectors' best score
    known: Vectors  # for each query: its answers in training
    vector_ranks: Reals


def fold_of(entities: Ids, labels: Ids | int) -> Counts:
    mixed = (entities.astype(np.int64) * 1_000_003 + labels) * 0x2545F4914F6CDD1D
    return np.asarray((mixed >> 40) % MEMBERS)


def draw_sample(
    shortlister: Shortlister,
    examples: list[Example],
    scaling: Scaling,
    pilot: Network | None,
    threads: int,
) -> Sample:
    """Keep the rows that the pilot finds likely, weighted to stand for the whole shortlist."""
    most = sum(len(example.answers) for example in examples)
    firsts = np.cumsum([0, *(len(example.answers) + WIDTH for example in examples)])
    inputs = np.empty((firsts[-1], len(scaling.centres)), np.float16)
    gaps, known = np.zeros(len(inputs), np.float32), np.zeros(len(examples), np.float32)

    def thin(some: Shortlists) -> list[tuple[Counts, Vectors, bool, int, float]]:
        for place, query in enumerate(some.queries.tolist()):
            if (
                example := examples[query]
            ).masked:  # its own triples must not count for its answers
                cells = slice(*some.starts[place : place + 2])
                own = np.isin(some.candidates[cells], shortlister.evidence.answers(*example[:2]))
                some.features[cells, [ANSWERED, DEGREE]] -= own[:, None]
        every, found = scaling.inputs(some.features, some.starts), []
        scores = pilot.scores(every, some.label) if pilot else -np.sqrt(some.features[:, GAP])
        random = np.random.default_rng(some.queries)
        for place, query in enumerate(some.queries.tolist()):
            start, stop = some.starts[place : place + 2]
            wanted, by_vectors = examples[query].answers, some.scores[place]
            answers = np.append(wanted, examples[query].others)
            is_right = (some.candidates[start:stop, None] == answers).any(axis=1)
            wrong = start + np.flatnonzero(~is_right)
            kept, weights = _priority_sample(scores[wrong], random)
            hits = some.candidates[start:stop, None] == wanted
            rows = (
                np.concatenate([wrong[kept], start + hits.argmax(axis=0)])
                if stop > start
                else wrong
            )
            stored = firsts[query] + np.arange(len(rows))
            inputs[stored], gaps[stored] = every[rows], some.features[rows, GAP]
            known[query] = some.features[start:stop, KNOWN].max(initial=0)
            for number, answer in enumerate(wanted if stop > start else ()):
                score, listed = by_vectors[answer], bool(hits[:, number].any())
                rank = (
                    1 + np.count_nonzero(by_vectors > score) - (by_vectors[answers] > score).sum()
                )
                members = np.full(WIDTH, stored[len(kept) + number])
                members[1 : 1 + len(kept)] = stored[: len(kept)]
                found.append((members, np.append(np.float32(listed), weights), listed, query, rank))
        return found

    asked = shortlister.ask(*columns(examples))
    lists: list[tuple[Counts, Vectors, bool, int, float]] = []
    for some in shortlister.map(asked, thin, threads):
        lists += some
        progress.advance(
            "Shortlisting held-out triples" if pilot else "Trying a pilot", len(lists), most
        )
    rows, weights, found, queries, ranks = map(np.array, zip(*lists, strict=True))
    return Sample(
        Lists(inputs, rows, weights, columns(examples)[1][queries]),
        found,
        queries,
        gaps,
        known,
        ranks,
    )


def _priority_sample(scores: Vectors, random: np.random.Generator) -> tuple[Counts, Vectors]:
    """Draw rows for sums over all of them (Duffield, Lund and Thorup, 2007). Weights are padded."""
    sizes = np.exp(0.7 * (scores - scores.max(initial=-np.inf)).clip(-40))
    priorities = np.append(sizes / (1 - random.random(len(sizes))), 0)
    *kept, cut = np.argsort(-priorities, kind="stable")[:WIDTH]
    weights = np.zeros(WIDTH - 1, np.float32)
    weights[: len(kept)] = np.maximum(priorities[cut] / sizes[kept], 1)
    return np.array(kept, np.int64), weights


def fit_ranker(shortlister: Shortlister, held: Ids, seed: int, threads: int) -> Ranker:
    random = np.random.default_rng(seed)
    examples = held_examples(held, random)
    labels = 2 * len(shortlister.scorer.relations)
    by_vectors = Ranker(no_scaling(), no_network(), calibration.CAUTIOUS, np.ones(1), np.zeros(3))
    if len(examples) < FEWEST_QUERIES:
        return by_vectors
    if shortlister.entities.described.size:
        examples += masked_examples(examples, shortlister.evidence, random)
        examples = [examples[place] for place in random.permutation(len(examples))]
    scaling = _scaling(shortlister, examples[:SCALING_QUERIES], threads)
    trial = draw_sample(shortlister, examples[:PILOT_QUERIES], scaling, None, threads)
    if trial.found.sum() < FEWEST_QUERIES / 2:
        return by_vectors
    pilot = fit_member(trial.lists.where(trial.found), labels, seed, PILOT_HIDDEN)
    sample = draw_sample(shortlister, examples, scaling, pilot, threads)
    network, scores = cross_fit(sample, examples, labels, seed, threads)

    ranks = 1 + (sample.lists.weights * (scores > scores[:, :1])).sum(axis=1)
    ranks = np.where(sample.found, ranks, np.maximum(sample.vector_ranks, ranks.max()))
    usual = ~columns(examples)[2][sample.queries]
    before, after = 1 / sample.vector_ranks[usual], 1 / ranks[usual]
    outcome = np.array([usual.sum(), before.mean(), after.mean()])
    unseen = np.array([not example.seen for example in examples])
    found = trial.lists.where(trial.found & unseen[trial.queries])
    sharpness = np.array([_sharpness(-trial.gaps[found.rows], found.weights)])
    if (after - before).mean() > CLEARLY * (after - before).std() / np.sqrt(len(after)):
        return Ranker(scaling, network, _calibrate(sample, scores, unseen), sharpness, outcome)
    scores = -sharpness[0] * trial.gaps[trial.lists.rows]
    return by_vectors._replace(
        calibration=_calibrate(trial, scores, unseen), sharpness=sharpness, outcome=outcome
    )


def cross_fit(
    sample: Sample, examples: list[Example], labels: int, seed: int, threads: int
) -> tuple[Network, Vectors]:
    """Return the ensemble, and each list's scores by the member that has not seen it."""
    folds = fold_of(*columns(examples)[:2])[sample.queries]
    scores = np.zeros(sample.lists.rows.shape, np.float32)

    def fit(fold: int) -> Network:
        member = fit_member(sample.lists.where(sample.found & (folds != fold)), labels, seed + fold)
        scores[folds == fold] = member.list_scores(sample.lists.where(folds == fold))
        return member

    progress.advance("Fitting the reranker")
    members = thread_map(fit, range(MEMBERS), threads)
    return Network(*map(np.concatenate, zip(*members, strict=True))), scores


def _calibrate(sample: Sample, scores: Vectors, unseen: Mask) -> Reals:
    """Put each query's answers back in one list, as they are when it is asked."""
    firsts = firsts_of(sample.queries)
    query = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(sample.queries)))
    cells = query, np.arange(len(query)) - firsts[query]
    right_scores, right_weights = np.zeros((2, len(firsts), MOST_ANSWERS), np.float32)
    right_scores[cells], right_weights[cells] = scores[:, 0], sample.found
    weights = np.hstack([right_weights, sample.lists.weights[firsts, 1:]])
    known = sample.known[sample.queries[firsts]]
    terms = calibration.terms(np.hstack([right_scores, scores[firsts, 1:]]), weights, known)
    truths = np.broadcast_to(np.arange(weights.shape[1]) < MOST_ANSWERS, weights.shape)
    real = (weights > 0) & unseen[sample.queries[firsts], None]
    fit = partial(fit_logistic, terms[real], truths[real], weights[real])
    found = fit(calibration.CAUTIOUS)
    if found[1] < 0:  # the likeliest answers would fall behind, so do without that term
        is_second = np.arange(len(found)) == 1
        found = fit(calibration.CAUTIOUS * ~is_second, 1 + 1e9 * is_second)
    return np.append(np.maximum(found[:2], [0.1, 0]), found[2:])


def _sharpness(scores: Vectors, weights: Vectors) -> float:
    """Return the factor that makes the first of each row likeliest."""
    factors = np.geomspace(0.2, 100, 28)
    fits = [np.log(softmax(x * scores, weights)[:, 0] + 1e-30).sum() for x in factors.tolist()]
    return float(factors[np.argmax(fits)])


def _scaling(shortlister: Shortlister, examples: list[Example], threads: int) -> Scaling:
    asked = shortlister.ask(*columns(examples))
    features, sizes = zip(
        *shortlister.map(asked, lambda some: (some.features, np.diff(some.starts)), threads),
        strict=True,
    )
    return Scaling.of(np.concatenate(features), np.append(0, np.cumsum(np.concatenate(sizes))))
