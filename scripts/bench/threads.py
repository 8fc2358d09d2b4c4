"""The gain from a second thread, and what many workers do to the vectors."""

from statistics import fmean, stdev

from joiner.training.model import Model
from scripts.bench.rounds import Abreast, start_model, time_in_turn
from scripts.bench.table import Row, Table
from scripts.bench.timing import THREADS
from scripts.bench.workbench import Workbench

MANY = 30
SHARE = 1 / 3  # of the rounds; a fifth would fall in step with the prior's revisions
SEEDS = (1, 2, 3)


def speed(bench: Workbench) -> Table:
    jobs = {
        "Text": (bench.text_only, {"epochs": 3}),
        "Graph": (bench.graph_only, {"graph_epochs": 60}),
        "Both, coupled": (bench.with_phrases, {}),
    }
    rows, figures = [], {}
    for what, (data, flags) in jobs.items():
        first, second, shared = (
            start_model("joiner", data, bench.folder, threads=n, **flags) for n in (1, 1, 2)
        )
        models: list[Model | Abreast] = [first, shared, Abreast(first, second)]
        one, two, abreast = figures[what] = time_in_turn(models, share=SHARE)
        cells = [f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×", f"{2 * one / abreast:.2f}×"]
        rows.append(Row(what, cells, "1.85×", one / two >= 1.85))
    return Table(["One thread", "Two", "Speed", "Two unrelated runs"], rows, figures)


def quality(bench: Workbench) -> Table:
    runs = {
        str(threads): [
            bench.score("workers", bench.with_phrases, "--seed", seed, threads=threads)
            for seed in SEEDS
        ]
        for threads in (THREADS, MANY)
    }
    keys = {"Analogies": "analogy", "Syntactic": "syntactic", "MRR": "mrr", "Hits@10": "hits@10"}
    rows = []
    for what, key in keys.items():
        few, many = ([run[key] for run in seeds] for seeds in runs.values())
        cells = [f"{fmean(scores):.3f} ± {stdev(scores):.3f}" for scores in (few, many)]
        rows.append(Row(what, [*cells, f"{fmean(many) - fmean(few):+.3f}"]))
    return Table([f"{THREADS} workers", f"{MANY} workers", "Difference"], rows, runs)
