"""joiner preprocess"""

from dataclasses import Field, fields
from typing import Any

import click

from joiner import api
from joiner_cli.options import (
    PATH,
    calls,
    json_option,
)
from joiner_cli.output import log, log_list, show_json, show_lines, show_table

_TYPES = {"PATH": PATH, "DIR": PATH, "N": click.INT, "X": click.FLOAT}

_REPORTS = {
    "case_variants": "Ids that differ only in case or leading zeros, and are kept apart",
    "possible_duplicates": (
        "Ids that are another entity's name, synonym or respelt id, and are kept apart"
    ),
    "contradictions": "Facts that are given as both true and false, and are kept as false",
    "obsolete_in_use": "Obsolete terms with no single replacement, whose facts are dropped",
}


def _option(field: Field[Any]) -> click.Option:
    value, help, flag = (field.metadata[key] for key in ("value", "help", "flag"))
    names = [flag or "--" + field.name.replace("_", "-"), field.name]
    if not value and field.default is None:
        return click.Option(names, default=None, help=help)
    if not value:
        return click.Option(
            names, is_flag=True, default=field.default, flag_value=not field.default, help=help
        )
    multiple = field.default == ()
    help += " Repeatable." * multiple
    return click.Option(names, type=_TYPES.get(value), metavar=value, multiple=multiple, help=help)


def _reading(table: dict[str, Any]) -> list[str]:
    header = f"header on line {table['header']}" if table["header"] else "no header"
    used = ", ".join(f"{role} = {column}" for role, column in table["columns"].items())
    empty = ", ".join(table.get("empty", ()))
    lists = ", ".join(table.get("lists", ()))
    sheet = f", sheet {table['sheet']!r}" if "sheet" in table else ""
    markers = ", ".join(table.get("markers", ()))
    return [
        f"{table['path']}{sheet}: {header}",
        f"  Columns: {used}",
        *([f"  Rows may be marked false in: {markers}"] if markers else []),
        *([f"  Not used: {', '.join(table['unused'])}"] if table["unused"] else []),
        *([f"  Empty in every row, or formulas with no saved result: {empty}"] if empty else []),
        *([f"  Cells split into several values: {lists}"] if lists else []),
        f"  First read: {', '.join(map(repr, table['first'])) or 'nothing'}",
    ]


@calls(api.make_dataset)
@click.command(
    params=[_option(each) for each in fields(api.options.DatasetOptions) if each.metadata]
)
@json_option
def preprocess(as_json: bool, **options: Any) -> None:
    """Turn a corpus and a graph into a dataset."""
    origin = click.get_current_context().get_parameter_source
    typed = [name for name in options if origin(name) is not click.core.ParameterSource.DEFAULT]
    facts = api.make_dataset(**{name: options[name] for name in typed})
    sizes, dropped, dormant = facts["sizes"], facts["dropped"], facts["anchors"]["dormant"]
    log(f"Wrote the dataset {facts['path']}")
    if carried := facts["anchors"]["hand_made"]:
        log(f"Hand-made anchors carried over: {carried:,}")
    log_list("Hand-made anchors that no longer apply, for want of the word or entity", dormant)
    for key, title in _REPORTS.items():
        joint = " " if key == "contradictions" else " / "
        items = [x if isinstance(x, str) else joint.join(x) for x in facts[key]]
        is_cut = len(items) == api.options.MOST_REPORTED
        log_list(f"{title}, or the first of them" if is_cut else title, items)
    if as_json:
        sizes |= {key: facts[key] for key in ("tables", *_REPORTS)}
        show_json(sizes | {"dropped": dropped, "dormant_anchors": dormant, "data": facts["path"]})
        return
    for table in facts["tables"]:
        show_lines(_reading(table))
    counted = "tokens", "words", "links", "entities", "descriptions", "relations"
    rows = [
        *((key.capitalize(), sizes[key]) for key in counted),
        *((f"Triples: {split}", count) for split, count in sizes["triples"].items()),
        *([("False facts", sizes["false"])] if sizes["false"] else []),
        *([("Confirmed facts", sizes["confirmed"])] if sizes["confirmed"] else []),
        *((f"Dropped: {reason}", count) for reason, count in dropped.items()),
    ]
    show_table(["", ""], rows)
