"""Each kernel's arithmetic, as a share of what one core can do."""

from functools import partial

import numpy as np

from joiner.training.model import Model
from joiner_eval.ranking import rank
from joiner_eval.scorer import Scorer
from scripts.bench import machine
from scripts.bench.rounds import start_model, time_in_turn
from scripts.bench.table import Row, Table
from scripts.bench.workbench import Workbench

DIM = 100
GRAPH_EPOCHS = 10
# Multiply-adds a dimension to project an entity and to take the gradient back through that.
PROJECTIONS = {"joiner": 0, "transe": 0, "transh": 8, "transd": 12, "distmult": 0}


def measure(bench: Workbench) -> Table:
    peak = machine.multiply_adds_per_second()
    rows = [Row("The core's peak", ["", f"{peak / 1e9:.0f}", "100%"])]

    def add(what: str, unit: str, items: float, multiply_adds: float, seconds: float) -> None:
        rate = multiply_adds / seconds
        cells = [f"{items / seconds / 1e6:.2f}M {unit}", f"{rate / 1e9:.1f}", f"{rate / peak:.0%}"]
        rows.append(Row(what, cells))

    start = partial(start_model, scratch=bench.folder, threads=1, dim=DIM)
    for name in "joiner", "skipgram":
        model = start(name, bench.text_only, epochs=1)
        work = 3 * DIM * model.text.scores
        add(f"Text, `{name}`", "tokens", model.text.items, work, *time_in_turn([model]))
    model = start("glove", bench.text_only, epochs=1)
    counts = 2 * len(model.job.text.cells)
    add("Text, `glove`", "counts", counts, 7 * DIM * counts, *time_in_turn([model]))
    for name, projection in PROJECTIONS.items():
        model = start(name, bench.graph_only, graph_epochs=GRAPH_EPOCHS)
        work = _graph_work(model, projection)
        add(f"Graph, `{name}`", "triples", model.graph.items, work, *time_in_turn([model]))
    for metric in "dot", "l2", "l1":
        scores, seconds = _time_ranking(metric)
        add(f"Ranking, `{metric}`", "scores", scores, DIM * scores, seconds)

    for size in 16, 1024:
        latency = machine.latency_seconds(size << 20)
        rows.append(
            Row(f"A load that waits, within {size:,} MB", [f"{1e9 * latency:.0f} ns", "", ""])
        )
    for count in 15_000, 150_000, 1_400_000:
        what = f"Random rows read and written, among {count:,}"
        rows.append(Row(what, [f"{machine.rows_per_second(count, DIM) / 1e6:.0f}M rows", "", ""]))
    columns = ["A second, or time", "Billion multiply-adds a second", "Share of the peak"]
    return Table(columns, rows, {row.what: row.cells for row in rows})


def _graph_work(model: Model, projection: int) -> float:
    """Most negatives need no gradient, so theirs is not counted."""
    batches = model.job.graph
    moved = 2 * model.graph.items + batches.steps * batches.entities.negatives
    return float(DIM * (model.graph.scores + 8 * model.graph.items + (3 + projection) * moved))


def _time_ranking(metric: str) -> tuple[int, float]:
    random, entities, count = np.random.default_rng(0), 15_000, 2000
    vectors = (random.standard_normal((n, DIM), np.float32) for n in (entities, 1))
    scorer = Scorer(
        "distmult" if metric == "dot" else "transe", metric, next(vectors), next(vectors)
    )
    triples = random.integers([entities, 1, entities], size=(count, 3), dtype=np.int32)
    return 2 * count * entities, machine.best_seconds(lambda: rank(scorer, triples, triples, 1), 3)
