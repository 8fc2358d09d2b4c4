"""Which word, entity or relation a user means. Every command finds its terms by these rules."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from joiner.base.words import QUALIFIER, Tokeniser, normalise, unhyphenated
from joiner.store.dataset import ENTITIES, RELATIONS, SYNONYMS, WORDS, NumberedFolder, Table
from joiner.store.ids import OBO_RELATIONS, id_of_cell, local_names, obo_id

_SCANS = 30  # This many scans of a list cost about as much as building its index.
_LEAST_SIMILARITY = 60  # Out of 100. A suggestion that is less similar would not help.
_MOST_CLOSE = 10
# What a user of OWL may type for the relations that a dataset calls by their OBO names.
_OBO_NAMES = {key.casefold(): name for key, name in OBO_RELATIONS.items()} | {
    "subclassof": "is_a",
    "rdfs:subclassof": "is_a",
    "rdf:type": "instance_of",
}
_ID_MARK = re.compile(r"[\d:/]")  # A text without one is not worth indexing all the ids for.
_PAGE_ADDRESS = re.compile(r"<?https?://[^/]+/wiki/([^#>]+)(?:#[^>]*)?>?")


def loosely(text: str) -> str:
    """Drop the differences that people do not type: case, underscores and Unicode forms."""
    return normalise(text).replace("İ", "i").casefold().replace("_", " ")


class Spellings:
    """Finds a text in a long list. It builds an index only once it has been searched often."""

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
        """Return the similarity and the place of the items that resemble `text` most."""
        from rapidfuzz import fuzz, process

        found = process.extract(
            text, self.items, scorer=fuzz.ratio, score_cutoff=_LEAST_SIMILARITY, limit=_MOST_CLOSE
        )
        return [(similarity, place) for _, similarity, place in found]

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for place, item in enumerate(self.items):
            index.setdefault(item, []).append(place)
        return index


class WordIndex(Spellings):
    """`foreign` keys are another program's, and so may not be spelled by our rules."""

    def __init__(
        self, words: list[str], tokeniser: Tokeniser, lowercase: bool = True, foreign: bool = False
    ) -> None:
        super().__init__(words)
        self._word_for, self._lowercase, self._foreign = tokeniser.word_for, lowercase, foreign

    def row(self, term: str) -> int | None:
        """Take a term as it is written, or else as a corpus would be tokenised."""
        word = self._word_for(term, self._lowercase)
        cased, loose = self._word_for(term, lowercase=False), unhyphenated(word)
        ways = term, "_".join(term.split()), cased, word, loose
        rows = next(filter(None, map(self.find, dict.fromkeys(ways))), None)
        return rows[0] if rows else self._respelled.get(loose) if word else None

    @cached_property
    def _respelled(self) -> dict[str, int]:
        """Map other spellings to rows. Where keys share one, the first and commonest key wins."""
        rows: dict[str, int] = {}
        for row, key in enumerate(self.items):
            if self._foreign and not (key.isascii() and key.isalnum() and key.islower()):
                rows.setdefault(unhyphenated(self._word_for(key, lowercase=True)), row)
            elif "-" in key:
                rows.setdefault(unhyphenated(key), row)
        return rows


class EntityIndex:
    """Finds ids: those of entities, or of relations. `merged_ids` is as a dataset stores it."""

    def __init__(self, ids: Sequence[str], merged_ids: Sequence[str] = ()) -> None:
        self.ids, self._merged_ids = ids, merged_ids

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.ids)}

    def find(self, written: str) -> int | None:
        """Return the one with this id, or else with another spelling or an old id of it."""
        number = self.numbers.get(written)
        return self._by_rdf_id.get(obo_id(id_of_cell(written))) if number is None else number

    @cached_property
    def _by_rdf_id(self) -> dict[str, int]:
        keys = chain(_cells(self._merged_ids), enumerate(self.ids))
        return {obo_id(id_of_cell(key)): number for number, key in keys}


class Lookup:
    """The terms of one dataset or run."""

    def __init__(self, folder: NumberedFolder) -> None:
        self._folder = folder

    @cached_property
    def words(self) -> WordIndex:
        folder = self._folder
        return WordIndex(folder.keys(WORDS), folder.tokeniser, folder.source.settings.lowercase)

    @cached_property
    def ids(self) -> Spellings:
        return Spellings(self._folder.keys(ENTITIES))

    @cached_property
    def by_id(self) -> EntityIndex:
        return EntityIndex(self.ids.items, self._folder.merged_ids)

    def entities(self, text: str) -> list[int]:
        """Return the entity with this id or page, or else those with this name or alias.

        Old ids, inexact synonyms and the local names of IRIs are tried last.
        """
        if not text:
            return []
        if rows := self.ids.find(text) or self.ids.find(id_of_cell(text)):
            return rows
        if (address := _PAGE_ADDRESS.fullmatch(text)) and (rows := self._with_page(address[1])):
            return rows
        rows, loose = self.named(text), self._tidy(text)
        if len(rows) > 1:
            exact = [row for row in rows if text in self._folder.names[row].split("\t")]
            return exact if len(exact) == 1 else rows
        rows = rows or self._loose_ids.find(loose) or self._owners_of(self._bare_names.find(loose))
        rows = rows or [row for row in [self.by_id.find(text)] if row is not None]
        rows = rows or list(self._other_terms.get(loose, ()))
        return rows or list(self._local_names.get(loose.replace(":", " "), ()))

    def with_id(self, text: str) -> list[int]:
        """Return the entity with this id, which may be an old one or be in other capitals."""
        rows = self.ids.find(text)
        if rows or " " in text or not _ID_MARK.search(text):
            return rows
        row = self.by_id.find(text)
        return self._loose_ids.find(self._tidy(text)) if row is None else [row]

    def named(self, text: str) -> list[int]:
        return self._owners_of(
            self._names.find(self._tidy(text)) or self._names.find(self._loosely(text))
        )

    def relations(self, text: str) -> list[int]:
        """Return the relation with this id, or else those that have it as a part, or as a name."""
        row, loose, part = (
            self._relations.find(text.strip()),
            self._loose_relations,
            self._tidy(text),
        )
        if row is None and (obo_name := _OBO_NAMES.get(obo_id(id_of_cell(text)).casefold())):
            row = self._relations.numbers.get(obo_name) if not loose.find(part) else None
        if row is not None:
            return [row]
        rows = loose.find(part) or [row for row, key in enumerate(loose.items) if part in key]
        keys = enumerate(self._folder.keys(RELATIONS))
        rows = rows or [row for row, key in keys if OBO_RELATIONS.get(obo_id(key)) == text.strip()]
        return rows or self._relation_names.find(part)

    def close_to(self, text: str, tables: Sequence[Table]) -> list[str]:
        """Return the ids and the relations that resemble a text, the most similar first."""
        folder, loose = self._folder, self._tidy(text)
        close: list[tuple[float, str]] = []
        if ENTITIES in tables:
            found = self._loose_ids.close_to(loose)
            close += [(similarity, self.ids.items[row]) for similarity, row in found]
        if RELATIONS in tables:
            ends = Spellings([re.split("[/#:]", key)[-1] for key in self._loose_relations.items])
            found = self._loose_relations.close_to(loose) + ends.close_to(loose)
            close += [(similarity, folder.keys(RELATIONS)[row]) for similarity, row in found]
            found = self._relation_names.close_to(loose)
            close += [(similarity, folder.name(RELATIONS, row)) for similarity, row in found]
        return list(dict.fromkeys(text for _, text in sorted(close, key=lambda pair: -pair[0])))

    def _with_page(self, path: str) -> list[int]:
        # A browser leaves a title's own question mark escaped, so a bare one starts a query.
        titles = (_page_key(unquote(written)) for written in (path, path.partition("?")[0]))
        return next(filter(None, map(self._pages.get, titles)), [])

    @cached_property
    def _pages(self) -> dict[str, list[int]]:
        """Map page titles to entities. If no titles are stored, names are used instead."""
        pages: dict[str, list[int]] = {}
        for row, titles in enumerate(self._folder.pages or self._folder.names):
            for title in set(map(_page_key, titles.split("\t"))) - {""}:
                pages.setdefault(title, []).append(row)
        return pages

    def _loosely(self, text: str) -> str:
        """Turkish names hold foreign words too, so I may be the capital of either ı or i."""
        return loosely(text).replace("ı", "i") if self._folder.tokeniser.turkic else loosely(text)

    def _tidy(self, text: str) -> str:
        return " ".join(self._loosely(text).split())

    def _owners_of(self, places: list[int]) -> list[int]:
        return list(dict.fromkeys(self._owners[places].tolist())) if places else []

    @cached_property
    def _loose_ids(self) -> Spellings:
        return Spellings(self._loosely("\n".join(self.ids.items)).split("\n"))

    @cached_property
    def _relations(self) -> EntityIndex:
        return EntityIndex(self._folder.keys(RELATIONS))

    @cached_property
    def _loose_relations(self) -> Spellings:
        return Spellings([self._loosely(key) for key in self._folder.keys(RELATIONS)])

    @cached_property
    def _relation_names(self) -> Spellings:
        rows = range(self._folder.sizes.relations)
        return Spellings([self._tidy(self._folder.name(RELATIONS, row)) for row in rows])

    @cached_property
    def _names(self) -> Spellings:
        """Every name and alias, entity by entity."""
        return Spellings(self._loosely("\t".join(self._folder.names)).split("\t"))

    @cached_property
    def _other_terms(self) -> dict[str, dict[int, None]]:
        """Map old ids and inexact synonyms, loosely spelled, to their entities."""
        found: dict[str, dict[int, None]] = {}
        for lines in self._folder.merged_ids, *map(self._folder.synonyms, SYNONYMS):
            for row, text in _cells(lines):
                found.setdefault(self._loosely(text), {})[row] = None
        return found

    @cached_property
    def _local_names(self) -> dict[str, list[int]]:
        """Map the local names of IRIs to their entities, with `MA_1` and `MA:1` spelled alike."""
        found: dict[str, list[int]] = {}
        for row, name in local_names(self.ids.items).items():
            found.setdefault(self._tidy(name).replace(":", " "), []).append(row)
        return found

    @cached_property
    def _bare_names(self) -> Spellings:
        """Every name and alias without its qualifier: "Titanic" for "Titanic (1997 film)"."""
        return Spellings(QUALIFIER.sub("", "\n".join(self._names.items)).split("\n"))

    @cached_property
    def _owners(self) -> NDArray[np.intp]:
        """The entity of each of `_names`."""
        codes = np.frombuffer(("\n" + "\n".join(self._folder.names)).encode(), np.uint8)
        separators = codes[(codes == ord("\n")) | (codes == ord("\t"))]
        return np.asarray(np.cumsum(separators == ord("\n")) - 1)


def _cells(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    return ((row, cell) for row, line in enumerate(lines) if line for cell in line.split("\t"))


def _page_key(title: str) -> str:
    title = unicodedata.normalize("NFC", " ".join(title.replace("_", " ").split()))
    return title[:1].upper() + title[1:]
