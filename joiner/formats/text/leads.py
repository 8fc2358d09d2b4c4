"""The lead of a wiki page: what comes before its first heading."""

import html
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from joiner.formats.text.hyperlinks import mark_prose, strip_tags, without_marks
from joiner.formats.text.mediawiki.wikitext import clean
from joiner.formats.text.mediawiki.xml import WikiPage
from joiner.formats.text.titles import canonical_title

LONGEST_LEAD = 5000  # characters among which a heading is looked for in extracted text
USUAL_LEAD = 1500  # characters taken if there is none

# Hyperlinks lengthen the raw text, so this much of it is kept to be sure of a whole lead.
_OPENING = 6 * LONGEST_LEAD
_TAG = re.compile(r'<(?:doc id=[^\n]*? title="([^\n]*)">|/doc>)')
_WIKI_ADDRESS = re.compile(r"curid=|/wiki/")
_WIKITEXT_HEADING = re.compile(r"^=.*=[ \t]*(?:<!--.*)?$", re.MULTILINE)
# WikiExtractor marks a heading, or leaves it as a few words and a full stop.
_HEADING = re.compile(r"(?:TablePart::::|==|## |<h\d>).*|(?=.{,60}$)(?:\S+ ){,4}\S*[\w.]")
_LIST_OF_SENSES = re.compile(r".{,100}:")  # "Mercury may refer to:"


def is_wiki_record(record: Mapping[str, Any]) -> bool:
    """Say whether WikiExtractor wrote a record.

    A title is not enough, since a news story called "Paris" does not describe the city.
    """
    return bool(_WIKI_ADDRESS.search(str(record.get("url"))))


@dataclass
class Leads:
    """Finds the leads of the `wanted` pages as the corpus is read, and passes each to `found`."""

    wanted: Mapping[str, int] = field(default_factory=dict)  # entities, by canonical title
    found: Callable[[int, str], None] = lambda entity, lead: None
    _title: str = ""  # of the `<doc>` block that is open, if it is wanted
    _opening: str = ""

    def add_page(self, page: WikiPage) -> None:
        if (entity := self.wanted.get(canonical_title(page.title))) is not None:
            self.found(entity, clean(_WIKITEXT_HEADING.split(page.text, 1)[0], page.site))

    def add_record(self, record: Mapping[str, Any], text: str) -> None:
        title = record.get("title")
        if self.wanted and isinstance(title, str) and is_wiki_record(record):
            self._add_extracted(title, text)

    def add_blocks(self, text: str) -> None:
        """Take the next piece of WikiExtractor's `<doc>` blocks. A page may span several."""
        if not self.wanted:
            return
        start = 0
        for tag in _TAG.finditer(text):
            if self._title:
                opening = self._opening + text[start : min(tag.start(), start + _OPENING)]
                self._add_extracted(self._title, html.unescape(opening[:_OPENING]))
            title = tag[1] if tag[1] and canonical_title(tag[1]) in self.wanted else ""
            self._title, self._opening, start = title, "", tag.end()
        if self._title:
            self._opening += text[start : start + _OPENING - len(self._opening)]

    def _add_extracted(self, title: str, text: str) -> None:
        title = canonical_title(title)
        if (entity := self.wanted.get(title)) is None:
            return
        lines = [line for line in map(str.strip, text[:_OPENING].split("\n")) if line]
        if lines and canonical_title(lines[0]) == title:
            del lines[0]
        lines = [without_marks(mark_prose(line)) for line in lines]
        if not lines or _LIST_OF_SENSES.fullmatch(lines[0]):
            return
        ends = list(accumulate(map(len, lines)))
        near = range(1, min(len(lines), 1 + sum(end <= LONGEST_LEAD for end in ends)))
        heading = next((number for number in near if _HEADING.fullmatch(lines[number])), None)
        count = heading or max(1, sum(end <= USUAL_LEAD for end in ends))
        self.found(entity, strip_tags(" ".join(lines[:count])))
