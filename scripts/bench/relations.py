"""What the default run's embeddings add to a relation extractor, on NYT10."""

from scripts.bench.table import Row, Table
from scripts.bench.workbench import Workbench
from scripts.command import joiner

SPLITS = 5


def measure(bench: Workbench) -> Table:
    files = [f"--sentences={path}" for path in bench.files.sentences]
    result = joiner("eval", "relations", bench.coupled.run, *files, "--splits", SPLITS)
    every, paper = result["all"], result["paper"]["combined"]
    rows = [
        _row("Accuracy, pairs that the graph does not link", result, 0, "no loss"),
        _row("Accuracy, all pairs", every, 0.014, "+1.4 points"),
        _row("The same, α chosen on the test half as in the paper", every | {"combined": paper}),
        _row("Precision without NA", every["precision"]),
        _row("Recall without NA", every["recall"]),
    ]
    return Table(["Extractor", "With embeddings", "Difference"], rows, result, ("scikit-learn",))


def _row(what: str, figures: dict[str, float], least: float = 0, target: str = "") -> Row:
    alone, combined = figures["extractor"], figures["combined"]
    cells = [f"{alone:.1%}", f"{combined:.1%}", f"{100 * (combined - alone):+.1f} points"]
    return Row(what, cells, target, combined - alone >= least if target else None)
