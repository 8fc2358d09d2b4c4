"""Watch the validation split during training, and say when to stop early."""

import numpy as np

from joiner.base.arrays import Vectors
from joiner.store.graph import Graph
from joiner.store.run import ArrayName, Check, make_scorer
from joiner.training.model import Model
from joiner_eval.ranking import rank, summarise

# A larger validation split is sampled, so that a check stays quick.
MOST_TRIPLES = 20_000


class Validation:
    def __init__(self, model: Model, graph: Graph) -> None:
        settings = model.settings.graph
        self._model, self._graph = model, graph
        self._epochs = int(settings.epochs) if settings else 0
        self._every = settings.validate_every if settings else 0
        self._patience = settings.patience if settings else 0
        self.checks: list[Check] = []
        self.best_vectors: dict[ArrayName, Vectors] = {}  # kept only when stopping early

    def is_due(self, done: float) -> bool:
        if not self._every:
            return False
        last = self.checks[-1].epoch if self.checks else 0
        epoch = int(done * self._epochs)
        return epoch // self._every > last // self._every or last < epoch == self._epochs

    def check(self, done: float) -> Check:
        graph, vectors = self._graph, self._model.vectors()
        triples = graph.valid[:: -(-len(graph.valid) // MOST_TRIPLES)]
        known = np.concatenate([graph.train, graph.valid])
        ranks = rank(
            make_scorer(self._model.settings, vectors), triples, known, self._model.workers
        )
        check = Check(int(done * self._epochs), summarise(ranks.filtered)["mrr"])
        if self._patience and all(check.mrr > earlier.mrr for earlier in self.checks):
            self.best_vectors = {name: array.copy() for name, array in vectors.items()}
        self.checks.append(check)
        return check

    def is_out_of_patience(self) -> bool:
        if not self.checks:
            return False
        since_best = len(self.checks) - 1 - int(np.argmax([check.mrr for check in self.checks]))
        return 0 < self._patience <= since_best
