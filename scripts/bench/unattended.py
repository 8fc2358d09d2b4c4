"""What checkpoints cost, how soon a signal is obeyed, and what a hundred kills leave."""

import shutil
import subprocess
import time

from joiner.store.run import LOG
from joiner.training.loop import CHECKPOINT_SECONDS
from scripts.bench.table import Row, Table
from scripts.bench.workbench import Workbench
from scripts.command import command_line
from scripts.kills import kill_repeatedly

KILLS = 100


def measure(bench: Workbench) -> Table:
    folder = bench.folder / "unattended"
    shutil.rmtree(folder, ignore_errors=True)
    run = folder / "stopped"
    command = command_line("train", "--data", bench.with_phrases, "--out", run, "--quiet")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not ((run / LOG).exists() and (run / LOG).read_bytes()):
            time.sleep(0.5)
        started = time.perf_counter()
        process.terminate()
    seconds = time.perf_counter() - started
    size = (run / "checkpoint.npz").stat().st_size
    states = kill_repeatedly(bench.wordnet, folder, KILLS, ["--graph-epochs", 5, "--dim", 20])
    share = seconds / CHECKPOINT_SECONDS
    rows = [
        Row(
            f"SIGTERM to exit, writing {size / 1e6:.0f} MB",
            [f"{seconds:.2f} s"],
            "2 s",
            seconds <= 2,
        ),
        Row(
            "That, as a share of the time between checkpoints",
            [f"{share:.2%}"],
            "2%",
            share <= 0.02,
        ),
        *(Row(f"Kills that left {state}", [str(count)]) for state, count in sorted(states.items())),
    ]
    return Table(["joiner"], rows, {"seconds": seconds, "kills": dict(states)})
