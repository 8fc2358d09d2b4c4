"""Time and peak memory of whole processes.

As a program, this is the stopwatch: Linux starts a child's peak memory at its parent's size, so
the parent must be small.
"""

import json
import os
import resource
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryFile

THREADS = 2
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Timing:
    output: str
    seconds: float
    peak_bytes: int
    cpu_seconds: float = 0.0

    @property
    def serial_seconds(self) -> float:
        """The work that more cores cannot shorten, by Amdahl's law. Waiting for the disk counts."""
        return (THREADS * self.seconds - self.cpu_seconds) / (THREADS - 1)

    @property
    def serial_share(self) -> float:
        return min(max(self.serial_seconds / self.cpu_seconds, 0), 1)


def limit_threads() -> None:
    """Hold every process started from now on to the same number of threads."""
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # These would slow the peers.
        os.environ.pop(name, None)
    for library in ("NUMBA", "OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(THREADS)


def time_once(command: list[str]) -> Timing:
    done = subprocess.run([sys.executable, __file__, *command], stdout=subprocess.PIPE)
    if done.returncode:
        raise SystemExit(f"{shlex.join(command)} failed with status {done.returncode}.")
    return Timing(**json.loads(done.stdout))


def time_median(command: list[str], repeat_under: float) -> Timing:
    """Return the median of three runs, or the first if it takes `repeat_under` seconds or more."""
    first = time_once(command)
    if first.seconds >= repeat_under:
        return first
    runs = [first, time_once(command), time_once(command)]
    return sorted(runs, key=lambda run: run.seconds)[1]


def time_with_workers(command: list[str]) -> Timing:
    """The memory is the sum of the peaks of all the command's processes. Linux only."""
    peaks: dict[int, int] = {}
    start = time.perf_counter()
    with TemporaryFile() as output, subprocess.Popen(command, stdout=output) as process:
        while process.poll() is None:
            _note_peaks(process.pid, peaks)
            time.sleep(0.05)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise SystemExit(f"The command failed with status {process.returncode}.")
        output.seek(0)
        return Timing(output.read().decode(), seconds, sum(peaks.values()))


def _note_peaks(pid: int, peaks: dict[int, int]) -> None:
    folder = Path(f"/proc/{pid}")
    with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
        for line in (folder / "status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peaks[pid] = 1024 * int(line.split()[1])
        for children in folder.glob("task/*/children"):
            for child in children.read_text().split():
                _note_peaks(int(child), peaks)


def _stopwatch() -> None:
    start = time.perf_counter()
    done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
    seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    timing = Timing(
        done.stdout, seconds, usage.ru_maxrss * RSS_UNIT, usage.ru_utime + usage.ru_stime
    )
    print(json.dumps(asdict(timing)))
    sys.exit(done.returncode)


if __name__ == "__main__":
    _stopwatch()
