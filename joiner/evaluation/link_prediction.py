"""Link prediction on a run's held-out triples."""

from pathlib import Path
from typing import Any

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Ids, Mask, Numbers, Rows, Vectors, find
from joiner.base.errors import JoinerError
from joiner.base.machine import usable_cpus
from joiner.learn.calibration import CERTAIN
from joiner.learn.logistic import logistic
from joiner.predict.predictor import Predictor
from joiner.predict.queries import Queries
from joiner.predict.vectors import Batch
from joiner.store.dataset import RELATIONS
from joiner.store.graph import Graph, are_among, are_linked
from joiner.store.run import Run
from joiner.text.entity_tokens import EntityTokens
from joiner_eval.ranking import KnownAnswers, Ranks, rank, summarise
from joiner_eval.search import TopK

FIRST = 10  # answers of a query, as `predict` lists by default


def rank_split(run: Run, split: str = "test", data: Path | None = None) -> Ranks:
    """Rank as `predict` does."""
    graph = run.whole_graph(data)
    triples = held_out(graph, split)
    return _rerank(run, graph, triples, split, _rank(run, graph, triples))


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
    ranks = _rerank(run, graph, triples, split, by_vectors)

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


def evaluate_rivals(run: Run, split: str, data: Path | None, most: int) -> dict[str, Any]:
    """Return each simple rival's filtered figures, on the triples that `evaluate_links` takes."""
    from joiner.evaluation.rivals import rank_by_rivals  # SciPy takes a while to import

    graph = run.whole_graph(data)
    triples = held_out(graph, split, most)
    return {
        rival: summarise(ranks)
        | {
            "relations": {
                graph.relations[r]: summarise(ranks[triples[:, 1] == r])
                for r in np.unique(triples[:, 1])
            }
        }
        for rival, ranks in rank_by_rivals(graph, EntityTokens.of_folder(run), triples).items()
    }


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

    def note(query: Batch, numbers: Rows, side: int) -> None:
        top = TopK(1, min(FIRST, query.scores.shape[1]))
        top.offer(0, 0, query.scores)
        places, columns, logits = top.found()
        triples = asked[numbers[:1]].repeat(len(places), axis=0)
        triples[:, 2 * side] = query.entities_at(places, columns)
        found.append((triples, logistic(logits)))

    predictor = Predictor.for_evaluation(run)
    predictor.for_each_query(asked, note, out_of_fold=split == "valid", only_shortlist=True)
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


def _rerank(run: Run, graph: Graph, triples: Ids, split: str, by_vectors: Ranks) -> Ranks:
    """The known answers come first, then the shortlist, then the rest in the vectors' order.

    The impossible answers come last. So an answer's rank among the rest follows from its rank by
    the vectors, and every entity need not be scored a second time.
    """
    if not run.manifest.reranker:
        return by_vectors
    predictor, facts = Predictor.for_evaluation(run), [graph.train, graph.valid, graph.test]
    filters = [KnownAnswers(np.vstack(facts), x, len(graph.relations), triples) for x in (2, 0)]
    spans = [each.spans(triples) for each in filters]
    ranks = np.stack([by_vectors.raw, by_vectors.filtered])

    def count(query: Batch, numbers: Rows, side: int) -> None:
        assert predictor.reranker and query.candidates is not None
        entity, answers = int(triples[numbers[0], 2 - 2 * side]), triples[numbers, 2 * side]
        known = predictor.reranker.evidence.answers(entity, query.directed)
        impossible = np.array(predictor.known.impossible_answers(entity, query.directed), np.int32)
        listed = query.candidates[0] >= 0
        moved = np.concatenate([known, query.candidates[0, listed], impossible])
        levels = np.full(len(moved), -np.inf, np.float32)
        levels[: len(known)] = CERTAIN
        levels[len(known) : len(moved) - len(impossible)] = query.scores[0, listed]
        true = filters[side].answers[slice(*spans[side][numbers[0]])]
        is_own = moved == answers[:, None]
        # A row for the raw ranks and one for the filtered, of the entities that count as rivals.
        counted = np.stack([np.ones(len(moved), bool), find(true, moved) < 0])[:, None] & ~is_own

        is_moved, own = is_own.any(axis=1), levels[is_own.argmax(axis=1)]
        found = 1 + _competitors(levels, own, counted)
        # Every entity that was not moved is above an impossible answer.
        rest = len(graph.entities) - len(moved)
        found += (own == -np.inf) * np.array([[rest], [rest - len(true) + (~counted[1, 0]).sum()]])
        if not is_moved.all():
            both = np.append(answers, moved)
            asked = Queries(np.array([entity], np.int32), np.array([query.directed], np.int32))
            scores = predictor.vectors.score_answers(
                asked, query._replace(rows=np.zeros(1, np.int64)), run.scorer.entities[both], both
            )
            passed = _competitors(scores[len(answers) :], scores[: len(answers)], counted)
            raised = (counted & (levels > -np.inf)).sum(axis=2)
            found = np.where(is_moved, found, ranks[:, numbers, side] - passed + raised)
        ranks[:, numbers, side] = found

    predictor.for_each_query(triples, count, out_of_fold=split == "valid", only_shortlist=True)
    return Ranks(*ranks)


def _competitors(scores: Vectors, true: Vectors, counted: Mask) -> Numbers:
    """Count the `counted` scores above each true one. A tie counts half."""
    above, level = scores > true[:, None], scores >= true[:, None]
    return np.asarray(((above & counted).sum(axis=-1) + (level & counted).sum(axis=-1)) / 2)
