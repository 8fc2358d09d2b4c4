"""Trace a fact to the sentences that state it, and to their places in the documents."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Reals
from joiner.formats.tables.review import IDS, NAMES
from joiner.formats.tables.writer import write_delimited
from joiner.text.reading import Batch
from joiner.text.sentences import Prose
from joiner_kernels.sentences.features import (
    FIRST,
    FIRST_STOP,
    HEAD_FIRST,
    SECOND,
    SECOND_STOP,
    START,
    STOP,
)

# A quotation has at most this many tokens on each side of its pair.
QUOTED_TOKENS = 60

# The offsets count characters from the start of the document.
_OFFSETS = "start", "end", "head_start", "head_end", "tail_start", "tail_end"
_TEXTS = "file", "document", "sentence"
QUOTATION = np.dtype([*((x, object) for x in _TEXTS), *((x, np.int64) for x in _OFFSETS)])
QUOTATION_FIELDS = *_TEXTS, *_OFFSETS
_NOWHERE = -1  # the offsets of a subject that the sentence does not mention
Quotations = NDArray[Any]  # records of the type `QUOTATION`


def quotations(batch: Batch, prose: Prose, places: Ids) -> Quotations:
    """Quote the sentence of each pair of mentions. `places` is as in `Contexts`."""
    starts = np.maximum(places[:, START], places[:, FIRST] - QUOTED_TOKENS).astype(np.int64)
    stops = np.minimum(places[:, STOP], places[:, SECOND_STOP] + QUOTED_TOKENS)
    pairs = places[:, [FIRST, FIRST_STOP, SECOND, SECOND_STOP]]
    pairs = np.where(places[:, [HEAD_FIRST]], pairs, pairs[:, [2, 3, 0, 1]])
    bounds = np.column_stack([starts, stops, pairs])
    offsets = np.column_stack(batch.offsets(prose, *bounds.reshape(-1, 2).T))
    offsets[(bounds[:, ::2] == bounds[:, 1::2]).ravel()] = _NOWHERE

    found = np.empty(len(places), QUOTATION)
    for name, column in zip(_OFFSETS, offsets.reshape(-1, len(_OFFSETS)).T, strict=True):
        found[name] = column
    pieces = prose.pieces(starts)
    found["file"] = np.array([piece.file for piece in batch.pieces], object)[pieces]
    found["document"] = np.array([piece.document for piece in batch.pieces], object)[pieces]
    # Many pairs share a sentence, and so they share its string.
    keys, numbers = np.unique(starts << 32 | stops, return_inverse=True)
    sentences = map(prose.quote, (keys >> 32).tolist(), (keys & 0xFFFFFFFF).tolist())
    found["sentence"] = np.fromiter(sentences, object, len(keys))[numbers]
    return found


def cells_of(quotation: Sequence[Any]) -> list[Any]:
    return [None if cell == _NOWHERE else cell for cell in quotation]


class SentenceLog:
    """Every sentence that states a fact. They wait on disk until it is known which are listed."""

    def __init__(self, out: Path, overwrite: bool, scratch: IO[bytes]) -> None:
        self._out, self._overwrite = out, overwrite
        self._scratch, self._batches = scratch, 0

    def add(self, facts: Ids, probabilities: Reals, quotes: Quotations) -> None:
        pickle.dump((facts, probabilities, quotes), self._scratch)
        self._batches += 1

    def write(self, listed: Mapping[tuple[int, ...], Sequence[str]]) -> None:
        """Write the sentences of the `listed` facts, each of which has its ids and names."""

        def rows() -> Iterator[list[object]]:
            self._scratch.seek(0)
            for _ in range(self._batches):
                columns = (column.tolist() for column in pickle.load(self._scratch))
                for fact, probability, quote in zip(*columns, strict=True):
                    if spelt := listed.get(tuple(fact)):
                        yield [*spelt, probability, *cells_of(quote)]

        header = [*IDS, *NAMES, "probability", *QUOTATION_FIELDS]
        write_delimited(self._out, self._overwrite, header, rows())


@contextmanager
def sentence_log(out: Path | None, overwrite: bool) -> Iterator[SentenceLog | None]:
    if out is None:
        yield None
    else:
        with TemporaryFile() as scratch:
            yield SentenceLog(out, overwrite, scratch)
