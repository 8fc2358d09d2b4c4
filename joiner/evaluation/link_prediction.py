"""Link prediction on a run's held-out triples."""

from pathlib import Path
from typing import Any

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Ids, Mask, Numbers, Rows, Vectors
from joiner.base.errors import JoinerError
from joiner.base.machine import usable_cpus
from joiner.learn.calibration import CERTAIN
from joiner.learn.logistic import logistic
from joiner.predict.predictor import Predictor
from joiner.store.dataset import RELATIONS
from joiner.store.graph import Graph, are_among, are_linked
from joiner.store.run import Run
from joiner_eval.ranking import KnownAnswers, Ranks, rank, summarise
from joiner_eval.search import TopK

FIRST = 10  # answers of a query, as `predict` lists by default


def rank_split(run: Run, split: str = "test", data: Path | None = None) -> Ranks:
    """Rank as `predict` does."""
    graph = run.whole_graph(data)
    triples = held_out(graph, split)
    return (
        _rerank(run, graph, triples, split) if run.manifest.reranker else _rank(run, graph, triples)
    )


def evaluate_links(
    run: Run,
    split: str = "test",
    data: Path | None = None,
    by_relation: bool = False,
    most: int | None = None,
) -> dict[str, Any]:
    """Return raw and filtered figures. Triples with an entity that training never saw stay in."""
    run.require("relations")
    graph = run.whole_graph(data)
    triples = held_out(graph, split, most)
    by_vectors = _rank(run, graph, triples)
    ranks = _rerank(run, graph, triples, split) if run.manifest.reranker else by_vectors

    def figures(chosen: Any) -> dict[str, Any]:
        own = {"triples": len(triples[chosen]), "vectors": _summary(by_vectors, chosen)}
        return _summary(ranks, chosen) | own

    result = figures(slice(None)) | {
        "unseen": int((graph.degrees[triples[:, ::2]] == 0).any(axis=1).sum()),
        "linked": int(are_linked(graph.train, triples[:, 0], triples[:, 2]).sum()),
        "leaked": run.manifest.init.leaked.get(split, 0) if run.manifest.init else 0,
        "reranked": run.manifest.reranker is not None,
    }
    if by_relation:
        counts = np.bincount(triples[:, 1])
        commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        result["relations"] = {
            graph.relations[r]: figures(triples[:, 1] == r) | {"name": run.name(RELATIONS, r)}
            for r in commonest
        }
    return result


def _summary(ranks: Ranks, chosen: Any) -> dict[str, Any]:
    return {
        name: {**summarise(both), "head": summarise(both[:, 0]), "tail": summarise(both[:, 1])}
        for name, both in (("filtered", ranks.filtered[chosen]), ("raw", ranks.raw[chosen]))
    }


def held_out(graph: Graph, split: str, most: int | None = None) -> Ids:
    """Return a split, or a sample of `most` of its triples."""
    triples: Ids = getattr(graph, split)
    if not len(triples):
        other = "valid" if split == "test" else "test"
        instead = f"Pass --split {other}, or run" if len(getattr(graph, other)) else "Run"
        raise JoinerError(
            f"The dataset has no {split} triples. {instead} joiner preprocess with --{split}."
        )
    if most and len(triples) > most:
        return triples[np.random.default_rng(0).permutation(len(triples))[:most]]
    return triples


def first_answers(run: Run, split: str, data: Path | None, most: int) -> tuple[Numbers, Mask]:
    """Return the probabilities of each query's first answers, and which of them the split holds.

    An answer from the other held-out split counts as neither right nor wrong, and is left out.
    """
    graph = run.whole_graph(data)
    asked, found = held_out(graph, split, most), []

    def note(scores: Vectors, numbers: Rows, side: int) -> None:
        top = TopK(1, min(FIRST, len(scores)), lambda _, answers: scores[answers] >= CERTAIN)
        top.offer(0, 0, scores[None])
        _, best, logits = top.found()
        triples = asked[numbers[:1]].repeat(len(best), axis=0)
        triples[:, 2 * side] = best
        found.append((triples, logistic(logits)))

    Predictor.for_evaluation(run).for_each_query(asked, note, out_of_fold=split == "valid")
    triples, chances = map(np.concatenate, zip(*found, strict=True))
    right = are_among(triples, held_out(graph, split))
    counted = right | ~are_among(triples, np.concatenate([graph.valid, graph.test]))
    return chances[counted], right[counted]


def _rank(run: Run, graph: Graph, triples: Ids) -> Ranks:
    def report(done: int) -> None:
        progress.advance("Ranking", done, len(triples), "triples")

    report(0)
    known = np.concatenate([graph.train, graph.valid, graph.test])
    return rank(run.scorer, triples, known, usable_cpus(), report)


def _rerank(run: Run, graph: Graph, triples: Ids, split: str) -> Ranks:
    known = np.concatenate([graph.train, graph.valid, graph.test])
    filters = [KnownAnswers(known, given, len(graph.relations), triples) for given in (2, 0)]
    spans = [each.spans(triples) for each in filters]
    raw, filtered = np.empty((2, len(triples), 2))

    def count(scores: Vectors, numbers: Rows, side: int) -> None:
        true = scores[triples[numbers, 2 * side]]
        others = scores[filters[side].answers[slice(*spans[side][numbers[0]])]]
        raw[numbers, side] = ranks = 0.5 + _competitors(scores, true)
        filtered[numbers, side] = ranks + 0.5 - _competitors(others, true)

    Predictor.for_evaluation(run).for_each_query(triples, count, out_of_fold=split == "valid")
    return Ranks(raw, filtered)


def _competitors(scores: Vectors, true: Vectors) -> Numbers:
    """Count the scores above each true one. A tie counts half, as the answer does with itself."""
    high = np.sort(scores[scores >= true.min()])
    return np.asarray(len(high) - (high.searchsorted(true) + high.searchsorted(true, "right")) / 2)
