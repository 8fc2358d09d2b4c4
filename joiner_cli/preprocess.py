"""`joiner preprocess`."""

from pathlib import Path

import click

from joiner_cli.common import (
    PATH,
    data_option,
    encoding_option,
    json_option,
    log,
    seed_option,
    show_json,
    show_table,
)
from joiner_cli.jointspace_options import log_list

SHARE = click.FloatRange(0, 1, max_open=True)


@click.command()
@click.option(
    "--text",
    type=PATH,
    multiple=True,
    help="Plain text, a MediaWiki dump, WikiExtractor output, JSON Lines or CSV: a file or a "
    "folder, plain or compressed, or - for standard input. Repeatable.",
)
@click.option(
    "--text-field",
    "text_fields",
    multiple=True,
    metavar="NAME",
    help="The field or column that holds the text. Repeatable.  [default: text, or the like]",
)
@click.option(
    "--triples",
    type=PATH,
    multiple=True,
    help="Rows of head, relation and tail; N-Triples, Turtle or OpenKE files. Repeatable.",
)
@click.option("--valid", type=PATH, help="Triples held out for validation.")
@click.option("--test", type=PATH, help="Triples held out for testing.")
@click.option("--names", type=PATH, help="Rows of id and name. More rows for an id are aliases.")
@click.option("--titles", type=PATH, help="Rows of id and page title, for the links in the text.")
@click.option(
    "--language",
    default="en",
    show_default=True,
    metavar="TAG",
    help="Of the labels and Wikipedia pages to take from RDF.",
)
@click.option(
    "--max-entities",
    type=click.IntRange(min=1),
    metavar="N",
    help="Keep the most frequent entities and the triples among them.",
)
@click.option(
    "--keep-named", is_flag=True, help="Keep the ids of --names that are in no triple, to predict."
)
@click.option(
    "--valid-share", type=SHARE, default=0.0, metavar="X", help="Hold out triples for validation."
)
@click.option(
    "--test-share", type=SHARE, default=0.0, metavar="X", help="Hold out triples to test."
)
@seed_option("Decides which triples are held out.")
@click.option(
    "--min-count",
    type=click.IntRange(min=1),
    default=5,
    show_default=True,
    metavar="N",
    help="Drop words that occur fewer times.",
)
@click.option("--keep-case", is_flag=True, help="Do not lower-case the words.")
@click.option("--no-phrases", is_flag=True, help="Do not look for frequent phrases.")
@encoding_option
@click.option(
    "--threads",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes that parse and tokenise.  [default: one a core]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Parse and tokenise on this Dask cluster.")
@data_option
@click.option("--overwrite", is_flag=True, help="Replace the dataset if there is one.")
@json_option
def preprocess(
    text: tuple[Path, ...],
    text_fields: tuple[str, ...],
    triples: tuple[Path, ...],
    valid: Path | None,
    test: Path | None,
    names: Path | None,
    titles: Path | None,
    language: str,
    max_entities: int | None,
    keep_named: bool,
    valid_share: float,
    test_share: float,
    seed: int,
    min_count: int,
    keep_case: bool,
    no_phrases: bool,
    encoding: str,
    threads: int | None,
    scheduler: str | None,
    data: Path,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Turn a corpus and a graph into a dataset."""
    import msgspec

    from joiner.config.preprocessing import GraphSelection
    from joiner.preprocess.anchors.finding import anchors_of
    from joiner.preprocess.anchors.hand_made import dormant_anchors
    from joiner.preprocess.build import preprocess as build
    from joiner.store.anchors import FILE as ANCHORS

    graph_settings = GraphSelection(
        language=language,
        max_entities=max_entities,
        keep_named=keep_named,
        valid_share=valid_share,
        test_share=test_share,
        seed=seed,
    )
    dataset = build(
        data,
        text=text,
        triples=triples,
        valid=valid,
        test=test,
        names=names,
        titles=titles,
        min_count=min_count,
        lowercase=not keep_case,
        phrases=not no_phrases,
        text_fields=text_fields,
        encoding=encoding,
        graph_settings=graph_settings,
        threads=threads,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    manifest = dataset.manifest
    log(f"Wrote the dataset {data}")
    dormant = [f"{word} ({entity})" for word, entity in dormant_anchors(dataset).items()]
    if (data / ANCHORS).exists():
        log(f"Carried over {anchors_of(dataset).hand_made.sum():,} hand-made anchors.")
    log_list("Hand-made anchors that no longer apply, for want of the word or entity", dormant)
    if keep_named:
        log(f"{(dataset.graph.degrees == 0).sum():,} of its entities are in no training triple.")
    sizes = manifest.sizes
    if as_json:
        more = {"dropped": manifest.dropped, "dormant_anchors": dormant, "data": str(data)}
        show_json(msgspec.to_builtins(sizes) | more)
        return
    rows = [
        ("Tokens", sizes.tokens),
        ("Words", sizes.words),
        ("Links", sizes.links),
        ("Entities", sizes.entities),
        ("Relations", sizes.relations),
        *((f"Triples: {split}", count) for split, count in sizes.triples.items()),
        *((f"Dropped: {reason}", count) for reason, count in manifest.dropped.items()),
    ]
    show_table(["", ""], rows)
