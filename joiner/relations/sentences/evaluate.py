"""Score the extractor with and without the embeddings, on 50/50 splits."""

from statistics import fmean
from typing import Any

import numpy as np

from joiner.base.errors import UsageError
from joiner.relations.sentences.embeddings import GRAPH, NONE, SOURCES
from joiner.relations.sentences.task import ExtractionTask
from joiner_eval.relations import assign_folds, best_alpha, mix, score_answers

Figures = dict[str, Any]


def evaluate_relations(task: ExtractionTask, splits: int = 1, seed: int = 1) -> Figures:
    """Return the means over the splits, with each split's own figures under "splits"."""
    if splits < 1 or seed < 0:
        raise UsageError("--splits must be 1 or more, and --seed 0 or more.")
    each = [_score_split(task, random) for random in np.random.default_rng(seed).spawn(splits)]
    return {
        **_mean(each),
        "coverage": _coverage(task),
        "sentences": task.sentences,
        "unplaced": task.unplaced,
        "pairs": len(task.truth),
        "relations": len(task.labels) - 1,
        "unmapped": [label for label in task.labels[1:] if label not in task.relations],
        "splits": each,
    }


def _score_split(task: ExtractionTask, random: np.random.Generator) -> Figures:
    halves = assign_folds(task.couples, 2, random)
    train, test = np.flatnonzero(halves == 0), np.flatnonzero(halves == 1)
    model, truth = task.fit(train, random), task.truth[test]
    lexical, embedded = model.probabilities(task.examples, test)

    def score(alpha: float, rows: Any = slice(None)) -> Figures:
        return score_answers(mix(lexical, embedded, alpha).argmax(axis=1)[rows], truth[rows])

    def compare(rows: Any) -> Figures:
        both = {"extractor": score(1, rows), "combined": score(model.alpha, rows)}
        accuracy, precision, recall = (
            {name: figures[key] for name, figures in both.items()}
            for key in ("accuracy", "precision", "recall")
        )
        return {**accuracy, "precision": precision, "recall": recall}

    paper_alpha = best_alpha(lexical, embedded, truth)
    # The embeddings have seen the answer for a pair that the graph links, so the others lead.
    unlinked = compare(~task.examples.evidence.linked[test])
    return {
        **unlinked,
        "alpha": model.alpha,
        "unlinked": unlinked,
        "all": compare(slice(None)),
        "paper": {"alpha": paper_alpha, "combined": score(paper_alpha)["accuracy"]},
    }


def _coverage(task: ExtractionTask) -> Figures:
    evidence = task.examples.evidence
    sources, mapped = evidence.sources, [label in task.relations for label in task.labels]
    related = ~task.truth[:, 0]
    return {
        "entities": {name: float(np.mean(sources == n)) for n, name in enumerate(SOURCES)},
        "in_graph": float((sources == GRAPH).all(axis=1).mean()),
        "pairs": float((sources != NONE).all(axis=1).mean()),
        "linked": float(evidence.linked.mean()),
        "relations": float(task.truth[related][:, mapped].any(axis=1).mean()),
    }


def _mean(values: list[Any]) -> Any:
    """Average figures that are nested alike, leaving out those that are undefined."""
    if isinstance(values[0], dict):
        return {key: _mean([value[key] for value in values]) for key in values[0]}
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
