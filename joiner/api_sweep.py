"""The Python API for sweeps and reports."""

from collections.abc import Sequence
from pathlib import Path

from joiner.api_arguments import AnyPath, AnyPaths, Flags, Result, optional_path, path_list
from joiner.experiments.report.write import write_report as write_page
from joiner.experiments.sweep.results import Sweep
from joiner.experiments.sweep.schedule import run_sweep as start_sweep


def run_sweep(
    out: AnyPath,
    models: str | Sequence[str] = (),
    *,
    data: AnyPath = "data",
    betas: Sequence[float] = (),
    seeds: int = 3,
    config: AnyPaths = (),
    settings: Flags | None = None,
    questions: AnyPath | None = None,
    pairs: AnyPath | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Sweep:
    """Start, continue or extend a sweep. A run that fails is listed in `.failed`."""
    return start_sweep(
        Path(out),
        [models] if isinstance(models, str) else models,
        data=Path(data),
        betas=betas,
        seeds=seeds,
        configs=path_list(config),
        flags=settings,
        questions=optional_path(questions),
        pairs=optional_path(pairs),
        encoding=encoding,
        jobs=jobs,
        scheduler=scheduler,
    )


def write_report(
    source: AnyPath, out: AnyPath, *, overwrite: bool = False, data: AnyPath | None = None
) -> Result:
    """Write one HTML page about a run or a sweep. `data` is a run's dataset, if it has moved."""
    return write_page(Path(source), Path(out), overwrite, Path(data) if data else None)
