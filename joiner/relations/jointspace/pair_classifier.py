"""The final classifier of a pair: a logistic regression on its joint-space score and features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score

from joiner.base.arrays import Mask, Reals, Rows
from joiner.jointspace.estimator import JointSpaceClassifier, fit_relation
from joiner.jointspace.space import FOLDS, MAX_OF_A_LABEL, FittedSpace, SpaceProblem
from joiner.jointspace.svm import Scores, best_threshold, with_distance
from joiner.learn.folds import NEVER_HELD_OUT, Folds, cross_fit, random_folds
from joiner.learn.logistic import fit_logistic, logistic
from joiner.relations.jointspace.examples import Relation
from joiner.relations.jointspace.features import COLUMNS, PairFeatures
from joiner.relations.jointspace.negatives import NEAR_MISSES, Origin

# The ridge pulls the weights towards these, which suit word analogies. A relation with about twenty
# examples stays close to them.
PRIOR = {
    "space": 0.4,
    "rank": 0.5,
    "margin": 0.6,
    "role": 1,
    "direction": 0.3,
    "frequency": 0.3,
    "distinct": 1,
}
RIDGE = 10.0
# Where the negatives are sampled, probabilities assume this many false pairs for each true one.
NEGATIVES_PER_POSITIVE = 3
# To save time, no more folds are held out once this many pairs have been.
ENOUGH_HELD_OUT = 30_000
# A sample of a large relation keeps this many pairs of the rarer label.
ENOUGH_OF_A_LABEL = 500
WEIGHTS = ("space", *COLUMNS, "bias")
_BLOCK_PAIRS = 50_000


class HeldOut(NamedTuple):
    f1: float | None = None
    recall: float | None = None
    near_misses_accepted: float | None = None


@dataclass(frozen=True)
class PairClassifier:
    """Pairs are rows of the whole tables."""

    space: JointSpaceClassifier
    features: PairFeatures
    weights: Reals
    threshold: float  # in log-odds

    def score(self, pairs: Rows) -> Scores:
        """Above 0, a pair has the relation."""
        x, y = (table.vectors for table in self.features.tables)
        blocks = np.array_split(pairs, len(pairs) // _BLOCK_PAIRS + 1)
        log_odds = [
            _inputs(self.space.score_pairs(x, y, block), self.features, block) @ self.weights
            for block in blocks
        ]
        return (
            np.concatenate(log_odds)
            - self.features.competing_partner_penalty(pairs)
            - self.threshold
        )

    def probability(self, scores: Scores) -> Reals:
        return logistic(scores + self.threshold)


def fit_pair_classifier(
    relation: Relation, mu: float | None = None, dim: int | None = None, seed: int = 0
) -> tuple[PairClassifier, HeldOut]:
    """The joint space is fitted without the misplaced negatives, and the regression with them."""
    pairs, labels = relation.pairs.astype(np.int32), relation.labels == 1
    placed, seed = relation.origins < Origin.ITSELF, seed % 2**32
    examples = relation.x, relation.y, pairs[placed], labels[placed]
    space = fit_relation(*examples, scored=relation.scored[placed], mu=mu, dim=dim, seed=seed)
    space.threshold_, has_unseen_pairs = 0.0, space.held_out_f1_ is not None
    scored = relation.scored | (not has_unseen_pairs)
    folds = _folds(relation, scored, seed)
    space_scores = _held_out_scores(relation, space, folds, seed)

    rows, held = relation.rows, np.isfinite(space_scores)
    features = PairFeatures(relation.first.directions, relation.second.directions, rows[labels])
    inputs, truths = _inputs(space_scores[held], features, rows[held]), labels[held]
    shares = np.ones(len(truths))
    if relation.sampled:
        shares[~truths] = NEGATIVES_PER_POSITIVE * labels.sum() / (placed & ~labels).sum()

    def fit(training: Mask, _: int) -> Reals:
        kept = training | (len(np.unique(truths[training])) < 2)
        return _fit_weights(inputs[kept], truths[kept], shares[kept])

    count = int(folds[held].max()) + 1
    _, log_odds = cross_fit(folds[held], count, fit, lambda weights, out: inputs[out] @ weights)
    # Calibrated probabilities give the best F1 when they are cut at half of that F1. Such a cut
    # varies less between samples than the best threshold itself.
    cut = best_threshold(log_odds, truths, shares)[0] / 2
    threshold = float(np.log(cut / (1 - cut)))
    accepted, near = log_odds > threshold, np.isin(relation.origins[held], NEAR_MISSES)
    report = HeldOut(
        f1=float(f1_score(truths, accepted)),
        recall=float(accepted[truths].mean()),
        near_misses_accepted=float(accepted[near].mean()) if near.any() else None,
    )
    classifier = PairClassifier(space, features, _fit_weights(inputs, truths, shares), threshold)
    return classifier, report if has_unseen_pairs else HeldOut()


def _folds(relation: Relation, scored: Mask, seed: int) -> Folds:
    """Pairs that share a term share a fold. That is the term on the side which has more terms."""
    labels = relation.labels == 1
    terms = max(relation.pairs.T, key=lambda terms: len(np.unique(terms[labels])))
    groups = terms if len(np.unique(terms[labels & scored])) >= FOLDS else np.arange(len(terms))
    folds = random_folds(groups, FOLDS, np.random.default_rng(seed), labels & scored)
    if relation.first is relation.second:  # A pair's reverse would give it away.
        keys = np.sort(relation.rows, axis=1) @ np.array([1 << 32, 1])
        _, firsts, unordered = np.unique(keys, return_index=True, return_inverse=True)
        folds = folds[firsts][unordered]
    return np.where(scored, folds, NEVER_HELD_OUT)


def _held_out_scores(
    relation: Relation, space: JointSpaceClassifier, folds: Folds, seed: int
) -> Scores:
    """Score each pair in a joint space that was fitted without it. Other pairs get NaN."""
    x, y, pairs = relation.x, relation.y, relation.pairs.astype(np.int32)
    labels, placed = relation.labels == 1, relation.origins < Origin.ITSELF
    fewest = np.bincount(labels[folds != NEVER_HELD_OUT]).min()
    share = max(MAX_OF_A_LABEL / len(pairs), ENOUGH_OF_A_LABEL / fewest)
    sample = np.random.default_rng(seed).random(len(pairs)) < share
    folds = np.where(sample, folds, NEVER_HELD_OUT)

    def fit(training: Mask, _: int) -> FittedSpace | None:
        kept = placed & sample & training
        # A term whose partners are all held out would be learnt as one that has none.
        for terms in pairs.T:
            fair = kept & ~np.isin(terms, np.setdiff1d(terms[labels], terms[kept & labels]))
            kept = fair if (fair & ~labels).any() else kept
        if len(np.unique(labels[kept])) < 2:
            return None
        problem = SpaceProblem(x, y, pairs[kept], labels[kept], seed)
        return problem.fit(space.settings(), with_distance)

    def predict(fitted: FittedSpace | None, held_out: Mask) -> Scores:
        return fitted.score(x, y, pairs[held_out]) if fitted else np.full(held_out.sum(), np.nan)

    held_so_far = np.bincount(folds[folds != NEVER_HELD_OUT], minlength=FOLDS).cumsum()
    count = min(int(held_so_far.searchsorted(ENOUGH_HELD_OUT)) + 1, FOLDS)
    return cross_fit(folds, count, fit, predict)[1]


def _inputs(space_scores: Scores, features: PairFeatures, pairs: Rows) -> Reals:
    # The space never saw a term of the wrong type and may give it any score, so arcsinh damps it.
    return np.column_stack([np.arcsinh(space_scores), features.of(pairs), np.ones(len(pairs))])


def _fit_weights(inputs: Reals, truths: Mask, shares: Reals) -> Reals:
    """No weight may be negative, or it would learn that only true pairs have unseen terms."""
    prior = np.array([PRIOR.get(name.partition("_")[0], 0) for name in WEIGHTS], np.float64)
    ridge = np.append(np.full(len(prior) - 1, RIDGE), 1e-3)
    free = np.ones(len(prior), bool)
    while True:
        weights = np.zeros(len(prior))
        weights[free] = fit_logistic(inputs[:, free], truths, shares, prior[free], ridge[free])
        if (weights[:-1] >= 0).all():
            return weights
        free[weights[:-1].argmin()] = False
