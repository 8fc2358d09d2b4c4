"""Tables of triples: which columns are read, by the header or by the user's options."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, line_error, shown
from joiner.config.dataset_settings import TableOptions
from joiner.formats.graphs.statements import Statements, triple_batches
from joiner.formats.tables.layout import (
    SPACES,
    TITLE_LINES,
    Column,
    Row,
    RowError,
    TableLayout,
    TableSample,
    count_filled,
    find_columns,
    header_row,
)
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import partitions
from joiner.formats.tables.triple_checks import (
    ONLY_TRUTHS,
    are_numbers,
    doubt_about_columns,
    starts_with_header,
)
from joiner.formats.tables.truth import (
    LABEL,
    MARKER,
    NEGATED,
    MarkedSchema,
    Marker,
    are_labels,
    are_truths,
    cells_at,
    find_markers,
    heads_negations,
    heads_truths,
    is_labelled_false,
    is_negated,
)
from joiner.formats.tables.wide import wide_batches, wide_columns
from joiner.formats.text.records import listed

TRIPLE = HEAD, RELATION, TAIL = (
    Column("head", "subject subj sub source src from start entity1 node1 h s"),
    Column("relation", "predicate pred relationship rel property edge type label r p"),
    Column("tail", "object obj target dst destination to end entity2 node2 t o"),
)
ONLY_RELATION = "related_to"  # of a list of edges

_ROLES = {"head", "relation", "tail"}
_FALSE_ROWS = "rows labelled false"
_DIRECTIONS = {"directed", "undirected", "mutual"}  # Gephi's column Type
_NAME_THEM = "Say what each column is, as in --columns head,tail,relation or head,tail,-"
_NAME_LABEL = (
    "Say what each column is, as in --columns head,tail,label, "
    "or head,tail,negated if true marks the false rows"
)
_OR_WIDE = "or pass --wide if a row is one thing"


def triple_table(
    path: Path, blocks: Iterable[TextBlock], options: TableOptions, relations: set[str]
) -> Iterator[Statements]:
    """`relations` gathers those that the graph's tables start with, which vouch for later ones."""
    schema = _TripleSchema(TRIPLE, header=options.header, options=options)
    table = TableReader(path, blocks, schema)
    if schema.wide:
        batches = wide_batches(table, schema.unmarked, _true_rows(path, table, schema))
    else:
        batches = _triples(path, table, schema, relations)
    for batch in batches:
        for reading in batch.tables if schema.markers else ():
            del reading["columns"][MARKER.name]
            reading["markers"] = [table.headings[marker.place] for marker in schema.markers]
            if labels := [m.place for m in schema.markers if m.is_false is is_labelled_false]:
                reading["columns"][LABEL.name] = table.headings[labels[0]]
        yield batch


def _triples(
    path: Path, table: TableReader, schema: "_TripleSchema", relations: set[str]
) -> Iterator[Statements]:
    rows: Iterable[Sequence[str]]
    if _in_false_partition(path):
        rows = ()
        table.skipped[_FALSE_ROWS] += sum(1 for _ in table.rows())
    elif RELATION not in schema.columns:
        rows = ((head, ONLY_RELATION, tail) for head, tail in _true_rows(path, table, schema))
    elif schema.markers:
        rows = _true_rows(path, table, schema)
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


def _in_false_partition(path: Path) -> bool:
    """Say whether a folder such as `label=0` marks a whole file, of any format, as false."""
    headings, cells = [*partitions(path)], [*partitions(path).values()]
    markers = find_markers(headings, [(1, cells)], range(len(cells)))
    try:
        return any(marker.is_false(cells[marker.place]) for marker in markers)
    except RowError as error:
        cause, advice = error.args
        raise JoinerError(f"{path}: in its folder's name, {cause}.\n{advice}.") from None


def _heads_triples(headings: list[str]) -> bool:
    words = {heading.casefold() for heading in headings}
    if len(headings) == len(TRIPLE) and ("relationship" in words or find_columns(headings, TRIPLE)):
        return True
    return bool(words & {"relation", "predicate"})


def _true_rows(path: Path, table: TableReader, schema: MarkedSchema) -> Iterator[list[str]]:
    width = len(schema.unmarked)
    for number, cells in table.rows():
        if schema.is_marked_false(path, number, cells):
            table.skipped[_FALSE_ROWS] += 1
        else:
            yield cells[:width]


@dataclass
class _TripleSchema(MarkedSchema):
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
        labels = [p for p in find_columns(cells, [LABEL]) if are_labels(cells_at(rows, p))]
        no_relations += labels
        words = ["" if place in no_relations else cell for place, cell in enumerate(cells)]
        if not (places := find_columns(words, TRIPLE)):
            cause = f"none of {listed(cells)} holds relations"
            raise line_error(sample.path, number, cause, _NAME_LABEL if labels else _NAME_THEM)
        self.named, places = True, self._mark(places, cells, rows)
        for place, (cell, found) in enumerate(zip(cells, values, strict=True)):
            # Ones alone may be weights, and 0 and 1 the numbers of two rows.
            flags = not are_numbers(found) or (len(found) > 1 and len(rows) > 2)
            if place not in places and are_truths(found) and flags and not self._told:
                chosen = ",".join(str(place + 1) for place in places[:3])
                cause = f"the column {cell[:40]!r} holds true and false, so some rows may be false"
                roles = dict(zip([*places[:3], place], [*TRIPLE, NEGATED], strict=True))
                negating = (roles[p].name if p in roles else "-" for p in range(max(roles) + 1))
                advice = (
                    f"Pass --columns {chosen},{place + 1} to keep the rows where it is true, "
                    f"--columns={','.join(negating)} to keep those where it is false, "
                    f"or --columns {chosen} to keep all"
                )
                raise line_error(sample.path, number, cause, advice)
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
                # A label or a frequency may describe a thing. Only a statement can be negated.
                if any(map(heads_negations, header)):
                    places = self.with_markers(
                        places, find_markers(header, below, range(len(header)))
                    )
                return TableLayout(separator, places, header, number)
            places = []
        if self.header is None:
            marked = any(heads_truths(cell, cells_at(below, p)) for p, cell in enumerate(header))
            self.header = marked or bool(find_columns(header, (HEAD, TAIL))) or None
        if places:
            self.columns = {2: (HEAD, TAIL), 3: TRIPLE}.get(len(places), (*TRIPLE, LABEL))
        elif not self.options.wide:
            self.columns, places = _roles(given, below)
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
            return TableLayout(separator, self._mark(places, header, below), header, number)
        if self.header is None:
            self.check_without_header(sample, rows)
        places = self._mark(places, [""] * width, rows)
        return TableLayout(separator, places, None, top, cells=width)

    def check(self, path: Path, layout: TableLayout, triples: Sequence[str]) -> None:
        """Stop where the first triples speak against what was assumed."""
        if layout.header is None and self.header is None and self._has_header(triples):
            raise JoinerError(
                f"{shown(path)}: the first row, {listed(triples[:3])}, looks like a header.\n"
                f"Pass --header if it is one and --no-header if it is a fact, {_OR_WIDE}."
            )
        if not self.named and (doubt := doubt_about_columns(triples)):
            advice = _NAME_LABEL if doubt.endswith(ONLY_TRUTHS) else _NAME_THEM
            raise JoinerError(
                f"{shown(path)} may not be rows of head, relation, tail: {doubt}.\n"
                f"{advice} (head,relation,tail if it is), {_OR_WIDE}."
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
        marked_edges = set(given) in ({"head", "tail", LABEL.name}, {"head", "tail", NEGATED.name})
        are_roles = (set(given) >= _ROLES or marked_edges) and not self.options.wide
        if are_roles or all(map(str.isdecimal, given)):
            return []
        return [*map(words.index, given)] if all(n and n in words for n in given) else []

    def _mark(self, places: list[int], header: list[str], rows: list[Row]) -> list[int]:
        """Add the columns that mark false rows, whether or not --columns names them."""
        markers = find_markers(header, rows, [p for p in range(len(header)) if p not in places])
        if self.columns[-1] in (LABEL, NEGATED):
            *places, last = places
            # The fourth of --columns 1,2,3,4 is a label, unless its heading says otherwise.
            headed = find_markers(header, rows, [last]) or [Marker(last, is_labelled_false)]
            markers += [Marker(last, is_negated)] if NEGATED in self.columns else headed
        return self.with_markers(places, markers)


def _roles(given: Sequence[str], rows: list[Row]) -> tuple[Sequence[Column], list[int]]:
    """Return the columns that a list such as `head,-,tail,label` stands for, and their places."""
    choices = [(*TRIPLE, NEGATED), (*TRIPLE, LABEL), TRIPLE, (HEAD, TAIL, NEGATED), (HEAD, TAIL)]
    # In a list of edges, `label` is the relation unless it holds true and false.
    if any(are_labels(cells_at(rows, place)) for place in find_columns(given, [LABEL])):
        choices.insert(2, (HEAD, TAIL, LABEL))
    found = ((columns, find_columns(given, columns)) for columns in choices)
    return next((choice for choice in found if choice[1]), (TRIPLE, []))


def _values(rows: list[Row], place: int) -> set[str]:
    return {*map(str.lower, cells_at(rows, place))} - {""}
