"""Open a table of any format as blocks of text. Workbooks and Parquet become tab-separated."""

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
from urllib.parse import unquote

from joiner.base import files
from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, decode_blocks, open_bytes, shown
from joiner.formats.tables import workbook
from joiner.formats.text.file_kinds import kind_by_signature

ZIP, PARQUET = b"PK\x03\x04", b"PAR1\x15"  # how the files start
LARGEST_WORKBOOK = 1 << 30  # bytes, unpacked
WORKBOOK_MEMORY = 2 << 30  # bytes
_BATCH_ROWS = 256  # few, because a row may hold a whole article
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class SheetBlock(TextBlock):
    """The first block of a workbook or of Parquet."""

    name = ""  # of a workbook's sheet


class ParquetBlock(SheetBlock):
    """The first block of Parquet, whose first line is always its header."""


def read_blocks(
    path: Path, encoding: str = "utf-8", *, allow_nul: bool = False, sheet: str = ""
) -> Iterator[TextBlock]:
    """Open a file, and yield its text in blocks of whole lines. A sheet's lines are its rows."""
    with open_bytes(path) as file:
        if is_sheet(file.peek()):
            yield from sheet_blocks(file, path, sheet)
        elif kind := kind_by_signature(file.peek()):
            raise kind.refusal(path)
        else:
            yield from decode_blocks(file, path, encoding, allow_nul=allow_nul)


def is_sheet(start: bytes) -> bool:
    return start.startswith((ZIP, PARQUET))


def sheet_blocks(
    file: "io.BufferedReader[Any]", path: Path, sheet: str = ""
) -> Iterator[TextBlock]:
    """Yield the rows of a workbook or of Parquet, as tab-separated text."""
    parquet = file.peek().startswith(PARQUET)
    rows = _sheet_lines(file, shown(path), sheet, parquet=parquet)
    name, blocks = next(rows, "").removesuffix("\n"), _in_blocks(rows)
    for block in islice(blocks, 1):
        first = ParquetBlock(*block) if parquet else SheetBlock(*block)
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


def partitions(path: Path) -> dict[str, str]:
    """Return the columns that folders such as `year=2024` stand for in Hive and Arrow."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in path.parts[:-1] if "=" in folder)
    return {key: "" if value == _NULL_PARTITION else value for key, value in pairs}


def _sheet_lines(file: BinaryIO, name: str, sheet: str, *, parquet: bool) -> Iterator[str]:
    """Yield the sheet's name, which Parquet leaves empty, and then a line for each row."""
    # Both formats are read from their end, so a stream is copied.
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.parquet" if parquet else "table.xlsx")
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        yield from _parquet_lines(path, name) if parquet else _workbook_lines(path, name, sheet)


def _parquet_lines(path: Path, name: str) -> Iterator[str]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as table:
            own = table.schema_arrow.names
            added = {key: cell for key, cell in partitions(Path(name)).items() if key not in own}
            yield "\n"
            yield workbook.row_text([*own, *added])
            for batch in table.iter_batches(_BATCH_ROWS, use_threads=False):
                columns = [column.to_pylist() for column in batch.columns]
                columns += ([cell] * len(batch) for cell in added.values())
                yield from map(workbook.row_text, zip(*columns, strict=True))
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise JoinerError(f"{name} cannot be read as Parquet: {cause}.\nWrite it again.") from error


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
