"""Report the progress of training, to the run's log and to the terminal."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path

from joiner.base import progress
from joiner.config.settings import Settings
from joiner.store.dataset import Sizes
from joiner.store.run import LOG

# A run's log has this many lines, however long it trains.
LOG_LINES = 200
# One round's loss is a small sample, so the terminal shows a moving average with this weight.
SMOOTHING = 0.1


@dataclass(frozen=True)
class Status:
    done: float  # from 0 to 1
    seconds: float
    tokens: int
    triples: int
    text_loss: float | None  # for each word pair; None where there is no figure yet
    graph_loss: float | None  # for each triple


def announce(
    name: str, requested: Settings, settings: Settings, anchors: int, sizes: Sizes
) -> None:
    parts = [f"{settings.dim} dimensions"]
    described, is_placed = sizes.descriptions, sizes.entities and not sizes.triples["train"]
    if is_placed:
        progress.note("The dataset has no triples, so each entity gets its vector from its text.")
    for side in "text", "graph":
        if part := getattr(settings, side):
            parts.append(f"{side} epochs {part.epochs:,}")
        elif getattr(requested, side) and not is_placed:
            progress.note(
                f"The dataset has no {side}, so {side} and coupling settings have no effect."
            )
    progress.note(f"Training {name}: {', '.join(parts)}, threads {settings.threads}")
    if settings.coupling and settings.coupling.kind == "samples":
        progress.note(f"Extra samples: {settings.coupling.samples}, with {anchors:,} anchors")
    elif settings.coupling and (anchors or (described and settings.coupling.described)):
        also = (
            f" and {described:,} descriptions" if described and settings.coupling.described else ""
        )
        progress.note(f"Coupling: beta {settings.coupling.beta:g} on {anchors:,} anchors{also}")
    elif settings.coupling:
        progress.note(
            "No word is anchored to an entity, so the two sides train apart. Check --names."
        )
    elif settings.text and settings.graph:
        progress.note("Coupling: none")


class Log:
    """One line for each 200th of the work, with the mean losses since the line before.

    A line that cannot be written is left out, and training goes on.
    """

    def __init__(self, folder: Path, size: int, done: float) -> None:
        """Open the log, and drop what lies past `size` bytes: work since the last checkpoint."""
        self._path, self._done = folder / LOG, done
        self._reports: list[Status] = []
        self._losses: dict[str, float] = {}
        self.size = size
        with suppress(OSError), self._path.open("ab") as file:
            self.size = file.truncate(min(size, file.tell()))

    def add(self, status: Status) -> None:
        progress.advance("Training", status.done, 1, detail=self._describe(status))
        self._reports.append(status)
        if round(status.done * LOG_LINES, 6) // 1 <= round(self._done * LOG_LINES, 6) // 1:
            return
        line = asdict(status)
        for side, unit in ("text", "tokens"), ("graph", "triples"):
            losses = [getattr(report, f"{side}_loss") for report in self._reports]
            losses = [loss for loss in losses if loss is not None]
            line[f"{side}_loss"] = sum(losses) / len(losses) if losses else None
            line[f"{unit}_per_second"] = round(line[unit] / max(status.seconds, 1e-6))
        self._append(json.dumps(line).encode() + b"\n")
        self._done, self._reports = status.done, []

    def _describe(self, status: Status) -> str:
        parts, seconds = [], max(status.seconds, 1e-3)
        for unit, loss in ("tokens", status.text_loss), ("triples", status.graph_loss):
            if loss is not None:
                earlier = self._losses.get(unit, loss)
                self._losses[unit] = earlier + SMOOTHING * (loss - earlier)
            if unit in self._losses:
                speed = getattr(status, unit) / seconds
                shown = f"{speed / 1e6:.1f}M" if speed >= 1e6 else f"{speed / 1e3:.0f}k"
                parts.append(f"{shown} {unit}/s loss {self._losses[unit]:.2f}")
        left = timedelta(seconds=round(seconds * (1 - status.done) / status.done))
        return ", ".join([*parts, f"{left} left"])

    def _append(self, line: bytes) -> None:
        with suppress(OSError), self._path.open("ab", buffering=0) as file:
            start = file.tell()
            self.size = file.tell() if file.write(line) == len(line) else file.truncate(start)
