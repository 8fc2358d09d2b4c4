"""Link prediction on a run's held-out triples."""

from pathlib import Path
from typing import Any

import numpy as np

from joiner.base import progress
from joiner.base.errors import JoinerError
from joiner.base.machine import usable_cpus
from joiner.store.graph import Graph, are_linked
from joiner.store.run import Run
from joiner_eval.ranking import Ranks, rank, summarise
from joiner_eval.scorer import Scorer


def rank_split(run: Run, split: str = "test", data: Path | None = None) -> Ranks:
    return _rank(run.scorer, run.whole_graph(data), split)


def evaluate_links(
    run: Run,
    split: str = "test",
    data: Path | None = None,
) -> dict[str, Any]:
    """Return raw and filtered figures. Triples with an entity that training never saw stay in."""
    scorer, graph = run.scorer, run.whole_graph(data)
    ranks, triples = _rank(scorer, graph, split), getattr(graph, split)
    figures = {
        name: {**summarise(both), "head": summarise(both[:, 0]), "tail": summarise(both[:, 1])}
        for name, both in (("filtered", ranks.filtered), ("raw", ranks.raw))
    }
    unseen = int((graph.degrees[triples[:, ::2]] == 0).any(axis=1).sum())
    linked = int(are_linked(graph.train, triples[:, 0], triples[:, 2]).sum())
    return {**figures, "triples": len(triples), "unseen": unseen, "linked": linked}


def _rank(scorer: Scorer, graph: Graph, split: str) -> Ranks:
    triples = getattr(graph, split)
    if not len(triples):
        other = "valid" if split == "test" else "test"
        instead = f"Pass --split {other}, or run" if len(getattr(graph, other)) else "Run"
        raise JoinerError(
            f"The dataset has no {split} triples. {instead} joiner preprocess with --{split}."
        )
    known = np.concatenate([graph.train, graph.valid, graph.test])

    def report(done: int) -> None:
        progress.advance("Ranking", done, len(triples), "triples")

    report(0)
    return rank(scorer, triples, known, usable_cpus(), report)
