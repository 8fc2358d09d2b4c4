"""GraphML, as NetworkX, igraph, Gephi, Cytoscape, Neo4j, TinkerPop and yEd write it.

NetworkX's own reader holds the whole document and then the whole graph. This one is a stream.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from joiner.base.errors import JoinerError
from joiner.base.files import line_error
from joiner.formats.graphs.statements import BATCH_ROWS, Rank, Statements
from joiner.formats.graphs.xml_parser import feed, new_parser
from joiner.formats.tables.cells import LONGEST_CELL, RowError
from joiner.formats.tables.columns import plain_heading
from joiner.formats.tables.exports import ONLY_RELATION
from joiner.formats.tables.truth import find_markers, truth_of
from joiner.formats.text.hyperlinks import mark_prose

DEEPEST = 100  # levels of elements
HYPEREDGES = "hyperedges"

_START = re.compile(r"(?>(?:\s*+<(?:!--.*?--|[?!][^>]*+)>)*)\s*<(?:\w+:)?graphml[\s>]", re.DOTALL)
# These are the attributes that tools use, as `plain_heading` spells them, the most specific first.
_RELATION = (
    *("relation", "predicate", "relationship", "interaction", "labele", "edgelabel", "label"),
    *("relationtype", "relationshiptype", "edgetype", "reltype", "rel", "type", "kind"),
)
_NAME = ("name", "label", "nodelabel", "title")
_DESCRIPTION = ("description", "definition", "desc")
# These elements hold a text of their own. yEd draws the last two.
_TEXTS = ("desc", "NodeLabel", "EdgeLabel")


@dataclass
class _Item:
    """A node or an edge whose end tag is still to come."""

    ids: list[str]  # a node's own, or an edge's source and target
    values: dict[str, str]  # by the plain name of the attribute
    is_directed: bool = True

    def first(self, names: Iterable[str]) -> str:
        return next(filter(None, map(self.values.get, names)), "")


@dataclass
class _Text:
    """The text of an element, and where to put it once the element ends."""

    depth: int
    targets: list[dict[str, str]]
    name: str
    parts: list[str] = field(default_factory=list)
    size: int = 0


def is_graphml(head: str) -> bool:
    return bool(_START.match(head, 0, 1 << 16))


def read_graphml(path: Path, texts: Iterable[str]) -> Iterator[Statements]:
    reader = _Reader(path)
    for _ in feed(reader.parser, path, texts):
        if reader.held() > BATCH_ROWS:
            yield from reader.take()
    yield from reader.take()


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self.parser = path, new_parser(path)
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._add_text
        self._tags: list[str] = []  # of the open elements
        self._items: list[_Item] = []  # a node may hold a graph of its own
        self._directed = [True]  # the default of each open graph
        self._keys: dict[str, str] = {}  # the name of each attribute, by its id
        self._key = "", ""  # the latest attribute's name, and what it is for
        self._defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
        self._edge_names: list[str] = []
        self._markers = find_markers([], [], [])
        self._text: _Text | None = None
        self._start_batch()

    def held(self) -> int:
        batch = self._batch
        return len(self._triples) + len(self._false) + len(batch.names) + len(batch.descriptions)

    def take(self) -> list[Statements]:
        """Return what has been read since the last call."""
        batches = [self._batch]
        if self._false:
            batches.append(Statements(self._false, are_false=True))
        self._start_batch()
        return batches

    def _start_batch(self) -> None:
        self._triples: list[str] = []
        self._false: list[str] = []
        self._batch = Statements(self._triples)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag, parent = name.rpartition(":")[2], self._tags[-1] if self._tags else ""
        self._tags.append(tag)
        if len(self._tags) > DEEPEST:
            raise self._error(f"elements are nested over {DEEPEST} deep", "Flatten the graph")
        if tag == "data" and parent in self._defaults and self._is_in_item():
            key = attributes.get("key", "")
            self._collect([self._items[-1].values], self._keys.get(key) or plain_heading(key))
        elif tag in _TEXTS and self._items and (tag != "desc" or parent == "node"):
            self._collect([self._items[-1].values], tag.lower())
        elif "data" in self._tags:  # A tool's own markup may use any of the names below.
            return
        elif tag in self._defaults:
            self._start_item(tag, attributes)
        elif tag == "graph":
            self._directed.append(attributes.get("edgedefault") != "undirected")
        elif tag == "key":
            self._add_key(attributes)
        elif tag == "default" and parent == "key":
            key, domain = self._key
            self._collect([v for kind, v in self._defaults.items() if domain in (kind, "all")], key)
        elif tag == "hyperedge":
            self._batch.dropped[HYPEREDGES] += 1

    def _is_in_item(self) -> bool:
        return bool(self._items) and self._tags.count("data") == 1

    def _add_key(self, attributes: dict[str, str]) -> None:
        key = attributes.get("id", "")
        self._keys[key] = plain_heading(attributes.get("attr.name", key))
        self._key = self._keys[key], attributes.get("for", "all")
        if self._key[1] in ("edge", "all"):
            self._edge_names.append(self._keys[key])
            place = len(self._edge_names) - 1
            self._markers += find_markers(self._edge_names, [], [place])

    def _start_item(self, tag: str, attributes: dict[str, str]) -> None:
        wanted = ("id",) if tag == "node" else ("source", "target")
        ids = [attributes.get(name, "").strip() for name in wanted]
        if not all(ids):
            raise self._error(f"this {tag} lacks its {' or '.join(wanted)}", "Add it")
        values = dict(self._defaults[tag])
        if "label" in attributes:  # Neo4j gives an edge's type here.
            values["label"] = attributes["label"]
        own = truth_of(attributes["directed"]) if "directed" in attributes else None
        self._items.append(_Item(ids, values, self._directed[-1] if own is None else own))

    def _collect(self, targets: list[dict[str, str]], name: str) -> None:
        self._text = _Text(len(self._tags), targets, name)

    def _add_text(self, part: str) -> None:
        if (text := self._text) and text.depth == len(self._tags):
            text.size += len(part)
            # Other attributes, such as an embedded picture, may be of any size and are not held.
            if text.size <= LONGEST_CELL:
                text.parts.append(part)
            elif text.name in (*_RELATION, *_NAME, *_DESCRIPTION):
                cause = f"this {text.name} is over {LONGEST_CELL:,} characters long"
                raise self._error(cause, "Shorten it")

    def _end(self, _name: str) -> None:
        if (text := self._text) and text.depth == len(self._tags):
            self._text = None
            for values in text.targets if (value := "".join(text.parts).strip()) else ():
                values[text.name] = value
        tag = self._tags.pop()
        if "data" in self._tags:
            return
        if tag == "node":
            self._add_node(self._items.pop())
        elif tag == "edge":
            self._add_edge(self._items.pop())
        elif tag == "graph":
            self._directed.pop()

    def _add_node(self, node: _Item) -> None:
        if name := node.first(_NAME):
            self._batch.names.append((node.ids[0], int(Rank.LABEL), name))
        if description := node.first(_DESCRIPTION):
            self._batch.descriptions.append((node.ids[0], mark_prose(description)))

    def _add_edge(self, edge: _Item) -> None:
        cells = ((marker, edge.first([self._edge_names[marker.place]])) for marker in self._markers)
        try:
            is_false = any(marker.is_false(cell) for marker, cell in cells)
        except RowError as error:
            raise self._error(*error.args) from None
        if truth_of(edge.values.get("label", "")) is not None:  # It is no relation.
            del edge.values["label"]
        (head, tail), relation = edge.ids, edge.first(_RELATION) or ONLY_RELATION
        triples = [head, relation, tail]
        if not edge.is_directed and head != tail:
            triples += tail, relation, head
        (self._false if is_false else self._triples).extend(triples)

    def _error(self, cause: str, advice: str) -> JoinerError:
        return line_error(self._path, self.parser.CurrentLineNumber, cause, advice)
