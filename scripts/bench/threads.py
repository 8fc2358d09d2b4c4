"""The gain from a second thread, and what many workers do to the vectors."""

from joiner.training.model import Model
from scripts.bench.rounds import Abreast, start_model, time_in_turn
from scripts.bench.table import Row, Table
from scripts.bench.workbench import Workbench

MANY = 30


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
        one, two, abreast = figures[what] = time_in_turn(models, share=1 / 5)
        cells = [f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×", f"{2 * one / abreast:.2f}×"]
        rows.append(Row(what, cells, "1.85×", one / two >= 1.85))
    return Table(["One thread", "Two", "Speed", "Two unrelated runs"], rows, figures)


def quality(bench: Workbench) -> Table:
    two = bench.scores_of(bench.coupled.run)
    many = bench.score("workers", bench.with_phrases, threads=MANY)
    keys = {"Analogies": "analogy", "Syntactic": "syntactic", "MRR": "mrr", "Hits@10": "hits@10"}
    rows = [
        Row(what, [f"{two[key]:.3f}", f"{many[key]:.3f}", f"{many[key] - two[key]:+.3f}"])
        for what, key in keys.items()
    ]
    return Table(["2 workers", f"{MANY} workers", "Difference"], rows, {"two": two, "many": many})
