"""The paper's tables, in Markdown, with the published figures in brackets."""

from collections.abc import Callable, Mapping, Sequence

from joiner.config.presets import PRESETS
from scripts.markdown import table
from scripts.reproduce import published
from scripts.reproduce.methods import (
    BETA,
    CURVES,
    DEFAULTS,
    METHODS,
    OTHER_BETAS,
    PAPER,
    SCHEDULES,
)
from scripts.reproduce.results import Mean, Results

TEXT, GRAPH = (
    [key for key, method in METHODS.items() if side in PRESETS[method.model]]
    for side in ("text", "graph")
)
JOINT = [key for key in TEXT if key in GRAPH]
EXTRACTION = "extraction, unlinked"  # on the pairs whose answer is not in the graph
BETA_SCORES = {"Analogies": "analogy", "Relation extraction": EXTRACTION, "Hits@10": "hits@10"}


def analogy(results: Results) -> str:
    columns = {"All questions": "analogy", "Those that can be asked": "answerable"}
    columns |= {"Semantic": "semantic", "Syntactic": "syntactic"}
    theirs = {key: [figure] for key, figure in published.ANALOGY.items()}
    return _scores(results, TEXT, columns, theirs)


def links(results: Results) -> str:
    scores = "raw head", "raw tail", "filtered head", "filtered tail"
    columns = {f"{score.capitalize()}s": score for score in scores} | {"Filtered MRR": "mrr"}
    return _scores(results, GRAPH, columns, published.HITS_AT_10)


def extraction(results: Results) -> str:
    columns = {
        "Pairs that the graph does not link": EXTRACTION,
        "All pairs": "extraction",
        "All, with the mix chosen on the test half as in the paper": "extraction, tuned on test",
    }
    alone = (results.mean(PAPER, "apart", score) for score in ("extractor, unlinked", "extractor"))
    first = ["The extractor alone", *map(_figure, alone), ""]
    return _scores(results, GRAPH, columns, {}, first)


def times(results: Results) -> str:
    def cells(schedule: str, key: str) -> list[str]:
        own, apart = (results.mean(schedule, method, "seconds") for method in (key, "apart"))
        hours = published.HOURS.get(key) if schedule == PAPER else None
        ratio = f"{own.value / apart.value:.2f}" if own and apart else ""
        return [
            _beside(f"{_figure(own, 1, 0)} s" if own else "", hours and f"{hours} hours"),
            _beside(ratio, hours and f"{hours / published.HOURS['apart']:.2f}"),
        ]

    titles = ["Time", "Times as long as apart"]
    return table(["", *titles], _rows(results, JOINT, "seconds", len(titles), cells))


def betas(results: Results) -> str:
    columns = BETA_SCORES | {"Extraction, all pairs": "extraction"}
    rows = []
    for schedule, key in CURVES:
        rows.append([f"**{curve_label(schedule, key)}**", *[""] * len(columns)])
        for beta in sorted([0, BETA, *OTHER_BETAS]):
            method = key if beta else "apart"
            means = (results.mean(schedule, method, score, beta) for score in columns.values())
            rows.append([f"β = {beta:g}", *(_figure(mean) or "not measured" for mean in means)])
    return table(["", *columns], rows)


def curve_label(schedule: str, key: str) -> str:
    return f"{METHODS[key].label}, {'its settings' if schedule == PAPER else 'our defaults'}"


def summary(results: Results) -> str:
    """The main rows of all tables at once, at the defaults."""
    columns = {"Analogies": "analogy", "Links: Hits@10": "hits@10", "Extraction": EXTRACTION}
    rows = [
        [
            METHODS[key].label,
            *(_figure(results.mean(DEFAULTS, key, score)) for score in columns.values()),
        ]
        for key in METHODS
        if results.mean(DEFAULTS, key, "seconds")
    ]
    return table(["", *(f"{title}, %" for title in columns)], rows)


def _scores(
    results: Results,
    keys: Sequence[str],
    columns: Mapping[str, str],
    theirs: Mapping[str, Sequence[float]],
    *first_rows: list[str],
) -> str:
    def cells(schedule: str, key: str) -> list[str]:
        figures = iter(theirs.get(key, ()) if schedule == PAPER else ())
        return [
            _beside(
                _figure(results.mean(schedule, key, score), *((1, 3) if score == "mrr" else ())),
                next(figures, None),
            )
            for score in columns.values()
        ]

    rows = _rows(results, keys, next(iter(columns.values())), len(columns), cells)
    return table(["", *columns], [*first_rows, *rows])


def _rows(
    results: Results,
    keys: Sequence[str],
    main: str,
    width: int,
    cells: Callable[[str, str], list[str]],
) -> list[list[str]]:
    rows = []
    for schedule in SCHEDULES:
        rows.append([f"**{results.title(schedule)}**", *[""] * width])
        for key in keys:
            first, *others = cells(schedule, key)
            if results.has_failed(schedule, key):
                first = f"a run failed {first}"
            elif not results.mean(schedule, key, main):
                first = f"not measured {first}"
            rows.append([METHODS[key].label, first.strip(), *others])
    return rows


def _figure(mean: Mean | None, scale: float = 100, places: int = 1) -> str:
    if mean is None:
        return ""
    spread = "" if mean.spread is None else f" ± {scale * mean.spread:.{places}f}"
    return f"{scale * mean.value:.{places}f}{spread}"


def _beside(ours: str, theirs: object) -> str:
    return f"{ours} ({theirs})".strip() if theirs else ours
