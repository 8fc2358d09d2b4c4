"""The prose of HTML: a line for each paragraph, heading, list item or cell."""

import io
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import decode, marked_encoding, shown
from joiner.formats.text.charsets import declared_encoding
from joiner.formats.text.hyperlinks import LONGEST_LINK

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

LARGEST_PAGE = 16_000_000  # bytes; its whole tree is in memory
HTML_SUFFIXES = frozenset([".html", ".htm", ".xhtml"])
MARKDOWN_SUFFIXES = frozenset([".md", ".markdown"])
HTML_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--[^>]*>\s*)*<(?:!doctype\s+html|html[\s>])", re.IGNORECASE
)

UNSEEN_PARTS = "heads, scripts, menus, comments and other unseen parts of pages"

_NOT_PROSE = (
    "title|script|style|template|nav|svg|math|iframe|object|audio|video|canvas|noembed"
    "|noframes|noscript|select|datalist|button|textarea"
)
_UNSEEN = re.compile(f"head|rt|rp|{_NOT_PROSE}")
# Without its end tag, each of these would hide the rest of the page, or show its tags as text.
NEEDS_END_TAG = re.compile(f"{_NOT_PROSE}|xmp|plaintext")
_OPENING = re.compile(
    rf"<(?:!--|(?P<name>{NEEDS_END_TAG.pattern})(?=[\s/>])[^<>]*+>)"
    # An attribute's quote counts as unclosed if it runs past the tag's `>`, and the next quote is
    # not followed by what ends an attribute.
    r"""|=(?:"[^"<>]*+>(?![^"]*+"(?:\s|/?>))|'[^'<>]*+>(?![^']*+'(?:\s|/?>)))""",
    re.IGNORECASE | re.ASCII,
)
_BLOCK = re.compile(
    "address|article|aside|blockquote|br|caption|center|d[dlt]|details|dialog|div|fieldset"
    "|figcaption|figure|footer|form|h[1-6r]|header|legend|li|main|menu|[ou]l|p|pre|section"
    "|summary|table|t[dhr]"
)
_ADDRESS = re.compile(r"(?:https?|ftp)://[!-~]+")
_SPACES = re.compile(r"[ \t\n\r\f]+")


class Page(NamedTuple):
    text: str  # what a reader sees, with hyperlinks as plain text has them
    title: str
    first_heading: str


def read_html(file: BinaryIO, path: Path, encoding: str, dropped: Counter[str]) -> Page:
    page = file.read(LARGEST_PAGE + 1)
    if len(page) > LARGEST_PAGE:
        raise JoinerError(
            f"{shown(path)} is over {LARGEST_PAGE:,} bytes of HTML.\n"
            "Give each page a file of its own, or save it as plain text."
        )
    if declared := declared_encoding(page):
        page, encoding = page.decode(marked_encoding(page, declared), "replace").encode(), "utf-8"
    blocks = decode(io.BytesIO(page), path, encoding, LARGEST_PAGE)
    return prose_of("".join(block.text for block in blocks).removeprefix("\ufeff"), dropped)


def prose_of(html: str, dropped: Counter[str]) -> Page:
    from selectolax.lexbor import LexborHTMLParser

    root = LexborHTMLParser(_without_unclosed(html)).root
    parts: list[str] = []
    # Each entry has a node, whether line breaks inside it are kept, and, once it has been entered,
    # where its text starts in `parts`.
    stack: list[tuple[LexborNode, bool, int | None]] = [(root, False, None)] if root else []
    while stack:
        node, in_pre, start = stack.pop()
        tag = node.tag or ""
        if start is not None and tag == "a":
            parts[start:] = [_link(node, "".join(parts[start:]))]
        elif start is not None:
            parts.append("\n")
        elif node.is_text_node:
            text = _ADDRESS.sub(" ", node.text_content or "")
            parts.append(text if in_pre else _SPACES.sub(" ", text))
        elif tag == "code" and in_pre:
            dropped["blocks of code"] += 1
        elif not node.is_element_node or _UNSEEN.fullmatch(tag) or "hidden" in node.attrs:
            if node.is_comment_node or node.text().strip():
                dropped[UNSEEN_PARTS] += 1
        else:
            if tag == "a" or _BLOCK.fullmatch(tag):
                parts.append("" if tag == "a" else "\n")
                stack.append((node, in_pre, len(parts)))
            children = reversed(list(node.iter(include_text=True)))
            stack.extend((child, in_pre or tag == "pre", None) for child in children)
    text = "\n".join(filter(None, map(str.strip, "".join(parts).split("\n"))))
    return Page(text, _first_text(root, "head title"), _first_text(root, "h1, h2, h3, h4, h5, h6"))


def _first_text(root: "LexborNode | None", selector: str) -> str:
    node = root.css_first(selector) if root else None
    return " ".join(node.text().split()) if node else ""


def _without_unclosed(html: str) -> str:
    """Repair markup that would hide the rest of the page.

    Unclosed quotes are closed, and the openings of unclosed comments, scripts and the like are
    removed. XHTML's `<script/>` counts as unclosed, since an HTML parser ignores the slash.
    """
    kept, position = [], 0
    never_closed = set()  # so that the rest of the page is searched once for each name
    while opening := _OPENING.search(html, position):
        kept.append(html[position : opening.start()])
        written, position = opening[0], opening.end()
        if written.startswith("="):
            kept.append(f"{written[:-1]}{written[1]}>")
            continue
        ending = rf"</{opening['name'].lower()}[\s>]" if opening["name"] else "--!?>"
        if written.endswith("/>") or ending in never_closed:
            continue
        if end := re.compile(ending, re.IGNORECASE).search(html, opening.start()):
            position = end.end()
            kept.append(html[opening.start() : position])
        else:
            never_closed.add(ending)
    return "".join([*kept, html[position:]])


def _link(node: "LexborNode", text: str) -> str:
    target = _SPACES.sub(" ", node.attrs.get("href") or "").replace('"', "%22")
    if target[:1] in ("", "#") or "\n" in text or max(len(target), len(text)) > LONGEST_LINK:
        return text
    return f'<a href="{target}">{text}</a>'
