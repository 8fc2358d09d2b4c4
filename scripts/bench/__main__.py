"""Run the sections, and write each one's table as soon as it is measured."""

import json
import os
from pathlib import Path

import click

from scripts.bench import (
    anchors,
    builds,
    configs,
    coupling,
    dump,
    graph,
    joint,
    jointspace,
    limits,
    links,
    memory,
    models,
    pairs,
    preprocess,
    queries,
    relations,
    scale,
    startup,
    text,
    threads,
    unattended,
    unseen,
)
from scripts.bench.table import render
from scripts.bench.timing import THREADS, limit_threads
from scripts.bench.workbench import Workbench
from scripts.markdown import describe_machine, replace_section

SECTIONS = {
    "text": text.measure,
    "graph": graph.measure,
    "builds": builds.measure,
    "limits": limits.measure,
    "threads": threads.speed,
    "workers": threads.quality,
    "scale": scale.measure,
    "joint": joint.measure,
    "unseen": unseen.measure,
    "coupling": coupling.measure,
    "links": links.measure,
    "memory": memory.measure,
    "startup": startup.measure,
    "preprocess": preprocess.measure,
    "dump": dump.measure,
    "anchors": anchors.measure,
    "relations": relations.measure,
    "jointspace": jointspace.measure,
    "jointspace-scale": jointspace.scale,
    "queries": queries.measure,
    "unattended": unattended.measure,
    "models": models.measure,
    "rivals": pairs.rivals,
    "pairs": pairs.measure,
    "tuned": configs.tuned,
}

FILE = click.Path(path_type=Path, dir_okay=False)
FOLDER = click.Path(path_type=Path, file_okay=False)


@click.command(context_settings={"show_default": True})
@click.argument("data", type=FOLDER)
@click.option("--only", type=click.Choice(list(SECTIONS)), multiple=True, help="A section to run.")
@click.option("--page", type=FILE, default="docs/benchmarks.md", help="Where the tables go.")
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
            "Run make bench DATA=folder, with the layout that docs/benchmarks.md gives."
        )
    for folder in (work, page.parent):
        folder.mkdir(parents=True, exist_ok=True)
    page.touch()
    limit_threads()
    os.environ["PYSTOW_HOME"] = str(work / "pystow")  # or PyKEEN makes folders in the user's home

    for name in only or SECTIONS:
        table = SECTIONS[name](bench)
        raw = {"machine": describe_machine(THREADS, table.peers), **table.figures}
        (work / f"{name}.json").write_text(json.dumps(raw, indent=2) + "\n", encoding="utf-8")
        body = render(table)
        page.write_text(replace_section(page.read_text("utf-8"), f"bench:{name}", body), "utf-8")
        print(f"\n## {name}\n\n{body}\n", flush=True)


if __name__ == "__main__":
    main()
