"""Read any file of text in pieces of bounded size. Its first bytes and its name say its format."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

from joiner.base import progress
from joiner.base.errors import JoinerError, NoText
from joiner.base.files import (
    Encodings,
    TextBlock,
    decode,
    decode_blocks,
    lines_of,
    marked_encoding,
    open_bytes,
    shown,
)
from joiner.base.in_memory import InMemory
from joiner.base.workers import Workers
from joiner.formats.tables.sheets import is_sheet, read_blocks, sheet_blocks
from joiner.formats.text.file_kinds import FileKind, other_kind
from joiner.formats.text.hyperlinks import (
    before_open_link,
    has_links,
    mark_links,
    strip_documents,
    strip_tags,
)
from joiner.formats.text.leads import Leads, is_wiki_record
from joiner.formats.text.markup import HTML_START, HTML_SUFFIXES, MARKDOWN_SUFFIXES, read_html
from joiner.formats.text.mediawiki.articles import Articles, read_dump
from joiner.formats.text.mediawiki.disambiguation import Disambiguation
from joiner.formats.text.mediawiki.xml import is_dump
from joiner.formats.text.records import (
    JSON_SUFFIXES,
    TABLE_SUFFIXES,
    has_header,
    is_json,
    read_documents,
    read_records,
)
from joiner.formats.text.titles import Redirects, unescape

LONGEST_RUN = 1_000_000  # characters with no white space
# Markup of fewer characters is stripped sooner here than it is sent to a worker.
WORTH_SENDING = 100_000

PACKED = frozenset([".gz", ".bz2", ".xz", ".zst"])
PAGE_PARTS = frozenset([".css", ".js"])  # saved beside a web page
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")  # as in output that was saved from a terminal


class _Markup(NamedTuple):
    """Text that still has its tags. Stripping them needs no state, so a worker can do it."""

    text: str
    extracted: bool  # whether WikiExtractor wrote it


_Piece = str | Articles | _Markup


def _finished(piece: _Piece) -> str | Articles:
    if isinstance(piece, _Markup):
        return mark_links(strip_documents(piece.text) if piece.extracted else piece.text)
    return piece


def _encoded(piece: _Piece) -> bytes | Articles:
    return text.encode() if isinstance(text := _finished(piece), str) else text


@dataclass
class TextReader:
    size: int  # of a piece, in bytes or so
    encoding: str = "utf-8"
    fields: Sequence[str] = ()  # those of a record that hold its text
    redirects: Redirects = field(default_factory=lambda: Redirects({}))
    dropped: Counter[str] = field(default_factory=Counter)
    leads: Leads = field(default_factory=Leads)
    wikis: dict[str, Disambiguation] = field(default_factory=dict, init=False)

    def read(self, path: Path) -> Iterator[str | Articles]:
        """Yield the text with its links marked. Every line ends with a line feed."""
        return map(_finished, self._file(path))

    def read_all(
        self, files: Sequence[Path], named: Collection[Path], encodings: Encodings, workers: Workers
    ) -> Iterator[bytes | Articles]:
        """Yield the text of all the files as UTF-8, which is cheapest to send to workers."""
        pieces = (piece for _, piece in self._files(files, named, encodings))
        runs = groupby(pieces, lambda p: isinstance(p, _Markup) and len(p.text) >= WORTH_SENDING)
        for large, run in runs:
            yield from workers.map(_encoded, run) if large else map(_encoded, run)

    def read_by_file(
        self, files: Sequence[Path], named: Collection[Path], encodings: Encodings | None = None
    ) -> Iterator[tuple[Path, str | Articles]]:
        return ((path, _finished(piece)) for path, piece in self._files(files, named, encodings))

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
            yield from self._documents(read_documents(read_blocks(path), path, self.fields), path)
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
                yield from self._documents(
                    read_documents(sheet_blocks(file, path), path, self.fields), path
                )
            elif suffix in HTML_SUFFIXES or HTML_START.match(head):
                page = read_html(file, path, self.encoding, self.dropped)
                yield from self._documents([page], path)
            elif suffix in MARKDOWN_SUFFIXES:
                from joiner.formats.text.markdown import (
                    read_markdown,
                )  # its parser is slow to import

                parts = filter(None, read_markdown(blocks, self.dropped))
                yield from self._documents(parts, path)
            elif suffix in JSON_SUFFIXES or is_json(head):
                yield from self._documents(self._records(blocks, path), path)
            elif self._is_table(suffix, head):
                yield from self._documents(read_documents(blocks, path, self.fields), path)
            else:  # a line of prose may be of any length
                pieces = decode(file, path, self.encoding, self.size)
                yield from self._prose((piece.text for piece in pieces), path)

    def _is_table(self, suffix: str, head: str) -> bool:
        if suffix in TABLE_SUFFIXES or has_header(head):
            return True
        return bool(self.fields) and suffix != ".txt" and not head.startswith("<doc id=")

    def _records(self, blocks: Iterable[TextBlock], path: Path) -> Iterator[str]:
        for record, text in read_records(lines_of(blocks), path, self.fields):
            self.leads.add_record(record, text)
            yield strip_tags(unescape(text)) if is_wiki_record(record) else text

    def _documents(self, documents: Iterable[str], path: Path) -> Iterator[_Piece]:
        step = max(1, self.size // 4)  # a character is at most four bytes
        for document in documents:
            if not document.strip():
                self.dropped["documents with no text"] += 1
                continue
            text = unescape(document).replace("\r", "\n")
            blocks = (text[start : start + step] for start in range(0, len(text), step))
            yield from self._prose(blocks, path, numbered=False)

    def _prose(self, blocks: Iterable[str], path: Path, numbered: bool = True) -> Iterator[_Piece]:
        extracted = False
        for piece in _cut_at_gaps(blocks, path, numbered):
            text = _COLOUR_CODE.sub("", piece) if "\x1b" in piece else piece
            if extracted := extracted or "<doc id=" in text:
                self.leads.add_blocks(text)
            yield _Markup(text, extracted) if extracted or has_links(text) else text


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
