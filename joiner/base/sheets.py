"""Workbooks and Parquet as tab-separated text, so that one reader serves every table."""

import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO
from urllib.parse import unquote

from joiner.base import workbook
from joiner.base.errors import JoinerError

ZIP, PARQUET = b"PK\x03\x04", b"PAR1\x15"  # how the files start
LARGEST_WORKBOOK = 1 << 30  # bytes, unpacked
WORKBOOK_MEMORY = 2 << 30  # bytes
_BATCH_ROWS = 256  # each may be a whole article
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def partitions(path: Path) -> dict[str, str]:
    """Return the columns that folders such as `year=2024` stand for in Hive and Arrow."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in path.parts[:-1] if "=" in folder)
    return {key: "" if value == _NULL_PARTITION else value for key, value in pairs}


def sheet_lines(file: BinaryIO, name: str, sheet: str, *, parquet: bool) -> Iterator[str]:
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
