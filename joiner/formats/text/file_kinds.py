"""Recognise files that are not text. They are skipped in a folder, and refused if named alone."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import shown


class FileKind(NamedTuple):
    one: str
    many: str

    def refusal(self, path: Path) -> JoinerError:
        advice = "Unpack it" if "archive" in self.one else "Leave it out"
        return JoinerError(
            f"{shown(path)} is {self.one}, not text.\n"
            f"{advice}, or save its text as plain text, CSV or JSON Lines."
        )


_SIGNATURES = {
    rb"PK\x03\x04": FileKind(
        "a zip archive or an office document", "zip archives and office documents"
    ),
    rb"\xd0\xcf\x11\xe0": FileKind("an office document", "zip archives and office documents"),
    rb"7z\xbc\xaf": FileKind("a 7z archive", "7z archives"),
    rb".{257}ustar[ \0]{1,2}[\0\d]": FileKind("a tar archive", "tar archives"),
    rb"%PDF-": FileKind("a PDF", "PDF files"),
    rb"\{\\rtf": FileKind("an RTF document", "RTF documents"),
    (
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a.{,800}\0|II\*\0|MM\0\*|RIFF....WEBP|BM....\0{4}"
        rb"|\0...ftyp(?:avif|heic)|(?:<[?!][^>]*>\s*)*<svg[\s>]"
    ): FileKind("an image", "images"),
    rb"RIFF....(?:WAVE|AVI )|ID3[\2-\4]|OggS\0|fLaC\0|\0...ftyp|\x1aE\xdf\xa3": FileKind(
        "a recording", "recordings"
    ),
}
_BINARY = FileKind("a binary file", "other binary files")
_CONTROL = re.compile("[\1-\10]")
_TEXT_SUFFIXES = frozenset([".txt", ".md", ".csv", ".tsv", ".jsonl", ".xml", ".html"])


def kind_by_signature(start: bytes) -> FileKind | None:
    matching = (kind for magic, kind in _SIGNATURES.items() if re.match(magic, start, re.DOTALL))
    return next(matching, None)


def other_kind(start: bytes, suffix: str, encoding: str) -> FileKind | None:
    """Say what a file is, if its start shows that it is neither text nor a table."""
    if start.startswith(b"PAR1") or suffix in (".xlsx", ".xlsm"):
        return None
    if kind := kind_by_signature(start):
        return kind
    # Text in the wrong encoding must give an error, and not be skipped.
    if suffix in _TEXT_SUFFIXES or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None
    head = start.decode(encoding, "ignore")
    return _BINARY if "\0" in head and _CONTROL.search(head) else None
