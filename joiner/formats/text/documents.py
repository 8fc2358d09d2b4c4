"""Read any file of text in pieces of bounded size. Its first bytes and its name say its format."""

import html
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from joiner.base import progress
from joiner.base.errors import JoinerError, NoText
from joiner.base.files import (
    LONE_RETURN,
    Encodings,
    decode,
    decode_blocks,
    lines_of,
    marked_encoding,
    open_bytes,
    shown,
)
from joiner.base.in_memory import InMemory
from joiner.formats.tables.sheets import is_sheet, read_blocks, sheet_blocks
from joiner.formats.text.file_kinds import FileKind, other_kind
from joiner.formats.text.hyperlinks import (
    COLOUR_CODE,
    before_open_link,
    has_links,
    mark_links,
    strip_tags,
)
from joiner.formats.text.leads import Leads, is_wiki_record
from joiner.formats.text.markup import HTML_START, HTML_SUFFIXES, MARKDOWN_SUFFIXES, Page, read_html
from joiner.formats.text.mediawiki.articles import Articles, read_dump
from joiner.formats.text.mediawiki.disambiguation import Disambiguation
from joiner.formats.text.mediawiki.xml import is_dump
from joiner.formats.text.openings import first_heading, opening, to_bytes, without_openings
from joiner.formats.text.records import (
    JSON_SUFFIXES,
    TABLE_SUFFIXES,
    Record,
    has_header,
    is_json,
    read_documents,
    read_records,
)
from joiner.formats.text.titles import Redirects, unescape

LONGEST_RUN = 1_000_000  # characters with no white space

PACKED = frozenset([".gz", ".bz2", ".xz", ".zst"])
PAGE_PARTS = frozenset([".css", ".js"])  # saved beside a web page
_DOC_TAG = re.compile(r"""<doc id=(?:[^\n<]*?"|[^\n<>]*)>\n?|</doc>""")
_DOC_NAMES = re.compile(r"""<doc id="?([^\s">]*)(?:.* title="(.*)")?""")


class Markup(NamedTuple):
    """Text that still has its tags. Stripping them needs no state, so a worker can do it."""

    text: str
    extracted: bool  # whether WikiExtractor wrote it
    opening: str

    def documents(self) -> str:
        text = self.text
        if self.extracted:
            text = strip_tags(html.unescape(_DOC_TAG.sub(_block_opening, text)))
        return self.opening + mark_links(text)


_Piece = str | Articles | Markup
ForWorker = bytes | Articles | Markup


def _finished(piece: _Piece) -> str | Articles:
    return piece.documents() if isinstance(piece, Markup) else piece


def _block_opening(tag: re.Match[str]) -> str:
    names = _DOC_NAMES.match(tag[0])
    return "\n" + opening(names[2] or names[1], names[2] or "") if names else "\n"


@dataclass
class TextReader:
    size: int  # of a piece, in bytes or so
    encoding: str = "utf-8"
    fields: Sequence[str] = ()  # those of a record that hold its text
    redirects: Redirects = field(default_factory=lambda: Redirects({}))
    dropped: Counter[str] = field(default_factory=Counter)
    leads: Leads = field(default_factory=Leads)
    wikis: dict[str, Disambiguation] = field(default_factory=dict, init=False)
    # Whether plain text and rows keep every character, so that offsets into them are true.
    verbatim: bool = False

    def read(self, path: Path) -> Iterator[str | Articles]:
        """Yield the text with its links marked. Every line ends with a line feed."""
        pieces = map(_finished, self._file(path))
        return (without_openings(x) if isinstance(x, str) else x for x in pieces)

    def read_all(
        self, files: Sequence[Path], named: Collection[Path], encodings: Encodings
    ) -> Iterator[ForWorker]:
        """Yield the text of all the files and their openings. Small pieces come as bytes."""
        for _, piece in self._files(files, named, encodings):
            if isinstance(piece, Markup) and len(piece.text) >= self.size // 4:
                yield piece
            else:
                yield to_bytes(text) if isinstance(text := _finished(piece), str) else text

    def read_by_file(
        self, files: Sequence[Path], named: Collection[Path], encodings: Encodings | None = None
    ) -> Iterator[tuple[Path, str]]:
        """Yield the text of all the files, with an opening line before each document."""
        for path, piece in self._files(files, named, encodings):
            text = _finished(piece)
            yield path, text if isinstance(text, str) else text.documents()

    def _files(
        self, files: Sequence[Path], named: Collection[Path], encodings: Encodings | None
    ) -> Iterator[tuple[Path, _Piece]]:
        """Read each file. Those that are not `named` were found in a folder, and may be skipped."""
        skipped: Counter[str] = Counter()
        # A folder of documents may hold an unrelated table, which is skipped. In a folder of mostly
        # tables, one without a column of text is more likely a mistake, so it is an error.
        tables = sum(suffix_of(path) in TABLE_SUFFIXES | JSON_SUFFIXES for path in files)
        has_strays = 2 * tables < len(files) and not self.fields
        for path in files:
            encoding = encodings.of(path) if encodings else self.encoding
            # A dump's index is skipped even if it is named, because the shell's `dump/*` names it.
            if "multistream-index" in path.name:
                skipped["indexes of a dump"] += 1
            elif path not in named and suffix_of(path) in PAGE_PARTS:
                skipped["style sheets and scripts"] += 1
            elif path not in named and (kind := kind_of(path, encoding)):
                skipped[kind.many] += 1
            else:
                pieces = replace(self, encoding=encoding)._file(path)
                try:
                    first = list(islice(pieces, 1))
                except NoText:
                    if path in named or not has_strays:
                        raise
                    progress.note(f"Skipped {shown(path)}, which is data with no field of text.")
                    skipped["tables and JSON with no field of text"] += 1
                    continue
                yield from ((path, piece) for piece in chain(first, pieces))
        if files and skipped.total() == len(files):
            raise JoinerError(
                f"--text holds no text, only {', '.join(skipped)}, such as {files[0]}.\n"
                "Give it plain text, HTML, Markdown, CSV, JSON Lines or a dump's articles."
            )
        self.dropped.update(skipped)

    def _file(self, path: Path) -> Iterator[_Piece]:
        if isinstance(path, InMemory):
            yield from self._records(read_documents(read_blocks(path), path, self.fields), path)
            return
        with open_bytes(path) as file:
            start = file.peek()
            if is_dump(start):
                yield from read_dump(
                    file, path, self.size, self.redirects, self.dropped, self.leads, self.wikis
                )
                return
            head = start.decode(marked_encoding(start, self.encoding), "ignore")
            head = head.removeprefix("\ufeff").replace("\r", "\n")
            suffix = suffix_of(path)
            if kind := other_kind(start, suffix, self.encoding):
                raise kind.refusal(path)
            blocks = decode_blocks(file, path, self.encoding)
            if is_sheet(start):
                yield from self._records(
                    read_documents(sheet_blocks(file, path), path, self.fields), path
                )
            elif suffix in HTML_SUFFIXES or HTML_START.match(head):
                page = read_html(file, path, self.encoding, self.dropped)
                yield from self._pages([page], path)
            elif suffix in MARKDOWN_SUFFIXES:
                from joiner.formats.text.markdown import (
                    read_markdown,
                )  # its parser is slow to import

                parts = (part for part in read_markdown(blocks, self.dropped) if part.text)
                yield from self._pages(parts, path)
            elif suffix in JSON_SUFFIXES or is_json(head):
                yield from self._records(read_records(lines_of(blocks), path, self.fields), path)
            elif self._is_table(suffix, head):
                blocks = decode_blocks(file, path, self.encoding, keep_crlf=self.verbatim)
                rows = read_documents(blocks, path, self.fields, self.verbatim)
                yield from self._records(rows, path)
            else:  # a line of prose may be of any length
                pieces = decode(file, path, self.encoding, self.size, keep_crlf=self.verbatim)
                first = next(pieces).text.removeprefix("\ufeff")
                texts = chain([first], (piece.text for piece in pieces))
                own = opening(Path(shown(path)).name, first_heading(first))
                yield from self._prose(texts, path, own, self.verbatim)

    def _is_table(self, suffix: str, head: str) -> bool:
        if suffix in TABLE_SUFFIXES or has_header(head):
            return True
        return bool(self.fields) and suffix != ".txt" and not head.startswith("<doc id=")

    def _records(self, records: Iterable[Record], path: Path) -> Iterator[_Piece]:
        """A row with neither an id nor a title is named by its file and line."""
        file = Path(shown(path)).name
        for line, text, own_id, title, fields in records:
            verbatim = self.verbatim
            if fields is not None:
                self.leads.add_record(fields, text)
                if is_wiki_record(fields):
                    text, verbatim = strip_tags(unescape(text)), False
            own = opening(own_id or title or f"{file}:{line}", title)
            yield from self._document(text, path, own, verbatim)

    def _pages(self, parts: Iterable[Page], path: Path) -> Iterator[_Piece]:
        """Read a page of HTML or Markdown, which may come in several parts."""
        for number, (text, title, heading) in enumerate(parts):
            own = "" if number else opening(title or Path(shown(path)).name, title or heading)
            yield from self._document(text, path, own, verbatim=False)

    def _document(
        self, text: str, path: Path, own_opening: str, verbatim: bool
    ) -> Iterator[_Piece]:
        if not text.strip():
            self.dropped["documents with no text"] += 1
            return
        text = LONE_RETURN.sub("\n", text) if verbatim else unescape(text).replace("\r", "\n")
        step = max(1, self.size // 4)  # a character is at most four bytes
        if len(text) <= min(step, LONGEST_RUN) and not (
            "<" in text or "/a&" in text or "\x1b" in text or "/a>" in text
        ):
            # Most rows are short and plain, and this shortcut gives what `_prose` would.
            yield own_opening + (text if text.endswith("\n") else text + "\n")
            return
        blocks = (text[start : start + step] for start in range(0, len(text), step))
        yield from self._prose(blocks, path, own_opening, verbatim, numbered=False)

    def _prose(
        self,
        blocks: Iterable[str],
        path: Path,
        own_opening: str,
        verbatim: bool,
        numbered: bool = True,
    ) -> Iterator[_Piece]:
        extracted = False
        for text in _cut_at_gaps(blocks, path, numbered):
            extracted = extracted or "<doc id=" in text
            is_cleaned = extracted or not verbatim
            if is_cleaned and ("\x1b" in text or "\r" in text):
                text = COLOUR_CODE.sub("", text).replace("\r", "")
            if extracted:
                self.leads.add_blocks(text)
            is_markup = extracted or (is_cleaned and has_links(text))
            yield Markup(text, extracted, own_opening) if is_markup else own_opening + text
            own_opening = ""


def suffix_of(path: Path) -> str:
    """Return the ending that a file has once it is unpacked."""
    return (path.with_suffix("") if path.suffix in PACKED else path).suffix.lower()


def kind_of(path: Path, encoding: str) -> FileKind | None:
    """Return a file's kind if it is not text.

    A pipe can be read only once, so it is not checked.
    """
    if not path.is_file():
        return None
    with open_bytes(path) as file:
        return other_kind(file.peek(), suffix_of(path), encoding)


def _cut_at_gaps(blocks: Iterable[str], path: Path, numbered: bool) -> Iterator[str]:
    """Yield the same text, cut between words, and with its last line ended."""
    line, held = 1, ""
    for block in filter(None, blocks):
        cut = _last_gap(held)
        if len(held) - cut > LONGEST_RUN:
            place = f"{shown(path)}, line {line + held.count(chr(10))}" if numbered else shown(path)
            raise JoinerError(
                f"{place}: over {LONGEST_RUN:,} characters with no white space.\n"
                "Check that the file is text, and break it into lines."
            )
        if cut:
            line += held.count("\n")
            yield held[:cut]
        held = held[cut:] + block
    if held:
        yield held if held.endswith("\n") else held + "\n"


def _last_gap(text: str) -> int:
    """Return where to cut: after a line if one ends here, else after a word, else at 0."""
    return text.rfind("\n") + 1 or before_open_link(text, max(map(text.rfind, " \t。")) + 1)
