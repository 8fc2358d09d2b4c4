"""Turn a batch of text into arrays, so that all later work is arithmetic on ids."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, spans
from joiner.base.tokeniser import START, normalise, scan
from joiner.formats.hyperlinks import split_links
from joiner.formats.mediawiki.articles import Articles
from joiner.preprocess.corpus.hyperlink_spans import covered_tokens, save_hyperlinks, token_extents
from joiner.store.storage import write_array

Marks = NDArray[np.uint8]

BATCH_SIZE = 4_000_000  # bytes
LONGEST_WORD = 100  # characters
LINE_END = "\0"  # stands for a line's end as a token, once the links' marks are gone
NO_WORD = "\1"  # stands for a token that is too long to be a word, or that was pruned


@dataclass(frozen=True)
class TokenBatch:
    """The tokens of a batch wait on disk, numbered by their place in `spellings`."""

    path: Path
    spellings: list[str]
    counts: Counts


def numbering() -> defaultdict[str, int]:
    """Return a mapping that gives each new key the next number."""
    return defaultdict(count().__next__)


def gather(pieces: Iterable[str | Articles], size: int) -> Iterator[str | Articles]:
    """Join small pieces of text, so that a folder of short files makes few batches."""
    held: list[str] = []
    length = 0
    for piece in pieces:
        if isinstance(piece, str):
            held.append(piece)
            length += len(piece.encode())  # Chinese has far more tokens to a character
        if held and (length >= size // 2 or not isinstance(piece, str)):
            yield "".join(held)
            held, length = [], 0
        if not isinstance(piece, str):
            yield piece
    if held:
        yield "".join(held)


def tokenise_batch(job: tuple[Path, str | Articles]) -> TokenBatch:
    path, piece = job
    text = piece if isinstance(piece, str) else piece.text()
    runs, titles = split_links(text)
    runs = [run.replace("\n", f" {LINE_END}\n") for run in runs]
    if titles:  # now, since it changes the lengths by which links are placed
        runs = list(map(normalise, runs))
    # Text repeats itself, so only the distinct chunks between white space meet the regex.
    chunks = numbering()
    # Line by line, so that each string is looked up and freed while it is still in the cache.
    split = chain.from_iterable(map(str.split, _set_punctuation_apart("".join(runs)).split("\n")))
    sequence = np.fromiter(map(chunks.__getitem__, split), np.int32)

    tokens: list[str] = []
    token_marks: list[int] = []
    sizes, gaps = [], []
    for chunk in chunks:
        if chunk.isalnum() and chunk.isascii():  # a bare word, as most of them are
            tokens.append(chunk)
            token_marks.append(chunk != chunk.lower())
            sizes.append(1)
            gaps.append(0)
            continue
        found, found_marks, gap = ([chunk], [0], START) if chunk == LINE_END else scan(chunk)
        tokens += found
        token_marks += found_marks
        sizes.append(len(found))
        gaps.append(gap)

    spellings = numbering()
    size = np.array(sizes, np.int64)
    placed = size.take(sequence)
    source = spans((np.cumsum(size) - size).take(sequence), placed)
    ids = np.fromiter(map(spellings.__getitem__, tokens), np.int32, len(tokens))[source]
    marks = np.append(np.array(token_marks, np.uint8)[source], np.uint8(0))
    # Punctuation at the end of a chunk marks the token that comes next.
    gap_after = np.array(gaps, np.uint8).take(sequence)
    punctuated = np.flatnonzero(gap_after)
    np.bitwise_or.at(marks, np.cumsum(placed)[punctuated], gap_after[punctuated])
    marks[0] |= START
    save_batch(path, ids, marks[:-1])
    if titles:
        lengths = np.fromiter(map(len, chunks), np.int64)[sequence]
        extents = token_extents(chunks, sizes, tokens)[:, source]
        extents += np.repeat(np.cumsum(lengths) - lengths, placed)
        save_hyperlinks(path, covered_tokens(runs, extents), titles)
    written = [word if len(word) <= LONGEST_WORD else NO_WORD for word in spellings]
    _spellings_file(path).write_bytes("\n".join(written).encode())
    return TokenBatch(path, written, np.bincount(ids, minlength=len(spellings)))


def reload_batch(path: Path) -> TokenBatch:
    """Return what `tokenise_batch` did."""
    spellings = _spellings_file(path).read_bytes().decode().split()
    return TokenBatch(path, spellings, np.bincount(load_batch(path)[0], minlength=len(spellings)))


def save_batch(path: Path, ids: Ids, marks: Marks) -> None:
    write_array(Path(f"{path}.ids.npy"), ids)
    write_array(Path(f"{path}.marks.npy"), marks)


def load_batch(path: Path) -> tuple[Ids, Marks]:
    return np.load(f"{path}.ids.npy"), np.load(f"{path}.marks.npy")


def delete_batch(path: Path) -> None:
    Path(f"{path}.ids.npy").unlink()
    Path(f"{path}.marks.npy").unlink()


def _set_punctuation_apart(text: str) -> str:
    """Write "word, " as "word , ". The tokens are the same, and far fewer chunks are distinct."""
    data = np.frombuffer(text.encode(), np.uint8)
    stops = np.flatnonzero((data[:-1] == ord(",")) | (data[:-1] == ord(".")))
    return np.insert(data, stops[data[stops + 1] == ord(" ")], ord(" ")).tobytes().decode()


def _spellings_file(batch: Path) -> Path:
    return batch.with_suffix(".spellings.txt")
