"""Peak memory while training on the standard set."""

from joiner.store.dataset import Dataset
from joiner.store.run import Run
from scripts.bench.table import Row, Table
from scripts.bench.workbench import Workbench
from scripts.command import Figures

MB = 1e6


def measure(bench: Workbench) -> Table:
    dataset, run = Dataset.open(bench.with_phrases), Run.open(bench.coupled.run)
    graph, dim = dataset.graph, run.vectors("words").shape[1]
    sizes = {
        "peak": bench.coupled.timing.peak_bytes,
        "corpus": dataset.tokens.nbytes,
        "tables": table_bytes(
            len(dataset.vocabulary), len(graph.entities), len(graph.relations), dim
        ),
    }
    labels = {"peak": "Peak resident memory", "corpus": "The mapped corpus", "tables": "The tables"}
    rows = [Row(label, [f"{sizes[key] / MB:.0f} MB"]) for key, label in labels.items()]
    return Table(["joiner"], [*rows, overhead(sizes)], sizes)


def table_bytes(words: int, entities: int, relations: int, dim: int) -> int:
    """Rows are float32, padded to a multiple of 16. A word has its context, an entity its guess."""
    return (2 * words + 2 * entities + relations) * (dim + -dim % 16) * 4


def overhead(sizes: Figures) -> Row:
    rest = (sizes["peak"] - sizes["corpus"] - sizes["tables"]) / MB
    return Row("All else", [f"{rest:.0f} MB"], "400 MB at most", rest <= 400)
