"""KGTK's values. Its edges give labels and descriptions too, and a value's form shows its type."""

import re
from collections.abc import Iterator

from joiner.formats.graphs.languages import tag_of
from joiner.formats.graphs.statements import Rank, Statements
from joiner.formats.text.hyperlinks import mark_prose

_RANKS = {"label": Rank.LABEL, "alias": Rank.ALIAS, "description": Rank.DEFINITION}
_IN_LANGUAGE = re.compile(r"'(.*)'@([A-Za-z]{2,3}(?:-\w+)*)", re.DOTALL)
_ITEM = re.compile(r"(?:[^|\\]|\\.)+", re.DOTALL)  # of a list
_ESCAPE = re.compile(r"\\(.)")
# A text in a language, a date or a place.
_STRUCTURED = re.compile(r"'.*'@[\w-]+|\^[-+]?\d.*|@[-+]?[\d.]+/[-+]?[\d.]+")
# A number, with its tolerance and its unit.
_QUANTITY = re.compile(r"[-+]?[\d.]+(?:[eE][-+]?\d+)?(?:\[.*\])?(?:Q\d+)?")


def from_kgtk(batch: Statements, language: str) -> Statements:
    """Turn edges of labels, aliases and descriptions into texts, and leave out other literals."""
    triples: list[str] = []
    found = Statements(triples, hidden=batch.hidden, dropped=batch.dropped)
    cells = iter(batch.flat_triples())
    texts = [*batch.names, *((key, Rank.DEFINITION, text) for key, text in batch.descriptions)]
    for head, relation, tail in zip(cells, cells, cells, strict=True):
        if relation.casefold() in _RANKS:
            texts.append((head, _RANKS[relation.casefold()], tail))
        # Where the nodes are numbers too, a number is an id.
        elif _STRUCTURED.fullmatch(tail) or (_QUANTITY.fullmatch(tail) and not head[0].isdigit()):
            found.dropped["statements whose value is a literal"] += 1
        else:
            triples += head, relation, tail
    wanted = tag_of(language).partition("-")[0]
    for key, rank, cell in texts:
        for text, tag in _texts_in(cell):
            if tag not in ("", "mul", wanted):
                found.dropped["labels and descriptions in other languages"] += 1
            elif rank == Rank.DEFINITION:
                found.descriptions.append((key, mark_prose(text)))
            else:
                found.names.append((key, rank, text))
    return found


def _texts_in(cell: str) -> Iterator[tuple[str, str]]:
    """Yield each text of a list, with its language if it has one."""
    for item in _ITEM.findall(cell):
        tagged = _IN_LANGUAGE.fullmatch(item)
        text = tagged[1] if tagged else item[1:-1] if item[0] == item[-1] == '"' else item
        text = _ESCAPE.sub(lambda escape: " " if escape[1] in "nrt" else escape[1], text)
        yield text, tagged[2].lower().partition("-")[0] if tagged else ""
