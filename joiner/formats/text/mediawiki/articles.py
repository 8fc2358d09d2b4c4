"""Sort a dump's pages into articles, redirects and the rest."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from joiner.formats.text.leads import Leads
from joiner.formats.text.mediawiki.disambiguation import Disambiguation
from joiner.formats.text.mediawiki.site import REDIRECT_WORDS, Site, name_key
from joiner.formats.text.mediawiki.wikitext import clean
from joiner.formats.text.mediawiki.xml import WikiPage, read_pages
from joiner.formats.text.openings import opening
from joiner.formats.text.titles import Redirects

_REDIRECT = re.compile(r"\s*+[#＃]([^\s:\[]++)\s*+:?\s*+\[\[([^\[\]|\n]++)[|\]]")
_FIRST_LINK = re.compile(r"\[\[([^\[\]|\n]++)[|\]]")


@dataclass(frozen=True)
class Articles:
    site: Site
    wikitexts: list[str]
    titles: list[str]

    def text(self) -> str:
        """Return a line for each paragraph, heading and list item, with its links marked."""
        return "".join(clean(wikitext, self.site) for wikitext in self.wikitexts)

    def documents(self) -> str:
        """Return the same, with an opening line before each article."""
        pages = zip(self.titles, self.wikitexts, strict=True)
        return "".join(opening(title, title) + clean(text, self.site) for title, text in pages)


def read_dump(
    file: BinaryIO,
    path: Path,
    size: int,
    redirects: Redirects,
    dropped: Counter[str],
    leads: Leads,
    wikis: dict[str, Disambiguation],
) -> Iterator[Articles]:
    """Yield the articles, about `size` characters at a time, and count the other pages.

    `wikis` carries what is learnt of each wiki from one part of its dump to the next.
    """
    held: list[str] = []
    titles: list[str] = []
    length = 0
    for page in read_pages(file, path):
        if (wiki := page.site.language) not in wikis:
            wikis[wiki] = Disambiguation(wiki)
        if reason := _sort(page, redirects, wikis[wiki]):
            dropped[reason] += 1
            continue
        leads.add_page(page)
        held.append(page.text)
        titles.append(page.title)
        length += len(page.text)
        if length >= size:
            yield Articles(page.site, held, titles)
            held, titles, length = [], [], 0
    if held:
        yield Articles(page.site, held, titles)


def _sort(page: WikiPage, redirects: Redirects, disambiguation: Disambiguation) -> str | None:
    """Record a page in `redirects`. If it is not an article, return the reason to leave it out."""
    if not _in_main_namespace(page):
        disambiguation.learn(page, _redirect_target(page))
        return "pages in other namespaces"
    if (target := _redirect_target(page)) is not None:
        redirects.add(page.title, target, page.site.case_sensitive)
        return "redirect pages"
    if page.site.case_sensitive:
        redirects.add_case_sensitive_page(page.title)
    if page.model != "wikitext":
        return "pages that are not wikitext"
    if not page.text or page.text.isspace():
        return "pages with no text"
    if disambiguation.marks(page.text):
        return "disambiguation pages"
    return None


def _in_main_namespace(page: WikiPage) -> bool:
    if page.namespace:
        return page.namespace == "0"
    prefix, colon, _ = page.title.partition(":")
    return not colon or name_key(prefix) not in page.site.namespaces


def _redirect_target(page: WikiPage) -> str | None:
    if page.redirect:
        return page.redirect
    if page.redirect is not None:
        link = _FIRST_LINK.search(page.text)
        return unquote(link[1]) if link else ""
    if written := _REDIRECT.match(page.text):
        word = written[1]
        # Old dumps do not flag redirects, and we may not know the language's word for one. After
        # `#`, a word in capitals marks a redirect, and any other word starts a numbered list.
        unlisted = page.namespace is None and word.isupper() and len(word) > 5
        if unlisted or word.lower() in REDIRECT_WORDS:
            return unquote(written[2])
    return None
