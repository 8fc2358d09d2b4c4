"""The word and anchor protocols against brute force, across block boundaries."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata, spearmanr

from joiner_eval import cosine
from joiner_eval.alignment import alignment_ranks
from joiner_eval.analogy import answer_analogies
from joiner_eval.similarity import spearman


@pytest.fixture
def random(monkeypatch):
    monkeypatch.setattr(cosine, "QUERY_BLOCK", 7)
    monkeypatch.setattr(cosine, "CANDIDATE_BLOCK", 11)
    return np.random.default_rng(0)


def test_analogies_match_brute_force(random):
    vectors = random.standard_normal((40, 6), np.float32)
    questions = random.integers(40, size=(50, 3))
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = [
        max(set(range(40)) - {a, b, c}, key=lambda d: unit[d] @ (unit[b] - unit[a] + unit[c]))
        for a, b, c in questions
    ]
    assert answer_analogies(vectors, questions).tolist() == expected


def test_an_analogy_with_no_other_word_has_no_answer():
    assert answer_analogies(np.eye(3, dtype=np.float32), np.array([[0, 1, 2]])).tolist() == [-1]


def test_alignment_matches_brute_force_with_ties(random):
    entities = random.standard_normal((12, 20), np.float32)[random.integers(12, size=40)]
    words = random.standard_normal((30, 20), np.float32)
    partners = random.integers(40, size=30)
    cosines = (words[:, None] * entities).sum(axis=2) / np.linalg.norm(entities, axis=1)
    expected = rankdata(-cosines, axis=1)[np.arange(30), partners]
    assert alignment_ranks(words, entities, partners).tolist() == expected.tolist()


def test_zero_vectors_align_as_chance():
    zeros = np.zeros((9, 4), np.float32)
    assert alignment_ranks(zeros, zeros, np.arange(9)).tolist() == [5] * 9


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=12))
def test_spearman_matches_scipy_or_is_undefined(pairs):
    first, second = np.array(pairs, float).reshape(-1, 2).T
    if min(len(set(first)), len(set(second))) < 2:
        assert spearman(first, second) is None
    else:
        assert spearman(first, second) == pytest.approx(spearmanr(first, second).statistic)
