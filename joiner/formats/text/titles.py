"""MediaWiki's rules for when two titles name the same page."""

import html
import re
import unicodedata
import weakref
from collections.abc import Iterator, Mapping
from html.entities import html5
from tempfile import SpooledTemporaryFile

from joiner.base.words import QUALIFIER

LONGEST_CHAIN = 5  # redirects in a row

ESCAPE = re.compile(r"&#?\w{1,32};")  # `html.unescape` alone would find one in "Rock&region"
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")
_IN_MEMORY = 1 << 22  # bytes of redirects; the rest wait on disk


def canonical_title(title: str) -> str:
    """Spell a title as its page does: ` new_York#History` is `New York`."""
    return _capitalised(_tidied(title))


def unqualified(title: str) -> tuple[str, str, str]:
    """Return a title, and its forms without a qualifier in brackets or after a comma."""
    bare = QUALIFIER.sub("", title)
    return title, bare, bare.partition(", ")[0]


def unescape(title: str) -> str:
    return ESCAPE.sub(_decoded, title) if "&" in title else title


def _decoded(escape: re.Match[str]) -> str:
    return html.unescape(escape[0]) if escape[0][1] == "#" else html5.get(escape[0][1:], escape[0])


def _tidied(title: str) -> str:
    title = unescape(title)
    if not title.isascii():
        title = unicodedata.normalize("NFC", _DIRECTION_MARKS.sub("", title))
    return " ".join(title.partition("#")[0].replace("_", " ").split()).lstrip(": ")


def _capitalised(title: str) -> str:
    capital = title[:1].upper()
    return capital + title[1:] if len(capital) == 1 else title  # ß is not the page SS


class Redirects:
    """Finds the titles that redirect to `pages`, which maps canonical titles to entities.

    A redirect may matter only because of a later one, and Wikipedia has millions. So they wait in a
    temporary file, and only those that reach an entity are kept in memory.
    """

    def __init__(self, pages: Mapping[str, int] | None) -> None:
        self._pages = pages or {}
        self._case_sensitive = False
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, title: str, target: str, case_sensitive: bool = False) -> None:
        if self._pages:
            self._case_sensitive |= case_sensitive
            self._file.write(f"{_tidied(title)}\t{_tidied(target)}\n".encode())

    def add_case_sensitive_page(self, title: str) -> None:
        """Note a page of a wiki in which `polish` and `Polish` may both exist."""
        self.add(title, title, case_sensitive=True)

    def resolved(self) -> dict[str, int]:
        """Return `pages` and the titles that lead to them. One of `pages` keeps its own entity."""
        pages = dict(self._pages)
        ambiguous = self._ambiguous(pages)
        for _ in range(LONGEST_CHAIN):
            found = {
                title: pages[page]
                for title, target in self._rows()
                if (page := _capitalised(target)) in pages
                and title not in pages
                and page not in ambiguous
            }
            if not found:
                break
            pages |= found
            ambiguous |= self._ambiguous(found)
        return {title: entity for title, entity in pages.items() if title not in ambiguous}

    def _ambiguous(self, titles: Mapping[str, int]) -> set[str]:
        """Return the titles that lead to one page with a capital, and to another without."""
        if not self._case_sensitive:
            return set()
        first: dict[str, str] = {}
        return {
            title
            for title, target in self._rows()
            if title in titles and first.setdefault(title, target) != target
        }

    def _rows(self) -> Iterator[tuple[str, str]]:
        """Yield each canonical title, and its target as written."""
        self._file.seek(0)
        for line in self._file:
            title, _, target = line[:-1].decode().partition("\t")
            yield _capitalised(title), target
