"""What a graph's files say, in batches that are the same whatever the format."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

BATCH_ROWS = 50_000


@dataclass
class Statements:
    triples: list[str] = field(default_factory=list)  # head, relation, tail, head, ...
    names: list[tuple[str, int, str]] = field(default_factory=list)  # id, rank (low first), name
    pages: list[tuple[str, str]] = field(default_factory=list)  # id, page title
    hidden: list[str] = field(default_factory=list)  # nodes whose triples all go
    descriptions: list[tuple[str, str]] = field(default_factory=list)  # id, text with links marked
    dropped: Counter[str] = field(default_factory=Counter)
    tables: list[dict[str, Any]] = field(default_factory=list)  # how each was read


def triple_batches(rows: Iterable[Iterable[str]]) -> Iterator[Statements]:
    """Each of `rows` holds the cells of one triple, or of several in turn."""
    cells = chain.from_iterable(rows)
    while triples := list(islice(cells, 3 * BATCH_ROWS)):
        yield Statements(triples)
