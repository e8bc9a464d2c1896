"""The lecture's algorithm as scikit-learn estimators, on our search and our tie rules."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from knnexp.basics.errors import KnnexpError
from knnexp.basics.threads import threads_for
from knnexp.prediction.knn import Knn, Vote, checked_weights
from knnexp.search.api import RepeatedSearch, without_own_row
from knnexp.search.metrics import Metric, Minkowski, as_metric

Weights = str | Callable[[np.ndarray], np.ndarray] | None

_FLOATS = [np.float64, np.float32]


class NotFitted(KnnexpError, NotFittedError):
    pass


class WrongType(KnnexpError, TypeError):
    pass


@contextmanager
def _as_our_errors() -> Iterator[None]:
    """Raise scikit-learn's errors as KnnexpErrors that are still of their original class."""
    try:
        yield
    except NotFittedError as error:
        raise NotFitted(str(error)) from None
    except TypeError as error:
        raise WrongType(str(error)) from None
    except ValueError as error:
        raise KnnexpError(str(error)) from None


class _Neighbors(BaseEstimator):
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weights = "uniform",
        metric: str = "minkowski",
        p: float = 2,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.p = p
        self.metric = metric
        self.n_jobs = n_jobs

    def _remember(self, X: ArrayLike, y: ArrayLike, **checks: Any) -> np.ndarray:
        """Keep a copy of the training rows, and return the checked y."""
        _check_count(self.n_neighbors)
        points, targets = validate_data(self, X, y, dtype=_FLOATS, order="C", copy=True, **checks)
        self._metric()  # A wrong one should fail here, and not at predict.
        if not callable(self.weights):
            Knn(self.weights or "uniform")
        self._index = RepeatedSearch(points)
        self.n_samples_fit_ = len(points)
        return targets

    @property
    def points_(self) -> np.ndarray:
        """The training rows. They are read-only, because the index is built from them."""
        return self._index.train

    def _metric(self) -> Metric:
        if not isinstance(self.p, Real) or isinstance(self.p, bool) or not float(self.p) > 0:
            raise KnnexpError(f"p must be a positive number, not {self.p!r}.")
        return Minkowski(float(self.p)) if self.metric == "minkowski" else as_metric(self.metric)

    def _vote(self, distances: np.ndarray) -> Vote:
        if not callable(self.weights):
            return Knn(self.weights or "uniform").among_all(distances, self.points_.shape[1])
        weights = np.asarray(self.weights(distances), np.float64)
        if weights.shape != distances.shape:
            raise KnnexpError(f"weights must return an array of the shape {distances.shape}.")
        return Vote(checked_weights(weights, "weights"))

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """Return the distances and training rows of the neighbours, each (m, K), nearest first.

        Of two equally distant rows the earlier is nearer. Without `X`, each training row is a
        query and is not its own neighbour.
        """
        distances, indices = self._search(X, n_neighbors)
        return (distances, indices) if return_distance else indices

    @_as_our_errors()
    def _search(self, X: ArrayLike | None, k: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        k = self.n_neighbors if k is None else k
        _check_count(k)
        available = self.n_samples_fit_ - (X is None)
        if k > available:
            raise KnnexpError(
                f"n_neighbors is {k}, but only {available} training rows can be neighbours "
                f"(n_samples = {self.n_samples_fit_}). Lower n_neighbors or fit on more rows."
            )
        threads = threads_for(self.n_jobs)
        if X is None:
            found = self._index.nearest(self.points_, k + 1, self._metric(), threads=threads)
            return without_own_row(*found, np.arange(self.n_samples_fit_))
        return self._index.nearest(self._queries(X), k, self._metric(), threads=threads)

    def _queries(self, X: ArrayLike) -> np.ndarray:
        """Check the queries. A suitable array skips scikit-learn's checks, which are slow."""
        if (
            type(X) is np.ndarray
            and X.dtype in _FLOATS
            and X.size
            and X.shape[1:] == self.points_.shape[1:]
            and not hasattr(self, "feature_names_in_")
        ):
            return X
        return validate_data(self, X, dtype=_FLOATS, order="C", reset=False)


def _check_count(k: object) -> None:
    if not isinstance(k, Integral) or isinstance(k, bool) or int(k) < 1:
        raise KnnexpError(f"n_neighbors must be a whole number of 1 or more, not {k!r}.")


class KNNClassifier(ClassifierMixin, _Neighbors):
    """Predict the commonest class among the `n_neighbors` nearest training rows.

    A tied vote drops its farthest neighbour until one class leads, so a prediction never depends
    on what the classes are called. Predicting with `X=None` gives the leave-one-out predictions
    for the training rows.

    From its second search on, the model keeps an index of its rows. A pickle leaves that out.

    Parameters
    ----------
    n_neighbors : int, default 5
    weights : "uniform", "distance" or a function of the distances
        "distance" is 1 / distance. Neighbours at distance 0 then outweigh all others.
    metric : str, default "minkowski"
        Or any that `nearest_neighbors` takes, such as "cosine".
    p : float, default 2
        The power of "minkowski".
    n_jobs : int, optional
        The number of threads. None and -1 use every core that joblib and threadpoolctl allow.

    Examples
    --------
    >>> KNNClassifier(3).fit([[0], [1], [2], [9]], ["a", "a", "b", "b"]).predict([[1.8]]).tolist()
    ['a']
    """

    @_as_our_errors()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the rows X (n, d) and their labels y (n,), and return the model."""
        labels = self._remember(X, y)
        check_classification_targets(labels)
        self.classes_, self.codes_ = np.unique(labels, return_inverse=True)
        return self

    def predict(self, X: ArrayLike | None) -> np.ndarray:
        """Return the winning class for each row of X (m, d)."""
        distances, indices = self._search(X)
        winners = self._vote(distances).winners(self.codes_[indices], [self.n_neighbors])
        return self.classes_[winners[0]]

    @_as_our_errors()
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of right predictions."""
        return super().score(X, y, sample_weight)

    def predict_proba(self, X: ArrayLike | None) -> np.ndarray:
        """Return each class's share of the vote, (m, classes), in the order of `classes_`.

        The winner of a tied vote gets the next float up, so that `argmax` agrees with `predict`.
        """
        distances, indices = self._search(X)
        codes, queries, vote = self.codes_[indices], np.arange(len(indices)), self._vote(distances)
        shares = np.zeros((len(codes), len(self.classes_)))
        np.add.at(shares, (queries[:, None], codes), 1 if vote.weights is None else vote.weights)
        shares /= shares.sum(axis=1, keepdims=True)
        tied = (shares == shares.max(axis=1, keepdims=True)).sum(axis=1) > 1
        winners = queries[tied], vote.winners(codes, [self.n_neighbors])[0][tied]
        shares[winners] = np.nextafter(shares[winners], 1)
        return shares


class KNNRegressor(MultiOutputMixin, RegressorMixin, _Neighbors):
    """Predict the mean target of the `n_neighbors` nearest training rows.

    Parameters
    ----------
    n_neighbors, weights, metric, p, n_jobs
        As in `KNNClassifier`.

    Examples
    --------
    >>> KNNRegressor(2).fit([[0], [1], [9]], [10, 20, 90]).predict([[0.4]])
    array([15.])
    """

    @_as_our_errors()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the rows X (n, d) and their targets y, (n,) or (n, targets); return the model."""
        self.targets_ = self._remember(X, y, y_numeric=True, multi_output=True).astype(np.float64)
        return self

    def predict(self, X: ArrayLike | None) -> np.ndarray:
        """Return the neighbours' mean target for each row of X (m, d)."""
        distances, indices = self._search(X)
        columns, vote = self.targets_.reshape(self.n_samples_fit_, -1).T, self._vote(distances)
        means = [vote.averages(y[indices], [self.n_neighbors]).values[0] for y in columns]
        return np.stack(means, axis=1).reshape(len(indices), *self.targets_.shape[1:])

    @_as_our_errors()
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R²."""
        return super().score(X, y, sample_weight)
