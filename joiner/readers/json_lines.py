"""Documents as JSON Lines: one object a line."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from joiner.readers.fields import choose_fields
from joiner.readers.files import line_error

SUFFIXES = frozenset([".json", ".jsonl", ".ndjson"])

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
