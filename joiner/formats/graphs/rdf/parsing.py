"""Recognise each syntax of RDF, and parse it. The graph that a statement is in is ignored."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pyoxigraph import NamedNode, Quad, RdfFormat, parse

from joiner.base.arrays import Offsets, Rows
from joiner.base.errors import JoinerError
from joiner.base.files import line_error
from joiner.formats.arrow import number_spans
from joiner.formats.graphs.rdf import rules
from joiner.formats.graphs.rdf.extents import Extent
from joiner.formats.graphs.rdf.limits import checked_json, checked_turtle, is_quoted_too_deeply
from joiner.formats.graphs.rdf.owl import OwlReader
from joiner.formats.graphs.rdf.rules import Row, rows_of, sort_statements, title_predicate
from joiner.formats.graphs.rdf.xml import plain_xml
from joiner.formats.graphs.statements import BATCH_ROWS, Statements
from joiner.store.ids import RELATIVE

# N-Quads extends N-Triples, and TriG extends Turtle, so each pair is read as one syntax.
Syntax = Literal["ntriples", "turtle", "xml", "json"]

_IRI = r"<[^<>\s]*>"
_STATEMENT = re.compile(rf"(?:{_IRI}|_:[^\s<]+)\s*{_IRI}\s*[^\s,;].*\.\s*(?:#.*)?")
_DIRECTIVE = re.compile(r"@?(?:prefix\s+[^\s:]*:|base)\s*<", re.IGNORECASE)
_CONTINUED = re.compile(rf"{_IRI}\s+(?:a|{_IRI})\s+\S.*\s[;,]|{_IRI}\s+a\s+{_IRI}\s*\.")
_GRAPH = re.compile(rf"(?:(?i:GRAPH)\s+)?{_IRI}\s*\{{\s*(?:<.*)?")
_JSON = re.compile(r'\s*(?:\[\s*\n|(?:\[\s*)?\{\s*")')
_JSON_KEYWORD = re.compile(r'"@(?:context|graph|id)"\s*:')
_XML = ("<?xml", "<rdf:RDF", "<!DOCTYPE", "<!--", "<Ontology ")
_OTHER_OWL = re.compile(r"Prefix\([\w-]*:=<|Prefix: +[\w-]*: +<|Ontology(?:\(|: +)<")


def rdf_syntax(path: Path, head: str) -> Syntax | None:
    lines = [line.strip() for line in head[: 1 << 16].split("\n")]
    lines = [line[:2000] for line in lines if line and line[0] != "#"][:200]
    if lines and lines[0].startswith(_XML):
        return "xml"
    if lines and _OTHER_OWL.match(lines[0]):
        raise JoinerError(
            f"{path} is OWL in functional or Manchester syntax.\nSave it as RDF/XML or Turtle."
        )
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    if _JSON.match(head):
        if ".jsonld" in suffixes or _JSON_KEYWORD.search(head):
            return "json"
        raise JoinerError(f"{path} is JSON, but not JSON-LD.\nGive a graph as RDF or a table.")
    statements = sum(bool(_STATEMENT.fullmatch(line)) for line in lines)
    if (
        ".trig" in suffixes
        or any(map(_DIRECTIVE.match, lines))
        or any(map(_GRAPH.fullmatch, lines))
    ):
        return "turtle"
    if ".ttl" in suffixes:
        # DBpedia's .ttl files have one statement a line, and some lines are malformed.
        by_line = statements > 0.9 * len(lines) and "dbpedia.org/" in head
        return "ntriples" if by_line and not any(map(_CONTINUED.fullmatch, lines)) else "turtle"
    if ".nt" in suffixes or ".nq" in suffixes:
        return "ntriples"
    if any(map(_CONTINUED.fullmatch, lines)):
        return "turtle"
    return "ntriples" if statements and 2 * statements >= len(lines) else None


_LITERALS = (*'"0123456789+-', "true", "false")  # Freebase writes some without quotes


@dataclass(frozen=True)
class LineBlock:
    data: bytes  # whole lines, in UTF-8
    language: str
    blank_prefix: str


def parse_extent(extent: Extent, language: str, blank_prefix: str) -> tuple[int, Statements] | None:
    """Return the size of a block and what it says, if it can be read as it is stored."""
    data = extent.read()
    return (len(data), parse_block(LineBlock(data, language, blank_prefix))) if data else None


def parse_block(block: LineBlock) -> Statements:
    dropped: Counter[str] = Counter()
    rows = chain.from_iterable(_runs_of_rows(_worth_parsing(block, dropped), dropped))
    batch = sort_statements(rows, block.language, block.blank_prefix.__add__)
    if batch.triples:  # encoding them here, in a worker, spares the main process
        batch.triples = batch.arrow_triples()
    batch.dropped += dropped
    return batch


# This pattern captures lines that are certainly valid and have no escapes. Any other line matches
# with its groups empty, and goes to the parser.
_IN_PATH = r"[!$&-;=@-Z_a-z~\xa0-\u1fff]*+"
_ADDRESS = rf"https?://[a-z0-9.-]++/{_IN_PATH}(?:#{_IN_PATH})?+"
_PLAIN_IRI, _PLAIN_GRAPH = f"<({_ADDRESS})>", f"<{_ADDRESS}>"
_PLAIN_LITERAL = r'"([^"\\\n\r]*+)"(?:@([a-z]{2,3}(?:-[a-z]{2}|-[a-z]{4})?))?'
_PLAIN_LINE = re.compile(
    rf"{_PLAIN_IRI}[ \t]{_PLAIN_IRI}[ \t](?:{_PLAIN_IRI}|{_PLAIN_LITERAL})"
    rf"[ \t](?:{_PLAIN_GRAPH}[ \t])?\.\n|.*\n"
)


def _runs_of_rows(lines: list[bytes], dropped: Counter[str]) -> Iterator[Iterable[Row]]:
    """Yield the lines' statements. Only unusual lines go to the parser, whose objects are slow."""
    rows = _PLAIN_LINE.findall(b"\n".join([*lines, b""]).decode())
    stop = 0
    for plain, run in groupby(map(bool, map(itemgetter(0), rows))):
        start, stop = stop, stop + len(list(run))
        if plain:
            yield rows[start:stop]
        elif (quads := _parse(b"\n".join(lines[start:stop]))) is not None:
            yield rows_of(quads)
        # After an error the parser may skip valid lines, so each line is parsed by itself.
        else:
            parsed = list(map(_parse, lines[start:stop]))
            dropped[rules.MALFORMED] += parsed.count(None)
            yield rows_of(quad for found in parsed for quad in found or ())


def _parse(data: bytes) -> list[Quad] | None:
    if b")>>" in data and is_quoted_too_deeply(data.decode()):
        return None
    try:
        return list(parse(data, RdfFormat.N_QUADS))
    except SyntaxError:
        return None


def _worth_parsing(block: LineBlock, dropped: Counter[str]) -> list[bytes]:
    """Leave out the lines whose predicate or language is not wanted, which are most of a dump."""
    data = block.data if block.data.endswith(b"\n") else block.data + b"\n"
    starts, stops, kinds = _kinds_of(data)

    def cut(places: Rows) -> list[bytes]:
        edges = zip(starts[places].tolist(), stops[places].tolist(), strict=True)
        return [data[start:stop] for start, stop in edges]

    counts = np.bincount(kinds)
    firsts, kept = np.full(len(counts), len(kinds)), np.ones(len(counts), bool)
    np.minimum.at(firsts, kinds, np.arange(len(kinds)))
    firsts.sort()
    of_pages = {title_predicate(block.language), *rules.MAIN_PAGE}
    for kind, line in zip(kinds[firsts].tolist(), cut(firsts), strict=True):
        if reason := _reason_to_skip(line.decode(), block.language, of_pages):
            dropped[reason] += int(counts[kind])
            kept[kind] = False
    for reason in rules.LITERAL, rules.SCHEMA:  # these are reported last
        dropped[reason] = dropped.pop(reason, 0)
    return cut(np.flatnonzero(kept[kinds]))


def _reason_to_skip(line: str, language: str, of_pages: set[str]) -> str | None:
    """Return why a line need not be parsed, if so.

    Lines that differ in this must also differ in their kind, as `_kinds_of` gives it.
    """
    parts = line.split(None, 2)
    if len(parts) < 3 or not parts[0][-1] == ">" == parts[1][-1] or parts[0][0] != "<":
        return None
    predicate, value = parts[1][1:-1], parts[2]
    if "\\" in predicate:  # only the parser can tell which one it is
        return None
    if value[0] == "<":
        return rules.SCHEMA if rules.is_schema(predicate) else None
    if (is_label := predicate in rules.LABEL_RANKS) or predicate in rules.DESCRIBING:
        _, tagged, tag = value.rpartition('"@')
        tag = tag.rstrip(". \t").lower()
        is_tag = tagged and tag.replace("-", "").isalnum()
        if is_tag and "#" not in value and rules.language_rank(tag, language) is None:
            return rules.OTHER_LANGUAGE if is_label else rules.FOREIGN_DESCRIPTION
        return None
    return rules.LITERAL if predicate not in of_pages and value.startswith(_LITERALS) else None


def _kinds_of(data: bytes) -> tuple[Offsets, Offsets, Rows]:
    """Return where each line starts and stops, and its kind. Only one of each kind needs judging.

    Lines of one kind are plainly laid out, and share their predicate and the first character of
    their value. Literals also share what follows their last quote, and whether they have a `#`.
    Any other line is a kind of its own.
    """
    codes = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero(codes.view(np.int8) <= ord("#"))  # all that is not ASCII too
    signs = codes.view(np.int8).take(marks)
    blanks = marks.compress(signs <= ord(" "))  # whatever could be white space
    last = np.flatnonzero(codes.take(blanks) == ord("\n"))
    stops = blanks.take(last)
    starts = np.append(0, stops[:-1] + 1)
    first = np.append(0, last[:-1] + 1)
    gaps = blanks.take(first), blanks.take(np.minimum(first + 1, last))
    opening = codes.take(gaps[1] + 1, mode="clip")
    is_literal = opening == ord('"')
    plain = (codes.take(starts) == ord("<")) & (is_literal | (opening == ord("<")))
    for gap in gaps:
        space = codes.take(gap)
        plain &= ((space == ord(" ")) | (space == ord("\t"))) & (codes.take(gap - 1) == ord(">"))

    rows, literals = np.flatnonzero(plain), np.flatnonzero(plain & is_literal)
    quotes, hashes = (marks.compress(signs == ord(sign)) for sign in '"#')
    closes = quotes.take(np.searchsorted(quotes, stops[literals]) - 1)
    keys = -1 - np.arange(len(stops))
    keys[rows] = number_spans(codes, gaps[0][rows] + 1, gaps[1][rows] + 2)[0]
    keys[literals] |= number_spans(codes, closes, stops[literals])[0] * np.int64(1 << 32)
    owners = np.searchsorted(stops, hashes)
    keys[owners[(hashes > gaps[1][owners]) & plain[owners]]] |= 1 << 31
    return starts, stops, np.unique(keys, return_inverse=True)[1]


_RANDOM_LABEL = re.compile("[0-9a-f]{20,32}")  # what the parser calls a `[ ]` node
_RUN_ON = re.compile(r"\s<|\n")
_PLACE = re.compile(r"^Parser error [^:]*: ")
# For each syntax: its name, its parser, and the check that its text must pass first.
_DOCUMENTS = {
    "turtle": ("Turtle", RdfFormat.TRIG, checked_turtle),
    "xml": ("RDF/XML", RdfFormat.RDF_XML, plain_xml),
    "json": ("JSON-LD", RdfFormat.JSON_LD, checked_json),
}


def read_document(
    path: Path,
    blocks: Iterator[str],
    language: str,
    blank_prefix: str,
    owl: OwlReader,
    syntax: Syntax,
) -> Iterator[Statements]:
    """Read a syntax that cannot be parsed a line at a time."""
    unnamed: dict[str, int] = {}

    def blank_id(label: str) -> str:
        if _RANDOM_LABEL.fullmatch(label):
            return f"{blank_prefix}[{unnamed.setdefault(label, len(unnamed) + 1)}]"
        return blank_prefix + label

    name, parser, checked = _DOCUMENTS[syntax]
    file = io.BufferedReader(_Encoded(checked(path, blocks)))
    # A strict parser would stop at the first of the bad addresses that Wikidata's editors typed.
    quads = owl.unfold(parse(file, parser, base_iri=RELATIVE, lenient=True))
    try:
        while some := list(islice(quads, BATCH_ROWS)):
            valid = [quad for quad in some if _has_valid_iris(quad, path, syntax)]
            batch = sort_statements(rows_of(valid), language, blank_id)
            batch.dropped[rules.BAD_IRI] += len(some) - len(valid)
            yield batch
        yield owl.finish(blank_id)
    except SyntaxError as error:
        if "remote context" in error.msg:
            raise JoinerError(
                f"{path} gives its @context by an address, and nothing is fetched.\n"
                "Put the context itself in place of the address."
            ) from error
        if syntax == "xml" or not error.lineno:  # The parser does not know the line.
            raise JoinerError(f"{path} is not valid {name}: {error.msg[:200]!r}.") from error
        cause = f"this is not valid {name}: {_PLACE.sub('', error.msg)[:200]!r}"
        raise line_error(path, error.lineno, cause, "Correct the statement") from error
    except MemoryError as error:  # how the parser refuses a term that fills its buffer
        raise JoinerError(f"{path} has a term of over 16 MB.\nClose its quotes.") from error


def _has_valid_iris(quad: Quad, path: Path, syntax: Syntax) -> bool:
    for term in quad.object, quad.predicate, quad.subject:
        if isinstance(term, NamedNode) and not _is_iri(iri := term.value):
            # An IRI that is not closed has swallowed the statements that follow it.
            if syntax == "turtle" and _RUN_ON.search(iri):
                raise JoinerError(
                    f"{path} is not valid Turtle: the IRI {iri[:80]!r} is not closed.\n"
                    "End it with >."
                )
            return False
    return True


@lru_cache(1 << 12)
def _is_iri(text: str) -> bool:
    try:
        NamedNode(text)
    except ValueError:
        return False
    return True


class _Encoded(io.RawIOBase):
    """Blocks of text as the UTF-8 file that the parser wants."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (size := self._block.readinto(buffer)):
            block = next(self._blocks, None)
            if block is None:
                break
            self._block = io.BytesIO(block.encode())
        return size
