"""Vectors as rows of Parquet, JSON Lines or CSV, each with its id, name and kind."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise, repeat
from typing import BinaryIO, NamedTuple

import msgspec
import numpy as np

from joiner.base.arrays import Vectors
from joiner.base.errors import JoinerError
from joiner.formats.tables.escaping import as_key, as_text

TEXT_VALUES, GROUP_VALUES = 1 << 16, 1 << 22  # in a block of text, and in a row group of Parquet


class Point(NamedTuple):
    label: str
    id: str
    kind: str


class TablePart(NamedTuple):
    """Rows with the same columns. Beside `vector`, a column holds a vector or a number per row."""

    points: Sequence[Point]
    columns: Mapping[str, Vectors]


Metadata = Mapping[str, object]
Buffer = bytes | memoryview


def write_parquet(sections: Sequence[TablePart], file: BinaryIO, metadata: Metadata) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    shapes = _shapes(sections)
    # Not every version of pyarrow reads back a list of fixed size that is null.
    kinds = {
        name: pa.list_(pa.float32(), shape[0] if name == "vector" else -1)
        if shape
        else pa.float32()
        for name, shape in shapes.items()
    }
    schema = pa.schema(
        dict.fromkeys(["id", "name", "kind"], pa.string()) | kinds,
        {key: msgspec.json.encode(value) for key, value in metadata.items()},
    )

    def cells(name: str, block: TablePart) -> pa.Array:
        if (array := block.columns.get(name)) is None:
            return pa.nulls(len(block.points), kinds[name])
        flat = pa.array(array.ravel(), pa.float32())
        if array.ndim == 1:
            return flat
        if name == "vector":
            return pa.FixedSizeListArray.from_arrays(flat, array.shape[1])
        offsets = np.arange(0, array.size + 1, array.shape[1], dtype=np.int32)
        return pa.ListArray.from_arrays(offsets, flat)

    with parquet.ParquetWriter(file, schema, use_dictionary=["kind"]) as writer:
        for block in _blocks(sections, GROUP_VALUES):
            names, ids, row_kinds = zip(*block.points, strict=True)
            columns = [ids, names, row_kinds, *(cells(name, block) for name in shapes)]
            writer.write_table(pa.table(columns, schema=schema))


def write_json_lines(sections: Sequence[TablePart], file: BinaryIO, metadata: Metadata) -> None:
    encoder = msgspec.json.Encoder()

    def cells(array: Vectors) -> Iterator[msgspec.Raw]:
        form = b"[%b]" if array.ndim > 1 else b"%b"
        return (
            msgspec.Raw(form % row) for row in decimal_rows(array.reshape(len(array), -1), b",")
        )

    for points, columns in _blocks(sections, TEXT_VALUES):
        numbers = zip(*map(cells, columns.values()), strict=True)
        rows = [
            {"id": key, "name": name, "kind": kind, **dict(zip(columns, own, strict=True))}
            for (name, key, kind), own in zip(points, numbers, strict=True)
        ]
        file.write(encoder.encode_lines(rows))


def write_csv(sections: Sequence[TablePart], file: BinaryIO, metadata: Metadata) -> None:
    titles = {
        name: [f"{name}_{place}" for place in range(shape[0])] if shape else [name]
        for name, shape in _shapes(sections).items()
    }
    header = ["id", "name", "kind", *(title for some in titles.values() for title in some)]
    file.write(f"{','.join(header)}\n".encode())
    for points, columns in _blocks(sections, TEXT_VALUES):
        labels = (
            f"{_quoted(as_key(key))},{_quoted(as_text(name))},{kind}".encode()
            for name, key, kind in points
        )
        numbers = (
            decimal_rows(columns[name].reshape(len(points), -1), b",")
            if name in columns
            else repeat(b"," * (len(some) - 1), len(points))
            for name, some in titles.items()
        )
        file.write(b"\n".join(map(b",".join, zip(labels, *numbers, strict=True))) + b"\n")


WRITERS: dict[str, Callable[[Sequence[TablePart], BinaryIO, Metadata], None]] = {
    "parquet": write_parquet,
    "jsonl": write_json_lines,
    "csv": write_csv,
}


def decimal_rows(vectors: Vectors, separator: bytes = b" ") -> list[Buffer]:
    from joiner_kernels.decimals import WIDEST, print_rows  # Numba takes a while to import

    if not np.isfinite(vectors).all():
        raise JoinerError("Some vectors are not finite, so they cannot be written. Train again.")
    text, stops = np.empty(vectors.size * WIDEST, np.uint8), np.empty(len(vectors), np.int64)
    print_rows(np.array(vectors, np.float32, order="C"), ord(separator), text, stops)
    view = text.data
    return [view[before + 1 : stop] for before, stop in pairwise([-1, *stops.tolist()])]


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _shapes(sections: Sequence[TablePart]) -> dict[str, tuple[int, ...]]:
    return {name: array.shape[1:] for _, columns in sections for name, array in columns.items()}


def _blocks(sections: Sequence[TablePart], values: int) -> Iterator[TablePart]:
    for points, columns in sections:
        step = max(1, values // columns["vector"].shape[1])
        for start in range(0, len(points), step):
            rows = slice(start, start + step)
            yield TablePart(points[rows], {name: array[rows] for name, array in columns.items()})
