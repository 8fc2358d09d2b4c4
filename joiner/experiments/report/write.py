"""Check the target, gather the page's parts, and write it whole or not at all."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from joiner.base.errors import JoinerError, UsageError
from joiner.experiments.report.markup import render
from joiner.experiments.sweep.results import read_sweep
from joiner.formats.outputs import check_ending, check_output, open_output
from joiner.store import storage
from joiner.store.dataset import Dataset
from joiner.store.run import Run


def write_report(
    source: Path,
    out: Path,
    overwrite: bool = False,
    data: Path | None = None,
    baseline: Path | None = None,
    quote: bool = False,
) -> dict[str, Any]:
    """Write the page for a run or a sweep. `data` is a run's dataset, if it has moved."""
    kind = _kind_of(source)
    if (data or baseline) and kind == "sweep":
        raise UsageError("--data and --baseline go with a run. A sweep holds its own scores.")
    check_ending(out, ("html", "htm"))
    check_output(out, overwrite, _inputs(source, kind))
    if find_spec("matplotlib") is None:
        raise JoinerError(
            "A report needs matplotlib, which is not installed.\n"
            "Install joiner with its extra `report`, or run: pip install matplotlib"
        )
    # These import matplotlib, which the rest of the library does without.
    from joiner.experiments.report.run_page import run_page
    from joiner.experiments.report.sweep_page import sweep_page

    with open_output(out, overwrite) as file:
        page = sweep_page(source) if kind == "sweep" else run_page(source, data, baseline, quote)
        file.write(render(page).encode())
    parts = [part.key for part in page.parts]
    return {"out": str(out), "kind": kind, "parts": parts, "notes": page.notes}


def _kind_of(source: Path) -> str:
    if not source.exists():
        raise JoinerError(f"There is no run or sweep at {source}.")
    kind = storage.kind_of(source)
    if kind is None:
        raise JoinerError(
            f"{source} is not a joiner run or sweep: it has no readable {storage.MANIFEST}."
        )
    if kind not in ("run", "sweep"):
        raise JoinerError(f"{source} is a {kind}, not a run or a sweep.")
    return kind


def _inputs(source: Path, kind: str) -> list[Path]:
    if kind == "run":
        return Run.open(source).inputs
    data = source.resolve() / read_sweep(source).manifest.dataset_path
    is_there = storage.kind_of(data) == "dataset"
    return Dataset.open(data).manifest.input_paths(data) if is_there else []
