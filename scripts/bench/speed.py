"""Speed on the standard set: against other toolkits, and with a second thread."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from joiner.config.configure import configure
from joiner.evaluation.link_prediction import rank_split
from joiner.preprocess.anchors.finding import anchors_of
from joiner.store import storage
from joiner.store.dataset import Dataset
from joiner.store.run import Run
from joiner.training.model import Model
from joiner.training.plan import settle
from scripts.bench import peers
from scripts.bench.workbench import BRIEF_GRAPH, BRIEF_TEXT, ResultTable, Workbench
from scripts.command import Figures

DIM, NEGATIVES, GRAPH_EPOCHS = 100, 10, 60
TEXT_SETTINGS = {"dim": DIM, "window": 5, "negatives": NEGATIVES, "sample": 1e-3, "epochs": 3}
TEXT_CURVE, GRAPH_CURVE = (1, 2, 3, 5), (1, 2, 4, 8, 20, 60)  # epochs
BIGGRAPH_DIM, BIGGRAPH_NEGATIVES, BIGGRAPH_EPOCHS = 200, 128, 10
PYKEEN_MODELS = {
    "joiner": "TransE",
    "transe": "TransE",
    "transh": "TransH",
    "transd": "TransD",
    "distmult": "DistMult",
}
# The models take this many turns, each of a hundredth of their rounds. Twenty turns would coincide
# with the revisions of the prior means.
TURNS = 33


def text(bench: Workbench) -> ResultTable:
    def ours(model: str, epochs: float) -> Figures:
        settings = TEXT_SETTINGS | {"epochs": epochs}
        flags = [part for name, value in settings.items() for part in (f"--{name}", value)]
        training = bench.train("text", bench.text_only, model, *flags, brief=BRIEF_TEXT)
        return {
            "seconds": training.timing.seconds,
            "analogy": bench.analogy(training.run)["accuracy"],
        }

    curve = {epochs: ours("joiner", epochs) for epochs in TEXT_CURVE}
    figures = {"`joiner`": curve[int(TEXT_SETTINGS["epochs"])]}
    figures["`skipgram`"] = ours("skipgram", TEXT_SETTINGS["epochs"])
    corpus, saved = bench.folder / "corpus.txt", bench.folder / "peer.npz"
    for name, job in {"gensim": peers.gensim_skipgram, "fastText": peers.fasttext_skipgram}.items():
        figures[name] = peer = bench.peer(job, bench.text_only, TEXT_SETTINGS, corpus, saved)
        with np.load(saved) as arrays:
            copies = (with_word_vectors(bench.run_path("text"), each) for each in arrays.values())
            peer["analogy"] = max(bench.analogy(copy)["accuracy"] for copy in copies)
    tokens = Dataset.open(bench.text_only).sizes.tokens * TEXT_SETTINGS["epochs"]
    points = [(each["seconds"], each["analogy"]) for each in curve.values()]
    rows = [
        [
            name,
            f"{own['seconds']:.1f} s",
            f"{tokens / own['seconds']:,.0f}",
            f"{own['analogy']:.1%}",
            "" if name.startswith("`") else time_to(own["analogy"], points),
        ]
        for name, own in figures.items()
    ]
    columns = ["Time", "Tokens a second", "Analogies", "`joiner` is as accurate in"]
    return ResultTable(columns, rows, figures | {"curve": points}, ("gensim", "fasttext"))


def time_to(accuracy: float, points: Sequence[tuple[float, float]]) -> str:
    """Each point is a whole run: its seconds and its accuracy."""
    seconds = [seconds for seconds, reached in points if reached >= accuracy]
    return f"{min(seconds):.1f} s" if seconds else "Not reached"


def biggraph(bench: Workbench) -> ResultTable:
    settings = BIGGRAPH_DIM, BIGGRAPH_NEGATIVES, BIGGRAPH_EPOCHS
    peer = bench.peer(
        peers.biggraph_complex, bench.graph_only, bench.folder / "biggraph", *settings
    )
    count, best = Dataset.open(bench.graph_only).sizes.triples["train"], int(np.argmax(peer["mrr"]))
    epoch = float(np.median(np.diff(peer["seconds"])))
    theirs, setting_up = count / epoch, peer["seconds"][0] - epoch
    peer["seconds"] = [seconds - setting_up for seconds in peer["seconds"]]
    points: list[tuple[float, float]] = []
    for epochs in GRAPH_CURVE:
        flags = "--dim", BIGGRAPH_DIM, "--negatives", BIGGRAPH_NEGATIVES, "--graph-epochs", epochs
        training = bench.train(
            "graph", bench.graph_only, "complex", *flags, brief=() if points else BRIEF_GRAPH
        )
        points.append((training.timing.seconds, bench.score(training.run)["mrr"]))
    ours = training.result["triples"] / training.timing.seconds
    rows = [
        [
            f"`complex`, {GRAPH_CURVE[-1]} epochs",
            f"{ours:,.0f}",
            _ratio(ours, theirs),
            f"{points[-1][1]:.3f}",
            time_to(peer["mrr"][best], points),
        ],
        [
            f"BigGraph, at its best epoch ({best + 1})",
            f"{theirs:,.0f}",
            "1.0×",
            f"{peer['mrr'][best]:.3f}",
            f"{peer['seconds'][best]:.1f} s",
        ],
    ]
    columns = ["Triples a second", "Speed-up", "MRR", "Time to BigGraph's MRR"]
    return ResultTable(
        columns, rows, {"biggraph": peer, "curve": points}, ("torchbiggraph", "torch")
    )


def with_word_vectors(run: Path, vectors: NDArray[np.float32]) -> Path:
    """Put a peer's vectors into a copy of our run, so that the very same command scores them."""
    copy = shutil.copytree(run, run.with_name("peer"), dirs_exist_ok=True)
    storage.write_array(copy / "vectors/words.npy", vectors)
    storage.seal(copy, Run.open(run).manifest)
    return copy


def graph(bench: Workbench) -> ResultTable:
    flags = ("--dim", DIM, "--negatives", NEGATIVES, "--graph-epochs", GRAPH_EPOCHS, "--no-rerank")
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
    run = bench.train("graph", bench.graph_only, "joiner", "--no-rerank", brief=()).run
    saved = bench.folder / "pykeen-ranks.npy"
    ranks = rank_split(Run.open(run), "test").filtered  # this warms the caches too
    ours = bench.time("eval", "links", run, "--json").seconds
    theirs = bench.peer(peers.pykeen_ranking, run, saved)["seconds"]
    gaps = np.abs(ranks - np.load(saved))
    identical, largest = int(np.sum(gaps == 0)), float(gaps.max())
    cells = [f"{ours:.1f} s", f"{theirs:.1f} s", _ratio(theirs, ours)]
    return ResultTable(
        ["Time", "PyKEEN", "Speed-up", "Identical ranks", "Largest difference"],
        [["`eval links`", *cells, f"{identical:,} of {ranks.size:,}", f"{largest:g}"]],
        {"joiner": ours, "pykeen": theirs, "identical": identical, "largest": largest},
        ("pykeen", "torch"),
    )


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
