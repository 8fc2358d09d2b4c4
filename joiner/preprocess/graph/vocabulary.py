"""Find the entities that no triple gives: a vocabulary's terms, or a set of documents."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from joiner.formats.graphs.descriptions import read_descriptions
from joiner.formats.graphs.ontologies import Ontologies
from joiner.formats.graphs.reader import Sources
from joiner.formats.graphs.statements import Statements
from joiner.preprocess.graph.selection import Spill
from joiner.store.ids import tidy_id
from joiner.store.lookup import EntityIndex


def entities_of_texts(
    named: Iterable[Statements],
    descriptions: Sequence[Path],
    sources: Sources,
    corpus: Collection[Path],
    documents: Spill,
) -> list[str]:
    """Return each id that has a name or a description, and put the latter in `documents`."""
    entities = dict.fromkeys(key for batch in named for key in _ids(batch))
    index = EntityIndex(list(entities))

    def is_named(key: str) -> bool:
        return index.find(key) is not None

    for source in descriptions:
        for _, batch in read_descriptions(source, sources, is_named, corpus, add_entities=True):
            documents.add(replace(batch, triples=[]))
            entities.update((key, None) for key in _ids(batch) if not is_named(key))
    return list(entities)


def unplaced_terms(
    batches: Iterable[Statements], ontologies: Ontologies, entities: list[str]
) -> list[str]:
    """Return the terms that an ontology declares and names, but that are not among `entities`."""
    if not (terms := ontologies.terms()) or not (terms := terms.difference(entities)):
        return []
    return [*{key: None for batch in batches for key in _ids(batch) if key in terms}]


def _ids(batch: Statements) -> Iterator[str]:
    rows = [(key, name) for key, _, name in batch.names] + batch.descriptions
    return (tidy_id(key) for key, text in rows if key.strip() and text.strip())
