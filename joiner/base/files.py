"""Find the files that a user names, unpack them, and turn their bytes into text."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from joiner.base.errors import JoinerError, UsageError
from joiner.base.progress import note_position
from joiner.base.sheets import PARQUET, ZIP, sheet_lines

Line = tuple[int, str]  # its number, from 1, and its text

STDIN = Path("-")
BLOCK_SIZE = 1 << 21  # bytes
LONGEST_LINE = 32_000_000  # characters, where a line is a row or a record

# Undecodable bytes leave a mark that no text has, so that their line can be found.
_UNDECODED, _AS_MARK = "\udcff", "joiner.mark"
codecs.register_error(_AS_MARK, lambda error: (_UNDECODED, error.end))

_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),  # first, since it starts as UTF-16's does
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
_ALPHABET = r"[\0\x03-\x06]"  # the high byte of Latin, Greek, Cyrillic, Hebrew or Arabic
_UNMARKED_UTF16 = re.compile(rf"({_ALPHABET})?(?:[^\0-\x08]{_ALPHABET}){{4}}")
_BINARY = re.compile(r"[\x01-\x08]|\0\0|\A%PDF-")
_TABLE_PART = re.compile(r"\.(?:parquet|parq|pq)$|^part-\d{5}")


class TextBlock(NamedTuple):
    line: int  # the number of its first line
    text: str

    def lines(self) -> Iterator[Line]:
        return enumerate(self.text.removesuffix("\n").split("\n"), self.line)


class SheetBlock(TextBlock):
    """The start of a workbook or of Parquet, whose separator the user never sees."""

    name = ""  # of a workbook's sheet


class HeadedBlock(SheetBlock):
    """The start of a table whose first line is known to be its header."""


class _ForAllFiles(str):
    """The name of an encoding that was not given for one file, and so may not suit it."""


class Encodings:
    """The encoding of each input. `own` are FILE=NAME, where a folder stands for its files."""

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
        usual = self.usual if self.usual == "utf-8" else _ForAllFiles(self.usual)
        return next((self.own[place] for place in places if place in self.own), usual)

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
    # Arrow skips a table's bookkeeping by its underscore. Among documents, `_index.md` is a page.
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
            # In this process, because a failing helper program is noticed only on closing.
            file = stack.enter_context(xopen(counted, "rb", threads=0))
        yield stack.enter_context(io.BufferedReader(_Checked(file, path), 1 << 16))


def decode(
    file: BinaryIO, path: Path, encoding: str, size: int, *, allow_nul: bool = False
) -> Iterator[TextBlock]:
    """Yield the text of each `size` bytes, with every kind of line end as a line feed."""
    check_encoding(encoding)
    start = io.BytesIO(file.read(4))
    encoding = marked_encoding(start.getvalue(), encoding)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(_AS_MARK), True)
    line, final = 1, False
    while not final:
        data = start.read(size)
        data += file.read(size - len(data))
        final = not data
        if line == 1 and isinstance(encoding, _ForAllFiles) and _garbles_utf8(data, encoding):
            raise JoinerError(
                f"{shown(path)} is UTF-8, which --encoding {encoding} would garble.\n"
                f"Give each file or folder its own with --encoding FILE=NAME, as in {path}=utf-8."
            )
        try:
            block = TextBlock(line, decoder.decode(data, final))
        except UnicodeError as error:  # UTF-16 and UTF-32 refuse a file with no byte order mark
            raise _not_text(path, 1, encoding, data.decode("latin-1")) from error
        yield check_text(block, path, encoding, allow_nul=allow_nul)
        line += block.text.count("\n")


def _garbles_utf8(start: bytes, encoding: str) -> bool:
    """An encoding of one byte to a character takes any text, but its own is seldom valid UTF-8."""
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(start)
        return not text.isascii() and len(start.decode(encoding, "replace")) == len(start)
    except UnicodeError:
        return False


def marked_encoding(start: bytes, otherwise: str) -> str:
    """A byte order mark outranks an encoding that was given for many files."""
    return next((e for e, marks in _BYTE_ORDER_MARKS.items() if start.startswith(marks)), otherwise)


def decode_blocks(
    file: BinaryIO, path: Path, encoding: str, *, allow_nul: bool = False
) -> Iterator[TextBlock]:
    """Yield the text in blocks of whole lines."""
    line, held = 1, ""
    for line, text in decode(file, path, encoding, BLOCK_SIZE, allow_nul=allow_nul):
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


def read_blocks(
    path: Path, encoding: str = "utf-8", *, allow_nul: bool = False, sheet: str = ""
) -> Iterator[TextBlock]:
    """Open a file, and yield its text in blocks of whole lines. A sheet's lines are its rows."""
    with open_bytes(path) as file:
        if is_sheet(file.peek()):
            yield from sheet_blocks(file, path, sheet)
        else:
            yield from decode_blocks(file, path, encoding, allow_nul=allow_nul)


def is_sheet(start: bytes) -> bool:
    return start.startswith((ZIP, PARQUET))


def sheet_blocks(
    file: "io.BufferedReader[Any]", path: Path, sheet: str = ""
) -> Iterator[TextBlock]:
    """Yield the rows of a workbook or of Parquet, as tab-separated text."""
    parquet = file.peek().startswith(PARQUET)
    rows = sheet_lines(file, shown(path), sheet, parquet=parquet)
    name, blocks = next(rows, "").removesuffix("\n"), _in_blocks(rows)
    for block in islice(blocks, 1):
        first = HeadedBlock(*block) if parquet else SheetBlock(*block)
        first.name = name
        yield first
    yield from blocks


def _in_blocks(rows: Iterable[str]) -> Iterator[TextBlock]:
    line, size = 1, 0
    held: list[str] = []
    for row in rows:
        held.append(row)
        if (size := size + len(row)) >= BLOCK_SIZE:
            yield TextBlock(line, "".join(held))
            line, size, held = line + len(held), 0, []
    if held:
        yield TextBlock(line, "".join(held))


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[Line]:
    """Open a file, and yield the number and text of each line, without its line end."""
    return lines_of(read_blocks(path, encoding))


def lines_of(blocks: Iterable[TextBlock]) -> Iterator[Line]:
    return chain.from_iterable(map(TextBlock.lines, blocks))


def check_text(
    block: TextBlock, path: Path, encoding: str, *, allow_nul: bool = False
) -> TextBlock:
    """Refuse undecodable bytes, and NUL, which betrays binary files and undeclared UTF-16."""
    marks = [_UNDECODED] if allow_nul else [_UNDECODED, "\0"]
    if faults := [place for place in map(block.text.find, marks) if place >= 0]:
        line = block.line + block.text.count("\n", 0, min(faults))
        raise _not_text(path, line, encoding, block.text)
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
    return kind(f"{shown(path)}, line {number}: {cause}.\n{advice}.")


def shown(path: Path) -> str:
    """Return what a message calls this input."""
    return "standard input" if path == STDIN else str(path)


def _not_text(path: Path, number: int, encoding: str, text: str) -> JoinerError:
    likely = "cp1252"
    wide = _UNMARKED_UTF16.search(text)
    if wide and (wide.start() == 0 or not _BINARY.search(text)):
        likely = "utf-16-be" if wide[1] else "utf-16-le"
    elif "\0" in text or _BINARY.search(text):
        advice = "Check that it is the right file, and save or export it as text"
        return line_error(path, number, "this is binary data, not text", advice)
    advice = f"Save it as UTF-8, or name its encoding, as in --encoding {path}={likely}"
    return line_error(path, number, f"this is not {encoding.upper()} text", advice)


def without_byte_order_marks(text: str) -> str:
    """Files that were joined end to end have a byte order mark at each joint."""
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n") if "\ufeff" in text else text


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
