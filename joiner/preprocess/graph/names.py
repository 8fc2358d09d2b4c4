"""Give each entity its names and pages. --names and --titles outrank the graph's own labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

from joiner.base.progress import note
from joiner.formats.graphs.reader import Sources
from joiner.formats.graphs.statements import RANK_STEP, Rank, Statements
from joiner.formats.tables.cells import listed
from joiner.formats.tables.unknown_headers import headings_above_codes
from joiner.formats.text.hyperlinks import without_marks
from joiner.formats.text.titles import canonical_title, unqualified
from joiner.preprocess.graph.descriptions import Descriptions
from joiner.preprocess.graph.relation_texts import RelationTexts
from joiner.preprocess.graph.selection import Spill
from joiner.store.dataset import MERGED_IDS, SYNONYMS
from joiner.store.ids import tidy_id
from joiner.store.lookup import EntityIndex

_SHARED = -1
_RANK = itemgetter(0)
_SYNONYM_FILES = {
    Rank.RELATED: SYNONYMS["related"],
    Rank.BROAD: SYNONYMS["broad"],
    Rank.NARROW: SYNONYMS["narrow"],
}


class EntityTexts:
    """The names and pages that one source gives to the graph's entities.

    Its descriptions join those of the other sources.
    """

    def __init__(
        self,
        index: EntityIndex,
        relations: EntityIndex,
        descriptions: Descriptions,
        dropped: Counter[str],
    ) -> None:
        self._descriptions = descriptions
        self._index, self.relations = index, RelationTexts(relations)
        self._dropped = dropped
        self.names: dict[int, list[tuple[int, str]]] = {}
        self.synonyms: list[tuple[int, int, str]] = []  # inexact ones: entity, rank and text
        self.pages: dict[str, int] = {}
        self.names_a_relation = False

    def add(self, batches: Iterable[Statements], *, exact: bool = False) -> None:
        find = self._find_exactly if exact else self._index.find
        for batch in batches:
            self._dropped.update(batch.dropped)
            for written, rank, name in batch.names:
                if not (name := collapse(name)):
                    self._dropped["empty names"] += 1
                elif (entity := find(written)) is not None:
                    if rank < Rank.RELATED:
                        self.names.setdefault(entity, []).append((rank, name))
                    else:
                        self.synonyms.append((entity, rank, name))
                elif self.relations.add(written, rank, name):
                    self.names_a_relation = True
                else:
                    self._dropped["names of ids that are in no triple"] += 1
            for row in batch.relation_texts:
                self.relations.add(*row)
            for written, title in batch.pages:
                if (entity := find(written)) is None:
                    self._dropped["titles of ids that are in no triple"] += 1
                elif not (title := canonical_title(title)):
                    self._dropped["empty titles"] += 1
                elif self.pages.setdefault(title, entity) != entity:
                    self.pages[title] = _SHARED  # to choose one of the entities would be a guess
            self.describe(batch.descriptions, exact=exact)

    def describe(
        self, rows: Iterable[tuple[str, str]], *, exact: bool = False, in_corpus: bool = False
    ) -> int:
        """Return how many of the descriptions are kept."""
        find = self._find_exactly if exact else self._index.find
        kept, of_relations = [], 0
        for written, text in rows:
            if (entity := find(written)) is None:
                if self.relations.add(written, Rank.DEFINITION, text):
                    of_relations += 1
                else:
                    self._dropped["descriptions of ids that are in no triple"] += 1
            elif without_marks(text).strip():
                kept.append((entity, text))
            else:
                self._dropped["empty descriptions"] += 1
        if kept:
            self._descriptions.add(kept, in_corpus=in_corpus)
        return len(kept) + of_relations

    def _find_exactly(self, written: str) -> int | None:
        numbers = self._index.numbers
        return numbers[written] if written in numbers else numbers.get(tidy_id(written))

    def names_of(self, entity: int) -> list[str]:
        ranked = self.names.get(entity)
        return [name for _, name in sorted(ranked, key=_RANK)] if ranked else []


def with_node_texts(
    batches: Iterable[Statements], sources: Sources, spill: Spill
) -> Iterator[Statements]:
    """Give the names that a thesaurus keeps on nodes to the nodes' owners.

    A node may come before its owner, so the texts of RDF wait on disk until all of it is read.
    """
    for batch in batches:
        if sources.rdf:
            spill.add(replace(batch, triples=[]))
        yield Statements(dropped=batch.dropped, tables=batch.tables) if sources.rdf else batch
    yield from map(sources.ontologies.text_mover(), spill)


def lookup_lists(
    index: EntityIndex, sources: Sequence[EntityTexts], merged: dict[str, str]
) -> dict[str, list[str]]:
    """Return the lines of the files of old ids and inexact synonyms, except for empty files."""
    cells: dict[str, dict[int, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for old, new in merged.items():
        if new in index.numbers:
            cells[MERGED_IDS][index.numbers[new]][collapse(old)] = None
    for source in sources:
        for entity, rank, text in source.synonyms:
            cells[_SYNONYM_FILES[Rank(rank - rank % RANK_STEP)]][entity][text] = None
    return {
        file: ["\t".join(by_entity.get(entity, ())) for entity in range(len(index.numbers))]
        for file, by_entity in cells.items()
    }


def merge_pages(sources: Sequence[EntityTexts], dropped: Counter[str]) -> dict[str, int] | None:
    """Return the entity of each canonical title. The first source that has a title decides."""
    pages: dict[str, int] = {}
    for source in reversed(sources):
        pages |= source.pages
    unshared = {title: entity for title, entity in pages.items() if entity != _SHARED}
    dropped["titles that several entities share"] += len(pages) - len(unshared)
    return unshared if pages else None


def add_titles(names: list[list[str]], pages: dict[str, int]) -> None:
    """Make each title an alias, unless it is a name with other capitals or with a qualifier."""
    for title, entity in pages.items():
        known = {name.replace("_", " ").casefold() for name in names[entity]}
        if known.isdisjoint(unqualified(title.casefold())):
            names[entity].append(title)


def titles_by_entity(pages: dict[str, int], entities: int) -> list[str]:
    titles: list[list[str]] = [[] for _ in range(entities)]
    for title, entity in pages.items():
        titles[entity].append(title)
    return list(map("\t".join, titles))


def collapse(name: str) -> str:
    return " ".join(name.split())


def only_named(batches: Sequence[Statements], entities: list[str]) -> list[str]:
    """Return the ids that have a name but are not among `entities`.

    If no row names one of `entities`, the file is misread or is for another graph, and gives none.
    """
    find = EntityIndex(entities).find
    ids = [tidy_id(key) for batch in batches for key, _, name in batch.names if name.strip()]
    if all(find(written) is None for written in ids):
        return []
    headless = any(not table["header"] for batch in batches for table in batch.tables)
    if headless and (words := headings_above_codes(ids, entities)):
        note(
            f"--names starts with {listed(words)}, unlike any other id, so that is taken for a "
            "heading. To keep it, put the header id, name above it."
        )
        del ids[: len(words)]
    return [written for written in dict.fromkeys(ids) if find(written) is None]
