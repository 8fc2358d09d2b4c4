"""The one reader of the tables that users bring. Cells stay text, and skipped lines are counted.

A large block of regular rows is split as an array of bytes, with no Python object for a cell. Other
blocks are read line by line. A CSV library would drop the quotes of `"Weird Al" Yankovic`, let an
open quote swallow the file, and count rows where an error needs lines.
"""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from joiner.base.files import Line, TextBlock, line_error, shown
from joiner.base.strings import LINE_FEED, WIDE_SPACES, PackedStrings, utf8
from joiner.formats.tables.escaping import EXPORT_HEADER, may_have_guards, without_guards
from joiner.formats.tables.layout import Column as Column
from joiner.formats.tables.layout import (
    Row,
    RowError,
    Schema,
    ends_inside_quotes,
    find_layout,
    split_cells,
)
from joiner.formats.tables.sheets import ParquetBlock, SheetBlock, read_blocks

OnError = Callable[[int, RowError], None]  # is told a bad row's line, and what is wrong

BULK_LINES = 1_000  # the fewest in a block that is split whole


def read_table(path: Path, columns: Sequence[Column], *, encoding: str = "utf-8") -> Iterator[Row]:
    """Open a table that has no rules of its own, and return its rows."""
    return TableReader(path, read_blocks(path, encoding), Schema(columns)).rows()


class TableReader:
    """Gives cells in the order of the schema's columns, and holds one block of text at a time."""

    def __init__(self, path: Path, blocks: Iterable[TextBlock], schema: Schema) -> None:
        rest = iter(blocks)
        first = next(rest, TextBlock(1, ""))
        if isinstance(first, ParquetBlock):
            schema.header = True
        schema.sheet = isinstance(first, SheetBlock)
        self._sheet_name = first.name if isinstance(first, SheetBlock) else ""
        # No spreadsheet opens Parquet, so it has no guards, and prose is read as it was written.
        self._guarded = not ((isinstance(first, ParquetBlock)) or schema.prose)
        self._path, self._blocks, self._schema = path, chain([first], rest), schema
        self.skipped: Counter[str] = Counter()  # lines that are neither blank nor the header
        self._marks = ("#", schema.heading or "#")
        self._pending: deque[Line] = deque()
        sample = list(islice(self._following(), schema.sample_lines))
        self._pending.extendleft(reversed(sample))
        self.layout = find_layout(path, sample, schema)

    @property
    def headings(self) -> list[str]:
        """A column with no header goes by its number."""
        names = [cell or str(n) for n, cell in enumerate(self.layout.header or (), 1)]
        return [*names, *map(str, range(len(names) + 1, self.layout.width + 1))]

    def reading(self, first: Sequence[str]) -> dict[str, Any]:
        """Say what was decided, in plain values."""
        layout, columns, names = self.layout, self._schema.columns, self.headings
        return {
            "path": os.fsencode(shown(self._path)).decode(errors="replace"),
            **({"sheet": self._sheet_name} if self._sheet_name else {}),
            "header": layout.top if layout.header else None,
            "columns": {c.name: names[p] for c, p in zip(columns, layout.places, strict=True)},
            "unused": [name for place, name in enumerate(names) if place not in layout.places],
            "first": [cell[:100] for cell in first],
        }

    def rows(self, on_error: OnError | None = None) -> Iterator[Row]:
        """Yield each row with its line number."""
        for number, part in self.parts(on_error):
            if isinstance(part, list):
                yield number, part
            else:
                cells = [iter(part)] * len(self.layout.places)
                yield from enumerate(map(list, zip(*cells, strict=True)), number)

    def parts(
        self, on_error: OnError | None = None
    ) -> Iterator[tuple[int, list[str] | PackedStrings]]:
        """Yield single rows, and the cells of whole blocks. Bad rows may go to `on_error`."""
        yield from self._read_pending(on_error)
        for block in self._blocks:
            if (cells := self._parse_block(block.text)) is not None:
                yield block.line, cells
            else:
                self._hold(block)
                yield from self._read_pending(on_error)

    def _parse_block(self, text: str) -> PackedStrings | None:
        """Return the wanted cells, row after row, unless a line needs more than a split."""
        layout, width = self.layout, self.layout.width
        if layout.separator not in "\t|;," or "\r" in text:
            return None
        if self._guarded and may_have_guards(text):
            return None
        cells = _split_block(text, layout.separator, width, self._schema.longest_cell)
        if cells is None or any(cells.any_starts_with(m, np.s_[::width]) for m in {*self._marks}):
            return None
        if layout.header:  # it may be repeated
            place = min(layout.places)
            if cells.any_starts_with(f"{layout.header[place]}\n", np.s_[place::width]):
                return None
        if [*layout.places] != [*range(width)]:
            edges = (e.reshape(-1, width)[:, layout.places] for e in (cells.starts, cells.stops))
            cells = PackedStrings.cut(cells.codes, *map(np.ravel, edges))
        filled = (cells.stops > cells.starts).reshape(-1, len(layout.places))
        blank = [n for n, column in enumerate(self._schema.columns) if column.blank]
        if layout.header and len(blank) < len(layout.places):
            filled[:, blank] = True
        return cells if filled.all() else None

    def _without_guards(self, cells: list[str]) -> list[str]:
        restored = [*map(without_guards, cells)]
        if (self.layout.header or [])[: len(EXPORT_HEADER)] == EXPORT_HEADER:
            restored[0] = cells[0].removeprefix("'")
        return [*map(str.strip, restored)]

    def _read_pending(self, on_error: OnError | None) -> Iterator[Row]:
        layout, longest, marks = self.layout, self._schema.longest_cell, self._marks
        separator, header, width, top = layout.separator, layout.header, layout.width, layout.top
        in_order = [*layout.places] == [*range(width)]
        while self._pending:
            number, line = self._pending.popleft()
            plain = '"' not in line and "'" not in line
            if in_order and number > top and plain and len(line) <= longest:
                cells = split_cells(line, separator)
                whole = len(cells) == width and all(cells) and cells != header
                if whole and not cells[0].startswith(marks):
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
        schema, separator = self._schema, self.layout.separator
        self._check_length(len(line))
        cells = split_cells(line, separator)
        if number == self.layout.top or not any(cells):
            return None
        if number < self.layout.top or cells == self.layout.header:
            self.skipped[
                "lines above a header" if number < self.layout.top else "repeated headers"
            ] += 1
            return None
        if schema.heading and cells[0].startswith(schema.heading):
            return [" ".join(filter(None, cells))]
        if schema.is_remark(line):
            if not schema.comments and schema.could_be_row(cells, separator):
                advice = "Delete a comment, or put the first cell of a row in double quotes"
                raise RowError("this could be a comment or a row", advice)
            self.skipped["comment lines"] += 1
            return None
        if schema.comments and cells[0].startswith("#") and not schema.fits(cells):
            return None
        is_open = '"' in [cell[:1] for cell in cells] and ends_inside_quotes(line, separator)
        if is_open and schema.may_span(separator, self._peek()):
            cells = split_cells(self._close_quotes(line), separator)
        if self._guarded and ("'" in line or is_open):
            cells = self._without_guards(cells)
        if "\r" in line:  # a line break in a sheet's cell
            cells = [cell.replace("\r", "\n" if schema.prose else " ") for cell in cells]
        row = schema.pick(cells, self.layout)
        if max(map(len, row)) > schema.longest_cell:
            cause = f"a cell is over {schema.longest_cell:,} characters long"
            raise RowError(cause, "Shorten it, or check the file's separator")
        return row

    def _close_quotes(self, line: str) -> str:
        """Join the lines of a row that has line breaks in its cells."""
        lines, length, separator = [line], len(line), self.layout.separator
        for _, more in islice(self._following(), self._schema.line_breaks):
            lines.append(more)
            self._check_length(length := length + 1 + len(more))
            # The first lone quote must end the cell. Otherwise it opens a cell of another row.
            _, quote, after = more.replace('""', "").partition('"')
            if after.lstrip(" ")[:1] not in ("", separator):
                break
            if quote and not (after and ends_inside_quotes(f'"{more}', separator)):
                return ("\n" if self._schema.prose else " ").join(lines)
        if self._schema.prose and len(lines) == 1:  # with no line to swallow, it is text
            return line
        advice = 'Close it, or write a quote as "" inside a quoted cell'
        raise RowError("a quote is not closed", advice)

    def _check_length(self, length: int) -> None:
        if length > self._schema.longest_row:
            cause = f"this row is over {self._schema.longest_row:,} characters long"
            raise RowError(cause, "Give each row a line of its own, and close its quotes")

    def _hold(self, block: TextBlock) -> None:
        self._pending.extend(line for line in block.lines() if line[1].strip())

    def _peek(self) -> str:
        following = list(islice(self._following(), 1))
        self._pending.extendleft(following)
        return following[0][1] if following else ""

    def _following(self) -> Iterator[Line]:
        """Take the next lines that are not blank, from later blocks if need be."""
        while True:
            while self._pending:
                yield self._pending.popleft()
            if (block := next(self._blocks, None)) is None:
                return
            self._hold(block)


def _split_block(text: str, separator: str, width: int, longest: int) -> PackedStrings | None:
    """Return the trimmed cells, if each line is short, has `width`, and quotes only whole cells."""
    codes = np.frombuffer(utf8(text), np.uint8).copy()
    is_end = codes == LINE_FEED
    lines = np.count_nonzero(is_end)
    if lines < BULK_LINES or not is_end[-1]:
        return None
    is_end |= codes == ord(separator)
    if '"' in text:
        is_quote = codes == ord('"')
        marks = np.flatnonzero(is_end | is_quote)
        quoting = is_quote.take(marks)
        stops = marks.compress(~(quoting | np.logical_xor.accumulate(quoting)))
        quotes = marks.compress(quoting)
        opens, closes = quotes[::2], quotes[1::2]
        # Two quotes inside a cell look like a close and an open, side by side.
        is_end |= is_quote
        if len(quotes) % 2 or not (is_end.take(opens - 1) & is_end.take(closes + 1)).all():
            return None
    else:
        stops = np.flatnonzero(is_end)
    line_ends = stops[width - 1 :: width]
    if len(stops) != lines * width or (codes[line_ends] != LINE_FEED).any():
        return None
    if np.diff(line_ends, prepend=0).max() > longest:
        return None
    codes[stops] = LINE_FEED
    if '"' in text:
        is_quote[opens.compress(is_quote.take(opens - 1))] = False
        cells = PackedStrings(codes[~is_quote].tobytes())
    else:
        cells = PackedStrings(codes.tobytes())
        cells.stops = stops
    edges = np.minimum(cells.codes.take(cells.starts), cells.codes.take(cells.stops - 1))
    padded = (edges[cells.stops > cells.starts] <= ord(" ")).any()
    if padded or (not text.isascii() and any(space in text for space in WIDE_SPACES)):
        return PackedStrings.of([*map(str.strip, cells)])
    return cells
