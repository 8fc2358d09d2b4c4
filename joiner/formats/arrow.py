"""Columns of strings as dictionary-encoded Arrow arrays, which hold each distinct string once.

Two imports are avoided, since either would slow a small job: `pyarrow.compute`, and pandas, which
`pyarrow.array` and `to_numpy` import if it is installed. pyarrow itself is imported on first use.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import compress, count
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Mask, Offsets

if TYPE_CHECKING:
    import pyarrow

Key = TypeVar("Key", bound=Hashable)

# A dict numbers fewer strings than this in less time than `pyarrow.compute` takes to import.
FEWEST_FOR_ARROW = 50_000


def encode(strings: Iterable[str]) -> "pyarrow.DictionaryArray":
    return column_of(*_number(strings))


def column_of(indices: Ids, distinct: Sequence[str]) -> "pyarrow.DictionaryArray":
    import pyarrow

    encoded = [*map(str.encode, distinct)]
    offsets = np.append(0, np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded))))
    buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(b"".join(encoded))]
    dictionary = pyarrow.Array.from_buffers(pyarrow.large_string(), len(encoded), buffers)
    buffers = [None, pyarrow.py_buffer(np.ascontiguousarray(indices, np.int32))]
    numbers = pyarrow.Array.from_buffers(pyarrow.int32(), len(indices), buffers)
    return pyarrow.DictionaryArray.from_arrays(numbers, dictionary)


def batch_of(
    columns: Sequence["pyarrow.DictionaryArray"], names: Sequence[str]
) -> "pyarrow.RecordBatch":
    import pyarrow

    return pyarrow.RecordBatch.from_arrays(columns, names=names)


def indices_of(column: "pyarrow.DictionaryArray") -> Ids:
    indices: Ids = np.from_dlpack(column.indices)  # type: ignore[assignment]
    return indices


def distinct_of(column: "pyarrow.DictionaryArray") -> list[str]:
    distinct: list[str] = column.dictionary.to_pylist()
    return distinct


def decode(column: "pyarrow.DictionaryArray") -> list[str]:
    return [*map(distinct_of(column).__getitem__, indices_of(column).tolist())]


def is_visible_ascii(column: "pyarrow.DictionaryArray") -> bool:
    """Say whether the strings have no spaces, control characters or characters beyond ASCII."""
    data = np.frombuffer(column.dictionary.buffers()[2] or b"", np.int8)
    return bool((data > ord(" ")).all())  # bytes beyond ASCII are negative


def map_distinct(
    column: "pyarrow.DictionaryArray", change: Callable[[list[str]], list[str]]
) -> "pyarrow.DictionaryArray":
    """Change each distinct string once. Strings that become equal are merged later, by `unify`."""
    distinct = distinct_of(column)
    changed = change(distinct)
    return column if changed == distinct else column_of(indices_of(column), changed)


def filtered(batch: "pyarrow.RecordBatch", kept: Mask) -> "pyarrow.RecordBatch":
    """Keep some rows. Dictionaries are filtered too, so that what is left out takes no memory."""
    if kept.all():
        return batch
    columns = []
    for column in batch.columns:
        indices = indices_of(column)[kept]
        used = np.bincount(indices, minlength=len(column.dictionary)) > 0
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        columns.append(column_of(renumbered[indices], [*compress(distinct_of(column), used)]))
    return batch_of(columns, batch.schema.names)


def matches(column: "pyarrow.DictionaryArray", test: Callable[[str], bool]) -> Mask:
    """Say which cells pass a test, which is called once for each distinct string."""
    return np.fromiter(map(test, distinct_of(column)), bool)[indices_of(column)]


def unify(columns: Sequence["pyarrow.DictionaryArray"]) -> tuple[list[Ids], list[str]]:
    """Give the columns' strings one numbering. Return each column's numbers, and the strings."""
    import pyarrow

    # Arrow would leave a single column as it is, with any repeats in its dictionary.
    chunks = pyarrow.chunked_array([encode([]), *columns]).unify_dictionaries(memory_pool()).chunks
    return [*map(indices_of, chunks[1:])], distinct_of(chunks[0])


def memory_pool() -> "pyarrow.MemoryPool":
    """Return the system's allocator. Arrow's own keeps what it frees from NumPy and Python."""
    import pyarrow

    return pyarrow.system_memory_pool()


def number_spans(
    data: NDArray[np.uint8], starts: Offsets, stops: Offsets
) -> tuple[Ids, list[bytes]]:
    """Number these parts of `data` by first appearance. They are in order and do not overlap."""
    if len(starts) < FEWEST_FOR_ARROW:
        return _number(map(data.tobytes().__getitem__, map(slice, starts.tolist(), stops.tolist())))
    import pyarrow
    from pyarrow import compute

    # The gaps between the parts become null elements, so that no bytes need copying.
    offsets = np.empty(2 * len(starts), np.int64)
    offsets[::2], offsets[1::2] = starts, stops
    valid = np.full(len(offsets) // 8 + 1, 0b01010101, np.uint8)
    buffers = [*map(pyarrow.py_buffer, (valid, offsets, data))]
    parts = pyarrow.Array.from_buffers(pyarrow.large_binary(), len(offsets) - 1, buffers)
    encoded = compute.dictionary_encode(parts, memory_pool=memory_pool())
    numbers = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(encoded))[::2].copy()
    return numbers, encoded.dictionary.to_pylist()


def _number(keys: Iterable[Key]) -> tuple[Ids, list[Key]]:
    numbers: dict[Key, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, keys), np.int32), list(numbers)
