"""The lecture's algorithm as scikit-learn estimators, on our search and our tie rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from knnexp.basics.errors import KnnexpError
from knnexp.basics.threads import threads_for
from knnexp.estimation.knn import KNN
from knnexp.search.api import nearest_neighbors, without_own_row
from knnexp.search.metrics import as_metric

_FLOATS = [np.float64, np.float32]


class NotFitted(KnnexpError, NotFittedError):
    pass


class WrongType(KnnexpError, TypeError):
    pass


@contextmanager
def _as_our_errors() -> Iterator[None]:
    """scikit-learn's complaints, as errors that its callers and ours both catch."""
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
        self, n_neighbors: int = 5, *, metric: str = "euclidean", n_jobs: int | None = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.n_jobs = n_jobs

    def _remember(self, X: ArrayLike, y: ArrayLike, **checks: Any) -> np.ndarray:
        """Keep a copy of the training rows, and return the checked y."""
        _check_count(self.n_neighbors)
        points, targets = validate_data(self, X, y, dtype=_FLOATS, order="C", copy=True, **checks)
        as_metric(self.metric)  # A wrong one should fail here, and not at predict.
        self.points_ = points
        self.n_samples_fit_ = len(points)
        return targets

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
            found = nearest_neighbors(
                self.points_, self.points_, k + 1, self.metric, threads=threads
            )
            return without_own_row(*found, np.arange(self.n_samples_fit_))
        queries = validate_data(self, X, dtype=_FLOATS, order="C", reset=False)
        return nearest_neighbors(self.points_, queries, k, self.metric, threads=threads)


def _check_count(k: object) -> None:
    if not isinstance(k, Integral) or isinstance(k, bool) or int(k) < 1:
        raise KnnexpError(f"n_neighbors must be a whole number of 1 or more, not {k!r}.")


class KNNClassifier(ClassifierMixin, _Neighbors):
    """Predict the commonest class among the `n_neighbors` nearest training rows.

    A tied vote drops its farthest neighbour until one class leads, so a prediction never depends
    on what the classes are called. `metric` is "euclidean", "manhattan" or "chebyshev". `n_jobs`
    is the number of threads: None and -1 use every core that joblib and threadpoolctl allow.
    Predicting with `X=None` gives the leave-one-out predictions for the training rows.
    """

    @_as_our_errors()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        labels = self._remember(X, y)
        check_classification_targets(labels)
        self.classes_, self.codes_ = np.unique(labels, return_inverse=True)
        return self

    def predict(self, X: ArrayLike | None) -> np.ndarray:
        _, indices = self._search(X)
        return self.classes_[KNN.winners(self.codes_[indices], [self.n_neighbors])[0]]

    @_as_our_errors()
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of right predictions."""
        return super().score(X, y, sample_weight)

    def predict_proba(self, X: ArrayLike | None) -> np.ndarray:
        """Return each class's share of the neighbours, (m, classes), in the order of `classes_`.

        The winner of a tied vote gets the next float up, so that `argmax` agrees with `predict`.
        """
        _, indices = self._search(X)
        codes, queries = self.codes_[indices], np.arange(len(indices))
        shares = np.zeros((len(codes), len(self.classes_)))
        np.add.at(shares, (queries[:, None], codes), 1)
        shares /= self.n_neighbors
        tied = (shares == shares.max(axis=1, keepdims=True)).sum(axis=1) > 1
        winners = queries[tied], KNN.winners(codes[tied], [self.n_neighbors])[0]
        shares[winners] = np.nextafter(shares[winners], 1)
        return shares


class KNNRegressor(MultiOutputMixin, RegressorMixin, _Neighbors):
    """Predict the mean target of the `n_neighbors` nearest training rows.

    The parameters are those of `KNNClassifier`. `y` is (n,), or (n, targets).
    """

    @_as_our_errors()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.targets_ = self._remember(X, y, y_numeric=True, multi_output=True).astype(np.float64)
        return self

    def predict(self, X: ArrayLike | None) -> np.ndarray:
        _, indices = self._search(X)
        columns = self.targets_.reshape(self.n_samples_fit_, -1).T
        means = [KNN.averages(column[indices], [self.n_neighbors])[0] for column in columns]
        return np.stack(means, axis=1).reshape(len(indices), *self.targets_.shape[1:])

    @_as_our_errors()
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R²."""
        return super().score(X, y, sample_weight)
