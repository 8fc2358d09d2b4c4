"""The page's HTML. All text is escaped here; only a part's `body` is markup already."""

import html
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from joiner.base import __version__

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff;
  max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.7rem; margin-bottom: .25rem }
h2 { font-size: 1.2rem; margin: 2.25rem 0 .25rem; break-after: avoid }
h3 { font-size: 1rem; margin: 1.25rem 0 0; border-bottom: 1px solid #d8dee4 }
.fact { margin: .6rem 0 0; color: inherit; font-weight: 600 }
ul { margin: .1rem 0; padding-left: 1.25rem; font-size: .9rem; color: #4b5563 }
summary { cursor: pointer; margin: .5rem 0 }
p { margin: .25rem 0 .75rem; color: #4b5563 }
.note { background: #fff6dd; color: inherit; padding: .5rem .75rem }
.body { overflow-x: auto; break-inside: avoid }
svg { display: block; width: 100%; min-width: 40rem; height: auto }
#map text { paint-order: stroke; stroke: #fff; stroke-width: 2px; stroke-linejoin: round }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #d8dee4; text-align: left }
th { border-bottom-color: #1c2128; vertical-align: bottom }
td { overflow-wrap: anywhere }
#relations td:first-child { min-width: 14rem }
#audit td { min-width: 6rem }
.figure { text-align: right }
td.figure { white-space: nowrap }
.best { background: #e8f1fb; font-weight: 600 }
footer { margin-top: 2.5rem; font-size: .85rem; color: #4b5563 }
"""


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    caption: str
    body: str


@dataclass(frozen=True)
class Page:
    title: str
    summary: str
    notes: list[str]  # what the reader should know is missing
    parts: list[Section]


def printable(text: str) -> str:
    """Replace the characters that HTML or SVG cannot hold."""
    return _UNPRINTABLE.sub("\ufffd", text)


def element(tag: str, text: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{tag}{attribute}>{html.escape(printable(text))}</{tag}>"


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], labels: int, best: Collection[int] = ()
) -> str:
    """The first `labels` columns are text, and the others figures."""

    def cells(tag: str, row: Sequence[str]) -> str:
        return "".join(element(tag, c, "figure" * (i >= labels)) for i, c in enumerate(row))

    lines = [f"<tr>{cells('th', header)}</tr>"]
    for number, row in enumerate(rows):
        start = '<tr class="best">' if number in best else "<tr>"
        lines.append(f"{start}{cells('td', row)}</tr>")
    return "\n".join(["<table>", *lines, "</table>"])


def listing(items: Iterable[str]) -> str:
    return f"<ul>{''.join(element('li', item) for item in items)}</ul>"


def folded(summary: str, body: str) -> str:
    """`body` is markup already."""
    return f"<details>{element('summary', summary)}{body}</details>"


def beta_text(beta: float | None) -> str:
    return "–" if beta is None else f"{beta:g}"


def counted(counts: Mapping[str, int]) -> str:
    """List those that are not zero, as in "words: 1,200 · entities: 30"."""
    return " · ".join(
        f"{name}:\N{NO-BREAK SPACE}{count:,}" for name, count in counts.items() if count
    )


def render(page: Page) -> str:
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        element("title", page.title),
        f"<style>{_STYLE}</style>\n</head>\n<body>",
        element("h1", page.title),
        element("p", page.summary),
        *(element("p", note, "note") for note in page.notes),
    ]
    for part in page.parts:
        lines += [
            f'<section id="{part.key}">',
            element("h2", part.title),
            element("p", part.caption),
            f'<div class="body">{part.body}</div>\n</section>',
        ]
    lines += [element("footer", f"Written by joiner {__version__}."), "</body>\n</html>\n"]
    return "\n".join(lines)
