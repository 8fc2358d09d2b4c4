"""Which tokens of a batch are the text of a hyperlink, which never splits a token."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from joiner.base.arrays import Counts
from joiner.formats.text.titles import canonical_title
from joiner.store.storage import write_array
from joiner.text.tokeniser import ScannedText, numbering


def covered_tokens(runs: Sequence[str], scanned: ScannedText) -> Counts:
    """Return the start and stop of the tokens that a hyperlink touches: "[bus]es" is `buses`."""
    ends = np.cumsum(np.fromiter(map(len, runs), np.int64))
    firsts, lasts = (offsets[scanned.is_word] for offsets in scanned.offsets())
    starts, stops = lasts.searchsorted(ends[:-1:2], "right"), firsts.searchsorted(ends[1::2])
    return np.column_stack([starts, stops])


def save_hyperlinks(batch: Path, covered: Counts, titles: Sequence[str]) -> None:
    """Titles wait on disk with their batch, as a corpus has more of them than it has words."""
    numbers = numbering()
    pages = np.fromiter(map(numbers.__getitem__, titles), np.int64)
    write_array(_rows_file(batch), np.column_stack([covered, pages]))
    _titles_file(batch).write_bytes(msgspec.json.encode(list(map(canonical_title, numbers))))


def load_hyperlinks(batch: Path) -> tuple[Counts, list[str]]:
    """Return rows of start, stop and page, and the canonical title of each page."""
    if not _rows_file(batch).exists():
        return np.empty((0, 3), np.int64), []
    titles = msgspec.json.decode(_titles_file(batch).read_bytes(), type=list[str])
    return np.load(_rows_file(batch)), titles


def _rows_file(batch: Path) -> Path:
    return batch.with_suffix(".links.npy")


def _titles_file(batch: Path) -> Path:
    return batch.with_suffix(".titles.json")
