"""The joint space and its SVM, as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from joiner.base.arrays import Ids, Vectors
from joiner.base.errors import JoinerError
from joiner.jointspace.space import Hyperparameters, Map, SpaceProblem, choose
from joiner.jointspace.svm import Combine, Hyperplane, Scores, expanded, with_distance

Array = NDArray[Any]
# Each of the five folds needs a pair of each label.
MIN_PAIRS = 5


class JointSpaceClassifier(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    ClassifierMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """Decides whether a pair has a relation. A row holds the vector x, and then the vector y.

    first_dim: the columns that belong to x; half of them if None.
    mu: the weight of keeping each term near its `neighbours` nearest.
    dim: the size of the joint space; at most a row's, and three quarters of that if None.
    expand: whether the SVM also gets the mapped vectors' products and differences.
    ridge: added to both sides of the eigenproblem, in units of the vectors' variance.
    tie: how strongly the two maps are drawn together, where x and y are of one size.
    C: the SVM's cost of an error.
    """

    def __init__(
        self,
        first_dim: int | None = None,
        *,
        mu: float = 0.0,
        dim: int | None = None,
        expand: bool = False,
        neighbours: int = 10,
        ridge: float = 1.0,
        tie: float = 1.0,
        C: float = 0.3,
        random_state: int | None = 0,
    ) -> None:
        self.first_dim = first_dim
        self.mu = mu
        self.dim = dim
        self.expand = expand
        self.neighbours = neighbours
        self.ridge = ridge
        self.tie = tie
        self.C = C
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float32, ensure_min_features=2)
        check_classification_targets(labels)
        width = rows.shape[1]
        cut = width // 2 if self.first_dim is None else self.first_dim
        if not 0 < cut < width:
            raise ValueError(f"first_dim must be from 1 to {width - 1}, not {cut}.")
        (x_table, firsts), (y_table, seconds) = _distinct(rows[:, :cut]), _distinct(rows[:, cut:])
        return self.fit_pairs(x_table, y_table, np.column_stack([firsts, seconds]), labels)

    def fit_pairs(self, x_table: Vectors, y_table: Vectors, pairs: Array, labels: Array) -> Self:
        """Fit on pairs of row numbers, without a copy of the vectors for each pair."""
        self._check_parameters()
        classes = np.unique(labels)
        if len(classes) != 2:
            raise ValueError(
                "Only binary classification is supported. The labels must hold pairs with the "
                f"relation and pairs without it, but they have {len(classes)} class(es)."
            )
        related = labels == classes[1]
        x_table, y_table = np.asarray(x_table, np.float32), np.asarray(y_table, np.float32)
        self.n_features_in_ = x_table.shape[1] + y_table.shape[1]
        seed = check_random_state(self.random_state).randint(2**31)
        problem = SpaceProblem(x_table, y_table, pairs, related, seed, self.neighbours)
        self.first_map_, self.second_map_, _, self.svm_ = problem.fit(
            self.settings(), self._combine
        )
        self.classes_, self.threshold_ = classes, 0.0
        return self

    def settings(self) -> Hyperparameters:
        dim = self.dim or self.n_features_in_ * 3 // 4
        return Hyperparameters(self.mu, dim, self.ridge, self.tie, self.C)

    def map_first(self, x: ArrayLike) -> Vectors:
        """Return the relation-specific vectors of first arguments."""
        check_is_fitted(self)
        return self.first_map_(check_array(x, dtype=np.float32, ensure_min_samples=0))

    def map_second(self, y: ArrayLike) -> Vectors:
        """Return the relation-specific vectors of second arguments."""
        check_is_fitted(self)
        return self.second_map_(check_array(y, dtype=np.float32, ensure_min_samples=0))

    def transform(self, X: ArrayLike) -> Array:
        """Return the features that the SVM sees. The two mapped vectors come first."""
        return self._features(*self._sides(X))

    def decision_function(self, X: ArrayLike) -> Scores:
        x, y = self._sides(X)
        return self.score_pairs(x, y, np.arange(len(x)).repeat(2).reshape(-1, 2))

    def predict(self, X: ArrayLike) -> Array:
        related = self.decision_function(X) > 0
        return np.asarray(self.classes_[related.astype(int)])

    def score_pairs(self, x_table: Vectors, y_table: Vectors, pairs: Array) -> Scores:
        """Score pairs of row numbers, a block at a time. Above 0, a pair has the relation."""
        check_is_fitted(self)

        def features(block: Ids) -> Vectors:
            return self._features(x_table[block[:, 0]], y_table[block[:, 1]])

        return self.svm_.score(features, pairs) - self.threshold_

    def to_arrays(self) -> dict[str, Array]:
        """Return all that scoring needs, as arrays of numbers."""
        check_is_fitted(self)
        settings = [self.mu, self.expand, self.neighbours, self.ridge, self.tie, self.C]
        return {
            "first_centre": self.first_map_.centre,
            "first_matrix": self.first_map_.matrix,
            "second_centre": self.second_map_.centre,
            "second_matrix": self.second_map_.matrix,
            "weights": self.svm_.weights,
            "offsets": np.array([self.svm_.bias, self.threshold_]),
            "settings": np.array(settings, np.float64),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Undo `to_arrays`. The labels are 0 and 1."""
        try:
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("a number is not finite")
            mu, expand, neighbours, ridge, tie, cost = arrays["settings"].tolist()
            bias, threshold = arrays["offsets"].tolist()
            first = Map(arrays["first_centre"], arrays["first_matrix"])
            second = Map(arrays["second_centre"], arrays["second_matrix"])
            (p, dim), (q, _) = first.matrix.shape, second.matrix.shape
            model = cls(
                p,
                mu=mu,
                dim=dim,
                expand=bool(expand),
                neighbours=int(neighbours),
                ridge=ridge,
                tie=tie,
                C=cost,
            )
            model.first_map_, model.second_map_ = first, second
            model.svm_, model.threshold_ = Hyperplane(arrays["weights"], bias), threshold
            model.classes_, model.n_features_in_ = np.array([0, 1]), p + q
            model.decision_function(np.zeros((1, p + q)))  # fails unless the shapes agree
        except (KeyError, TypeError, ValueError) as error:
            raise JoinerError("The model's arrays are damaged. Fit it again.") from error
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.svm_.weights)

    @property
    def _combine(self) -> Combine:
        return expanded if self.expand else with_distance

    def _features(self, x: Array, y: Array) -> Array:
        """In float64, or a pair's score would depend on which others are scored with it."""
        u, v = self.first_map_(x.astype(np.float64)), self.second_map_(y.astype(np.float64))
        return self._combine(u, v)

    def _sides(self, X: ArrayLike) -> tuple[Vectors, Vectors]:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float32, reset=False)
        cut = len(self.first_map_.matrix)
        return rows[:, :cut], rows[:, cut:]

    def _check_parameters(self) -> None:
        if not (0 <= self.mu < np.inf and 0 <= self.tie < np.inf):
            raise ValueError(f"mu and tie must be 0 or more, not {self.mu} and {self.tie}.")
        for name in ("dim", "neighbours", "ridge", "C"):
            value = getattr(self, name)
            if value is not None and not 0 < value < np.inf:
                raise ValueError(f"{name} must be above 0, not {value}.")


def fit_relation(
    x_table: Vectors,
    y_table: Vectors,
    pairs: Array,
    labels: Array,
    *,
    scored: Array | None = None,
    mu: float | None = None,
    dim: int | None = None,
    seed: int = 0,
) -> JointSpaceClassifier:
    """Choose the settings left open, and the threshold, on held-out pairs. Then fit on all.

    `scored` marks the pairs that may be held out: all by default. With too few, the choice is
    made on all pairs, and `held_out_f1_` is None.
    """
    related, seed = labels.astype(bool), seed % 2**32
    if min(related.sum(), (~related).sum()) < MIN_PAIRS:
        raise JoinerError(
            f"Too few pairs: {related.sum():,} with the relation and {(~related).sum():,} "
            f"without it. At least {MIN_PAIRS} of each are needed."
        )
    enough = scored is None or np.bincount(related[scored], minlength=2).min() >= MIN_PAIRS
    if scored is None or not enough:
        scored = np.ones(len(pairs), bool)
    settings, f1, threshold = choose(x_table, y_table, pairs, related, scored, mu, dim, seed)
    mu, dim, ridge, tie, cost = settings
    model = JointSpaceClassifier(
        x_table.shape[1], mu=mu, dim=dim, ridge=ridge, tie=tie, C=cost, random_state=seed
    ).fit_pairs(x_table, y_table, pairs, related.astype(int))
    model.threshold_, model.held_out_f1_ = threshold, f1 if enough else None
    return model


def _distinct(rows: Vectors) -> tuple[Vectors, Ids]:
    """Return each vector once, and which one each row is: a term is not its own neighbour."""
    numbers: dict[bytes, int] = {}
    ids = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows], np.int32)
    return rows[np.unique(ids, return_index=True)[1]], ids
