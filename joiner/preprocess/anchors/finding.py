"""Tie each word to the entity that the evidence supports, and list the result."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from joiner.config.options import AnchorKind
from joiner.preprocess.anchors.evidence import (
    WordUsage,
    load_evidence,
    load_hyperlink_evidence,
    look_up,
    trusted_hyperlinks,
    trusted_names,
)
from joiner.store.anchors import FILE, Anchors
from joiner.store.dataset import Dataset
from joiner.store.graph import Graph


@dataclass(frozen=True)
class Coverage:
    """The share of each part of a dataset that anchors touch."""

    words: float
    entities: float
    tokens: float
    triples: float  # training triples whose head or tail is anchored


def anchors_of(dataset: Dataset) -> Anchors:
    """Return the dataset's stored anchors, or else the default ones. Nothing is written."""
    if (dataset.path / FILE).exists():
        return dataset.anchors
    return find_anchors(dataset)


def find_anchors(dataset: Dataset, kind: AnchorKind = "all") -> Anchors:
    """Tie each word to the entity that it names or links to. Nothing is written."""
    stored = dataset, dataset.sizes.words, dataset.sizes.entities
    return anchors_from(
        load_evidence(*stored), load_hyperlink_evidence(*stored), dataset.graph, kind
    )


def anchors_from(
    by_name: WordUsage, by_link: WordUsage, graph: Graph, kind: AnchorKind = "all"
) -> Anchors:
    names, links = trusted_names(by_name), trusted_hyperlinks(by_link, by_name)
    if kind == "names":
        links = links[:0]
    elif kind == "links":
        names = names[:0]

    def with_evidence(rows: WordUsage) -> Anchors:
        pairs = rows["word"].copy(), rows["entity"].copy()
        return Anchors(*pairs, look_up(names, "mentions", *pairs), look_up(links, "links", *pairs))

    # Hyperlinks show what a word means, and so overrule a name. A single one does not.
    linked = with_evidence(links)
    strong = with_evidence(links[(linked.by_link > 1) | (linked.by_name > 0)])
    named = with_evidence(_best_names(names, graph) if len(names) else names)
    return linked.overridden_by(named).overridden_by(strong)


def _best_names(rows: WordUsage, graph: Graph) -> WordUsage:
    """Keep one row for each word."""
    entity, id_order = rows["entity"], np.empty(len(graph.entities), np.int64)
    named = sorted(set(entity.tolist()), key=graph.entities.__getitem__)
    id_order[named] = np.arange(len(named))
    # The last key counts most. Capitalised names win, as the text has confirmed those still here.
    keys = (id_order[entity], -graph.degrees[entity], rows["alias"], ~rows["proper"], rows["word"])
    rows = rows[np.lexsort(keys)]
    return rows[np.flatnonzero(np.diff(rows["word"], prepend=-1))]


def coverage(dataset: Dataset, anchors: Anchors) -> Coverage:
    if not len(anchors):
        return Coverage(0.0, 0.0, 0.0, 0.0)
    counts, train = dataset.vocabulary.counts, dataset.triples("train")
    anchored = np.zeros(dataset.sizes.entities, bool)
    anchored[anchors.entities] = True
    return Coverage(
        words=len(anchors) / max(len(counts), 1),
        entities=int(anchored.sum()) / max(len(anchored), 1),
        tokens=int(counts[anchors.words].sum()) / max(int(counts.sum()), 1),
        triples=int((anchored[train[:, 0]] | anchored[train[:, 2]]).sum()) / max(len(train), 1),
    )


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
    evidence = load_hyperlink_evidence(dataset, len(vocabulary), len(graph.entities))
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
