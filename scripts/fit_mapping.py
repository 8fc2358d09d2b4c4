"""Fit the weights of `match --source` by maximum likelihood, on half of OAEI's anatomy task.

Run the benchmark `mapping` first, which trains the two runs. Copy the result into
joiner/queries/mapping.py.
"""

from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from scipy.optimize import minimize

from joiner.base.arrays import Reals
from joiner.formats.graphs.vocabulary import read_vocabulary
from joiner.queries import mapping
from joiner.store.dataset import ENTITIES
from joiner.store.run import Run
from joiner.text.matcher.matcher import Matcher
from scripts.bench.mapping import DIRECTIONS, Task

PENALTY = 0.5  # on each squared weight
FOLDER = click.Path(path_type=Path, file_okay=False, exists=True)


def loss_of(task: Task, run: Run) -> Callable[[mapping.Weights], float]:
    terms, keys = read_vocabulary(task.source, "en", "utf-8"), run.keys(ENTITIES)
    found = mapping.candidates(Matcher.of(run), terms, mapping.CANDIDATES, None)
    hierarchies = mapping.hierarchies(terms, run)
    pairs, _ = mapping.probabilities(found, *hierarchies, mapping.Weights())
    ids = [(terms.ids[t], keys[e]) for t, e in zip(pairs.terms, pairs.entities, strict=True)]
    is_right = np.array([pair in task.reference for pair in ids])
    is_fitted = np.array([task.is_fitted(term) for term, _ in ids])

    def loss(weights: mapping.Weights) -> float:
        _, chances = mapping.probabilities(found, *hierarchies, weights)
        return float(-np.log(np.where(is_right, chances, 1 - chances)[is_fitted] + 1e-6).sum())

    return loss


@click.command()
@click.argument("data", type=FOLDER)
@click.option("--work", type=FOLDER, default="build/bench", help="The benchmark's folder.")
def main(data: Path, work: Path) -> None:
    losses = [
        loss_of(Task.of(data, source, target), Run.open(work / "runs" / f"anatomy-{target}"))
        for source, target in DIRECTIONS
    ]

    def total(values: Reals) -> float:
        weights = mapping.Weights(*values)
        return sum(loss(weights) for loss in losses) + PENALTY * float(values @ values)

    best = minimize(total, np.array(mapping.Weights()), method="L-BFGS-B", options={"ftol": 1e-4})
    print(mapping.Weights(*best.x.round(1).tolist()))


if __name__ == "__main__":
    main()
