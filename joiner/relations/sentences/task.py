"""Labelled sentences and a run, made ready for fitting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Ids
from joiner.base.errors import JoinerError
from joiner.formats.tables.sentences import read_sentences
from joiner.relations.sentences.classifiers import FOLDS, Examples, MixedClassifier, Rows, fit_model
from joiner.relations.sentences.embeddings import evidence_of, map_relations
from joiner.relations.sentences.features import Lexical, Pair, couples_of, label_pairs, pairs_of
from joiner.store.run import Run
from joiner_eval.relations import Mask

FEWEST_PAIRS = 4 * FOLDS
MOST_LABELS = 1000


@dataclass(frozen=True)
class ExtractionTask:
    run: Run
    pairs: list[Pair]
    labels: list[str]  # NA first
    relations: dict[str, int]  # the graph's relation, for each label that has one
    examples: Examples
    truth: Mask
    couples: Ids
    sentences: int
    unplaced: int  # sentences that lack one of their entities' names

    def fit(self, rows: Rows, random: np.random.Generator) -> MixedClassifier:
        return fit_model(self.examples, rows, self.truth[rows], self.couples[rows], random)


def load_task(
    run: Run, paths: Iterable[Path], relation_map: Path | None = None, encoding: str = "utf-8"
) -> ExtractionTask:
    sentences = read_sentences(paths, encoding)
    pairs = pairs_of(sentences)
    if (count := len({sentence.relation for sentence in sentences})) > MOST_LABELS:
        raise JoinerError(
            f"The sentences have {count:,} relations, and the limit is {MOST_LABELS:,}.\n"
            "Check that the relation's column holds labels."
        )
    (labels, truth), couples = label_pairs(pairs), couples_of(pairs)
    if (count := int(couples.max()) + 1) < FEWEST_PAIRS:
        raise JoinerError(
            f"Too few pairs of entities to train and test on: {count}. "
            f"Give sentences for {FEWEST_PAIRS} at least."
        )
    if (truth == truth[0]).all():
        raise JoinerError(
            f"Every pair has the label {labels[-1][:80]!r}, so there is nothing to learn.\n"
            "Add sentences with another relation, or with NA for none."
        )
    relations = map_relations(run, labels, relation_map, encoding)
    examples = examples_of(run, pairs, list(relations.values()))
    unplaced = sum(sentence.context is None for sentence in sentences)
    progress.note(f"Read {len(sentences):,} sentences about {len(pairs):,} pairs of entities.")
    if unplaced:
        progress.note(f"{unplaced:,} of them lack an entity's name, so their words are not used.")
    return ExtractionTask(
        run, pairs, labels, relations, examples, truth, couples, len(sentences), unplaced
    )


def examples_of(run: Run, pairs: Sequence[Pair], relations: Sequence[int]) -> Examples:
    return Examples(Lexical.of(pairs), evidence_of(run, pairs, relations))
