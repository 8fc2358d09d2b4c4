"""The solvers that fit the encoder, against least squares."""

import numpy as np
import pytest

from joiner.base.sparse import rows_of, sparse
from joiner.base.words import Tokeniser
from joiner.learn.ridge import ridge_regression
from joiner.text.encoder import word_features
from joiner.text.entity_tokens import EntityTokens
from joiner.text.tfidf import Lexicons
from joiner.text.word_bags import mean_weights
from joiner.training import regression
from joiner.training.regression import EntityBags, Regression, WordVectors
from joiner_kernels.tables import matrix, table

COUNT, WORDS, DIM, BETA = 30, 12, 20, 0.001


def dense(bags, width):
    cells = np.zeros((len(bags.starts) - 1, width))
    np.add.at(cells, (rows_of(bags), bags.columns), bags.values)
    return cells


@pytest.fixture(scope="module")
def problem():
    """Return random bags, word vectors, entity vectors and degrees. Entity 0 has no triples."""
    random = np.random.default_rng(0)
    chosen = random.integers(WORDS, size=(COUNT, 5))
    texts = [" ".join(f"word{word}" for word in row[2:]) for row in chosen]
    lexicons, terms = Lexicons.fit(EntityTokens.of([[]] * COUNT, texts, 100, Tokeniser.of()))
    names, descriptions = (
        sparse(np.arange(some.size) // some.shape[1], some.ravel(), np.ones(some.size), COUNT)
        for some in (chosen[:, :2], chosen[:, 2:])
    )
    words = table(WORDS, DIM)
    matrix(words, DIM)[:] = random.standard_normal((WORDS, DIM))
    entities = random.standard_normal((COUNT, DIM), np.float32) + 1
    return EntityBags(names, descriptions, terms, lexicons), words, entities, np.arange(COUNT)


def converge(bags, words, entities, degrees):
    solver = Regression(bags, WordVectors([words], 1, DIM), BETA, term_weight=1, threads=2)
    solver.weigh(degrees)
    predictions = table(COUNT, DIM)
    for _ in range(100):
        encoder = solver.encoder(solver.fit_word_map(entities))
        solver.fit_terms(encoder, entities, predictions)
    return solver, encoder, matrix(predictions, DIM)


def test_alternating_between_words_and_terms_solves_one_ridge_regression(problem):
    bags, words, entities, degrees = problem
    weights = regression.example_weights(degrees).astype(float)
    means = (dense(some, WORDS) @ matrix(words, DIM) for some in mean_weights(*bags[:2]))
    features, intercept = word_features(*means), np.average(entities, 0, weights)
    features -= np.average(features, 0, weights)
    variances = np.average(features**2, 0, weights).reshape(2, DIM).sum(axis=1)
    terms = dense(bags.terms, bags.terms.columns.max() + 1)
    ridge = np.append(
        np.repeat(regression.WORD_RIDGE * variances, DIM), [regression.TERM_RIDGE] * terms.shape[1]
    )
    features = np.hstack([features, terms])
    weighted = features.T * weights
    moments = weighted @ features + np.diag(ridge / BETA)
    expected = intercept + features @ np.linalg.solve(moments, weighted @ (entities - intercept))
    np.testing.assert_allclose(converge(*problem)[2], expected, atol=1e-3)


def test_an_entity_with_no_triples_teaches_the_encoder_nothing(problem):
    bags, words, entities, degrees = problem
    moved = entities.copy()
    moved[0] += 100
    np.testing.assert_array_equal(converge(bags, words, moved, degrees)[2], converge(*problem)[2])


def test_the_rerankers_text_vectors_leave_out_what_each_entity_taught(problem):
    solver, encoder, predictions = converge(*problem)
    held_out, seen = solver.text_vectors(encoder).vectors, encoder.rescale(predictions)
    np.testing.assert_allclose(held_out[0], seen[0], atol=1e-5)
    errors = [np.linalg.norm(some - problem[2], axis=1)[1:] for some in (held_out, seen)]
    assert (errors[0] > errors[1]).all()


@pytest.mark.parametrize(("examples", "width"), [(1, 30), (29, 30), (30, 30), (200, 30)])
def test_ridge_regression_is_penalised_least_squares(examples, width):
    random = np.random.default_rng(0)
    features, targets = (random.standard_normal((examples, n), np.float32) for n in (width, 5))
    ridge = random.uniform(0.1, 10, width).astype(np.float32)
    stacked = np.vstack([features, np.diag(np.sqrt(ridge, dtype=np.float64))])
    expected = np.linalg.lstsq(stacked, np.pad(targets, [(0, width), (0, 0)]))[0]
    assert ridge_regression(features, targets, ridge) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("shape", [(3, 1_000_000), (1_000_000, 3)])
def test_ridge_regression_never_squares_its_longer_side(shape):
    features = np.random.default_rng(0).standard_normal(shape, np.float32)
    targets = features[:, :2].copy()
    gradients = ridge_regression(features, targets, np.ones(shape[1], np.float32))
    assert np.abs(features @ gradients - targets).max() < 1e-3
