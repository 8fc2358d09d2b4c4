"""Wikipedia's articles with their hyperlinks hidden, and what those say of a tagger's spans."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from joiner.base.files import Encodings
from joiner.formats.text.hyperlinks import without_marks
from joiner.formats.text.titles import canonical_title, unqualified
from joiner.store.run import Run
from joiner.text.reading import Batch, Place, read_files
from joiner.text.source import SourceText


class Hyperlink(NamedTuple):
    start: int
    end: int
    page: str
    text: str


def pages_of(run: Run) -> dict[str, str]:
    """Return the id of each page's entity."""
    pairs = zip(run.graph.entities, run.pages, strict=True)
    return {title: key for key, titles in pairs for title in titles.split("\t") if title}


class HiddenHyperlinks:
    def __init__(self, files: Sequence[Path]) -> None:
        self.batches: list[Batch] = []
        self.links: dict[str, list[Hyperlink]] = defaultdict(list)  # by article
        for batch in read_files(files, [], Encodings()):
            for piece in batch.pieces:
                source = SourceText([piece.text])
                self.links[piece.document] += (
                    Hyperlink(piece.offset + a, piece.offset + b, page, source.text[a:b])
                    for (a, b), page in zip(
                        source.links.tolist(), map(canonical_title, source.titles), strict=True
                    )
                )
            plain = [piece._replace(text=without_marks(piece.text)) for piece in batch.pieces]
            self.batches.append(Batch(plain))

    def repeat_links(self) -> None:
        """Editors link a name once in an article. Link its repeats too, and the article's title."""
        for piece in (
            piece for batch in self.batches for piece in batch.pieces if not piece.offset
        ):
            links = self.links[piece.document]
            pages = {unqualified(piece.document)[1]: piece.document}
            pages |= {link.text: link.page for link in reversed(links) if len(link.text) > 1}
            names = "|".join(map(re.escape, sorted(pages, key=len, reverse=True)))
            repeats = re.finditer(rf"(?<![\w-])(?:{names})(?![\w-])", piece.text)
            found = (Hyperlink(*x.span(), pages[x[0]], x[0]) for x in repeats)
            links += [x for x in found if not _overlapped(links, x.start, x.end)]
            links.sort()

    def touched(self, places: Iterable[Place]) -> list[Hyperlink | None]:
        """Return the hyperlink that each span overlaps, if any."""
        return [_overlapped(self.links[x.document], x.start, x.end) for x in places]


def _overlapped(links: Sequence[Hyperlink], start: int, end: int) -> Hyperlink | None:
    row = bisect_right(links, start, key=lambda link: link.end)
    return links[row] if row < len(links) and links[row].start < end else None
