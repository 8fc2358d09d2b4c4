"""Entities with no triples, and anchors that were hidden, as means of three splits."""

from statistics import mean

from scripts.bench.joint import SEEDS
from scripts.bench.table import Row, Table
from scripts.bench.workbench import Workbench
from scripts.command import Figures, joiner


def measure(bench: Workbench) -> Table:
    return table_of([joiner("eval", "unseen", bench.coupled.run, "--seed", s) for s in SEEDS])


def table_of(trials: list[Figures]) -> Table:
    def row(what: str, part: str, key: str, rival: str, ours: str, least: float = 0) -> Row:
        off, on = (mean(trial[part][method][key] for trial in trials) for method in (rival, ours))
        cells = [f"{off:.3f}", f"{on:.3f}", f"{on / off - 1:+.0%}"]
        return (
            Row(what, cells, f"{least:+.0%}", on / off - 1 >= least) if least else Row(what, cells)
        )

    rows = [
        row("MRR, against the commonest answers", "links", "mrr", "commonest", "joint", 0.25),
        row("MRR, against a linear map", "links", "mrr", "linear_map", "joint", 0.25),
        row("The same, both by vote", "links", "mrr", "linear_map_voted", "joint"),
        row(
            "The same, both by the model's score", "links", "mrr", "linear_map", "joint_translated"
        ),
        row(
            "Hidden anchors: Hits@1, against a linear map",
            "alignment",
            "hits@1",
            "linear_map",
            "joint",
        ),
        row("Hidden anchors: Hits@10", "alignment", "hits@10", "linear_map", "joint"),
    ]
    return Table(["Rival", "Joint", "Difference"], rows, {"trials": trials})
