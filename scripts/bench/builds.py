"""Other dimensions and an older instruction set: speed against the peers, and time to compile."""

import os
from tempfile import TemporaryDirectory
from unittest.mock import patch

from scripts.bench import graph, text
from scripts.bench.peer_gensim import gensim_skipgram
from scripts.bench.peer_pykeen import pykeen_training
from scripts.bench.table import Row, Table
from scripts.bench.timing import time_once
from scripts.bench.workbench import BRIEF_GRAPH, BRIEF_TEXT, Workbench
from scripts.command import command_line

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+prfchw"}
BUILDS = {"50": (50, {}), "100": (100, {}), "300": (300, {}), "100, AVX2": (100, AVX2)}
TEXT_EPOCHS = 12


def measure(bench: Workbench) -> Table:
    part = sorted(bench.files.text["--text"].iterdir())[0]
    corpus = bench.preprocess("part", {"--text": part}, "--no-phrases")
    rows, figures, peers = [], {}, {}
    for build, (dim, variables) in BUILDS.items():
        if dim not in peers:
            settings = text.SETTINGS | {"dim": dim, "epochs": 1}
            files = bench.folder / "corpus.txt", bench.folder / "gensim.npz"
            peers[dim] = (
                bench.peer(gensim_skipgram, corpus, settings, *files),
                bench.peer(pykeen_training, bench.graph_only, "TransE", dim, graph.NEGATIVES),
            )
        with patch.dict(os.environ, variables):
            flags = "--dim", dim, "--epochs", TEXT_EPOCHS
            words = bench.train("build", corpus, *flags, brief=BRIEF_TEXT)
            flags = "--dim", dim, "--graph-epochs", graph.EPOCHS
            facts = bench.train(
                "build", bench.graph_only, *flags, "--negatives", graph.NEGATIVES, brief=BRIEF_GRAPH
            )
            compiling = _time_compiling(bench, dim)
        ratios = [
            ours.result[unit] / ours.timing.seconds / (peer[unit] / peer["seconds"])
            for ours, peer, unit in zip(
                (words, facts), peers[dim], ("tokens", "triples"), strict=True
            )
        ]
        cells = [*(f"{ratio:.1f}×" for ratio in ratios), f"{compiling:.1f} s"]
        met = ratios[0] >= text.TARGET and ratios[1] >= graph.TARGET and compiling <= 20
        rows.append(Row(build, cells, f"{text.TARGET}×; {graph.TARGET}×; 20 s", met))
        figures[build] = {"ratios": ratios, "compiling": compiling, "peers": peers[dim]}
    columns = ["Text, against gensim", "Graph, against PyKEEN", "Compiling"]
    return Table(columns, rows, figures, peers=("gensim", "pykeen", "torch"))


def _time_compiling(bench: Workbench, dim: int) -> float:
    """Return what an empty cache adds to a run of the whole default model."""
    run = "--data", bench.with_phrases, "--out", bench.folder / "runs/build", "--overwrite"
    command = command_line("train", "--dim", dim, *BRIEF_TEXT, *BRIEF_GRAPH, *run, "--quiet")
    with TemporaryDirectory() as cache, patch.dict(os.environ, XDG_CACHE_HOME=cache):
        return time_once(command).seconds - time_once(command).seconds
