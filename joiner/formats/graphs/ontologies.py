"""What ontologies declare about their terms, which applies to all of a graph's files."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from joiner.formats.graphs.rdf.rules import OBO_IN_OWL, SCHEMA
from joiner.formats.graphs.statements import RANK_STEP, Rank, Statements
from joiner.formats.text.hyperlinks import mark_prose
from joiner.store.ids import OBO, OBO_RELATIONS, obo_id

OBSOLETE = "obsolete terms"
OF_OBSOLETE = "triples of obsolete terms"
WITHIN_MERGED = "triples between terms that were merged into one"
COMPLEX = "class expressions that state no triple"
IMPLIED_GENUS = "parents in intersections that are ancestors already"

SUBCLASS = "http://www.w3.org/2000/01/rdf-schema#subClassOf"
# The genus of a definition is the named class in its intersection. Readers link a term to it by
# this relation. Once all files are read, the link is left out or becomes one of `SUBCLASS`.
GENUS = "urn:joiner:genus"
# Real terms have far fewer links above them. The limit keeps the time linear for any hierarchy.
_MOST_LINKS_SEARCHED = 1000

# A replacement may itself have been replaced. A longer chain than this is taken for a cycle.
_MOST_MERGES = 100

_THING = "http://www.w3.org/2002/07/owl#Thing"
_OF_FORMATS = _THING, OBO_IN_OWL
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
    # Each of these pairs is an old id and the term that has taken its place.
    replaced_by: list[Link] = field(default_factory=list)
    alt_ids: list[Link] = field(default_factory=list)
    text_nodes: list[tuple[str, str, int]] = field(default_factory=list)  # as in `Statements`
    # The obsolete terms with no single replacement that facts still use. Tidying fills this.
    obsolete_in_use: set[str] = field(default_factory=set)

    @property
    def _spell(self) -> Callable[[str], str]:
        return obo_id if self.short_ids else str

    def merged(self) -> dict[str, str]:
        """Map each old id to the current term that replaces it. A term that was split has none."""
        spell = self._spell
        obsolete = set(map(spell, self.obsolete))
        current = set(map(spell, self.classes)) - obsolete
        replacements = _targets((spell(old), spell(new)) for old, new in self.replaced_by)
        owners = _targets((spell(old), spell(new)) for old, new in self.alt_ids)
        targets = {old: new for old, new in owners.items() if old not in current}
        targets |= {old: new for old, new in replacements.items() if old in obsolete}
        successors = {old: new.pop() for old, new in targets.items() if len(new) == 1}
        merged = {}
        for old, new in successors.items():
            for _ in range(_MOST_MERGES):
                if new not in successors:
                    break
                new = successors[new]
            if new not in obsolete and new not in successors:
                merged[old] = new
        return merged

    def terms(self) -> set[str]:
        """Return the declared classes, but for those of OWL's and OBO's own vocabularies."""
        return {self._spell(key) for key in self.classes if not key.startswith(_OF_FORMATS)}

    def text_mover(self) -> Tidy:
        """Return a function that gives the text of each text node to the node's owners."""
        if not (owners := self._owners()):
            return lambda batch: batch

        def move(batch: Statements) -> Statements:
            names, descriptions = [], list(batch.descriptions)
            for key, rank, text in batch.names:
                if key not in owners:
                    names.append((key, rank, text))
                for owner, role in owners.get(key, ()):
                    if role == Rank.DEFINITION:
                        descriptions.append((owner, mark_prose(text)))
                    else:
                        names.append((owner, role + rank % RANK_STEP, text))
            return replace(batch, names=names, descriptions=descriptions)

        return move

    def _owners(self) -> dict[str, list[tuple[str, int]]]:
        """Return the owners of each text node. A term that is another's synonym stays a term."""
        terms = self.classes | {owner for _, owner, _ in self.text_nodes}
        owners = defaultdict(list)
        for node, owner, rank in self.text_nodes:
            if node not in terms:
                owners[node].append((owner, rank))
        return owners

    def tidier(self) -> Tidy:
        """Return a function that respells a batch's ids, follows merges and drops non-facts."""
        declared = self.classes, self.obsolete, self.schema, self.genera, self.text_nodes
        if not (self.short_ids or self.alt_ids or any(declared)):
            return lambda batch: batch
        spell, merged, move_texts = self._spell, self.merged(), self.text_mover()
        relations = self._short_relations() if self.short_ids else {}
        classes, annotations, obsolete, schema = (
            set(map(spell, ids))
            for ids in (self.classes, self.annotations, self.obsolete, self.schema)
        )
        schema.update(map(spell, self._owners()))
        removed = obsolete - merged.keys()
        unnamed = obsolete | schema | merged.keys()

        def current(links: list[Link]) -> Iterable[Link]:
            for child, parent in links:
                if spell(child) not in obsolete:
                    link = spell(child), merged.get(spell(parent), spell(parent))
                    if removed.isdisjoint(link) and schema.isdisjoint(link):
                        yield link

        implied = _implied(current(self.parents), current(self.genera)) if self.genera else set()

        def reason_to_drop(head: str, relation: str, tail: str) -> str | None:
            # An obsolete term's place in the hierarchy, and the notes on why it is obsolete, are
            # not true of its replacement.
            if head in obsolete and (relation == SUBCLASS or relation in annotations):
                return OF_OBSOLETE
            if head in removed or tail in removed:
                self.obsolete_in_use.update(removed.intersection((head, tail)))
                return OF_OBSOLETE
            if head in schema or tail in schema:
                return SCHEMA
            new_tail = merged.get(tail, tail)
            is_metadata = relation in annotations and new_tail not in classes
            if head in classes and (tail == _THING or is_metadata):
                return SCHEMA
            if relation == GENUS and (head, new_tail) in implied:
                return IMPLIED_GENUS
            return WITHIN_MERGED if head != tail and merged.get(head, head) == new_tail else None

        def tidy(batch: Statements) -> Statements:
            batch = move_texts(batch)
            triples: list[str] = []
            dropped, ids = batch.dropped.copy(), map(spell, batch.flat_triples())
            for head, relation, tail in zip(ids, ids, ids, strict=True):
                if reason := reason_to_drop(head, relation, tail):
                    dropped[reason] += 1
                else:
                    relation = SUBCLASS if relation == GENUS else relation
                    relation = relations.get(relation, relation)
                    triples += merged.get(head, head), relation, merged.get(tail, tail)
            names = [(spell(key), rank, name) for key, rank, name in batch.names]
            texts = [(spell(key), text) for key, text in batch.descriptions]
            declared = [(spell(key), rank, text) for key, rank, text in batch.relation_texts]
            declared += (row for row in names if row[0] in schema)
            declared += ((key, Rank.DEFINITION, text) for key, text in texts if key in schema)
            return replace(
                batch,
                triples=triples,
                relation_texts=[(relations.get(k, k), rank, text) for k, rank, text in declared],
                names=[row for row in names if row[0] not in unnamed],
                descriptions=[row for row in texts if row[0] not in unnamed],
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


def _targets(links: Iterable[Link]) -> dict[str, set[str]]:
    targets = defaultdict(set)
    for source, target in links:
        targets[source].add(target)
    return targets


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
