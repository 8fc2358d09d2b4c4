"""Which statements are facts about entities, and which are names, schema or housekeeping."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from urllib.parse import unquote

from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from joiner.formats.graphs.languages import tag_of, wiki_of
from joiner.formats.graphs.statements import UNTAGGED, Rank, Statements
from joiner.formats.tables.cells import LONGEST_CELL
from joiner.formats.text.hyperlinks import mark_prose
from joiner.store.ids import FREEBASE, OBO, WIKIDATA, id_of

LITERAL = "statements whose value is a literal"
OTHER_LANGUAGE = "labels in other languages"
FOREIGN_DESCRIPTION = "descriptions in other languages"
SCHEMA = "schema and housekeeping statements"
NOT_ENTITY = "statements whose value is unknown or not an entity"
BAD_IRI = "statements with a malformed IRI"
MALFORMED = "malformed RDF lines"

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
_FOAF = "http://xmlns.com/foaf/0.1/"
_DBO = "http://dbpedia.org/ontology/"
_WIKIBASE = "http://wikiba.se/"
_ITEM = WIKIDATA + "entity/Q"
_DIRECT = WIKIDATA + "prop/direct/"
_MIDS = (FREEBASE + "m.", FREEBASE + "g.")

TYPE = _RDF + "type"
ABOUT = "http://schema.org/about"
INSTANCE_OF = _DIRECT + "P31"
REIFIES = _RDF + "reifies"  # its subject stands for a quoted statement
MAIN_PAGE = frozenset(f"{scheme}://schema.org/mainEntityOfPage" for scheme in ("http", "https"))

_SYNONYM_RANKS = {
    OBO_IN_OWL + "hasExactSynonym": Rank.ALIAS,
    OBO_IN_OWL + "hasSynonym": Rank.RELATED,
    OBO_IN_OWL + "hasRelatedSynonym": Rank.RELATED,
    OBO_IN_OWL + "hasBroadSynonym": Rank.BROAD,
    OBO_IN_OWL + "hasNarrowSynonym": Rank.NARROW,
}
LABEL_RANKS = _SYNONYM_RANKS | {
    SKOS + "prefLabel": Rank.LABEL,
    _RDFS + "label": Rank.LABEL,
    _SKOS_XL + "literalForm": Rank.LABEL,
    FREEBASE + "type.object.name": Rank.LABEL,
    "http://schema.org/name": Rank.TITLE,
    "https://schema.org/name": Rank.TITLE,
    _FOAF + "name": Rank.TITLE,
    "http://purl.org/dc/terms/title": Rank.TITLE,
    "http://purl.org/dc/elements/1.1/title": Rank.TITLE,
    SKOS + "altLabel": Rank.ALIAS,
    OBO + "IAO_0000118": Rank.ALIAS,  # the OBO Foundry's "alternative label"
    FREEBASE + "common.topic.alias": Rank.ALIAS,
    "http://schema.org/alternateName": Rank.ALIAS,
    "https://schema.org/alternateName": Rank.ALIAS,
    _DBO + "alias": Rank.ALIAS,
    SKOS + "hiddenLabel": Rank.RELATED,  # SKOS keeps these for searches only
}
# The value of each of these may be a node that holds the text as its own label.
_TEXT_NODE_RANKS = _SYNONYM_RANKS | {
    _SKOS_XL + "prefLabel": Rank.LABEL,
    _SKOS_XL + "altLabel": Rank.ALIAS,
    _SKOS_XL + "hiddenLabel": Rank.RELATED,
    OBO_IN_OWL + "hasDefinition": Rank.DEFINITION,
}

DESCRIBING = frozenset(
    [
        "http://schema.org/description",
        "https://schema.org/description",
        _RDFS + "comment",
        SKOS + "definition",
        OBO_IN_OWL + "hasDefinition",
        "http://purl.org/dc/terms/description",
        "http://purl.org/dc/terms/abstract",
        "http://purl.org/dc/elements/1.1/description",
        _DBO + "abstract",
        "http://purl.obolibrary.org/obo/IAO_0000115",  # the OBO Foundry's "definition"
        FREEBASE + "common.topic.description",
    ]
)

# Wikimedia's category, disambiguation page, template, list article, module, portal, project page,
# duplicated page and internal item. Their instances describe a wiki, not the world.
HOUSEKEEPING_CLASSES = frozenset(
    f"{_ITEM}{number}"
    for number in (
        *(4167836, 4167410, 11266439, 13406463, 15184295),
        *(4663903, 14204246, 17362920, 17442446),
        *(22808320, 11753321, 19842659, 21528878, 35250433),  # kinds of those pages
        *(15407973, 15647814, 20010800, 20769287, 23894233, 24046192),  # kinds of category
        *(24514938, 24574745, 30330522, 30432511, 56428020, 59541917, 59542487),
    )
)
# Links to and from such pages: main category and topic, template, portal, WikiProject and so on.
_WIKI_PROPERTIES = (301, 910, 971, 1151, 1204, 1423, 1424, 1753, 1754, 2959, 4224, 5008, 6104)
_SCHEMA_PREDICATES = frozenset(
    [
        *(_RDFS + name for name in ("domain", "range", "subPropertyOf", "isDefinedBy")),
        *(f"{_DIRECT}P{number}" for number in _WIKI_PROPERTIES),
        _DBO + "thumbnail",
        *(SKOS + name for name in ("inScheme", "topConceptOf", "hasTopConcept")),
    ]
)
_SCHEMA_PREFIXES = (
    _OWL,
    _WIKIBASE,
    WIKIDATA + "prop/",
    "http://rdf.freebase.com/key/",
    *(f"{FREEBASE}{d}." for d in ("type", "common", "freebase", "kg", "dataworld", "pipeline")),
    _DBO + "wikiPage",
)
_FACT_PREFIXES = (_DIRECT, _OWL + "sameAs", _OWL + "differentFrom", _DBO + "wikiPageWikiLink")
_SCHEMA_CLASSES = (
    *(_RDF, _RDFS, _OWL, SKOS, _SKOS_XL, OBO_IN_OWL),
    *(_WIKIBASE, WIKIDATA + "prop/", FREEBASE),
)
_DBPEDIA = re.compile(r"http://(?:[a-z-]+\.)?dbpedia\.org/")
_DBPEDIA_MARKUP = re.compile(_DBPEDIA.pattern + "property/wikiPage")
_DBPEDIA_ADDRESSES = frozenset(
    [
        *(_FOAF + name for name in ("depiction", "homepage", "isPrimaryTopicOf", "primaryTopic")),
        "http://www.w3.org/ns/prov#wasDerivedFrom",
    ]
)
_WIKI_PAGE = re.compile(r"https?://(?:[\w.-]+\.)?(?:wik[a-z]+|mediawiki)\.org/wiki/")
_PAGE_PREDICATES = (TYPE, ABOUT, "http://schema.org/isPartOf")


@lru_cache(1 << 16)
def is_schema(predicate: str) -> bool:
    """Say whether the predicate alone rules a statement out."""
    if predicate in _SCHEMA_PREDICATES or _DBPEDIA_MARKUP.match(predicate):
        return True
    return predicate.startswith(_SCHEMA_PREFIXES) and not predicate.startswith(_FACT_PREFIXES)


def reason_to_drop(subject: str, predicate: str, value: str) -> str | None:
    """Return why a statement between two nodes is not a fact about entities, or else None."""
    if is_schema(predicate):
        return SCHEMA
    if subject.startswith(_ITEM):
        if predicate.startswith(_DIRECT):
            return None if value.startswith(_ITEM) else NOT_ENTITY
        if predicate == _OWL + "sameAs" and value.startswith(_ITEM):  # a redirect
            return SCHEMA
    elif subject.startswith((WIKIDATA, _WIKIBASE)):  # properties, lexemes, statements, references
        return SCHEMA
    elif subject.startswith(FREEBASE):
        if not subject.startswith(_MIDS):
            return SCHEMA
        if predicate.startswith(FREEBASE):
            return None if value.startswith(_MIDS) else NOT_ENTITY
    if (
        (predicate == TYPE and value.startswith(_SCHEMA_CLASSES))
        or (predicate in _PAGE_PREDICATES and _WIKI_PAGE.match(subject))
        or (predicate in MAIN_PAGE and _WIKI_PAGE.match(value))
        or (predicate in _DBPEDIA_ADDRESSES and (_DBPEDIA.match(subject) or _DBPEDIA.match(value)))
    ):
        return SCHEMA
    return None


@lru_cache(1 << 12)
def language_rank(tag: str, language: str) -> int | None:
    """Rank a label's tag: the language itself, a regional form of it, then no language at all."""
    tag, language = tag_of(tag), tag_of(language)
    if tag == language:
        return 0
    if tag.startswith(language + "-") or language.startswith(tag + "-"):
        return 1
    # Wikidata gives the tag `mul` to a label that all languages share.
    return UNTAGGED if tag in ("", "mul") else None


_KEY_ESCAPES = re.compile(r"(?:\$[0-9A-Fa-f]{4})+")
# These prefixes mark blank nodes and quoted statements. No IRI can start with either.
_BLANK, _QUOTED = "_:", "<<"

# Subject, predicate, and then either a node or a literal's text and language. The rest are empty.
Row = tuple[str, str, str, str, str]


def rows_of(quads: Iterable[Quad]) -> Iterator[Row]:
    for quad in quads:
        subject, predicate, value = _spelled(quad.subject), quad.predicate.value, quad.object
        if isinstance(value, Literal):
            yield subject, predicate, "", value.value, value.language or ""
        else:
            yield subject, predicate, _spelled(value), "", ""


def _spelled(node: object) -> str:
    if isinstance(node, NamedNode):
        return node.value
    return _BLANK + node.value if isinstance(node, BlankNode) else _QUOTED


def title_predicate(language: str) -> str:
    return f"http://rdf.freebase.com/key/wikipedia.{wiki_of(language)}_title"


def sort_statements(
    rows: Iterable[Row], language: str, blank_id: Callable[[str], str]
) -> Statements:
    triples: list[str] = []
    batch = Statements(triples)
    site = f"{wiki_of(language)}.wikipedia.org/wiki/"
    title = title_predicate(language)

    def new_id(node: str) -> str:
        return blank_id(node.removeprefix(_BLANK)) if node[0] == "_" else id_of(node)

    node_id = cache(new_id)  # subjects and predicates recur
    for subject, predicate, node, text, tag in rows:
        if subject is _QUOTED or node is _QUOTED:
            batch.dropped[NOT_ENTITY] += 1  # a statement about a statement
            if predicate == REIFIES and subject is not _QUOTED:
                batch.hidden.append(node_id(subject))
        elif predicate in MAIN_PAGE and (page := _title_in(site, node or text)):
            batch.pages.append((node_id(subject), page))
        elif node:
            if predicate == ABOUT and (page := _title_in(site, subject)):
                batch.pages.append((node_id(node), page))
            elif predicate in _TEXT_NODE_RANKS:
                batch.text_nodes.append(
                    (new_id(node), node_id(subject), int(_TEXT_NODE_RANKS[predicate]))
                )
            elif reason := reason_to_drop(subject, predicate, node):
                batch.dropped[reason] += 1
            else:
                triples += node_id(subject), node_id(predicate), new_id(node)
                if predicate == INSTANCE_OF and node in HOUSEKEEPING_CLASSES:
                    batch.hidden.append(node_id(subject))
        elif predicate == title:
            batch.pages.append((node_id(subject), _unescape_key(text)))
        elif predicate in DESCRIBING:
            if language_rank(tag, language) is None:
                batch.dropped[FOREIGN_DESCRIPTION] += 1
            else:
                batch.descriptions.append((node_id(subject), mark_prose(text)))
        elif (kind := LABEL_RANKS.get(predicate)) is None:
            batch.dropped[LITERAL] += 1
        elif (rank := language_rank(tag, language)) is None:
            batch.dropped[OTHER_LANGUAGE] += 1
        elif len(text) > LONGEST_CELL:
            batch.dropped[f"labels of over {LONGEST_CELL:,} characters"] += 1
        else:
            batch.names.append((node_id(subject), kind + rank, text))
    batch.names = list(dict.fromkeys(batch.names))  # the dumps state each label two or three times
    return batch


def _title_in(site: str, address: str) -> str:
    place = address.partition("://")[2]
    return unquote(place.removeprefix(site)) if place.startswith(site) else ""


def _unescape_key(key: str) -> str:
    """Undo Freebase's `$0028` escapes, which are UTF-16 code units."""
    return _KEY_ESCAPES.sub(
        lambda match: bytes.fromhex(match[0].replace("$", "")).decode("utf-16-be", "replace"), key
    )
