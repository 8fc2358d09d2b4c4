"""Find a graph's most frequent entities, in memory that does not grow with the graph."""

import heapq
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from joiner.formats.statements import Statements


class Spill:
    """Batches that wait in a scratch file until it is known which entities are wanted."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._batches = 0
        self.triples = 0
        self.hidden = 0

    def add(self, batch: Statements) -> None:
        # One string is much quicker to store than many. No id holds a line feed.
        packed = ("\n".join(batch.triples), batch.names, batch.pages, batch.hidden)
        with self._path.open("ab") as file:
            pickle.dump((*packed, batch.descriptions), file)
        self._batches += 1
        self.triples += len(batch.triples) // 3
        self.hidden += len(batch.hidden)

    def __iter__(self) -> Iterator[Statements]:
        if self._batches:
            with self._path.open("rb") as file:
                for _ in range(self._batches):
                    triples, *rest = pickle.load(file)
                    yield Statements(triples.split("\n") if triples else [], *rest)


PART_TRIPLES = 500_000  # held in memory at a time
_HIDDEN = "hidden"


def most_frequent(
    batches: Iterable[Statements], triples: int, limit: int, scratch: Path
) -> tuple[set[str], int]:
    """Return the `limit` entities in most distinct triples, and how many others there are.

    A tie goes to the lower id, so the order of the rows does not matter.
    """
    parts = triples // PART_TRIPLES + 1
    # Copies of a triple meet in one part, and then all counts of an entity meet in one part.
    by_triple, by_entity = _Parts(scratch / "triples", parts), _Parts(scratch / "counts", parts)
    for batch in batches:
        heads, relations, tails = (batch.triples[place::3] for place in range(3))
        rows = map("\0".join, zip(heads, relations, tails, strict=True))
        by_triple.add((row, row) for row in rows)
        by_entity.add((entity, f"{entity}\0{_HIDDEN}") for entity in batch.hidden)
    for part in by_triple:
        counts = Counter(chain.from_iterable(row.split("\0")[::2] for row in set(part)))
        by_entity.add((entity, f"{entity}\0{count}") for entity, count in counts.items())
    best: list[tuple[int, str]] = []
    entities = 0
    for part in by_entity:
        totals = _totals(part)
        entities += len(totals)
        best = heapq.nsmallest(limit, chain(best, ((-n, entity) for entity, n in totals.items())))
    return {entity for _, entity in best}, entities - len(best)


def _totals(rows: Iterable[str]) -> dict[str, int]:
    totals: dict[str, int] = {}
    hidden = set()
    for row in rows:
        entity, count = row.split("\0")
        if count == _HIDDEN:
            hidden.add(entity)
        else:
            totals[entity] = totals.get(entity, 0) + int(count)
    return {entity: total for entity, total in totals.items() if entity not in hidden}


class _Parts:
    """Lines shared among files by the hash of a key."""

    def __init__(self, folder: Path, count: int) -> None:
        folder.mkdir()
        self._folder = folder
        self._count = count
        self._waiting: list[tuple[str, str]] = []

    def add(self, keyed: Iterator[tuple[str, str]]) -> None:
        while some := list(islice(keyed, PART_TRIPLES // 10 + 1)):
            self._waiting += some
            if len(self._waiting) >= PART_TRIPLES:
                self._flush()

    def __iter__(self) -> Iterator[Iterator[str]]:
        """Yield each part's lines. A part is deleted once the next is asked for."""
        self._flush()
        for path in sorted(self._folder.iterdir()):
            with path.open(encoding="utf-8", newline="\n") as file:
                yield (line[:-1] for line in file)
            path.unlink()

    def _flush(self) -> None:
        parts = defaultdict(list)
        for key, line in self._waiting:
            parts[hash(key) % self._count].append(line)
        self._waiting = []
        for number, lines in parts.items():
            with (self._folder / str(number)).open("ab") as file:
                file.write("\n".join([*lines, ""]).encode())
