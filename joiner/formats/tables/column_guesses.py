"""Guess what the columns beside a head and a tail hold, for a suggested source."""

import re

from joiner.formats.tables.cells import Row, are_numbers, cells_at
from joiner.formats.tables.columns import plain_heading
from joiner.formats.tables.exports import DIRECTIONS
from joiner.formats.tables.source_checks import NO_TEXT

_NAME_ENDING = re.compile(r"(?:name|label|title|symbol)$")


def kind_of(heading: str) -> str:
    """Return `drug` for the heading `Drug ID`."""
    return plain_heading(heading).removesuffix("id")


def name_place(header: list[str], rows: list[Row], ids: int, free: list[int]) -> int | None:
    """Return which of the `free` columns names the column `ids`, as `Drug name` does `Drug ID`."""
    for place in free:
        if _NAME_ENDING.sub("", plain_heading(header[place])) == kind_of(header[ids]) != "":
            return place
    beside = ids + 1
    if beside in free and _NAME_ENDING.search(plain_heading(header[beside])):
        pairs = _pairs(rows, ids, beside)
        return beside if len(set(pairs)) == len(dict(pairs)) else None
    return None


def names_by_id(rows: list[Row], ids: int, names: int) -> dict[str, str]:
    return {key: name for key, name in _pairs(rows, ids, names) if key and name not in NO_TEXT}


def category_places(header: list[str], rows: list[Row], free: list[int]) -> list[int]:
    """Return the `free` columns in which a few words recur, as relations or statuses do."""
    places = []
    for place in free:
        cells = cells_at(rows, place)
        values = {*map(str.casefold, cells)}
        are_words = not ("" in values or are_numbers(values) or values <= DIRECTIONS)
        is_name = plain_heading(header[place]).endswith("name")
        if are_words and not is_name and 2 * len(values) <= len(cells):
            places.append(place)
    return places


def _pairs(rows: list[Row], first: int, second: int) -> list[tuple[str, str]]:
    return [(cells[first], cells[second]) for _, cells in rows if max(first, second) < len(cells)]
