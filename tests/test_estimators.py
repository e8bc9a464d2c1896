import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from knnexp import KNNClassifier, KnnexpError, KNNRegressor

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
        ({"metric": "cosine"}, "cosine"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(KnnexpError, match=message):
        KNNRegressor(**options).fit(X, X[:, 0]).predict(QUERIES)
