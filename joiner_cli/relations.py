"""joiner extractor, joiner extract and joiner eval relations"""

from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from joiner import api
from joiner_cli.options import (
    EXISTING_FILE,
    PATH,
    calls,
    choice,
    encodings_option,
    json_option,
    moved_data_option,
    review_options,
    run_argument,
    seed_option,
    single_option,
    text_field_option,
)
from joiner_cli.output import (
    figure,
    log,
    show_json,
    show_table,
    show_tsv,
)

_sentences_option = partial(
    click.option,
    "--sentences",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Sentences with two entities each, such as NYT10 or JSON Lines. Repeatable.",
)
_text_option = partial(click.option, "--text", type=PATH, multiple=True, metavar="PATH")
_map_option = click.option(
    "--relation-map", type=EXISTING_FILE, help="Rows of a label and its relation in the graph."
)
_encoding_option = click.option("--encoding", metavar="NAME", help="Of the files, such as cp1252.")
_seed_option = partial(seed_option, most=2**63 - 1)


@calls(api.Embeddings.eval_relations)
@click.command()
@run_argument
@_sentences_option(required=True)
@click.option(
    "--splits",
    type=click.IntRange(1, 100),
    metavar="N",
    help="Average over N random 50/50 splits.",
)
@_seed_option("Of the splits.")
@_map_option
@_encoding_option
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
        for pairs, part in (("unlinked", result["unlinked"]), ("all", result["all"]))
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


@calls(api.Embeddings.fit_extractor)
@click.command()
@run_argument
@click.option("--out", type=PATH, required=True, metavar="DIR", help="Where the extractor goes.")
@_sentences_option()
@_text_option(help="Label this text in place of the dataset's. Repeatable.")
@text_field_option
@click.option(
    "--names",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Rows of a relation's id and a phrase that states it. Repeatable.",
)
@_map_option
@moved_data_option
@_seed_option()
@click.option("--overwrite", is_flag=True, help="Replace the extractor at --out.")
@encodings_option
@json_option
def extractor(run: Path | None, as_json: bool, **options: Any) -> None:
    """Learn how sentences state relations, for joiner extract.

    Without --sentences, the run's training triples label the text of its dataset.
    """
    result = api.load(run).fit_extractor(**options)
    if as_json:
        show_json(result)
        return
    keys = ("name", "pairs", "precision", "recall")
    rows = [[skill[key] for key in keys] for skill in result["relations"].values()]
    show_table(["Relation", "Pairs", "Precision", "Recall"], rows)
    log("These are by the text alone, on held-out pairs, at a probability of a half.")


@calls(api.extract_facts)
@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@_text_option(help="Any text that preprocess reads. Repeatable.")
@text_field_option
@single_option("--mentions", type=PATH, metavar="FILE", help="Your own spans, as tag lists them.")
@click.option("--min-probability", type=float, metavar="P", help="Of the facts of --text.")
@click.option("--known", type=choice(api.options.Known), help="Facts that the graph has.")
@click.option(
    "--reader",
    metavar="MODEL",
    help="An entailment model, by hub name or folder, to check facts against their sentences.",
)
@click.option("--reader-budget", type=int, metavar="N", help="The most facts that it checks.")
@_sentences_option()
@encodings_option
@review_options
@click.option(
    "--all-sentences",
    type=PATH,
    metavar="FILE",
    help="Write every sentence of the listed facts to this table.",
)
@json_option
def extract(folder: Path, sentences: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """List the facts that a text states, or label pairs of marked entities."""
    if bool(sentences) == bool(options["text"]):
        raise click.UsageError("Give --text for raw text, or else --sentences for marked entities.")
    source = click.get_current_context().get_parameter_source
    for name in (
        ("known", "min_probability", "text_fields", "out", "all_sentences") if sentences else ()
    ):
        if source(name) == ParameterSource.COMMANDLINE:
            raise click.UsageError(
                "--known, --min-probability, --text-field, --out and --all-sentences need --text."
            )
    if sentences and options["reader"] is not None:
        raise click.UsageError("--reader checks the facts of --text. Leave out --sentences.")
    if options["reader"] is None and source("reader_budget") == ParameterSource.COMMANDLINE:
        raise click.UsageError("--reader-budget needs --reader.")
    if sentences and options["mentions"]:
        raise click.UsageError("--mentions has spans of --text. Leave out --sentences.")
    found: list[Any]
    if sentences:
        found = api.extract(folder, sentences, encoding=options["encoding"])
    else:
        found, least = api.extract_facts(folder, **options), options["min_probability"]
        new = sum(fact.new for fact in found)
        log(f"Facts with a probability of {least:g} or more: {len(found):,}, of them new: {new:,}")
    if as_json:
        show_json({"results": [row._asdict() for row in found]})
    elif not options["out"]:
        header = api.Extraction._fields if sentences else api.FACT_COLUMNS
        rows = (row.to_row().values() if isinstance(row, api.Fact) else row for row in found)
        show_tsv(header, ([*map(_cell, row)] for row in rows))


def _cell(value: str | float | None) -> str | float:
    return "" if value is None else figure(value) if isinstance(value, float) else value
