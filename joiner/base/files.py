"""Find the files that a user names, unpack them, and turn their bytes into text."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from xopen import xopen

from joiner.base.errors import JoinerError, UsageError
from joiner.base.progress import note_position

Line = tuple[int, str]  # its number, from 1, and its text

STDIN = Path("-")
LONGEST_LINE = 32_000_000  # characters, where a line is a row or a record

# Text has no NUL, so one search finds undecodable bytes, binary files and undeclared UTF-16.
_AS_NUL = "joiner.nul"
codecs.register_error(_AS_NUL, lambda error: ("\0", error.end))


def expand(paths: Iterable[Path]) -> list[Path]:
    """Return the files that `paths` name, each once. A folder gives its visible files, sorted."""
    files: dict[Path, Path] = {}
    for path in paths:
        if path != STDIN and not path.exists():
            raise JoinerError(f"{path} does not exist.")
        found = list(_walk(path, set())) if path != STDIN and path.is_dir() else [path]
        if not found:
            raise JoinerError(f"{path} holds no files.")
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:  # links can form a loop
        return
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _walk(path, visited)
        elif path.exists():
            yield path
        else:
            raise JoinerError(f"{path} is a link to a file that does not exist.")


@contextmanager
def open_bytes(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    """Open a plain, gzip, bzip2, xz or Zstandard file for reading. `-` is standard input."""
    with ExitStack() as stack:
        with _reporting(path):
            stored = stack.enter_context(
                os.fdopen(0, "rb", closefd=False) if path == STDIN else path.open("rb")
            )
            counted = io.BufferedReader(_Counted(stored, path), 1 << 16)
            # In this process, because a failing helper program is noticed only on closing.
            file = stack.enter_context(xopen(counted, "rb", threads=0))
        yield stack.enter_context(io.BufferedReader(_Checked(file, path), 1 << 16))


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[Line]:
    """Yield the number and text of each line of a file, without its line end."""
    with open_bytes(path) as file:
        yield from decode_lines(file, path, encoding)


def decode_lines(file: BinaryIO, path: Path, encoding: str) -> Iterator[Line]:
    """Like `read_lines`, for a file that is open already."""
    with as_text(file, path, encoding, _AS_NUL) as text:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
            if "\0" in line:
                raise _not_text(path, number, encoding)
            if len(line) > LONGEST_LINE:
                cause = f"this line is over {LONGEST_LINE:,} characters long"
                raise line_error(path, number, cause, "Give each row a line of its own")
            # Files that were joined end to end have a byte order mark at each joint.
            yield number, line.rstrip("\n").removeprefix("\ufeff")


def decode_blocks(file: BinaryIO, path: Path, encoding: str, size: int) -> Iterator[str]:
    """Yield the text of each `size` bytes, with every kind of line end as a line feed."""
    check_encoding(encoding)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(_AS_NUL), True)
    line, final = 1, False
    while not final:
        data = file.read(size)
        final = not data
        with _decoding(path, encoding):
            text = decoder.decode(data, final)
        check_text(text, path, line, encoding)
        line += text.count("\n")
        yield text


@contextmanager
def as_text(file: BinaryIO, path: Path, encoding: str, errors: str) -> Iterator[TextIO]:
    """`errors` names a handler that leaves a mark, by which the caller finds the faulty line."""
    check_encoding(encoding)
    with _decoding(path, encoding), io.TextIOWrapper(file, encoding, errors) as text:
        yield text


def check_text(block: str, path: Path, first_line: int, encoding: str, mark: str = "\0") -> None:
    """Refuse a block that holds the mark of undecodable bytes."""
    if (fault := block.find(mark)) >= 0:
        raise _not_text(path, first_line + block.count("\n", 0, fault), encoding)


def check_encoding(encoding: str) -> None:
    try:
        b"a".decode(encoding, "ignore")
    except (LookupError, ValueError) as error:
        raise UsageError(
            f"--encoding {encoding} is not a text encoding. Try cp1252, utf-16 or gb18030."
        ) from error


def line_error(path: Path, number: int, cause: str, advice: str) -> JoinerError:
    return JoinerError(f"{shown(path)}, line {number}: {cause}.\n{advice}.")


def shown(path: Path) -> str:
    """Return what a message calls this input."""
    return "standard input" if path == STDIN else str(path)


def _not_text(path: Path, number: int, encoding: str) -> JoinerError:
    advice = "Save it as UTF-8, or pass --encoding cp1252 or the like if all inputs share it"
    return line_error(path, number, f"this is not {encoding.upper()} text", advice)


@contextmanager
def _decoding(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:  # UTF-16 and UTF-32 refuse a file with no byte order mark
        raise _not_text(path, 1, encoding) from error


class _Counted(io.RawIOBase):
    """Tells the progress meter how much of a file has been read, before it is unpacked."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self.name = str(path)  # xopen goes by its ending
        self._file = file
        self._path = path
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        note_position(self._path, self._position)
        return len(data)


class _Checked(io.RawIOBase):
    """Blames a file for its own read errors, and not for what fails while it is open."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file = file
        self._path = path

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _reporting(self._path):
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has error classes of its own
        if isinstance(error, OSError) and error.strerror:
            raise JoinerError(f"Cannot read {shown(path)}: {error.strerror}.") from error
        raise JoinerError(
            f"{shown(path)} is cut short or corrupt: {error}.\nDownload or copy it again."
        ) from error


BLOCK_SIZE = 1 << 21  # characters

# RDF allows NUL, so undecodable bytes need a mark that no text has.
_UNDECODED, _AS_MARK = "\udcff", "joiner.surrogate"
codecs.register_error(_AS_MARK, lambda error: (_UNDECODED, error.end))


def read_blocks(path: Path, encoding: str) -> Iterator[str]:
    """Yield the text, with every kind of line end as a line feed."""
    number = 1
    with open_bytes(path) as file, as_text(file, path, encoding, _AS_MARK) as text:
        while block := text.read(BLOCK_SIZE):
            block += text.readline(LONGEST_LINE + 1)
            check_text(block, path, number, encoding, _UNDECODED)
            last = block.rfind("\n", 0, -1) + 1
            if len(block) - last > LONGEST_LINE:
                cause = f"this line is over {LONGEST_LINE:,} characters long"
                number += block.count("\n", 0, last)
                raise line_error(path, number, cause, "Give each statement its own line")
            number += block.count("\n")
            # Files that were joined end to end have a byte order mark at each joint.
            yield block.removeprefix("\ufeff").replace("\n\ufeff", "\n")


def table_lines(path: Path, blocks: Iterable[str], encoding: str) -> Iterator[Line]:
    """Yield the number and text of each line."""
    number = 1
    for block in blocks:
        check_text(block, path, number, encoding)
        lines = block.removesuffix("\n").split("\n")
        yield from enumerate(lines, number)
        number += len(lines)
