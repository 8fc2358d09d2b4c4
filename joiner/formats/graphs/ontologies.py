"""What ontologies declare about their terms, which applies to all of a graph's files."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from joiner.formats.graphs.rdf.rules import SCHEMA
from joiner.formats.graphs.statements import Statements
from joiner.store.ids import OBO, OBO_RELATIONS, obo_id

OBSOLETE = "obsolete terms"
OF_OBSOLETE = "triples of obsolete terms"
# These are not names: "number" is a broad synonym of the quality "amount", but seldom means it.
INEXACT = "broad, narrow and related synonyms"
COMPLEX = "class expressions that state no triple"
IMPLIED_GENUS = "parents in intersections that are ancestors already"

SUBCLASS = "http://www.w3.org/2000/01/rdf-schema#subClassOf"
# The genus of a definition is the named class in its intersection. Readers link a term to it by
# this relation. Once all files are read, the link is left out or becomes one of `SUBCLASS`.
GENUS = "urn:joiner:genus"
# Real terms have far fewer links above them. The limit keeps the time linear for any hierarchy.
_MOST_LINKS_SEARCHED = 1000

_THING = "http://www.w3.org/2002/07/owl#Thing"
_CURIE = re.compile(r"[A-Za-z]\w*:[^/:]+")
Tidy = Callable[[Statements], Statements]
Link = tuple[str, str]  # a class and its superclass


@dataclass
class Ontologies:
    """Filled while the files are read, since a term may be used before it is declared."""

    short_ids: bool = False  # whether any file is OBO or RDF/XML
    relations: dict[str, str] = field(default_factory=dict)  # what each is called, by id
    classes: set[str] = field(default_factory=set)
    annotations: set[str] = field(default_factory=set)  # properties such as "in subset"
    obsolete: set[str] = field(default_factory=set)
    schema: set[str] = field(default_factory=set)  # headers, properties and OWL's blank nodes
    parents: list[Link] = field(default_factory=list)  # those that are stated outright
    genera: list[Link] = field(default_factory=list)

    def tidier(self) -> Tidy:
        """Return a function that respells a batch's ids and drops what is not a fact."""
        if not (self.short_ids or self.classes or self.obsolete or self.schema or self.genera):
            return lambda batch: batch
        spell: Callable[[str], str] = obo_id if self.short_ids else str
        relations = self._short_relations() if self.short_ids else {}
        classes, annotations, obsolete, schema = (
            set(map(spell, ids))
            for ids in (self.classes, self.annotations, self.obsolete, self.schema)
        )

        def current(links: list[Link]) -> Iterable[Link]:
            spelled = ((spell(child), spell(parent)) for child, parent in links)
            return (
                link for link in spelled if obsolete.isdisjoint(link) and schema.isdisjoint(link)
            )

        implied = _implied(current(self.parents), current(self.genera)) if self.genera else set()

        def tidy(batch: Statements) -> Statements:
            triples: list[str] = []
            dropped, ids = batch.dropped.copy(), map(spell, batch.flat_triples())
            for head, relation, tail in zip(ids, ids, ids, strict=True):
                if head in obsolete or tail in obsolete:
                    dropped[OF_OBSOLETE] += 1
                elif (
                    head in schema
                    or tail in schema
                    or (head in classes and tail == _THING)
                    or (head in classes and relation in annotations and tail not in classes)
                ):
                    dropped[SCHEMA] += 1
                elif relation == GENUS and (head, tail) in implied:
                    dropped[IMPLIED_GENUS] += 1
                else:
                    relation = SUBCLASS if relation == GENUS else relation
                    triples += head, relations.get(relation, relation), tail
            names = [(spell(key), rank, name) for key, rank, name in batch.names]
            texts = [(spell(key), text) for key, text in batch.descriptions]
            return replace(
                batch,
                triples=triples,
                names=[row for row in names if row[0] not in obsolete and row[0] not in schema],
                descriptions=[row for row in texts if not (row[0] in obsolete or row[0] in schema)],
                pages=[(spell(key), title) for key, title in batch.pages],
                hidden=list(map(spell, batch.hidden)),
                dropped=dropped,
            )

        return tidy

    def _short_relations(self) -> dict[str, str]:
        called = {obo_id(key): "_".join(name.split()) for key, name in self.relations.items()}
        called = {key: name for key, name in called.items() if name}
        uses = Counter(called.values())
        # The OBO Foundry gives a name one meaning. Elsewhere, two properties may share one.
        shareable = {key for key in called if key.startswith(OBO) or _CURIE.fullmatch(key)}
        short = {key: name for key, name in called.items() if uses[name] == 1 or key in shareable}
        return short | OBO_RELATIONS


def _implied(parents: Iterable[Link], genera: Iterable[Link]) -> set[Link]:
    """Return the links to a genus that can all be left out while each term keeps its ancestors.

    They are removed one at a time, so of two links that imply each other, one stays.
    """
    stated, candidates = set(parents), set(genera)
    above: dict[str, dict[str, None]] = defaultdict(dict)  # ordered, unlike a set
    for child, parent in sorted(stated | candidates):
        above[child][parent] = None
    implied = candidates & stated
    for child, genus in sorted(candidates - stated):
        del above[child][genus]
        if _is_ancestor(genus, child, above):
            implied.add((child, genus))
        else:
            above[child][genus] = None
    return implied


def _is_ancestor(ancestor: str, term: str, above: dict[str, dict[str, None]]) -> bool:
    """Search breadth first, up to the limit."""
    queue, seen = [term], {term}
    for parent in islice(chain.from_iterable(map(above.__getitem__, queue)), _MOST_LINKS_SEARCHED):
        if parent == ancestor:
            return True
        if parent not in seen:
            seen.add(parent)
            queue.append(parent)
    return False
