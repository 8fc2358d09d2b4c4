"""How many semantic analogies the graph gives away."""

from collections.abc import Sequence
from pathlib import Path

from joiner.anchors import anchors_of
from joiner.dataset import Dataset
from joiner.readers.questions import read_questions
from joiner.text.tokenise import word_for


def count_facts(dataset: Dataset, questions: Sequence[Path]) -> tuple[int, int]:
    """Return how many have an answer one training triple from their third term, and of how many."""
    index, lowercase = dataset.vocabulary.index, dataset.manifest.settings.lowercase
    rows = [
        [index.get(word_for(term, lowercase), -1) for term in question]
        for path in questions
        for name, section in read_questions(path, "utf-8").items()
        if not name.lower().startswith("gram")
        for question in section
    ]
    anchors = anchors_of(dataset)
    entity_of = dict(zip(anchors.words.tolist(), anchors.entities.tolist(), strict=True))
    asked = [frozenset(map(entity_of.get, row[2:])) for row in rows if min(row) >= 0]
    wanted, ends = set(asked), dataset.graph.train[:, ::2].tolist()
    linked = {pair for pair in map(frozenset, ends) if pair in wanted}
    return sum(pair in linked for pair in asked), len(asked)
