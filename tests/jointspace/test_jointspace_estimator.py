import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag, fractional_matrix_power
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from joiner.base.errors import JoinerError
from joiner.jointspace import svm
from joiner.jointspace.eigenmaps import Sums, across, within
from joiner.jointspace.estimator import JointSpaceClassifier, fit_relation

M, N, P, Q, K = 12, 9, 4, 3, 2


def small_problem(seed):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(M, P)), random.normal(size=(N, Q))
    cells = random.permutation(list(itertools.product(range(M), range(N))))
    return x, y, cells[:20], cells[20:]


def neighbours(table):
    """W(i, j) = 1 if either term is among the other's K nearest."""
    near = np.zeros((len(table),) * 2)
    for i, row in enumerate(table):
        near[i, np.argsort(np.linalg.norm(table - row, axis=1))[1 : K + 1]] = 1
    return np.maximum(near, near.T)


def by_definition(x, y, related, unrelated, gamma):
    """S₁, S₂ and S₃, each as a mean over its pairs."""
    u, v = x @ gamma[:P], y @ gamma[P:]

    def mean(a, b, edges):
        return np.mean([np.sum((a[i] - b[j]) ** 2) for i, j in edges])

    s1 = mean(u, u, np.argwhere(neighbours(x))) + mean(v, v, np.argwhere(neighbours(y)))
    return s1, mean(u, v, related), mean(u, v, unrelated)


def sums_of(x, y, *groups):
    return Sums(within(x, y, K), *(across(x, y, edges) / len(edges) for edges in groups))


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_three_sums_match_their_definitions(seed):
    problem = small_problem(seed)
    sums = sums_of(*problem)
    gamma = np.random.default_rng(seed).normal(size=(P + Q, 3))
    ours = [np.trace(gamma.T @ m @ gamma) for m in (sums.neighbourly, sums.related, sums.unrelated)]
    assert ours == pytest.approx(by_definition(*problem, gamma))


@pytest.mark.parametrize("mu", [0, 1])
def test_the_eigenvectors_minimise_the_cost_under_the_constraint(mu):
    problem = x, y, _, unrelated = small_problem(0)
    w = np.zeros((M + N, M + N))
    w[unrelated[:, 0], M + unrelated[:, 1]] = 1 / len(unrelated)
    w += w.T
    z = block_diag(x.T, y.T)
    right = z @ (np.diag(w.sum(axis=1)) - w) @ z.T  # Z Ld Zᵀ

    def cost(gamma):
        assert gamma.T @ right @ gamma == pytest.approx(np.eye(3), abs=1e-8)
        s1, s2, s3 = by_definition(*problem, gamma)
        return (mu * s1 + s2) / s3

    values, vectors = sums_of(*problem).solve(mu, ridge=0)
    best = vectors[:, :3]
    assert cost(best) == pytest.approx(values[:3].mean())
    random = np.random.default_rng(1)
    for size in np.geomspace(1e-3, 1e3, 40):  # from close by to wholly random
        other = best + size * random.normal(size=best.shape)
        assert cost(other @ fractional_matrix_power(other.T @ right @ other, -0.5)) > cost(best)


def planted(count=1500, seed=0):
    """Terms of one topic are related. The two sides have unrelated spaces of different sizes."""
    random = np.random.default_rng(seed)
    topics = np.arange(200) % 5
    x, y = (
        (random.normal(size=(5, d))[topics] + 0.2 * random.normal(size=(200, d))).astype("f")
        for d in (10, 7)
    )
    pairs = random.integers(200, size=(count, 2))
    return x, y, pairs, (topics[pairs[:, 0]] == topics[pairs[:, 1]]).astype(int)


def rows_of(x, y, pairs):
    return np.hstack([x[pairs[:, 0]], y[pairs[:, 1]]])


def test_a_planted_relation_is_found_and_survives_saving():
    x, y, pairs, labels = planted()
    model = fit_relation(x, y, pairs[:1000], labels[:1000], seed=0)
    scores = model.score_pairs(x, y, pairs[1000:])
    assert f1_score(labels[1000:], scores > 0) > 0.97
    copy = JointSpaceClassifier.from_arrays(model.to_arrays())
    assert copy.decision_function(rows_of(x, y, pairs[1000:])) == pytest.approx(scores, abs=1e-4)
    assert copy.map_first(x).shape == copy.map_second(y).shape == (200, model.dim)
    with pytest.raises(JoinerError, match="damaged"):
        JointSpaceClassifier.from_arrays(model.to_arrays() | {"weights": np.ones(3)})


def test_it_works_in_a_pipeline_under_grid_search():
    x, y, pairs, labels = planted()
    pipeline = make_pipeline(StandardScaler(), JointSpaceClassifier(first_dim=10))
    grid = {"jointspaceclassifier__dim": [1, 6]}
    search = GridSearchCV(pipeline, grid, scoring="f1", cv=2).fit(rows_of(x, y, pairs), labels)
    assert search.best_params_ == {"jointspaceclassifier__dim": 6}
    assert search.best_score_ > 0.95


def test_it_names_its_features_and_follows_set_output():
    x, y, pairs, labels = planted(300)
    rows, model = rows_of(x, y, pairs), JointSpaceClassifier(first_dim=10, dim=4)
    plain = model.fit(rows, labels).transform(rows)
    pipeline = make_pipeline(model).set_output(transform="default")
    assert pipeline.fit_transform(rows, labels) == pytest.approx(plain)
    assert len(set(pipeline.get_feature_names_out())) == plain.shape[1] == 2 * 4 + 3


def test_it_passes_scikit_learns_checks():
    results = check_estimator(JointSpaceClassifier(), on_skip=None, on_fail=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []


def test_a_single_object_and_constant_columns_get_an_answer():
    x, y, pairs, _ = planted()
    x[:, :3], pairs[:, 1] = 1, 0
    labels = pairs[:, 0] % 5 == 0
    model = fit_relation(x, y, pairs, labels, seed=0)
    assert f1_score(labels, model.score_pairs(x, y, pairs) > 0) > 0.97


def test_too_few_pairs_are_refused():
    x, y, pairs, _ = planted(30)
    with pytest.raises(JoinerError, match="Too few pairs: 2 with"):
        fit_relation(x, y, pairs, np.arange(30) < 2, seed=0)


@pytest.mark.parametrize("cells", [svm.CELLS, 2000])
def test_the_svm_reaches_the_exact_solvers_objective(cells, monkeypatch):
    monkeypatch.setattr(svm, "CELLS", cells)
    random = np.random.default_rng(0)
    rows = random.normal(size=(2000, 8)).astype("f") / np.float32(8**0.5)
    labels = rows.sum(axis=1) + random.normal(size=2000) > 1.5
    weight = ((~labels).sum() / labels.sum()) ** 0.5

    def objective(w, b):
        losses = np.maximum(0, 1 - np.where(labels, 1, -1) * (rows @ w + b))
        return w @ w / 2 + losses @ np.where(labels, weight, 1)

    ours = svm.fit_svm(lambda p: rows[p[:, 0]], np.arange(2000)[:, None], labels, 1, seed=0)
    exact = SVC(kernel="linear", class_weight={False: 1, True: weight}).fit(rows, labels)
    assert objective(ours.weights, ours.bias) < 1.01 * objective(
        exact.coef_[0], exact.intercept_[0]
    )


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=20))
def test_the_threshold_is_the_best_even_with_ties(examples):
    scores, labels = map(np.array, zip(*examples, (2, True), strict=True))
    f1, threshold = svm.best_threshold(scores.astype(float), labels)
    possible = [2 * (labels & m).sum() / (labels.sum() + m.sum()) for m in scores > np.c_[-1:6]]
    assert f1 == pytest.approx(max(possible))
    assert f1 == pytest.approx(f1_score(labels, scores > threshold))
