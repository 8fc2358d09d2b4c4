"""The page for a sweep."""

from pathlib import Path

from joiner.base.errors import JoinerError
from joiner.experiments.report.anchor_map import map_part
from joiner.experiments.report.charts import beta_part, loss_part
from joiner.experiments.report.markup import Page, Section, beta_text, counted, table
from joiner.experiments.sweep.results import SCORES, Summary, Sweep, read_sweep, scores_in
from joiner.store.run import Run

Samples = dict[tuple[str, float | None], Path]  # one run for each row's label and β


def sweep_page(path: Path) -> Page:
    sweep = read_sweep(path)
    if not sweep.runs:
        raise JoinerError(f"No run of {path} has ended yet. Wait, or start the sweep again.")
    rows = sweep.rows()
    samples: Samples = {}
    for run in sweep.runs:
        if not run.error and run.path.exists():  # the user may have deleted a scored run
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
