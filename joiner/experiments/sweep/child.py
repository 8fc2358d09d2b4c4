"""The process that trains and scores one run. It reads a task, and prints the outcome, as JSON."""

import os
import signal
import sys
import threading
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from joiner.base.errors import Busy, JoinerError
from joiner.base.machine import usable_cpus
from joiner.config.settings import Settings
from joiner.experiments.sweep.inputs import differences
from joiner.experiments.sweep.results import Outcome
from joiner.experiments.sweep.scoring import score_run
from joiner.experiments.sweep.task import POLL_SECONDS, TrialTask
from joiner.store.dataset import Dataset
from joiner.store.run import Run
from joiner.training.train import train

# An earlier attempt may still be writing its checkpoint, so its lock is awaited for this long.
BUSY_SECONDS = 120


def main() -> None:
    task = msgspec.json.decode(sys.stdin.buffer.readline(), type=TrialTask)
    threading.Thread(target=_follow_parent, daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if changed := differences(task.fingerprints, task.inputs.fingerprints()):
            raise JoinerError(f"Since the sweep started, {changed[0]} changed.")
        outcome = score_run(_train(task), task.inputs, task.earlier)
    except (JoinerError, OSError) as error:
        outcome = Outcome(error=str(error))
    except MemoryError:
        outcome = Outcome(error="Out of memory. Try fewer --jobs.")
    sys.stdout.buffer.write(msgspec.json.encode(outcome))


def _follow_parent() -> None:
    """Exit when the parent dies, which closes this process's standard input."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _train(task: TrialTask) -> Run:
    out, dataset = task.trial.run_path(Path(task.mark).parent), Dataset.open(Path(task.inputs.data))
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            return train(task.model, _settings(task), dataset, out, resume=True)
        except Busy:
            if time.monotonic() > deadline:
                raise
            time.sleep(POLL_SECONDS)


def _settings(task: TrialTask) -> Settings:
    settings, trial = task.settings, task.trial
    threads, coupling = settings.threads, settings.coupling
    if threads == "auto":
        threads = max(usable_cpus() // task.sharing, 1)
    if coupling and trial.beta is not None:
        coupling = replace(coupling, beta=trial.beta)
    return replace(settings, seed=trial.seed, threads=threads, coupling=coupling)


if __name__ == "__main__":
    main()
