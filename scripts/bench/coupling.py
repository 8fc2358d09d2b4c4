"""That the coupling acts, and what it costs, on the standard set."""

from scripts.bench.rounds import start_model, time_in_turn
from scripts.bench.table import Row, Table
from scripts.bench.workbench import BETA, Training, Workbench
from scripts.command import Figures, joiner


def measure(bench: Workbench) -> Table:
    apart, coupled = (_score(bench, training) for training in (bench.apart, bench.coupled))
    models = [start_model("joiner", bench.with_phrases, bench.folder, beta=b) for b in (0, BETA)]
    apart["rounds_seconds"], coupled["rounds_seconds"] = time_in_turn(models, share=1 / 3)
    rows = [alignment(apart, coupled), added_time(apart, coupled), whole_time(coupled)]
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


def added_time(apart: Figures, coupled: Figures) -> Row:
    off, on = apart["rounds_seconds"], coupled["rounds_seconds"]
    cells = [f"{off:.2f} s", f"{on:.2f} s", f"{on / off - 1:+.1%}"]
    return Row("Time in rounds", cells, "+5% at most", on <= 1.05 * off)


def whole_time(coupled: Figures) -> Row:
    seconds = coupled["seconds"]
    return Row("The whole run", ["", f"{seconds:.0f} s", ""], "300 s at most", seconds <= 300)
