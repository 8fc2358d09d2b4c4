"""The page for a sweep, from the scores that it holds."""

from pathlib import Path

from joiner.errors import JoinerError
from joiner.report.anchor_map import map_part
from joiner.report.beta_chart import beta_part
from joiner.report.loss_chart import loss_part
from joiner.report.markup import Page, Part, beta_text, counted, table
from joiner.run import Run
from joiner.sweep.results import SCORES, Summary, Sweep, read_sweep, scores_in

Samples = dict[tuple[str, float | None], Path]  # one run for each model and β


def sweep_page(path: Path) -> Page:
    sweep = read_sweep(path)
    if not sweep.runs:
        raise JoinerError(f"No run of {path} has ended yet. Wait, or start the sweep again.")
    rows = sweep.rows()
    samples: Samples = {}
    for run in sweep.runs:
        if not run.error and run.path.exists():  # vectors are large, and people delete them
            samples.setdefault((run.model, run.beta), run.path)
    parts = [
        _results(rows),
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


def _results(rows: list[Summary]) -> Part | None:
    if not rows:
        return None
    scores = scores_in(rows)
    cells = [
        [
            f"{row.model} ★" if row.best else row.model,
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
        caption += " ★ marks a model's best β, by validation MRR."
    header = ["Model", "β", "Runs", *(SCORES[score].full for score in scores)]
    return Part("results", "Results", caption, table(header, cells, labels=1, best=best))


def _failures(sweep: Sweep) -> Part | None:
    rows = [
        [run.model, beta_text(run.beta), str(run.seed), " ".join((run.error or "").split())]
        for run in sweep.failed
    ]
    if not rows:
        return None
    body = table(["Model", "β", "Seed", "Error"], rows, labels=4)
    return Part("failures", "Failed runs", "These count in no score.", body)


def _map(rows: list[Summary], samples: Samples) -> Part | None:
    """Map a coupled run: one at the best β or, failing that, the best aligned."""
    joint = [row for row in rows if "alignment" in row.mean and (row.model, row.beta) in samples]
    if not joint:
        return None
    row = max(joint, key=lambda row: (row.beta != 0, row.best, row.mean["alignment"]))
    path = samples[row.model, row.beta]
    return map_part(Run.open(path), f"The run is {path.name}.")
