"""joiner tag"""

import json
import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from joiner import api
from joiner_cli.options import (
    PATH,
    calls,
    encodings_option,
    json_option,
    run_option,
    single_option,
    text_field_option,
    under_option,
)
from joiner_cli.output import log, show_tsv
from joiner_cli.streams import reader_has_left

_AT_ONCE = 10_000  # mentions


@calls(api.Embeddings.iter_tags)
@click.command()
@run_option
@click.option(
    "--text",
    type=PATH,
    multiple=True,
    required=True,
    metavar="PATH",
    help="Any text that preprocess reads. Repeatable.",
)
@text_field_option
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Leave out less likely mentions.",
)
@single_option("--among", metavar="FILE", help="Keep answers to a list of entities.")
@under_option
@encodings_option
@json_option
def tag(run: Path | None, as_json: bool, **options: Any) -> None:
    """List each mention of an entity, with its document and its offsets in characters."""
    count = 0

    def counted(tags: Iterator[api.Tag]) -> Iterator[api.Tag]:
        nonlocal count
        for each in tags:
            count += 1
            yield each

    tags = counted(api.load(run).iter_tags(**options))
    tags = chain([*islice(tags, 1)], tags)  # If the first file is bad, print only the error.
    if as_json:
        _stream_json(tags)
    else:  # A name may be wrapped over two lines, and a cell may not.
        show_tsv(api.Tag._fields, ((*x[:4], " ".join(x.text.split()), *x[5:]) for x in tags))
    log(f"Mentions with a probability of {options['min_probability']:g} or more: {count:,}")


def _stream_json(tags: Iterator[api.Tag]) -> None:
    sys.stdout.write('{"results": [')
    separator = ""
    while some := [each._asdict() for each in islice(tags, _AT_ONCE)]:
        if reader_has_left():
            sys.exit(0)
        sys.stdout.write(separator + json.dumps(some)[1:-1])
        separator = ", "
    sys.stdout.write("]}\n")
