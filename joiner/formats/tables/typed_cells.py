"""The cells that Arrow's typed values and Python's objects stand for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from joiner.base.arrays import Ids
from joiner.formats import arrow
from joiner.formats.tables.workbook import value_text
from joiner.formats.text.hyperlinks import NOT_TEXT

if TYPE_CHECKING:
    import pyarrow

_CONTROL = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\udc80-\udcff]")
_NOT_IN_CELL = re.compile("\r\n|[\r\n\0\ud800-\udfff]")
_MISSING_TYPES = ("NAType", "NaTType")  # pandas' missing values, known here without importing it


class ListCell(str):
    """A cell that holds a list. As a string, it is the items between semicolons."""

    items: list[str]

    @classmethod
    def of(cls, items: Iterable[str]) -> "ListCell":
        filled = [*filter(None, items)]
        cell = cls("; ".join(filled))
        cell.items = filled
        return cell


class RecordCell(str):
    """A cell that holds a struct or a map, which can be shown but is no id or text."""


class Cells(NamedTuple):
    """One column of a batch of rows."""

    values: list[str]
    indices: Ids | None = None  # each row's place in `values`, unless each row has its own value
    array: "pyarrow.DictionaryArray | None" = None  # the same cells, if Arrow has them already

    def decoded(self) -> list[str]:
        if self.indices is None:
            return self.values
        return [*map(self.values.__getitem__, self.indices.tolist())]

    def encoded(self) -> "pyarrow.DictionaryArray":
        if self.array is not None:
            return self.array
        if self.indices is None:
            return arrow.encode(self.values)
        return arrow.column_of(self.indices, self.values)

    def is_flat(self) -> bool:
        return self.array is not None or {*map(type, self.values)} <= {str}


def cells_of_values(values: Sequence[Any], prose: bool) -> list[str]:
    """Return trimmed cells of one line. But `prose` keeps its white space, and so its offsets."""
    if {*map(type, values)} <= {str} and not _needs_cleaning("".join(values)):
        return [*(values if prose else map(str.strip, values))]
    return [_cell(value, prose) for value in values]


def _needs_cleaning(text: str) -> bool:
    if text.isascii():
        return "\n" in text or "\r" in text or "\0" in text
    return bool(_NOT_IN_CELL.search(text))


def is_list(value: object) -> bool:
    if isinstance(value, list | tuple):  # This is many times faster than the general test.
        return True
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _cell(value: Any, prose: bool) -> str:
    if isinstance(value, str):
        return NOT_TEXT.sub(" ", value) if prose else _NOT_IN_CELL.sub(" ", value).strip()
    if isinstance(value, list) and {*map(type, value)} <= {str}:
        return ListCell.of(map(str.strip, cells_of_values(value, prose)))
    if isinstance(value, np.generic):
        is_time = isinstance(value, np.datetime64)
        return _cell((value.astype("datetime64[us]") if is_time else value).item(), prose)
    if isinstance(value, bytes):
        # Older writers store strings as binary. Other bytes are written out, to stay distinct.
        text = value.decode(errors="surrogateescape")
        return f"0x{value.hex()}" if _CONTROL.search(text) else _cell(text, prose)
    if isinstance(value, Decimal) and value.is_finite():
        digits = f"{value:f}"
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    if isinstance(value, Mapping):
        return RecordCell("{...}")
    if is_list(value):
        items = cells_of_values([*value], prose)
        if any(isinstance(item, RecordCell) for item in items):
            return RecordCell("[{...}]")
        return ListCell.of(part for item in items for part in getattr(item, "items", [item]))
    return "" if type(value).__name__ in _MISSING_TYPES else value_text(value).strip()


def cells_of_array(array: "pyarrow.Array", prose: bool) -> Cells:
    """Convert each distinct value of a column once."""
    import pyarrow
    from pyarrow import compute, types

    kind = array.type
    if types.is_dictionary(kind):  # Its dictionary may hold far more than these rows use.
        if types.is_string_view(kind.value_type):
            array = array.cast(pyarrow.dictionary(kind.index_type, pyarrow.large_string()))
        return cells_of_array(array.dictionary_decode(), prose)
    if types.is_string(kind) or types.is_string_view(kind):
        array = array.cast(pyarrow.large_string())
    try:
        encoded = compute.dictionary_encode(array, "encode", memory_pool=arrow.memory_pool())
    except pyarrow.ArrowNotImplementedError:  # Arrow does not hash lists and structs.
        return Cells(cells_of_values(_values(array), prose))
    values, indices = _values(encoded.dictionary), arrow.indices_of(encoded)
    is_text = types.is_large_string(array.type) and not array.null_count
    if is_text and arrow.is_visible_ascii(encoded):  # Most ids are, and need no trimming.
        return Cells(values, indices, encoded)
    cells = cells_of_values(values, prose)
    return Cells(cells, indices, encoded if is_text and cells == values else None)


def _values(array: "pyarrow.Array") -> list[Any]:
    """Return Python's values for an array. It has none for nanoseconds, so those become text."""
    import pyarrow
    from pyarrow import types

    kind = array.type
    # pandas stores a period as a count, which would pass for an id.
    is_period = getattr(kind, "extension_name", "") == "pandas.period"
    if types.is_struct(kind) or types.is_map(kind) or is_period:
        return [{}] * len(array)
    if types.is_nested(kind) and hasattr(kind, "value_type"):
        items = iter(_values(array.flatten()))
        lengths = array.value_lengths().to_pylist()
        return [[next(items) for _ in range(length or 0)] for length in lengths]
    if getattr(kind, "unit", None) != "ns":
        values: list[Any] = array.to_pylist()
        return values
    counts = array.cast(pyarrow.int64()).to_pylist()
    if types.is_timestamp(kind):
        coarse = pyarrow.timestamp("us", kind.tz)
    else:
        coarse = pyarrow.duration("us") if types.is_duration(kind) else pyarrow.time64("us")
    rounded, exact = array.cast(coarse, safe=False).to_pylist(), array.cast(pyarrow.string())
    rows = zip(counts, rounded, exact.to_pylist(), strict=True)
    return [text if count and count % 1000 else value for count, value, text in rows]
