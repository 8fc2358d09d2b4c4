"""Run one trial in a process of its own, from any thread of a sweep or of a Dask worker.

One process can run only one parallel kernel at a time, and a crash should lose only one run. This
uses `subprocess`, because `multiprocessing` does not let a Dask worker, a daemon, have children.
"""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import msgspec

from joiner.config.settings import Settings
from joiner.experiments.sweep.inputs import SweepInputs
from joiner.experiments.sweep.results import Outcome, Trial

POLL_SECONDS = 0.2


class TrialTask(msgspec.Struct, frozen=True):
    trial: Trial
    model: str
    settings: Settings
    earlier: Outcome  # the scores that it has already
    inputs: SweepInputs
    fingerprints: dict[str, str]
    mark: str  # a file in the sweep's folder; the run stops when it is deleted
    sharing: int  # how many runs share a machine's cores


def run_task(task: TrialTask) -> Outcome:
    mark, pipe = Path(task.mark), subprocess.PIPE
    if not mark.exists():
        return Outcome(error=f"The worker cannot see {mark.parent}. It needs a shared file system.")
    command = [sys.executable, "-P", "-m", "joiner.experiments.sweep.child"]
    with (
        TemporaryFile(dir=mark.parent) as log,
        # The child has its own process group. Otherwise it would get a Ctrl-C as well as the signal
        # below, which would cut its checkpoint short.
        subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=log, process_group=0) as child,
    ):
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError):  # it has died already, which its status will show
            child.stdin.write(msgspec.json.encode(task) + b"\n")
        while child.returncode is None and mark.exists():
            with suppress(subprocess.TimeoutExpired):
                child.wait(POLL_SECONDS)
        child.terminate()  # if it still runs, it writes a checkpoint
        answer = child.stdout.read()
        if (status := child.wait()) == 0:
            return msgspec.json.decode(answer, type=Outcome)
        log.seek(0)
        return Outcome(error=_describe_crash(status, log.read().decode(errors="replace")))


def _describe_crash(status: int, log: str) -> str:
    if status == -signal.SIGKILL:
        return "Its process was killed, perhaps for lack of memory. Try fewer --jobs."
    cause = signal.strsignal(-status) if status < 0 else log.strip().rpartition("\n")[2]
    return f"Its process ended early: {cause or f'exit status {status}'}."
