"""joiner jointspace"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from joiner import api
from joiner_cli.export import format_option, overwrite_option
from joiner_cli.options import (
    EXISTING_FILE,
    PATH,
    calls,
    check_streams,
    choice,
    encoding_option,
    json_option,
    run_argument,
    seed_option,
)
from joiner_cli.output import (
    log,
    log_list,
    rounded,
    show_json,
    show_table,
    show_tsv,
    show_written,
    yes_or_no,
)

_COMPOSED = "Terms whose vectors come from their words or spelling"
_ARGUMENT = choice(api.options.Argument)

model_argument = click.argument("model_path", metavar="DIR", type=PATH)


pairs_option = click.option(
    "--pairs",
    type=EXISTING_FILE,
    required=True,
    help="Rows of term, relation, term, or of two terms. A label may follow.",
)
vectors_option = click.option(
    "--vectors", type=PATH, help="In place of RUN: a word2vec or GloVe file, or a dataset for LSA."
)
second_vectors_option = click.option(
    "--second-vectors", type=PATH, help="Other vectors for the second term of each pair."
)
negatives_option = click.option(
    "--negatives",
    type=click.IntRange(min=1, max=1000),
    metavar="N",
    help="To sample for each pair, where a relation has none of its own.",
)


def choose_vectors(run: Path | None, vectors: Path | None) -> Path:
    if run and vectors:
        raise api.UsageError(
            "Give RUN or --vectors, not both. --second-vectors adds a second source."
        )
    return vectors or run or api.load().path


@click.group()
def jointspace() -> None:
    """Learn relations from example pairs of terms, and find more pairs."""


@calls(api.fit_jointspace)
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
@seed_option()
@click.option("--overwrite", is_flag=True, help="Replace the model if it exists.")
@encoding_option
@json_option
def fit(
    run: Path | None,
    pairs: Path,
    out: Path,
    vectors: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Learn a joint space and an SVM for each relation."""
    vectors = choose_vectors(run, vectors)

    result = api.fit_jointspace(vectors, pairs, out, **options)
    log_list(_COMPOSED, result["composed"])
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
        [
            "Relation",
            "Positives",
            "Negatives",
            "Sampled",
            "μ",
            "Dimensions",
            "Held-out F1",
            "Recall",
            "Near misses accepted",
        ],
        [
            [
                name,
                r["positives"],
                r["negatives"],
                yes_or_no(r["sampled"]),
                f"{r['mu']:g}",
                r["dim"],
                r["f1"],
                r["recall"],
                r["near_misses_accepted"],
            ]
            for name, r in result["relations"].items()
        ],
    )
    click.echo(f"Saved the model in {out}")


@calls(api.JointSpace.score)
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
    type=choice(api.options.Partners),
    help="The partners to rank: the examples' terms and others that are like them or near the "
    "expected place, the examples' terms alone, or every term.  [default: similar]",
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
    encoding: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Score pairs, or rank a term's best partners. Above 0, a pair has the relation."""
    if (pairs is None) == (term is None):
        raise api.UsageError("Give either --pairs FILE or --term TERM.")
    given = {name: value for name, value in options.items() if value is not None}
    if pairs and given.keys() & {"argument", "among"}:
        raise api.UsageError("--as and --among go with --term, not with --pairs.")

    model = api.JointSpace(model_path)
    if pairs:
        result = model.score(pairs, encoding=encoding, **given).summary
        log_list("Terms with no vector, and so no score", result["missing"])
        log_list("Relations that the model does not have", result["unknown_relations"])
    else:
        result = model.partners(term or "", **given).summary
    log_list(_COMPOSED, result["composed"])
    if as_json:
        show_json(result)
        return
    show_tsv(
        ["first", "relation", "second", "score", "holds", "known", "probability"],
        map(_cells, result["results"]),
    )


def _cells(row: dict[str, Any]) -> list[str | float]:
    answer = ["", ""] if row["score"] is None else [rounded(row["score"]), yes_or_no(row["holds"])]
    probability = "" if row["score"] is None else rounded(row["probability"])
    return [
        row["first"],
        row["relation"],
        row["second"],
        *answer,
        yes_or_no(row["known"]),
        probability,
    ]


@calls(api.JointSpace.export)
@jointspace.command()
@model_argument
@click.option("--relation", help="Needed if the model has several.")
@click.option(
    "--what",
    type=_ARGUMENT,
    help="Map the terms as this argument of the relation.",
)
@click.option("--out", type=PATH, required=True, metavar="FILE", help="The file to write.")
@format_option
@overwrite_option
@json_option
def export(model_path: Path, as_json: bool, **options: Any) -> None:
    """Write the terms' vectors in one relation's joint space."""

    check_streams(options["out"], as_json)
    result = api.JointSpace(model_path).export(**options)
    size = f"{result['vectors']:,} terms in {result['dim']} dimensions"
    role = f"the {result['what']} argument of {result['relation']!r}"
    keys = f", with their keys in {result['keys']}" if result["keys"] else ""
    show_written(result, f"Wrote {size}, mapped as {role}, to {result['out']}{keys}", as_json)


@calls(api.compare_jointspace)
@jointspace.command()
@run_argument
@pairs_option
@vectors_option
@second_vectors_option
@click.option(
    "--data", type=PATH, metavar="DIR", help="The text for the LSA baseline.  [default: the run's]"
)
@click.option(
    "--split",
    type=choice(api.options.SplitBy),
    help="What training never sees of a test pair: the pair, its first term, or either term.",
)
@negatives_option
@seed_option(most=2**32 - 1)
@click.option("--threads", type=click.IntRange(min=1), metavar="N", help="[default: all cores]")
@encoding_option
@json_option
def compare(
    run: Path | None, pairs: Path, vectors: Path | None, as_json: bool, **options: Any
) -> None:
    """Show the F1 of the joint space and its baselines on held-out pairs."""
    vectors = choose_vectors(run, vectors)
    result = api.compare_jointspace(vectors, pairs, **options)
    log_list("Terms with no vector", result.missing)
    for name, cause in result.skipped.items():
        log(f"Skipped {name!r}: {cause}")
    if as_json:
        show_json(asdict(result))
        return
    rows: list[list[object]] = [[method, *row.values()] for method, row in result.f1.items()]
    names = [*result.f1["joint"]][:-1]
    picked = {name: variant.removeprefix("joint_") for name, variant in result.picked.items()}
    rows.append(["Picked for joint", *map(picked.get, names)])
    rows.append(["Test positives", *(result.positives.get(name, {}).get("test") for name in names)])
    show_table(["F1", *result.f1["joint"]], rows)
