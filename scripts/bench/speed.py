"""Speed on the standard set: against gensim and PyKEEN, and with a second thread."""

import json
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from joiner.base.files import expand
from joiner.config.configure import configure
from joiner.evaluation.link_prediction import rank_split
from joiner.formats.documents import TextReader
from joiner.preprocess.anchors.finding import anchors_of
from joiner.preprocess.corpus.batches import BATCH_SIZE
from joiner.store import storage
from joiner.store.dataset import Dataset
from joiner.store.run import Run
from joiner.training.model import Model
from joiner.training.plan import settle
from scripts.bench import peers
from scripts.bench.timing import THREADS, time_with_workers
from scripts.bench.workbench import BRIEF_GRAPH, BRIEF_TEXT, ResultTable, Workbench
from scripts.command import Figures, announce, command_line

DIM, NEGATIVES, GRAPH_EPOCHS = 100, 10, 60
TEXT_SETTINGS = {"dim": DIM, "window": 5, "negatives": NEGATIVES, "sample": 1e-3, "epochs": 3}
PYKEEN_MODELS = {
    "joiner": "TransE",
    "transe": "TransE",
    "transh": "TransH",
    "transd": "TransD",
    "distmult": "DistMult",
}
COPIES = 10
TURNS = 33  # of a hundredth of the rounds; twenty would fall in step with the prior's revisions


def text(bench: Workbench) -> ResultTable:
    flags = [part for name, value in TEXT_SETTINGS.items() for part in (f"--{name}", value)]
    figures = {}
    for model in "joiner", "skipgram":
        training = bench.train("text", bench.text_only, model, *flags, brief=BRIEF_TEXT)
        accuracy = bench.analogy(training.run)["accuracy"]
        figures[f"`{model}`"] = {"seconds": training.timing.seconds, "analogy": accuracy}

    corpus, saved = bench.folder / "corpus.txt", bench.folder / "gensim.npz"
    peer = bench.peer(peers.gensim_skipgram, bench.text_only, TEXT_SETTINGS, corpus, saved)
    with np.load(saved) as arrays:
        copies = (with_word_vectors(training.run, vectors) for vectors in arrays.values())
        peer["analogy"] = max(bench.analogy(copy)["accuracy"] for copy in copies)
    figures["gensim"] = peer
    rows = [
        [
            name,
            f"{own['seconds']:.1f} s",
            _ratio(peer["seconds"], own["seconds"]),
            f"{own['analogy']:.1%}",
        ]
        for name, own in figures.items()
    ]
    return ResultTable(["Time", "Speed-up", "Analogies"], rows, figures, ("gensim",))


def with_word_vectors(run: Path, vectors: NDArray[np.float32]) -> Path:
    """Put a peer's vectors into a copy of our run, so that the very same command scores them."""
    copy = shutil.copytree(run, run.with_name("peer"), dirs_exist_ok=True)
    storage.write_array(copy / "vectors/words.npy", vectors)
    storage.seal(copy, Run.open(run).manifest)
    return copy


def graph(bench: Workbench) -> ResultTable:
    flags = ("--dim", DIM, "--negatives", NEGATIVES, "--graph-epochs", GRAPH_EPOCHS)
    rows, rates = [], {}
    for model, peer in PYKEEN_MODELS.items():
        training = bench.train("graph", bench.graph_only, model, *flags, brief=BRIEF_GRAPH)
        rates[model] = training.result["triples"] / training.timing.seconds
        if peer not in rates:
            epoch = bench.peer(peers.pykeen_training, bench.graph_only, peer, DIM, NEGATIVES)
            rates[peer] = epoch["triples"] / epoch["seconds"]
        ours, theirs = rates[model], rates[peer]
        rows.append([f"`{model}`", f"{ours:,.0f}", f"{theirs:,.0f}", _ratio(ours, theirs)])
    return ResultTable(["Triples a second", "PyKEEN", "Speed-up"], rows, rates, ("pykeen", "torch"))


def ranking(bench: Workbench) -> ResultTable:
    run, saved = bench.coupled, bench.folder / "pykeen-ranks.npy"
    ranks = rank_split(Run.open(run), "test").filtered  # this warms the caches too
    ours = bench.time("eval", "links", run, "--json").seconds
    theirs = bench.peer(peers.pykeen_ranking, run, saved)["seconds"]
    identical = int(np.sum(ranks == np.load(saved)))
    cells = [f"{ours:.1f} s", f"{theirs:.1f} s", _ratio(theirs, ours)]
    return ResultTable(
        ["Time", "PyKEEN", "Speed-up", "Identical ranks"],
        [["`eval links`", *cells, f"{identical:,} of {ranks.size:,}"]],
        {"joiner": ours, "pykeen": theirs, "identical": identical, "ranks": ranks.size},
        ("pykeen", "torch"),
    )


def preprocess(bench: Workbench) -> ResultTable:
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


def threads(bench: Workbench) -> ResultTable:
    jobs = {
        "Text": (bench.text_only, {"epochs": 3}),
        "Graph": (bench.graph_only, {"graph_epochs": GRAPH_EPOCHS}),
        "Both": (bench.standard, {}),
    }
    rows, figures = [], {}
    for what, (data, flags) in jobs.items():
        models = [_start_model(data, bench.folder, threads=count, **flags) for count in (1, 2)]
        one, two = figures[what] = _time_in_turn(models)
        rows.append([what, f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×"])
    return ResultTable(["One thread", "Two", "Speed-up"], rows, figures)


def _start_model(data: Path, scratch: Path, **flags: object) -> Model:
    dataset = Dataset.open(data)
    anchors = anchors_of(dataset)
    model = Model(
        settle(configure("joiner", None, flags)[1], dataset, anchors), dataset, anchors, scratch
    )
    model.load_kernels()
    return model


def _time_in_turn(models: Sequence[Model]) -> list[float]:
    """Estimate each run's seconds from a sample of rounds. Taking turns evens out other load."""
    seconds, taken = [0.0] * len(models), [0] * len(models)
    for turn in range(TURNS):
        for place, model in enumerate(models):
            first = model.rounds * turn // TURNS
            started = time.perf_counter()
            for number in range(first, first + model.rounds // 100):
                model.run_round(number)
                taken[place] += 1
            seconds[place] += time.perf_counter() - started
    return [s * model.rounds / n for s, model, n in zip(seconds, models, taken, strict=True)]


def _ratio(larger: float, smaller: float) -> str:
    return f"{larger / smaller:.1f}×"
