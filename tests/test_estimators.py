import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from unittest.mock import patch

import numpy as np
import pytest
from joblib import Parallel, cpu_count, delayed, parallel_config
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from knnexp import KNNClassifier, KnnexpError, KNNRegressor, nearest_neighbors

rng = np.random.default_rng(0)
X, QUERIES = rng.normal(size=(120, 4)), rng.normal(size=(50, 4))


# No check is excused: predict_proba puts the winner of a tied vote one float ahead.
@parametrize_with_checks([KNNClassifier(), KNNRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_classifier_matches_scikit_learn_where_no_vote_ties(metric):
    y = np.where(X[:, 0] > X[:, 1] ** 2, "in", "out")
    ours = KNNClassifier(5, metric=metric).fit(X, y)
    theirs = KNeighborsClassifier(5, metric=metric).fit(X, y)
    for queries in (QUERIES, None):
        assert np.array_equal(ours.predict(queries), theirs.predict(queries))
        assert np.allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
        assert np.allclose(ours.kneighbors(queries, 3), theirs.kneighbors(queries, 3))


@pytest.mark.parametrize("y", [X[:, 0], X[:, :2]])
def test_regressor_matches_scikit_learn(y):
    expected = KNeighborsRegressor(4).fit(X, y).predict(QUERIES)
    assert np.allclose(KNNRegressor(4, n_jobs=-1).fit(X, y).predict(QUERIES), expected)


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_tied_vote_ignores_the_names_of_the_classes(names):
    model = KNNClassifier(2).fit([[0], [1]], list(names))
    assert model.predict([[0.1], [0.9], [0.5]]).tolist() == [names[0], names[1], names[0]]
    shares = model.predict_proba([[0.1], [0.9]])
    assert np.allclose(shares, 0.5)
    assert model.classes_[shares.argmax(axis=1)].tolist() == list(names)


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda r: np.exp(-r)])
@pytest.mark.parametrize("metric", [{"p": 1}, {"p": 3}, {"p": np.inf}, {"metric": "cosine"}])
def test_weights_and_p_are_those_of_scikit_learn(weights, metric):
    # Some queries are training rows, whose distance of 0 takes all the weight.
    queries, y = (
        np.r_[QUERIES, X[: 5 * ("p" in metric)]],
        np.digitize(X[:, 0] * X[:, 1], [-0.2, 0.2]),
    )
    ours, theirs = (
        k(7, weights=weights, **metric).fit(X, y) for k in (KNNClassifier, KNeighborsClassifier)
    )
    assert np.allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
    assert np.array_equal(ours.predict(queries), ours.predict_proba(queries).argmax(axis=1))
    ours, theirs = (
        k(7, weights=weights, **metric).fit(X, y) for k in (KNNRegressor, KNeighborsRegressor)
    )
    assert np.allclose(ours.predict(queries), theirs.predict(queries))


def test_editing_the_training_array_leaves_the_model_alone():
    points = np.array([[0.0], [1.0]])
    model = KNNRegressor(1).fit(points, [10, 20])
    points[0] = 5
    assert model.predict([[0]]) == [10]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 0}, "whole number"),
        ({"n_neighbors": 2.5}, "whole number"),
        ({"n_neighbors": 121}, "only 120 training rows"),
        ({"metric": "hamming"}, "hamming"),
        ({"p": 0}, "p must be a positive number"),
        ({"weights": "far"}, "'uniform', 'distance' or a function"),
        ({"weights": np.negative}, "0 or more"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(KnnexpError, match=message):
        KNNRegressor(**options).fit(X, X[:, 0]).predict(QUERIES)


@pytest.mark.parametrize("model", [KNNClassifier, KNNRegressor])
@pytest.mark.parametrize(
    "misuse",
    [
        lambda model: model.predict([[0]]),
        lambda model: model.fit([[0], [np.nan]], [0, 1]),
        lambda model: model.fit([[0], [1]], [0]),
        lambda model: model.fit([[0], [{}]], [0, 1]),
        lambda model: model.fit([[0], [1]], [0, 1]).predict([[0, 0]]),
        lambda model: model.fit([[0], [1]], [0, 1]).predict(np.zeros((1, 2))),
        lambda model: model.fit([[0], [1]], [0, 1]).predict(np.zeros((0, 1))),
        lambda model: model.fit([[0], [1]], [0, 1]).predict(np.full((1, 1), np.nan)),
        lambda model: model.fit([[0], [1]], [0, 1]).score([[0]], [0, 1]),
        lambda model: model.set_params(n_jobs=0).fit([[0], [1]], [0, 1]).predict([[0]]),
    ],
)
def test_bad_input_raises_our_error(model, misuse):
    with pytest.raises(KnnexpError):
        misuse(model(1))


def table(seed):
    return np.random.default_rng(seed).integers(0, 4, (5000, 3)).astype(float)


def used_model(points):
    model = KNNRegressor(2).fit(points, points[:, 0])
    for _ in range(2):
        model.predict(points[:3])
    return model


def assert_finds(model, points, k, metric="euclidean"):
    queries = QUERIES[:, :3]
    for _ in range(2):
        expected = nearest_neighbors(points, queries, k, metric)
        np.testing.assert_array_equal(model.kneighbors(queries), expected)


def test_the_index_follows_new_parameters_and_new_rows():
    model = used_model(table(0))
    assert_finds(model.set_params(n_neighbors=90), table(0), 90)
    assert_finds(model.set_params(p=3), table(0), 90, "l3")
    assert_finds(model.set_params(metric="cosine", n_neighbors=1), table(0), 1, "cosine")
    assert_finds(model.fit(table(1), table(1)[:, 0]), table(1), 1, "cosine")


def test_copies_of_a_used_model_carry_no_index():
    points = table(0)
    model = used_model(points)
    assert pickle.dumps(model) == pickle.dumps(clone(model).fit(points, points[:, 0]))
    for copy in (model, pickle.loads(pickle.dumps(model)), deepcopy(model)):
        assert_finds(copy, points, 2)
        with pytest.raises(ValueError, match="read-only"):
            copy.points_[0] = 9


def test_threads_can_share_a_model():
    points = table(0)
    model = KNNRegressor().fit(points, points[:, 0])
    ks = [1, 30, 2, 9, 60, 5] * 4
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda k: model.kneighbors(points[:40], k), ks))
    for k, neighbors in zip(ks, found, strict=True):
        np.testing.assert_array_equal(neighbors, nearest_neighbors(points, points[:40], k))


def threads_used(n_jobs):
    model = KNNClassifier(1, n_jobs=n_jobs).fit([[0], [1]], [0, 1])
    with patch.object(model._index, "nearest", wraps=model._index.nearest) as search:
        model.predict([[0]])
    return search.call_args.kwargs["threads"]


@pytest.mark.parametrize("n_jobs", [None, -1])
@pytest.mark.slow
def test_threads_keep_to_the_limits_around_them(n_jobs):
    assert threads_used(n_jobs) == cpu_count()
    with threadpool_limits(1):
        assert threads_used(n_jobs) == 1
    with parallel_config(n_jobs=1):
        assert threads_used(None) == 1
    for backend in ("loky", "threading"):
        assert Parallel(-1, backend=backend)([delayed(threads_used)(n_jobs)]) == [1]


def test_a_pickle_names_only_classes_that_earlier_releases_have_too():
    """Moving one of these would stop users' saved models from loading."""
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(used_model(table(0))))).load()
    ours = {name for name in names if name.startswith("knnexp")}
    assert ours == {"knnexp.estimators.KNNRegressor", "knnexp.search.api.RepeatedSearch"}
