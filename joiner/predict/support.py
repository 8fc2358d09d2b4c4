"""How well the rest of the graph supports each of its facts, by cross-validation."""

from typing import NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Ids, Integers, Mask, Numbers, Reals, Rows
from joiner.learn.folds import fold_of
from joiner.learn.logistic import logistic
from joiner.predict.known import KnownFacts
from joiner.predict.predictor import Predictor
from joiner.predict.vectors import Batch
from joiner.store.run import HELD_BACK, RERANKER, Run
from joiner_eval.scorer import triple_scores

MOST_HIDDEN = 0.2  # the share of the graph's facts that may be hidden at once
LOWEST = -20.0  # the log-probability of a fact that the reranker cannot score, such as a self-loop
FEWEST_FOR_MEDIAN = 5  # facts of a relation


class Support(NamedTuple):
    """Each array has a row for each fact, which was judged while it was hidden."""

    log_chances: Reals  # that the predictor would propose it, as a mean over its two ends
    type_fits: Reals  # the chance that both its ends have the right type
    reversed_type_fits: Reals  # the same, if it were turned round


def without(run: Run, hidden: Mask) -> Predictor:
    """Return a predictor that lacks some of the run's facts, and can rank any answer."""
    return Predictor(run, KnownFacts(run, run.facts[~hidden], rule_out="loops"))


def judge(run: Run, rows: Rows, stage: str) -> Support:
    """Hide some of the run's facts, a fold at a time, and ask for each from both its ends."""
    facts = run.facts
    count = max(int(np.ceil(len(rows) / len(facts) / MOST_HIDDEN)), 2)
    folds = fold_of(*facts[rows].T, len(rows), count=count)
    support = Support(*np.empty((3, len(rows))))
    for fold in np.unique(folds).tolist():
        progress.advance(stage, fold, count, "folds")
        hidden = np.zeros(len(facts), bool)
        hidden[own := rows[folds == fold]] = True
        with progress.watching(lambda _: None):
            found = _judge_fold(without(run, hidden), facts[own])
        for column, values in zip(support, found, strict=True):
            column[folds == fold] = values
    return support


def _judge_fold(predictor: Predictor, triples: Ids) -> Support:
    assert predictor.reranker
    logs = np.empty((len(triples), 2))

    def note(query: Batch, rows: Rows, side: int) -> None:
        answers = triples[rows, 2 * side]
        own = -np.logaddexp(0, -query.scores_of(0, answers).astype(np.float64))
        # A fact competes with the unknown answers, but not with those that are hidden beside it.
        assert query.candidates is not None
        others = query.scores[0, (query.candidates[0] != answers[:, None]).all(axis=0)]
        rest = np.log(logistic(others).sum() + 1e-9)
        logs[rows, side] = np.maximum(own - np.logaddexp(own, rest), LOWEST)

    predictor.for_each_query(triples, note, only_shortlist=True, require=True)
    logs += np.log(predictor.reranker.missing_chances(triples) + 1e-6)
    fits = predictor.reranker.type_fits
    return Support(logs.mean(axis=1), fits(triples), fits(triples[:, ::-1]))


def vector_support(run: Run) -> Numbers:
    """Return each fact's score by the vectors, in standard deviations from its relation's median.

    The vectors cannot leave a fact out, but they fit an odd one less well than the rest. A held-out
    fact was not trained on, and a held-back one only briefly, so each is compared with its like.
    """
    facts, scores = run.facts, triple_scores(run.scorer, run.facts)
    groups = 3 * facts[:, 1] + (np.arange(len(facts)) >= len(run.triples("train")))
    if run.holds(held_back := f"{RERANKER}/{HELD_BACK}.npy"):
        groups[run.array(held_back)] += 2
    is_comparable = np.bincount(groups)[groups] >= FEWEST_FOR_MEDIAN
    centred = (scores - medians_by(groups, scores, is_comparable)) * is_comparable
    return np.asarray(centred / (scores.std() + 1e-9))


def medians_by(groups: Integers, values: Numbers, counted: Mask) -> Reals:
    """Return, for each value, the median of the counted ones in its group."""
    medians, rows = np.zeros(groups.max() + 1), np.flatnonzero(counted)
    rows = rows[np.lexsort((values[rows], groups[rows]))]
    distinct, firsts, sizes = np.unique(groups[rows], return_index=True, return_counts=True)
    medians[distinct] = values[rows[firsts + sizes // 2]]
    return medians[groups]
