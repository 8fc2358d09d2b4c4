"""What decides a pair: a logistic regression on its joint-space score and its evidence."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score, precision_recall_curve

from joiner.base.arrays import Counts, Mask, Reals
from joiner.jointspace.estimator import JointSpaceClassifier, can_hold_out, fit_recipe
from joiner.jointspace.evidence import COLUMNS, Evidence
from joiner.jointspace.space import FOLDS, MOST_OF_A_LABEL, Problem, choose
from joiner.jointspace.svm import Scores, with_distance
from joiner.learn.logistic import fit_logistic, logistic
from joiner.relations.jointspace.examples import Relation
from joiner.relations.jointspace.negatives import NEAR_MISSES, Origin

# The weights before any example is seen, which is most of what twenty examples get.
PRIOR = {
    "space": 0.4,
    "rank": 0.5,
    "margin": 0.6,
    "kind": 1,
    "direction": 0.3,
    "frequency": 0.3,
    "distinct": 1,
}
RIDGE = 10.0
WRONG_TO_RIGHT = 3  # the odds that probabilities assume, where the negatives are sampled
ENOUGH_HELD_OUT = 30_000  # pairs; further folds are skipped
ENOUGH_OF_A_LABEL = 500  # a sample of a large relation keeps as many of the rarer label
WEIGHTS = ("space", *COLUMNS, "bias")
_BLOCK_PAIRS = 50_000


class HeldOut(NamedTuple):
    f1: float | None = None
    recall: float | None = None
    near_misses_accepted: float | None = None


@dataclass(frozen=True)
class Decider:
    """Pairs are rows of the whole tables."""

    classifier: JointSpaceClassifier
    evidence: Evidence
    weights: Reals
    threshold: float  # in log-odds

    def score(self, pairs: Counts) -> Scores:
        """Above 0, a pair has the relation."""
        x, y = (table.vectors for table in self.evidence.tables)
        blocks = np.array_split(pairs, len(pairs) // _BLOCK_PAIRS + 1)
        odds = [
            _features(self.classifier.score_pairs(x, y, block), self.evidence, block) @ self.weights
            for block in blocks
        ]
        return np.concatenate(odds) - self.evidence.crowding(pairs) - self.threshold

    def probability(self, scores: Scores) -> Reals:
        return logistic(scores + self.threshold)


def fit_decider(
    relation: Relation, mu: float | None = None, dim: int | None = None, seed: int = 0
) -> tuple[Decider, HeldOut]:
    """The joint space learns from terms in their places, and the regression from every pair."""
    x, y, pairs = relation.x, relation.y, relation.pairs.astype(np.int32)
    labels = relation.labels == 1
    placed, seed = relation.origins < Origin.ITSELF, seed % 2**32
    is_fair = can_hold_out(labels[placed], relation.scored[placed])
    scored = relation.scored | (not is_fair)
    recipe, _, _ = choose(x, y, pairs[placed], labels[placed], scored[placed], mu, dim, seed)
    classifier = fit_recipe(x, y, pairs[placed], labels[placed], recipe, seed)

    folds, spaces = _folds(relation, scored, seed), np.full(len(pairs), np.nan)
    fewest = np.bincount(labels[scored]).min()
    share = max(MOST_OF_A_LABEL / len(pairs), ENOUGH_OF_A_LABEL / fewest)
    sample = np.random.default_rng(seed).random(len(pairs)) < share
    for fold in range(FOLDS):
        held = folds == fold
        kept = placed & sample & ~held
        # A term that is left with no partner would be learned as one that has none.
        for terms in pairs.T:
            fair = kept & ~np.isin(terms, np.setdiff1d(terms[labels], terms[kept & labels]))
            kept = fair if (fair & ~labels).any() else kept
        if len(np.unique(labels[kept])) == 2 and np.isfinite(spaces).sum() < ENOUGH_HELD_OUT:
            space = Problem(x, y, pairs[kept], labels[kept], seed).fit(recipe, with_distance)
            spaces[held & sample] = space.score(x, y, pairs[held & sample])

    rows, held = relation.rows, np.isfinite(spaces)
    evidence = Evidence(relation.first.directions, relation.second.directions, rows[labels])
    features, truths = _features(spaces[held], evidence, rows[held]), labels[held]
    shares = np.ones(len(truths))
    if relation.sampled:
        shares[~truths] = WRONG_TO_RIGHT * labels.sum() / (placed & ~labels).sum()
    odds = np.empty(len(truths))
    for fold in np.unique(folds[held]):
        out = folds[held] == fold
        kept = ~out if len(np.unique(truths[~out])) == 2 else np.ones(len(out), bool)
        odds[out] = features[out] @ _fit_weights(features[kept], truths[kept], shares[kept])
    threshold = _threshold(odds, truths, shares)
    f1 = float(f1_score(truths, odds > threshold))
    near = odds[np.isin(relation.origins[held], NEAR_MISSES)] > threshold
    recall = float((odds[truths] > threshold).mean())
    report = HeldOut(f1, recall, float(near.mean()) if len(near) else None)
    decider = Decider(classifier, evidence, _fit_weights(features, truths, shares), threshold)
    return decider, report if is_fair else HeldOut()


def _folds(relation: Relation, scored: Mask, seed: int) -> Counts:
    """Return each pair's fold, or -1. A pair goes with its term on the side that has more terms."""
    random, labels = np.random.default_rng(seed), relation.labels == 1
    terms = max(relation.pairs.T, key=lambda terms: len(np.unique(terms[labels])))
    partnered = np.unique(terms[labels & scored])
    of_term = random.integers(FOLDS, size=terms.max() + 1)
    of_term[partnered] = random.permutation(len(partnered)) % FOLDS
    folds = of_term[terms] if len(partnered) >= FOLDS else random.permutation(len(terms)) % FOLDS
    if relation.first is relation.second:  # a pair's reverse would give it away
        rows = np.sort(relation.rows, axis=1) @ np.array([1 << 32, 1])
        _, firsts, groups = np.unique(rows, return_index=True, return_inverse=True)
        folds = folds[firsts][groups]
    return np.where(scored, folds, -1)


def _threshold(odds: Reals, truths: Mask, shares: Reals) -> float:
    """Calibrated probabilities give the best F1 when cut at half of it. That cut is steady."""
    precision, recall, _ = precision_recall_curve(truths, odds, sample_weight=shares)
    half = (precision * recall / np.maximum(precision + recall, 1e-12)).max()
    return float(np.log(half / (1 - half)))


def _features(spaces: Scores, evidence: Evidence, pairs: Counts) -> Reals:
    # The space never met a term of the wrong kind, and may give it any score.
    return np.column_stack([np.arcsinh(spaces), evidence.of(pairs), np.ones(len(pairs))])


def _fit_weights(features: Reals, truths: Mask, shares: Reals) -> Reals:
    """No weight may be negative, or it would learn that only true pairs have unseen terms."""
    prior = np.array([PRIOR.get(name.partition("_")[0], 0) for name in WEIGHTS], np.float64)
    ridge = np.append(np.full(len(prior) - 1, RIDGE), 1e-3)
    free = np.ones(len(prior), bool)
    while True:
        weights = np.zeros(len(prior))
        weights[free] = fit_logistic(features[:, free], truths, shares, prior[free], ridge[free])
        if (weights[:-1] >= 0).all():
            return weights
        free[weights[:-1].argmin()] = False
