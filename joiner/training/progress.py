"""How training goes: told to a watcher, and written to the run's log."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from joiner.config.settings import Settings
from joiner.store.run import Check

LOG = "log.jsonl"
LOG_LINES = 200


@dataclass(frozen=True)
class Progress:
    done: float  # from 0 to 1
    seconds: float
    tokens: int
    triples: int
    text_loss: float | None  # for each word pair; None where there is no figure yet
    graph_loss: float | None  # for each triple


class Watcher:
    """Is told how training goes. This one ignores it."""

    def start(self, settings: Settings, anchors: int) -> None:
        pass

    def resume(self, done: float) -> None:
        pass

    def compile(self) -> None:
        pass

    def validate(self, check: Check) -> None:
        pass

    def advance(self, progress: Progress) -> None:
        pass


class Log:
    """One line for each 200th of the work, with the mean losses since the line before.

    A line that cannot be written is left out, and training goes on.
    """

    def __init__(self, folder: Path, size: int, done: float) -> None:
        """Lines past `size` bytes are of work that no checkpoint kept, and are dropped."""
        self._path, self._done = folder / LOG, done
        self._reports: list[Progress] = []
        self.size = size
        with suppress(OSError), self._path.open("ab") as file:
            self.size = file.truncate(min(size, file.tell()))

    def add(self, progress: Progress) -> None:
        self._reports.append(progress)
        if round(progress.done * LOG_LINES, 6) // 1 <= round(self._done * LOG_LINES, 6) // 1:
            return
        line = asdict(progress)
        for side, unit in ("text", "tokens"), ("graph", "triples"):
            losses = [getattr(report, f"{side}_loss") for report in self._reports]
            losses = [loss for loss in losses if loss is not None]
            line[f"{side}_loss"] = sum(losses) / len(losses) if losses else None
            line[f"{unit}_per_second"] = round(line[unit] / max(progress.seconds, 1e-6))
        self._append(json.dumps(line).encode() + b"\n")
        self._done, self._reports = progress.done, []

    def _append(self, line: bytes) -> None:
        with suppress(OSError), self._path.open("ab", buffering=0) as file:
            start = file.tell()
            self.size = file.tell() if file.write(line) == len(line) else file.truncate(start)
