"""Turn the hyperlinks of running text into marks that survive until the text is tokenised.

A link names its page by title. Titles are resolved to entities only after all text has been read,
because a dump's redirects may come later than the links that use them.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from joiner.formats.text.titles import unescape

# NUL delimits a link. It cannot be confused with text, since every reader refuses or removes it.
MARK = "\0"
# JSON's escapes can give NUL or a lone surrogate, such as half of an emoji. Neither is text.
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")  # as in output that was saved from a terminal


def mark_link(title: str, text: str) -> str:
    """Return the marked form of a link. It must never be split between two pieces of text."""
    return f"{MARK}{title.replace(MARK, '')}{MARK}{text}{MARK}"


def split_links(text: str) -> tuple[list[str], list[str]]:
    """Return the runs of text and the links' titles. Every second run is the text of a link."""
    runs = text.split(MARK)
    titles = runs[1::3]
    del runs[1::3]
    return runs, titles


def without_marks(text: str) -> str:
    return "".join(split_links(text)[0]) if MARK in text else text


LONGEST_LINK = 2000  # characters of its target, and of its text

# What `wikiextractor --html` adds. It closes a numbered item with `</<li>`.
_BLOCK_TAG = re.compile(r"<(?:/<?)?(?:h[1-6]|[uod]l|li|d[dt])>")
_INLINE_TAG = re.compile(r"</?[bi]>")


def _link_pattern(tag: str) -> re.Pattern[str]:
    """Most texts hold no `<` or `&`, and so need no look ahead at each character."""
    opening, closing, most = "a href=", "/a(?:>|&gt;)", LONGEST_LINK
    return re.compile(
        rf'{tag}(?:{opening}"([^"\n]{{0,{most}}}+)"(?:>|&gt;)'
        rf"(?:([^<&\n]{{0,{most}}}+|(?:(?!{tag}{opening}).){{0,{most}}}?){tag}{closing})?"
        rf"|{closing})"
    )


# WikiExtractor 3 writes `<` as `&lt;`. Text without that gets a simpler pattern, which is faster.
_LINK, _ESCAPED_LINK = _link_pattern("<"), _link_pattern("(?:<|&lt;)")
_ESCAPED_TAG = re.compile("&lt;/?a")
_EXTERNAL = re.compile(r"(?:[a-z]+:)?//|mailto:", re.IGNORECASE)


def strip_tags(text: str) -> str:
    """Remove WikiExtractor's HTML tags, except links, and undo its second round of escaping."""
    return unescape(_BLOCK_TAG.sub(" ", _INLINE_TAG.sub("", text)))


def has_links(text: str) -> bool:
    return "/a>" in text or "/a&gt;" in text


def mark_links(text: str) -> str:
    """Mark each link to a page. Other links, and tags with no partner, leave only their text."""
    if not has_links(text):
        return text
    parts = (_ESCAPED_LINK if _ESCAPED_TAG.search(text) else _LINK).split(text)
    # WikiExtractor percent-encodes a title without undoing its XML escapes. Most titles have only
    # spaces to decode, so those are replaced in all of them at once.
    spaced = "\n".join(address or "" for address in parts[1::3]).replace("%20", " ").split("\n")
    titles = (unescape(unquote(t)) if "%" in t or "&" in t else t for t in spaced)
    parts[2::3] = [
        "" if shown is None else shown if _EXTERNAL.match(title) else mark_link(title, shown)
        for title, shown in zip(titles, parts[2::3], strict=False)
    ]
    del parts[1::3]
    return "".join(parts)


def find_links(text: str) -> Iterator[tuple[str, tuple[int, int], tuple[int, int]]]:
    """For each link: its page's title or "", and the spans of the whole link and of its text."""
    if not has_links(text):
        return
    for link in (_ESCAPED_LINK if _ESCAPED_TAG.search(text) else _LINK).finditer(text):
        if link[2] is None:
            yield "", link.span(), (link.end(), link.end())
        else:
            title = unescape(unquote(link[1]))
            yield "" if _EXTERNAL.match(title) else title, link.span(), link.span(2)


def mark_prose(text: str) -> str:
    """Mark the links in a cell or an RDF literal, after removing characters that are not text."""
    return mark_links(NOT_TEXT.sub(" ", unescape(text)))


def before_open_link(text: str, cut: int) -> int:
    """Move a cut back to the start of the link that it would split, if there is one."""
    near = max(0, cut - 2 * LONGEST_LINK)
    start = max(text.rfind(tag, near, cut) for tag in ("<a ", "&lt;a "))
    end = max(text.rfind(tag, near, cut) for tag in ("</a>", "&lt;/a&gt;"))
    return start if start > end else cut
