"""Tables of triples: which columns are read, by the header or by the user's options."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, line_error, shown
from joiner.config.dataset_settings import TableOptions
from joiner.config.sources import Source
from joiner.formats import arrow
from joiner.formats.graphs.statements import Statements, Triples, record_batch, triple_batches
from joiner.formats.tables.cells import (
    SPACES,
    Row,
    RowError,
    cells_at,
    count_filled,
    listed,
)
from joiner.formats.tables.columns import (
    HEAD,
    LABEL,
    NEGATED,
    RELATION,
    TAIL,
    TRIPLE,
    Column,
    find_columns,
)
from joiner.formats.tables.described import described_batches
from joiner.formats.tables.exports import DIRECTIONS, ONLY_RELATION
from joiner.formats.tables.layout import Layout, in_order, refuse_partial_header
from joiner.formats.tables.match_review import is_match_review, read_match_review
from joiner.formats.tables.reader import Part, TableReader
from joiner.formats.tables.readings import open_table
from joiner.formats.tables.review import review_batches, review_layout, starts_with_header
from joiner.formats.tables.sniffer import Sample, Schema, first_full_row
from joiner.formats.tables.suggestion import TABLE_OPTIONS, unclear_table
from joiner.formats.tables.triple_checks import ONLY_TRUTHS, evidence_against_order
from joiner.formats.tables.truth import (
    Marker,
    are_flags,
    are_labels,
    find_markers,
    is_labelled_false,
    is_negated,
)
from joiner.formats.tables.typed_tables import partitions
from joiner.formats.tables.unknown_headers import may_head_triples
from joiner.formats.tables.wide import wide_batches, wide_layout

FALSE_ROWS = "rows labelled false"  # that are left out, and not stored as false facts

_ROLES = {"head", "relation", "tail"}
_OTHER_LAYOUTS = ". --columns, --header and --wide read other layouts"
_NAME_THEM = "Say what each column is, as in --columns head,tail,relation or head,tail,-"
_NAME_LABEL = (
    "Say what each column is, as in --columns head,tail,label, "
    "or head,tail,negated if true marks the false rows"
)
_OR_WIDE = "or pass --wide if a row is one thing"


def triple_table(
    path: Path,
    blocks: Iterable[TextBlock],
    options: TableOptions,
    relations: set[str],
    source: Source,
    language: str,
    beside_others: bool = False,
) -> Iterator[Statements]:
    """Yield a table's triples, and then how it was read.

    `relations` gathers those in the first batch of each of the graph's tables. A table that starts
    with a relation from an earlier one needs no check of its columns. For `beside_others`, see
    `review_layout`.
    """
    rest = iter(blocks)
    first = [*islice(rest, 1)]
    blocks, review = chain(first, rest), None
    is_undescribed = source.is_plain and not (options.columns or options.wide)
    if first and is_match_review(first[0], may_be_bare=is_undescribed):
        yield read_match_review(path, blocks)
        return
    if first and starts_with_header(first[0].text):
        options = TableOptions()  # They describe the user's own tables, and not those we wrote.

    def usual_layout(sample: Sample) -> Layout:
        nonlocal review
        is_ours = not (options.columns or options.wide) or _overrides_options(sample, options)
        review = review_layout(sample, beside_others) if is_ours else None
        with _suggesting(sample):
            return review or _layout(sample, options)

    table, reading = open_table(path, blocks, source, language, _schema(options), usual_layout)
    if reading:
        yield from described_batches(table, reading, all_false=_in_false_partition(path))
    elif review:
        yield from review_batches(table)
    else:
        with _suggesting(table.sample):
            yield from _usual_batches(table, options, relations)


@contextmanager
def _suggesting(sample: Sample) -> Iterator[None]:
    """Add a suggested source to an error that asks about the columns."""
    try:
        yield
    except JoinerError as error:
        if sample.rows and any(option in str(error) for option in TABLE_OPTIONS):
            raise unclear_table(error, sample) from None
        raise


def _usual_batches(
    table: TableReader, options: TableOptions, relations: set[str]
) -> Iterator[Statements]:
    path, header = table.sample.path, table.sample.header
    if options.wide and header and not _overrides_options(table.sample, options):
        yield from wide_batches(table, _true_rows(table))
        return
    has_relations = RELATION in table.layout.columns
    false: list[Triples] = []
    all_false = _in_false_partition(path)

    def true_parts() -> Iterator[Triples]:
        for part, is_false in table.marked_parts():
            triples = part if has_relations else _with_relation(part)
            if is_false or all_false:
                false.append(triples)
            else:
                yield triples

    first: Sequence[str] = []
    for batch in triple_batches(true_parts()):
        if not first:
            triples = batch.flat_triples()
            first = triples[:3]
            if first[1] not in relations or not has_relations:
                _check(table, triples)
            relations.update(triples[1::3])
        yield batch
    yield from (replace(batch, are_false=True) for batch in triple_batches(false))
    yield Statements(dropped=table.skipped, tables=[table.summary(first)])


def _with_relation(edges: Part) -> Triples:
    if isinstance(edges, list):
        return [edges[0], ONLY_RELATION, edges[1]]
    relations = arrow.column_of(np.zeros(len(edges), np.int32), [ONLY_RELATION])
    return record_batch([edges["head"], relations, edges["tail"]])


def _true_rows(table: TableReader) -> Iterator[list[str]]:
    for _, cells, is_false in table.marked_rows():
        if is_false:
            table.skipped[FALSE_ROWS] += 1
        else:
            yield cells


def _in_false_partition(path: Path) -> bool:
    """Say whether a folder such as `label=0` marks a whole file, of any format, as false."""
    headings, cells = [*partitions(path)], [*partitions(path).values()]
    markers = find_markers(headings, [(1, cells)], range(len(cells)))
    try:
        return any(marker.is_false(cells[marker.place]) for marker in markers)
    except RowError as error:
        cause, advice = error.args
        raise JoinerError(f"{path}: in its folder's name, {cause}.\n{advice}.") from None


def _check(table: TableReader, triples: Sequence[str]) -> None:
    """Stop if the first triples suggest an unknown header, or columns in another order."""
    sample, schema = table.sample, table.sample.schema
    headless = sample.header is None and schema.header is None
    if headless and may_head_triples(triples, table.layout.columns):
        raise JoinerError(
            f"{shown(sample.path)}: the first row, {listed(triples[:3])}, looks like a header.\n"
            f"Pass --header if it is one and --no-header if it is a fact, {_OR_WIDE}."
        )
    assumed = not (schema.any_width or find_columns(sample.header or (), TRIPLE))
    if assumed and (evidence := evidence_against_order(triples)):
        advice = _NAME_LABEL if evidence.endswith(ONLY_TRUTHS) else _NAME_THEM
        raise JoinerError(
            f"{shown(sample.path)} may not be rows of head, relation, tail: {evidence}.\n"
            f"{advice} (head,relation,tail if it is), {_OR_WIDE}."
        )


def _schema(options: TableOptions) -> Schema:
    if not (options.columns or options.wide):
        return Schema(TRIPLE, header=options.header, advice=_OTHER_LAYOUTS)
    # --columns lists either roles, or numbers, or headings of the table.
    given = {name.casefold() for name in options.columns}
    marked_edges = given in ({"head", "tail", LABEL.name}, {"head", "tail", NEGATED.name})
    are_roles = (given >= _ROLES or marked_edges) and not options.wide
    return Schema(
        [Column(column.name, exact=True) for column in TRIPLE],  # see `_overrides_options`
        given_headings=() if are_roles or all(map(str.isdecimal, given)) else options.columns,
        header=options.wide or options.header,
        any_width=True,
        advice=_OTHER_LAYOUTS,
    )


def _layout(sample: Sample, options: TableOptions) -> Layout:
    if not (options.columns or options.wide):
        named = find_columns(sample.header or (), TRIPLE)
        return _refusing_flags(sample, _by_header(sample)) if named else _in_order(sample)
    return (
        _by_header(sample) if _overrides_options(sample, options) else _by_options(sample, options)
    )


def _overrides_options(sample: Sample, options: TableOptions) -> bool:
    """The options apply to all of a graph's files, but not to one headed head, relation, tail."""
    header, given = sample.header or [], options.columns
    if not set(map(str.lower, header)) >= _ROLES or sample.schema.places_of_given(header):
        return False
    numbers = [int(name) - 1 for name in given[:3] if name.isdecimal()]
    return find_columns(header, TRIPLE) not in (numbers, find_columns(given, TRIPLE))


def _in_order(sample: Sample) -> Layout:
    if not sample.header and sample.separator != SPACES:
        number, cells = first_full_row(sample.rows)
        if number > sample.rows[0][0] and count_filled(cells) > len(TRIPLE):
            cause = f"the cells {listed(cells)} are not a head, a relation and a tail"
            raise line_error(sample.path, number, cause, f"Choose three with --columns, {_OR_WIDE}")
    return in_order(sample, TRIPLE)


def _by_header(sample: Sample) -> Layout:
    """A column headed `type` or `label` is the relation, unless its cells show that it is not."""
    header, rows = sample.header or [], sample.rows
    label = LABEL.place_in(header)
    has_labels = label is not None and are_labels(cells_at(rows, label))
    words = [
        "" if (has_labels and place == label) or set() < _values(rows, place) <= DIRECTIONS else c
        for place, c in enumerate(header)
    ]
    if not (places := find_columns(words, TRIPLE)):
        cause = f"none of {listed(header)} holds relations"
        raise sample.error(cause, _NAME_LABEL if has_labels else _NAME_THEM)
    return _with_markers(sample, TRIPLE, places, len(header))


def _refusing_flags(sample: Sample, layout: Layout) -> Layout:
    """Stop at an unknown column of true and false, since it may say which rows are facts."""
    used = {*layout.places, *(marker.place for marker in layout.markers)}
    for place, heading in enumerate(sample.header or ()):
        if place not in used and are_flags(cells_at(sample.rows, place)):
            chosen = ",".join(str(place + 1) for place in layout.places)
            roles = dict(zip([*layout.places, place], [*TRIPLE, NEGATED], strict=True))
            negating = (roles[p].name if p in roles else "-" for p in range(max(roles) + 1))
            raise sample.error(
                f"the column {heading[:40]!r} holds true and false, so some rows may be false",
                f"Pass --columns {chosen},{place + 1} to keep the rows where it is true, "
                f"--columns={','.join(negating)} to keep those where it is false, "
                f"or --columns {chosen} to keep all",
            )
    return layout


def _by_options(sample: Sample, options: TableOptions) -> Layout:
    given, header = options.columns, sample.header or []
    if given and all(map(str.isdecimal, given)):
        places = [int(name) - 1 for name in given]
    else:
        places = sample.schema.places_of_given(header)
    if options.wide:
        if layout := wide_layout(sample, places if given else None):
            return layout
        advice = "It needs a header, with the thing's column and one for each relation"
    else:
        by_count = {2: (HEAD, TAIL), 3: TRIPLE}.get(len(places), (*TRIPLE, LABEL))
        columns, places = (by_count, places) if places else _roles(given, sample.rows)
        rows = [header] * bool(header) + [cells for _, cells in sample.rows]
        width = Counter(map(len, rows)).most_common(1)[0][0]
        if len(places) == len(columns) and max(places) < width:
            if not header:
                refuse_partial_header(sample, columns)
            layout = _with_markers(sample, columns, places, len(header) or width)
            return layout if header else replace(layout, width=width)
        advice = "Give the header's names, or the numbers, of the head, relation and tail"
    option = f"--columns {','.join(given)}" if given else "--wide"
    number, cells = (sample.top, header) if header else first_full_row(sample.rows)
    raise line_error(
        sample.path, number, f"{option} does not fit the cells {listed(cells)}", advice
    )


def _roles(given: Sequence[str], rows: list[Row]) -> tuple[Sequence[Column], list[int]]:
    """Return the columns that a list such as `head,-,tail,label` stands for, and their places."""
    choices = [(*TRIPLE, NEGATED), (*TRIPLE, LABEL), TRIPLE, (HEAD, TAIL, NEGATED), (HEAD, TAIL)]
    # In a list of edges, `label` is the relation unless it holds true and false.
    label = LABEL.place_in(given)
    if label is not None and are_labels(cells_at(rows, label)):
        choices.insert(2, (HEAD, TAIL, LABEL))
    found = ((columns, find_columns(given, columns)) for columns in choices)
    return next((choice for choice in found if choice[1]), (TRIPLE, []))


def _with_markers(
    sample: Sample, columns: Sequence[Column], places: list[int], width: int
) -> Layout:
    """Add the columns that mark false rows, whether or not --columns names them."""
    header, rows = sample.header or [], sample.rows
    markers = find_markers(header, rows, [place for place in range(width) if place not in places])
    if columns[-1] not in (LABEL, NEGATED):
        return Layout(columns, places, markers)
    *places, last = places
    if columns[-1] is NEGATED:
        markers.append(Marker(last, is_negated))
    else:  # the fourth of --columns 1,2,3,4 is a label, unless its heading says otherwise
        markers += find_markers(header, rows, [last]) or [Marker(last, is_labelled_false)]
    return Layout(columns[:-1], places, markers)


def _values(rows: list[Row], place: int) -> set[str]:
    return {*map(str.lower, cells_at(rows, place))} - {""}
