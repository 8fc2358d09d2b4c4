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
from joiner.formats.tables.column_guesses import category_places, kind_of, name_place, names_by_id
from joiner.formats.tables.columns import HEAD, RELATION, TAIL, find_columns, plain_heading
from joiner.formats.tables.exports import DIRECTIONS, ONLY_RELATION, export_reading
from joiner.formats.tables.sniffer import Sample, first_full_row
from joiner.formats.tables.source_checks import differently_named
from joiner.formats.tables.truth import are_flags, find_markers, truth_of
from joiner.formats.tables.unknown_headers import may_head_triples, names_some

TABLE_OPTIONS = ("--columns", "--header", "--wide")  # each applies to all of a graph's tables

USUALLY_FILLED = 0.9  # the share of the rows in which a part of the fact has a value

_HEADING = re.compile(r"#?[^\W\d][\w .()-]{0,40}")
_OF_RELATION = re.compile(r"[\W_](?:relation|predicate)$", re.IGNORECASE)  # as in "drug_relation"


class UnclearTable(JoinerError):
    """The user must say how to read a table. `keys` are the lines of a source to start from."""

    keys: Sequence[str] = ()

    def suggest(self, option: str, path: Path, *, has_others: bool) -> None:
        """Add the source as a note, which the command line and a traceback both show.

        If the graph has other files, an option that suits this one may not suit them.
        """
        if isinstance(path, InMemory):  # a source names a file
            return
        advice = "# Or check this, save it in the current folder, and pass it to --config."
        if has_others and any(name in str(self) for name in TABLE_OPTIONS):
            cause, _, usual = str(self).rpartition("\n")
            self.args = (
                f"{cause}\nGive this file the source below, since options apply to every table. "
                f"Only if all have the same layout: {usual}",
            )
            advice = "# Check this, save it in the current folder, and add --config to the command."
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
        cells = {h: cells_at(sample.rows, (sample.header or []).index(h)) for h in unknown}
        return [*keys, _undecided(cells)] if unknown else keys
    header, rows = header_and_rows(sample)
    width = len(header) or Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    columns = {place: cells_at(rows, place) for place in range(width) if any(cells_at(rows, place))}
    marked = {marker.place for marker in find_markers(header, rows, [*columns])}
    flags = [p for p in columns if p not in marked and are_flags(columns[p])]
    plain = {p: c for p, c in columns.items() if p not in [*marked, *flags]}
    roles = _roles(header, plain)
    categories: list[int] = []
    if has_ends := bool(header) and min(roles.values()) >= 0:
        roles, categories = _with_other_columns(header, rows, roles, [*plain])

    def called(place: int) -> str | int:
        is_named = header and header[place] and header.count(header[place]) == 1
        return header[place] if is_named and not sample.commented else place + 1

    chosen = {role: called(place) if place >= 0 else UNDECIDED for role, place in roles.items()}
    pairs = ", ".join(f"{role} = {_toml(column)}" for role, column in chosen.items())
    keys = [f"columns = {{ {pairs} }}  # or others, by heading or by number"]
    if "relation" not in roles:
        keys.append(f"relation = {_toml(ONLY_RELATION)}")
    elif roles["relation"] < 0:
        choices = " or ".join(_toml(called(place)) for place in categories)
        keys.append(f"# The relation may be in {choices}. If not, remove it from columns, and add:")
        keys.append(f"# relation = {_toml(ONLY_RELATION)}")
    if has_ends:
        keys += _prefix(header, rows, roles)
    if categories and "relation" in roles and roles["relation"] >= 0:
        heading, value = str(called(categories[0])), columns[categories[0]][0]
        keys.append(f"# where = {{ {_toml(heading)} = {_toml(value)} }}  # to read only such rows")
    if not any(isinstance(column, str) for column in chosen.values()) and not sample.commented:
        keys.append(f"header = {_toml(bool(header))}")
    if flags:
        keys.append(_undecided({str(called(place)): columns[place] for place in flags}))
    elif header and not find_columns(header, (HEAD, TAIL)):
        keys.append("# If each row is one thing, with a column for each relation, use wide = true.")
    return keys


def _with_other_columns(
    header: list[str], rows: list[Row], roles: dict[str, int], places: list[int]
) -> tuple[dict[str, int], list[int]]:
    """Add the columns of names and of the relation, whose place is -1 if the user must choose.

    Also return the unused columns that sort the rows into a few categories.
    """
    roles, (head, tail) = dict(roles), (roles["head"], roles["tail"])
    free = [place for place in places if place not in roles.values()]
    for end in "head", "tail":
        if (place := name_place(header, rows, roles[end], free)) is not None:
            roles[f"{end}_name"] = place
            free.remove(place)
    categories = category_places(header, rows, free)
    varied = [place for place in categories if len({*cells_at(rows, place)}) > 1]
    if "relation" not in roles:
        # A heading such as "Drug class" is about one end, and not about the pair.
        kinds = tuple(filter(None, (kind_of(header[head]), kind_of(header[tail]))))
        of_pair = [p for p in categories if not plain_heading(header[p]).startswith(kinds)]
        if len(between := [place for place in of_pair if head < place < tail]) == 1:
            roles["relation"] = between[0]
        elif choices := [place for place in of_pair if place in varied]:
            return roles | {"relation": -1}, choices
    return roles, [place for place in varied if place not in roles.values()]


def _prefix(header: list[str], rows: list[Row], roles: dict[str, int]) -> list[str]:
    """Keep drug 1 apart from disease 1. Only names can show that manager 1 is employee 1."""
    ends = roles["head"], roles["tail"]
    kinds = [kind_of(header[place]) for place in ends]
    if not all(kinds) or kinds[0] == kinds[1]:
        kinds = ["head", "tail"]
    head, tail = (_toml(f"{kind}:") for kind in kinds)
    if "head_name" in roles and "tail_name" in roles:
        heads, tails = (names_by_id(rows, roles[e], roles[f"{e}_name"]) for e in ("head", "tail"))
        if differently_named(heads, tails):
            return [f"prefix = {{ head = {head}, tail = {tail} }}  # since they share ids"]
        if heads.keys() & tails.keys():
            return []
    numbered = all(are_numbers(filter(None, cells_at(rows, place))) for place in ends)
    if not numbered or find_columns(header, (HEAD, TAIL)):
        return []
    return [
        f"prefix = {{ head = {_toml(UNDECIDED)}, tail = {_toml(UNDECIDED)} }}  "
        f'# {head} and {tail} if head 1 is not tail 1, or "" for both if it is'
    ]


def _undecided(flags: dict[str, list[str]]) -> str:
    """Ask which value marks a false row, in each of these columns of true and false."""
    pairs = ", ".join(f"{_toml(heading)} = {_toml(UNDECIDED)}" for heading in flags)
    values = "; ".join(
        f"{_spelling(True, cells)} or {_spelling(False, cells)}" for cells in flags.values()
    )
    return f"false = {{ {pairs} }}  # {values}, as the false rows have, or [] for none"


def _spelling(truth: bool, cells: list[str]) -> str:
    """Return a column's own word for true or false, or TOML's if it has none or several."""
    words = {cell.casefold(): cell for cell in cells if truth_of(cell) is truth}
    return _toml(words.popitem()[1] if len(words) == 1 else truth)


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
    if relation is None:
        relation = next((p for p, word in enumerate(words) if _OF_RELATION.search(word)), None)
    ids = [place for place, word in enumerate(words) if plain_heading(word).endswith("id")]
    ids = [place for place in ids if plain_heading(words[place]) != "id" and place != relation]
    if not (ends := find_columns(words, (HEAD, TAIL)) or ids[: 2 * (len(ids) > 1)]):
        # Numbers after the first two columns are weights, as are fractions anywhere.
        places = [
            place
            for rank, (place, cells) in enumerate(columns.items())
            if not (are_numbers(cells) and (rank > 1 or not all(map(str.isdecimal, cells))))
        ]
        # A column that many rows leave empty holds notes. Reading it would drop those rows.
        filled = {place: sum(map(bool, columns[place])) for place in places}
        most = max(filled.values(), default=0)
        places = [place for place in places if filled[place] >= USUALLY_FILLED * most][:3]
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
