"""Training's progress: a bar on a terminal, and plain lines anywhere else."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from joiner.config.settings import Settings
from joiner.store.run import Check
from joiner.training.progress import Progress, Watcher
from joiner_cli.common import log

SMOOTHING = 0.1  # one round's loss is a small sample


@contextmanager
def watch_training(name: str, asked: Settings, quiet: bool) -> Iterator[Watcher]:
    if quiet:
        yield Watcher()
        return
    watcher = (Bar if sys.stderr.isatty() else Lines)(name, asked)
    try:
        yield watcher
    finally:
        watcher.close()


class Lines(Watcher):
    """One line for each tenth of the work, and at least one a minute."""

    def __init__(self, name: str, asked: Settings) -> None:
        self._name, self._asked = name, asked
        self._losses: dict[str, float] = {}
        self._tenths, self._seconds = 0, 0.0

    def start(self, settings: Settings, anchors: int) -> None:
        self._losses, self._tenths, self._seconds = {}, 0, 0.0
        parts = [f"{settings.dim} dimensions"]
        for side in "text", "graph":
            if part := getattr(settings, side):
                parts.append(f"{side} epochs {part.epochs:,}")
            elif getattr(self._asked, side):
                log(f"The dataset has no {side}, so {side} and coupling settings have no effect.")
        log(f"Training {self._name}: {', '.join(parts)}, threads {settings.threads}")
        if settings.coupling and settings.coupling.kind == "samples":
            log(f"Extra samples: {settings.coupling.samples}, with {anchors:,} anchors")
        elif settings.coupling and anchors:
            log(f"Coupling: beta {settings.coupling.beta:g} on {anchors:,} anchors")
        elif settings.coupling:
            log("No word is anchored to an entity, so the two sides train apart. Check --names.")
        elif settings.text and settings.graph:
            log("Coupling: none")

    def resume(self, done: float) -> None:
        self._tenths = math.floor(10 * done)
        log(f"Resuming from {done:.0%}")

    def compile(self) -> None:
        log("Compiling the kernels, which happens once for each model and dimension")

    def validate(self, check: Check) -> None:
        log(f"Graph epoch {check.epoch:,}: validation MRR {check.mrr:.4f}")

    def advance(self, progress: Progress) -> None:
        status, tenths = self._status(progress), math.floor(10 * progress.done)
        if tenths > self._tenths or progress.seconds > self._seconds + 60:
            self._tenths, self._seconds = tenths, progress.seconds
            log(f"{progress.done:4.0%}  {status}")

    def close(self) -> None:
        pass

    def _status(self, progress: Progress) -> str:
        parts, seconds = [], max(progress.seconds, 1e-3)
        sides = {
            "tokens": (progress.tokens, progress.text_loss),
            "triples": (progress.triples, progress.graph_loss),
        }
        for unit, (count, loss) in sides.items():
            if loss is not None:
                earlier = self._losses.get(unit, loss)
                self._losses[unit] = earlier + SMOOTHING * (loss - earlier)
            if unit in self._losses:
                speed = count / seconds
                shown = f"{speed / 1e6:.1f}M" if speed >= 1e6 else f"{speed / 1e3:.0f}k"
                parts.append(f"{shown} {unit}/s loss {self._losses[unit]:.2f}")
        left = timedelta(seconds=round(seconds * (1 - progress.done) / progress.done))
        return "  ".join([*parts, f"{left} left"])


class Bar(Lines):
    def __init__(self, name: str, asked: Settings) -> None:
        from rich import progress
        from rich.console import Console
        from rich.table import Column

        super().__init__(name, asked)
        self._bar = progress.Progress(
            progress.BarColumn(bar_width=None, table_column=Column(ratio=1)),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.description}"),
            console=Console(stderr=True),
            refresh_per_second=4,
            expand=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=1)

    def start(self, settings: Settings, anchors: int) -> None:
        super().start(settings, anchors)
        self._bar.reset(self._task)
        self._bar.start()

    def advance(self, progress: Progress) -> None:
        self._bar.update(self._task, completed=progress.done, description=self._status(progress))

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
