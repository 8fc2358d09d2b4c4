"""Text to extract from, in batches that know each piece's file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from joiner.base import progress
from joiner.base.errors import JoinerError
from joiner.base.files import Encodings, expand, shown
from joiner.base.in_memory import InMemory
from joiner.base.machine import usable_cpus
from joiner.base.threads import Result, thread_map
from joiner.base.workers import MOST_THREADS
from joiner.formats.text.documents import TextReader
from joiner.formats.text.mediawiki.articles import Articles
from joiner.store.dataset import Dataset
from joiner.store.run import Run

BATCH_SIZE = 2_000_000  # characters


class Batch(NamedTuple):
    files: list[str]
    pieces: list[str | Articles]

    def texts(self) -> list[str]:
        return [piece if isinstance(piece, str) else piece.text() for piece in self.pieces]


def read_files(
    paths: Sequence[Path], fields: Sequence[str], encodings: Encodings
) -> Iterator[Batch]:
    files, batch, size = expand(paths), Batch([], []), 0
    encodings.check(files)
    reader = TextReader(BATCH_SIZE, encodings.usual, fields)
    with progress.metering(files):
        for path, piece in reader.read_by_file(files, set(paths), encodings):
            batch.files.append(shown(path))
            batch.pieces.append(piece)
            size += len(piece) if isinstance(piece, str) else sum(map(len, piece.wikitexts))
            if size >= BATCH_SIZE // 2:
                yield batch
                batch, size = Batch([], []), 0
    yield batch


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
        yield Batch([name], [dataset.sentences(name)])


def in_order(work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    threads = min(usable_cpus(), MOST_THREADS)
    return thread_map(work, batches, threads, ahead=threads)
