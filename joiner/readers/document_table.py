"""Documents as rows of a CSV or TSV file, under a header. A cell may run over many lines."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path

from joiner.readers.cells import TITLE_LINES, count_filled, split_cells
from joiner.readers.fields import choose_fields, listed, names_text
from joiner.readers.files import LONGEST_LINE, Line, line_error

SUFFIXES = frozenset([".csv", ".tsv"])

_SEPARATORS = ",\t;|"
_FILLER = f" {_SEPARATORS}"
_NAME = r'(?:"[^"]{0,40}"|\w[\w .:-]{0,40})?'


def has_header(head: str) -> bool:
    """Say whether a file of any name starts with a header such as `id,text`, as no prose does."""
    line = head.lstrip().partition("\n")[0].rstrip()
    return any(
        re.fullmatch(rf"{_NAME}(?:{re.escape(separator)}{_NAME})+", line)
        and any(names_text(cell, ()) for cell in split_cells(line, separator))
        for separator in _SEPARATORS
    )


def read_documents(lines: Iterator[Line], path: Path, wanted: Sequence[str]) -> Iterator[str]:
    """Yield the text of each row."""
    top = list(islice(dropwhile(lambda line: not line[1].strip(_FILLER), lines), TITLE_LINES))
    if not top:
        return
    index, separator, header = _find_header(top, path, wanted)
    places = choose_fields(header, wanted, path, top[index][0])
    lines = chain(top[index + 1 :], lines)
    csv.field_size_limit(max(LONGEST_LINE, csv.field_size_limit()))
    for number, line in lines:
        cells = _cells(line, lines, separator, path, number)
        if not any(cells) or cells == header:
            continue
        if len(header) == 1:  # a lone column needs no quotes around its commas
            cells = [f"{separator} ".join(cells)]
        if len(cells) <= max(places) or any(cells[len(header) :]):
            cause = f"the header has {len(header)} cells, but this row has {len(cells)}"
            advice = f"Put double quotes around a cell that holds {separator!r} or a line break"
            raise line_error(path, number, cause, advice)
        yield "\n".join(cells[place] for place in places)


def _find_header(top: list[Line], path: Path, wanted: Sequence[str]) -> tuple[int, str, list[str]]:
    """Return the header's place among the first lines, its separator and its cells."""
    splits = [[(mark, split_cells(line, mark)) for mark in _SEPARATORS] for _, line in top]
    found = [
        (index, separator, cells)
        for index, ways in enumerate(splits)
        for separator, cells in ways
        if any(names_text(cell, wanted) for cell in cells)
    ]
    if found:
        index, separator, header = found[0]
        if len(header) == 1:  # it may be a title that is the word "Text"
            wider = (way for way in found if len(way[2]) > 1 and has_header(top[way[0]][1]))
            index, separator, header = next(wider, found[0])
        # A line above that is as wide is the real header, or a row of a table that has none.
        above = (count_filled(split_cells(line, separator)) for _, line in top[:index])
        if count_filled(header) == 1 or count_filled(header) not in above:
            return index, separator, header
    widest = [max((cells for _, cells in ways), key=count_filled) for ways in splits]
    index = next((index for index, cells in enumerate(widest) if count_filled(cells) > 1), 0)
    field = wanted[0] if wanted else "text"
    cause = f"there is no column {field!r} among {listed(widest[index])}"
    advice = "Name the one with the text in --text-field, or add a header"
    raise line_error(path, top[index][0], cause, advice)


def _cells(line: str, rest: Iterator[Line], separator: str, path: Path, number: int) -> list[str]:
    if '"' not in line:
        return split_cells(line, separator)
    source = (f"{text}\n" for _, text in chain([(number, line)], rest))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [cell.strip() for cell in next(reader)]
    except csv.Error as error:
        if reader.line_num == 1:  # quotes that enclose no whole cell are text
            return split_cells(line, separator)
        cause = f"a quote is not closed at the end of a cell, within {LONGEST_LINE:,} characters"
        advice = 'Close it, or write a quote as "" inside a quoted cell'
        raise line_error(path, number, cause, advice) from error
