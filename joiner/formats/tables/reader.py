"""The one reader of the tables that users bring. Cells stay text, and skipped lines are counted.

Large blocks of regular rows are split by Arrow. The first block, and any block with a comment, an
error or another irregular line, is read line by line. Both ways give the same rows.
Parquet and data in memory have no text to split, and `typed_rows` takes their cells.
"""

import math
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from joiner.base.files import LONGEST_LINE, Line, TextBlock, line_error, shown
from joiner.formats import arrow
from joiner.formats.tables.bulk import split_block
from joiner.formats.tables.cells import (
    DELIMITERS,
    LONGEST_CELL,
    LONGEST_ROW,
    SEPARATORS,
    SPACES,
    Row,
    RowError,
    count_filled,
    ends_inside_quotes,
    split_cells,
    written_cells,
)
from joiner.formats.tables.columns import RELATION, Column
from joiner.formats.tables.escaping import EXPORT_HEADER, may_have_guards, without_guards
from joiner.formats.tables.layout import Layout, by_header, names_of
from joiner.formats.tables.sheets import SheetBlock, read_blocks
from joiner.formats.tables.sniffer import (
    MOST_PREAMBLE_LINES,
    SAMPLE_LINES,
    Sample,
    Schema,
    is_preamble,
    sniff,
)
from joiner.formats.tables.typed_rows import TypedRows, sample_of
from joiner.formats.tables.typed_tables import TypedBlock

if TYPE_CHECKING:
    import pyarrow

# A single row, or many as a record batch of dictionary-encoded strings.
Part: TypeAlias = "list[str] | pyarrow.RecordBatch"
OnError = Callable[[int, RowError], None]  # is given a bad row's line, and what is wrong with it

MOST_LINE_BREAKS = 100  # in a quoted cell, so that an unclosed quote is reported near its line
_MARKER = Column("marker", blank=True)


def read_table(path: Path, columns: Sequence[Column], *, encoding: str = "utf-8") -> Iterator[Row]:
    """Return the rows of a table that has just these columns."""
    return TableReader(path, read_blocks(path, encoding), Schema(columns)).rows()


class TableReader:
    """Reads a table that `schema` describes, and holds one block of its text at a time.

    `choose_layout` says which cells are which columns, once the separator and the header are known.
    A row has a cell for each of the layout's columns, and then one for each of its markers.
    """

    def __init__(
        self,
        path: Path,
        blocks: Iterable[TextBlock],
        schema: Schema,
        choose_layout: Callable[[Sample], Layout] = by_header,
    ) -> None:
        rest = iter(blocks)
        first = next(rest, TextBlock(1, ""))
        self._typed = typed = first.table if isinstance(first, TypedBlock) else None
        self._schema = schema = replace(schema, header=True) if typed and typed.header else schema
        self._sheet = first.name if isinstance(first, SheetBlock) else None
        self._guarded = not schema.prose  # Prose is read as it was written.
        self._path, self._blocks = path, chain([first], rest)
        self._pending: deque[Line] = deque()
        self._written: deque[Line] = deque()  # for `verbatim`: the same lines, and the blank ones
        self._remark_starts = ("#", schema.section_mark or "#")
        self._longest_row = LONGEST_LINE if schema.long_cells else LONGEST_ROW
        self._longest_cell = LONGEST_LINE if schema.long_cells else LONGEST_CELL
        self.skipped: Counter[str] = Counter()  # lines that are neither blank nor the header

        lines = list(islice(self._following(), SAMPLE_LINES))
        # A long preamble must leave room for the header and some rows.
        while SAMPLE_LINES <= len(lines) < MOST_PREAMBLE_LINES and is_preamble(
            lines[-SAMPLE_LINES // 2]
        ):
            if not (more := list(islice(self._following(), SAMPLE_LINES))):
                break
            lines += more
        self._pending.extendleft(reversed(lines))
        self.sample = sample = (
            sample_of(path, typed, schema) if typed else sniff(path, lines, schema)
        )
        empty = not (sample.header or sample.rows)
        self.layout = layout = by_header(sample) if empty else choose_layout(sample)
        self._columns = [*layout.columns, *[_MARKER] * len(layout.markers)]
        self._places = [*layout.places, *(marker.place for marker in layout.markers)]
        self._width = max(len(sample.header or ()), max(self._places) + 1, layout.width)
        self._has_prose = any(column.prose for column in layout.columns)

    def summary(self, first: Sequence[str]) -> dict[str, Any]:
        """Say how the table was read, for the user to check. `first` is the first row's result."""
        header, layout = self.sample.header or [], self.layout
        padded = header + [""] * (self._width - len(header))
        names = [cell or str(number) for number, cell in enumerate(padded, 1)]
        columns = {c.name: names[p] for c, p in zip(layout.columns, layout.places, strict=True)}
        if labels := [marker.place for marker in layout.markers if marker.is_label]:
            columns["label"] = names[labels[0]]
        return {
            "path": os.fsencode(shown(self._path)).decode(errors="replace"),
            **({"sheet": self._sheet} if self._sheet else {}),
            "header": max(self.sample.top, 1) if header else None,
            "columns": columns,
            "unused": [name for place, name in enumerate(names) if place not in self._places],
            "first": [cell[:100] for cell in first],
            **({"markers": [names[m.place] for m in layout.markers]} if layout.markers else {}),
        }

    def rows(self, on_error: OnError | None = None) -> Iterator[Row]:
        """Yield each row with its line number. Bad rows go to `on_error`, if it is given."""
        return chain.from_iterable(starmap(_rows_of, self.parts(on_error)))

    def marked_rows(self) -> Iterator[tuple[int, list[str], bool]]:
        """Yield each row's line, its cells without the markers, and whether it is marked false."""
        return ((number, *self._judge(number, cells)) for number, cells in self.rows())

    def marked_parts(self) -> Iterator[tuple[Part, bool]]:
        """Yield rows and record batches without the markers, and whether each is marked false."""
        count, markers = len(self.layout.columns), self.layout.markers
        for number, part in self.parts():
            if not markers:
                yield part, False
            elif isinstance(part, list):
                yield self._judge(number, part)
            else:
                marks = zip(part.columns[count:], markers, strict=True)
                try:
                    false = np.any([arrow.matches(cells, m.is_false) for cells, m in marks], axis=0)
                except RowError:  # going row by row finds the line to report
                    yield from starmap(self._judge, _rows_of(number, part))
                    continue
                for is_false in np.unique(false).tolist():
                    yield arrow.filtered(part.select(range(count)), false == is_false), is_false

    def _judge(self, number: int, cells: list[str]) -> tuple[list[str], bool]:
        count = len(self.layout.columns)
        try:
            for marker, cell in zip(self.layout.markers, cells[count:], strict=True):
                if marker.is_false(cell):
                    return cells[:count], True
        except RowError as error:
            raise line_error(self._path, number, *error.args) from None
        return cells[:count], False

    def parts(self, on_error: OnError | None = None) -> Iterator[tuple[int, Part]]:
        """Yield single rows and record batches, in the file's order, each with its first line."""
        if self._typed:
            wanted = self.layout, self._columns, self._places, self._pick, self._longest_cell
            yield from TypedRows(self._typed, self.sample, *wanted, self.skipped).parts(on_error)
        yield from self._read_pending(on_error)
        for block in self._blocks:
            if (batch := self._as_batch(block.text)) is not None:
                yield block.line, batch
            else:
                self._hold(block)
                yield from self._read_pending(on_error)

    def _as_batch(self, text: str) -> "pyarrow.RecordBatch | None":
        """Return a block's rows, unless one of its lines needs more than splitting and trimming."""
        separator, header, places = self.sample.separator, self.sample.header, self._places
        # Long cells are few and all different, so Arrow would save nothing.
        if separator not in DELIMITERS or self._schema.long_cells:
            return None
        if self._guarded and may_have_guards(text):
            return None
        split = split_block(text, separator, self._width, [0, *places], self._longest_cell)
        if split is None:
            return None
        may_be_empty = {p for c, p in zip(self._columns, places, strict=True) if c.blank and header}
        if may_be_empty >= {*places}:  # then only a filled cell shows that a row is not empty
            may_be_empty.remove(places[0])
        has_remarks = any(start in text for start in self._remark_starts)
        for place, column in split.items():
            written = arrow.distinct_of(column)
            cells = [*map(str.strip, written)]
            if (
                (place in places and place not in may_be_empty and not all(cells))
                or (header and place == min(places) and header[place] in cells)
                or (has_remarks and place == 0 and any(map(self._may_be_remark, cells)))
            ):
                return None
            if cells != written:
                split[place] = arrow.column_of(arrow.indices_of(column), cells)
        return arrow.batch_of([split[place] for place in places], [c.name for c in self._columns])

    def _may_be_remark(self, first_cell: str) -> bool:
        return first_cell.startswith(self._remark_starts)

    def _read_pending(self, on_error: OnError | None) -> Iterator[Row]:
        separator, header, top = self.sample.separator, self.sample.header, self.sample.top
        width, longest, remark_starts = self._width, self._longest_cell, self._remark_starts
        in_order = self._places == [*range(width)] and not self._schema.verbatim
        while self._pending:
            number, line = self._pending.popleft()
            # Most lines are ordinary, and this shortcut gives what `_read_row` would.
            unquoted = '"' not in line and "'" not in line
            if in_order and number > top and unquoted and len(line) <= longest:
                cells = split_cells(line, separator)
                whole = len(cells) == width and all(cells) and cells != header
                if whole and not cells[0].startswith(remark_starts):
                    yield number, cells
                    continue
            try:
                if row := self._read_row(number, line):
                    yield number, row
            except RowError as error:
                if on_error is None:
                    raise line_error(self._path, number, *error.args) from None
                on_error(number, error)

    def _read_row(self, number: int, line: str) -> list[str] | None:
        """Return the wanted cells of a line, or None if it holds no data."""
        schema, sample, separator = self._schema, self.sample, self.sample.separator
        self._check_length(len(line))
        cells = split_cells(line, separator)
        if number == sample.top or not any(cells):
            return None
        if number < sample.top or cells == sample.header:
            self.skipped["lines above a header" if number < sample.top else "repeated headers"] += 1
            return None
        if schema.section_mark and cells[0].startswith(schema.section_mark):
            return [" ".join(filter(None, cells))]
        if schema.is_remark(line):
            if not schema.comments and self._could_be_row(cells):
                advice = "Delete a comment, or put the first cell of a row in double quotes"
                raise RowError("this could be a comment or a row", advice)
            self.skipped["comment lines"] += 1
            return None
        if schema.comments and cells[0].startswith("#") and not self._fits(cells):
            return None
        is_open = '"' in [cell[:1] for cell in cells] and ends_inside_quotes(line, separator)
        if is_open and self._may_span_lines():
            cells = split_cells(self._close_quotes(line), separator)
        if self._guarded and ("'" in line or is_open):
            cells = self._without_guards(cells)
        if "\r" in line:  # this is how a line break in a sheet's cell arrives
            cells = [cell.replace("\r", "\n" if schema.prose else " ") for cell in cells]
        if schema.verbatim and not self._sheet:
            cells = self._as_written(number, cells)
        row = self._pick(cells)
        if max(map(len, row)) > self._longest_cell:
            cause = f"a cell is over {self._longest_cell:,} characters long"
            raise RowError(cause, "Shorten it, or check the file's separator")
        return row

    def _as_written(self, number: int, cells: list[str]) -> list[str]:
        """Give back to the cells of a row the white space that reading it dropped."""
        stop, lines = self._pending[0][0] if self._pending else math.inf, []
        while self._written and self._written[0][0] < stop:
            if (line := self._written.popleft())[0] >= number:
                lines.append(line[1])
        written = written_cells("\n".join(lines).rstrip(), self.sample.separator)
        if self._width == 1 and len(written) > 1:  # a lone column with commas and no quotes
            return [self.sample.separator.join(written)]
        pairs = zip(cells, chain(written, repeat("")), strict=False)
        return [own if own.split() == cell.split() else cell for cell, own in pairs]

    def _fits(self, cells: list[str]) -> bool:
        """Say whether a line has as many filled cells as a row."""
        wanted = len(self.layout.columns)
        if self._schema.lenient:
            return count_filled(cells) >= min(2, wanted)
        return wanted <= count_filled(cells) <= len(self._columns)

    def _could_be_row(self, comment: list[str]) -> bool:
        if self.sample.separator != SPACES or not self._fits(comment):
            return self._fits(comment)
        # Between spaces, any short comment fits. It looks like a triple only around a relation.
        relations = {cells[1] for _, cells in self.sample.rows if len(cells) == 3}
        return RELATION in self.layout.columns and comment[1] in relations

    def _pick(self, cells: list[str]) -> list[str]:
        """Return a row's cells in the order of the columns, or raise `RowError`."""
        places, width, layout, schema = self._places, self._width, self.layout, self._schema
        separator = self.sample.separator
        spaced = separator == SPACES
        if schema.prose and width == 1:  # a lone column needs no quotes around its commas
            return [f"{separator} ".join(cells)]
        if spaced and self._columns[-1].free_text and places[-1] == width - 1:
            cells[width - 1 :] = [" ".join(cells[width - 1 :])] if len(cells) >= width else []
        may_be_short = layout.optional and len(cells) > max(places[: -layout.optional])
        if not spaced and (schema.lenient or layout.markers or may_be_short):
            cells += [""] * (width - len(cells))  # editors trim the empty cells that end a line
        if layout.empty_places is not None and self._fits(cells):
            filled = [place for place, cell in enumerate(cells) if cell]
            if holes := set(range(filled[-1])) - {*filled, *layout.empty_places}:
                cause = f"cell {min(holes) + 1} is empty, and there is one too many after it"
                raise RowError(cause, "Fill it in and delete the extra cell, or close the gap")
            return [cells[place] for place in filled]
        # Between spaces an empty cell leaves no trace, so a short row may have shifted.
        if len(cells) < (width if spaced else max(places) + 1) or any(cells[width:]):
            raise self._wrong_width(len(cells))
        for column, place in zip(self._columns, places, strict=True):
            if not cells[place] and not column.blank:
                advice = "" if self.sample.header else schema.advice
                raise RowError(
                    f"the {column.name} is empty", f"Fill it in, or delete the row{advice}"
                )
        return [cells[place] for place in places]

    def _wrong_width(self, found: int) -> RowError:
        separator, names = self.sample.separator, names_of(self._columns)
        wanted = f"{self._width} cells" + f" ({names})" * (self._width == len(self._places))
        is_text = self._sheet is None and not self._typed
        if is_text:
            wanted += f" separated by {SEPARATORS.get(separator, repr(separator))}"
        if self._schema.prose:
            advice = f"Put double quotes around a cell that holds {separator!r} or a line break"
        elif separator == SPACES and found > self._width and is_text:
            advice = "Separate cells with tabs, or put double quotes around a cell with spaces"
        elif self.sample.header or self._schema.lenient:
            advice = "Correct the row"
        else:
            advice = f"Correct the row, or add a header: {names}{self._schema.advice}"
        return RowError(f"expected {wanted}, but found {found}", advice)

    def _without_guards(self, cells: list[str]) -> list[str]:
        restored = [*map(without_guards, cells)]
        if (self.sample.header or [])[: len(EXPORT_HEADER)] == EXPORT_HEADER:
            restored[0] = cells[0].removeprefix("'")
        return [*map(str.strip, restored)]

    def _may_span_lines(self) -> bool:
        """Say whether a quote that is open at the end of a line goes on to the next."""
        separator = self.sample.separator
        if self._schema.prose or separator not in ("\t", SPACES):
            return True
        # Files with tabs or spaces are seldom quoted, and a name may start with a quote.
        if separator == SPACES or not self._has_prose:
            return False
        # Prose may open a quote and never close it. The next line is then a row, with a tab.
        following = list(islice(self._following(), 1))
        self._pending.extendleft(following)
        return any("\t" not in line.replace('""', "").partition('"')[0] for _, line in following)

    def _close_quotes(self, line: str) -> str:
        """Join the lines of a row that has line breaks in its cells."""
        lines, length, separator, schema = [line], len(line), self.sample.separator, self._schema
        most = None if schema.long_cells else MOST_LINE_BREAKS
        if schema.lenient and not self._has_prose:  # a bad query must not swallow the next ones
            most = 0
        for _, more in islice(self._following(), most):
            lines.append(more)
            self._check_length(length := length + 1 + len(more))
            # The first lone quote must end the cell. Otherwise it opens a cell of another row.
            _, quote, after = more.replace('""', "").partition('"')
            if after.lstrip(" ")[:1] not in ("", separator):
                break
            if quote and not (after and ends_inside_quotes(f'"{more}', separator)):
                return ("\n" if schema.prose else " ").join(lines)
        if schema.prose and len(lines) == 1:  # on the last line, an open quote is just text
            return line
        advice = 'Close it, or write a quote as "" inside a quoted cell'
        raise RowError("a quote is not closed", advice)

    def _check_length(self, length: int) -> None:
        if length > self._longest_row:
            cause = f"this row is over {self._longest_row:,} characters long"
            raise RowError(cause, "Give each row a line of its own, and close its quotes")

    def _hold(self, block: TextBlock) -> None:
        if self._schema.verbatim and not self._sheet:
            self._written.extend(block.lines())
            block = block._replace(text=block.text.replace("\r\n", "\n"))
        self._pending.extend(line for line in block.lines() if line[1].strip())

    def _following(self) -> Iterator[Line]:
        """Take the next lines that are not blank, from later blocks if need be."""
        while True:
            while self._pending:
                yield self._pending.popleft()
            if (block := next(self._blocks, None)) is None:
                return
            self._hold(block)


def _rows_of(number: int, part: Part) -> Iterable[Row]:
    if isinstance(part, list):
        return [(number, part)]
    return enumerate(map(list, zip(*map(arrow.decode, part.columns), strict=True)), number)
