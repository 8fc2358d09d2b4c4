"""The prose of Markdown, by way of HTML.

The parser follows CommonMark, under which a stray tag, a deep list or a spare cell hides text.
The rules here keep that text.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_core import StateCore

from joiner.base.files import TextBlock
from joiner.formats.text.markup import NEEDS_END_TAG, Page, prose_of

MARKDOWN_PART = 1_000_000  # characters, from which a file is parsed in parts
DEEPEST = 100  # levels of nesting, of which a list takes two; the parser skips what is deeper

# Every line must look like YAML or TOML, or else the dashes are rules around some prose.
_FRONT_MATTER = re.compile(
    r"""\A(---|\+\+\+) *\n(?=[\w-]+ *[:=])"""
    r"""(?:(?:[\w"'][\w "'.-]{0,40}[:=].*|[ \t#\[\]{}].*|- .*|-|)\n)*+(?:\1|\.\.\.) *$""",
    re.MULTILINE,
)
# A line that starts with one of these is raw HTML up to its end mark, however far off that is.
_END_MARKS = {"!--": "-->", "?": "?>", "![cdata[": "]]>"}
_END_MARKS |= {name: f"</{name}>" for name in ("script", "style", "pre", "textarea")}
_RAW_START = re.compile(
    rf"^( {{0,3}})<({'|'.join(map(re.escape, _END_MARKS))})", re.I | re.M | re.A
)
_TAG = re.compile(r"<(/?)([a-z][a-z\d-]*)")
_OFTEN_UNCLOSED = frozenset(["br", "wbr", "hr", "p", "li"])
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def read_markdown(blocks: Iterable[TextBlock], dropped: Counter[str]) -> Iterator[Page]:
    """Yield the prose. A long file is parsed in parts, which are cut between blocks."""
    parser = MarkdownIt("commonmark", {"maxNesting": DEEPEST}).enable(["table", "strikethrough"])
    parser.block.ruler.before("blockquote", "flatten", _flatten_deep_blocks)
    parser.core.ruler.before("block", "unclosed", _escape_unclosed_blocks)
    parser.core.ruler.after("block", "cells", _keep_spare_cells)
    parser.core.ruler.after("inline", "tags", _keep_unclosed_tags)
    references: dict[str, Any] = {}
    texts = (block.text for block in blocks)
    held, has_front_matter = _FRONT_MATTER.subn("", next(texts, ""))
    if has_front_matter:
        dropped["blocks of front matter"] += 1
    for text in texts:
        if len(held) < MARKDOWN_PART:
            held += text
            continue
        tokens = parser.parse(held, references)
        starts = [
            (n, token.map[0]) for n, token in enumerate(tokens) if token.map and not token.level
        ]
        whole, line = starts[-1] if len(starts) > 1 else (len(tokens), held.count("\n"))
        yield prose_of(parser.renderer.render(tokens[:whole], parser.options, references), dropped)
        held = held.split("\n", line)[-1] + text
    yield prose_of(parser.render(held, references), dropped)


def _flatten_deep_blocks(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a list or a quotation as a paragraph, where it would pass the limit on nesting."""
    return state.level + 2 >= DEEPEST and paragraph(state, start, end, silent)


def _escape_unclosed_blocks(state: StateCore) -> None:
    """Read a line such as `<script> tags load code` as a sentence, if no `</script>` follows."""
    last_ends = {
        start: max(
            (end.start() for end in re.finditer(re.escape(mark), state.src, re.I)), default=-1
        )
        for start, mark in _END_MARKS.items()
    }

    def escaped(found: re.Match[str]) -> str:
        is_closed = last_ends[found[2].lower()] > found.start()
        return found[0] if is_closed else f"{found[1]}&lt;{found[2]}"

    state.src = _RAW_START.sub(escaped, state.src)


def _keep_spare_cells(state: StateCore) -> None:
    """Where a table's row has more cells than its header, join the extra ones to the last cell."""
    lines, spare = state.src.split("\n"), []
    for place, token in enumerate(state.tokens):
        if token.type == "tr_open" and token.map:
            spare = _CELL_BORDER.split(lines[token.map[0]].lstrip("> \t").removeprefix("|"))[::-1]
        elif token.type in ("th_open", "td_open"):
            del spare[-1:]
        elif token.type == "tr_close":
            last_cell = state.tokens[place - 2]
            last_cell.content = " ".join([last_cell.content, *reversed(spare)]).strip()


def _keep_unclosed_tags(state: StateCore) -> None:
    """Read a tag that its paragraph does not close, as in `List<Object>`, as text."""
    for block in state.tokens:
        closed = set()
        for token in reversed(block.children or ()):
            if token.type != "html_inline" or not (tag := _TAG.match(token.content.lower())):
                continue
            slash, name = tag.groups()
            has_attributes = "=" in token.content and not NEEDS_END_TAG.fullmatch(name)
            is_markup = has_attributes or name in _OFTEN_UNCLOSED or token.content.endswith("/>")
            if slash:
                closed.add(name)
            elif name not in closed and not is_markup:
                token.type = "text"
