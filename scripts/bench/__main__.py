"""Run the sections, and write each one's table as soon as it is measured."""

import json
import os
from pathlib import Path

import click

from scripts import markdown
from scripts.bench import (
    anchors,
    audit,
    commands,
    completion,
    curves,
    extraction,
    jobs,
    linking,
    mapping,
    matching,
    million,
    pairs,
    preprocessing,
    pretrained,
    quality,
    redocred,
    releases,
    scale,
    search,
    speed,
    unseen,
    updates,
)
from scripts.bench.timing import THREADS, limit_threads
from scripts.bench.workbench import Workbench
from scripts.command import Figures

SECTIONS = {
    "jobs": jobs.benchmarks,
    "genes": jobs.genes,
    "scaling": commands.scaling,
    "commands": commands.measure,
    "text": speed.text,
    "biggraph": speed.biggraph,
    "graph": speed.graph,
    "links": speed.ranking,
    "preprocess": preprocessing.measure,
    "threads": speed.threads,
    "scale": scale.paper_size,
    "million": million.measure,
    "queries": scale.queries,
    "reranking": scale.reranking,
    "completion": completion.completion,
    "encoder": pretrained.completion,
    "releases": releases.measure,
    "audit": audit.measure,
    "mapping": mapping.measure,
    "matching": matching.measure,
    "unvalidated": completion.without_validation,
    "gain": completion.text_gain,
    "triples": completion.classification,
    "models": quality.models,
    "tuned": quality.tuned,
    "joint": quality.joint,
    "inductive": unseen.inductive,
    "encoder-inductive": pretrained.unseen,
    "leaves": unseen.leaves,
    "typos": unseen.typos,
    "texts": unseen.texts,
    "search": search.measure,
    "updates": updates.measure,
    "extraction": extraction.facts,
    "reading": extraction.speed,
    "redocred": redocred.measure,
    "linking": linking.measure,
    "relations": quality.relations,
    "jointspace": pairs.baselines,
    "near-misses": pairs.near_misses,
    "few-examples": pairs.few_examples,
    "anchors": anchors.measure,
}
PAGE, README = Path("docs/results.md"), Path("README.md")
PLOT = Path("docs/figures/accuracy.svg")

FILE = click.Path(path_type=Path, dir_okay=False)
FOLDER = click.Path(path_type=Path, file_okay=False)


@click.command(context_settings={"show_default": True})
@click.argument("data", type=FOLDER)
@click.option("--only", type=click.Choice(list(SECTIONS)), multiple=True, help="A section to run.")
@click.option("--page", type=FILE, default=PAGE, help="Where the tables go.")
@click.option("--work", type=FOLDER, default="build/bench", help="For runs and raw figures.")
@click.option(
    "--repeat-under", default=5.0, help="Time a command thrice if it takes fewer seconds."
)
def main(data: Path, only: tuple[str, ...], page: Path, work: Path, repeat_under: float) -> None:
    """Measure joiner and its peers on the benchmark data in the folder DATA."""
    bench = Workbench(data, work, repeat_under, Path("configs"))
    if missing := bench.files.missing(bench.questions):
        raise click.UsageError(
            f"There is no {missing}.\n"
            "Run make bench DATA=folder, with the layout that docs/results.md gives."
        )
    for folder in (work, page.parent):
        folder.mkdir(parents=True, exist_ok=True)
    page.touch()
    limit_threads()
    # An installed program has its bytecode. Without it, each command would compile its source.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYSTOW_HOME"] = str(work / "pystow")  # or PyKEEN makes folders in the user's home

    for name in only or SECTIONS:
        table = SECTIONS[name](bench)
        raw = {"machine": markdown.describe_machine(THREADS, table.peers), **table.figures}
        (work / f"{name}.json").write_text(json.dumps(raw, indent=2) + "\n", encoding="utf-8")
        markdown.update(page, f"bench:{name}", table.render())
        markdown.update(page, "bench:machine", markdown.describe_machine(THREADS))
        if page == PAGE:
            _update_headlines(name, table.figures, work)
        print(f"\n## {name}\n\n{table.render()}\n", flush=True)


def _update_headlines(section: str, figures: Figures, work: Path) -> None:
    if section == "completion":
        markdown.update(README, "bench:summary", completion.against_published(figures))
    if section == "releases":
        markdown.update(README, "bench:next-release", releases.headlines(figures))
    if section in curves.SOURCES and all((work / f"{x}.json").exists() for x in curves.SOURCES):
        PLOT.write_text(curves.draw(work), "utf-8")


if __name__ == "__main__":
    main()
