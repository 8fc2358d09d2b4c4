"""Check RDF/XML, and write it again without its DTD.

The RDF parser would expand entities without bound, and would take a file that is cut short.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from joiner.base.errors import JoinerError
from joiner.base.files import line_error

LONGEST_ENTITY = 1000  # characters, once expanded. Ontologies abbreviate namespaces with them.
_PIECE = 1 << 14  # characters
_REFERENCE = re.compile(r"&([^#;&][^;&]*);")


def plain_xml(path: Path, texts: Iterable[str]) -> Iterator[str]:
    parser = expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
    written: list[str] = []
    sizes = dict.fromkeys(("amp", "lt", "gt", "quot", "apos"), 1)

    def refusal(cause: str, advice: str = "Save the file without a DOCTYPE") -> JoinerError:
        return line_error(path, parser.CurrentLineNumber, cause, advice)

    def doctype(_name: str, address: str | None, *_: object) -> None:
        if address:
            raise refusal("this XML has an external DTD, which is not fetched")

    def entity(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if is_parameter or value is None:
            raise refusal(f"the entity {name!r} is external or a parameter, and is not read")
        inner = (sizes.get(other, LONGEST_ENTITY) for other in _REFERENCE.findall(value))
        if sizes.setdefault(name, len(value) + sum(inner)) > LONGEST_ENTITY:
            raise refusal(f"the entity {name!r} may expand to over {LONGEST_ENTITY:,} characters")

    def root(name: str, attributes: dict[str, str]) -> None:
        if name.rpartition(":")[2] != "RDF":
            kind = "OWL/XML" if name.endswith("Ontology") else "XML"
            raise JoinerError(
                f"{path} is {kind}, but not RDF/XML.\n"
                "Give a graph as RDF/XML, Turtle, N-Triples, OBO or a table."
            )
        parser.StartElementHandler = start
        start(name, attributes)

    def start(name: str, attributes: dict[str, str]) -> None:
        pairs = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
        written.append(f"<{name}{pairs}>")

    parser.StartDoctypeDeclHandler = doctype
    parser.EntityDeclHandler = entity
    parser.StartElementHandler = root
    parser.EndElementHandler = lambda name: written.append(f"</{name}>")
    parser.CharacterDataHandler = lambda text: written.append(escape(text))
    try:
        for text in texts:
            for place in range(0, len(text), _PIECE):
                parser.Parse(text[place : place + _PIECE])
                yield "".join(written)
                written.clear()
        parser.Parse("", True)
    except expat.ExpatError as error:
        cause = f"this is not valid XML: {expat.ErrorString(error.code)}"
        raise line_error(path, error.lineno, cause, "Correct it, or get the file again") from error
    yield "".join(written)
