"""joiner eval"""

from pathlib import Path
from typing import Any

import click

from joiner import api
from joiner_cli.options import (
    EXISTING_FILE,
    calls,
    choice,
    encoding_option,
    json_option,
    moved_data_option,
    run_argument,
    seed_option,
)
from joiner_cli.output import (
    log,
    show_json,
    show_table,
)


@click.group("eval")
def evaluate() -> None:
    """Score a run."""


@calls(api.Embeddings.eval_analogy)
@evaluate.command()
@run_argument
@click.option(
    "--questions", type=EXISTING_FILE, required=True, help="Rows of four terms: A, B, C and D."
)
@click.option(
    "--top",
    type=click.IntRange(min=0),
    metavar="N",
    help="Use only the N most frequent words. 0 means all.",
)
@encoding_option
@json_option
def analogy(run: Path | None, as_json: bool, **options: Any) -> None:
    """Answer analogies: A is to B as C is to D."""

    result = api.load(run).eval_analogy(**options)
    if as_json:
        show_json(result)
        return
    tallies = [*result["sections"].items()]
    tallies += [(f"All {name}", tally) for name, tally in result["groups"].items()]
    keys = ("asked", "skipped", "correct", "accuracy", "accuracy_of_all")
    show_table(
        ["Section", "Asked", "Skipped", "Correct", "Accuracy", "Of whole set"],
        [
            [name, *(tally[key] for key in keys)]
            for name, tally in [*tallies, ("Total", result)]
            if tally["asked"] or tally["skipped"]
        ],
    )
    if result["skipped"]:
        log(f"Skipped questions have a term outside the {result['candidates']:,} commonest words.")


@calls(api.Embeddings.eval_similarity)
@evaluate.command()
@run_argument
@click.option("--pairs", type=EXISTING_FILE, required=True, help="Rows of two terms and a score.")
@encoding_option
@json_option
def similarity(run: Path | None, as_json: bool, **options: Any) -> None:
    """Correlate cosines with people's similarity scores."""

    result = api.load(run).eval_similarity(**options)
    if as_json:
        show_json(result)
        return
    row = [result[key] for key in ("asked", "skipped", "spearman")]
    show_table(["Asked", "Skipped", "Spearman"], [row], labels=0)


@calls(api.Embeddings.eval_links)
@evaluate.command()
@run_argument
@click.option("--split", type=choice(api.options.Split), help="The held-out triples to score.")
@click.option("--by-relation", is_flag=True, help="Score each relation too.")
@moved_data_option
@json_option
def links(run: Path | None, split: api.options.Split, as_json: bool, **options: Any) -> None:
    """Rank the heads and tails of held-out triples."""

    result = api.load(run).eval_links(split, **options)
    if as_json:
        show_json(result)
        return
    keys = ("mrr", "mean_rank", "hits@1", "hits@3", "hits@10")
    rows = [
        [ranks, side, *(result[ranks].get(side, result[ranks])[key] for key in keys)]
        for ranks in ("filtered", "raw")
        for side in ("both", "head", "tail")
    ]
    if result["reranked"]:
        rows.append(
            ["filtered, vectors alone", "both", *map(result["vectors"]["filtered"].get, keys)]
        )
    show_table(["Ranks", "Side", "MRR", "Mean rank", "Hits@1", "Hits@3", "Hits@10"], rows, labels=2)
    if relations := result.get("relations"):
        click.echo()
        show_table(
            ["Relation", "Triples", "MRR", "Hits@1", "Hits@10", "MRR, vectors alone"],
            [
                [
                    each["name"],
                    each["triples"],
                    *map(each["filtered"].get, ("mrr", "hits@1", "hits@10")),
                    each["vectors"]["filtered"]["mrr"],
                ]
                for each in relations.values()
            ],
        )
    unseen = f"{result['unseen']:,} of them with an entity that training never saw"
    click.echo(f"\n{result['triples']:,} {split} triples, {unseen}.")
    if result["leaked"]:
        click.echo(
            f"The run that this one started from was trained on {result['leaked']:,} of them, "
            "so these scores are too high."
        )
    if result["linked"]:
        click.echo(
            f"In {result['linked']:,} of them, a training triple joins the same two entities, "
            "which can give the answer away.\n"
            f"joiner preprocess --{split}-share draws a split with none."
        )


@calls(api.Embeddings.eval_triples)
@evaluate.command()
@run_argument
@click.option(
    "--negatives",
    type=EXISTING_FILE,
    required=True,
    help="False triples, to mix with the test split.",
)
@click.option(
    "--valid-negatives",
    type=EXISTING_FILE,
    help="Others, to set the thresholds on the validation split.",
)
@moved_data_option
@encoding_option
@json_option
def triples(run: Path | None, as_json: bool, **options: Any) -> None:
    """Tell the test triples from false ones."""
    result = api.load(run).eval_triples(**options)
    if as_json:
        show_json(result)
        return
    row = [
        result[key] for key in ("true", "false", "skipped", "accuracy", "f1", "calibration_error")
    ]
    show_table(["True", "False", "Skipped", "Accuracy", "F1", "Calibration error"], [row], labels=0)


@evaluate.command()
@run_argument
@json_option
def alignment(run: Path | None, as_json: bool) -> None:
    """Count how often an anchor's word has its entity nearest."""

    result = api.load(run).eval_alignment()
    if as_json:
        show_json(result)
        return
    row = [result[key] for key in ("anchors", "entities", "hits@1", "hits@10", "mrr")]
    show_table(["Anchors", "Entities", "Hits@1", "Hits@10", "MRR"], [row], labels=0)


METHODS = {
    "joint": "Joint training, as joiner predict --text answers",
    "tfidf_vote": "A vote of the most similar texts, by TF-IDF",
    "commonest": "The relation's commonest answers",
    "linear_map": "Training apart, with a linear map",
    "joint_translated": "Joint training, by the model's score",
    "linear_map_voted": "The linear map, with the same vote",
}


@calls(api.Embeddings.eval_unseen)
@evaluate.command()
@run_argument
@click.option(
    "--share",
    type=click.FloatRange(0, 0.5, min_open=True),
    metavar="X",
    help="Of the entities to hide, and of the anchors.",
)
@seed_option("Decides what is hidden.")
@moved_data_option
@json_option
def unseen(run: Path | None, as_json: bool, **options: Any) -> None:
    """Score predictions for entities with no triples.

    It hides some entities' triples and text, and trains the run's settings again, jointly and
    apart, so it takes twice as long as the run did. The run is not changed.
    """

    result = api.load(run).eval_unseen(**options)
    if as_json:
        show_json(result)
        return
    click.echo(f"{result['triples']:,} triples of {result['entities']:,} hidden entities\n")
    _show_methods(result["links"], METHODS)
    if result["links"]["joint"]["mrr"] <= result["links"]["commonest"]["mrr"]:
        click.echo("\nHere, the text says no more than the relation's commonest answers do.")
    if result["alignment"]:
        click.echo(f"\n{result['anchors']:,} hidden anchors: the word finds its entity\n")
        _show_methods(result["alignment"], METHODS | {"joint": "Joint training"})


def _show_methods(figures: dict[str, dict[str, float]], labels: dict[str, str]) -> None:
    keys = ("mrr", "hits@1", "hits@3", "hits@10")
    show_table(
        ["", "MRR", "Hits@1", "Hits@3", "Hits@10"],
        [[labels[method], *(each[key] for key in keys)] for method, each in figures.items()],
    )
