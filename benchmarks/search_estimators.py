"""`KNNClassifier` against scikit-learn's, on small batches and on a fit with one large batch."""

from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from search_shapes import Shape, draw
from sklearn.neighbors import KNeighborsClassifier
from stopwatch import best_time

from knnexp import KNNClassifier

BATCHES = 8
LARGE_BATCH = 200


def predict_time(model: Any, batches: list[np.ndarray]) -> float:
    """For one of many calls. Fresh rows each time keep the cache from flattering a tree."""
    turns = cycle(batches)
    for _ in range(2):
        model.predict(next(turns))
    return best_time(lambda: [model.predict(next(turns)) for _ in range(3)])[0] / 3


def race_estimators(shape: Shape, threads: int, rng: np.random.Generator) -> tuple[str, float]:
    """The cells of the shape's row, and the ratio for `predict`."""
    points = draw(shape.data, shape.n + max(BATCHES * shape.queries, LARGE_BATCH), shape.d, rng)
    train, queries, labels = points[: shape.n], points[shape.n :], rng.integers(3, size=shape.n)
    batches = np.split(queries[: BATCHES * shape.queries], BATCHES)
    ours = KNNClassifier(shape.k, metric=shape.metric, n_jobs=threads)
    theirs = KNeighborsClassifier(shape.k, metric=shape.metric)

    def fit_and_predict(model: Any) -> np.ndarray:
        return model.fit(train, labels).predict(queries[:LARGE_BATCH])

    our_whole = best_time(partial(fit_and_predict, ours))[0]
    their_whole = best_time(partial(fit_and_predict, theirs), our_whole)[0]
    our_time = predict_time(ours, batches)
    # Starting joblib's threads costs scikit-learn more than a small batch gains from them.
    their_time = min(predict_time(theirs.set_params(n_jobs=j), batches) for j in {1, threads})
    distances = (model.kneighbors(batches[0])[0] for model in (ours, theirs))
    np.testing.assert_allclose(*distances, 1e-6, 1e-6, err_msg=str(shape))
    ratio = their_time / our_time
    cells = f"{1e3 * our_time:.2f} | {1e3 * their_time:.2f} | {ratio:.2f}×"
    return f"{cells} | {their_whole / our_whole:.2f}×", ratio
