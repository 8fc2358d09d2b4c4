"""Tables of triples: which columns are read, by the header or by the user's options."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, line_error, shown
from joiner.config.dataset_settings import TableOptions
from joiner.formats.records import listed
from joiner.formats.statements import Statements, triple_batches
from joiner.formats.table import TableReader
from joiner.formats.table_layout import (
    SPACES,
    TITLE_LINES,
    Column,
    Row,
    Schema,
    TableLayout,
    TableSample,
    count_filled,
    find_columns,
    header_row,
)
from joiner.formats.triple_evidence import (
    are_numbers,
    are_truths,
    doubt_about_columns,
    starts_with_header,
    truth_of,
)
from joiner.formats.wide import wide_batches, wide_columns

TRIPLE = HEAD, RELATION, TAIL = (
    Column("head", "subject subj sub source src from start entity1 node1 h s"),
    Column("relation", "predicate pred relationship rel property edge type label r p"),
    Column("tail", "object obj target dst destination to end entity2 node2 t o"),
)
LABEL = Column("label", "truth istrue gold holds correct positive ispositive")
ONLY_RELATION = "related_to"  # of a list of edges

_ROLES = {"head", "relation", "tail"}
_DIRECTIONS = {"directed", "undirected", "mutual"}  # Gephi's column Type
_NAME_THEM = "Say what each column is, as in --columns head,tail,relation or head,tail,-"
_OR_WIDE = "or pass --wide if a row is one thing"


def triple_table(
    path: Path, blocks: Iterable[TextBlock], options: TableOptions, relations: set[str]
) -> Iterator[Statements]:
    """`relations` gathers those that the graph's tables start with, which vouch for later ones."""
    schema = _TripleSchema(TRIPLE, header=options.header, options=options)
    table = TableReader(path, blocks, schema)
    if schema.wide:
        yield from wide_batches(table, schema.columns)
        return
    if schema.columns != TRIPLE:
        rows = _true_triples(path, table, schema.columns)
    else:
        rows = (part for _, part in table.parts())
    first: Sequence[str] = []
    for batch in triple_batches(rows):
        if not first:
            first = batch.triples[:3]
            if first[1] not in relations or RELATION not in schema.columns:
                schema.check(path, table.layout, batch.triples)
            relations.update(batch.triples[1::3])
        yield batch
    yield Statements(dropped=table.skipped, tables=[table.reading(first)])


def _heads_triples(headings: list[str]) -> bool:
    words = {heading.casefold() for heading in headings}
    if len(headings) == len(TRIPLE) and ("relationship" in words or find_columns(headings, TRIPLE)):
        return True
    return bool(words & {"relation", "predicate"})


def _true_triples(
    path: Path, table: TableReader, columns: Sequence[Column]
) -> Iterator[Sequence[str]]:
    related, labelled = RELATION in columns, LABEL in columns
    for number, cells in table.rows():
        holds = truth_of(cells[-1]) if labelled else True
        if holds is None:
            cause = f"the label {cells[-1][:40]!r} is not 1 or 0, true or false, yes or no"
            raise line_error(path, number, cause, "Correct it, or leave it out with --columns")
        if holds:
            yield cells[:3] if related else (cells[0], ONLY_RELATION, cells[1])
        else:
            table.skipped["rows labelled false"] += 1


@dataclass
class _TripleSchema(Schema):
    options: TableOptions = field(default_factory=TableOptions)
    wide: bool = False
    named: bool = False  # whether a header or the user said which column is which
    middles: set[str] = field(default_factory=set)

    other_advice = ". --columns, --header and --wide read other layouts"

    @property
    def _told(self) -> bool:
        return bool(self.options.columns or self.options.wide)

    def suits(self, rows: list[list[str]]) -> bool:
        if not self._told or not rows:
            return super().suits(rows)
        return 2 * max(Counter(map(len, rows)).values()) > len(rows)

    def choose_columns(self, sample: TableSample, separator: str) -> Sequence[Column]:
        rows = (cells for _, cells in sample.rows(separator))
        self.middles = {cells[1] for cells in rows if len(cells) == 3 and cells[0] != "#"}
        return self.columns

    def could_be_row(self, cells: list[str], separator: str) -> bool:
        return self.fits(cells) and (separator != SPACES or cells[1] in self.middles)

    def locate(
        self, sample: TableSample, separator: str, index: int, cells: list[str]
    ) -> list[int]:
        if self._told and not self._needs_no_option(cells):
            return []
        if not super().locate(sample, separator, index, cells):
            return []
        (number, _), *rows = sample.rows(separator)[index:]
        rows = [row for row in rows if row[1] != cells and not row[1][0].startswith("# ")]
        values = [_values(rows, place) for place in range(len(cells))]
        no_relations = [p for p, found in enumerate(values) if found and found <= _DIRECTIONS]
        no_relations += [p for p in find_columns(cells, [LABEL]) if _mostly_truths(rows, p)]
        words = ["" if place in no_relations else cell for place, cell in enumerate(cells)]
        if not (places := find_columns(words, TRIPLE)):
            cause = f"none of {listed(cells)} holds relations"
            raise line_error(sample.path, number, cause, _NAME_THEM)
        places = self._with_label(places, cells, rows)
        for place, (cell, found) in enumerate(zip(cells, values, strict=True)):
            # Ones alone may be weights, and 0 and 1 the numbers of two rows.
            flags = not are_numbers(found) or (len(found) > 1 and len(rows) > 2)
            if place not in places and are_truths(found) and flags and not self._told:
                chosen = ",".join(str(place + 1) for place in places[:3])
                cause = f"the column {cell[:40]!r} holds true and false, so some rows may be false"
                advice = f"Pass --columns {chosen},{place + 1} to keep the true ones, or {chosen}"
                raise line_error(sample.path, number, cause, f"{advice} to keep all")
        return places

    def lay_out(
        self, sample: TableSample, separator: str, rows: list[Row], top: int
    ) -> TableLayout:
        if not self._told:
            number, cells = header_row(rows)
            if number > rows[0][0] and separator != SPACES and count_filled(cells) > len(TRIPLE):
                cause = f"the cells {listed(cells)} are not a head, a relation and a tail"
                advice = f"Choose three with --columns, {_OR_WIDE}"
                raise line_error(sample.path, number, cause, advice)
            return super().lay_out(sample, separator, rows, top)
        by_name = [row for row in rows[:TITLE_LINES] if self._chosen(row[1])]
        number, header = by_name[0] if by_name and self.header is not False else header_row(rows)
        below = [row for row in rows if row[0] > number]
        given, places = self.options.columns, self._chosen(header)
        if given and all(map(str.isdecimal, given)):
            places = [int(name) - 1 for name in given]
        elif places and self.header is not False:
            self.header = True
        else:
            places = []
        if self.options.wide and (places or not given):
            places = places or [place for place, cell in enumerate(header) if cell]
            if len(places) > 1 and all(place < len(header) and header[place] for place in places):
                headings = [header[place] for place in places]
                if not given and _heads_triples(headings):
                    cause = f"{listed(headings)} looks like a header of triples, not one for --wide"
                    advice = "Head its columns head, relation, tail, or rename that of relations"
                    raise line_error(sample.path, number, cause, f"{advice} to read it wide")
                self.wide, self.columns = True, wide_columns(HEAD, headings)
                return TableLayout(separator, places, header, number)
            places = []
        if self.header is None:
            self.header = bool(find_columns(header, (HEAD, TAIL))) or None
        if places:
            self.columns = {2: (HEAD, TAIL), 3: TRIPLE}.get(len(places), (*TRIPLE, LABEL))
            if self.header and len(places) == 3:
                places = self._with_label(places, header, below)
        elif not self.options.wide:
            for self.columns in (*TRIPLE, LABEL), TRIPLE, (HEAD, TAIL):
                if places := find_columns(given, self.columns):
                    break
        width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
        if len(places) != len(self.columns) or max(places) >= width:
            option = f"--columns {','.join(given)}" if given else "--wide"
            cause = f"{option} does not fit the cells {listed(header)}"
            advice = "Give the header's names, or the numbers, of the head, relation and tail"
            if self.options.wide:
                advice = "It needs a header, with the thing's column and one for each relation"
            raise line_error(sample.path, number, cause, advice)
        self.named = True
        if self.header:
            return TableLayout(separator, places, header, number)
        if self.header is None:
            self.check_without_header(sample, rows)
        return TableLayout(separator, places, None, top, cells=width)

    def check(self, path: Path, layout: TableLayout, triples: Sequence[str]) -> None:
        """Stop where the first triples speak against what was assumed."""
        if layout.header is None and self.header is None and self._has_header(triples):
            raise JoinerError(
                f"{shown(path)}: the first row, {listed(triples[:3])}, looks like a header.\n"
                f"Pass --header if it is one and --no-header if it is a fact, {_OR_WIDE}."
            )
        if not self.named and (doubt := doubt_about_columns(triples)):
            raise JoinerError(
                f"{shown(path)} may not be rows of head, relation, tail: {doubt}.\n"
                f"{_NAME_THEM} (head,relation,tail if it is), {_OR_WIDE}."
            )

    def _has_header(self, triples: Sequence[str]) -> bool:
        if RELATION in self.columns:
            return starts_with_header(triples)
        # With one relation, a first row of new entities is odd only where all others recur.
        ends = [cell for place, cell in enumerate(triples) if place % 3 != 1]
        once = {cell for cell, count in Counter(ends).items() if count == 1}
        return len(ends) > 4 and (
            once == set(ends[:2]) or (are_numbers(ends[2:]) and not are_numbers(ends[:2]))
        )

    def _needs_no_option(self, header: list[str]) -> bool:
        """The options are for all of a graph's files, and some of those may be laid out plainly."""
        if not set(map(str.lower, header)) >= _ROLES or self._chosen(header):
            return False
        given, places = self.options.columns, find_columns(header, TRIPLE)
        numbers = [int(name) - 1 for name in given[:3] if name.isdecimal()]
        return places not in (numbers, find_columns(given, TRIPLE))

    def _chosen(self, cells: list[str]) -> list[int]:
        """Return the places of the cells that --columns names, unless it lists roles."""
        given, words = [n.casefold() for n in self.options.columns], [c.casefold() for c in cells]
        if (set(given) >= _ROLES and not self.options.wide) or all(map(str.isdecimal, given)):
            return []
        return [*map(words.index, given)] if all(n and n in words for n in given) else []

    def _with_label(self, places: list[int], header: list[str], rows: list[Row]) -> list[int]:
        others = ["" if place in places else cell for place, cell in enumerate(header)]
        label = [p for p in find_columns(others, [LABEL]) if _mostly_truths(rows, p)]
        self.named, self.columns = True, (*TRIPLE, LABEL) if label else TRIPLE
        return places + label


def _mostly_truths(rows: list[Row], place: int) -> bool:
    """A stray word among them is then an error, and does not make facts of the false rows."""
    cells = [row[place] for _, row in rows if any(row[place : place + 1])]
    return 2 * sum(truth_of(cell) is not None for cell in cells) >= max(len(cells), 1)


def _values(rows: list[Row], place: int) -> set[str]:
    return {cells[place].lower() for _, cells in rows if place < len(cells)} - {""}
