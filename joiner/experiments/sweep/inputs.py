"""The files that a sweep trains and scores on, and fingerprints that detect changes in them."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from joiner.base.errors import JoinerError
from joiner.base.in_memory import InMemory
from joiner.config.settings import Settings
from joiner.formats.tables.sentences import read_sentences
from joiner.formats.tables.typed_cells import Cells
from joiner.formats.tables.typed_tables import memory_table
from joiner.formats.tables.word_tests import read_questions, read_scored_pairs
from joiner.formats.tables.workbook import row_text
from joiner.preprocess.anchors.finding import anchors_of
from joiner.store.dataset import Dataset

ANALOGY_WORDS = 30_000
# The fingerprints of the optional inputs, and the score that each gives.
SCORE_OF = {"--questions": "analogy", "--pairs": "similarity", "the sentences": "extraction"}


class SweepInputs(msgspec.Struct, frozen=True):
    """Paths are absolute, since a worker has a working directory of its own."""

    data: str
    questions: list[str]
    top: int  # the words that may answer an analogy; 0 for all
    pairs: str | None
    sentences: list[str]
    encoding: str

    @property
    def paths(self) -> list[Path]:
        return [Path(p) for p in (self.data, *self.questions, self.pairs, *self.sentences) if p]

    def optional_scores(self, settings: Settings) -> list[str]:
        """Name the scores that the optional inputs give to a run with these settings."""
        possible = {
            "analogy": settings.text and self.questions,
            "similarity": settings.text and self.pairs,
            "extraction": settings.graph and self.sentences,
        }
        return [score for score, wanted in possible.items() if wanted]

    def fingerprints(self) -> dict[str, str]:
        """Return a hash of each input.

        This reads them, so a bad file is refused before training.
        """
        dataset = Dataset.open(Path(self.data))
        anchors = anchors_of(dataset)
        found = {
            "the dataset": dataset.manifest.fingerprint,
            "anchors": _digest([anchors.words.tolist(), anchors.entities.tolist()]),
        }
        if self.questions:
            files = [read_questions(Path(path), self.encoding) for path in self.questions]
            found["--questions"] = _digest(*files, *[self.top] * (self.top != ANALOGY_WORDS))
        if self.pairs:
            found["--pairs"] = _digest(read_scored_pairs(Path(self.pairs), self.encoding))
        if self.sentences:
            sentences = read_sentences([Path(path) for path in self.sentences], self.encoding)
            found["the sentences"] = _digest(sentences)
        return found


@contextmanager
def as_file(given: Path | None, sweep: Path) -> Iterator[Path | None]:
    """Write data in memory to a temporary file, since each run is a process of its own.

    The file is beside the sweep, where a cluster's workers can read it too.
    """
    if not isinstance(given, InMemory):
        yield given
        return
    table = memory_table(given)
    columns = table.batches(range(table.width), 1 << 16, prose=False)
    rows = (row for batch in columns for row in zip(*map(Cells.decoded, batch), strict=True))
    sweep.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=sweep.parent) as folder:
        path = Path(folder, given.name.strip("<>"))
        # The byte order mark overrides any encoding that was given for real files.
        path.write_text(
            "".join(map(row_text, chain(filter(None, [table.header]), rows))), "utf-8-sig"
        )
        yield path


def absolute_file(path: Path) -> str:
    if not path.is_file():
        raise JoinerError(f"{path} is not a file. Every run reads it, so it cannot be a pipe.")
    return str(path.resolve())


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [key for key in {**before, **now} if before.get(key) != now.get(key)]


def _digest(*contents: object) -> str:
    return hashlib.sha256(b"".join(map(msgspec.json.encode, contents))).hexdigest()
