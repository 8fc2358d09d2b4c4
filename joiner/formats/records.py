"""Documents as records: JSON Lines, or the rows of a table under a header."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

from joiner.base.files import LONGEST_LINE, Line, line_error
from joiner.formats.table import TITLE_LINES, count_filled, split_cells

LIKE_TEXT = frozenset(
    ["body", "content", "contents", "fulltext", "plaintext", "rawtext", "passage", "sentence"]
)
_LISTED = 12


def names_text(name: str, wanted: Sequence[str]) -> bool:
    """Say whether this field is one that the user asked for, or else one that we would take."""
    return _plain(name) in (set(map(_plain, wanted)) or {"text", *LIKE_TEXT})


def choose_fields(names: Sequence[str], wanted: Sequence[str], path: Path, line: int) -> list[int]:
    """Return the places of the `wanted` names, or of the one that stands for text."""
    places = []
    for field in wanted or ["text"]:
        found = [place for place, name in enumerate(names) if name == field]
        found = found or [n for n, name in enumerate(names) if _plain(name) == _plain(field)]
        if not wanted:
            found = found or [n for n, name in enumerate(names) if _plain(name) in LIKE_TEXT]
        if not found:
            cause = f"there is no field {field!r} among {listed(names)}"
            raise line_error(path, line, cause, "Name the one with the text in --text-field")
        if len(found) > 1:
            cause = f"the text could be any of {listed([names[place] for place in found])}"
            advice = "Name it with --text-field, which can be repeated, or rename a field"
            raise line_error(path, line, cause, advice)
        places += found
    return list(dict.fromkeys(places))


def listed(names: Sequence[str]) -> str:
    more = ", ..." if len(names) > _LISTED else ""
    return (", ".join(repr(name[:40]) for name in names[:_LISTED]) or "none") + more


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


JSON_SUFFIXES = frozenset([".json", ".jsonl", ".ndjson"])

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_OBJECT = rf"\{{\s*(?:{_STRING}\s*:|\}})"
_START = re.compile(rf"\s*(?:(?:\[\s*)*+{_OBJECT}|(?:\[\s*)++{_STRING}\s*(?:,|\]\s*$))", re.M)
NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # JSON can escape these, and half an emoji is common
# Python writes a missing value as NaN, which is not strict JSON.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)


def is_json(head: str) -> bool:
    """Say whether a file starts as JSON does, or is mostly records under some other line."""
    lines = [line for line in head.split("\n") if line.strip()]
    records = sum(bool(_START.match(line)) and line[0] != " " for line in lines)
    return bool(_START.match(head)) or 2 * records > len(lines)


def read_records(
    lines: Iterable[tuple[int, str]], path: Path, wanted: Sequence[str]
) -> Iterator[str]:
    """Yield the text of each record. The first record settles which fields hold it."""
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
        yield NOT_TEXT.sub(" ", "\n".join(record[field] or "" for field in fields))


def parse_record(line: str, path: Path, number: int) -> dict[str, Any]:
    advice = "Each line must be one whole JSON object"
    if line.startswith("["):
        advice += ": jq -c '.[]' converts an array of them"
        raise line_error(path, number, "this is a JSON array, not JSON Lines", advice)
    try:
        record = _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        if line == "{":
            advice += ": jq -c . converts indented JSON"
        cause = f"this is not valid JSON ({str(error).replace('line 1 ', '')})"
        raise line_error(path, number, cause, advice) from error
    if not isinstance(record, dict):
        raise line_error(path, number, "this is not a JSON object", advice)
    return record


TABLE_SUFFIXES = frozenset([".csv", ".tsv"])

_SEPARATORS = ",\t;|"
_FILLER = f" {_SEPARATORS}"
_NAME = r'(?:"[^"]{0,40}"|\w[\w .:-]{0,40})?'


def has_header(head: str) -> bool:
    """Say whether a file of any name starts with a header such as `id,text`, as no prose does."""
    line = head.lstrip().partition("\n")[0].rstrip()
    return any(
        re.fullmatch(rf"{_NAME}(?:{re.escape(separator)}{_NAME})+", line)
        and any(names_text(cell, ()) for cell in split_cells(line, separator))
        for separator in _SEPARATORS
    )


def read_documents(lines: Iterator[Line], path: Path, wanted: Sequence[str]) -> Iterator[str]:
    """Yield the text of each row."""
    top = list(islice(dropwhile(lambda line: not line[1].strip(_FILLER), lines), TITLE_LINES))
    if not top:
        return
    index, separator, header = _find_header(top, path, wanted)
    places = choose_fields(header, wanted, path, top[index][0])
    lines = chain(top[index + 1 :], lines)
    csv.field_size_limit(max(LONGEST_LINE, csv.field_size_limit()))
    for number, line in lines:
        cells = _cells(line, lines, separator, path, number)
        if not any(cells) or cells == header:
            continue
        if len(header) == 1:  # a lone column needs no quotes around its commas
            cells = [f"{separator} ".join(cells)]
        if len(cells) <= max(places) or any(cells[len(header) :]):
            cause = f"the header has {len(header)} cells, but this row has {len(cells)}"
            advice = f"Put double quotes around a cell that holds {separator!r} or a line break"
            raise line_error(path, number, cause, advice)
        yield "\n".join(cells[place] for place in places)


def _find_header(top: list[Line], path: Path, wanted: Sequence[str]) -> tuple[int, str, list[str]]:
    """Return the header's place among the first lines, its separator and its cells."""
    splits = [[(mark, split_cells(line, mark)) for mark in _SEPARATORS] for _, line in top]
    found = [
        (index, separator, cells)
        for index, ways in enumerate(splits)
        for separator, cells in ways
        if any(names_text(cell, wanted) for cell in cells)
    ]
    if found:
        index, separator, header = found[0]
        if len(header) == 1:  # it may be a title that is the word "Text"
            wider = (way for way in found if len(way[2]) > 1 and has_header(top[way[0]][1]))
            index, separator, header = next(wider, found[0])
        # A line above that is as wide is the real header, or a row of a table that has none.
        above = (count_filled(split_cells(line, separator)) for _, line in top[:index])
        if count_filled(header) == 1 or count_filled(header) not in above:
            return index, separator, header
    widest = [max((cells for _, cells in ways), key=count_filled) for ways in splits]
    index = next((index for index, cells in enumerate(widest) if count_filled(cells) > 1), 0)
    field = wanted[0] if wanted else "text"
    cause = f"there is no column {field!r} among {listed(widest[index])}"
    advice = "Name the one with the text in --text-field, or add a header"
    raise line_error(path, top[index][0], cause, advice)


def _cells(line: str, rest: Iterator[Line], separator: str, path: Path, number: int) -> list[str]:
    if '"' not in line:
        return split_cells(line, separator)
    source = (f"{text}\n" for _, text in chain([(number, line)], rest))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [cell.strip() for cell in next(reader)]
    except csv.Error as error:
        if reader.line_num == 1:  # quotes that enclose no whole cell are text
            return split_cells(line, separator)
        cause = f"a quote is not closed at the end of a cell, within {LONGEST_LINE:,} characters"
        advice = 'Close it, or write a quote as "" inside a quoted cell'
        raise line_error(path, number, cause, advice) from error
