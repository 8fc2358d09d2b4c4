"""Small and odd graphs train, and answer every kind of query."""

import itertools

import numpy as np
import pytest
from planted import fit
from planted_facts import dataset_of, random_pairs

from joiner.api import Embeddings
from joiner_kernels.predict import paths, shortlist

QUICK = {"graph_epochs": 5}
THREE = [("ant", "r", "bee"), ("bee", "r", "cat"), ("cat", "s", "ant")]
NUMBERS = [("1", "r", "2"), ("2", "r", "3"), ("3", "r", "4")]
MANY = [(f"e{a}", "r", f"e{b}") for a, b in random_pairs(800, 60, np.random.default_rng(0))]
STAR = [(f"e{i}", "r", "hub") for i in range(500)]
ODD = {
    "three triples": {"train": THREE},
    "one self-loop": {"train": [("ant", "r", "ant")]},
    "names with no letters": {"train": NUMBERS, "text": ["1 2 3 4 and more"] * 9},
    "descriptions with no words": {"train": THREE, "descriptions": [("ant", "?! ...")]},
    "those beside a text": {
        "train": NUMBERS,
        "descriptions": [("1", "?! ...")],
        "text": ["some words"] * 9,
    },
    "one description": {"train": NUMBERS, "descriptions": [("1", "A lone remark.")]},
    "a text with no mention": {"train": THREE, "text": ["nothing of note here"] * 9},
    "a text with mentions": {"train": THREE, "text": ["Ant met Bee", "Cat"] * 9},
    "entities with no triples": {
        "train": THREE,
        "names": [("ant", "Ant"), ("new", "Ant Hill"), ("bare", "7")],
        "descriptions": [("new", "Home of an ant \u2028 or bee."), ("bee", "蜜蜂。")],
        "keep_named": True,
    },
    "a relation only in the test": {"train": THREE, "test": [("ant", "t", "dog")]},
    "a relation only in validation": {
        "train": MANY[:400],
        "valid": [(h, "t", t) for h, _, t in MANY[400:]],
    },
    "every entity known": {"train": [(a, "r", b) for a, b in itertools.product("xyz", repeat=2)]},
    "held-out self-loops": {
        "train": MANY,
        "valid": [(f"e{i}", "r", f"e{i}") for i in range(50)],
        "test": [("e55", "r", "e55")],
    },
    "nothing but self-loops": {"train": [(f"e{i}", "r", f"e{i}") for i in range(700)]},
    "a star": {"train": STAR[:400], "valid": STAR[400:]},
    "one pair": {"train": [("x", f"r{i}", "y") for i in range(310)]},
}


@pytest.mark.parametrize("case", ODD)
def test_an_odd_graph_answers(tmp_path, case):
    run = fit("joiner", dataset_of(tmp_path, **ODD[case]), tmp_path / "run", QUICK)
    loaded, graph = Embeddings(run), run.graph
    first, last = (f"entity:{graph.entities[i]}" for i in (0, -1))
    for relation, known in itertools.product(
        {graph.relations[i] for i in (0, -1)}, ("hide", "mark")
    ):
        for head, tail in (first, None), (None, last), (first, last), (last, last), (None, None):
            answers = loaded.predict(head, relation, tail, known=known, explain=True)
            chances = [answer.probability for answer in answers]
            assert chances == sorted(chances, reverse=True)
            assert all(
                0 <= a.probability <= 1 and np.isfinite(a.score) and a.reasons for a in answers
            )
    assert all(0 <= a.probability <= 1 for a in loaded.predict(first, None, last, known="mark"))
    for split in (split for split in ("valid", "test") if split in ODD[case]):
        assert 0 < loaded.eval_links(split, by_relation=True)["filtered"]["mrr"] <= 1
    if run.is_joint:
        for word in run.keys("words"):
            answers = loaded.predict(f"word:{word}", graph.relations[0], explain=True)
            assert answers and all(0 <= answer.probability <= 1 for answer in answers)


def test_a_query_whose_every_entity_is_known_has_no_new_answer(tmp_path):
    dataset = dataset_of(tmp_path, **ODD["every entity known"])
    loaded = Embeddings(fit("joiner", dataset, tmp_path / "run", QUICK))
    assert loaded.predict("x", "r") == loaded.predict(relation="r") == []
    assert [a.probability for a in loaded.predict("x", "r", known="mark")] == [1, 1, 1]


def test_each_kernel_is_compiled_for_one_set_of_types(described, composed):
    for run in described, composed:
        Embeddings(run).predict(relation=run.graph.relations[0], top=1, explain=True)
    Embeddings(described).predict("word:hall", "built_by", explain=True)
    # Other tests in this process may have used other metrics, which come first in a signature.
    assert len({signature[1:] for signature in shortlist.shortlist.signatures}) == 1
    for kernel in paths.count_paths, paths.list_paths:
        assert len(kernel.signatures) == 1
