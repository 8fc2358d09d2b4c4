"""Turn OWL's restrictions into triples, and note its declarations."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from joiner.formats.graphs.ontologies import (
    COMPLEX,
    GENUS,
    OBSOLETE,
    OF_OBSOLETE,
    SUBCLASS,
    Ontologies,
)
from joiner.formats.graphs.rdf.rules import OBO_IN_OWL, SKOS, TYPE, language_rank
from joiner.formats.graphs.statements import Statements
from joiner.store.ids import OBO, id_of, obo_id

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_SWRL = "http://www.w3.org/2003/11/swrl#"
_DCTERMS = "http://purl.org/dc/terms/"

_REPLACED_BY = (OBO + "IAO_0100001", OBO_IN_OWL + "replacedBy", _DCTERMS + "isReplacedBy")
_ALT_ID = OBO_IN_OWL + "hasAlternativeId"
# These are annotations even in a file that does not declare them so.
_METADATA = frozenset(
    [
        _RDFS + "seeAlso",
        OBO + "IAO_0000231",  # "has obsolescence reason"
        *(_DCTERMS + name for name in ("creator", "contributor", "license", "source")),
        *(SKOS + name for name in ("definition", "note", "changeNote", "editorialNote")),
        *(SKOS + name for name in ("historyNote", "scopeNote")),
    ]
)
_RELATION_NAMES = (OBO_IN_OWL + "shorthand", OBO_IN_OWL + "id", _RDFS + "label")  # best first
_GENUS = NamedNode(GENUS)
_LINKS = {SUBCLASS: _GENUS, _OWL + "equivalentClass": _GENUS, TYPE: NamedNode(TYPE)}
_FIRST, _REST, _AND = _RDF + "first", _RDF + "rest", _OWL + "intersectionOf"
_OF_INDIVIDUALS = {_OWL + name for name in ("sameAs", "differentFrom", "NamedIndividual", "Thing")}
_RELATIONS = (_OWL + "ObjectProperty", _OWL + "AnnotationProperty")
_SCHEMA_TYPES = (
    *_RELATIONS,
    _OWL + "DatatypeProperty",
    _OWL + "Ontology",
    _SWRL + "Variable",
    SKOS + "ConceptScheme",
)
_MOST_PARTS = 1000  # of one expression, since many classes can share a huge one


def _is_owl(iri: str) -> bool:
    return iri.startswith((_OWL, _SWRL)) and iri not in _OF_INDIVIDUALS


class OwlReader:
    """Reads one file as a stream.

    Only class expressions are held until its end, since their parts may come in any order.
    """

    def __init__(self, ontologies: Ontologies, language: str, *, name_relations: bool) -> None:
        self._ontologies, self._language = ontologies, language
        self._parts: dict[BlankNode, dict[str, Any]] = defaultdict(dict)
        # The blank nodes that encode OWL's syntax, such as restrictions, and so are not entities.
        self._own: dict[BlankNode, None] = {}
        self._links: list[tuple[Any, str, BlankNode]] = []
        self._relations: list[str] = []
        self._names: dict[str, tuple[int, str]] | None = {} if name_relations else None
        self._left_out = Statements()

    def unfold(self, quads: Iterable[Quad]) -> Iterator[Quad]:
        for quad in quads:
            subject, predicate, value = quad.subject, quad.predicate.value, quad.object
            if isinstance(value, BlankNode) and (predicate in _LINKS or predicate == _AND):
                if predicate == _AND and isinstance(subject, BlankNode):
                    self._note_part(subject, predicate, value)
                else:
                    self._links.append((subject, predicate, value))
            else:
                if isinstance(subject, BlankNode) or isinstance(value, BlankNode):
                    self._note_part(subject, predicate, value)
                elif isinstance(subject, NamedNode) and isinstance(value, NamedNode | Literal):
                    self._note_declaration(subject.value, predicate, value)
                yield quad
        yield from self._unfold_links()

    def finish(self, blank_id: Callable[[str], str]) -> Statements:
        """Record what was declared, and return the counts of what was left out."""
        waiting = list(self._own)
        # The cells of an RDF list are syntax too, so follow each list to its end.
        while waiting:
            for part in self._parts.pop(waiting.pop(), {}).values():
                if isinstance(part, BlankNode):
                    self._own[part] = None
                    waiting.append(part)
        self._ontologies.schema.update(blank_id(node.value) for node in self._own)
        if self._names is not None:
            self._ontologies.short_ids = True
            for iri in self._relations:
                _, name = self._names.get(iri, (0, re.split("[/#]", iri)[-1]))
                if iri in self._names or not iri.startswith(OBO) or "#" in iri:
                    self._ontologies.relations.setdefault(id_of(iri), name)
        return self._left_out

    def _note_part(self, subject: Any, predicate: str, value: Any) -> None:
        kind = value.value if predicate == TYPE and isinstance(value, NamedNode) else predicate
        if is_owl := _is_owl(kind):
            self._own.update((end, None) for end in (subject, value) if isinstance(end, BlankNode))
        if isinstance(subject, BlankNode) and (is_owl or predicate in (_FIRST, _REST)):
            self._parts[subject][predicate] = value

    def _note_declaration(self, iri: str, predicate: str, value: NamedNode | Literal) -> None:
        found = self._ontologies
        if predicate == TYPE:
            if (kind := value.value) in (_OWL + "Class", SKOS + "Concept"):
                found.classes.add(id_of(iri))
            elif kind == _OWL + "DeprecatedClass":
                self._note_obsolete(iri)
            elif kind in _SCHEMA_TYPES:
                found.schema.add(id_of(iri))
                if kind in _RELATIONS:
                    self._relations.append(iri)
                if kind == _OWL + "AnnotationProperty":
                    found.annotations.add(id_of(iri))
        elif predicate in _REPLACED_BY:
            found.replaced_by += ((id_of(iri), new) for new in _term_ids(value))
        elif predicate == _ALT_ID:
            found.alt_ids += ((old, id_of(iri)) for old in _term_ids(value))
        elif isinstance(value, NamedNode):
            if predicate == SUBCLASS:
                found.parents.append((id_of(iri), id_of(value.value)))
            elif predicate.startswith(OBO_IN_OWL) or predicate in _METADATA:
                found.annotations.add(predicate)
        elif predicate == _OWL + "deprecated":
            if value.value.strip().lower() in ("true", "1"):
                self._note_obsolete(iri)
        elif self._names is not None and predicate in _RELATION_NAMES:
            is_curie = ":" in value.value
            if not is_curie and language_rank(value.language or "", self._language) is not None:
                name = _RELATION_NAMES.index(predicate), value.value
                self._names[iri] = min(name, self._names.get(iri, name))

    def _note_obsolete(self, iri: str) -> None:
        self._left_out.dropped[OBSOLETE] += id_of(iri) not in self._ontologies.obsolete
        self._ontologies.obsolete.add(id_of(iri))

    def _unfold_links(self) -> Iterator[Quad]:
        for subject, predicate, node in self._links:
            if predicate == _AND:
                self._own[node] = None
            if node not in self._own:  # an ordinary blank node
                yield Quad(subject, NamedNode(predicate), node)
            elif id_of(subject.value) in self._ontologies.obsolete:
                self._left_out.dropped[OF_OBSOLETE] += 1
            elif subject in self._own:
                self._left_out.dropped[COMPLEX] += 1
            else:
                yield from self._facts(subject, _LINKS.get(predicate, _GENUS), node)

    def _facts(self, subject: Any, link: NamedNode, expression: BlankNode) -> Iterator[Quad]:
        """Yield the facts that hold of any member of `expression`, part by part."""
        waiting: list[Any] = [expression]
        for _ in range(_MOST_PARTS):
            if not waiting:
                return
            node = waiting.pop()
            parts = self._parts.get(node, {})
            if isinstance(node, NamedNode):
                if node.value == _RDF + "nil":
                    continue
                if link == _GENUS:
                    self._ontologies.genera.append((id_of(subject.value), id_of(node.value)))
                yield Quad(subject, link, node)
            elif inner := [parts[key] for key in (_REST, _FIRST, _AND) if key in parts]:
                waiting += inner
            elif fact := _restriction(parts):
                yield Quad(subject, *fact)
            else:
                self._left_out.dropped[COMPLEX] += 1
        self._left_out.dropped[COMPLEX] += len(waiting)


def _term_ids(value: NamedNode | Literal) -> list[str]:
    """Return the term that a value names, if any. A literal may be an IRI, `GO:1` or `GO_1`."""
    if len(words := value.value.split()) != 1:
        return []
    iri = OBO + words[0].replace(":", "_")
    return [iri if isinstance(value, Literal) and obo_id(iri) != iri else id_of(words[0])]


def _restriction(parts: dict[str, Any]) -> tuple[NamedNode, NamedNode] | None:
    """Return the relation and tail that a restriction asserts. "Only" and "at most" assert none."""
    tail = parts.get(_OWL + "someValuesFrom") or parts.get(_OWL + "hasValue")
    least = parts.get(_OWL + "minQualifiedCardinality") or parts.get(_OWL + "qualifiedCardinality")
    if isinstance(least, Literal) and least.value.strip("+0 "):
        tail = parts.get(_OWL + "onClass")
    relation = parts.get(_OWL + "onProperty")
    if not isinstance(relation, NamedNode) or not isinstance(tail, NamedNode):
        return None
    is_datatype = tail.value.startswith(("http://www.w3.org/2001/XMLSchema#", _RDF, _RDFS))
    return None if is_datatype or tail.value == _OWL + "Thing" else (relation, tail)
