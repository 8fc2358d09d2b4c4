"""Documents as records: JSON Lines, or the rows of a table under a header."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from joiner.base.errors import JoinerError, NoText
from joiner.base.files import LONGEST_LINE, Line, TextBlock, line_error
from joiner.formats.tables.layout import (
    TITLE_LINES,
    Column,
    Row,
    RowError,
    Schema,
    TableLayout,
    TableSample,
    count_filled,
    split_cells,
)
from joiner.formats.tables.reader import TableReader
from joiner.formats.text.hyperlinks import NOT_TEXT

LIKE_TEXT = frozenset(
    ["body", "content", "contents", "fulltext", "plaintext", "rawtext", "passage", "sentence"]
)
_LISTED = 12

JSON_SUFFIXES = frozenset([".json", ".jsonl", ".ndjson"])
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_OBJECT = rf"\{{\s*(?:{_STRING}\s*:|\}})"
_START = re.compile(rf"\s*(?:(?:\[\s*)*+{_OBJECT}|(?:\[\s*)++{_STRING}\s*(?:,|\]\s*$))", re.M)
# Python writes a missing value as NaN, which is not strict JSON.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)

TABLE_SUFFIXES = frozenset([".csv", ".tsv", ".xlsx", ".parquet"])
_SEPARATORS = ",\t;|"
_NAME = r'(?:"[^"]{0,40}"|\w[\w .:-]{0,40})?'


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
            raise line_error(
                path, line, cause, "Name the one with the text in --text-field", NoText
            )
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


def is_json(head: str) -> bool:
    """Say whether a file starts as JSON does, or is mostly records under some other line."""
    lines = [line for line in head.split("\n") if line.strip()]
    records = sum(bool(_START.match(line)) and line[0] != " " for line in lines)
    return bool(_START.match(head)) or 2 * records > len(lines)


def read_records(
    lines: Iterable[tuple[int, str]], path: Path, wanted: Sequence[str]
) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield each record and its text. The first record settles which fields hold it."""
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
        yield record, NOT_TEXT.sub(" ", "\n".join(record[field] or "" for field in fields))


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
    """Say whether a file of any name starts with a header such as `id,text`, as no prose does."""
    line = head.lstrip().partition("\n")[0].rstrip()
    return any(
        re.fullmatch(rf"{_NAME}(?:{re.escape(separator)}{_NAME})+", line)
        and any(names_text(cell, ()) for cell in split_cells(line, separator))
        for separator in _SEPARATORS
    )


def read_documents(blocks: Iterable[TextBlock], path: Path, wanted: Sequence[str]) -> Iterator[str]:
    """Yield the text of each row."""
    table = TableReader(path, blocks, _DocumentSchema([Column("text")], wanted=wanted))
    return ("\n".join(cells) for _, cells in table.rows())


@dataclass
class _DocumentSchema(Schema):
    """A header is needed, a cell may be a whole book, and no line is a comment."""

    wanted: Sequence[str] = ()

    separators = _SEPARATORS
    sample_lines = TITLE_LINES
    longest_row = longest_cell = LONGEST_LINE
    line_breaks = sys.maxsize
    prose = True

    def choose_separators(self, lines: list[Line]) -> Sequence[str]:
        return "\t,;|" if lines and "\t" in lines[0][1] else self.separators

    def is_remark(self, line: str) -> bool:
        return False

    def locate(
        self, sample: TableSample, separator: str, index: int, cells: list[str]
    ) -> list[int]:
        if not self._names_text(cells):
            return []
        if (
            len(cells) == 1
            and any(  # a title that is the word "Text"
                has_header(line)
                and any(self._names_text(split_cells(line, m)) for m in _SEPARATORS)
                for _, line in sample.lines[index:]
            )
        ):
            return []
        rows = sample.rows(separator)
        # A line above that is as wide is the real header, or a row of a table that has none.
        if count_filled(cells) in {count_filled(row) for _, row in rows[:index]} - {1}:
            self.check_without_header(sample, rows)
        return choose_fields(cells, self.wanted, sample.path, rows[index][0])

    def check_without_header(self, sample: TableSample, rows: list[Row]) -> None:
        ways = zip(*map(sample.rows, _SEPARATORS), strict=True)
        tabbed = "\t" in sample.lines[0][1]  # prose has commas of its own
        widest = (
            sample.rows("\t")
            if tabbed
            else [max(w, key=lambda row: count_filled(row[1])) for w in ways]
        )
        number, cells = next((row for row in widest if count_filled(row[1]) > 1), widest[0])
        cause = f"there is no column {(self.wanted or ['text'])[0]!r} among {listed(cells)}"
        advice = "Name the one with the text in --text-field, or add a header"
        raise line_error(sample.path, number, cause, advice, NoText)

    def pick(self, cells: list[str], layout: TableLayout) -> list[str]:
        if layout.width == 1:  # a lone column needs no quotes around its commas
            return [f"{layout.separator} ".join(cells)]
        if len(cells) <= max(layout.places) or any(cells[layout.width :]):
            raise RowError(
                f"the header has {layout.width} cells, but this row has {len(cells)}",
                f"Put double quotes around a cell that holds {layout.separator!r} or a line break",
            )
        return [cells[place] for place in layout.places]

    def _names_text(self, cells: list[str]) -> bool:
        return any(names_text(cell, self.wanted) for cell in cells)
