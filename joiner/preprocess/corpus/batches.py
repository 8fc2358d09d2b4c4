"""Turn a batch of text into arrays, so that all later work is arithmetic on ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
from xopen import xopen

from joiner.base.arrays import Counts, Ids
from joiner.base.words import Tokeniser, is_segmented, normalise
from joiner.formats.text.documents import ForWorker
from joiner.formats.text.hyperlinks import split_links
from joiner.formats.text.mediawiki.articles import Articles
from joiner.formats.text.openings import from_bytes, to_bytes
from joiner.preprocess.corpus.hyperlink_spans import covered_tokens, save_hyperlinks
from joiner.store.storage import read_list, write_array
from joiner.text.tokeniser import CAPITAL, LONGEST_WORD, SMALL, Marks, ScannedText

BATCH_SIZE = 4_000_000  # bytes
MOST_SAMPLED = 64  # The text of at most this many batches is kept, for an extractor to learn from.
NO_WORD = "\1"  # stands for a token that is too long to be a word, or that was pruned


@dataclass(frozen=True)
class TokenBatch:
    """The tokens of a batch wait on disk, numbered by their place in `words`."""

    path: Path
    counts: Counts
    capitalised: int = 0  # spellings
    lower_case: int = 0
    segmented: bool | None = None  # None if all its scripts use spaces anyway
    markup: int = 0  # characters of wikitext that gave no text

    def words(self) -> list[str]:
        """Return one for each spelling, so a word may recur."""
        return read_list(_words_file(self.path))


def gather(pieces: Iterable[ForWorker], size: int) -> Iterator[ForWorker]:
    """Join small pieces of text, so that a folder of short files makes few batches."""
    held: list[bytes] = []
    length = 0
    for piece in pieces:
        if isinstance(piece, bytes):
            held.append(piece)
            length += len(piece)
        if held and (length >= size // 2 or not isinstance(piece, bytes)):
            yield b"".join(held)
            held, length = [], 0
        if not isinstance(piece, bytes):
            yield piece
    if held:
        yield b"".join(held)


def tokenise_batch(job: tuple[Path, ForWorker, Tokeniser, bool]) -> TokenBatch:
    path, piece, tokeniser, lowercase = job
    data = piece if isinstance(piece, bytes) else to_bytes(piece.documents())
    if is_sampled(number := int(path.name), number + 1):
        with xopen(_text_file(path), "wb", compresslevel=1, threads=0) as file:
            file.write(data)
    runs, titles = split_links(from_bytes(data, openings=False))
    markup = (
        sum(map(len, piece.wikitexts)) - sum(map(len, runs)) if isinstance(piece, Articles) else 0
    )
    if titles:  # Normalising changes lengths, so it comes before the hyperlinks are located.
        runs = list(map(normalise, runs))
    text = "".join(runs)
    segmented = is_segmented(text)
    scanned = ScannedText(text, replace(tokeniser, segmented=bool(segmented)))
    types, ids, marks = scanned.words()
    counts = np.bincount(ids, minlength=len(types.spellings))
    used = counts > 0  # The others are punctuation.
    save_batch(path, (np.cumsum(used, dtype=np.int32) - 1).take(ids), marks)
    if titles:
        save_hyperlinks(path, covered_tokens(runs, scanned), titles)
    is_word = used & (types.lengths <= LONGEST_WORD)
    spellings = types.spellings.copy()
    for number in np.flatnonzero(~is_word).tolist():
        spellings[number] = NO_WORD
    lines = "\n".join([*compress(spellings, used.tolist()), ""])
    _words_file(path).write_bytes((tokeniser.fold(lines) if lowercase else lines).encode())
    cases = types.marks[is_word] & (CAPITAL | SMALL)
    capitalised, lower_case = int((cases & CAPITAL > 0).sum()), int((cases == SMALL).sum())
    return TokenBatch(path, counts[used], capitalised, lower_case, segmented, max(markup, 0))


def is_sampled(number: int, batches: int, most: int = MOST_SAMPLED) -> bool:
    """The sample is every batch, or else every second one, or every fourth, and so on."""
    return number % (1 << ((batches - 1) // most).bit_length()) == 0


def keep_sentences(batches: Sequence[Path], folder: Path) -> None:
    for number, batch in enumerate(batches):
        if is_sampled(number, len(batches)):
            folder.mkdir(exist_ok=True)
            _text_file(batch).rename(folder / f"{number:06}.txt.zst")


def reload_batch(path: Path) -> TokenBatch:
    """Return the words and counts that `tokenise_batch` did."""
    return TokenBatch(path, np.bincount(load_batch(path)[0]))


def save_batch(path: Path, ids: Ids, marks: Marks) -> None:
    write_array(Path(f"{path}.ids.npy"), ids)
    write_array(Path(f"{path}.marks.npy"), marks)


def load_batch(path: Path) -> tuple[Ids, Marks]:
    return np.load(f"{path}.ids.npy"), np.load(f"{path}.marks.npy")


def delete_batch(path: Path) -> None:
    Path(f"{path}.ids.npy").unlink()
    Path(f"{path}.marks.npy").unlink()


def _text_file(batch: Path) -> Path:
    return batch.with_suffix(".txt.zst")


def _words_file(batch: Path) -> Path:
    return batch.with_suffix(".words.txt")
