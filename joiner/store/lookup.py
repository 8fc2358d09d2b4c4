"""Which word, entity or relation a user means."""

import difflib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.errors import JoinerError
from joiner.base.ids import id_of_cell
from joiner.base.tokeniser import normalise, word_for
from joiner.store.run import ENTITIES, KINDS, RELATIONS, WORDS


class BadQuery(JoinerError):
    """One query cannot be answered, though others may be."""


class Term(NamedTuple):
    table: str  # WORDS or ENTITIES
    row: int


_SCANS = 30  # cost about as much as building an index
_SHORTLIST = 300
_LIKE_ENOUGH = 0.6


def loosely(text: str) -> str:
    """Drop the differences that people do not type: case, underscores and Unicode forms."""
    return normalise(text).replace("İ", "i").casefold().replace("_", " ")


class Spellings:
    def __init__(self, items: list[str]) -> None:
        self.items = items
        self._searches = 0

    def find(self, text: str) -> list[int]:
        """Return every place that holds `text`."""
        self._searches += 1
        if self._searches > _SCANS:
            return self._index.get(text, [])
        places = [-1]
        with suppress(ValueError):
            while True:
                places.append(self.items.index(text, places[-1] + 1))
        return places[1:]

    def close_to(self, text: str) -> list[tuple[float, int]]:
        """Return the likeness, up to 1, and the place of the items that resemble `text`."""
        if not self.items:
            return []
        pairs, starts = self._letter_pairs
        own = _pairs(f"\n{text}\n")
        wanted = np.zeros(1 << 16, np.int32)
        wanted[own] = 1
        shared = np.minimum(np.add.reduceat(wanted[pairs], starts), len(own))
        overlap = shared / (np.diff(starts, append=len(pairs)) + len(own))
        shortlist = np.argsort(-overlap, kind="stable")[:_SHORTLIST].tolist()
        matcher, found = difflib.SequenceMatcher(b=text), []
        for place in shortlist:
            matcher.set_seq1(self.items[place])
            if matcher.quick_ratio() >= _LIKE_ENOUGH and matcher.ratio() >= _LIKE_ENOUGH:
                found.append((matcher.ratio(), place))
        return found

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for place, item in enumerate(self.items):
            index.setdefault(item, []).append(place)
        return index

    @cached_property
    def _letter_pairs(self) -> tuple[NDArray[np.uint16], NDArray[np.intp]]:
        """Every pair of neighbouring bytes, and where each item's pairs start."""
        pairs = _pairs("\n" + "\n".join(self.items) + "\n")
        return pairs, np.flatnonzero(pairs >> 8 == ord("\n"))


def _pairs(text: str) -> NDArray[np.uint16]:
    codes = np.frombuffer(text.encode(errors="replace"), np.uint8).astype(np.uint16)
    return np.asarray(codes[:-1] << 8 | codes[1:], np.uint16)


_PREFIXES = {"word": WORDS, "entity": ENTITIES}
_LISTED, _SUGGESTED = 20, 5
_SUGGESTED_UP_TO = 200  # characters; comparing two texts takes quadratic time
_QUALIFIER = re.compile(r" \([^()\n]*\)$", re.MULTILINE)


class Terms:
    def __init__(self, contents: Any, note: Callable[[str], None] | None = None) -> None:
        self.contents, self.note = contents, note
        self.suggesting = True

    def find(self, text: str, prefer: str = WORDS) -> Term:
        """Return the term in the preferred table, or else in the other. A prefix names one."""
        text, tables = self._split(text.strip(), prefer)
        for table in tables:
            rows = self._word(text) if table == WORDS else self._entities(text)
            if len(rows) > 1:
                listed = _listed(
                    [self._label(row) + self._company(row) for row in rows[:_LISTED]], len(rows)
                )
                cause = f"{_quoted(text)} names {len(rows):,} entities. Give the id of one"
                raise BadQuery(f"{cause}:\n{listed}")
            if rows:
                if table == WORDS and len(tables) > 1:
                    self._note_word(text, prefer)
                return Term(table, rows[0])
        kinds = " or ".join(KINDS[table] for table in tables)
        raise BadQuery(f"There is no {kinds} {_quoted(text)}.{self._advice(text, tables)}")

    def relation(self, text: str) -> int:
        """Return the relation with this id, or else the only one that has it as a part."""
        ids, loose, part = self.contents.keys(RELATIONS), self._loose_relations, _loose(text)
        rows = self._relations.find(text.strip()) or loose.find(part)
        rows = rows or self._relations.find(id_of_cell(text.strip()))
        rows = rows or [row for row, key in enumerate(loose.items) if part in key]
        if len(rows) == 1:
            return rows[0]
        if rows:
            listed = _listed([ids[row] for row in rows[:_LISTED]], len(rows))
            cause = f"{_quoted(text)} is part of {len(rows):,} relations. Give more of one"
            raise BadQuery(f"{cause}:\n{listed}")
        close: list[tuple[float, int]] = []
        if self.suggesting and len(part) <= _SUGGESTED_UP_TO:
            ends = Spellings([re.split("[/#:]", key)[-1] for key in loose.items])
            close = loose.close_to(part) + ends.close_to(part)
        advice = _suggestion([(likeness, ids[row]) for likeness, row in close])
        advice = advice or f"\nThey are listed in {self.contents.path / 'relations.txt'}."
        raise BadQuery(f"There is no relation {_quoted(text)}.{advice}")

    def _split(self, text: str, prefer: str) -> tuple[str, list[str]]:
        """Return the term without its prefix, and the tables to look in."""
        contents = self.contents
        prefix, colon, rest = text.partition(":")
        table = _PREFIXES.get(prefix.lower()) if colon else None
        is_id = contents.has(ENTITIES) and bool(self._ids.find(text))
        if table and not is_id:
            if not contents.has(table):
                raise BadQuery(contents.lack(table))
            return rest.strip(), [table]
        order = [prefer, ENTITIES if prefer == WORDS else WORDS]
        # The id Q42 is not the word q42. Apart, though, only the preferred table may be of use.
        if is_id and contents.is_joint and not self._words.find(text):
            order = [ENTITIES]
        return text, [table for table in order if contents.has(table)]

    def _word(self, text: str) -> list[int]:
        lowercase = self.contents.manifest.dataset.settings.lowercase
        return self._words.find(text) or self._words.find(word_for(text, lowercase))

    def _entities(self, text: str) -> list[int]:
        if not text:
            return []
        if rows := self._ids.find(text) or self._ids.find(id_of_cell(text)):
            return rows
        loose = _loose(text)
        rows = self._owners_of(self._names.find(loose) or self._names.find(loosely(text)))
        if len(rows) > 1:
            exact = [row for row in rows if text in self.contents.names[row].split("\t")]
            return exact if len(exact) == 1 else rows
        return rows or self._loose_ids.find(loose) or self._owners_of(self._bare_names.find(loose))

    def _note_word(self, text: str, prefer: str) -> None:
        if self.note and prefer == ENTITIES and self.contents.is_joint:
            self.note(f"No entity is named {_quoted(text)}, so the word stands in for one.")
        elif self.note and prefer == WORDS:
            rows = self._ids.find(text) or self._owners_of(self._names.find(_loose(text)))
            if rows:
                listed = _listed([self._label(row) for row in rows[:_LISTED]], len(rows))
                how = f"Write entity:{text} for" if len(rows) == 1 else "Give an id for one of"
                self.note(f"Taking {_quoted(text)} as a word. {how} {listed}")

    def _advice(self, text: str, tables: Sequence[str]) -> str:
        contents, loose = self.contents, _loose(text)
        close: list[tuple[float, str]] = []
        for table in tables if self.suggesting and len(text) <= _SUGGESTED_UP_TO else ():
            if table == WORDS:
                found = self._words.close_to(loose.replace(" ", "_"))
                close += [(likeness, self._words.items[row]) for likeness, row in found]
                continue
            for likeness, place in self._names.close_to(loose):
                row = int(self._owners[place])
                alias = contents.names[row].split("\t")[place - self._owners.searchsorted(row)]
                close.append((likeness, alias))
            found = self._loose_ids.close_to(loose)
            close += [(likeness, self._ids.items[row]) for likeness, row in found]
        lacks = "".join(f" {contents.lack(t)}" for t in (WORDS, ENTITIES) if not contents.has(t))
        return lacks + _suggestion(close)

    def _label(self, row: int) -> str:
        key, names = self._ids.items[row], self.contents.names[row].split("\t")[:3]
        return f"{key} ({', '.join(names)})" if names[0] else key

    def _company(self, row: int) -> str:
        """Name a few entities that share a triple with this one, to tell it from its namesakes."""
        if not self.suggesting:
            return ""
        ends = self.contents.triples[:, ::2]
        others = dict.fromkeys(ends[:, ::-1][ends == row][:20].tolist())
        names = [self.contents.name(ENTITIES, other) for other in list(others)[:3]]
        return f", linked to {' / '.join(names)}" if names else ""

    def _owners_of(self, places: list[int]) -> list[int]:
        return list(dict.fromkeys(self._owners[places].tolist())) if places else []

    @cached_property
    def _words(self) -> Spellings:
        return Spellings(self.contents.keys(WORDS))

    @cached_property
    def _ids(self) -> Spellings:
        return Spellings(self.contents.keys(ENTITIES))

    @cached_property
    def _loose_ids(self) -> Spellings:
        return Spellings(loosely("\n".join(self._ids.items)).split("\n"))

    @cached_property
    def _relations(self) -> Spellings:
        return Spellings(self.contents.keys(RELATIONS))

    @cached_property
    def _loose_relations(self) -> Spellings:
        return Spellings([loosely(key) for key in self._relations.items])

    @cached_property
    def _names(self) -> Spellings:
        """Every name and alias, entity by entity."""
        return Spellings(loosely("\t".join(self.contents.names)).split("\t"))

    @cached_property
    def _bare_names(self) -> Spellings:
        """The same, with "Titanic (1997 film)" as "Titanic"."""
        return Spellings(_QUALIFIER.sub("", "\n".join(self._names.items)).split("\n"))

    @cached_property
    def _owners(self) -> NDArray[np.intp]:
        """The entity of each of `_names`."""
        codes = np.frombuffer(("\n" + "\n".join(self.contents.names)).encode(), np.uint8)
        separators = codes[(codes == ord("\n")) | (codes == ord("\t"))]
        return np.asarray(np.cumsum(separators == ord("\n")) - 1)


def _loose(text: str) -> str:
    return " ".join(loosely(text).split())


def _quoted(text: str) -> str:
    return repr(text[:80])


def _listed(items: list[str], count: int) -> str:
    more = f"; and {count - len(items):,} more" if count > len(items) else ""
    return "".join(c if c.isprintable() else "\ufffd" for c in "; ".join(items)) + more


def _suggestion(close: list[tuple[float, str]]) -> str:
    texts = list(dict.fromkeys(text for _, text in sorted(close, key=lambda pair: -pair[0])))
    return f"\nClose to it: {_listed(texts[:_SUGGESTED], 0)}" if texts else ""


class EntityIndex:
    def __init__(self, entities: Sequence[str]) -> None:
        self.numbers = {entity: number for number, entity in enumerate(entities)}

    def find(self, written: str) -> int | None:
        """Return the entity with this id, or else with another spelling of the same IRI."""
        number = self.numbers.get(written)
        return self._by_rdf_id.get(id_of_cell(written)) if number is None else number

    @cached_property
    def _by_rdf_id(self) -> dict[str, int]:
        return {id_of_cell(entity): number for entity, number in self.numbers.items()}
