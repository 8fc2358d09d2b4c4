"""Link prediction: rank each true head and tail among all entities, through `count_competitors`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from joiner_eval.scorer import Scorer
from joiner_kernels.graph.metrics import for_scanning, own_parts
from joiner_kernels.ranking import BLOCK, GROUP, TILE, Candidates, count_competitors, score_tiles
from joiner_kernels.tables import Floats, Ids, Offsets, table

CHUNK_WORK = 2e10  # multiply-adds between returns to Python, where Ctrl-C is heard


@dataclass(frozen=True)
class Ranks:
    """A row for each triple, and a column for each end that was ranked."""

    raw: NDArray[np.float64]
    filtered: NDArray[np.float64]


class KnownAnswers:
    """The true answers to each question (known entity, relation, ?), for filtering."""

    def __init__(self, triples: Ids, given: int, relations: int, asked: Ids | None = None) -> None:
        """`given` is the column that a question has: 0 for the head, or 2 for the tail.

        If only the questions of some triples will be `asked`, far fewer answers need sorting.
        """
        self._given, self._relations = given, relations
        if asked is not None:
            triples = triples[np.isin(triples[:, given], asked[:, given], kind="table")]
        keys, answers = self._keys(triples), triples[:, 2 - given]
        order = np.lexsort((answers, keys))
        keys, answers = keys[order], answers[order]
        new = (np.diff(keys, prepend=-1) != 0) | (np.diff(answers, prepend=-1) != 0)
        self._sorted_keys, self.answers = keys[new], answers[new]

    def spans(self, triples: Ids) -> Offsets:
        """Return where in `answers` each triple's question has its answers."""
        keys = self._keys(triples)
        return np.column_stack([self._sorted_keys.searchsorted(keys + end) for end in (0, 1)])

    def _keys(self, triples: Ids) -> Offsets:
        return triples[:, self._given].astype(np.int64) * self._relations + triples[:, 1]


def rank(
    scorer: Scorer,
    triples: Ids,
    known: Ids,
    workers: int,
    on_progress: Callable[[int], None] = lambda _: None,
    ends: Sequence[int] = (0, 2),
) -> Ranks:
    """Rank the columns `ends` of each triple: by default its head, then its tail.

    Filtering removes the other answers that `known` holds. Progress is in triples done.
    """
    filters = [KnownAnswers(known, 2 - end, len(scorer.relations), triples) for end in ends]
    competitors, done = np.zeros((len(triples), len(ends), 2)), 0
    for group in _groups(scorer, triples):
        points = scorer.points(triples[group[0], 1])
        tiles = Tiles(scorer.metric, points, scorer.entity_biases)
        for rows in tiles.chunks(group, workers):
            some = triples[rows]
            for side, (end, known_answers) in enumerate(zip(ends, filters, strict=True)):
                queries = scorer.queries(points[some[:, 2 - end]], some[:, 1], end - 1)
                others = known_answers.answers, known_answers.spans(some)
                competitors[rows, side] = tiles.competitors(queries, some[:, end], workers, *others)
            on_progress(done := done + len(rows))
    raw = 1 + competitors[..., 0]
    return Ranks(raw, raw - competitors[..., 1])


class Tiles:
    """Candidates, laid out for the kernels."""

    def __init__(self, metric: str, points: Floats, biases: Floats | None = None) -> None:
        whole, dim = len(points) // TILE, points.shape[1]
        tiles = table(-(-len(points) // TILE), dim, TILE)
        tiles["row"][:whole] = points[: whole * TILE].reshape(whole, TILE, dim).transpose(0, 2, 1)
        tiles["row"][whole:, :, : len(points) % TILE] = points[whole * TILE :].T
        added = table(len(tiles), TILE)
        added["row"].flat[len(points) :] = -3e38  # the padding beats nothing
        added["row"].flat[: len(points)] = own_parts(metric, points)
        if biases is not None:
            added["row"].flat[: len(points)] += biases
        self._metric, self.candidates = metric, Candidates(tiles, added)

    def scores(self, queries: Floats) -> Floats:
        """Return a row for each query, padded to whole tiles. It takes one thread."""
        padded = _whole_groups(queries)
        scores = table(len(padded), len(self.candidates.tiles), TILE)
        score_tiles(for_scanning(self._metric), padded, self.candidates, scores)
        found: Floats = scores.view(np.float32)[: len(queries)]
        found += own_parts(self._metric, queries)[:, None]
        return found

    def chunks(self, rows: Offsets, workers: int) -> list[Offsets]:
        work = self.candidates.tiles.size * TILE * BLOCK
        size = max(int(CHUNK_WORK / work), 1) * BLOCK * workers
        return np.split(rows, range(size, len(rows), size))

    def competitors(
        self, queries: Floats, answers: Ids, workers: int, known: Ids, spans: Offsets
    ) -> NDArray[np.float64]:
        """Return how many candidates beat each answer, and how many in its span of `known` do."""
        scores, counts = table(workers, BLOCK, 1, TILE), np.zeros((len(answers), 2))
        count_competitors(
            for_scanning(self._metric), _whole_groups(queries), self.candidates,
            answers.astype(np.int32), known, spans, scores, scores.view(np.float32), counts,
        )  # fmt: skip
        return counts


def _whole_groups(queries: Floats) -> Floats:
    return np.pad(queries, [(0, -len(queries) % GROUP), (0, 0)])


def _groups(scorer: Scorer, triples: Ids) -> list[Offsets]:
    """Group the triples that see the entities alike."""
    if scorer.relation_extras is None:
        return [np.arange(len(triples))]
    order = np.argsort(triples[:, 1], kind="stable")
    return np.split(order, 1 + np.flatnonzero(np.diff(triples[order, 1])))


def summarise(ranks: NDArray[np.float64]) -> dict[str, float]:
    hits = {f"hits@{top}": float((ranks <= top).mean()) for top in (1, 3, 10)}
    return {"mrr": float((1 / ranks).mean()), "mean_rank": float(ranks.mean()), **hits}
