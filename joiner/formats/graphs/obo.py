"""The OBO flat file format, versions 1.0 to 1.4.

fastobo refuses a whole file for a definition without references, a tag of the author's own or
OBO 1.0's synonyms. Here only the tags that matter are parsed.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, line_error, lines_of
from joiner.formats.graphs.ontologies import COMPLEX, GENUS, OBSOLETE, Ontologies
from joiner.formats.graphs.statements import BATCH_ROWS, UNTAGGED, Rank, Statements
from joiner.formats.tables.cells import LONGEST_CELL
from joiner.formats.text.hyperlinks import mark_prose

_START = re.compile(r"\A\s*format-version:|^\[(?:Term|Typedef)\]\s*\nid:", re.MULTILINE)
_HEADING = re.compile(r"\[\s*(\w+)\s*\]\s*(?:!.*)?")
_CLAUSE = re.compile(r"([\w-]+)\s*:\s*(.*)")
# Few authors escape the quotes inside a text, so a quote ends it only if what follows could be the
# rest of a clause.
_QUOTED = re.compile(
    r'"((?:[^\\]|\\.)*?)"(?=\s*(?:$|[\[{!]|(?:EXACT|BROAD|NARROW|RELATED)\b|\w+\s*(?:\[|$)))(.*)'
)
_TRAILER = re.compile(r"\s(?:!|\{\s*[\w:]+\s*=).*")  # qualifiers and a comment
_ID_TRAILER = re.compile(r"(?<!\\)[!{].*")
_QUALIFIER = re.compile(r'[{,]\s*([\w:]+)\s*=\s*(?:"((?:[^"\\]|\\.)*+)"|([^\s,}]*))')
_SCOPE = re.compile(r"\s*(EXACT|BROAD|NARROW)\b", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(.)")
_LINKS = ("is_a", "instance_of", "relationship", "intersection_of")
_SYNONYMS = {
    "synonym": Rank.RELATED,  # unless a scope follows its text
    "exact_synonym": Rank.ALIAS,
    "related_synonym": Rank.RELATED,
    "broad_synonym": Rank.BROAD,
    "narrow_synonym": Rank.NARROW,
}


class _Clause(NamedTuple):
    path: Path
    line: int
    tag: str
    value: str

    def error(self, cause: str) -> JoinerError:
        return line_error(self.path, self.line, cause, "Correct the line")

    def ids(self, *counts: int) -> list[str]:
        ids = list(map(_unescape, _ID_TRAILER.sub("", self.value).split()))
        if counts and len(ids) not in counts:
            wanted = "a relation and an id" if 2 in counts else "one id"
            raise self.error(f"{self.tag} takes {wanted}, not {self.value[:80]!r}")
        return ids

    def plain(self) -> str:
        return _unescape(_TRAILER.sub("", self.value)).strip()

    def is_true(self) -> bool:
        return self.plain().lower() == "true"

    def qualifiers(self) -> dict[str, str]:
        trailer = _ID_TRAILER.search(self.value)
        if not trailer or trailer[0].startswith("!"):
            return {}
        return {key: quoted or bare for key, quoted, bare in _QUALIFIER.findall(trailer[0])}

    def quoted(self) -> tuple[str, str]:
        """Return the text, and what follows it."""
        if not self.value.startswith('"'):
            return self.plain(), ""
        if not (match := _QUOTED.fullmatch(self.value)):
            raise self.error("the quoted text is not closed on its line")
        return _unescape(match[1]), match[2]


def is_obo(path: Path, head: str) -> bool:
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    return ".obo" in suffixes or bool(_START.search(head[: 1 << 16]))


def read_obo(
    path: Path, blocks: Iterable[TextBlock], ontologies: Ontologies
) -> Iterator[Statements]:
    ontologies.short_ids = True
    triples: list[str] = []
    batch = Statements(triples)
    for kind, line, clauses in _stanzas(path, blocks):
        if kind not in ("term", "instance", "typedef"):
            batch.dropped["OBO stanzas of unknown kinds"] += bool(kind)
            continue
        ids = [clause.ids(1)[0] for clause in clauses if clause.tag == "id"]
        if len(ids) != 1:
            cause = f"this stanza has {len(ids)} ids"
            raise line_error(path, line, cause, "Give each term a [Term] line and one id")
        if kind == "typedef":
            _add_relation(ids[0], clauses, batch, ontologies)
        elif any(c.tag == "is_obsolete" and c.is_true() for c in clauses):
            batch.dropped[OBSOLETE] += ids[0] not in ontologies.obsolete
            ontologies.obsolete.add(ids[0])
            for clause in clauses:
                if clause.tag == "replaced_by":
                    ontologies.replaced_by += ((ids[0], new) for new in clause.ids()[:1])
                elif clause.tag == "alt_id":
                    _add_clause(ids[0], clause, batch, triples, ontologies)
        else:
            if kind == "term":
                ontologies.classes.add(ids[0])
            # A definition comes before a comment.
            for clause in sorted(clauses, key=lambda clause: clause.tag == "comment"):
                _add_clause(ids[0], clause, batch, triples, ontologies)
        if len(triples) + len(batch.names) > BATCH_ROWS:
            yield batch
            batch = Statements(triples := [])
    yield batch


def _stanzas(path: Path, blocks: Iterable[TextBlock]) -> Iterator[tuple[str, int, list[_Clause]]]:
    """Yield the kind, first line and clauses of each. The header has no kind."""
    kind, start = "", 1
    clauses: list[_Clause] = []
    for number, written in lines_of(blocks):
        if not (line := written.strip()) or line[0] in "!#":
            continue
        if len(line) > LONGEST_CELL:
            cause = f"this line is over {LONGEST_CELL:,} characters long"
            raise line_error(path, number, cause, "Shorten it")
        if heading := _HEADING.fullmatch(line):
            yield kind, start, clauses
            kind, start, clauses = heading[1].lower(), number, []
        elif clause := _CLAUSE.fullmatch(line):
            clauses.append(_Clause(path, number, clause[1].lower(), clause[2]))
        else:
            cause = f"{line[:80]!r} is not OBO"
            raise line_error(path, number, cause, "Write [Term], or a tag, a colon and a value")
    yield kind, start, clauses


def _add_relation(
    key: str, clauses: list[_Clause], batch: Statements, ontologies: Ontologies
) -> None:
    own = Statements()
    for clause in clauses:
        if clause.tag in ("name", "def", *_SYNONYMS):
            _add_clause(key, clause, own, [], ontologies)
        if clause.tag == "name" and ":" in key:
            ontologies.relations.setdefault(key, clause.plain())
        elif clause.tag == "xref" and ":" not in key and clause.value.startswith(("BFO:", "RO:")):
            ontologies.relations[clause.ids()[0]] = key  # its id in OWL
        elif clause.tag == "is_metadata_tag" and clause.is_true():
            ontologies.annotations.add(key)
    batch.relation_texts += own.names
    batch.relation_texts += ((key, Rank.DEFINITION, text) for _, text in own.descriptions)


def _is_asserted(qualifiers: dict[str, str]) -> bool:
    """Say whether a link holds. One that says "only", "at most" or "in some context" need not."""
    if "gci_relation" in qualifiers:
        return False
    if qualifiers.get("all_some") == "true":
        return True
    if least := qualifiers.get("cardinality") or qualifiers.get("minCardinality"):
        return least != "0"
    return "maxCardinality" not in qualifiers and qualifiers.get("all_only") != "true"


def _add_clause(
    term: str, clause: _Clause, batch: Statements, triples: list[str], ontologies: Ontologies
) -> None:
    tag = clause.tag
    if tag == "name":
        batch.names.append((term, Rank.LABEL + UNTAGGED, clause.plain()))
    elif tag == "def":
        batch.descriptions.append((term, mark_prose(clause.quoted()[0])))
    elif tag == "comment":
        batch.descriptions.append((term, mark_prose(clause.plain())))
    elif tag in _SYNONYMS:
        text, rest = clause.quoted()
        scope = _SCOPE.match(rest)
        rank = _SYNONYMS[f"{scope[1].lower()}_synonym" if scope else tag]
        batch.names.append((term, rank + UNTAGGED, text))
    elif tag == "alt_id":
        ontologies.alt_ids += ((old, term) for old in clause.ids()[:1])
    elif tag == "union_of" or (tag in _LINKS and not _is_asserted(clause.qualifiers())):
        batch.dropped[COMPLEX] += 1
    elif tag == "is_a":
        (parent,) = clause.ids(1)
        ontologies.parents.append((term, parent))
        triples += term, tag, parent
    elif tag == "instance_of":
        triples += term, tag, *clause.ids(1)
    elif tag == "relationship":
        triples += term, *clause.ids(2)
    elif tag == "intersection_of":
        if len(ids := clause.ids(1, 2)) == 1:
            ontologies.genera.append((term, ids[0]))
        triples += term, *[GENUS, *ids][-2:]
    elif tag == "property_value" and len(ids := clause.ids()) == 2 and ids[1][0] != '"':
        ontologies.annotations.add(ids[0])
        triples += term, *ids


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: " " if match[1] in "ntW" else match[1], text)
