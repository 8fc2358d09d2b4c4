"""Suggest a `[[source]]` for a table whose columns are unclear."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from joiner.base.errors import JoinerError
from joiner.base.in_memory import InMemory
from joiner.config.sources import UNDECIDED, Source
from joiner.formats.tables.cells import Row, are_numbers, cells_at
from joiner.formats.tables.columns import HEAD, RELATION, TAIL, find_columns, plain_heading
from joiner.formats.tables.exports import DIRECTIONS, ONLY_RELATION, export_reading
from joiner.formats.tables.sniffer import Sample, first_full_row
from joiner.formats.tables.truth import are_flags, find_markers
from joiner.formats.tables.unknown_headers import may_head_triples, names_some

_HEADING = re.compile(r"#?[^\W\d][\w .()-]{0,40}")


class UnclearTable(JoinerError):
    """The user must say how to read a table. `keys` are the lines of a source to start from."""

    keys: Sequence[str] = ()

    def suggest(self, option: str, path: Path) -> None:
        """Add the source as a note, which the command line and a traceback both show."""
        if isinstance(path, InMemory):  # a source names a file
            return
        advice = "# Or check this, save it in the current folder, and pass it to --config."
        lines = [advice, "[[source]]", f"{option} = {_toml(str(path))}", *self.keys]
        self.add_note("\n".join(lines))


def unclear_table(error: JoinerError, sample: Sample) -> UnclearTable:
    unclear = UnclearTable(*error.args)
    unclear.keys = _keys(sample)
    return unclear


def _keys(sample: Sample) -> list[str]:
    if reading := export_reading(sample, "en"):  # the header gives its columns
        known = reading.source
        relation = f"relation = {_toml(sample.path.name.partition('.')[0])}"
        keys = [] if known.relation or "relation" in known.columns else [relation]
        unknown = flags_of_export(sample, known)
        return [*keys, _undecided(unknown)] if unknown else keys
    header, rows = header_and_rows(sample)
    width = len(header) or Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    columns = {place: cells_at(rows, place) for place in range(width) if any(cells_at(rows, place))}
    marked = {marker.place for marker in find_markers(header, rows, [*columns])}
    flags = [p for p in columns if p not in marked and are_flags(columns[p])]
    roles = _roles(header, {p: c for p, c in columns.items() if p not in [*marked, *flags]})

    def called(place: int) -> str | int:
        is_named = header and header[place] and header.count(header[place]) == 1
        return header[place] if is_named and not sample.commented else place + 1

    chosen = {role: called(place) if place >= 0 else UNDECIDED for role, place in roles.items()}
    pairs = ", ".join(f"{role} = {_toml(column)}" for role, column in chosen.items())
    keys = [f"columns = {{ {pairs} }}  # or others, by heading or by number"]
    if "relation" not in roles:
        keys.append(f"relation = {_toml(ONLY_RELATION)}")
    if not any(isinstance(column, str) for column in chosen.values()) and not sample.commented:
        keys.append(f"header = {_toml(bool(header))}")
    if flags:
        keys.append(_undecided([str(called(place)) for place in flags]))
    elif header and not find_columns(header, (HEAD, TAIL)):
        keys.append("# If each row is one thing, with a column for each relation, use wide = true.")
    return keys


def _undecided(headings: list[str]) -> str:
    pairs = ", ".join(f"{_toml(heading)} = {_toml(UNDECIDED)}" for heading in headings)
    return f"false = {{ {pairs} }}  # true or false, as the false rows have, or [] for none"


def flags_of_export(sample: Sample, known: Source) -> list[str]:
    """Return the headings of the unknown columns that hold true and false in the rows of edges."""
    if "head" not in known.columns:
        return []
    header, head = sample.header or [], int(known.columns["head"]) - 1
    rows = [row for row in sample.rows if any(row[1][head : head + 1])]
    unused = [place for place in range(len(header)) if place + 1 not in known.columns.values()]
    marked = {marker.place for marker in find_markers(header, rows, unused)}
    return [header[p] for p in unused if p not in marked and are_flags(cells_at(rows, p))]


def header_and_rows(sample: Sample) -> tuple[list[str], list[Row]]:
    """Return the header, or a first row that looks like one, and the rows below it."""
    if sample.header:
        return sample.header, sample.rows
    number, first = first_full_row(sample.rows)
    below = [row for row in sample.rows if row[0] > number]
    cells = [cell for _, row in below for cell in row]
    if len(first) == 3 and len(cells) == 3 * len(below):
        is_header = may_head_triples([*first, *cells], [HEAD, RELATION, TAIL])
    else:
        is_header = all(map(_HEADING.fullmatch, filter(None, first))) and not {*first} & {
            *cells
        } - {""}
    if below and (is_header or names_some(first, below, [HEAD, RELATION, TAIL])):
        return first, below
    return [], [(number, first), *below]


def _roles(header: list[str], columns: dict[int, list[str]]) -> dict[str, int]:
    """Guess the places of the head and the tail, and of the relation if a column holds it."""
    words = [heading if place in columns else "" for place, heading in enumerate(header)]
    for place, cells in columns.items():
        if words and {*map(str.casefold, cells)} <= DIRECTIONS:
            words[place] = ""
    relation = RELATION.place_in(words)
    ids = [place for place, word in enumerate(words) if plain_heading(word).endswith("id")]
    ids = [place for place in ids if plain_heading(words[place]) != "id" and place != relation]
    if not (ends := find_columns(words, (HEAD, TAIL)) or ids[: 2 * (len(ids) > 1)]):
        # Numbers after the first two columns are weights, as are fractions anywhere.
        places = [
            place
            for rank, (place, cells) in enumerate(columns.items())
            if not (are_numbers(cells) and (rank > 1 or not all(map(str.isdecimal, cells))))
        ][:3]
        if relation is None and len(places) == 3:
            relation = min([places[1], *places], key=lambda place: len({*columns[place]}))
        ends = [place for place in places if place != relation] + [-1, -1]
    return {
        "head": ends[0],
        **({} if relation is None else {"relation": relation}),
        "tail": ends[1],
    }


def _toml(value: str | int) -> str:
    """JSON's strings, numbers and booleans are TOML's too."""
    return json.dumps(value, ensure_ascii=False)
