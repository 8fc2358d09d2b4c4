"""The paper's tables, in Markdown, with the published figures in brackets."""

from collections.abc import Callable, Mapping, Sequence

from joiner.experiments.sweep.results import Summary, Sweep
from scripts.markdown import table
from scripts.reproduce import published
from scripts.reproduce.variants import (
    BETA,
    CURVE,
    CURVES,
    GRAPH,
    METHODS,
    OTHER_BETAS,
    PAPER,
    RERANKED,
    SCHEDULES,
    TEXT,
)

JOINT = [key for key in TEXT if key in GRAPH]
BETA_SCORES = {
    "Analogies": "analogy_of_all",
    "Relation extraction": "extraction",
    "Hits@10": "hits@10",
}


class SweepRows:
    """Finds the sweep's summary of a method."""

    def __init__(self, sweep: Sweep) -> None:
        self._rows = {(row.model.removesuffix(CURVE), row.beta): row for row in sweep.rows()}
        self._failed = {run.model for run in sweep.failed}

    def get(self, schedule: str, key: str, beta: float | None = None) -> Summary:
        """A method with no finished run has a summary with no scores."""
        place = f"{schedule}-{key}", METHODS[key].beta if beta is None else beta
        return self._rows.get(place) or Summary(*place, 0, {}, {})

    def has(self, score: str) -> bool:
        return any(score in row.mean for row in self._rows.values())

    def has_failed(self, schedule: str, key: str) -> bool:
        return f"{schedule}-{key}" in self._failed

    def title(self, schedule: str) -> str:
        seeds = max(self.get(schedule, key).runs for key in METHODS)
        name = "The paper's settings" if schedule == PAPER else "joiner's defaults"
        return f"{name}, {seeds} seed{'s' * (seeds != 1)}"


def analogy(results: SweepRows) -> str:
    columns = {"All questions": "analogy_of_all", "Those that can be asked": "analogy"}
    columns |= {"Semantic": "semantic", "Syntactic": "syntactic"}
    theirs = {key: [figure] for key, figure in published.ANALOGY.items()}
    return _scores(results, TEXT, columns, theirs)


def links(results: SweepRows) -> str:
    columns = {"Raw heads": "raw_head_hits@10", "Raw tails": "raw_tail_hits@10"}
    columns |= {"Filtered heads": "head_hits@10", "Filtered tails": "tail_hits@10"}
    return _scores(
        results, [*GRAPH, RERANKED], columns | {"Filtered MRR": "mrr"}, published.HITS_AT_10
    )


def extraction(results: SweepRows) -> str:
    columns = {
        "Pairs that the graph does not link": "extraction",
        "All pairs": "extraction_of_all",
        "All, with the mix chosen on the test half as in the paper": "extraction_tuned_on_test",
    }
    apart = results.get(PAPER, "apart")
    alone = (_figure(apart, score) for score in ("extractor", "extractor_of_all"))
    return _scores(results, GRAPH, columns, {}, ["The extractor alone", *alone, ""])


def times(results: SweepRows) -> str:
    def cells(schedule: str, key: str) -> list[str]:
        own, apart = (results.get(schedule, method).loop_seconds for method in (key, "apart"))
        hours = published.HOURS.get(key) if schedule == PAPER else None
        ratio = f"{own / apart:.2f}" if own and apart else ""
        return [
            _beside(f"{own:.0f} s" if own else "not measured", hours and f"{hours} hours"),
            _beside(ratio, hours and f"{hours / published.HOURS['apart']:.2f}"),
        ]

    return _table(results, JOINT, ["Time", "Times as long as apart"], cells)


def betas(results: SweepRows) -> str:
    columns = BETA_SCORES | {"Extraction, all pairs": "extraction_of_all"}
    rows = []
    for schedule, key in CURVES:
        rows.append([f"**{curve_label(schedule, key)}**", *[""] * len(columns)])
        for beta in sorted([0, BETA, *OTHER_BETAS]):
            row = results.get(schedule, key if beta else "apart", beta)
            figures = (_figure(row, score) or "not measured" for score in columns.values())
            rows.append([f"β = {beta:g}", *figures])
    return table(["", *columns], rows)


def curve_label(schedule: str, key: str) -> str:
    return f"{METHODS[key].label}, {'its settings' if schedule == PAPER else 'our defaults'}"


def summary(results: SweepRows) -> str:
    """The main columns of the first two tables, for the manual."""
    columns = {"Analogies": "analogy_of_all", "Heads": "head_hits@10", "Tails": "tail_hits@10"}

    def cells(schedule: str, key: str) -> list[str]:
        ours = [_figure(results.get(schedule, key), score) for score in columns.values()]
        theirs = published.ANALOGY.get(key), *published.HITS_AT_10.get(key, [None] * 4)[2:]
        return list(map(_beside, ours, theirs)) if schedule == PAPER else ours

    return _table(results, list(METHODS), list(columns), cells)


def _scores(
    results: SweepRows,
    keys: Sequence[str],
    columns: Mapping[str, str],
    theirs: Mapping[str, Sequence[float]],
    *first_rows: list[str],
) -> str:
    def cells(schedule: str, key: str) -> list[str]:
        first, *others = (_figure(results.get(schedule, key), s) for s in columns.values())
        figures = iter(theirs.get(key, ()) if schedule == PAPER else ())
        return [_beside(ours, next(figures, None)) for ours in (first or "not measured", *others)]

    return _table(results, keys, list(columns), cells, *first_rows)


def _table(
    results: SweepRows,
    keys: Sequence[str],
    titles: list[str],
    cells: Callable[[str, str], list[str]],
    *first_rows: list[str],
) -> str:
    rows = list(first_rows)
    for schedule in SCHEDULES:
        rows.append([f"**{results.title(schedule)}**", *[""] * len(titles)])
        for key in (key for key in keys if (schedule, key) != (PAPER, RERANKED)):
            failure = " (a run failed)" if results.has_failed(schedule, key) else ""
            rows.append([METHODS[key].label + failure, *cells(schedule, key)])
    return table(["", *titles], rows)


def _figure(row: Summary, score: str) -> str:
    """MRR is a fraction, and the others are percentages."""
    scale, places = (1, 3) if score == "mrr" else (100, 1)
    found = (figures[score] for figures in (row.mean, row.spread) if score in figures)
    return " ± ".join(f"{scale * figure:.{places}f}" for figure in found)


def _beside(ours: str, theirs: object) -> str:
    return f"{ours} ({theirs})".strip() if theirs else ours
