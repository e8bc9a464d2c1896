"""True values for the cells that knnexp's theory does not know, from code that shares none of it.

Each comes with its own standard error, which is 0 for a quadrature.
"""

import numpy as np
from scipy import stats
from scipy.special import erf, expit

SETS, POINTS = 2000, 100
ODDS = {
    "constant": lambda x: np.full(x.shape[:-1], 0.8),
    "ramp": lambda x: x[..., 0],
    "waves": lambda x: expit(5 * (x[..., 1] - np.sin(1.5 * np.pi * x[..., 0]) / 2)),
}


def by_brute_force(problem, d, n, k):
    """Draws all the labels, measures every distance, and counts the votes."""
    rng = np.random.default_rng(99)
    x = rng.uniform(0 if problem == "ramp" else -1, 1, (SETS, n + POINTS, d))
    y = rng.random((SETS, n + POINTS)) < ODDS[problem](x)
    found = []
    for points, labels in zip(x, y, strict=True):
        distances = np.linalg.norm(points[:, None] - points[:n], axis=2)
        nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
        wrong = (2 * labels[nearest].sum(axis=1) > k) != labels
        kth = np.take_along_axis(distances, nearest, axis=1).max(axis=1)
        found.append((wrong[n:].mean(), wrong[:n].mean(), kth[n:].mean()))
    values = zip(np.mean(found, axis=0), stats.sem(found), strict=True)
    return dict(zip(("error", "train_error", "distance"), values, strict=True))


def on_two_gaussians(separation, n, k):
    """In the plane. A ball around the query holds a Beta share of the points."""
    half = separation / 2
    x1, (x2, weights) = np.linspace(0, half + 6, 121), np.polynomial.hermite_e.hermegauss(8)
    radii = np.linspace(0, 2 * separation + 6, 1000)[:, None, None]
    own, other = (
        stats.ncx2.cdf(radii**2, 2, (x1[:, None] - m) ** 2 + x2**2) for m in (half, -half)
    )
    share = (own + other) / 2

    def mean(values, rank):
        chances = np.diff(stats.beta.cdf(share, rank, n - rank + 1), axis=0)
        at_x1 = (chances * (values[1:] + values[:-1]) / 2).sum(axis=0) @ weights / weights.sum()
        return np.trapezoid(at_x1 * (stats.norm.pdf(x1, half) + stats.norm.pdf(x1, -half)), x1), 0

    return {"distance": mean(radii, k)}


def on_the_bump(metric, d, n):
    """1-NN at the origin. Its neighbour is uniform on the surface of a cube, or of a diamond."""
    edges = np.linspace(0, 1, 4001)
    r, along = (edges[1:] + edges[:-1]) / 2, (np.arange(200) + 0.5) / 200

    def mean_of_power(c):
        if metric == "chebyshev":
            chances = -np.diff((1 - edges**d) ** n)
            inside = erf(r * np.sqrt(8 * c)) / r * np.sqrt(np.pi / (32 * c))
            return chances @ (np.exp(-8 * c * r**2) * inside ** (d - 1))
        assert (metric, d) == ("manhattan", 2)
        squares = np.outer(r**2, along**2 + (1 - along) ** 2)
        return -np.diff((1 - edges**2 / 2) ** n) @ np.exp(-8 * c * squares).mean(axis=1)

    bias, variance = mean_of_power(1) - 1, mean_of_power(2) - mean_of_power(1) ** 2
    values = {"epe": bias**2 + variance, "variance": variance, "bias2": bias**2, "bias": bias}
    return {name: (value, 0) for name, value in values.items()}


def truths(settings, cell):
    d, n, k = (int(cell[axis]) for axis in "dnK")
    if settings["simulation"] == "epe":
        values = on_the_bump(settings["metric"], d, n)
        return values | {"excess": values["epe"]}
    if settings["problem"] == "gaussians":
        return on_two_gaussians(settings["separation"], n, k)
    values = by_brute_force(settings["problem"], d, n, k)
    error, se = values["error"]
    return values | {"excess": (error - cell["bayes_error_exact"], se)}
