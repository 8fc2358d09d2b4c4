"""The rows of a typed table, under the layout that the table reader chose for it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from joiner.base.files import line_error
from joiner.formats import arrow
from joiner.formats.tables import unknown_headers
from joiner.formats.tables.bulk import FEWEST_LINES
from joiner.formats.tables.cells import RowError
from joiner.formats.tables.columns import Column
from joiner.formats.tables.layout import Layout
from joiner.formats.tables.sniffer import Sample, Schema
from joiner.formats.tables.typed_cells import Cells, ListCell, RecordCell
from joiner.formats.tables.typed_tables import TypedTable

if TYPE_CHECKING:
    from joiner.formats.tables.reader import OnError, Part

# A batch has about this many characters, to judge by the first rows, since a row may be an article.
_BATCH_LENGTH = 4_000_000
_FEWEST_ROWS, _MOST_ROWS = 256, 1 << 17


def sample_of(path: Path, table: TypedTable, schema: Schema) -> Sample:
    """Return the first rows. Rows with no names may start with a header, as `csv.reader`'s do."""
    columns = [cells.decoded() for cells in table.sample(schema.prose)]
    numbered = enumerate(map(list, zip(*columns, strict=True)), table.first_line)
    rows = [row for row in numbered if any(row[1]) and not _opens_section(row[1], schema)]
    header, top = table.header, table.first_line - 1
    if header is None and rows and schema.header is not False:
        (number, first), below = rows[0], rows[1:]
        if (
            schema.header
            or schema.places_of_given(first)
            or len(schema.named_by(first, "\t")) > 1
            or (schema.any_headings and unknown_headers.heads_pairs(first, below))
        ):
            header, top, rows = first, number, below
    return Sample(path, schema, "\t", header, top, rows)


def _opens_section(cells: Sequence[str], schema: Schema) -> bool:
    return bool(schema.section_mark) and cells[0].startswith(schema.section_mark)


class TypedRows:
    """Reads `columns` from `places`. They are the layout's columns, and then its markers.

    `pick` takes the wanted cells from a whole row, or raises `RowError`.
    """

    def __init__(
        self,
        table: TypedTable,
        sample: Sample,
        layout: Layout,
        columns: Sequence[Column],
        places: Sequence[int],
        pick: Callable[[list[str]], list[str]],
        longest: int,
        skipped: Counter[str],
    ) -> None:
        self._table, self._sample, self._layout = table, sample, layout
        self._columns, self._places, self._pick = columns, places, pick
        self._longest, self._skipped = longest, skipped
        # Where there is no header, no column may be left out unseen.
        self._read = sorted({*places}) if sample.header else [*range(table.width)]

    def parts(self, on_error: "OnError | None") -> Iterator[tuple[int, "Part"]]:
        sample, line = self._sample, self._table.first_line
        if not self._read or not (sample.rows or sample.header):
            return
        length = sum(len(cells[place]) for _, cells in sample.rows for place in self._read)
        size = min(max(_BATCH_LENGTH * len(sample.rows) // (length + 1), _FEWEST_ROWS), _MOST_ROWS)
        for batch in self._table.batches(self._read, size, sample.schema.prose):
            count = len(batch[0].values if batch[0].indices is None else batch[0].indices)
            by_place = dict(zip(self._read, batch, strict=True))
            if count >= FEWEST_LINES and line > sample.top and self._is_regular(by_place):
                columns = [by_place[place].encoded() for place in self._places]
                yield line, arrow.batch_of(columns, [column.name for column in self._columns])
            else:
                yield from self._single_rows(batch, line, on_error)
            line += count

    def _is_regular(self, batch: dict[int, Cells]) -> bool:
        """Say whether each row gives one row as it stands, so that none need be looked at."""
        schema = self._sample.schema
        if schema.long_cells or schema.prose or schema.section_mark or {*self._places} != {*batch}:
            return False
        filled = [all(batch[place].values) for place in self._places]
        may_be_empty = [column.blank and self._sample.header for column in self._columns]
        return (
            any(filled)
            and all(map(any, zip(filled, may_be_empty, strict=True)))
            and all(cells.is_flat() for cells in batch.values())
            and self._are_short(batch.values())
        )

    def _are_short(self, batch: Iterable[Cells]) -> bool:
        return all(max(map(len, cells.values)) <= self._longest for cells in batch)

    def _single_rows(
        self, batch: list[Cells], line: int, on_error: "OnError | None"
    ) -> Iterator[tuple[int, list[str]]]:
        sample, schema = self._sample, self._sample.schema
        is_flat = all(cells.is_flat() for cells in batch)
        keeps_empty = schema.prose and all(column.blank for column in self._columns)
        if (
            keeps_empty
            and is_flat
            and sample.header
            and line > sample.top
            and self._are_short(batch)
        ):
            # Texts are many, and have nothing to check.
            columns = (batch[self._read.index(place)].decoded() for place in self._places)
            yield from enumerate(map(list, zip(*columns, strict=True)), line)
            return
        for number, read in enumerate(zip(*map(Cells.decoded, batch), strict=True), line):
            if number <= sample.top or not (keeps_empty or any(read)):
                continue
            if _opens_section(read, schema):
                yield number, [" ".join(filter(None, read))]
                continue
            cells = [""] * self._table.width
            for place, cell in zip(self._read, read, strict=True):
                cells[place] = cell
            try:
                for row in [cells] if is_flat else self._without_lists(cells):
                    picked = self._pick(row)
                    if max(map(len, picked)) > self._longest:
                        cause = f"a cell is over {self._longest:,} characters long"
                        raise RowError(cause, "Shorten it")
                    yield number, picked
            except RowError as error:
                if on_error is None:
                    raise line_error(sample.path, number, *error.args) from None
                on_error(number, error)

    def _without_lists(self, cells: list[str]) -> list[list[str]]:
        """Return a row for each item of a list. In running text, the items are its words."""
        lists = []
        optional = self._layout.places[len(self._layout.places) - self._layout.optional :]
        for column, place in zip(self._layout.columns, self._layout.places, strict=True):
            cell = cells[place] if place < len(cells) else ""
            if isinstance(cell, RecordCell) and place in optional:
                cells[place] = cell = ""
            if isinstance(cell, RecordCell):
                cause = f"the {column.name} is a struct, a map or a period"
                raise RowError(cause, "Give a column of strings or numbers in its place")
            if not isinstance(cell, ListCell):
                continue
            if self._sample.schema.prose:
                cells[place] = " ".join(cell.items)
            elif not cell.items and not column.blank:
                self._skipped["empty lists"] += 1
                return []
            elif self._layout.keeps_lists and column.blank:
                continue
            elif len(cell.items) > 1:
                lists.append((column.name, place, cell.items))
            else:
                cells[place] = "".join(cell.items)
        if len(lists) > 1:  # Their items could be meant in pairs, or each with each.
            cause = f"both the {lists[0][0]} and the {lists[1][0]} are lists"
            raise RowError(cause, "Give each item of one of them a row of its own")
        for _, place, items in lists:
            return [[*cells[:place], item, *cells[place + 1 :]] for item in items]
        return [cells]
