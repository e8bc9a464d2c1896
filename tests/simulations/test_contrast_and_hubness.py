"""Both against a full distance matrix, on points of their own."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from knnexp import KnnexpError, run_study

METRICS = {
    "l0.5": {"metric": "minkowski", "p": 0.5},
    "euclidean": {},
    "cosine": {"metric": "cosine"},
}


def assert_agree(row, name, samples):
    assert abs(row[name] - np.mean(samples)) < 4 * np.hypot(row[f"{name}_se"], stats.sem(samples))


@pytest.mark.parametrize("metric", METRICS)
def test_contrast(metric):
    sets = np.random.default_rng(0).random((1500, 31, 12))
    distances = np.array([cdist(x[:1], x[1:], **METRICS[metric])[0] for x in sets])
    row = run_study(simulation="contrast", metric=metric, d=12, n=30).iloc[0]
    assert_agree(row, "contrast", np.ptp(distances, axis=1) / distances.min(axis=1))


def test_an_infinite_mean_contrast_is_left_out_or_refused():
    table = run_study(simulation="contrast", metric=["l1", "cosine"], d="1..4", n=5, trials=9)
    assert table.groupby("metric").d.min().to_dict() == {"cosine": 4, "l1": 2}
    with pytest.raises(KnnexpError, match="distance 0"):
        run_study(
            simulation="contrast",
            d=2,
            n=50,
            problem=lambda rng, n, d: (rng.integers(2, size=(n, d)), np.ones(n)),
        )


@pytest.mark.parametrize("metric", METRICS)
def test_hubness(metric):
    counts = []
    for x in np.random.default_rng(0).random((150, 80, 9)):
        distances = cdist(x, x, **METRICS[metric]) + np.diag(np.full(80, np.inf))
        counts.append(np.bincount(distances.argsort(axis=1)[:, :3].ravel(), minlength=80))
    row = run_study(simulation="hubness", metric=metric, d=9, n=80, K=[3, 9], trials=150).iloc[0]
    assert_agree(row, "skewness", stats.skew(counts, axis=1))
    assert_agree(row, "antihubs", np.mean(np.equal(counts, 0), axis=1))


def test_a_quarter_of_the_points_on_a_line_are_no_ones_nearest():
    table = run_study(simulation="hubness", d=1, n=[4, 7, 200], trials=500)
    assert (table.antihubs_exact == 0.25).all() and (table.antihubs_gap.abs() < 4).all()
