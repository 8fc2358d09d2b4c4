"""Expand the common templates that stand inside a sentence, and remove all others."""

import re
from collections.abc import Callable
from itertools import takewhile

from joiner.formats.text.mediawiki.site import name_key

# Each level of nesting copies the text, so deeper templates are dropped to bound the time.
DEEPEST_TEMPLATE = 40

_BRACES = re.compile(r"(\{\{|\}\})")
_ARGUMENT = re.compile(r"\|((?:\[\[(?:[^\[\]]++|\[\[[^\[\]]*+\]\])*+\]\]|[^|])*+)")
_NAMED = re.compile(r"([\w\s-]++)=(.*)", re.DOTALL)
_NUMBER = re.compile(r"[-−+]?[.,]?\d[\d.,/+e-]*+")

Arguments = dict[str, str]  # those without a name are numbered from 1


def expand_templates(text: str, wiki: str) -> str:
    """Replace each template by its text. An unmatched brace stays, as in MediaWiki."""
    pieces: list[str] = []
    opened: list[int] = []
    for piece in _BRACES.split(text):
        if piece == "}}" and opened:
            start = opened.pop()
            call = "".join(pieces[start + 1 :]) if len(opened) < DEEPEST_TEMPLATE else ""
            pieces[start:] = [" ".join(_shown(call, wiki).split()) or " "]
            continue
        if piece == "{{":
            opened.append(len(pieces))
        pieces.append(piece)
    return "".join(pieces)


def _shown(call: str, wiki: str) -> str:
    written = call.partition("|")[0].partition(":")[0]
    name, rest = name_key(written), call[len(written) :]
    if name == "formatnum":
        return rest[1:].partition("|")[0]
    show = _first if name.startswith("lang-") else _INLINE.get(name)
    show = show or (_FRENCH.get(name) if wiki == "fr" else None)
    if not show or rest.startswith(":"):
        return ""
    arguments, count = {}, 0
    for argument in _ARGUMENT.findall(rest):
        if named := _NAMED.match(argument):
            arguments[named[1].strip()] = named[2].strip()
        else:
            count += 1
            arguments[str(count)] = argument.strip()
    return show(arguments)


def _one_of(*names: str) -> Callable[[Arguments], str]:
    return lambda arguments: next(filter(None, map(arguments.get, names)), "")


def _numbered(arguments: Arguments) -> list[str]:
    return [value for name, value in arguments.items() if name.isdigit() and value]


def _joined(gap: str, most: int | None = None) -> Callable[[Arguments], str]:
    return lambda arguments: gap.join(_numbered(arguments)[:most])


def _measure(arguments: Arguments) -> str:
    """Expand `{{convert|5|to|9|km|mi}}` to "5 to 9 km", leaving out the unit to convert to."""
    values = _numbered(arguments)
    pairs = zip(values[::2], values[1::2], strict=False)
    given = takewhile(lambda pair: _NUMBER.fullmatch(pair[0]), pairs)
    return " ".join(f"{number} {word.removesuffix('(-)')}" for number, word in given)


def _fraction(arguments: Arguments) -> str:
    values = _numbered(arguments)
    if len(values) == 1:
        values.insert(0, "1")
    return " ".join([*values[:-2], "/".join(values[-2:])])


def _link(label: str, *titles: str) -> Callable[[Arguments], str]:
    def show(arguments: Arguments) -> str:
        title = _one_of(*titles)(arguments)
        return title and f"[[{title}|{arguments.get(label) or title}]]"

    return show


_first = _one_of("1", "text")
_WRAPPERS = (
    "nowrap|nobr|nobreak|small|smaller|big|larger|em|strong|sc|smallcaps|small caps|abbr|tooltip"
    "|vanchor|visible anchor|nts|var|mvar|math|sic|angbr|flag|keypress"
)
_INLINE: dict[str, Callable[[Arguments], str]] = {
    **dict.fromkeys(_WRAPPERS.split("|"), _first),
    **dict.fromkeys(["lang", "langx", "native name"], _one_of("text", "2")),
    **dict.fromkeys(["transl", "transliteration"], _one_of("3", "2")),
    **dict.fromkeys(["convert", "cvt"], _measure),
    **dict.fromkeys(["frac", "sfrac"], _fraction),
    **dict.fromkeys(["ill", "interlanguage link"], _link("lt", "1")),
    "w": _link("2", "1"),  # how Wikinews and the other sister projects link to Wikipedia
    "nihongo": _joined(", ", 3),
    "chem": _joined(""),
    "val": lambda arguments: f"{_first(arguments)} {_one_of('u', 'ul')(arguments)}",
    "circa": lambda arguments: f"c. {_first(arguments)}",
    "as of": lambda given: (
        given.get("alt") or f"{'as' if given.get('lc') else 'As'} of {_first(given)}"
    ),
    "'s": lambda _: "'s",
}
_FRENCH: dict[str, Callable[[Arguments], str]] = {
    **dict.fromkeys(["unité", "nombre", "nb"], _joined(" ", 2)),
    **dict.fromkeys(["date", "date-", "date de naissance", "date de décès"], _joined(" ", 3)),
    "citation": _first,
    "langue": _one_of("texte", "3", "2"),
    "lien": _link("texte", "fr", "1", "trad"),
}
