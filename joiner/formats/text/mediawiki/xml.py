"""The XML of an export, in any version of its schema, as a stream of pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NoReturn
from xml.parsers import expat

from joiner.base.files import line_error
from joiner.formats.text.mediawiki.site import Site

LARGEST_PAGE = 32_000_000  # bytes of XML in one revision; Wikipedia allows 2 MB of text
DEEPEST_ELEMENT = 32  # the schema needs 5

_BLOCK = 1 << 18
_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xff\xfe"
_PROLOGUE = re.compile(rb"(?>(?:\s|<\?.*?\?>|<!--.*?-->)*)", re.DOTALL)
_ROOT = re.compile(rb"<(?:!DOCTYPE\s+)?(?:\w+:)?mediawiki[\s>/\[]")
_FIELDS = {
    "/siteinfo/case",
    "/siteinfo/namespaces/namespace",
    "/page/title",
    "/page/ns",
    "/page/revision/model",
    "/page/revision/text",
}
_RECORDS = {"/siteinfo", "/page", "/page/revision", "/page/upload", "/logitem"}
_AGAIN = "Download or export the dump again"


@dataclass
class WikiPage:
    site: Site
    title: str = ""
    namespace: str | None = None  # schemas before 0.6 have none
    # The redirect's target. Schemas before 0.6 leave it empty, and those before 0.4 omit it.
    redirect: str | None = None
    model: str = "wikitext"
    text: str = ""


def is_dump(head: bytes) -> bool:
    head = head.replace(b"\0", b"").lstrip(_BYTE_ORDER_MARKS)  # XML may be UTF-16
    head = _PROLOGUE.sub(b"", head, count=1)
    find = _ROOT.search if head.startswith(b"<!DOCTYPE") else _ROOT.match
    return bool(find(head))


def read_pages(file: BinaryIO, path: Path) -> Iterator[WikiPage]:
    """Yield each page, with the text of its last revision."""
    export = _Export(path)
    while block := file.read(_BLOCK):
        yield from export.feed(block)
    yield from export.feed(b"")


class _Export:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._places: list[str] = []  # the path of each open element, from below the root
        self._attributes: dict[str, str] = {}
        self._characters: list[str] = []
        self._bytes_fed = self._record_start = 0
        self._language = "en"
        self._case_sensitive = False
        self._namespaces: dict[str, str] = {}
        self._page: WikiPage | None = None
        self._finished: list[WikiPage] = []

    @cached_property
    def _site(self) -> Site:
        return Site.create(self._language, self._namespaces, self._case_sensitive)

    def feed(self, block: bytes) -> list[WikiPage]:
        """Return the pages that end in this block. An empty block ends the file."""
        try:
            self._parser.Parse(block, not block)
        except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: its encoding
            if not block:
                self._fail("the dump is cut short", _AGAIN)
            if not self._places and self._record_start:
                self._fail("there is more after </mediawiki>", "Give each dump a file of its own")
            cause = str(error).partition(": line ")[0]
            self._fail(f"bad XML in column {self._parser.ErrorColumnNumber + 1}: {cause}", _AGAIN)
        self._bytes_fed += len(block)
        self._check_size(self._bytes_fed)
        finished, self._finished = self._finished, []
        return finished

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if not self._places:
            self._language = attributes.get("xml:lang", "en")
            self._places.append("")
            return
        if len(self._places) == DEEPEST_ELEMENT:
            self._fail(f"XML elements are nested over {DEEPEST_ELEMENT} deep", _AGAIN)
        if self._places[-1] in _FIELDS:
            self._fail(f"the tag <{name[:40]}> is not escaped", "Write < as &lt; in a page's text")
        place = f"{self._places[-1]}/{name.rpartition(':')[2]}"
        self._places.append(place)
        if place in _FIELDS:
            self._attributes, self._characters = attributes, []
            self._parser.CharacterDataHandler = self._characters.append
        elif place == "/page":
            self._page = WikiPage(self._site)
        elif place == "/page/redirect" and self._page:
            self._page.redirect = attributes.get("title", "")

    def _end(self, name: str) -> None:
        place = self._places.pop()
        if place in _FIELDS:
            self._parser.CharacterDataHandler = None
            self._keep(place.rpartition("/")[2], "".join(self._characters))
        elif place in _RECORDS:
            self._check_size(self._parser.CurrentByteIndex)
            self._record_start = self._parser.CurrentByteIndex
            if place == "/page" and self._page:
                self._finished.append(self._page)
                self._page = None

    def _keep(self, field: str, value: str) -> None:
        if field == "case":
            self._case_sensitive = value.strip() == "case-sensitive"
        elif field == "namespace":
            key = self._attributes.get("key", "")
            if key != "0":
                self._namespaces[value] = key
            elif "case" in self._attributes:
                self._case_sensitive = self._attributes["case"] == "case-sensitive"
        elif page := self._page:
            if field == "title":
                page.title = value.strip()
            elif field == "ns":
                page.namespace = value.strip()
            elif field == "model":
                page.model = value.strip()
            elif "deleted" not in self._attributes:
                page.text = value

    def _check_size(self, position: int) -> None:
        if position - self._record_start > LARGEST_PAGE:
            self._fail(f"a page is over {LARGEST_PAGE:,} bytes long", "Export the wiki without it")

    def _refuse_doctype(self, *_: object) -> None:
        """Refuse a DTD, since its XML entities could expand without limit or name other files."""
        self._fail(
            "a DTD or entity declaration is not allowed",
            "MediaWiki writes none: remove the <!DOCTYPE>, or export the dump again",
        )

    def _fail(self, cause: str, advice: str) -> NoReturn:
        if self._page and self._page.title:
            cause += f", in the page {self._page.title[:80]!r}"
        raise line_error(self._path, self._parser.CurrentLineNumber, cause, advice)
