"""The local sampler against whole training sets, on whole distributions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from knnexp import distributions
from knnexp.problems import PROBLEMS
from knnexp.samplers.local import nearby, shells
from knnexp.samplers.local.factors import binomial
from knnexp.samplers.local.nearby import LocalSets
from knnexp.samplers.local.spaces import Cube, Sheet, TwoGaussians
from knnexp.study.batch import Batch, Place
from knnexp.targets import TARGETS

POWERS = [1, 2, math.inf]
# The tests below make about 700 comparisons.
UNLIKELY = 1e-5


def locally(space, n, query, ks, sets=3000):
    """The K-th neighbours' distances and offsets along x₁, each (K, sets)."""
    local = LocalSets(
        Batch(Place({}), {"d": space.d, "seed": 1}, 0, 1), space, n, lambda _, step: step[:, 0]
    )
    return local.summarize(
        np.tile(query, (sets, 1)),
        np.array(ks),
        lambda found: np.array([found.distances.T, found.values.T])[:, found.ks - 1],
    )


def in_full(space, n, query, ks, sets=3000):
    """By the problems' own functions, and every distance."""
    rng, size = np.random.default_rng(2), sets * n
    if isinstance(space, Sheet):
        x = PROBLEMS["manifold"].sample(rng, size, space.d)[0]
        first = PROBLEMS["waves"].sample(np.random.default_rng(2), size, 2)[0][:, 0]
    else:
        if isinstance(space, Cube):
            x = distributions.uniform_cube(rng, (size, space.d), space.least)
        else:
            x = distributions.two_gaussians(rng, size, space.d, separation=space.separation)
        first = x[:, 0]
    distances = np.linalg.norm(x - space.embed(query[None]), space.p, axis=1).reshape(sets, n)
    order = distances.argsort(axis=1)[:, np.array(ks) - 1]
    fields = distances, first.reshape(sets, n) - query[0]
    return np.array([np.take_along_axis(field, order, 1).T for field in fields])


def assert_same_law(space, n, query, ks):
    local, full = (draw(space, n, np.array(query, float), ks) for draw in (locally, in_full))
    # The gaps between neighbours show their joint law.
    pairs = [np.vstack([*found, np.diff(found[0], axis=0)]) for found in (local, full)]
    assert stats.ks_2samp(*pairs, axis=1, method="asymp").pvalue.min() > UNLIKELY


@pytest.mark.parametrize("p", POWERS)
@pytest.mark.parametrize(("n", "ks"), [(1, [1]), (6, [1, 3, 6]), (300, [1, 4, 20, 299, 300])])
@pytest.mark.parametrize(
    ("make", "query"),
    [
        (lambda p: Cube(1, p, 0), [0.002]),
        (lambda p: Cube(3, p, -1), [0.98, -1, 0.2]),
        (lambda p: Cube(9, p, 0), np.linspace(0, 0.9, 9)),
        (lambda p: TwoGaussians(1, p, 4), [0.3]),
        (lambda p: TwoGaussians(7, p, 2), np.linspace(-0.5, 2.5, 7)),
        (lambda p: Sheet(7, p), [0.97, -0.5]),
    ],
)
def test_the_neighbours_have_the_law_of_a_whole_training_set(make, query, n, ks, p):
    assert_same_law(make(p), n, query, ks)


@pytest.mark.parametrize("p", POWERS)
def test_a_query_far_from_all_points(p):
    assert_same_law(TwoGaussians(4, p, 100), 200, [3, 0, 1, -6], [1, 10, 150])


@pytest.mark.parametrize("space", [Cube(8, 2, 0), Cube(2, math.inf, 0), TwoGaussians(5, 1, 3)])
def test_the_law_does_not_depend_on_the_choice_of_shells(space, monkeypatch):
    """Many thin shells, far past the usual share: most points must then be placed afresh."""
    monkeypatch.setattr(nearby, "with_slack", lambda rung: rung)
    monkeypatch.setattr(nearby, "RUNGS", range(1, 13))
    monkeypatch.setattr(shells, "MOST_SHARE", 0.7)
    monkeypatch.setattr(shells, "MOST_CANDIDATES", 1)
    assert_same_law(space, 12, np.full(space.d, 0.3), [1, 2, 6, 12])


@pytest.mark.parametrize("p", POWERS)
@pytest.mark.parametrize("n", [10**30, 10**300])
@pytest.mark.parametrize("d", [1, 2, 7])
def test_among_endless_points_the_density_is_flat(d, n, p):
    """So n times the density times the ball's volume has a gamma law."""
    query, ks = np.full(d, 0.4), [1, 9]
    ball = (2 * math.gamma(1 + 1 / p)) ** d / math.gamma(1 + d / p)
    normal = stats.norm.pdf([-1.1, 1.9]).mean() * stats.norm.pdf(0.4) ** (d - 1)
    for space, density in ((Cube(d, p, -1), 0.5**d), (TwoGaussians(d, p, 3), normal)):
        distances, offsets = locally(space, n, query, ks, 2000)
        for k, own in zip(ks, distances, strict=True):
            counts = (own * float(n) ** (1 / d)) ** d * ball * density
            assert stats.kstest(counts, stats.gamma(k).cdf).pvalue > UNLIKELY
        assert stats.binomtest(int((offsets > 0).sum()), offsets.size).pvalue > UNLIKELY


def test_the_sheet_is_flat_too():
    distances = locally(Sheet(50, 2), 10**300, np.array([-0.3, 0.8]), [1])[0, 0]
    assert stats.kstest(math.pi / 4 * (distances * 1e150) ** 2, "expon").pvalue > UNLIKELY


@pytest.mark.parametrize(("trials", "mean"), [(1, 0.3), (9, 6), (500, 2), (1e17, 3), (1e300, 40)])
def test_the_binomial_for_any_number_of_trials(trials, mean):
    size, chance = 50_000, mean / trials
    drawn = binomial(np.random.default_rng(0), np.full(size, float(trials)), np.full(size, chance))
    law = stats.binom(trials, chance) if trials < 1e9 else stats.poisson(mean)
    values = np.arange(drawn.max() + 2)
    seen = np.searchsorted(np.sort(drawn), values, "right") / size
    assert abs(seen - law.cdf(values)).max() < 2 / math.sqrt(size)


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_a_targets_change_is_its_difference_and_keeps_its_digits(target):
    f = target.f
    x, step = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 200, 5))
    np.testing.assert_allclose(target.change(x, step), f(x + step) - f(x), rtol=1e-9, atol=1e-14)
    slope = (f(x + 1e-6 * step) - f(x - 1e-6 * step)) / 2e-6
    np.testing.assert_allclose(target.change(x, 1e-150 * step) * 1e150, slope, rtol=1e-6, atol=1e-8)


def test_the_cubics_change_against_fractions():
    exact = ((1 + Fraction(0.25) + Fraction(1e-30)) ** 3 - (1 + Fraction(0.25)) ** 3) / 2
    found = TARGETS["cubic"].change(np.array([[0.25]]), np.array([[1e-30]]))
    assert found.item() == pytest.approx(float(exact), rel=1e-15, abs=0)
