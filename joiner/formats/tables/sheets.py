"""Open a table of any format as blocks. Workbooks become tab-separated text."""

import io
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from joiner.base import files
from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, decode_blocks, open_bytes, shown
from joiner.base.in_memory import InMemory
from joiner.formats.tables import workbook
from joiner.formats.tables.typed_tables import PARQUET, Parquet, TypedBlock, memory_table
from joiner.formats.text.charsets import declared_encoding
from joiner.formats.text.file_kinds import kind_by_signature

ZIP = b"PK\x03\x04"  # how a workbook starts
LARGEST_WORKBOOK = 1 << 30  # bytes, unpacked
WORKBOOK_MEMORY = 2 << 30  # bytes


class SheetBlock(TextBlock):
    """The first block of a workbook."""

    name = ""  # of its sheet


def read_blocks(
    path: Path, encoding: str = "utf-8", *, allow_nul: bool = False, sheet: str = ""
) -> Iterator[TextBlock]:
    """Open a file, and yield its text in blocks of whole lines. A sheet's lines are its rows."""
    if isinstance(path, InMemory):
        yield TypedBlock.of(memory_table(path))
        return
    with open_bytes(path) as file:
        if is_sheet(file.peek()):
            yield from sheet_blocks(file, path, sheet)
        elif kind := kind_by_signature(file.peek()):
            raise kind.refusal(path)
        else:
            if encoding == "utf-8" and file.peek().startswith(b"<?xml"):
                encoding = declared_encoding(file.peek()) or encoding
            yield from decode_blocks(file, path, encoding, allow_nul=allow_nul)


def is_sheet(start: bytes) -> bool:
    return start.startswith((ZIP, PARQUET))


def sheet_blocks(
    file: "io.BufferedReader[Any]", path: Path, sheet: str = ""
) -> Iterator[TextBlock]:
    """Yield the rows of a workbook as tab-separated text, or Parquet as one typed block."""
    if file.peek().startswith(PARQUET):
        yield TypedBlock.of(Parquet(file, path))
        return
    rows = _sheet_lines(file, shown(path), sheet)
    name, blocks = next(rows, "").removesuffix("\n"), _in_blocks(rows)
    for block in islice(blocks, 1):
        first = SheetBlock(*block)
        first.name = name
        yield first
    yield from blocks


def _in_blocks(rows: Iterable[str]) -> Iterator[TextBlock]:
    line, size = 1, 0
    held: list[str] = []
    for row in rows:
        held.append(row)
        if (size := size + len(row)) >= files.BLOCK_SIZE:
            yield TextBlock(line, "".join(held))
            line, size, held = line + len(held), 0, []
    if held:
        yield TextBlock(line, "".join(held))


def _sheet_lines(file: BinaryIO, name: str, sheet: str) -> Iterator[str]:
    """Yield the sheet's name, and then a line for each row."""
    # A workbook is read from its end, so a stream is copied.
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.xlsx")
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        yield from _workbook_lines(path, name, sheet)


def _workbook_lines(path: Path, name: str, sheet: str) -> Iterator[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise JoinerError(f"{name} is a damaged zip archive, not text.\nSave it again.") from error
    if all(member.filename != "xl/workbook.xml" for member in members):
        raise JoinerError(
            f"{name} is a zip archive or an office document, not text.\n"
            "Unpack it, or save it as xlsx or CSV."
        )
    if sum(member.file_size for member in members) > LARGEST_WORKBOOK:
        raise JoinerError(
            f"{name} unpacks to over {LARGEST_WORKBOOK >> 20:,} MB.\nSave its sheet as CSV."
        )
    command = [sys.executable, "-P", workbook.__file__, str(path), str(WORKBOOK_MEMORY), sheet]
    with path.with_suffix(".tsv").open("w+", encoding="utf-8", newline="\n") as text:
        done = subprocess.run(command, stdout=text, stderr=subprocess.PIPE, check=False)
        fault = done.stderr.decode(errors="replace").strip()
        if done.returncode == workbook.REFUSED:
            raise JoinerError(f"{name} {fault}")
        if done.returncode < 0 or (done.returncode and "MemoryError" in fault):
            raise JoinerError(
                f"{name} needs over {WORKBOOK_MEMORY >> 20:,} MB of memory.\n"
                "Delete any cells far from the table, or save its sheet as CSV."
            )
        if done.returncode:
            cause = fault.rpartition("\n")[2]
            raise JoinerError(f"{name} cannot be read: {cause}.\nSave its sheet as CSV.")
        text.seek(0)
        yield from text
