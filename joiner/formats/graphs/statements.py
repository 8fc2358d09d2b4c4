"""What a graph's files say, in batches that are the same whatever the format."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from joiner.base.strings import PackedStrings

BATCH_ROWS = 50_000


@dataclass
class Statements:
    triples: Sequence[str] = field(default_factory=list)  # head, relation, tail, head, ...
    names: list[tuple[str, int, str]] = field(default_factory=list)  # id, rank (low first), name
    pages: list[tuple[str, str]] = field(default_factory=list)  # id, page title
    hidden: list[str] = field(default_factory=list)  # nodes whose triples all go
    descriptions: list[tuple[str, str]] = field(default_factory=list)  # id, text with links marked
    dropped: Counter[str] = field(default_factory=Counter)
    tables: list[dict[str, Any]] = field(default_factory=list)  # how each was read


def triple_batches(rows: Iterable[Sequence[str]]) -> Iterator[Statements]:
    """Each of `rows` holds the cells of one triple, or of several in turn.

    The first batch, by which a table is judged, is the same however the rows were grouped.
    """
    held: list[str] = []
    size, started = 3 * BATCH_ROWS, False
    for cells in rows:
        if started and type(cells) is PackedStrings:
            yield from map(Statements, (held, cells) if held else (cells,))
            held = []
            continue
        held += cells
        while len(held) >= size:
            yield Statements(held[:size])
            held, started = held[size:], True
    if held:
        yield Statements(held)
