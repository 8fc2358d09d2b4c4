"""The prose of HTML and Markdown: a line for each paragraph, heading, list item or cell."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, decode, shown
from joiner.formats.hyperlinks import LONGEST_LINK

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

LARGEST_PAGE = 16_000_000  # bytes; its whole tree is in memory
MARKDOWN_PART = 1_000_000  # characters, from which a file is parsed in parts
HTML_SUFFIXES = frozenset([".html", ".htm", ".xhtml"])
MARKDOWN_SUFFIXES = frozenset([".md", ".markdown"])
HTML_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--[^>]*>\s*)*<(?:!doctype\s+html|html[\s>])", re.IGNORECASE
)

_UNSEEN = re.compile(
    "head|title|script|style|template|nav|svg|math|iframe|object|audio|video|canvas|noembed"
    "|noframes|noscript|select|datalist|button|textarea|rt|rp"
)
_BLOCK = re.compile(
    "address|article|aside|blockquote|br|caption|center|d[dlt]|details|dialog|div|fieldset"
    "|figcaption|figure|footer|form|h[1-6r]|header|legend|li|main|menu|[ou]l|p|pre|section"
    "|summary|table|t[dhr]"
)
_LEGACY_CHARSET = re.compile(rb"""<meta[^>]+charset\s*=[\s"']*+(?!utf-?8)""", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+) *\n[\w-]+ *[:=].*?\n\1 *$", re.DOTALL | re.MULTILINE)
_ADDRESS = re.compile(r"(?:https?|ftp)://[!-~]+")
_SPACES = re.compile(r"[ \t\n\r\f]+")


def read_html(file: BinaryIO, path: Path, encoding: str, dropped: Counter[str]) -> str:
    from selectolax.lexbor import LexborHTMLParser

    page = file.read(LARGEST_PAGE + 1)
    if len(page) > LARGEST_PAGE:
        raise JoinerError(
            f"{shown(path)} is over {LARGEST_PAGE:,} bytes of HTML.\n"
            "Give each page a file of its own, or save it as plain text."
        )
    if _LEGACY_CHARSET.search(page, 0, 1024):
        page, encoding = LexborHTMLParser(page, encoding=True).raw_html, "utf-8"
    blocks = decode(io.BytesIO(page), path, encoding, LARGEST_PAGE)
    return _prose("".join(block.text for block in blocks).removeprefix("\ufeff"), dropped)


def read_markdown(blocks: Iterable[TextBlock], dropped: Counter[str]) -> Iterator[str]:
    """A long file is parsed in parts, each of which ends where a paragraph or the like does."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    references: dict[str, Any] = {}
    texts = (block.text for block in blocks)
    held = _FRONT_MATTER.sub("", next(texts, ""))
    for text in texts:
        if len(held) < MARKDOWN_PART:
            held += text
            continue
        tokens = parser.parse(held, references)
        starts = [
            (n, token.map[0]) for n, token in enumerate(tokens) if token.map and not token.level
        ]
        whole, line = starts[-1] if len(starts) > 1 else (len(tokens), held.count("\n"))
        yield _prose(parser.renderer.render(tokens[:whole], parser.options, references), dropped)
        held = held.split("\n", line)[-1] + text
    yield _prose(parser.render(held, references), dropped)


def _prose(html: str, dropped: Counter[str]) -> str:
    """Return what a reader sees, with hyperlinks as plain text has them."""
    from selectolax.lexbor import LexborHTMLParser

    root = LexborHTMLParser(html).root
    parts: list[str] = []
    # A node, whether its line ends count, and, once it is open, where its text starts.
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
        elif node.is_element_node and not _UNSEEN.fullmatch(tag) and "hidden" not in node.attrs:
            if tag == "a" or _BLOCK.fullmatch(tag):
                parts.append("" if tag == "a" else "\n")
                stack.append((node, in_pre, len(parts)))
            children = reversed(list(node.iter(include_text=True)))
            stack.extend((child, in_pre or tag == "pre", None) for child in children)
    return "\n".join(filter(None, map(str.strip, "".join(parts).split("\n"))))


def _link(node: "LexborNode", text: str) -> str:
    target = _SPACES.sub(" ", node.attrs.get("href") or "").replace('"', "%22")
    if target[:1] in ("", "#") or "\n" in text or max(len(target), len(text)) > LONGEST_LINK:
        return text
    return f'<a href="{target}">{text}</a>'
