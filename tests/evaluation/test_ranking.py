from types import SimpleNamespace

import numpy as np
import pytest
from formulas import brute_force_ranks

from joiner_eval.ranking import rank, summarise
from joiner_eval.scorer import Scorer
from joiner_eval.unseen import Questions
from joiner_kernels.ranking import BLOCK


@pytest.mark.parametrize(
    ("model", "metric"),
    [("transe", "squared"), ("transe", "l1"), ("transh", "l2"), ("distmult", "dot")],
)
@pytest.mark.parametrize("entities", [3, 64, 150])
def test_ranks_agree_with_brute_force_on_ties(model, metric, entities):
    random = np.random.default_rng(entities)
    shapes = {"entities": (entities, 5), "relations": (4, 5), "entity_biases": entities}
    if model == "transh":
        shapes["relation_extras"] = (4, 5)
    if model == "distmult":
        shapes["relation_inverses"] = (4, 5)
    if metric == "l2":
        del shapes["entity_biases"]  # a root plus a bias would round
    # Small whole numbers are exact in float32, and tie often.
    vectors = {k: random.integers(-1, 2, shape).astype(np.float32) for k, shape in shapes.items()}
    known = random.integers([entities, 4, entities], size=(900, 3)).astype(np.int32)
    ranks = rank(Scorer(model, metric, **vectors), known[:70], known, workers=3)
    graph = SimpleNamespace(model=model, metric=metric)
    raw, filtered = brute_force_ranks(graph, vectors, known[:70], known)
    np.testing.assert_array_equal(ranks.raw, raw)
    np.testing.assert_array_equal(ranks.filtered, filtered)


@pytest.mark.parametrize("workers", [1, 2])
def test_ranks_do_not_depend_on_how_many_are_asked_at_once(workers):
    random = np.random.default_rng(0)
    scorer = Scorer("transe", "l1", *(random.normal(size=(n, 9)).astype("f") for n in (200, 3)))
    known = random.integers([200, 3, 200], size=(2 * BLOCK + 7, 3)).astype(np.int32)
    parts = [rank(scorer, some, known, 1).filtered for some in np.array_split(known, 60)]
    np.testing.assert_array_equal(rank(scorer, known, known, workers).filtered, np.vstack(parts))


def test_a_constant_model_scores_as_chance():
    scorer = Scorer("transe", "squared", *(np.full((n, 7), 0.3, np.float32) for n in (101, 1)))
    triples = np.array([[0, 0, 100], [64, 0, 5]], np.int32)
    figures = summarise(rank(scorer, triples, triples, workers=2).filtered)
    assert (figures["mean_rank"], figures["hits@10"]) == (51, 0)


def test_a_hidden_end_asks_only_for_the_other():
    random = np.random.default_rng(0)
    known = np.unique(random.integers([30, 3, 30], size=(400, 3)).astype(np.int32), axis=0)
    entities, relations = (random.normal(size=(n, 4)).astype(np.float32) for n in (30, 3))
    scorer, hidden = Scorer("transe", "l2", entities, relations), np.arange(30) < 4
    mixed = known[hidden[known[:, ::2]].sum(axis=1) == 1]
    for asked in mixed, mixed[hidden[mixed[:, 0]]]:
        heads, tails = rank(scorer, asked, known, workers=2).filtered.T
        ranks = Questions(asked, hidden, known, known).by_score(scorer, workers=2)
        np.testing.assert_array_equal(ranks, np.where(hidden[asked[:, 0]], tails, heads))
