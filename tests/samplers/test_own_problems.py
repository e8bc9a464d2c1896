"""Problems as people write them give the right error, or are refused."""

import numpy as np
import pytest

from knnexp import KnnexpError, run_study
from knnexp.targets import TARGETS, Target

ERROR = {"simulation": "knn_error", "d": 2, "K": 5, "test_points": 500}


def stacked(rng, n, d):
    x = rng.normal(size=(n, d))
    x[: n // 2, 0] -= 2
    x[n // 2 :, 0] += 2
    return x, 1 / (1 + np.exp(-4 * x[:, 0]))


def sorted_ramp(rng, n, d):
    x = np.sort(rng.random((n, d)), axis=0)
    return x, x[:, 0]


def drawn_boundary(rng, n, d):
    x = rng.normal(size=(n, d))
    return x, np.where(x @ rng.normal(size=d) > 0, 0.99, 0.01)


def fixed_boundary(rng, n, d):
    x = rng.normal(size=(n, d))
    return x, np.where(x[:, 0] > 0, 0.99, 0.01)


def labels(rng, n, d):
    y = rng.integers(0, 2, n)
    x = rng.normal(size=(n, d))
    x[:, 0] += 2 * y
    return x, y


def test_one_class_after_the_other():
    table = run_study(ERROR, problem=stacked, n=[20, 100, 500], trials=200)
    assert list(table.error) == pytest.approx([0.034, 0.027, 0.026], abs=0.003)


def test_sorted_rows_give_the_exact_error():
    row = run_study(ERROR, problem=sorted_ramp, d=1, n=3, K=1, trials=400).iloc[0]
    assert abs(row.error - (1 / 3 + 14 / 240)) < 4 * row.error_se < 0.02


def test_drawn_parameters_are_shared_by_training_and_test_points():
    drawn, fixed = (
        run_study(ERROR, problem=problem, n=[500, 3000], trials=30)
        for problem in (drawn_boundary, fixed_boundary)
    )
    assert (abs(drawn.error - fixed.error) < 4 * np.hypot(drawn.error_se, fixed.error_se)).all()
    assert drawn.error.max() < 0.05


def seeds_numpy(rng, n, d):
    np.random.seed(rng.integers(2**31))  # noqa: NPY002
    return np.random.rand(n, d), np.full(n, 0.5)  # noqa: NPY002


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (lambda rng, n, d: stacked(np.random.default_rng(0), n, d), "ignores its `rng`"),
        (lambda rng, n, d: (rng.permutation(np.eye(n, d)), np.ones(n)), "ignores its `rng`"),
        (seeds_numpy, "np.random, which all threads share"),
    ],
)
def test_a_problem_that_does_not_use_its_rng_is_refused(problem, message):
    with pytest.raises(KnnexpError, match=message):
        run_study(ERROR, problem=problem, n=20)


def test_a_rare_feature_is_not_taken_for_a_fixed_sample():
    def rare(rng, n, d):
        x = rng.random((n, d)) < 0.02
        return x, 0.2 + 0.6 * x[:, 0]

    assert run_study(ERROR, problem=rare, n=20).bayes_error[0] == pytest.approx(0.2)


def test_labels_in_place_of_their_odds_get_an_error_but_no_bayes_error():
    row = run_study(ERROR, problem=labels, n=2000, K=51).iloc[0]
    assert row.error == pytest.approx(0.159, abs=0.025)
    assert row.filter(regex="^(bayes|limit)_error").isna().all()


def test_a_cell_of_an_own_problem_does_not_depend_on_the_grid():
    whole = run_study(ERROR, problem=stacked, n=[20, 100], K=[1, 5], train_error=True)
    alone = run_study(ERROR, problem=stacked, n=20, K=1, train_error=True)
    assert whole[:1].equals(alone)


def test_a_new_built_in_target_gets_no_false_theory(monkeypatch):
    monkeypatch.setitem(TARGETS, "plane", Target(lambda x: x.sum(axis=1)))
    row = run_study(simulation="epe", target="plane", d=3, n=1, trials=20_000).iloc[0]
    assert "epe_exact" not in row and abs(row.epe - 1) < 4 * row.epe_se


def test_a_target_that_looks_at_other_rows_is_refused():
    with pytest.raises(KnnexpError, match="its own row"):
        run_study(simulation="epe", target=lambda x: x[:, 0] - x.mean(), d=2, n=10)
