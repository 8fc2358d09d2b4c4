"""Tables that come as typed columns: Parquet, data frames and a program's own rows.

They have no separators, quotes or comments, so the table reader takes their cells as they are.
"""

import mmap
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice, zip_longest
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import unquote

import numpy as np

from joiner.base.errors import JoinerError
from joiner.base.files import STDIN, TextBlock, line_error, shown
from joiner.base.in_memory import InMemory, is_frame
from joiner.formats.tables.sniffer import SAMPLE_LINES
from joiner.formats.tables.typed_cells import Cells, cells_of_array, cells_of_values, is_list

if TYPE_CHECKING:
    import pyarrow

PARQUET = b"PAR1\x15"  # how a file starts
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")  # as pandas stores one


class TypedTable(ABC):
    """A table whose columns can be read one batch of rows at a time."""

    header: list[str] | None
    width: int
    first_line = 1  # the number that messages give its first row

    @abstractmethod
    def sample(self, prose: bool) -> list[Cells]:
        """Return every column of the first rows."""

    @abstractmethod
    def batches(self, places: Sequence[int], size: int, prose: bool) -> Iterator[list[Cells]]:
        """Yield the columns at `places`, for at most `size` rows at a time."""

    @abstractmethod
    def records(self) -> Iterator[dict[str, Any]]:
        """Yield each row by heading, with its lists and structs as they are."""


class TypedBlock(TextBlock):
    """The only block of a typed table. It has no text, and brings the table to its reader."""

    table: TypedTable

    @classmethod
    def of(cls, table: TypedTable) -> "TypedBlock":
        block = cls(1, "")
        block.table = table
        return block


def memory_table(source: InMemory) -> TypedTable:
    return _Frame(source) if is_frame(source.data) else _Rows(source)


def partitions(path: Path) -> dict[str, str]:
    """Return the columns that folders such as `year=2024` stand for in Hive and Arrow."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in path.parts[:-1] if "=" in folder)
    return {key: "" if value == _NULL_PARTITION else value for key, value in pairs}


class _ArrowTable(TypedTable):
    """Record batches, and after their columns any that have one value throughout."""

    def __init__(self, names: list[str], constants: Mapping[str, str]) -> None:
        self._names = names
        self._constants = {key: cell for key, cell in constants.items() if key not in names}
        self.header = [name.strip() for name in (*names, *self._constants)]
        self.width = len(self.header)

    @abstractmethod
    def _record_batches(self, names: list[str], size: int) -> Iterator["pyarrow.RecordBatch"]:
        """Yield at least the columns with these names."""

    @abstractmethod
    def _error(self, cause: str) -> JoinerError: ...

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        import pyarrow

        try:
            yield
        except MemoryError:
            raise
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            cause = "; ".join(map(str, error.args)).partition("\n")[0].rstrip(".")
            raise self._error(cause) from error

    def sample(self, prose: bool) -> list[Cells]:
        batches = self.batches(range(self.width), SAMPLE_LINES, prose)
        columns: list[list[str]] = [[] for _ in range(self.width)]
        while columns and len(columns[0]) < SAMPLE_LINES and (batch := next(batches, None)):
            for column, cells in zip(columns, batch, strict=True):
                column += cells.decoded()
        return [*map(Cells, columns)]

    def batches(self, places: Sequence[int], size: int, prose: bool) -> Iterator[list[Cells]]:
        names, constants = self._names, [*self._constants.values()]

        def column(batch: "pyarrow.RecordBatch", place: int) -> Cells:
            if place >= len(names):
                return Cells(
                    [constants[place - len(names)].strip()], np.zeros(len(batch), np.int32)
                )
            namesakes = batch.schema.get_all_field_indices(names[place])
            return cells_of_array(batch.column(namesakes[names[:place].count(names[place])]), prose)

        wanted = dict.fromkeys(names[place] for place in places if place < len(names))
        with self._reporting():
            for batch in filter(len, self._record_batches([*wanted], size)):
                yield [column(batch, place) for place in places]

    def records(self) -> Iterator[dict[str, Any]]:
        with self._reporting():
            for batch in self._record_batches(self._names, SAMPLE_LINES):
                yield from (record | self._constants for record in batch.to_pylist())


def _data_columns(schema: "pyarrow.Schema") -> list[str]:
    """Return the names of the columns, without the row numbers that pandas adds."""
    from pyarrow import types

    return [
        field.name
        for field in schema
        if not (_UNNAMED_INDEX.fullmatch(field.name) and types.is_integer(field.type))
    ]


class Parquet(_ArrowTable):
    """`file` is the open file at `path`, after any decompression."""

    first_line = 2  # The column names count as a line, as they would in CSV.

    def __init__(self, file: BinaryIO, path: Path) -> None:
        from pyarrow import parquet

        self._path = path
        with self._reporting():
            self._file = parquet.ParquetFile(_seekable(file, path), buffer_size=1 << 20)
            super().__init__(_data_columns(self._file.schema_arrow), partitions(path))

    def _record_batches(self, names: list[str], size: int) -> Iterator["pyarrow.RecordBatch"]:
        yield from self._file.iter_batches(size, columns=names, use_threads=False)

    def _error(self, cause: str) -> JoinerError:
        return JoinerError(
            f"{shown(self._path)} cannot be read as Parquet: {cause}.\nWrite it again."
        )


def _seekable(file: BinaryIO, path: Path) -> "pyarrow.NativeFile":
    """Parquet is read from its end, so a pipe or a compressed file is copied first."""
    import pyarrow

    if path != STDIN and path.is_file():
        stored = pyarrow.OSFile(os.fsencode(path))
        if stored.read(len(PARQUET)) == PARQUET:
            return stored
    with TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        return pyarrow.BufferReader(mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ))


class _Frame(_ArrowTable):
    def __init__(self, source: InMemory) -> None:
        import pyarrow

        self._source = source
        with self._reporting():
            self._table = pyarrow.RecordBatchReader.from_stream(source.data).read_all()
        source.data = self._table  # A stream can be read only once.
        names = _data_columns(self._table.schema)
        # Arrow puts pandas' index last, but users see it first.
        index = (self._table.schema.pandas_metadata or {}).get("index_columns", ())
        super().__init__(sorted(names, key=lambda name: name not in index), {})
        # pandas and polars number the columns of a frame that was given no names.
        numbered = all(name in (f"{n}", f"column_{n}") for n, name in enumerate(names))
        if source.holds_texts and len(names) == 1:
            self.header = ["text"] if numbered else self.header
        elif numbered:
            self.header = None

    def _record_batches(self, names: list[str], size: int) -> Iterator["pyarrow.RecordBatch"]:
        yield from self._table.to_batches(size)

    def _error(self, cause: str) -> JoinerError:
        return JoinerError(
            f"{self._source} cannot be read as Arrow columns: {cause}.\n"
            'Give each column a name of its own and one type, as with astype("string").'
        )


def _joined(text: Any) -> Any:
    """Join a list of tokens, which is far quicker than making a cell of each."""
    return " ".join(text) if type(text) is list and {*map(type, text)} <= {str} else text


class _Rows(TypedTable):
    """Rows as tuples, lists, dicts or named tuples. A single value is a row of one cell."""

    def __init__(self, source: InMemory) -> None:
        self._source, self._rest = source, iter(source.data)
        self._first = first = list(islice(self._rest, SAMPLE_LINES))
        self._keys: list[Any] = []
        self._are_texts = False
        if first and isinstance(first[0], Mapping):
            self._keys = [
                *dict.fromkeys(k for row in first if isinstance(row, Mapping) for k in row)
            ]
            self.header = [str(key).strip() for key in self._keys]
        elif first and hasattr(first[0], "_fields"):
            self.header = [*first[0]._fields]
        else:
            self._are_texts = source.holds_texts
            self.header = ["text"] if self._are_texts else None
        widths = map(len, self._as_rows(first, 1))
        self.width = len(self.header) if self.header else max(widths, default=0)

    def _as_rows(self, items: list[Any], line: int) -> list[Sequence[Any]]:
        if self._are_texts:
            return [(_joined(item),) for item in items]
        if not self._keys and {*map(type, items)} <= {tuple, list}:
            return items
        for number, item in enumerate(items, line):
            if isinstance(item, Mapping) != bool(self._keys):
                cause = "dicts and other rows are mixed"
                raise line_error(self._source, number, cause, "Give all rows in one form")
        if self._keys:
            return [[*map(item.get, self._keys)] for item in items]
        return [[*item] if is_list(item) else [item] for item in items]

    def _columns(
        self, items: list[Any], line: int, places: Sequence[int], prose: bool
    ) -> list[Cells]:
        rows = self._as_rows(items, line)
        columns = list(zip_longest(*rows))
        if len(columns) > self.width:
            number = next(n for n, row in enumerate(rows, line) if len(row) > self.width)
            cause = f"expected {self.width} cells, but found more"
            raise line_error(self._source, number, cause, "Correct the row")
        empty = [""] * len(rows)
        return [
            Cells(cells_of_values(columns[place], prose) if place < len(columns) else empty)
            for place in places
        ]

    def sample(self, prose: bool) -> list[Cells]:
        return self._columns(self._first, 1, range(self.width), prose)

    def batches(self, places: Sequence[int], size: int, prose: bool) -> Iterator[list[Cells]]:
        line, rest = 1, chain(self._first, self._rest)
        while items := list(islice(rest, size)):
            yield self._columns(items, line, places, prose)
            line += len(items)

    def records(self) -> Iterator[dict[str, Any]]:
        for line, item in enumerate(chain(self._first, self._rest), 1):
            (row,) = self._as_rows([item], line)
            yield dict(zip(self.header or ["text"], row, strict=False))
