"""Split a large block of regular rows with Arrow's CSV reader, making no Python object per cell."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from joiner.formats.arrow import memory_pool

if TYPE_CHECKING:
    import pyarrow

FEWEST_LINES = 1_000  # a shorter block is split sooner line by line


def split_block(
    text: str, separator: str, width: int, places: Sequence[int], longest: int
) -> "dict[int, pyarrow.DictionaryArray] | None":
    """Return the columns at `places`, with their cells not yet trimmed.

    Return None unless each line has `width` cells and at most `longest` bytes, and Arrow would
    read its quotes as `split_cells` does.
    """
    data = text.encode()
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    if len(ends) < FEWEST_LINES or not text.endswith("\n") or "\r" in text:
        return None
    if np.diff(ends, prepend=0).max() > longest:
        return None
    if '"' in text and not _quotes_are_regular(data, separator):
        return None
    import pyarrow
    from pyarrow import csv

    names, wanted = [*map(str, range(width))], [*map(str, sorted(set(places)))]
    strings = pyarrow.dictionary(pyarrow.int32(), pyarrow.large_string())
    try:
        table = csv.read_csv(
            pyarrow.py_buffer(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, strings),
                include_columns=wanted,
                check_utf8=False,
            ),
            memory_pool=memory_pool(),
        )
    except pyarrow.ArrowInvalid:  # some line has another number of cells
        return None
    if len(table) != len(ends):  # Arrow skips empty lines, which would shift the line numbers
        return None
    return {place: table[str(place)].chunk(0) for place in places}


def _quotes_are_regular(data: bytes, separator: str) -> bool:
    """Say whether each cell that starts with a quote ends with its closing quote, on that line."""
    import pyarrow
    from pyarrow import compute

    ending = re.escape(separator) + r"\n"
    cell = rf'(?:"(?:[^"\n]|"")*"| *(?:[^" {ending}][^{ending}]*)?)'
    buffers = [None, *map(pyarrow.py_buffer, (np.array([0, len(data)], np.int64), data))]
    block = pyarrow.Array.from_buffers(pyarrow.large_binary(), 1, buffers)
    return bool(compute.match_substring_regex(block, f"^(?:{cell}[{ending}])*$")[0].as_py())
