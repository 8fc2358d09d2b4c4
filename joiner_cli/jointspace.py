"""joiner jointspace"""

from pathlib import Path
from typing import Any

import click

from joiner.base.errors import UsageError
from joiner_cli.common import (
    EXISTING_FILE,
    PATH,
    encoding_option,
    json_option,
    log,
    run_argument,
    seed_option,
    show_json,
    show_table,
    yes_or_no,
)
from joiner_cli.export import check_streams, show_written
from joiner_cli.jointspace_compare import compare
from joiner_cli.jointspace_options import (
    choose_vectors,
    log_list,
    negatives_option,
    pairs_option,
    second_vectors_option,
    vectors_option,
)
from joiner_cli.tsv import show_tsv

_ARGUMENT = click.Choice(["first", "second"], case_sensitive=False)

model_argument = click.argument("model_path", metavar="DIR", type=PATH)


@click.group(commands=[compare])
def jointspace() -> None:
    """Learn relations from example pairs of terms, and find more pairs."""


@jointspace.command()
@run_argument
@pairs_option
@click.option("--out", type=PATH, required=True, metavar="DIR", help="Where to save the model.")
@vectors_option
@second_vectors_option
@click.option(
    "--mu",
    type=click.FloatRange(min=0),
    metavar="X",
    help="The weight of keeping similar terms together.  [default: chosen on held-out pairs]",
)
@click.option(
    "--dim",
    type=click.IntRange(min=1),
    metavar="N",
    help="The size of the joint space.  [default: chosen on held-out pairs]",
)
@negatives_option
@seed_option(default=0)
@click.option("--overwrite", is_flag=True, help="Replace the model if it exists.")
@encoding_option
@json_option
def fit(
    run_path: Path | None,
    pairs: Path,
    out: Path,
    vectors: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Learn a joint space and an SVM for each relation."""
    vectors = choose_vectors(run_path, vectors)

    from joiner.relations.jointspace.fit import fit_jointspace

    result = fit_jointspace(pairs, out, vectors, **options)
    log_list("Terms with no vector", result["missing"])
    if result["rows_left_out"]:
        log(f"That left out {result['rows_left_out']:,} of {result['rows']:,} rows.")
    for name, relation in result["relations"].items():
        for note in relation["notes"]:
            log(f"{name!r}: {note}")
    for name, cause in result["skipped"].items():
        log(f"Skipped {name!r}: {cause}")
    if as_json:
        show_json(result)
        return
    show_table(
        ["Relation", "Positives", "Negatives", "Sampled", "μ", "Dimensions", "Held-out F1"],
        [
            [
                name,
                r["positives"],
                r["negatives"],
                yes_or_no(r["sampled"]),
                f"{r['mu']:g}",
                r["dim"],
                r["f1"],
            ]
            for name, r in result["relations"].items()
        ],
    )
    click.echo(f"Saved the model in {out}")


@jointspace.command()
@model_argument
@click.option("--pairs", type=EXISTING_FILE, help="Score these pairs.")
@click.option("--term", help="Rank the partners of this term.")
@click.option("--relation", help="[default: each relation]")
@click.option(
    "--as",
    "argument",
    type=_ARGUMENT,
    help="The place of --term in a pair.  [default: the one whose examples it is most like]",
)
@click.option(
    "--among",
    type=click.Choice(["similar", "examples", "all"], case_sensitive=False),
    help="The partners to rank: the examples' terms and others like them, the examples' terms "
    "alone, or every term.  [default: similar]",
)
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help="Show the N best.  [default: 10 partners, or every pair in the file's order]",
)
@encoding_option
@json_option
def predict(
    model_path: Path,
    pairs: Path | None,
    term: str | None,
    relation: str | None,
    argument: str | None,
    among: str | None,
    top: int | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Score pairs, or rank a term's best partners. Above 0, a pair has the relation."""
    if (pairs is None) == (term is None):
        raise UsageError("Give either --pairs FILE or --term TERM.")
    if pairs and (argument or among):
        raise UsageError("--as and --among go with --term, not with --pairs.")

    from joiner.relations.jointspace.model import JointSpaceModel
    from joiner.relations.jointspace.predict import best_partners, score_file

    model = JointSpaceModel.open(model_path)
    if pairs:
        result = score_file(model, pairs, relation, top, encoding)
        log_list("Terms with no vector, and so no score", result["missing"])
        log_list("Relations that the model does not have", result["unknown_relations"])
    else:
        result = best_partners(model, term or "", relation, argument, among or "similar", top or 10)
    if as_json:
        show_json(result)
        return
    show_tsv(
        ["first", "relation", "second", "score", "holds", "known"], map(_cells, result["results"])
    )


def _cells(row: dict[str, Any]) -> list[str | float]:
    answer = ["", ""] if row["score"] is None else [round(row["score"], 4), yes_or_no(row["holds"])]
    return [row["first"], row["relation"], row["second"], *answer, yes_or_no(row["known"])]


@jointspace.command()
@model_argument
@click.option("--relation", help="Needed if the model has several.")
@click.option(
    "--what",
    type=_ARGUMENT,
    default="first",
    show_default=True,
    help="Map the terms as this argument of the relation.",
)
@click.option("--out", type=PATH, required=True, metavar="FILE", help="The file to write.")
@click.option(
    "--format",
    type=click.Choice(["word2vec", "word2vec-binary", "npy"], case_sensitive=False),
    help="[default: word2vec-binary for .bin, npy for .npy, otherwise word2vec]",
)
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@json_option
def export(model_path: Path, as_json: bool, **options: Any) -> None:
    """Write the terms' vectors in one relation's joint space."""
    from joiner.relations.jointspace.model import JointSpaceModel
    from joiner.relations.jointspace.predict import export_space

    check_streams(options["out"], as_json)
    result = export_space(JointSpaceModel.open(model_path), **options)
    size = f"{result['vectors']:,} terms in {result['dim']} dimensions"
    role = f"the {result['what']} argument of {result['relation']!r}"
    keys = f", with their keys in {result['keys']}" if result["keys"] else ""
    show_written(result, f"Wrote {size}, mapped as {role}, to {result['out']}{keys}", as_json)
