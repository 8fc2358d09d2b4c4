"""A streaming XML parser that fetches nothing, and that expands entities only up to a limit."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.parsers import expat

from joiner.base.errors import JoinerError
from joiner.base.files import line_error

LONGEST_ENTITY = 1000  # characters, once expanded. Ontologies abbreviate namespaces with them.
_PIECE = 1 << 14  # characters
_REFERENCE = re.compile(r"&([^#;&][^;&]*);")


def new_parser(path: Path) -> expat.XMLParserType:
    """Return a parser for the caller to add its handlers of elements and text to."""
    parser = expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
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

    parser.StartDoctypeDeclHandler = doctype
    parser.EntityDeclHandler = entity
    return parser


def feed(parser: expat.XMLParserType, path: Path, texts: Iterable[str]) -> Iterator[None]:
    """Parse a document, and pause after each piece so that the caller can pass its results on."""
    try:
        for text in texts:
            for place in range(0, len(text), _PIECE):
                parser.Parse(text[place : place + _PIECE])
                yield
        parser.Parse("", True)
    except expat.ExpatError as error:
        cause = f"this is not valid XML: {expat.ErrorString(error.code)}"
        raise line_error(path, error.lineno, cause, "Correct it, or get the file again") from error
    yield
