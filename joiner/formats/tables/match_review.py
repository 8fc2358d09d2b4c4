"""The table in which a curator reviews matches: how it is recognised and read back."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from joiner.base.files import TextBlock, line_error, shown
from joiner.formats.graphs.statements import Decision, Statements
from joiner.formats.tables.cells import DELIMITERS, split_cells
from joiner.formats.tables.columns import Column, plain_heading
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.review import UNDECIDED, decision_of
from joiner.formats.tables.sniffer import SAMPLE_LINES, TITLE_LINES, Schema
from joiner.formats.tables.truth import are_labels
from joiner.formats.tables.typed_tables import TypedBlock

HEADER = "text", "id", "name", "alias", "probability"  # the column `label` follows these

_NEEDED = "text", "id", "label"
_SCHEMA = Schema(
    [Column(name, blank=True, prose=True, exact=True) for name in _NEEDED],
    optional=[Column("name", blank=True, exact=True)],
    lenient=True,
)
_SEARCHED = 1 << 16  # characters


def is_match_review(first: TextBlock, may_be_bare: bool) -> bool:
    """Say whether a file's first block has the header of a table of matches.

    A table without the column `probability` might be something else, such as a table of nodes. It
    counts only if it `may_be_bare`, and if its labels are yeses and noes.
    """
    for rows in _possible_rows(first):
        for place, cells in enumerate(rows[:TITLE_LINES]):
            header = [*map(plain_heading, cells)]
            if {*header} >= {*_NEEDED}:
                label = header.index("label")
                labels = [row[label] for row in rows[place + 1 :] if label < len(row)]
                return "probability" in header or (may_be_bare and are_labels(labels))
    return False


def _possible_rows(first: TextBlock) -> Iterator[list[list[str]]]:
    """Yield the first rows, as each separator would split them."""
    if isinstance(first, TypedBlock):
        if "text" in map(plain_heading, header := first.table.header or []):
            columns = (cells.decoded() for cells in first.table.sample(prose=False))
            yield [header, *map(list, zip(*columns, strict=True))]
    elif "label" in (start := first.text[:_SEARCHED]).casefold():
        lines = [*filter(str.strip, start.split("\n"))][:SAMPLE_LINES]
        yield from ([split_cells(line, mark) for line in lines] for mark in DELIMITERS)


def read_match_review(path: Path, blocks: Iterable[TextBlock]) -> Statements:
    """Return the decisions. A no without an id says that the text names nothing."""
    table, decisions = TableReader(path, blocks, _SCHEMA), []
    for line, (text, key, label, *name) in table.rows():
        if not label:
            table.skipped[UNDECIDED] += 1
            continue
        is_true = decision_of(label, path, line)
        if text and (key or not is_true):
            place = f"{shown(path)}, line {line}"
            decisions.append(Decision((text, key), is_true, place, ("", "".join(name))))
        else:
            cause = f"the {'id' if text else 'text'} is empty"
            raise line_error(path, line, cause, "Fill it in, or empty the label")
    summary = table.summary(decisions[0].ids if decisions else [])
    return Statements(dropped=table.skipped, tables=[summary], matches=decisions)
