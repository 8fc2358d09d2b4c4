"""joiner eval relations, and joiner extract"""

from pathlib import Path
from typing import Any

import click

from joiner import api
from joiner_cli.options import (
    EXISTING_FILE,
    PATH,
    calls,
    encoding_option,
    json_option,
    run_argument,
    seed_option,
)
from joiner_cli.output import (
    show_json,
    show_table,
    show_tsv,
)

sentences_option = click.option(
    "--sentences",
    type=PATH,
    multiple=True,
    required=True,
    metavar="FILE",
    help="Sentences with two entities each, such as NYT10 or JSON Lines. Can be repeated.",
)


@calls(api.Embeddings.eval_relations)
@click.command()
@run_argument
@sentences_option
@click.option(
    "--splits",
    type=click.IntRange(1, 100),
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
def relations(run: Path | None, as_json: bool, **options: Any) -> None:
    """Extract relations from sentences, with and without the embeddings."""
    result = api.load(run).eval_relations(**options)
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


@calls(api.extract)
@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@sentences_option
@encoding_option
@json_option
def extract(folder: Path, as_json: bool, **options: Any) -> None:
    """Find the relations in new sentences, with a saved extractor."""

    found = api.extract(folder, **options)
    if as_json:
        show_json({"results": [row._asdict() for row in found]})
        return
    rows = ([f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in found)
    show_tsv(found[0]._fields, rows)
