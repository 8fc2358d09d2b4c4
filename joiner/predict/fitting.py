"""Fit the ranker and its calibration on triples that the vectors and the rules have not seen."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Ids, Mask, Numbers, Reals, Vectors, firsts_of
from joiner.learn import calibration
from joiner.learn.folds import cross_fit, fold_of
from joiner.learn.network import Network, fit_linear, softmax
from joiner.learn.network_fitting import fit_member, list_scores, some_of
from joiner.predict.examples import (
    MOST_ANSWERS,
    Example,
    held_out_examples,
    inductive_examples,
    rejected_examples,
)
from joiner.predict.ranker import LINEAR_COLUMNS, PRIOR_PRECISIONS, PRIOR_WEIGHTS, Ranker
from joiner.predict.sampling import Sample, draw_sample, fit_scaling
from joiner.predict.shortlists import Shortlister

# These count a fold's queries. More add little, and their time is small only beside an encoder's.
MOST_QUERIES, MOST_WITH_ENCODER = 18_000, 20_000
MEMBERS = 4  # each is fitted without one fold of the queries, and judged on that fold
# A small pilot network, fitted on the first queries, finds the hard negatives of all the others.
SCALING_QUERIES, PILOT_QUERIES, PILOT_HIDDEN = 300, 2_000, 16
FEWEST_FOR_LINEAR, FEWEST_FOR_NETWORK = 10, 60  # held-out queries
# The linear model steadies a network that has few examples. At full strength it would hold back one
# that has many.
LINEAR_SHARE = 0.5
STANDARD_ERRORS = 1.5  # by which a network must beat the linear model and chance, to be kept


class Fold(NamedTuple):
    shortlister: Shortlister  # Its evidence lacks these triples, and its vectors every fold's.
    held_out: Ids


def fit_ranker(folds: Sequence[Fold], seed: int, threads: int) -> Ranker:
    """The first fold is the one that the ranker is calibrated and judged on."""
    random, shortlisters = np.random.default_rng(seed), [fold.shortlister for fold in folds]
    shortlister = shortlisters[0]
    most = MOST_WITH_ENCODER if shortlister.has_encoder else MOST_QUERIES
    examples = held_out_examples(folds[0].held_out, most, random)
    if len(examples) < FEWEST_FOR_LINEAR:
        return Ranker()
    wants_network = len(examples) >= FEWEST_FOR_NETWORK
    rejected = rejected_examples(shortlister.stage.known.false, examples, random)
    if shortlister.entities.texts.vectors.size:
        examples += inductive_examples(examples, shortlister.evidence, random)
    examples += rejected
    for number, fold in enumerate(folds[1:], 1):
        examples += [
            x._replace(fold=number) for x in held_out_examples(fold.held_out, most, random)
        ]
    examples = [examples[place] for place in random.permutation(len(examples))]
    examples = [example for example in examples if wants_network or not example.seen]
    scaling = fit_scaling(shortlisters, examples[:SCALING_QUERIES], threads)
    relations = len(shortlister.evidence.groups.starts) - 1

    def by_prior(features: Vectors, _inputs: Vectors, _directed: int) -> Vectors:
        # The prior may be far too sharp for this model's scores. Taking the square root flattens
        # them, so that the first sample of negatives is varied.
        scores = features[:, LINEAR_COLUMNS] @ PRIOR_WEIGHTS.astype(np.float32)
        return np.asarray(-np.sqrt(scores.max(initial=0) - scores))

    first = examples[:PILOT_QUERIES]
    trial = draw_sample(shortlisters, first, scaling, by_prior, threads, "Trying a pilot")
    pilot_weights, trial = _fit_linear(trial, examples)
    wants_network = wants_network and trial.found.sum() >= FEWEST_FOR_NETWORK / 2
    pilot = wants_network and fit_member(
        some_of(trial.lists, trial.found), relations, seed, PILOT_HIDDEN
    )

    def by_pilot(features: Vectors, inputs: Vectors, directed: int) -> Vectors:
        scores: Vectors = features[:, LINEAR_COLUMNS] @ pilot_weights.astype(np.float32)
        return scores + pilot.scores(inputs, directed) if pilot else scores

    stage = "Shortlisting held-out triples"
    sample = draw_sample(shortlisters, examples, scaling, by_pilot, threads, stage)
    weights, sample = _fit_linear(sample, examples)
    ranker, scores = Ranker(linear_weights=weights), sample.lists.offsets
    if wants_network:
        damped = sample._replace(lists=sample.lists._replace(offsets=LINEAR_SHARE * scores))
        network, with_network = _fit_ensemble(damped, examples, relations, seed, threads)
        # On a graph with no pattern, a network beats the linear model merely by undoing its prior.
        rivals = scores, np.zeros_like(scores)
        if all(_is_clearly_better(with_network, rival, sample, examples) for rival in rivals):
            ranker = Ranker(linear_weights=LINEAR_SHARE * weights, scaling=scaling, network=network)
            scores = with_network
    return _finished(ranker, sample, scores, examples)


def _is_clearly_better(new: Vectors, old: Vectors, sample: Sample, examples: list[Example]) -> bool:
    """Compare the log-likelihoods of the held-out answers, which vary less than their ranks."""
    used = sample.found & _are_unseen(sample, examples)
    after, before = (softmax(x[used], sample.lists.weights[used])[:, 0] + 1e-9 for x in (new, old))
    gains = np.log(after / before)
    return bool(used.any() and gains.sum() > STANDARD_ERRORS * gains.std() * np.sqrt(len(gains)))


def _fit_linear(sample: Sample, examples: list[Example]) -> tuple[Reals, Sample]:
    """Return the linear model's weights, and the sample with that model's scores as its offsets."""
    used = sample.found & _are_unseen(sample, examples)
    inputs, weights = sample.linear_inputs[used], sample.lists.weights[used]
    fitted = fit_linear(inputs, weights, PRIOR_WEIGHTS, PRIOR_PRECISIONS)
    offsets = sample.linear_inputs @ fitted.astype(np.float32)
    return fitted, sample._replace(lists=sample.lists._replace(offsets=offsets))


def _fit_ensemble(
    sample: Sample, examples: list[Example], relations: int, seed: int, threads: int
) -> tuple[Network, Vectors]:
    """Return the ensemble, and each list's scores by the member that was not fitted on it."""
    entities = np.array([example.entity for example in examples])[sample.examples]
    progress.advance("Fitting the reranker")
    members, scores = cross_fit(
        fold_of(entities, sample.lists.tasks, count=MEMBERS),
        MEMBERS,
        lambda rest, fold: fit_member(
            some_of(sample.lists, sample.found & rest), relations, seed + fold
        ),
        lambda member, held_out: list_scores(member, some_of(sample.lists, held_out)),
        threads,
    )
    return Network(*map(np.concatenate, zip(*members, strict=True))), scores.astype(np.float32)


def _flags(sample: Sample, examples: list[Example], test: Callable[[Example], object]) -> Mask:
    return np.array([*map(test, examples)], bool)[sample.examples]


def _are_ordinary(sample: Sample, examples: list[Example]) -> Mask:
    return _flags(sample, examples, lambda x: not (x.inductive or x.rejected or x.fold))


def _are_unseen(sample: Sample, examples: list[Example]) -> Mask:
    return _flags(sample, examples, lambda x: not x.seen)


def _ranks(sample: Sample, scores: Numbers) -> Reals:
    """Estimate each answer's rank. One that is not on its shortlist comes after all that are."""
    ranks = 1 + (sample.lists.weights * (scores > scores[:, :1])).sum(axis=1)
    return np.asarray(
        np.where(sample.found, ranks, np.maximum(sample.vector_ranks, ranks.max(initial=1)))
    )


def _finished(ranker: Ranker, sample: Sample, scores: Numbers, examples: list[Example]) -> Ranker:
    """Calibrate a ranker on its held-out scores, and record its MRR."""
    if not (ordinary := _are_ordinary(sample, examples)).any():
        return ranker
    before, after = 1 / sample.vector_ranks[ordinary], 1 / _ranks(sample, scores)[ordinary]
    unseen = _flags(sample, examples, lambda x: not (x.seen or x.fold))
    return ranker._replace(
        calibration=_calibrate(sample, scores, unseen & ~sample.is_new),
        unseen_calibration=_calibrate(sample, scores, unseen & sample.is_new),
        outcome=np.array([ordinary.sum(), before.mean(), after.mean()]),
    )


def _calibrate(sample: Sample, scores: Numbers, chosen: Mask) -> Reals:
    """Fit the calibration on one list for each query, with all its answers and its negatives.

    The sample has a separate list for each answer, but a user's query ranks them all together.
    """
    firsts = firsts_of(sample.examples)
    query = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(sample.examples)))
    cells = query, np.arange(len(query)) - firsts[query]
    right_scores, right_weights = np.zeros((2, len(firsts), MOST_ANSWERS), np.float32)
    right_scores[cells], right_weights[cells] = scores[:, 0], sample.found
    weights = np.hstack([right_weights, sample.lists.weights[firsts, 1:]])
    joined = np.hstack([right_scores, scores[firsts, 1:]])
    # A query with no triples lacks just its held-out answers here, and all its answers in use.
    counts = np.where(sample.is_new[firsts], np.bincount(query), sample.answer_counts[firsts])
    joined, weights, counts = (each[chosen[firsts]] for each in (joined, weights, counts))
    inputs, used = calibration.inputs(joined, weights, counts), weights > 0
    truths = np.broadcast_to(np.arange(weights.shape[1]) < MOST_ANSWERS, weights.shape)
    return calibration.fit(inputs[used], truths[used], weights[used])
