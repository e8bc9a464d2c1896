"""The exact excess on two Gaussians, against values from other code and against closed forms."""

import pytest
from scipy import stats

from knnexp.theory import limits
from knnexp.theory.gaussians import excess


@pytest.mark.parametrize(
    ("d", "n", "k", "separation", "value"),
    [
        (1, 20, 1, 2, 0.069607),
        (2, 50, 49, 1, 0.17726),
        (4, 100, 5, 2, 0.037632),
        (4, 1000, 15, 8, 3.8734e-06),
        (16, 1000, 15, 4, 0.004265),
        (32, 200, 101, 2, 0.06844),
        (64, 10000, 1, 4, 0.073184),
        (8, 1e9, 1001, 2, 0.00013117),
        (30, 1e20, 1, 3, 0.034954),
        (6, 1e11, 25119, 2, 4.9049e-06),
    ],
)
def test_against_values_from_other_code(d, n, k, separation, value):
    assert excess(d, n, k, separation).mean == pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize(("d", "k"), [(1, 1), (2, 10**6), (25, 4), (60, 3)])
def test_endless_data_gives_the_limit(d, k):
    limit, bayes = (limits.limit_law("gaussians", own, separation=2.0)[0] for own in (k, None))
    assert excess(d, 10**300, k, 2.0).mean == pytest.approx(limit - bayes, rel=1e-4)


def test_far_apart_a_vote_fails_only_if_a_class_has_too_few_points():
    assert excess(2, 30, 15, 40.0).mean == pytest.approx(stats.binom.cdf(7, 30, 0.5), rel=1e-3)


def test_a_vote_of_all_points_is_a_guess():
    assert excess(3, 9, 9, 2.0).mean == pytest.approx(0.5 - stats.norm.sf(1))
    assert excess(3, 9, 1, 0.0).mean == 0


@pytest.mark.parametrize("n", [1000, 10**45, 10**200])
def test_it_rises_smoothly_with_d_where_the_method_changes(n):
    values = [excess(d, n, 5, 3.0).mean for d in (90, 100, 110, 190, 200, 210)]
    assert values == sorted(values)
    assert values[1] == pytest.approx((values[0] + values[2]) / 2, rel=0.02)
