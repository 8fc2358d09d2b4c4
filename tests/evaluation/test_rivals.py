"""The report's simple rivals, against the few dense lines that they stand for."""

import numpy as np
import pytest

from joiner.base.words import Tokeniser
from joiner.evaluation import rivals
from joiner.store.graph import Graph
from joiner.text.entity_tokens import EntityTokens

COUNT = 30


@pytest.mark.parametrize("seed", range(3))
def test_the_ranks_are_those_of_dense_scores_with_ties(seed, monkeypatch):
    monkeypatch.setattr(rivals, "BLOCK", 4)
    random = np.random.default_rng(seed)
    facts = random.permutation(np.unique(random.integers([COUNT, 2, 20], size=(120, 3)), axis=0))
    test, train = np.split(facts.astype(np.int32), [30])
    names = [[f"word{'abcde'[n % 5]}"] for n in range(COUNT)]
    graph = Graph([*map(str, range(COUNT))], ["r", "s"], names, train, test=test)
    text = EntityTokens.of(names, [""] * COUNT, 100, Tokeniser.of())
    bags = rivals._bags(train, text).toarray()
    found, weights = rivals.rank_by_rivals(graph, text, test), (bags @ bags.T) ** 3
    np.fill_diagonal(weights, 0)
    for row, triple in enumerate(test):
        for side, (asked, given) in enumerate([(0, 2), (2, 0)]):
            own = train[train[:, 1] == triple[1]]
            popularity = np.bincount(own[:, asked], minlength=COUNT)
            votes = np.bincount(own[:, asked], weights[triple[given], own[:, given]], COUNT)
            true = facts[(facts[:, [1, given]] == triple[[1, given]]).all(axis=1), asked]
            for name, scores in ("popularity", popularity), ("vote", votes + 1e-15 * popularity):
                others, score = np.delete(scores, true), scores[triple[asked]]
                expected = 1 + (others > score).sum() + (others == score).sum() / 2
                assert found[name][row, side] == expected
