"""Kill training at random moments, and check after each kill that nothing was lost."""

import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from zipfile import ZipFile

from joiner.store import storage
from joiner.store.run import CHECKPOINT, Run, RunManifest
from joiner.training import checkpoint


def kill_repeatedly(data: Path, folder: Path, kills: int, flags: Sequence[object]) -> Counter[str]:
    """Return how often a kill left each state. Any loss raises an error."""

    def command(out: Path, *more: object) -> list[str]:
        common = "--data", data, "--out", out, "--threads", 1, "--quiet"
        return [sys.executable, "-m", "joiner_cli", "train", *map(str, [*flags, *common, *more])]

    # Checkpoints follow each other closely, so that many kills land in a write.
    often = "--checkpoint-every", 0.02
    for _ in range(2):  # the first may have to compile
        started = time.monotonic()
        subprocess.run(command(folder / "unbroken", "--overwrite", *often), check=True)
    seconds, expected = time.monotonic() - started, _bytes(folder / "unbroken")

    moments, states = random.Random(0), Counter[str]()
    runs, saved = (folder / f"killed-{number}" for number in range(sys.maxsize)), 0.0
    out, mode = next(runs), "--resume"
    while states.total() < kills:
        with subprocess.Popen(command(out, mode, *often)) as process:
            try:
                if process.wait(moments.uniform(0, seconds)):
                    raise RuntimeError(f"{out} could not be resumed")
            except subprocess.TimeoutExpired:
                process.kill()
        state, done = _inspect(out, expected)
        if done < saved:
            raise RuntimeError(f"{out} fell back from {saved:.0%} to {done:.0%}")
        states[state] += process.returncode != 0
        saved = done
        # Each finished run is once overwritten, and must outlast that being killed.
        if done == 1 and mode == "--overwrite":
            out, mode, saved = next(runs), "--resume", 0.0
        elif done == 1:
            mode = "--overwrite"
    subprocess.run(command(out, "--resume"), check=True)
    _inspect(out, expected)
    return +states


def _inspect(out: Path, expected: bytes) -> tuple[str, float]:
    if out.exists() and storage.read_manifest(out, "run", RunManifest).finished:
        if _bytes(out) != expected:
            raise RuntimeError(f"{out} differs from the unbroken run")
        return "a finished run", 1.0
    if (done := checkpoint.checkpoint_done(out)) is None:
        return "no checkpoint yet", 0.0
    with ZipFile(out / CHECKPOINT) as archive:
        if archive.testzip():
            raise RuntimeError(f"{out} has a damaged checkpoint")
    return "a checkpoint", min(done, 0.999)


def _bytes(path: Path) -> bytes:
    run = Run.open(path)
    return b"".join(run.vectors(kind).tobytes() for kind in run.manifest.vectors)
