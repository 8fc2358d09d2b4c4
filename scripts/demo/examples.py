"""The held-out triples that the demo asks about."""

import numpy as np

from joiner.base.arrays import Ids
from joiner.store.run import Run

KNOWN_FROM = 3  # training triples


def sample_questions(run: Run, test: Ids, relations: list[str], each: int) -> Ids:
    """Draw held-out triples at random, whatever the model makes of them.

    Most of WordNet's entities have one or two triples, which is too little to predict from.
    """
    degrees = np.bincount(run.graph.train[:, ::2].ravel(), minlength=len(run.graph.entities))
    test = test[(degrees[test[:, ::2]] >= KNOWN_FROM).all(axis=1)]
    test = np.random.default_rng(0).permutation(test)
    return np.concatenate(
        [test[test[:, 1] == run.graph.relations.index(r)][:each] for r in relations]
    )
