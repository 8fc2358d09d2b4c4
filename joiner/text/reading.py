"""Text to tag or to extract from, in batches of pieces that know their documents."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Offsets
from joiner.base.errors import JoinerError
from joiner.base.files import Encodings, expand, shown
from joiner.base.in_memory import InMemory
from joiner.base.machine import usable_cpus
from joiner.base.threads import Result, thread_map
from joiner.base.workers import MOST_THREADS
from joiner.formats.text.documents import TextReader
from joiner.formats.text.hyperlinks import without_marks
from joiner.formats.text.openings import OPENING, from_bytes
from joiner.store.dataset import Dataset
from joiner.store.mentions import Mentions
from joiner.store.run import Run
from joiner.text.sentences import Prose

BATCH_SIZE = 2_000_000  # characters


class Piece(NamedTuple):
    """A document, or a part of a long one."""

    file: str
    document: str  # a row's id, a page's title, or else the file's name
    title: str  # a page's or a row's title, or else the first heading, or else ""
    offset: int  # the characters of the document that came before
    text: str  # with the hyperlinks of markup marked


class Place(NamedTuple):
    """A span of a document, in characters. docs/tagging.md says what they count in each format."""

    file: str
    document: str
    start: int
    end: int
    text: str


class Batch(NamedTuple):
    pieces: list[Piece]
    # The user's own spans, which replace the linker's, in characters of the `SourceText`.
    given: Mentions | None = None

    def texts(self) -> list[str]:
        return [piece.text for piece in self.pieces]

    def offsets(self, prose: Prose, starts: Offsets, stops: Offsets) -> tuple[Offsets, Offsets]:
        """Return the characters at which runs of tokens start and end in their documents."""
        firsts, ends = prose.source.original(prose.starts[starts], prose.stops[stops - 1])
        shifts = self._shifts(prose)[prose.pieces(starts)]
        return firsts + shifts, ends + shifts

    def _shifts(self, prose: Prose) -> Offsets:
        offsets = np.array([piece.offset for piece in self.pieces], np.int64)
        return offsets - prose.source.firsts[:-1]

    def locate(self, prose: Prose, starts: Offsets, stops: Offsets) -> list[Place]:
        """Say where runs of tokens lie. `prose` is what the linker made of `texts()`."""
        source, numbers = prose.source, prose.pieces(starts)
        firsts, ends = source.original(prose.starts[starts], prose.stops[stops - 1])
        shifts = self._shifts(prose)
        pieces = map(self.pieces.__getitem__, numbers.tolist())
        rows = zip(pieces, firsts.tolist(), ends.tolist(), shifts[numbers].tolist(), strict=True)
        return [
            Place(piece.file, piece.document, first + shift, end + shift, source.text[first:end])
            for piece, first, end, shift in rows
        ]


def read_files(
    paths: Sequence[Path], fields: Sequence[str], encodings: Encodings
) -> Iterator[Batch]:
    files, batch, size = expand(paths), Batch([]), 0
    encodings.check(files)
    reader = TextReader(BATCH_SIZE, encodings.usual, fields, verbatim=True)
    with progress.metering(files):
        texts = reader.read_by_file(files, set(paths), encodings)
        for piece in _pieces((shown(path), text) for path, text in texts):
            batch.pieces.append(piece)
            size += len(piece.text)
            if size >= BATCH_SIZE // 2:
                yield batch
                batch, size = Batch([]), 0
    yield batch


def _pieces(texts: Iterable[tuple[str, str]]) -> Iterator[Piece]:
    """Divide the text of files at its opening lines. A document stays whole unless it is long."""
    held = Piece("", "", "", 0, "")
    for file, text in texts:
        rest, *opened = OPENING.split(text)
        if rest and len(held.text) >= BATCH_SIZE // 2:
            yield held
            held = held._replace(offset=held.offset + len(without_marks(held.text)), text="")
        if rest:  # A dataset's stored text may start in the middle of a document.
            held = held._replace(file=file, text=held.text + rest)
        for document, title, own in zip(opened[::3], opened[1::3], opened[2::3], strict=True):
            if held.text.strip():
                yield held
            held = Piece(file, document, title, 0, own)
    if held.text.strip():
        yield held


def corpus_reader(
    run: Run, paths: Sequence[Path], fields: Sequence[str], encodings: Encodings, data: Path | None
) -> Callable[[], Iterator[Batch]]:
    """Return a way to read a corpus more than once: these files, or else the run's dataset."""
    for path in expand(paths):
        if isinstance(path, InMemory):
            path.keep()
        elif not path.is_file():
            raise JoinerError(f"The text is read more than once, so {shown(path)} must be a file.")
    return lambda: (
        read_files(paths, fields, encodings) if paths else _read_dataset(run.open_dataset(data))
    )


def _read_dataset(dataset: Dataset) -> Iterator[Batch]:
    """If the dataset kept no sentences, the files that it was made from are read again."""
    if not dataset.sentence_files:
        settings, inputs = dataset.manifest.settings, dataset.manifest.inputs
        paths = dataset.manifest.input_paths(dataset.path)
        paths = [path for path, given in zip(paths, inputs, strict=True) if given.role == "text"]
        if not paths or not all(path.is_file() for path in paths):
            raise JoinerError(
                f"The dataset {dataset.path} holds no sentences to label.\n"
                "Give text with --text, or labelled sentences with --sentences."
            )
        yield from read_files(paths, settings.text_fields, Encodings(settings.encoding))
    for done, name in enumerate(dataset.sentence_files):
        progress.advance("Reading", done, len(dataset.sentence_files))
        yield Batch([*_pieces([(name, from_bytes(dataset.sentences(name), openings=True))])])


def in_order(work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    threads = min(usable_cpus(), MOST_THREADS)
    return thread_map(work, batches, threads, ahead=threads)
