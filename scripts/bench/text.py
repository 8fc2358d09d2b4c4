"""Text alone, against gensim's skip-gram."""

import shutil
from pathlib import Path

import numpy as np

from scripts.bench.peer_gensim import gensim_skipgram
from scripts.bench.table import Row, Table
from scripts.bench.workbench import BRIEF_TEXT, Workbench
from scripts.command import Figures

TARGET = 15  # times gensim's speed
SETTINGS = {"dim": 100, "window": 5, "negatives": 10, "sample": 1e-3, "epochs": 3}


def measure(bench: Workbench) -> Table:
    flags = [part for name, value in SETTINGS.items() for part in (f"--{name}", value)]
    ours = {}
    for model in "joiner", "skipgram":
        training = bench.train("text", bench.text_only, model, *flags, brief=BRIEF_TEXT)
        ours[model] = {"seconds": training.timing.seconds, "analogy": bench.analogy(training.run)}

    corpus, saved = bench.folder / "corpus.txt", bench.folder / "gensim.npz"
    peer = bench.peer(gensim_skipgram, bench.text_only, SETTINGS, corpus, saved)
    peer["analogy_by_vectors"] = scores = _score_in_copy(bench, training.run, saved)
    peer["analogy"] = max(scores.values(), key=lambda score: score["accuracy"])

    rows = [row(model, ours[model], peer) for model in ours for row in (speed, accuracy)]
    figures = {"joiner": ours, "gensim": peer}
    return Table(["joiner", "gensim", "Difference"], rows, figures, peers=("gensim",))


def _score_in_copy(bench: Workbench, run: Path, saved: Path) -> dict[str, Figures]:
    """Put each saved array into a copy of our run, so that the very same command scores it."""
    copy = shutil.copytree(run, run.with_name("gensim"), dirs_exist_ok=True)
    scores = {}
    with np.load(saved) as arrays:
        for kind, vectors in arrays.items():
            np.save(copy / "vectors/words.npy", vectors)
            scores[kind] = bench.analogy(copy)
    return scores


def speed(model: str, ours: Figures, peer: Figures) -> Row:
    ratio = peer["seconds"] / ours["seconds"]
    cells = [f"{ours['seconds']:.1f} s", f"{peer['seconds']:.1f} s", f"{ratio:.1f}× as fast"]
    return Row(f"`{model}`: training time", cells, f"{TARGET}×", ratio >= TARGET)


def accuracy(model: str, ours: Figures, peer: Figures) -> Row:
    our, their = ours["analogy"]["accuracy"], peer["analogy"]["accuracy"]
    cells = [f"{our:.1%}", f"{their:.1%}", f"{100 * (our - their):+.1f} points"]
    what = f"`{model}`: analogy accuracy, {ours['analogy']['asked']:,} questions"
    return Row(what, cells, "no lower", our >= their)
