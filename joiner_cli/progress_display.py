"""A long job's progress: a bar on a terminal, and a few plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from joiner.base.progress import Progress
from joiner_cli.common import log

QUIET_SECONDS = 5  # the least time between two lines, and before the first
LONGEST_SILENCE = 60


@contextmanager
def watch_progress() -> Iterator[Callable[[Progress], None]]:
    if not sys.stderr.isatty():
        yield Lines().show
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.TextColumn("{task.description}"),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        tasks: dict[str, progress.TaskID] = {}

        def show(now: Progress) -> None:
            if now.stage not in tasks:
                for task in tasks.values():
                    bar.update(task, visible=False)
                tasks[now.stage] = bar.add_task(describe(now), total=now.total)
            bar.update(tasks[now.stage], completed=now.done, description=describe(now))

        yield show


class Lines:
    """One line for each stage and each tenth of it, and at least one a minute."""

    def __init__(self) -> None:
        self._started = self._spoken = time.monotonic()
        self._stage, self._tenths = "Reading", 0

    def show(self, now: Progress) -> None:
        clock = time.monotonic()
        tenths = 10 * now.done // now.total if now.total else 0
        if now.stage != self._stage:
            due = self._started + QUIET_SECONDS
        else:
            due = self._spoken + (QUIET_SECONDS if tenths > self._tenths else LONGEST_SILENCE)
        if clock >= due:
            self._spoken, self._stage, self._tenths = clock, now.stage, tenths
            log(describe(now))


def describe(now: Progress) -> str:
    size, unit = (1e6, "MB") if now.unit == "bytes" else (1, now.unit)
    if now.total:
        share = now.done / now.total
        return f"{now.stage}: {share:.0%}, {now.done / size:,.0f} of {now.total / size:,.0f} {unit}"
    return f"{now.stage}: {now.done / size:,.0f} {unit}" if now.done else now.stage
