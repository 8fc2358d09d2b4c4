"""Markup that nests: comments, extension tags such as `<ref>`, and HTML."""

import re
from collections.abc import Callable


def strip_nested(
    text: str,
    brackets: re.Pattern[str],
    gap: str = " ",
    unwanted: Callable[[re.Match[str]], bool] = bool,
) -> str:
    """Replace each `unwanted` pair of brackets, and all that is between them, with `gap`.

    The pattern `brackets` must capture a group only for an opening bracket. An unmatched bracket
    stays in the text, as in MediaWiki.
    """
    opened: list[int] = []  # where each starts, or -1 for one that stays
    spans: list[tuple[int, int]] = []
    for bracket in brackets.finditer(text):
        if bracket.lastindex:
            opened.append(bracket.start() if unwanted(bracket) else -1)
        elif opened and (start := opened.pop()) >= 0:
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, bracket.end()))
    kept, position = [], 0
    for start, end in spans:
        kept.append(text[position:start])
        position = end
    return gap.join([*kept, text[position:]])


_LITERAL = ("nowiki", "pre")
# MediaWiki's extension tags. Except for those like `<nowiki>`, their content is not prose.
_EXTENSIONS = (
    "nowiki|pre|ref|references|math|chem|ce|gallery|imagemap|timeline|score|hiero|graph|source"
    "|syntaxhighlight|includeonly|templatedata|templatestyles|inputbox|categorytree|mapframe"
    "|maplink|indicator|section|charinsert|dynamicpagelist|pages|pagelist|script|style|youtube"
)
_INLINE = (
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|q|rb|ruby|s|samp|small|span"
    "|strike|strong|sub|sup|time|tt|u|var|wbr|noinclude|onlyinclude|translate|tvar"
)
# These tags become a space. An extension tag reaches this pattern only if it has no partner.
_SPACED = f"br|rp|rt|td|th|img|{_EXTENSIONS}"
_BLOCK = "blockquote|caption|center|dd|div|dl|dt|h[1-6]|hr|li|ol|p|poem|table|tbody|thead|tr|ul"

_ATTRIBUTES = r"(?=[\s/>])[^<>]*+>"
_OPENING = re.compile(rf"<(?:!--|({_EXTENSIONS}){_ATTRIBUTES})", re.I | re.A)
_CLOSING = {name: re.compile(rf"</{name}\s*+>", re.I) for name in _EXTENSIONS.split("|")}
# References do not nest, so the start of another shows that one was left open.
_CLOSING["ref"] = re.compile(rf"<(?:/ref\s*+>|(?P<next>ref){_ATTRIBUTES}(?<!/>))", re.I)
_TABLE = re.compile(rf"<(?:(table){_ATTRIBUTES}|/table\s*+>)", re.I)
_POWER = re.compile(r"<(?<=\d<)su[bp]>(?=[-−+&\d])")
_HTML = re.compile(
    # A tag's attributes must have an equals sign, or "a <b and c> d" would lose its middle.
    rf"</?(?:({_INLINE})|({_SPACED})|{_BLOCK})(?:[\s/]*+>|\s[^<>=]*+=[^<>]*+>)",
    re.I,
)
# Escapes hide markup from the later steps, and are decoded last.
_ESCAPES = str.maketrans({mark: f"&#{ord(mark)};" for mark in "<>[]{}|'=*!_"})


def strip_extensions(text: str) -> str:
    """Drop comments and the tags that hold no prose, and escape what `<nowiki>` holds.

    This comes first, because no other markup counts inside them.
    """
    kept, position = [], 0
    never_closed = set()  # so that the rest of the page is searched once for each name
    last_comment_end = text.rfind("-->")
    while tag := _OPENING.search(text, position):
        kept.append(text[position : tag.start()])
        position = tag.end()
        if not tag[1]:
            if position <= last_comment_end:  # an unclosed comment would hide the rest of the page
                position = text.find("-->", position) + 3
            continue
        name, closing = tag[1].lower(), None
        if not tag[0].endswith("/>") and name not in never_closed:
            closing = _CLOSING[name].search(text, position)
            if not closing:
                never_closed.add(name)
        if name != "nowiki":
            kept.append(" ")
        if closing and not closing.lastgroup:
            if name in _LITERAL:
                kept.append(text[position : closing.start()].translate(_ESCAPES))
            position = closing.end()
    return "".join([*kept, text[position:]])


def strip_html(text: str) -> str:
    """Drop tables, and leave the text of other elements."""
    if "<" not in text:
        return text
    text = _POWER.sub("^", strip_nested(text, _TABLE, gap="\n\n"))  # 10<sup>3</sup> is not 103
    return _HTML.sub(lambda tag: "" if tag[1] else " " if tag[2] else "\n\n", text)
