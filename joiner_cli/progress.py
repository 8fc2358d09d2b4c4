"""A job's progress: a bar on a terminal, and a few plain lines anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from joiner import api
from joiner_cli.output import log

# Plain lines are at least this far apart, so a quick job prints none.
QUIET_SECONDS = 5
LONGEST_SILENCE = 60


@contextmanager
def showing_progress() -> Iterator[None]:
    display = Bar() if sys.stderr.isatty() else Lines()
    try:
        with api.watching(
            lambda event: log(event) if isinstance(event, str) else display.show(event)
        ):
            yield
    finally:
        display.close()


def quietly(quiet: bool) -> AbstractContextManager[None]:
    return api.watching(lambda _: None) if quiet else nullcontext()


class Lines:
    """One line for each stage and each tenth of it, and at least one a minute."""

    def __init__(self) -> None:
        self._started = self._last_printed = time.monotonic()
        self._stage, self._tenths = "", 0

    def show(self, now: api.Progress) -> None:
        clock = time.monotonic()
        tenths = int(10 * now.done / now.total) if now.total else 0
        is_new = now.stage != self._stage
        if tenths != (0 if is_new else self._tenths):
            # A report with details, such as training's loss, is printed at every tenth.
            due = self._last_printed + QUIET_SECONDS * (not now.detail)
        elif is_new and not now.done:
            due = self._started + QUIET_SECONDS
        else:
            due = self._last_printed + LONGEST_SILENCE
        if clock >= due:
            self._last_printed, self._stage, self._tenths = clock, now.stage, tenths
            log(describe(now))

    def close(self) -> None:
        pass


class Bar:
    """A progress bar. It is shown only during a stage, so that results never print over it."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._stage = ""

    def show(self, now: api.Progress) -> None:
        if now.stage != self._stage:
            self.close()
            self._open(now)
        self._bar.update(self._bar.task_ids[0], completed=now.done, description=describe(now))
        if now.done == now.total:
            self.close()

    def close(self) -> None:
        if self._stage:
            self._bar.stop()
        self._stage = ""

    def _open(self, now: api.Progress) -> None:
        from rich import progress
        from rich.console import Console
        from rich.table import Column

        self._stage, self._bar = (
            now.stage,
            progress.Progress(
                progress.BarColumn(bar_width=None, table_column=Column(ratio=1)),
                progress.TextColumn("{task.description}", markup=False),
                console=Console(stderr=True),
                refresh_per_second=4,
                expand=True,
                transient=not now.detail,
                redirect_stdout=False,
            ),
        )
        self._bar.add_task("", total=now.total)
        self._bar.start()


def describe(now: api.Progress) -> str:
    size, unit = (1e6, "MB") if now.unit == "bytes" else (1, now.unit)
    parts = [f"{now.done / now.total:.0%}"] if now.total else []
    if unit and (now.done or now.total):
        whole = f" of {now.total / size:,.0f}" if now.total else ""
        parts.append(f"{now.done / size:,.0f}{whole} {unit}")
    figures = ", ".join(filter(None, [*parts, now.detail]))
    return f"{now.stage}: {figures}" if figures else now.stage
