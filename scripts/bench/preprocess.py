"""Preprocessing: against the same job in gensim, and on ten times the text."""

import json
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryFile

from joiner.base.files import expand
from joiner.formats.documents import TextReader
from joiner.preprocess.corpus.batches import BATCH_SIZE
from scripts.bench.preprocess_gensim import gensim_vocabulary
from scripts.bench.table import Row, Table
from scripts.bench.timing import THREADS
from scripts.bench.workbench import Workbench
from scripts.command import Figures, announce, command_line

COPIES = 10
BUDGET = 2e9  # bytes


def measure(bench: Workbench) -> Table:
    folder = bench.folder / "preprocess"
    folder.mkdir(exist_ok=True)
    inputs = bench.files.text | bench.files.graph
    standard = _preprocess(folder, *(part for pair in inputs.items() for part in pair))
    files = expand([bench.files.text["--text"]])
    peer = bench.peer(gensim_vocabulary, files)

    copies = write_copies(files[0], folder)
    one = _preprocess(folder, "--text", copies[0])
    ten = _preprocess(folder, *(part for copy in copies for part in ("--text", copy)))
    shutil.rmtree(folder)
    rows = [*speed(standard, peer), growth(one, ten), memory(ten)]
    figures = {"standard": standard, "gensim": peer, "one": one, "ten": ten}
    return Table(["joiner", "Compared with", "Difference"], rows, figures, peers=("gensim",))


def write_copies(source: Path, folder: Path) -> list[Path]:
    """Write the text again and again with its alphabet shifted, so that the words all differ."""
    text = "".join(map(str, TextReader(BATCH_SIZE).read(source))).encode()
    letters = ascii_lowercase.encode()
    copies = [folder / f"copy-{shift}.txt" for shift in range(COPIES)]
    for shift, copy in enumerate(copies):
        shifted = letters[shift:] + letters[:shift]
        table = bytes.maketrans(letters + letters.upper(), shifted + shifted.upper())
        copy.write_bytes(text.translate(table))
    return copies


def _preprocess(folder: Path, *inputs: object) -> Figures:
    args = ("preprocess", *inputs, "--threads", THREADS, "--data", folder / "data", "--overwrite")
    announce(*args)
    output, seconds, peak = watch(command_line(*args, "--json"))
    return {**json.loads(output), "seconds": seconds, "peak_bytes": peak}


def watch(command: list[str]) -> tuple[bytes, float, int]:
    """Return a command's output, its time, and the sum of its processes' peaks. Linux only."""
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
        return output.read(), seconds, sum(peaks.values())


def _note_peaks(pid: int, peaks: dict[int, int]) -> None:
    folder = Path(f"/proc/{pid}")
    with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
        for line in (folder / "status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peaks[pid] = 1024 * int(line.split()[1])
        for children in folder.glob("task/*/children"):
            for child in children.read_text().split():
                _note_peaks(int(child), peaks)


def speed(ours: Figures, peer: Figures) -> list[Row]:
    seconds, ratio = ours["seconds"], peer["seconds"] / ours["seconds"]
    cells = [f"{seconds:.1f} s", f"gensim: {peer['seconds']:.1f} s", f"{ratio:.1f}× as fast"]
    return [
        Row("The standard set", [cells[0], "", ""], "15 s at most", seconds <= 15),
        Row("The same, against gensim", cells, "3×", ratio >= 3),
    ]


def growth(one: Figures, ten: Figures) -> Row:
    ratio = ten["seconds"] / one["seconds"]
    cells = [
        f"{ten['seconds']:.1f} s",
        f"one part: {one['seconds']:.1f} s",
        f"{ratio:.1f}× as long",
    ]
    what = f"Ten different parts, {ten['tokens'] / 1e6:.0f}M tokens"
    return Row(what, cells, "12× at most", ratio <= 12)


def memory(ten: Figures) -> Row:
    peak = ten["peak_bytes"]
    cells = [f"{peak / 1e6:,.0f} MB", "", ""]
    return Row("Their peak memory, all processes", cells, "2 GB at most", peak <= BUDGET)
