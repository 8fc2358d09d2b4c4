"""Check RDF/XML, and write it again without its DTD.

The RDF parser would expand entities without bound, and would take a file that is cut short.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from joiner.base.errors import JoinerError
from joiner.formats.graphs.xml_parser import feed, new_parser


def plain_xml(path: Path, texts: Iterable[str]) -> Iterator[str]:
    parser = new_parser(path)
    written: list[str] = []

    def root(name: str, attributes: dict[str, str]) -> None:
        if name.rpartition(":")[2] != "RDF":
            kind = "OWL/XML" if name.endswith("Ontology") else "XML"
            raise JoinerError(
                f"{path} is {kind}, but not RDF/XML.\n"
                "Give a graph as RDF/XML, Turtle, N-Triples, OBO, GraphML or a table."
            )
        parser.StartElementHandler = start
        start(name, attributes)

    def start(name: str, attributes: dict[str, str]) -> None:
        pairs = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
        written.append(f"<{name}{pairs}>")

    parser.StartElementHandler = root
    parser.EndElementHandler = lambda name: written.append(f"</{name}>")
    parser.CharacterDataHandler = lambda text: written.append(escape(text))
    for _ in feed(parser, path, texts):
        yield "".join(written)
        written.clear()
