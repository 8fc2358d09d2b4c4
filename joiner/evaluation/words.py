"""Score a run's words and anchors. A figure that is undefined is None."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from joiner.base.arrays import Ids, Mask
from joiner.base.errors import JoinerError, UsageError
from joiner.base.machine import usable_cpus
from joiner.formats.tables.word_tests import read_questions, read_scored_pairs
from joiner.store.dataset import NumberedFolder
from joiner.store.lookup import Lookup
from joiner.store.run import Run
from joiner_eval.words import alignment_ranks, answer_analogies, similarity_correlation


def evaluate_analogy(
    run: Run, questions: Path, top: int = 30_000, encoding: str = "utf-8"
) -> dict[str, Any]:
    """Answer analogies among the `top` most frequent words, or among all if it is 0."""
    if top < 0:
        raise UsageError("--top must be 0, for all words, or more.")
    vectors = run.vectors("words")[: top or None]
    sections = read_questions(questions, encoding)
    terms = [question for section in sections.values() for question in section]
    rows = word_rows(run, terms)
    asked = (rows.min(axis=1) >= 0) & (rows.max(axis=1) < len(vectors))
    correct = np.zeros(len(rows), bool)
    correct[asked] = answer_analogies(vectors, rows[asked, :3]) == rows[asked, 3]

    sizes = [len(section) for section in sections.values()]
    syntactic = np.repeat([is_syntactic(name) for name in sections], sizes)
    phrase = np.array([any("_" in term or " " in term for term in row) for row in terms])
    masks = {"semantic": ~syntactic, "syntactic": syntactic, "words": ~phrase, "phrases": phrase}
    groups = {name: _tally(asked[mask], correct[mask]) for name, mask in masks.items()}
    parts = (np.split(flags, np.cumsum(sizes)[:-1]) for flags in (asked, correct))
    return {
        **_tally(asked, correct),
        **{name: group["accuracy"] for name, group in groups.items()},
        "candidates": len(vectors),
        "groups": groups,
        "sections": dict(zip(sections, map(_tally, *parts), strict=True)),
    }


def evaluate_similarity(run: Run, pairs: Path, encoding: str = "utf-8") -> dict[str, Any]:
    """Correlate the cosines of pairs of words with the scores that people gave them."""
    vectors = run.vectors("words")
    scored = read_scored_pairs(pairs, encoding)
    rows = word_rows(run, [pair[:2] for pair in scored])
    scores = np.array([score for _, _, score in scored])
    asked = (rows >= 0).all(axis=1)
    return {
        "spearman": similarity_correlation(vectors, rows[asked], scores[asked]),
        "asked": int(asked.sum()),
        "skipped": int((~asked).sum()),
    }


def evaluate_alignment(run: Run) -> dict[str, Any]:
    """Measure how often an anchor's word has its own entity nearest."""
    words, entities = run.vectors("words"), run.vectors("entities")
    anchors = run.anchors
    if not len(anchors.words):
        raise JoinerError(f"{run.path} has no anchors, so there is no alignment to score.")
    ranks = alignment_ranks(words[anchors.words], entities, anchors.entities, usable_cpus())
    return {
        "hits@1": float(np.mean(ranks <= 1)),
        "hits@10": float(np.mean(ranks <= 10)),
        "mrr": float(np.mean(1 / ranks)),
        "anchors": len(ranks),
        "entities": len(entities),
    }


def is_syntactic(section: str) -> bool:
    return section.lower().startswith("gram")


def word_rows(folder: NumberedFolder, terms: Sequence[Sequence[str]]) -> Ids:
    """Replace each term by its row in the vocabulary, or by -1."""
    words = Lookup(folder).words

    @cache
    def row(term: str) -> int:
        return -1 if (found := words.row(term)) is None else found

    return np.array([[row(term) for term in group] for group in terms], np.int32)


def _tally(asked: Mask, correct: Mask) -> dict[str, float | None]:
    total, answered, right = len(asked), int(asked.sum()), int(correct.sum())
    return {
        "accuracy": right / answered if answered else None,
        "accuracy_of_all": right / total if total else None,
        "correct": right,
        "asked": answered,
        "skipped": total - answered,
    }
