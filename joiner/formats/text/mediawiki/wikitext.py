"""Turn an article's wikitext into lines of prose. Every step takes linear time.

No pattern may search past the next opening bracket of its own kind, or unbalanced markup would
make it quadratic.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from joiner.formats.text.hyperlinks import MARK, mark_link
from joiner.formats.text.mediawiki.site import CODES, INTERWIKI_PREFIXES, Site, name_key
from joiner.formats.text.mediawiki.tags import strip_extensions, strip_html, strip_nested
from joiner.formats.text.mediawiki.templates import expand_templates
from joiner.formats.text.titles import unescape

_TABLE = re.compile(r"\n[ \t:]*+(?:(\{\|)|\|\})")
_SWITCH = re.compile(r"__[^\W_]{2,30}+(?:_[^\W_]{1,30}+){0,5}__")
_VARIANTS = re.compile(r"-\{(?:([A-Z;-]{1,9})\|)?([^{}]*+)\}-")
_FIRST_VARIANT = re.compile(r"\s*+[a-z]{2,3}(?:-[A-Za-z]++)?\s*+:([^;]*+)")
_QUOTES = re.compile(r"(''+)")


def clean(wikitext: str, site: Site) -> str:
    """Return the lines of an article, each with its line feed, and with links marked."""
    text = strip_extensions(wikitext.replace(MARK, " "))
    text = expand_templates(text, site.language)
    text = strip_nested(f"\n{text}", _TABLE, gap="\n")
    text = strip_hidden_links(text, site)
    text = strip_addresses(strip_html(text))
    text = _SWITCH.sub(lambda name: " " if name[0] == name[0].upper() else name[0], text)
    text = _VARIANTS.sub(_one_variant, text)
    text = "".join(f"{line}\n" for line in _paragraphs(text))
    return unescape(mark_wikilinks(text, site))


def _one_variant(rule: re.Match[str]) -> str:
    """Chinese and Serbian pages can give a word for each script: `-{zh-cn:A;zh-tw:B}-`."""
    if rule[1] and not set(rule[1]).isdisjoint("HT-"):  # flags of rules that show nothing
        return ""
    first = _FIRST_VARIANT.match(rule[2])
    return first[1] if first else rule[2]


def _paragraphs(text: str) -> Iterator[str]:
    """Yield paragraphs, list items, and the headings that have any of those under them."""
    paragraph: list[str] = []
    headings: list[tuple[int, str]] = []
    for written in f"{text}\n".split("\n"):
        line = _strip_emphasis(written).strip()
        if line and line[0] not in "*#:;=|!" and not line.startswith(("{|", "----")):
            paragraph.append(line)
            continue
        found = [" ".join(paragraph)] if paragraph else []
        paragraph = []
        # Rows that are left belong to a table that a template opens or closes.
        is_row = line.startswith(("|", "!", "{|"))
        is_heading = line.startswith("=") and line.endswith("=")
        item = "" if is_row or is_heading else line.lstrip("*#:; ").removeprefix("----")
        if any(map(str.isalnum, item)):
            found.append(item)
        if found:
            yield from (title for _, title in headings)
            yield from found
            headings = []
        if is_heading:
            level = min(len(line) - len(line.lstrip("=")), 6)
            headings = [heading for heading in headings if heading[0] < level]
            headings.append((level, line.strip("= ")))


def _strip_emphasis(line: str) -> str:
    """Drop the quotes that make bold and italics, and keep those that are apostrophes."""
    if "''" not in line:
        return line
    parts = _QUOTES.split(line)
    runs = [len(run) for run in parts[1::2]]
    left = ["'" if run == 4 else "'" * (run - 5) for run in runs]
    italic, bold = sum(run == 2 or run >= 5 for run in runs), sum(run >= 3 for run in runs)
    if italic % 2 and bold % 2 and 3 in runs:  # ''Hamlet'''s and l'''amour''
        triples = [number for number, run in enumerate(runs) if run == 3]
        inside = (number for number in triples if parts[2 * number][-1:].strip())
        left[next(inside, triples[0])] = "'"
    parts[1::2] = left
    return "".join(parts)


_BRACKETS = re.compile(r"\[\[(?!\[)(?:([^\[\]|:\n]++):([^\[\]|\n]*+)|())|\]\]")
_MEDIA = re.compile(
    r"\.(?:jpe?g|png|gif|svg|tiff?|webp|xcf|og[gav]|webm|mp[34]|wav|flac|mid|pdf|djvu|stl)\s*$",
    re.IGNORECASE,
)
_LINK = re.compile(r"\[\[([^\[\]|\n]++)(?:\|((?:[^\[\]\n]++|\[[^\[\]\n]*+\])*+))?\]\]")
_WEB_LINK = re.compile(
    r"\[(?:(?i:https?:|ftps?:|irc:)?//|mailto:|news:)[^\s\[\]<>\"]*+"
    r"((?:[^\[\]\n]++|\[\[[^\[\]\n]*+\]\])*)\]?"
)
_ADDRESS = re.compile(r"(?:https?|ftp)://[^\s\[\]<>\"|]*+")


def strip_hidden_links(text: str, site: Site) -> str:
    """Drop files with their captions, categories, and links to the page in other languages."""

    def unseen(link: re.Match[str]) -> bool:
        prefix = name_key(link[1] or "")
        if not prefix or prefix in site.hidden_prefixes:
            return bool(prefix)
        # A name such as `x.jpg` shows a file, even if we do not know its namespace's alias.
        known = prefix in site.namespaces or prefix in INTERWIKI_PREFIXES
        return not known and bool(_MEDIA.search(link[2]))

    return strip_nested(text, _BRACKETS, unwanted=unseen)


def strip_addresses(text: str) -> str:
    """Leave only the text of each link to the web."""
    return _ADDRESS.sub(" ", _WEB_LINK.sub(r"\1", text))


def mark_wikilinks(text: str, site: Site) -> str:
    """Mark each link to an article. Other links leave their text.

    Letters after a link, as in `[[bus]]es`, need no rule, because a link covers every token that it
    touches.
    """

    def marked(link: re.Match[str]) -> str:
        title = unquote(link[1]).strip().removeprefix(":")
        prefix, colon, rest = title.partition(":")
        key = name_key(prefix) if colon else ""
        if key == site.language:
            title = rest
        elif key in site.namespaces or key in INTERWIKI_PREFIXES or key in CODES:
            return link[2] or link[1].rpartition(":")[2]
        shown = link[2] or _shown(link[1])
        return shown if title.startswith("#") else mark_link(title, shown)

    return _LINK.sub(marked, text)


def _shown(target: str) -> str:
    return target.removeprefix(":").replace("_", " ")
