"""Held-out triples are drawn by pair of entities, so that training gives none away."""

import numpy as np
import pytest
from graphs import read, spelled
from hypothesis import given
from hypothesis import strategies as st
from planted import fit, preprocess

from joiner.base.errors import JoinerError
from joiner.evaluation.link_prediction import evaluate_links
from joiner.preprocess.graph.splits import draw_by_pair
from joiner.store.graph import are_linked
from joiner.store.run import Run

LOTS = np.random.default_rng(0).integers(2**64, size=8, dtype=np.uint64)
entities = st.integers(0, len(LOTS) - 1)
graphs = st.lists(st.tuples(entities, st.integers(0, 2), entities), unique=True, min_size=1)


def pairs(triples):
    return {frozenset((head, tail)) for head, _, tail in triples}


def both_ways(inverse, count=200, edges=1000):
    ends = np.random.default_rng(0).integers(count, size=(edges, 2))
    return [f"d{a} r d{b}\nd{b} {inverse} d{a}\n" for a, b in ends if a != b]


@given(graphs, st.integers(0, 6), st.integers(0, 6))
def test_no_pair_is_in_two_splits_whatever_the_order(rows, one, other):
    triples = np.array(rows, np.int32)
    first, second = draw_by_pair(triples, LOTS, [one, other])
    a, b, rest = (pairs(triples[mask]) for mask in (first, second, ~(first | second)))
    assert not (a & b or a & rest or b & rest)
    assert min(one, len(rows)) <= first.sum() < one + 6  # a pair has six triples at most
    renumbered = np.array([7, 2, 7], np.int32) - triples[::-1]
    assert (draw_by_pair(renumbered, LOTS[::-1], [one, other])[1][::-1] == second).all()


@given(graphs, st.lists(st.tuples(st.integers(-1, 7), st.integers(-1, 7)), min_size=1))
def test_pairs_are_linked_in_either_direction(rows, asked):
    linked = are_linked(np.array(rows, np.int32), *np.array(asked, np.int32).T)
    assert linked.tolist() == [frozenset(pair) in pairs(rows) for pair in asked]


def test_a_rare_entity_or_relation_stays_in_training(tmp_path):
    rare = [f"d{n} r leaf{n}\nd{n} only{n} d{n + 1}\n" for n in range(50)]
    graph = read(tmp_path, {"train": "".join(both_ways("r") + rare)}, test_share=0.5).graph
    assert graph.degrees.all() and len(set(graph.train[:, 1])) == len(graph.relations)
    assert len(graph.test) == pytest.approx(len(graph.train), abs=4)


def test_a_share_draws_no_pair_of_a_given_file(tmp_path):
    rows = both_ways("r")
    given = "".join(row.splitlines(keepends=True)[0] for row in rows[:400])
    found = read(tmp_path, {"train": "".join(rows), "valid": given}, test_share=0.2)
    train, valid, test = (spelled(found, name) for name in ("train", "valid", "test"))
    train, valid, test = ([row.split() for row in split] for split in (train, valid, test))
    assert len(valid) == len(set(given.splitlines()))
    assert test and not pairs(test) & (pairs(train) | pairs(valid))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train": "a r b\nb r a\n"}, "would hold out all 2"),
        ({"train": "a r b\n", "valid": "b r a\n"}, "none is left"),
    ],
)
def test_too_few_pairs_for_a_share(tmp_path, files, message):
    with pytest.raises(JoinerError, match=message):
        read(tmp_path, files, test_share=0.1)


@pytest.mark.parametrize("inverse", ["r", "s"])
def test_random_edges_stated_both_ways_score_at_chance(joiner, tmp_path, inverse):
    (tmp_path / "graph").write_text("".join(both_ways(inverse)))
    joiner("preprocess", "--triples=graph", "--test-share=0.1")
    joiner("train", "distmult", "--dim=20", "--threads=1")
    result = joiner.json("eval", "links")
    assert result["linked"] == 0
    assert result["filtered"]["hits@10"] < 0.12  # chance is 0.05


def test_links_that_the_users_files_give_away_are_counted(joiner, tmp_path):
    (tmp_path / "train").write_text("a r b\nb r c\nc r d\n")
    (tmp_path / "test").write_text("b r a\nb s c\na r d\n")
    dataset = preprocess(tmp_path / "data", triples=[tmp_path / "train"], test=tmp_path / "test")
    fit("distmult", dataset, tmp_path / "run")
    assert evaluate_links(Run.open(tmp_path / "run"))["linked"] == 2
    assert "In 2 of them, a training triple joins" in joiner("eval", "links", "run").stdout
