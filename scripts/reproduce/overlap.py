"""How many analogies a dataset can ask, and how many of them its graph gives away."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from joiner.anchors import anchors_of
from joiner.dataset import Dataset
from joiner.evaluate import is_syntactic, word_rows
from joiner.readers.questions import read_questions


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
    semantic = [
        frozenset(map(entity_of.get, words[2:])) for name, words in asked if not is_syntactic(name)
    ]
    linked = set(semantic).intersection(map(frozenset, dataset.graph.train[:, ::2].tolist()))
    return Overlap(len(questions), len(asked), len(semantic), sum(p in linked for p in semantic))
