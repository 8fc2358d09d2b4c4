"""Vectors in word2vec's text or binary format, or as text with no header, as GloVe writes them."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np

from joiner.base.arrays import Vectors
from joiner.base.errors import JoinerError
from joiner.base.files import Line, decode_blocks, encoding_of, line_error, lines_of, open_bytes
from joiner.formats.vectors.export import escape_key

MOST_DIMENSIONS = 100_000

_HEADER = re.compile(r"\s*([0-9]{1,18})\s+([0-9]{1,18})\s*")
_BINARY_START = re.compile(rb"([0-9]{1,18}) ([0-9]{1,18}) *\r?\n[^ ]* ")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_TEXT_VALUES = re.compile(rb"[-+.,0-9eEnNaAiIfF \t]{3,}[\r\n]")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")
_GAP = re.compile(r"[ \t]+")  # other white space may be part of a key
# word2vec and fastText end each row with a space, and `joiner export` does not.
_SPACED_ROW = re.compile(rb"[^\n]*\n[^\n]* \r?\n")
# word2vec cuts only long keys. In a short key, a broken character means a wrong encoding.
_CUT_KEY = re.compile(
    rb"(\n[^ \n]{45,})(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})(?= )"
)
_OTHER_FORMATS = (b"\x80", b"\x93NUMPY", b"PK\x03\x04")
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
_BLOCK = 1 << 20
_FORMAT = "Each line must be a term and its numbers, with spaces between them"


def read_word2vec(path: Path, encoding: str = "utf-8") -> tuple[list[str], Vectors]:
    """Return the keys and their vectors. Only the escapes of `joiner export` are undone."""
    encoding = encoding_of(path, encoding)
    keys: list[str] = []
    values = bytearray()
    with open_bytes(path) as file:
        if file.peek().startswith(_OTHER_FORMATS):
            raise JoinerError(
                f"{path} is a pickle, a NumPy file or a zip archive, not a word2vec file.\n"
                "Unpack it, or write it with gensim's save_word2vec_format."
            )
        if file.peek().startswith(_FASTTEXT_MODEL):
            raise JoinerError(
                f"{path} is a fastText model, not a list of vectors.\n"
                "Use the .vec file that fastText writes beside it."
            )
        if _is_binary(file.peek(), path):
            rows, foreign = _binary_rows(file, path, encoding), False
        else:
            foreign = bool(_SPACED_ROW.match(file.peek()))
            is_utf8 = codecs.lookup(encoding).name == "utf-8"
            text = io.BufferedReader(_CutKeysMended(file)) if is_utf8 else file
            rows = _text_rows(lines_of(decode_blocks(text, path, encoding)), path)
        for key, row in rows:
            keys.append(key)
            values += row
    if not keys:
        raise JoinerError(f"There are no vectors in {path}.")
    vectors = np.frombuffer(values, "<f4").reshape(len(keys), -1)
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        key = keys[finite.argmin()][:40]
        raise JoinerError(f"{path}: the vector of {key!r} is not finite. Correct or delete it.")
    return keys if foreign else _unescaped(keys), vectors


class _CutKeysMended(io.RawIOBase):
    """Replaces the broken character at the end of a key that word2vec cut short with U+FFFD."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._lines = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._lines.readinto(buffer):
            return count
        lines = b"\n" + self._file.read(_BLOCK) + self._file.readline(_BLOCK)
        self._lines = io.BytesIO(_CUT_KEY.sub("\\1\ufffd".encode(), lines)[1:])
        return self._lines.readinto(buffer)


def _is_binary(start: bytes, path: Path) -> bool:
    """Both formats have the same header, so the first vector decides."""
    header = _BINARY_START.match(start)
    if not header or _TEXT_VALUES.match(start, header.end()):
        return False
    end = header.end() + 4 * int(header[2])
    vector = start[header.end() : end]
    if ".bin" in path.suffixes and start[end : end + 1] == b"\n":
        return True  # a short vector's bytes may all happen to be printable
    return bool(_CONTROL.search(start)) or not vector.split(b"\n")[0].isascii()


def _binary_rows(file: BinaryIO, path: Path, encoding: str) -> Iterator[tuple[str, bytes]]:
    count, dim = map(int, file.readline().split())
    _check_dim(dim, path)
    data, place = b"", 0
    for number in range(count):
        while (gap := data.find(b" ", place)) < 0 or len(data) < gap + 1 + 4 * dim:
            more = file.read(_BLOCK)
            if not more or len(data) - place > _BLOCK:
                raise _wrong_count(path, count, number)
            data, place = data[place:] + more, 0
        # The original tool cuts long words at a byte, which may be inside a character.
        key = data[place:gap].lstrip(b"\n").decode(encoding, "replace")
        place = gap + 1 + 4 * dim
        yield key, data[gap + 1 : place]
    if (data[place:] + file.read(io.DEFAULT_BUFFER_SIZE)).strip():
        raise JoinerError(f"{path} goes on after the {count:,} vectors that its header counts.")


def _text_rows(lines: Iterable[Line], path: Path) -> Iterator[tuple[str, bytes]]:
    filled: Iterator[Line] = ((n, line.strip(" \t")) for n, line in lines if line.strip())
    top = next(filled, None)
    if top is None:
        return
    if header := _HEADER.fullmatch(top[1]):
        count, dim = int(header[1]), int(header[2])
    else:
        count, dim = None, len(_GAP.split(top[1])) - 1
        filled = chain([top], filled)
    _check_dim(dim, path)
    found = 0
    for number, line in filled:
        cells = _GAP.split(line) if "\t" in line or "  " in line else line.split(" ")
        # A few of GloVe's keys have spaces in them, so the numbers are counted from the end.
        if len(cells) <= dim or (len(cells) > dim + 1 and _NUMBER.fullmatch(cells[-dim - 1])):
            cause = f"expected a term and {dim} numbers, but found {len(cells) - 1} after the term"
            raise line_error(path, number, cause, _FORMAT)
        try:
            with np.errstate(over="ignore"):
                row = np.array(cells[-dim:], "<f4")
        except ValueError as error:
            raise line_error(path, number, "a value is not a number", _FORMAT) from error
        found += 1
        yield " ".join(cells[:-dim]), row.tobytes()
    if count is not None and count != found:
        raise _wrong_count(path, count, found)


def _check_dim(dim: int, path: Path) -> None:
    if not 0 < dim <= MOST_DIMENSIONS:
        cause = f"it gives {dim:,} dimensions, and we read 1 to {MOST_DIMENSIONS:,}"
        raise JoinerError(f"{path} is not a word2vec file: {cause}.\n{_FORMAT}.")


def _wrong_count(path: Path, count: int, found: int) -> JoinerError:
    return JoinerError(
        f"{path} holds {found:,} vectors, but its header counts {count:,}.\n"
        "Copy it again, or correct its first line."
    )


def _unescaped(keys: list[str]) -> list[str]:
    """Undo the escapes of `joiner export`, unless some key shows that it did not write the file."""
    if any(escape_key(unquote(key)) != key for key in keys):
        return keys
    # A line feed would break the list of terms in a saved model.
    return [unquote(key).replace("\n", " ") for key in keys]
