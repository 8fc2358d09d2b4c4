"""The speed and memory of `preprocess`, on real inputs and on generated ones."""

import json
import shutil
from pathlib import Path
from string import ascii_lowercase

from joiner.base.files import expand
from joiner.formats.documents import TextReader
from joiner.preprocess.corpus.batches import BATCH_SIZE
from scripts.bench import peers
from scripts.bench.timing import THREADS, time_with_workers
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import Figures, announce, command_line

COPIES = 10


def measure(bench: Workbench) -> ResultTable:
    folder = bench.folder / "preprocess"
    folder.mkdir(exist_ok=True)
    inputs = bench.files.text | bench.files.graph
    standard = _preprocess(folder, *(part for pair in inputs.items() for part in pair))
    files = expand([bench.files.text["--text"]])
    peer = bench.peer(peers.gensim_vocabulary, files)

    copies = write_copies(files[0], folder)
    one = _preprocess(folder, "--text", copies[0])
    ten = _preprocess(folder, *(part for copy in copies for part in ("--text", copy)))
    shutil.rmtree(folder)
    memory = f"{ten['peak_bytes'] / 1e6:,.0f} MB"
    rows = [
        ["The standard set", f"{standard['seconds']:.1f} s", ""],
        ["Its text, in gensim", f"{peer['seconds']:.1f} s", ""],
        ["One part", f"{one['seconds']:.1f} s", ""],
        [f"Ten parts, {ten['tokens'] / 1e6:.0f}M tokens", f"{ten['seconds']:.1f} s", memory],
    ]
    figures = {"standard": standard, "gensim": peer, "one": one, "ten": ten}
    return ResultTable(["Time", "Peak memory"], rows, figures, ("gensim",))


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
    timing = time_with_workers(command_line(*args, "--json"))
    return {**json.loads(timing.output), "seconds": timing.seconds, "peak_bytes": timing.peak_bytes}
