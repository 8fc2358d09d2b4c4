"""joiner nearest, joiner analogy and joiner predict"""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import click

from joiner import api
from joiner_cli.options import (
    PATH,
    calls,
    choice,
    encoding_option,
    json_option,
    review_options,
    run_option,
    single_option,
    under_option,
)
from joiner_cli.output import (
    figure,
    log,
    rounded,
    show_json,
    show_lines,
    show_table,
    show_tsv,
    yes_or_no,
)

_LOGGED = 10
_AMONG = choice(api.options.Among)


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        encoding_option,
        single_option("--queries", type=PATH, metavar="FILE", help="Answer each row of a table."),
        click.option("--top", type=click.IntRange(1), help="Answers to give."),
        run_option,
    ):
        command = option(command)
    return command


@calls(api.Embeddings.ask_file)
@click.command()
@click.argument("term", required=False)
@click.option("--text", metavar="TEXT", help="Any text, in place of a term. It finds entities.")
@single_option(
    "--among",
    metavar="words|entities|FILE",
    help="Keep answers to one kind, or to a list.  [default: both, where they share a space]",
)
@under_option
@_shared_options
def nearest(
    term: str | None, text: str | None, among: str | None, under: tuple[str, ...], **shared: Any
) -> None:
    """List the words and entities nearest to a term.

    TERM is a word, or an entity's id, name or alias. If it is both, the word is meant; write
    entity:TERM or word:TERM to say which.
    """
    options = {"among": among, "under": under}
    _ask("nearest", [term], 1, "a TERM or --text", options, text=text, **shared)


@calls(api.Embeddings.ask_file)
@click.command()
@click.argument("a", required=False)
@click.argument("b", required=False)
@click.argument("c", required=False)
@click.option("--among", type=_AMONG, help="[default: whichever B is]")
@_shared_options
def analogy(a: str | None, b: str | None, c: str | None, among: str | None, **shared: Any) -> None:
    """Say what is to C as B is to A.

    Each is a word or an entity, as for joiner nearest.
    """
    _ask("analogy", [a, b, c], 3, "three terms, A B C", {"among": among}, **shared)


@calls(api.Embeddings.ask_file)
@click.command()
@click.option("--head", metavar="TERM", help="An entity's id, name or alias, or else a word.")
@click.option("--relation", metavar="TERM", help="An id, a name, or a part that only one id has.")
@click.option("--text", metavar="TEXT", help='A new thing as the head: "name: description".')
@click.option("--tail", metavar="TERM", help="As for --head.")
@single_option("--among", metavar="FILE", help="Keep answers to a list of entities.")
@under_option
@click.option(
    "--false",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Hide false triples, or what a review has decided. Repeat it for more.",
)
@click.option(
    "--known",
    type=choice(api.options.Known),
    help="What to do with the facts that you gave, in any split.",
)
@click.option(
    "--implied",
    type=choice(api.options.Known),
    help="What to do with answers that only restate known facts, such as an ancestor of one.",
)
@click.option("--explain", is_flag=True, help="Give the reasons for each answer.")
@review_options
@_shared_options
def predict(
    head: str | None,
    relation: str | None,
    tail: str | None,
    among: str | None,
    under: tuple[str, ...],
    false: tuple[Path, ...],
    known: str,
    implied: str,
    explain: bool,
    **shared: Any,
) -> None:
    """Fill in the missing part of a triple, or score a full one.

    With --relation alone, list its likeliest new facts over the whole graph.
    """
    needed, wanted = 1 if relation else 2, "--relation, or a head and --tail"
    _ask(
        "predict",
        [head, relation, tail],
        needed,
        wanted,
        {"known": known, "implied": implied, "explain": explain}
        | {"among": among, "under": under, "false": false or None},
        **shared,
    )


def _ask(
    command: Any,
    terms: list[str | None],
    needed: int,
    wanted: str,
    options: dict[str, Any],
    *,
    text: str | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    run: Path | None,
    top: int,
    queries: Path | None,
    encoding: str,
    as_json: bool,
) -> None:
    given = sum(term is not None for term in [*terms, text])
    if given if queries else given < needed:
        raise api.UsageError(f"Give either {wanted}, or --queries FILE.")

    loaded = api.load(run)
    options |= {"out": out, "overwrite": overwrite} if out else {}
    if queries:
        replies = loaded.ask_file(command, queries, top=top, encoding=encoding, **options)
        _show_replies(
            replies, command == "predict", options.get("explain", False), as_json, bool(out)
        )
        return
    options |= {} if text is None else {"text": text}
    options |= {} if command == "analogy" else {"encoding": encoding}
    answers = [_fields(each) for each in getattr(loaded, command)(*terms, top=top, **options)]
    if as_json:
        show_json({"results": answers})
    elif answers and out:
        return
    elif answers:
        _show_answers(answers, marking=options.get("known") == "mark")
        if (
            options.get("known") == "hide"
            and text is None
            and not answers[0].keys() & {"rank", "voted"}
        ):
            log("Known facts and more general ones are left out. See --known and --implied.")
    else:
        log(
            "There is no answer."
            + " Try --known mark or --implied mark." * ("hide" in options.values())
        )


def _show_answers(answers: list[dict[str, Any]], marking: bool) -> None:
    first, whole = answers[0], "head" in answers[0]
    named = any(a["name"] != a["id"] or a.get("head_name") != a.get("head") for a in answers)
    ends = ["head", "head_name", "tail", "tail_name"] if whole else ["id", "name", "kind"]
    labels = [key for key in ends if named or not key.endswith("name")]
    useful = {
        "score": not whole,
        "known": marking or "rank" in first,
        "rank": "rank" in first,
        "probability": first.get("probability") is not None,
        "implied": any(answer.get("implied") for answer in answers),
    }
    shown = labels + [key for key, wanted in useful.items() if wanted]
    if "reasons" not in first:
        show_table(shown, ([_cell(a[key]) for key in shown] for a in answers), labels=len(labels))
        return
    for answer in answers:
        title = titled(answer["name"], answer["id"])
        if whole:
            head = titled(answer["head_name"], answer["head"])
            title = f"{head} -[{answer['relation_name']}]-> {title}"
        remarks = [f", {key}" for key in ("known", "implied") if answer.get(key)]
        chance = "    -" if answer["probability"] is None else figure(answer["probability"])
        heading = f"{chance}  {title}{''.join(remarks)}"
        show_lines([heading, *(f"       {reason}" for reason in answer["reasons"])])


def titled(name: str, key: str) -> str:
    return key if name == key else f"{name} ({key})"


def _fields(answer: api.Answer) -> dict[str, Any]:
    fields = {key: value for key, value in vars(answer).items() if value is not None}
    if answer.known is not None:
        fields.setdefault("probability", None)
    if answer.rank and answer.rank.is_integer():  # only a tie gives a fractional rank
        fields["rank"] = int(answer.rank)
    return fields


def _cell(value: Any) -> Any:
    return yes_or_no(value) if isinstance(value, bool) else value


def _show_replies(
    replies: Iterator[api.Reply], predicting: bool, explaining: bool, as_json: bool, written: bool
) -> None:
    first, failed, answered = next(replies), [], 0

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal answered
        for reply in chain([first], replies):
            asked = {"line": reply.line, **reply.query}
            answered += not reply.error
            if reply.error:
                failed.append({**asked, "error": reply.error.replace("\n", " ")})
            if not reply.answers and not as_json:
                yield failed[-1] if reply.error else asked
            for rank, answer in enumerate(reply.answers, 1):
                yield {**asked, "rank": rank, **_fields(answer)}

    if as_json:
        show_json({"results": list(rows()), "errors": failed})
    elif written:
        list(rows())  # which counts the failures
    else:
        figures = ["rank", "id", "name", "kind", "score", *["known"] * predicting]
        header = [
            "line",
            *first.query,
            *figures,
            "error",
            *["voted", "probability", "implied"] * predicting,
            "guessed",
            *["reasons"] * explaining,
        ]
        show_tsv(header, ([_rounded(row.get(key, "")) for key in header] for row in rows()))
    for row in failed[:_LOGGED]:
        log(f"Line {row['line']}: {row['error']}")
    if not answered:
        raise api.JoinerError("No query could be answered.")
    if failed:
        log(f"{len(failed):,} of {len(failed) + answered:,} queries could not be answered.")


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return " | ".join(value)
    return "" if value is None else rounded(value) if isinstance(value, float) else _cell(value)
