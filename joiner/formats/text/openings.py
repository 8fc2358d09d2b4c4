"""The line that a reader puts before each document, so that a stream of text keeps their names."""

import re

from joiner.formats.text.hyperlinks import NOT_TEXT

# No text holds a lone surrogate. This one is stored as the byte 0xFF, which no UTF-8 holds.
_MARK = "\udcff"
OPENING = re.compile(f"{_MARK}([^\t\n]*)\t([^\n]*)\n")  # a document's name, and its title
_STORED_OPENING = re.compile(rb"\xff[^\n]*\n")
_FIRST_HEADING = re.compile(r"\s*+((?:\S++ ){,11}\S*[^\s.,;:!?]) *\r?\n *\r?\n")
LONGEST_TITLE = 300  # characters


def opening(document: str, title: str) -> str:
    return f"{_MARK}{_one_line(document)}\t{_one_line(title[:LONGEST_TITLE])}\n"


def _one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(NOT_TEXT.sub(" ", text).split())


def first_heading(text: str) -> str:
    """Plain text has a title if it starts with a few words, no full stop and a blank line."""
    found = _FIRST_HEADING.match(text, 0, LONGEST_TITLE)
    return found[1].lstrip("#\ufeff ") if found else ""


def without_openings(text: str) -> str:
    return OPENING.sub("", text)


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def from_bytes(data: bytes, *, openings: bool) -> str:
    return (data if openings else _STORED_OPENING.sub(b"", data)).decode(errors="surrogateescape")
