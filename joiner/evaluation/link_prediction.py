"""Link prediction on a run's held-out triples."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Vectors
from joiner.base.errors import JoinerError
from joiner.base.machine import usable_cpus
from joiner.config.settings import Settings
from joiner.store.graph import Graph, are_linked
from joiner.store.run import Run
from joiner_eval.ranking import Ranks, rank, summarise
from joiner_eval.scorer import Scorer


def scorer_of(run: Run) -> Scorer:
    names = {"entities", *run.manifest.vectors} - {"words"}  # a run with no graph says so here
    return make_scorer(run.manifest.settings, {name: run.vectors(name) for name in names})


def make_scorer(settings: Settings, vectors: Mapping[str, Vectors]) -> Scorer:
    assert settings.graph is not None  # or there would be no entities
    arrays = {name: array for name, array in vectors.items() if name != "words"}
    return Scorer(settings.graph.model, settings.graph.metric, **arrays)


def rank_split(run: Run, split: str = "test", data: Path | None = None) -> Ranks:
    return _rank(scorer_of(run), run.open_dataset(data).graph, split)


def evaluate_links(
    run: Run,
    split: str = "test",
    data: Path | None = None,
) -> dict[str, Any]:
    """Return raw and filtered figures. Triples with an entity that training never saw stay in."""
    scorer, graph = scorer_of(run), run.open_dataset(data).graph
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
