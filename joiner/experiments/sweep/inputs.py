"""The files that a sweep trains and scores on, and fingerprints that detect changes in them."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from joiner.base.errors import JoinerError
from joiner.config.settings import Settings
from joiner.formats.tables.sentences import read_sentences
from joiner.formats.tables.word_tests import read_questions, read_scored_pairs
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


def absolute_file(path: Path) -> str:
    if not path.is_file():
        raise JoinerError(f"{path} is not a file. Every run reads it, so it cannot be a pipe.")
    return str(path.resolve())


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [key for key in {**before, **now} if before.get(key) != now.get(key)]


def _digest(*contents: object) -> str:
    return hashlib.sha256(b"".join(map(msgspec.json.encode, contents))).hexdigest()
