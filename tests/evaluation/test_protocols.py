"""The word and anchor protocols against brute force, across block boundaries."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from joiner_eval import search
from joiner_eval.words import alignment_ranks, answer_analogies, similarity_correlation


@pytest.fixture
def random(monkeypatch):
    monkeypatch.setattr(search, "_QUERY_BLOCK", 7)
    monkeypatch.setattr(search, "_CANDIDATE_BLOCK", 11)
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
def test_the_correlation_is_of_ranks_or_is_undefined(pairs):
    first, second = np.array(pairs, float).reshape(-1, 2).T
    if min(len(set(first)), len(set(second))) < 2:
        assert correlation(first, second) is None
    else:
        assert correlation(first, second) == pytest.approx(
            np.corrcoef(rankdata(first), rankdata(second))[0, 1], abs=1e-9
        )


def correlation(cosines, scores):
    """Each pair is word 0 and a word whose cosine with it rises with `cosines`."""
    vectors = np.array([[1, 0], *([x, 5] for x in cosines)], np.float32)
    pairs = np.column_stack([np.zeros(len(cosines), int), 1 + np.arange(len(cosines))])
    return similarity_correlation(vectors, pairs, np.array(scores))
