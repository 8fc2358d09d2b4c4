"""Anchors as rows for people to read, with the evidence for each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from joiner.anchors import Anchors
from joiner.dataset import Dataset
from joiner.evidence import load_link_evidence, look_up


class AnchorRow(NamedTuple):
    word: str
    entity: str
    name: str
    source: str  # "name", "links", "name and links" or "file"
    mentions: int  # of the word
    links: int  # from the word to the entity
    other_links: int  # from the word to any other page


def anchor_rows(dataset: Dataset, anchors: Anchors) -> Iterator[AnchorRow]:
    """Yield the commonest words first."""
    vocabulary, graph = dataset.vocabulary, dataset.graph
    evidence = load_link_evidence(dataset, len(vocabulary), len(graph.entities))
    links = look_up(evidence, "links", anchors.words, anchors.entities)
    all_links = np.zeros(len(vocabulary), np.int64)
    all_links[evidence["word"]] = evidence["all_links"]
    for row in np.argsort(anchors.words):
        word, entity = anchors.words[row], anchors.entities[row]
        sources = ["name"] * bool(anchors.by_name[row]) + ["links"] * bool(anchors.by_link[row])
        yield AnchorRow(
            vocabulary.words[word],
            graph.entities[entity],
            next(iter(graph.names[entity]), ""),
            " and ".join(sources) or "file",
            int(vocabulary.counts[word]),
            int(links[row]),
            int(all_links[word] - links[row]),
        )
