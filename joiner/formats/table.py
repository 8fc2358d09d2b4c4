"""The one reader of the tables that users bring. Cells stay text, and skipped lines are counted.

pyarrow parses each large block of regular rows. Other blocks are read line by line, since it would
drop the quotes of `"Weird Al" Yankovic`, let an open quote swallow the file, and count rows where
an error needs lines. So is the first block: a small table never pays for the import.
"""

import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from joiner.base.files import (
    HeadedBlock,
    Line,
    SheetBlock,
    TextBlock,
    line_error,
    read_blocks,
    shown,
)
from joiner.formats.table_layout import Column as Column
from joiner.formats.table_layout import (
    Row,
    RowError,
    Schema,
    ends_inside_quotes,
    find_layout,
    split_cells,
)

if TYPE_CHECKING:
    import pyarrow

OnError = Callable[[int, RowError], None]  # is told a bad row's line, and what is wrong

BULK_LINES = 5_000  # the fewest in a block that pyarrow is given

_WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))  # what `str.strip` strips


def read_table(path: Path, columns: Sequence[Column], *, encoding: str = "utf-8") -> Iterator[Row]:
    """Open a table that has no rules of its own, and return its rows."""
    return TableReader(path, read_blocks(path, encoding), Schema(columns)).rows()


@dataclass
class ColumnBatch:
    """Rows on consecutive lines, as an array of strings for each column."""

    columns: list["pyarrow.ChunkedArray"]

    def __iter__(self) -> Iterator[str]:
        """Return the cells, row after row."""
        count = len(self.columns)
        cells = [""] * (count * len(self.columns[0]))
        for place, column in enumerate(self.columns):
            cells[place::count] = column.to_pylist()
        return iter(cells)


class TableReader:
    """Gives cells in the order of the schema's columns, and holds one block of text at a time."""

    def __init__(self, path: Path, blocks: Iterable[TextBlock], schema: Schema) -> None:
        rest = iter(blocks)
        first = next(rest, TextBlock(1, ""))
        if isinstance(first, HeadedBlock):
            schema.header = True
        schema.sheet = isinstance(first, SheetBlock)
        self._path, self._blocks, self._schema = path, chain([first], rest), schema
        self.skipped: Counter[str] = Counter()  # lines that are neither blank nor the header
        self._marks = ("#", schema.heading or "#")
        self._pending: deque[Line] = deque()
        sample = list(islice(self._following(), schema.sample_lines))
        self._pending.extendleft(reversed(sample))
        self.layout = find_layout(path, sample, schema)

    def reading(self, first: Sequence[str]) -> dict[str, Any]:
        """Say what was decided, in plain values. A column with no header goes by its number."""
        layout, columns = self.layout, self._schema.columns
        names = [cell or str(n) for n, cell in enumerate(layout.header or [""] * layout.width, 1)]
        names += map(str, range(len(names) + 1, layout.width + 1))
        return {
            "path": os.fsencode(shown(self._path)).decode(errors="replace"),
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
                columns = (column.to_pylist() for column in part.columns)
                yield from enumerate(map(list, zip(*columns, strict=True)), number)

    def parts(
        self, on_error: OnError | None = None
    ) -> Iterator[tuple[int, list[str] | ColumnBatch]]:
        """Yield single rows and whole batches. A bad row is an error, or goes to `on_error`."""
        yield from self._read_pending(on_error)
        for block in self._blocks:
            if batch := self._parse_block(block.text):
                yield block.line, batch
            else:
                self._hold(block)
                yield from self._read_pending(on_error)

    def _parse_block(self, text: str) -> ColumnBatch | None:
        """Return the columns of a block, unless one of its lines needs more than a split."""
        layout, mark = self.layout, re.escape(self.layout.separator)
        if layout.separator not in "\t|;," or text.count("\n") < BULK_LINES or "\r" in text:
            return None
        quoted_cell = rf'"(?<![^{mark}\n]")(?:[^"\n]++|"")*+"(?![^{mark}\n])'
        if '"' in text and '"' in re.sub(quoted_cell, "", text):
            return None

        import pyarrow
        from pyarrow import compute, csv

        data, names = text.encode(errors="surrogatepass"), [*map(str, range(layout.width))]
        try:
            table = csv.read_csv(
                pyarrow.BufferReader(data),
                csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
                csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=False),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string())),
            )
        except pyarrow.ArrowInvalid:  # a row of another width
            return None
        longest = sum(compute.max(compute.binary_length(cells)).as_py() for cells in table.columns)
        trimmed = {n: compute.utf8_trim(table[n], _WHITE_SPACE) for n in {0, *layout.places}}
        doubts = [compute.starts_with(trimmed[0], start) for start in set(self._marks)]
        if layout.header:  # it may be repeated
            place = min(layout.places)
            doubts.append(compute.equal(trimmed[place], layout.header[place]))
        columns = [trimmed[place] for place in layout.places]
        regular = (
            longest <= self._schema.longest_cell
            and all(compute.min(compute.binary_length(cells)).as_py() for cells in columns)
            and not any(compute.any(doubt).as_py() for doubt in doubts)
        )
        return ColumnBatch(columns) if regular else None

    def _read_pending(self, on_error: OnError | None) -> Iterator[Row]:
        layout, longest, marks = self.layout, self._schema.longest_cell, self._marks
        separator, header, width, top = layout.separator, layout.header, layout.width, layout.top
        in_order = [*layout.places] == [*range(width)]
        while self._pending:
            number, line = self._pending.popleft()
            if in_order and number > top and '"' not in line and len(line) <= longest:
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
