"""Choose the entities to keep of a graph, in memory that does not grow with the graph."""

import heapq
import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from joiner.formats import arrow
from joiner.formats.graphs.ids import dbpedia_title
from joiner.formats.graphs.statements import Statements
from joiner.store.ids import id_of_cell


class Spill:
    """Batches that wait in a scratch file until it is known which entities are wanted."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._batches = 0
        self.triples = 0
        self.hidden = 0
        self.has_texts = False  # names or descriptions
        self.rows = 0  # triples, names and pages

    def add(self, batch: Statements) -> None:
        triples = batch.arrow_triples()
        with self._path.open("ab") as file:
            texts = batch.descriptions, batch.relation_texts
            pickle.dump((triples, batch.names, batch.pages, batch.hidden, *texts), file)
        count = len(triples)
        self._batches += 1
        self.triples += count
        self.has_texts |= bool(batch.names or batch.descriptions)
        self.hidden += len(batch.hidden)
        self.rows += count + len(batch.names) + len(batch.pages)

    def __iter__(self) -> Iterator[Statements]:
        if self._batches:
            with self._path.open("rb") as file:
                for _ in range(self._batches):
                    yield Statements(*pickle.load(file))


PART_TRIPLES = 500_000  # held in memory at a time
_HIDDEN, _PAGE, _NAME = "hidden", "page", "name"
# These ids say nothing to a reader. Any other id can serve as its entity's name.
_OPAQUE = re.compile(r"Q\d+$|/[mg]/|_:")


def choose_entities(
    spills: Iterable[Iterable[Statements]], rows: int, limit: int, wiki: str, scratch: Path
) -> tuple[set[str], int]:
    """Return the `limit` entities that are easiest to find in text, and how many others there are.

    Those with a page come first, and those with no name last. Within each group, those in most
    distinct triples win, and then the lower id, so the order of the rows does not matter.
    """
    parts = rows // PART_TRIPLES + 1
    # Rows are partitioned twice: by triple, to remove repeats, and then by entity, to count its
    # triples. Only one part is in memory at a time.
    by_triple, by_entity = _Parts(scratch / "triples", parts), _Parts(scratch / "counts", parts)

    def note(facts: Iterable[tuple[str, object]]) -> None:
        by_entity.add((id_of_cell(entity), f"{entity}\0{fact}") for entity, fact in facts)

    for batch in chain.from_iterable(spills):
        heads, relations, tails = map(arrow.decode, batch.arrow_triples().columns)
        triples = map("\0".join, zip(heads, relations, tails, strict=True))
        by_triple.add((row, row) for row in triples)
        note((entity, _HIDDEN) for entity in batch.hidden)
        note({(entity, _PAGE) for entity, title in batch.pages if title.strip()})
        note({(entity, _NAME) for entity, _, name in batch.names if name.strip()})
    for part in by_triple:
        note(Counter(chain.from_iterable(row.split("\0")[::2] for row in set(part))).items())
    best: list[tuple[int, int, str]] = []
    entities = 0
    for part in by_entity:
        ranks = _ranks(part, wiki)
        entities += len(ranks)
        best = heapq.nsmallest(limit, chain(best, ranks))
    return {entity for _, _, entity in best}, entities - len(best)


def _ranks(rows: Iterable[str], wiki: str) -> list[tuple[int, int, str]]:
    totals: Counter[str] = Counter()
    marked: dict[str, set[str]] = {_HIDDEN: set(), _PAGE: set(), _NAME: set()}
    for row in rows:
        entity, fact = row.split("\0")
        if fact in marked:
            marked[fact].add(id_of_cell(entity))
        else:
            totals[entity] += int(fact)

    def group(key: str) -> int:
        if key in marked[_PAGE] or dbpedia_title(key, wiki):
            return 0
        return 2 if _OPAQUE.match(key) and key not in marked[_NAME] else 1

    return [
        (group(id_of_cell(entity)), -total, entity)
        for entity, total in totals.items()
        if entity not in marked[_HIDDEN]
    ]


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
