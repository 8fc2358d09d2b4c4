"""Find the files that a user names, unpack them, and turn their bytes into text."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from joiner.base.errors import JoinerError, UsageError
from joiner.base.in_memory import InMemory
from joiner.base.progress import note_position

Line = tuple[int, str]  # its number, from 1, and its text

STDIN = Path("-")
BLOCK_SIZE = 1 << 21  # bytes
LONGEST_LINE = 32_000_000  # characters, where a line is a row or a record

# Bytes that do not decode become a lone surrogate, which no valid text holds, so that the error
# can name their line.
_UNDECODED, _AS_MARK = "\udcff", "joiner.mark"
codecs.register_error(_AS_MARK, lambda error: (_UNDECODED, error.end))

_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),  # first, since it starts as UTF-16's does
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
LONE_RETURN = re.compile(r"\r(?!\n)")
_TABLE_PART = re.compile(r"\.(?:parquet|parq|pq)$|^part-\d{5}")


class TextBlock(NamedTuple):
    line: int  # the number of its first line
    text: str

    def lines(self) -> Iterator[Line]:
        return enumerate(self.text.removesuffix("\n").split("\n"), self.line)


class Encodings:
    """The encoding of each input, from the values of --encoding.

    Each of `own` is FILE=NAME, where FILE may be a folder. Other files have the `usual` encoding.
    """

    def __init__(self, usual: str = "utf-8", own: Sequence[str] = ()) -> None:
        pairs = (each.rpartition("=") for each in own)
        self.usual, self.own = usual, {Path(file).resolve(): name for file, _, name in pairs}

    @classmethod
    def given(cls, options: Sequence[str]) -> "Encodings":
        usual = {name for name in options if "=" not in name}
        if len(usual) > 1:
            raise UsageError(
                "Only one --encoding can be for all files. Give the others as FILE=NAME."
            )
        return cls(usual.pop() if usual else "utf-8", [name for name in options if "=" in name])

    def of(self, path: Path) -> str:
        places = (place.resolve() for place in (path, *path.absolute().parents) if self.own)
        return next((self.own[place] for place in places if place in self.own), self.usual)

    def without(self, paths: Iterable[Path]) -> "Encodings":
        """Return the encodings of the inputs other than `paths`."""
        gone = {path.resolve() for path in paths}
        return Encodings(
            self.usual, [f"{k}={name}" for k, name in self.own.items() if k not in gone]
        )

    def check(self, inputs: Iterable[Path]) -> None:
        for name in self.usual, *self.own.values():
            check_encoding(name)
        places = (place for path in inputs for place in (path, *path.absolute().parents))
        if self.own and (strays := self.own.keys() - map(Path.resolve, set(places))):
            raise UsageError(f"--encoding names {min(strays)}, which is not among the inputs.")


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
    paths = sorted(folder.iterdir())
    if folder / "_delta_log" in paths:
        raise JoinerError(
            f"{folder} is a Delta Lake table, whose files also hold its deleted rows.\n"
            "Export it as Parquet or CSV."
        )
    # In a partitioned table, names such as `_metadata` are not data. In a folder of documents,
    # a name such as `_index.md` is a page.
    hidden = (".", "_") if _is_one_table(paths) else (".",)
    for path in paths:
        if path.name.startswith(hidden):
            continue
        if path.is_dir():
            yield from _walk(path, visited)
        elif path.exists():
            yield path
        else:
            raise JoinerError(f"{path} is a link to a file that does not exist.")


def _is_one_table(paths: list[Path]) -> bool:
    """Say whether a folder with these contents is a table that Spark, Dask or Arrow wrote."""
    if any(path.name in ("_SUCCESS", "_temporary") for path in paths):
        return True
    others = [path for path in paths if not path.name.startswith((".", "_"))]
    parts = [p for p in others if _TABLE_PART.search(p.name) or ("=" in p.name and p.is_dir())]
    return bool(parts) and 2 * len(parts) >= len(others)


@contextmanager
def open_bytes(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    """Open a plain, gzip, bzip2, xz or Zstandard file for reading. `-` is standard input."""
    from xopen import xopen  # a query opens no such file, and starts sooner without it

    with ExitStack() as stack:
        with _reporting(path):
            stored = stack.enter_context(
                os.fdopen(0, "rb", closefd=False) if path == STDIN else path.open("rb")
            )
            counted = io.BufferedReader(_Counted(stored, path), 1 << 16)
            # `threads=0` unpacks in this process. An external program's failure would be noticed
            # only when the file is closed.
            file = stack.enter_context(xopen(counted, "rb", threads=0))
        yield stack.enter_context(io.BufferedReader(_Checked(file, path), 1 << 16))


def decode(
    file: BinaryIO,
    path: Path,
    encoding: str,
    size: int,
    *,
    allow_nul: bool = False,
    keep_crlf: bool = False,
) -> Iterator[TextBlock]:
    """Yield the text of each `size` bytes, with every kind of line end as a line feed.

    With `keep_crlf`, the text keeps its length: a carriage return stays before a line feed.
    """
    start = io.BytesIO(file.read(4))
    encoding = marked_encoding(start.getvalue(), encoding_of(path, encoding))
    decoder = io.IncrementalNewlineDecoder(
        codecs.getincrementaldecoder(encoding)(_AS_MARK), not keep_crlf
    )
    line, final = 1, False
    while not final:
        data = start.read(size)
        data += file.read(size - len(data))
        final = not data
        try:
            text = decoder.decode(data, final)
        except UnicodeError as error:  # UTF-16 and UTF-32 refuse a file with no byte order mark
            raise _not_text(path, 1, encoding) from error
        block = TextBlock(line, LONE_RETURN.sub("\n", text) if keep_crlf else text)
        yield check_text(block, path, encoding, allow_nul=allow_nul)
        line += block.text.count("\n")


def encoding_of(path: Path, option: str) -> str:
    """Return the encoding that one value of --encoding, NAME or FILE=NAME, gives to a file."""
    encoding = Encodings.given([option]).of(path)
    check_encoding(encoding)
    return encoding


def marked_encoding(start: bytes, otherwise: str) -> str:
    """Return the encoding that a file declares by a byte order mark, if it starts with one."""
    return next((e for e, marks in _BYTE_ORDER_MARKS.items() if start.startswith(marks)), otherwise)


def decode_blocks(
    file: BinaryIO, path: Path, encoding: str, *, allow_nul: bool = False, keep_crlf: bool = False
) -> Iterator[TextBlock]:
    """Yield the text in blocks of whole lines."""
    line, held = 1, ""
    for line, text in decode(
        file, path, encoding, BLOCK_SIZE, allow_nul=allow_nul, keep_crlf=keep_crlf
    ):
        end = text.rfind("\n") + 1
        if len(held) + (text.find("\n") if end else len(text)) > LONGEST_LINE:
            cause = f"this line is over {LONGEST_LINE:,} characters long"
            raise line_error(path, line, cause, "Give each row or statement a line of its own")
        if end:
            yield TextBlock(line, without_byte_order_marks(held + text[:end]))
            held = ""
        held += text[end:]
    if held:
        yield TextBlock(line, without_byte_order_marks(held))


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[Line]:
    """Open a file, and yield the number and text of each line, without its line end."""
    with open_bytes(path) as file:
        yield from lines_of(decode_blocks(file, path, encoding))


def lines_of(blocks: Iterable[TextBlock]) -> Iterator[Line]:
    return chain.from_iterable(map(TextBlock.lines, blocks))


def check_text(
    block: TextBlock, path: Path, encoding: str, *, allow_nul: bool = False
) -> TextBlock:
    """Refuse bytes that did not decode. Refuse NUL too, or UTF-16 could pass for UTF-8."""
    marks = [_UNDECODED] if allow_nul else [_UNDECODED, "\0"]
    if faults := [place for place in map(block.text.find, marks) if place >= 0]:
        line = block.line + block.text.count("\n", 0, min(faults))
        raise _not_text(path, line, encoding)
    return block


def check_encoding(encoding: str) -> None:
    try:
        b"a".decode(encoding, "ignore")
    except (LookupError, ValueError) as error:
        raise UsageError(
            f"--encoding {encoding} is not a text encoding. Try cp1252, utf-16 or gb18030."
        ) from error


def line_error(
    path: Path, number: int, cause: str, advice: str, kind: type[JoinerError] = JoinerError
) -> JoinerError:
    place = f", line {number}"
    if isinstance(path, InMemory):  # Its column names are not a row, and have the number 0.
        place = f", row {number}" if number else ""
    return kind(f"{shown(path)}{place}: {cause}.\n{advice}.")


def shown(path: Path) -> str:
    """Return what a message calls this input."""
    return "standard input" if path == STDIN else str(path)


def _not_text(path: Path, number: int, encoding: str) -> JoinerError:
    advice = (
        f"Save it as UTF-8 text, or name its encoding, as in --encoding {path}=cp1252 or =utf-16-le"
    )
    return line_error(path, number, f"this is not {encoding.upper()} text", advice)


def without_byte_order_marks(text: str) -> str:
    """Files that were joined end to end have a byte order mark at each joint."""
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n") if "\ufeff" in text else text


class _Counted(io.RawIOBase):
    """Tells the progress meter how much of a file has been read, before it is unpacked."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self.name = str(path)  # xopen chooses the decompressor by the name's ending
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
    """Reports errors of reading as faults of the file. Errors in the caller pass unchanged."""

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
