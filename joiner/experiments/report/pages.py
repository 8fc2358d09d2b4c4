"""The page for one run, and the page for a sweep."""

from pathlib import Path
from typing import Any

from joiner.base.errors import JoinerError
from joiner.config.settings import ignored_keys
from joiner.evaluation.words import evaluate_alignment
from joiner.experiments.report.anchor_map import has_anchors, map_part
from joiner.experiments.report.charts import beta_part, loss_part
from joiner.experiments.report.markup import Page, Section, beta_text, counted, table
from joiner.experiments.sweep.results import SCORES, Summary, Sweep, read_sweep, scores_in
from joiner.store.run import Run

_SPLITS = {"valid": "Links, validation", "test": "Links, test"}


def run_page(path: Path, data: Path | None) -> Page:
    run = Run.open(path)
    splits = [split for split in _SPLITS if run.manifest.dataset.sizes.triples.get(split)]
    if "entities" not in run.manifest.vectors:
        splits = []
    notes = []
    try:
        if splits or data:
            run.open_dataset(data)
    except JoinerError as error:
        if data:
            raise
        splits = []  # the rest of the page needs the run alone
        notes.append(" ".join(["Link prediction is left out.", *str(error).splitlines()]))
    parts = [
        _run_results(run, splits, data),
        loss_part({(run.manifest.model, None): path}),
        map_part(run),
    ]
    return Page(f"Run {path.resolve().name}", _summary(run), notes, [*filter(None, parts)])


def _summary(run: Run) -> str:
    manifest = run.manifest
    settings, sizes = manifest.settings, manifest.dataset.sizes
    facts = [f"Model: {manifest.model}"]
    if settings.coupling and "coupling.beta" not in ignored_keys(settings):
        facts.append(f"β: {beta_text(settings.coupling.beta)}")
    counts = {"dimensions": settings.dim}
    if "words" in manifest.vectors:
        counts |= {"tokens": sizes.tokens, "words": sizes.words}
    if "entities" in manifest.vectors:
        counts |= {"entities": sizes.entities, "triples": sizes.triples["train"]}
    facts += [
        f"seed: {settings.seed}",
        counted(counts),
        f"training:\xa0{manifest.seconds:,.1f}\xa0s",
    ]
    return " · ".join(facts)


def _run_results(run: Run, splits: list[str], data: Path | None) -> Section | None:
    rows, remarks = [], []
    if splits:
        from joiner.evaluation.link_prediction import (
            evaluate_links,  # loads Numba, which nothing else here needs
        )

        for split in splits:
            links = evaluate_links(run, split, data)
            task = _SPLITS[split] + ", reranked" * links["reranked"]
            rows.append(_row(task, links["triples"], links["filtered"]))
        remarks.append("Links: filtered ranks of the heads and tails of held-out triples.")
    if has_anchors(run):
        alignment = evaluate_alignment(run)
        rows.append(_row("Alignment", alignment["anchors"], alignment))
        remarks.append(
            "Alignment: the rank of each anchor's entity among those nearest its word. "
            "It shows that coupling acted, not that it generalises."
        )
    if not rows:
        return None
    header = ["Task", "Cases", "MRR", "Hits@1", "Hits@10"]
    return Section("results", "Results", " ".join(remarks), table(header, rows, labels=1))


def _row(task: str, cases: int, figures: dict[str, Any]) -> list[str]:
    return [task, f"{cases:,}", *(f"{figures[key]:.3f}" for key in ("mrr", "hits@1", "hits@10"))]


Samples = dict[tuple[str, float | None], Path]  # one run for each row's label and β


def sweep_page(path: Path) -> Page:
    sweep = read_sweep(path)
    if not sweep.runs:
        raise JoinerError(f"No run of {path} has ended yet. Wait, or start the sweep again.")
    rows = sweep.rows()
    samples: Samples = {}
    for run in sweep.runs:
        if not run.error and run.path.exists():  # vectors are large, and people delete them
            samples.setdefault((run.label, run.beta), run.path)
    parts = [
        _sweep_results(rows, sweep.manifest.axes, sweep.reranked_remark()),
        _failures(sweep),
        beta_part(rows),
        loss_part(samples, "Each curve is one seed. Different models' losses do not compare."),
        _map(rows, samples),
    ]
    counts = {
        "Runs": len(sweep.manifest.trials),
        "finished": len(sweep.runs) - len(sweep.failed),
        "failed": len(sweep.failed),
        "still to do": sweep.pending,
    }
    notes = []
    if missing := sweep.pending + len(sweep.failed):
        notes.append(
            f"The scores leave out {missing} of {counts['Runs']} runs, failed or not done."
        )
    return Page(f"Sweep {path.resolve().name}", counted(counts), notes, [*filter(None, parts)])


def _sweep_results(rows: list[Summary], axes: list[str], remark: str) -> Section | None:
    if not rows:
        return None
    scores = scores_in(rows)
    cells = [
        [
            f"{row.model} ★" if row.best else row.model,
            *(row.value(key) or "–" for key in axes),
            beta_text(row.beta),
            str(row.runs),
            *(row.figure(score) or "–" for score in scores),
        ]
        for row in rows
    ]
    best = [number for number, row in enumerate(rows) if row.best]
    spread = any(row.spread for row in rows)
    caption = "Mean ± standard deviation over the seeds." if spread else "One seed for each row."
    if best:
        caption += f" ★ marks a model's best {'settings' if axes else 'β'}, by validation MRR."
    if remark:
        caption += f" {remark}"
    header = ["Model", *axes, "β", "Runs", *(SCORES[score].full for score in scores)]
    return Section("results", "Results", caption, table(header, cells, labels=1, best=best))


def _failures(sweep: Sweep) -> Section | None:
    rows = [
        [run.label, beta_text(run.beta), str(run.seed), " ".join((run.error or "").split())]
        for run in sweep.failed
    ]
    if not rows:
        return None
    body = table(["Model", "β", "Seed", "Error"], rows, labels=4)
    return Section("failures", "Failed runs", "These count in no score.", body)


def _map(rows: list[Summary], samples: Samples) -> Section | None:
    """Map a coupled run: one at the best β or, failing that, the best aligned."""
    joint = [row for row in rows if "alignment" in row.mean and (row.label, row.beta) in samples]
    if not joint:
        return None
    row = max(joint, key=lambda row: (row.beta != 0, row.best, row.mean["alignment"]))
    path = samples[row.label, row.beta]
    return map_part(Run.open(path), f"The run is {path.name}.")
