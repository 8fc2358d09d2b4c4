"""joiner jointspace compare"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from joiner_cli.common import (
    PATH,
    encoding_option,
    json_option,
    log,
    run_argument,
    seed_option,
    show_json,
    show_table,
)
from joiner_cli.jointspace_options import (
    choose_vectors,
    log_list,
    negatives_option,
    pairs_option,
    second_vectors_option,
    vectors_option,
)


@click.command()
@run_argument
@pairs_option
@vectors_option
@second_vectors_option
@click.option(
    "--data", type=PATH, metavar="DIR", help="The text for the LSA baseline.  [default: the run's]"
)
@click.option(
    "--split",
    "split_by",
    type=click.Choice(["pair", "first", "term"], case_sensitive=False),
    default="pair",
    show_default=True,
    help="What training never sees of a test pair: the pair, its first term, or either term.",
)
@negatives_option
@seed_option(default=0, most=2**32 - 1)
@click.option("--threads", type=click.IntRange(min=1), metavar="N", help="[default: all cores]")
@encoding_option
@json_option
def compare(
    run_path: Path | None, pairs: Path, vectors: Path | None, as_json: bool, **options: Any
) -> None:
    """Show the F1 of the joint space and its baselines on held-out pairs."""
    vectors = choose_vectors(run_path, vectors)

    from joiner.relations.jointspace.compare import compare_file

    result = compare_file(pairs, vectors, **options)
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
