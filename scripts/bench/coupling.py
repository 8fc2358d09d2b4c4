"""That the coupling acts, and what it costs, on the standard set."""

import time

from joiner.dataset import Dataset
from joiner.run import Run
from joiner.training.model import Model
from scripts.bench.table import Row, Table
from scripts.bench.workbench import BETA, Training, Workbench
from scripts.command import Figures, joiner


def measure(bench: Workbench) -> Table:
    apart, coupled = (_score(bench, training) for training in (bench.apart, bench.coupled))
    apart["rounds_seconds"], coupled["rounds_seconds"] = _time_rounds(bench)
    rows = [row(apart, coupled) for row in (alignment, added_time, whole_time)]
    columns = ["`--beta 0`", f"`--beta {BETA}`", "Difference"]
    return Table(columns, rows, {"apart": apart, "coupled": coupled})


def _score(bench: Workbench, training: Training) -> Figures:
    return {
        "seconds": training.timing.seconds,
        "alignment": joiner("eval", "alignment", training.run),
    }


def alignment(apart: Figures, coupled: Figures) -> Row:
    off, on = apart["alignment"]["hits@1"], coupled["alignment"]["hits@1"]
    return Row(
        "Alignment Hits@1", [f"{off:.3f}", f"{on:.3f}", f"{on - off:+.3f}"], "0.9", on >= 0.9
    )


def _time_rounds(bench: Workbench) -> list[float]:
    """Take a round of each model in turn, so that the machine's ups and downs fall on both."""
    dataset, models = Dataset.open(bench.with_phrases), []
    for training in bench.apart, bench.coupled:
        run = Run.open(training.run)
        models.append(Model(run.manifest.settings, dataset, run.anchors, bench.folder))
        models[-1].load_kernels()
    seconds = [0.0, 0.0]
    for number in range(0, models[0].rounds, 3):
        for place, model in enumerate(models):
            started = time.perf_counter()
            model.run_round(number)
            seconds[place] += time.perf_counter() - started
    return seconds


def added_time(apart: Figures, coupled: Figures) -> Row:
    off, on = apart["rounds_seconds"], coupled["rounds_seconds"]
    cells = [f"{off:.2f} s", f"{on:.2f} s", f"{on / off - 1:+.1%}"]
    return Row("Time for a third of the rounds", cells, "+5% at most", on <= 1.05 * off)


def whole_time(apart: Figures, coupled: Figures) -> Row:
    off, on = apart["seconds"], coupled["seconds"]
    return Row("The whole run", [f"{off:.0f} s", f"{on:.0f} s", ""], "300 s at most", on <= 300)
