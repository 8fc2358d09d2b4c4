"""Gather the text about each entity, from any source. It waits on disk until all has been read."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from joiner.base.progress import note
from joiner.formats.text.hyperlinks import MARK, without_marks
from joiner.formats.text.titles import canonical_title
from joiner.store.lookup import loosely

# Descriptions are stored whole up to this many bytes in all, since a search must find any part.
MOST_BYTES = 500_000_000
LONGEST = 10_000  # Beyond that, this many characters are stored for an entity.
_LETTER = re.compile(r"\w", re.ASCII)


class Descriptions:
    """The descriptions of each entity, in the order that they were added, with links marked."""

    def __init__(self, scratch: Path) -> None:
        self._path = scratch / "descriptions"
        self._places: dict[int, list[int]] = {}  # of each entity's lines in the file

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, entity: int) -> bool:
        return entity in self._places

    def add(self, texts: Iterable[tuple[int, str]], *, in_corpus: bool = False) -> None:
        """`in_corpus` says that the corpus has these texts already."""
        with self._path.open("ab") as file:
            place, flag = file.tell(), f"{in_corpus:d}"
            for entity, text in texts:
                self._places.setdefault(entity, []).append(place)
                place += file.write(f"{flag}{' '.join(text.split())}\n".encode())

    def add_lead(self, entity: int, lead: str) -> None:
        if entity not in self and without_marks(lead).strip():
            self.add([(entity, lead)], in_corpus=True)

    def store(self, path: Path, names: Sequence[list[str]]) -> Iterator[str]:
        """Write a line for each entity, and in the same pass yield the texts that the corpus lacks.

        Each yielded text starts with the entity's name, so that training ties its words to the
        entity.
        """
        is_too_much = self._path.stat().st_size > MOST_BYTES
        if is_too_much:
            note(
                f"The descriptions exceed {MOST_BYTES / 1e6:,.0f} MB, so only the first "
                f"{LONGEST:,} characters of each are stored and can be searched."
            )
        with self._path.open("rb") as scratch, path.open("wb") as stored:
            for entity, (name, *_) in enumerate(names):
                texts = _distinct_texts(scratch, self._places.get(entity, ()))
                joined = " ".join(texts)
                stored.write(f"{_cut(joined) if is_too_much else joined}\n".encode())
                for plain, line in texts.items():
                    if line[0] == "0":
                        yield line[1:] if _starts_with(plain, name) else f"{name}: {line[1:]}"


def _distinct_texts(file: BinaryIO, places: Iterable[int]) -> dict[str, str]:
    """Return an entity's texts without marks, and the line that holds each."""
    texts: dict[str, str] = {}
    for place in places:
        file.seek(place)
        line = file.readline().decode()
        plain = line[1:-1]
        if MARK in plain:
            plain = " ".join(without_marks(plain).split())
        if plain not in texts or line[0] == "1":
            texts[plain] = line
    # DBpedia's comment is the start of its abstract.
    for text, following in pairwise(sorted(texts)) if len(texts) > 1 else ():
        if following.startswith(f"{text} "):
            del texts[text]
    return texts


def lead_pages(
    names: Sequence[list[str]], pages: Mapping[str, int], described: Descriptions, by_name: bool
) -> dict[str, int]:
    """Return the entity of each page whose lead is wanted.

    If `by_name` is set, an entity with no page takes the one whose title is its name.
    """
    wanted = dict(pages)
    if by_name:
        titles = [name.replace("_", " ") for name, *_ in names]
        counts, with_page = Counter(titles), set(pages.values())
        for entity, title in enumerate(titles):
            if counts[title] == 1 and entity not in with_page and title == canonical_title(title):
                wanted.setdefault(title, entity)
    return {title: entity for title, entity in wanted.items() if entity not in described}


def _starts_with(text: str, name: str) -> bool:
    start, name = loosely(text[: 2 * len(name) + 1]), loosely(name)
    return start.startswith(name) and not _LETTER.match(start, len(name))


def _cut(text: str) -> str:
    if len(text) <= LONGEST:
        return text
    gap = text.rfind(" ", LONGEST - 100, LONGEST + 1)  # some scripts have none
    return text[: gap if gap > 0 else LONGEST]
