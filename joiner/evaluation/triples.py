"""Triple classification: tell held-out triples from false ones."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from joiner.base.arrays import Ids, Mask, Numbers, Reals, Rows
from joiner.base.errors import JoinerError
from joiner.evaluation.link_prediction import held_out
from joiner.formats.tables.columns import TRIPLE
from joiner.formats.tables.reader import read_table
from joiner.learn.calibration import CERTAIN, calibration_error
from joiner.learn.folds import cross_fit, random_folds
from joiner.learn.logistic import fit_logistic, logistic
from joiner.predict.predictor import Predictor
from joiner.predict.vectors import Batch
from joiner.store.lookup import Lookup
from joiner.store.run import Run
from joiner_eval.scorer import triple_scores

FOLDS = 5
LARGEST_LOG_ODDS = 15  # log-odds are clipped, so that a few extreme ones cannot sway the regression
BY_RELATION = 0.3  # the ridge on each relation's own threshold


def evaluate_triples(
    run: Run, negatives: Path, valid_negatives: Path | None, data: Path | None, encoding: str
) -> dict[str, Any]:
    """A logistic regression decides, fitted on the validation split or else on the other folds."""
    run.require("relations")
    graph = run.whole_graph(data)
    false, skipped = _read(run, negatives, encoding)
    features, truths = _examples(run, held_out(graph, "test"), false, out_of_fold=False)
    if valid_negatives:
        false_too = _read(run, valid_negatives, encoding)[0]
        validation = _examples(run, held_out(graph, "valid"), false_too, out_of_fold=True)
        chances = _fit_classifier(*validation)(features)
    else:
        folds = random_folds(np.arange(len(truths)), FOLDS, np.random.default_rng(0), truths)
        _, chances = cross_fit(
            folds,
            FOLDS,
            lambda training, _: _fit_classifier(features[training], truths[training]),
            lambda classify, held_out: classify(features[held_out]),
        )
    said = chances >= 0.5
    return {
        "accuracy": float((said == truths).mean()),
        "f1": float(2 * (said & truths).sum() / (said.sum() + truths.sum())),
        "calibration_error": calibration_error(chances, truths),
        "true": int(truths.sum()),
        "false": len(false),
        "skipped": skipped,
    }


def _read(run: Run, path: Path, encoding: str) -> tuple[Ids, int]:
    """Return the triples that the run has every part of, and count the others."""
    lookup, rows = Lookup(run), []
    for _, (head, relation, tail) in read_table(path, TRIPLE, encoding=encoding):
        parts = lookup.entities(head), lookup.relations(relation), lookup.entities(tail)
        rows.append([found[0] if len(found) == 1 else -1 for found in parts])
    triples = np.array(rows, np.int32).reshape(-1, 3)
    usable = triples[(triples >= 0).all(axis=1)]
    if not len(usable):
        raise JoinerError(
            f"{path} has no triple of this run's entities and relations.\n"
            "Its rows must be head, relation and tail, as in the graph."
        )
    return usable, len(triples) - len(usable)


def _examples(run: Run, true: Ids, false: Ids, out_of_fold: bool) -> tuple[Reals, Mask]:
    """Return a row for each triple, with its relation and then its scores, and which are true."""
    triples = np.concatenate([true, false])
    columns: list[Any] = [triples[:, 1], triple_scores(run.scorer, triples)]
    if run.manifest.reranker:
        columns += _reranker_scores(run, triples, out_of_fold)
    return np.column_stack(columns).astype(np.float64), np.arange(len(triples)) < len(true)


def _reranker_scores(run: Run, triples: Ids, out_of_fold: bool) -> list[Numbers]:
    """Each array has a column for the query that asks for the head, and one for the tail."""
    predictor = Predictor.for_evaluation(run)
    assert predictor.reranker
    logits, known_answers = np.empty((2, len(triples), 2))

    def note(query: Batch, rows: Rows, side: int) -> None:
        logits[rows, side] = query.scores_of(0, triples[rows, 2 * side]).clip(
            -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS
        )
        known_answers[rows, side] = np.count_nonzero(query.scores == CERTAIN)

    predictor.for_each_query(triples, note, out_of_fold=out_of_fold)
    # The reranker's odds assume that the query lacks an answer, so add how likely that is.
    missing = predictor.reranker.missing_chances(triples)
    return [logits, np.log1p(known_answers), np.log(missing + 1e-9)]


def _fit_classifier(features: Reals, truths: Mask) -> Callable[[Reals], Reals]:
    """Return a function from rows of features to the probability that each triple is true."""
    relations = np.unique(features[:, 0])
    centre, spread = features[:, 1:].mean(axis=0), features[:, 1:].std(axis=0) + 1e-9

    def inputs(rows: Reals) -> Reals:
        return np.column_stack(
            [np.ones(len(rows)), (rows[:, 1:] - centre) / spread, rows[:, :1] == relations]
        )

    ridge = np.append(np.full(features.shape[1], 0.1), np.full(len(relations), BY_RELATION))
    coefficients = fit_logistic(inputs(features), truths, np.ones(len(truths)), 0 * ridge, ridge)
    return lambda rows: logistic(inputs(rows) @ coefficients)
