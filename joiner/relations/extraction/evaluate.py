"""Score the extractor with and without the embeddings, on 50/50 splits."""

from statistics import fmean
from typing import Any

import numpy as np

from joiner.base.errors import UsageError
from joiner.learn.folds import random_folds
from joiner.relations.extraction.embeddings import GRAPH, NONE, SOURCES
from joiner.relations.extraction.labelled_sentences import LabelledPairs, fit_mixed_classifier
from joiner_eval.relations import best_alpha, mix, score_answers

Figures = dict[str, Any]


def evaluate_relations(data: LabelledPairs, splits: int = 1, seed: int = 1) -> Figures:
    """Return the means over the splits, with each split's own figures under "splits"."""
    if splits < 1 or seed < 0:
        raise UsageError("--splits must be 1 or more, and --seed 0 or more.")
    each = [_score_split(data, random) for random in np.random.default_rng(seed).spawn(splits)]
    return {
        **_mean(each),
        "coverage": _coverage(data),
        "sentences": data.sentences,
        "unplaced": data.unplaced,
        "pairs": len(data.truth),
        "relations": len(data.labels) - 1,
        "unmapped": [label for label in data.labels[1:] if label not in data.relations],
        "splits": each,
    }


def _score_split(data: LabelledPairs, random: np.random.Generator) -> Figures:
    test = random_folds(data.groups, 2, random) == 1
    (model, _, _), truth = fit_mixed_classifier(data, ~test, random), data.truth[test]
    by_text, by_embeddings = model.probabilities(data.text.where(test), data.embeddings.where(test))

    def score(alpha: float, rows: Any = slice(None)) -> Figures:
        return score_answers(mix(by_text, by_embeddings, alpha).argmax(axis=1)[rows], truth[rows])

    def compare(rows: Any) -> Figures:
        both = {"extractor": score(1, rows), "combined": score(model.alpha, rows)}
        accuracy, precision, recall = (
            {name: figures[key] for name, figures in both.items()}
            for key in ("accuracy", "precision", "recall")
        )
        return {**accuracy, "precision": precision, "recall": recall}

    paper_alpha = best_alpha(by_text, by_embeddings, truth)
    return {
        "alpha": model.alpha,
        "unlinked": compare(~data.embeddings.linked[test]),
        "all": compare(slice(None)),
        "paper": {"alpha": paper_alpha, "combined": score(paper_alpha)["accuracy"]},
    }


def _coverage(data: LabelledPairs) -> Figures:
    embeddings = data.embeddings
    sources, mapped = embeddings.sources, [label in data.relations for label in data.labels]
    related = ~data.truth[:, 0]
    return {
        "entities": {name: float(np.mean(sources == n)) for n, name in enumerate(SOURCES)},
        "in_graph": float((sources == GRAPH).all(axis=1).mean()),
        "pairs": float((sources != NONE).all(axis=1).mean()),
        "linked": float(embeddings.linked.mean()),
        "relations": float(data.truth[related][:, mapped].any(axis=1).mean()),
    }


def _mean(values: list[Any]) -> Any:
    """Average figures that are nested alike, leaving out those that are undefined."""
    if isinstance(values[0], dict):
        return {key: _mean([value[key] for value in values]) for key in values[0]}
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
