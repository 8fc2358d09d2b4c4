"""make reproduce"""

from pathlib import Path

import click

from joiner import JoinerError, UsageError
from joiner.experiments.sweep.grid import plan_grid
from joiner.experiments.sweep.schedule import run_sweep
from joiner.store import storage
from joiner.store.dataset import Dataset
from joiner_cli.main import run_command
from joiner_cli.options import EXISTING_FILE, PATH
from joiner_cli.output import log
from joiner_cli.train import train
from scripts.command import joiner
from scripts.reproduce.page import update_manual, write_results
from scripts.reproduce.variants import variants_for
from scripts.standard_set import StandardSet

FROM_TRAIN = {"dim", "window", "negatives", "sample", "epochs", "graph_epochs", "threads"}


@click.command(context_settings={"show_default": True, "max_content_width": 100})
@click.option("--dataset", type=PATH, metavar="DIR", help="As joiner preprocess writes it.")
@click.option("--standard", type=PATH, metavar="DIR", help="Or else, the benchmark data.")
@click.option("--questions", type=EXISTING_FILE, multiple=True, help="Analogies. Repeatable.")
@click.option("--sentences", type=EXISTING_FILE, multiple=True, help="Labelled. Repeatable.")
@click.option("--out", type=PATH, default="build/reproduce", metavar="DIR", help="For all results.")
@click.option(
    "--seeds", type=click.IntRange(1, 100), default=3, help="Of the rows at the defaults."
)
@click.option("--dry-run", is_flag=True, help="List the runs, and train nothing.")
@click.option("--manual", is_flag=True, help="Put the summary in the manual too.")
def reproduce(
    dataset: Path | None,
    standard: Path | None,
    questions: tuple[Path, ...],
    sentences: tuple[Path, ...],
    out: Path,
    seeds: int,
    dry_run: bool,
    manual: bool,
    **flags: float | None,
) -> None:
    """Regenerate the JOINER paper's tables and figures. The same command continues it."""
    if not dataset:
        if not standard:
            raise UsageError("Name a dataset, or the folder of benchmark data.")
        files = StandardSet(standard)
        dataset = _prepare(files, out / "data")
        questions, sentences = questions or files.questions, sentences or files.sentences
    if not dataset.exists():
        raise UsageError(
            f"There is no dataset at {dataset}. Run joiner preprocess, or mend DATASET."
        )
    data = Dataset.open(dataset)
    given = {name: value for name, value in flags.items() if value is not None}
    variants = variants_for(data, seeds, given)
    sizes = data.manifest.sizes
    needs = {
        "Analogies are not measured without QUESTIONS.": questions,
        "Links are not measured, since the dataset has no test triples.": sizes.triples["test"],
        "Relation extraction is not measured without SENTENCES.": sentences,
        "AA is not measured, since the dataset has no hyperlinks.": sizes.links,
    }
    for note in (note for note, has in needs.items() if not has):
        log(note)
    if dry_run:
        for trial in plan_grid(variants, sizes, flags=given).trials:
            click.echo(trial.name)
        return

    try:
        sweep = run_sweep(
            out / "sweep",
            variants,
            data=dataset,
            flags=given,
            questions=questions,
            top=0,  # the paper lets any word answer
            sentences=sentences,
        )
    except KeyboardInterrupt:
        raise JoinerError("Stopped. The same command continues from here.") from None
    click.echo(write_results(sweep, sizes, given, out))
    if sweep.failed:
        raise JoinerError(
            f"{len(sweep.failed)} of {len(sweep.runs)} runs failed. "
            "The same command tries them again."
        )
    if manual:
        update_manual(sweep)


reproduce.params += [option for option in train.params if option.name in FROM_TRAIN]


def _prepare(files: StandardSet, dataset: Path) -> Path:
    if missing := files.missing(*files.hyperlinked.values(), *files.questions, *files.sentences):
        raise UsageError(
            f"The benchmark data lacks {missing}.\n"
            "Run make reproduce DATASET=folder on a dataset of your own, "
            "or make reproduce DATA=folder with the layout that docs/results.md gives."
        )
    if not storage.kind_of(dataset):
        inputs = [part for pair in (files.hyperlinked | files.graph).items() for part in pair]
        joiner("preprocess", *inputs, "--data", dataset)
    return dataset


if __name__ == "__main__":
    run_command(reproduce, "python -m scripts.reproduce")
