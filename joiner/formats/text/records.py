"""Documents as records: JSON Lines, or the rows of a table under a header."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from joiner.base.errors import JoinerError, NoText
from joiner.base.files import TextBlock, line_error
from joiner.formats.tables.cells import listed
from joiner.formats.tables.columns import DOCUMENT, TEXT, Column, plain_heading
from joiner.formats.tables.layout import Layout
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sniffer import Sample, Schema, is_bare_header
from joiner.formats.text.hyperlinks import NOT_TEXT

JSON_SUFFIXES = frozenset([".json", ".jsonl", ".ndjson"])
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_OBJECT = rf"\{{\s*(?:{_STRING}\s*:|\}})"
_START = re.compile(rf"\s*(?:(?:\[\s*)*+{_OBJECT}|(?:\[\s*)++{_STRING}\s*(?:,|\]\s*$))", re.M)
# Python writes a missing value as NaN, which is not strict JSON.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)

TABLE_SUFFIXES = frozenset([".csv", ".tsv", ".xlsx", ".parquet"])
_ID = Column("id", "docid documentid pmid identifier", blank=True, exact=True)
_TITLE = Column("title", "headline", blank=True, exact=True)


class Record(NamedTuple):
    line: int
    text: str
    id: str
    title: str
    fields: dict[str, Any] | None = None  # of JSON


def choose_fields(names: Sequence[str], wanted: Sequence[str], path: Path, line: int) -> list[int]:
    """Return the places of the `wanted` names, or of the one that stands for text."""
    places = []
    for field in wanted or ["text"]:
        found = [place for place, name in enumerate(names) if name == field]
        plain = plain_heading(field)
        found = found or [n for n, name in enumerate(names) if plain_heading(name) == plain]
        if not wanted:
            found = found or [n for n, name in enumerate(names) if DOCUMENT.is_headed(name)]
        if not found:
            cause = f"there is no field {field!r} among {listed(names)}"
            raise line_error(
                path, line, cause, "Name the one with the text in --text-field", NoText
            )
        if len(found) > 1:
            cause = f"the text could be any of {listed([names[place] for place in found])}"
            advice = "Name it with --text-field, which can be repeated, or rename a field"
            raise line_error(path, line, cause, advice)
        places += found
    return list(dict.fromkeys(places))


def is_json(head: str) -> bool:
    """Say whether a file starts as JSON does, or is mostly records under some other line."""
    lines = [line for line in head.split("\n") if line.strip()]
    records = sum(bool(_START.match(line)) and line[0] != " " for line in lines)
    return bool(_START.match(head)) or 2 * records > len(lines)


def read_records(
    lines: Iterable[tuple[int, str]], path: Path, wanted: Sequence[str]
) -> Iterator[Record]:
    """Yield each record. The first record settles which fields hold it."""
    fields: list[str] = []
    for number, line in lines:
        if not (line := line.strip()):
            continue
        record = parse_record(line, path, number)
        if not fields or not all(field in record for field in fields):
            names = list(record)
            fields = [names[n] for n in choose_fields(names, fields or wanted, path, number)]
        for field in fields:
            if not isinstance(record[field], str | None):
                advice = "Correct the record, or name another field with --text-field"
                raise line_error(path, number, f"the field {field!r} is not a string", advice)
        text = NOT_TEXT.sub(" ", "\n".join(record[field] or "" for field in fields))
        id_key, title_key = _naming_keys(tuple(record))
        own_id, title = _as_name(record.get(id_key)), _as_name(record.get(title_key))
        yield Record(number, text, own_id, title, record)


def _as_name(value: object) -> str:
    return str(value) if isinstance(value, (str, int, float)) else ""


@lru_cache(64)
def _naming_keys(keys: tuple[str, ...]) -> list[str]:
    """Return the keys of the id and the title. NUL stands for one that is missing."""
    places = (column.place_in(keys) for column in (_ID, _TITLE))
    return ["\0" if place is None else keys[place] for place in places]


def parse_record(line: str, path: Path, number: int) -> dict[str, Any]:
    advice = "Each line must be one whole JSON object"
    if line.startswith("["):
        advice += ": jq -c '.[]' converts an array of them"
        raise line_error(path, number, "this is a JSON array, not JSON Lines", advice, NoText)
    try:
        record = _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        if line == "{":
            advice += ": jq -c . converts indented JSON"
        cause = f"this is not valid JSON ({str(error).replace('line 1 ', '')})"
        raise line_error(
            path, number, cause, advice, NoText if line == "{" else JoinerError
        ) from error
    if not isinstance(record, dict):
        raise line_error(path, number, "this is not a JSON object", advice)
    return record


def has_header(head: str) -> bool:
    """Say whether a file of any name starts with a header such as `id,text`."""
    return is_bare_header(head.lstrip().partition("\n")[0], Schema([DOCUMENT]))


def read_documents(
    blocks: Iterable[TextBlock], path: Path, wanted: Sequence[str], verbatim: bool = False
) -> Iterator[Record]:
    """Yield each row of a table, which must have a header."""

    def layout(sample: Sample) -> Layout:
        places = choose_fields(sample.header or [], wanted, path, sample.top)
        found = {column: column.place_in(sample.header or []) for column in (_ID, _TITLE)}
        named = {column: place for column, place in found.items() if place is not None}
        columns = [*[TEXT] * len(places), *named]
        return Layout(columns, [*places, *named.values()], optional=len(named))

    columns = [replace(TEXT, name=field) for field in wanted] or [DOCUMENT]
    schema = Schema(columns, fewest=1, header=True, any_width=True, prose=True, long_cells=True)
    table = TableReader(path, blocks, replace(schema, verbatim=verbatim), layout)
    count = len(table.layout.columns) - table.layout.optional
    has_id, has_title = (column in table.layout.columns for column in (_ID, _TITLE))
    for line, cells in table.rows():
        text = "\n".join(cells[:count])
        own_id, title = cells[count] if has_id else "", cells[-1] if has_title else ""
        yield Record(line, text, own_id.strip(), title.strip())
