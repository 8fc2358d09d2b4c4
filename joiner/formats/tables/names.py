"""What the rows of a table of names say, for `preprocess --names` and for `match --source`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from joiner.formats.graphs.statements import Rank, Statements
from joiner.formats.tables.columns import DESCRIPTION, SYNONYMS, Column
from joiner.formats.text.hyperlinks import mark_prose

_SEMICOLON = re.compile(r";(?![^();]*\))")  # The one in "t(9;22)" separates nothing.


def synonyms_in(cell: str) -> list[str]:
    """Split a cell at its bars, or at its semicolons if it has none."""
    parts = cell.split("|") if "|" in cell else _SEMICOLON.split(cell)
    return [text for part in parts if (text := part.strip()) not in ("", "-")]


def split_aliases(batch: Statements, split: Callable[[str], list[str]] = synonyms_in) -> Statements:
    names = [
        (key, rank, name)
        for key, rank, cell in batch.names
        for name in (split(cell) if rank == Rank.ALIAS else [cell])
    ]
    return replace(batch, names=names)


def name_statements(columns: Sequence[Column], rows: list[list[str]]) -> Statements:
    """The first two columns are the id and the name."""
    batch = Statements(names=[(cells[0], Rank.LABEL, cells[1]) for cells in rows])
    for place, column in enumerate(columns):
        filled = ((cells[0], cells[place]) for cells in rows if cells[place])
        if column == SYNONYMS:
            batch.names += ((key, Rank.ALIAS, x) for key, cell in filled for x in synonyms_in(cell))
        elif column == DESCRIPTION:
            batch.descriptions += ((key, mark_prose(cell)) for key, cell in filled)
    return batch
