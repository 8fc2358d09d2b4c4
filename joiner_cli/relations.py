"""joiner eval relations, and joiner extract"""

from pathlib import Path
from typing import Any

import click

from joiner_cli.common import (
    EXISTING_FILE,
    PATH,
    choose_run,
    encoding_option,
    json_option,
    log,
    run_argument,
    seed_option,
    show_json,
    show_table,
)
from joiner_cli.tsv import show_tsv

sentences_option = click.option(
    "--sentences",
    type=PATH,
    multiple=True,
    required=True,
    metavar="FILE",
    help="Sentences with two entities each, such as NYT10 or JSON Lines. Can be repeated.",
)


@click.command()
@run_argument
@sentences_option
@click.option(
    "--splits",
    type=click.IntRange(1, 100),
    default=1,
    show_default=True,
    metavar="N",
    help="Average over N random 50/50 splits.",
)
@seed_option("Of the splits.", most=2**63 - 1)
@click.option(
    "--relation-map", type=EXISTING_FILE, help="Rows of a label and its relation in the graph."
)
@click.option("--save", type=PATH, metavar="DIR", help="Also fit on all pairs, for joiner extract.")
@click.option("--overwrite", is_flag=True, help="Replace the extractor at --save.")
@encoding_option
@json_option
def relations(
    run_path: Path | None,
    sentences: tuple[Path, ...],
    splits: int,
    seed: int,
    relation_map: Path | None,
    save: Path | None,
    overwrite: bool,
    encoding: str,
    as_json: bool,
) -> None:
    """Extract relations from sentences, with and without the embeddings."""
    if overwrite and not save:
        raise click.UsageError("--overwrite needs --save.")
    from joiner.relations.sentences.evaluate import evaluate_relations
    from joiner.relations.sentences.extractor import check_destination, save_extractor
    from joiner.relations.sentences.task import load_task
    from joiner.store.run import Run

    run = Run.open(choose_run(run_path))
    if save:
        check_destination(save, overwrite)
    task = load_task(run, sentences, relation_map, encoding)
    log(f"Read {task.sentences:,} sentences about {len(task.truth):,} pairs of entities.")
    if task.unplaced:
        log(f"{task.unplaced:,} of them lack an entity's name, so their words are not used.")
    result = evaluate_relations(task, splits, seed)
    if save:
        save_extractor(task, save, seed, overwrite)
        log(f"Saved the extractor in {save}")
    if as_json:
        show_json(result)
    else:
        _show_figures(result)


def _show_figures(result: dict[str, Any]) -> None:
    rows = [
        [pairs, name, alpha, part[name], part["precision"][name], part["recall"][name]]
        for pairs, part in (("unlinked", result), ("all", result["all"]))
        for name, alpha in (("extractor", 1.0), ("combined", result["alpha"]))
    ]
    paper, coverage = result["paper"], result["coverage"]
    name = "combined, α chosen on the test half as in the paper"
    rows.append(["all", name, paper["alpha"], paper["combined"], None, None])
    show_table(["Pairs", "Method", "α", "Accuracy", "Precision", "Recall"], rows, labels=2)
    click.echo(
        "\nUnlinked pairs are those that no training triple joins. For the others, the embeddings "
        "have seen the answer.\nPrecision and recall leave out NA.\n"
    )
    mapped = f"{result['relations'] - len(result['unmapped'])} of {result['relations']} relations"
    show_table(
        ["Coverage", "Share"],
        [
            ["Pairs with two vectors", coverage["pairs"]],
            ["Pairs with both entities in the graph", coverage["in_graph"]],
            ["Pairs that the graph links already", coverage["linked"]],
            [f"Related pairs whose relation the graph has ({mapped})", coverage["relations"]],
        ],
    )


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@sentences_option
@encoding_option
@json_option
def extract(folder: Path, sentences: tuple[Path, ...], encoding: str, as_json: bool) -> None:
    """Find the relations in new sentences, with a saved extractor."""
    from joiner.relations.sentences.extractor import Extraction, Extractor

    found = Extractor.open(folder).extract(sentences, encoding)
    if as_json:
        show_json({"results": [row._asdict() for row in found]})
        return
    rows = ([f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in found)
    show_tsv(Extraction._fields, rows)
