"""How many analogies a dataset can ask, and how many of them its graph gives away."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from joiner.evaluation.words import is_syntactic, word_rows
from joiner.formats.word_tests import read_questions
from joiner.preprocess.anchors.finding import anchors_of
from joiner.store.dataset import Dataset
from joiner.store.graph import are_linked


class Overlap(NamedTuple):
    questions: int
    asked: int  # with all four terms in the vocabulary
    semantic: int  # of those
    facts: int  # of those, with a training triple between the third term and the answer


def overlap_of(dataset: Dataset, files: Sequence[Path]) -> Overlap:
    questions = [
        (name, words)
        for path in files
        for name, section in read_questions(path, "utf-8").items()
        for words in word_rows(dataset, dataset.manifest, section).tolist()
    ]
    asked = [(name, words) for name, words in questions if min(words) >= 0]
    anchors = anchors_of(dataset)
    entity_of = dict(zip(anchors.words.tolist(), anchors.entities.tolist(), strict=True))
    semantic = [words[2:] for name, words in asked if not is_syntactic(name)]
    ends = np.array([entity_of.get(word, -1) for pair in semantic for word in pair], np.int32)
    facts = are_linked(dataset.graph.train, ends[::2], ends[1::2])
    return Overlap(len(questions), len(asked), len(semantic), int(facts.sum()))
