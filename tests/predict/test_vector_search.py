"""The search for the vectors' best candidates, against sorting all their scores."""

import numpy as np
import pytest
from planted import fit

from joiner.base.sparse import sparse_rows
from joiner.predict import search
from joiner.predict.predictor import Predictor
from joiner.predict.search import VectorSearch
from joiner.predict.types import TypeConstraints
from joiner_eval.scorer import Scorer
from joiner_kernels.predict.shortlist import BY_VECTORS


@pytest.fixture(scope="module")
def predictor(world, tmp_path_factory):
    return Predictor.for_evaluation(fit("joiner", world, tmp_path_factory.mktemp("search") / "run"))


@pytest.mark.parametrize(("queries", "scanned"), [(1, 3), (17, 401), (64, 1000)])
def test_the_best_of_the_scanned_come_in_order_without_the_excluded(predictor, queries, scanned):
    random = np.random.default_rng(queries)
    entities, biases = (
        random.standard_normal((1000, 20), np.float32),
        random.random(1000, np.float32),
    )
    scorer = Scorer(
        model="transe", metric="l1", entities=entities, relations=entities[:1], entity_biases=biases
    )
    evidence = predictor.reranker.evidence
    moved = random.standard_normal((queries, 20), np.float32)
    some = np.sort(random.permutation(1000)[:scanned]).astype(np.int32)
    excluded = [random.choice(some, n % 40) for n in range(1, queries + 1)]
    finder = VectorSearch(scorer, evidence, TypeConstraints(evidence))
    found = finder.best(moved, 0, sparse_rows(excluded), finder.among(some, 0))
    for row, point, own in zip(found, moved, excluded, strict=True):
        scores, rest = biases - np.abs(entities - point).sum(axis=1), np.setdiff1d(some, own)
        assert set(row[row >= 0]) <= set(rest)
        assert scores[row[row >= 0]] == pytest.approx(np.sort(scores[rest])[::-1][:BY_VECTORS])


@pytest.mark.parametrize("kinds", [1, 2, 9, 400])
def test_entities_that_tie_fill_the_list_and_displace_no_better_one(predictor, kinds):
    entities = np.random.default_rng(0).integers(kinds, size=(3000, 1)).astype(np.float32)
    scorer = Scorer(model="transe", metric="l1", entities=entities, relations=entities[:1])
    evidence, origin = predictor.reranker.evidence, np.zeros((1, 1), np.float32)
    finder = VectorSearch(scorer, evidence, TypeConstraints(evidence))
    (found,) = finder.best(origin, 0, sparse_rows([np.empty(0, np.int32)]), finder.plausible(0))
    assert len(set(found)) == BY_VECTORS
    assert entities[found, 0].tolist() == sorted(entities[:, 0])[:BY_VECTORS]


def test_a_large_graph_is_scanned_for_the_entities_that_suit_the_relation(
    predictor, world, monkeypatch
):
    monkeypatch.setattr(search, "MOST_SCANNED", 12)
    evidence, graph = predictor.reranker.evidence, world.graph
    finder = VectorSearch(predictor.vectors.scorer, evidence, TypeConstraints(evidence))
    scanned = finder.plausible(2 * graph.relations.index("lies in")).entities
    assert {graph.entities[row] for row in scanned} == {f"region {n}" for n in range(12)}
