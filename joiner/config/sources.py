"""A `[[source]]`: one file of a graph, and how to read it."""

import os
from collections.abc import Mapping
from typing import Any, Literal, get_args

import msgspec

from joiner.base.errors import UsageError

Role = Literal[
    "head",
    "relation",
    "tail",
    "head_name",
    "relation_name",
    "tail_name",
    "head_description",
    "tail_description",
    "label",
    "negated",
    "edge",  # the triple's own id, so that statements about it are left out
    "id",
    "name",
    "alias",
    "description",
]
IdRole = Literal["head", "tail", "id"]
Value = str | int | bool
Conditions = dict[str, Value | list[Value]]  # the values that count, by heading or column number

FILE_KEYS = ("triples", "valid", "test", "false", "names", "descriptions")
# The column of ids that each column of text is about.
OWNERS: dict[Role, Role] = {
    "head_name": "head",
    "relation_name": "relation",
    "tail_name": "tail",
    "head_description": "head",
    "tail_description": "tail",
    "name": "id",
    "alias": "id",
    "description": "id",
}
UNDECIDED = "???"  # stands in a suggested source where only the user can know the value


class Source(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    option: str = "triples"  # which of `FILE_KEYS` names the file
    path: str = ""
    columns: dict[Role, str | int] = {}  # a heading, or a number from 1
    relation: str = ""  # of every row
    where: Conditions = {}  # a row is read if it meets all of these
    false: Conditions = {}  # a row is false if it meets any of these
    prefix: dict[IdRole, str] = {}
    header: bool | None = None
    wide: bool = False
    sheet: str = ""
    encoding: str = ""

    @property
    def is_plain(self) -> bool:
        """Whether the rows are read as they would be with no source."""
        return not (self.columns or self.relation or self.where or self.false or self.prefix)


_EXPECTED = {
    "columns": 'headings or numbers from 1, as in { head = "drug", tail = 3 }',
    "relation": "a name in quotes",
    "where": 'values for each heading, as in { aspect = "P" } or { aspect = ["P", "I"] }',
    "false": 'values for each heading, as in { qualifier = "NOT" }',
    "prefix": 'a text for each column of ids, as in { head = "gene:" }',
    "header": "true or false",
    "wide": "true or false",
    "sheet": "a name in quotes",
    "encoding": 'a name in quotes, such as "cp1252"',
}


def source_of(table: Mapping[str, Any], place: str) -> Source:
    """Check a `[[source]]` as the user wrote it. `place` starts each error."""
    try:
        source = _convert(table)
        _check(source)
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
    return source


def refuse_unknown(key: str, known: list[str], what: str) -> None:
    if key not in known:
        from difflib import get_close_matches

        close = get_close_matches(key, known, 1)
        advice = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."
        raise UsageError(f"{key[:40]!r} is not {what}.\n{advice}")


def _convert(table: Mapping[str, Any]) -> Source:
    for key in table:
        refuse_unknown(key, [*dict.fromkeys([*FILE_KEYS, *_EXPECTED])], "a key of a source")
    named = [key for key in FILE_KEYS if key in table]
    if "false" in named and (len(named) > 1 or isinstance(table["false"], Mapping)):
        named.remove("false")  # it marks rows, and does not name the file
    path = table[named[0]] if len(named) == 1 else None
    if not (path and isinstance(path, str | os.PathLike)):
        raise UsageError(
            f"a source names one file.\nGive a path in quotes to one of: {', '.join(FILE_KEYS)}."
        )
    fields = {key: value for key, value in table.items() if key != named[0]}
    for key, value in fields.items():
        if key in ("columns", "prefix") and isinstance(value, Mapping):
            for role in value:
                roles = [*get_args(Role if key == "columns" else IdRole)]
                refuse_unknown(role, roles, f"a key of `{key}`")
        try:
            msgspec.convert({key: value}, Source)
        except msgspec.ValidationError:
            raise UsageError(f"`{key}` takes {_EXPECTED[key]}.") from None
    return msgspec.convert({**fields, "option": named[0], "path": os.fspath(path)}, Source)


def _check(source: Source) -> None:
    roles, chosen = source.columns.keys(), source.columns.values()
    if any(column < 1 if isinstance(column, int) else not column.strip() for column in chosen):
        raise UsageError(f"`columns` takes {_EXPECTED['columns']}.")
    if UNDECIDED in [*chosen, *source.false.values(), *source.prefix.values()]:
        raise UsageError(f'replace "{UNDECIDED}" with a value, as the comment beside it says.')
    if source.wide and not (source.is_plain and source.header is not False):
        raise UsageError("`wide` takes its relations from a header, and reads every row.")
    if source.relation and "relation" in roles:
        raise UsageError("give the relation as a name or as a column, not both.")
    needed = {OWNERS[role] for role in roles if role in OWNERS}
    if roles - {"id", "name", "alias", "description"}:
        needed |= {"head", "tail"}
    if missing := sorted(needed - roles):
        raise UsageError(f"`columns` needs {' and '.join(missing)} too.")
    if "head" in roles and not (source.relation or "relation" in roles):
        raise UsageError('there is no relation.\nAdd its column, or relation = "related_to".')
    if roles and (strays := sorted(source.prefix.keys() - roles)):
        raise UsageError(f"`prefix` has {strays[0]}, which is not among the `columns`.")
    if source.option == "descriptions" and not (roles or source.is_plain):
        raise UsageError("say which `columns` hold the id and the description.")
