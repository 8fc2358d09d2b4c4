"""The options and output that the `jointspace` commands share."""

from collections.abc import Sequence
from pathlib import Path

import click

from joiner.base.errors import UsageError
from joiner_cli.common import EXISTING_FILE, PATH, choose_run, log

_LISTED = 20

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
    default=10,
    show_default=True,
    metavar="N",
    help="To sample for each pair, where a relation has none of its own.",
)


def choose_vectors(run_path: Path | None, vectors: Path | None) -> Path:
    if run_path and vectors:
        raise UsageError("Give RUN or --vectors, not both. --second-vectors adds a second source.")
    return vectors or choose_run(run_path)


def log_list(what: str, items: Sequence[str]) -> None:
    if items:
        more = ", ... (--json lists them all)" if len(items) > _LISTED else ""
        log(f"{what} ({len(items):,}): {', '.join(repr(i[:60]) for i in items[:_LISTED])}{more}")
