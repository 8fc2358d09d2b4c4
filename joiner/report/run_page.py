"""The page for one run."""

from pathlib import Path
from typing import Any

from joiner.errors import JoinerError
from joiner.evaluate import evaluate_alignment
from joiner.report.anchor_map import has_anchors, map_part
from joiner.report.loss_chart import loss_part
from joiner.report.markup import Page, Part, beta_text, counted, table
from joiner.run import Run
from joiner.settings import ignored_keys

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
        _results(run, splits, data),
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


def _results(run: Run, splits: list[str], data: Path | None) -> Part | None:
    rows, remarks = [], []
    if splits:
        from joiner.links import evaluate_links  # loads Numba, which nothing else here needs

        for split in splits:
            links = evaluate_links(run, split, data)
            rows.append(_row(_SPLITS[split], links["triples"], links["filtered"]))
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
    return Part("results", "Results", " ".join(remarks), table(header, rows, labels=1))


def _row(task: str, cases: int, figures: dict[str, Any]) -> list[str]:
    return [task, f"{cases:,}", *(f"{figures[key]:.3f}" for key in ("mrr", "hits@1", "hits@10"))]
