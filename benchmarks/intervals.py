"""How often the 95% intervals hold the truth, over 400 seeds, and how wide they are beside t.

The truth is the exact value where there is one, and else the mean over all the seeds.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats

from knnexp.simulations.registry import parse_study, study_class
from knnexp.study.estimates import tabulate
from knnexp.study.jobs import Job
from knnexp.study.runner import simulate

ERROR = {"simulation": "knn_error", "n": [30, 100, 1000], "K": [1, 15]}
TINY = {"n": 10, "K": [1, 5, 9]}
ONE_QUERY = {"n": [10, 100], "K": [1, 5]}
ORDINARY = {
    "ramp": ERROR | {"problem": "ramp", "d": [1, 8], "train_error": True},
    "waves": ERROR | {"problem": "waves", "d": [2, 8]},
    "manifold": ERROR | {"problem": "manifold", "d": 5, "metric": "manhattan"},
    "gaussians": ERROR | {"problem": "gaussians", "d": [1, 16], "n": [100, 1000]},
    "constant, sampled": ERROR | {"problem": "constant", "labels": "sampled", "d": 2},
    "nn_distance": ONE_QUERY | {"simulation": "nn_distance", "d": [1, 3, 5]},
    "nn_distance, random": ONE_QUERY
    | {"simulation": "nn_distance", "d": [1, 5], "query": "random"},
    "epe": ONE_QUERY | {"simulation": "epe", "d": [1, 3]},
    "epe, noisy cubic": ONE_QUERY
    | {"simulation": "epe", "d": [1, 8], "target": "cubic", "noise": 1},
    "epe, manhattan": ONE_QUERY | {"simulation": "epe", "d": [2, 3], "metric": "manhattan"},
    "least squares": {
        "simulation": "epe",
        "estimator": "least_squares",
        "d": [1, 3],
        "n": 30,
        "noise": 1,
    },
    "cube_edge": ONE_QUERY | {"simulation": "cube_edge", "d": [1, 20]},
    "pair_distance": {"simulation": "pair_distance", "d": [1, 20]},
}
HARD = {
    "separation 8": ERROR
    | {"problem": "gaussians", "separation": 8, "d": [1, 16], "train_error": True},
    "separation 10": ERROR | {"problem": "gaussians", "separation": 10, "d": 2},
    "gaussians, n = 10": ERROR | TINY | {"problem": "gaussians", "d": 2, "train_error": True},
    "waves, n = 10": ERROR | TINY | {"problem": "waves", "d": 2, "train_error": True},
    "constant, sampled, n = 10": ERROR
    | TINY
    | {"problem": "constant", "labels": "sampled", "d": 2, "train_error": True},
    "beyond near 0 or 1": {"simulation": "nn_distance", "d": [1, 2, 10, 14], "n": [30, 100]},
    "epe in high d": {"simulation": "epe", "d": [7, 10, 20], "n": 100, "K": [1, 5]},
    "epe in high d, manhattan": {
        "simulation": "epe",
        "d": [7, 10, 20],
        "n": 100,
        "K": [1, 5],
        "metric": "manhattan",
    },
    "epe, 10 trials": ONE_QUERY | {"simulation": "epe", "d": [1, 3, 10], "trials": 10},
    "epe, 10 trials, manhattan": ONE_QUERY
    | {"simulation": "epe", "d": [2, 3, 10], "trials": 10, "metric": "manhattan"},
    "nn_distance, 10 trials": ONE_QUERY
    | {"simulation": "nn_distance", "d": [1, 20], "query": "random", "trials": 10},
    "pair_distance, 10 trials": {"simulation": "pair_distance", "d": [1, 20], "trials": 10},
}


def three_classes(rng, n, d):
    centres = 2 * np.eye(3, d)
    x = centres[rng.integers(3, size=n)] + rng.standard_normal((n, d))
    odds = np.exp(x @ centres.T - (centres**2).sum(axis=1) / 2)
    return x, odds / odds.sum(axis=1, keepdims=True)


PAIRED = {
    "estimator": {
        "knn": "knn",
        "weighted": {"use": "knn", "weights": "distance"},
        "linear": "least_squares",
    },
    "compare_to": "knn",
    "n": [30, 200],
    "K": [3, 15],
}
FEW_POINTS = ERROR | PAIRED | {"test_points": 500}
FRIEDMAN = PAIRED | {"simulation": "epe", "target": "friedman1", "d": 5, "noise": 1}
COMPARED = {
    "estimators on gaussians": FEW_POINTS | {"problem": "gaussians", "separation": 2, "d": [2, 8]},
    "estimators on waves": FEW_POINTS | {"problem": "waves", "d": 2},
    "estimators, sampled": FEW_POINTS | {"problem": "ramp", "d": 2, "labels": "sampled"},
    "three classes": FEW_POINTS | {"problem": three_classes, "d": 3},
    "estimators at the origin": FRIEDMAN | {"trials": 200},
    "estimators over the cube": FRIEDMAN | {"query": "random", "trials": 20, "test_points": 100},
    "contrast": {"simulation": "contrast", "d": [2, 3, 30], "n": [5, 100], "trials": 200},
    "hubness": {"simulation": "hubness", "d": [1, 3, 30], "n": [30, 300], "K": [1, 5]},
}
ENDLESS = {"n": [10, 1e6, 1e30], "K": [1, 9], "sampling": "local"}
LOCAL_ERROR = ERROR | ENDLESS | {"test_points": 100}
LOCAL = {
    "ramp": LOCAL_ERROR | {"problem": "ramp", "d": [1, 8]},
    "waves, 4 test points": LOCAL_ERROR
    | {"problem": "waves", "d": 2, "K": [1, 301], "test_points": 4},
    "gaussians": LOCAL_ERROR | {"problem": "gaussians", "d": 4},
    "gaussians, K = 301": LOCAL_ERROR
    | {"problem": "gaussians", "separation": 2, "d": 2, "n": [1e4, 1e9], "K": 301}
    | {"test_points": 20},
    "nn_distance": ENDLESS | {"simulation": "nn_distance", "d": [1, 5], "trials": 200},
    "epe": ENDLESS | {"simulation": "epe", "d": [1, 5], "trials": 200},
}


def beyond_a_line(cell, distances):
    """In the plane, for queries at these distances from a straight jump of 1: the mean and the
    mean square of K-NN's error. Given neighbour K + 1, the K nearest are uniform within its circle.
    """
    k, levels = cell["K"], (np.arange(2000) + 0.5) / 2000
    radii = np.sqrt(4 * special.gammaincinv(k + 1, levels) / (np.pi * cell["n"]))
    u = np.minimum(np.divide.outer(distances, radii), 1)
    across = (np.arccos(u) - u * np.sqrt(1 - u * u)) / np.pi
    return across.mean(axis=-1), (across**2 + across * (1 - across) / k).mean(axis=-1)


def over_the_square(cell, length=2, height=1, slope2=0):
    """Exact as n → ∞, for a jump along a curve of this length, on a mean squared slope."""
    n, k, noise2 = cell["n"], cell["K"], cell["noise2"]
    step = np.sqrt(k / n) / 100
    mean, square = beyond_a_line(cell, step * (np.arange(500) + 0.5))
    bias2, epe = (x.sum() * step * height**2 * length / 2 for x in (mean**2, square))
    epe += slope2 * (k + 1) / (np.pi * n * k) + noise2 / k
    return {"epe": epe + noise2, "variance": epe - bias2, "bias2": bias2, "bias": 0}


def at_the_origin(cell, distance):
    bias, epe = beyond_a_line(cell, distance)
    return {"epe": epe, "variance": epe - bias**2, "bias2": bias**2, "bias": bias}


def half(x):
    return x[:, 0] > 0


def disc(radius):
    return lambda x: np.hypot(x[:, 0] - 0.3, x[:, 1] + 0.2) < radius


JUMP = {"simulation": "epe", "d": 2, "K": [1, 5], "sampling": "local"}
RANDOM = JUMP | {"query": "random", "n": [1e4, 1e6, 1e14], "trials": 8, "test_points": 100}
ORIGIN = JUMP | {"n": [1e4, 1e5, 3e5, 1e6], "trials": 100}
WEIGHTS = {"knn": "knn", "weighted": PAIRED["estimator"]["weighted"]}
# `exact` gives the values of even K-NN in a row of the table.
JUMPING = {
    "x₁ > 0": RANDOM | {"target": half, "trials": 20, "exact": over_the_square},
    "x₁ > 0, in full, with noise": RANDOM
    | {"target": half, "n": 5000, "test_points": 20, "sampling": "full", "noise": 0.1}
    | {"exact": over_the_square},
    "x₁ > 0, two estimators": RANDOM
    | {"target": half, "n": [1e4, 1e6], "K": 5, "estimator": WEIGHTS, "compare_to": "knn"}
    | {"exact": over_the_square},
    "a step of 0.2 on a sine": RANDOM
    | {"target": lambda x: np.sin(3 * x[:, 0]) + 0.2 * (x[:, 1] > 0.3)}
    | {"exact": partial(over_the_square, height=0.2, slope2=4.5 + 0.75 * np.sin(6))},
    "a disc of radius 0.05": RANDOM
    | {"target": disc(0.05), "n": [1e6, 1e14]}
    | {"exact": partial(over_the_square, length=0.1 * np.pi)},
    "tanh(10⁶ x₁)": RANDOM
    | {"target": lambda x: np.tanh(1e6 * x[:, 0]), "n": [1e4, 1e6]}
    | {"exact": partial(over_the_square, height=2)},
    "a jump at the origin": ORIGIN
    | {"target": half, "n": 1e6, "exact": partial(at_the_origin, distance=0)},
    "a jump near the origin": ORIGIN
    | {"target": lambda x: x[:, 0] > 0.003, "exact": partial(at_the_origin, distance=0.003)},
}


def drawn_slope(rng, n, d):
    x = rng.uniform(-1, 1, (n, d))
    return x, special.expit(rng.lognormal(1, 0.7) * x[:, 0])


def drawn_centres(rng, n, d):
    centres = rng.normal(size=(2, d))
    x = centres[rng.integers(2, size=n)] + rng.standard_normal((n, d))
    return x, special.expit((x - centres.mean(axis=0)) @ (centres[1] - centres[0]))


def far_gaussians(rng, n, d):
    x = rng.standard_normal((n, d))
    x[:, 0] += rng.choice([-3, 3], n)
    return x, special.expit(6 * x[:, 0])


def step(x):
    return np.where(x[:, 0] > 0.1, 0.9, 0.2)


def joint_step(rng, n, d):
    x = rng.uniform(-1, 1, (n, d))
    return x, step(x)


def over_the_half(cell):
    """Exact as n → ∞ for 1-NN, whose error there is the EPE of the same function."""
    error = 1 / (np.pi * np.sqrt(cell["n"]))
    return {"error": error, "excess": error}


OWN_ERROR = ERROR | {"n": [100, 1000], "d": 2, "test_points": 300}
OWN = {
    "a drawn slope": OWN_ERROR | {"problem": drawn_slope},
    "drawn centres": OWN_ERROR | {"problem": drawn_centres},
    "Gaussians 6 apart": OWN_ERROR | {"problem": far_gaussians},
    "a step, drawn with x": OWN_ERROR | {"problem": joint_step, "d": [1, 2], "n": [100, 1e4]},
    "a step as `eta`": OWN_ERROR | {"eta": step, "d": [1, 2], "n": [100, 1e4]},
    "x₁ > 0 as `eta`, local": OWN_ERROR
    | {"eta": half, "n": [1e4, 1e6, 1e14], "K": 1, "sampling": "local", "exact": over_the_half},
    "a smooth `eta` in the ball": OWN_ERROR
    | {"eta": lambda x: special.expit(8 - 20 * (x**2).sum(axis=1)), "distribution": "ball"},
}


def coverage(study, columns, known=None) -> pd.DataFrame:
    """A row for each cell and quantity."""
    cells, table = tabulate(study, columns)
    axes, rows = list(study.axes()), []
    by_cell = cells.groupby(axes, sort=False, dropna=False)
    for (place, seeds), (_, pooled) in zip(by_cell, table.iterrows(), strict=True):
        values = known(pooled) if known and pooled.get("estimator", "knn") == "knn" else {}
        for name in (key[:-3] for key in pooled.dropna().index if key.endswith("_se")):
            exact = values.get(name, pooled.get(f"{name}_exact", np.nan))
            truth = pooled[name] if np.isnan(exact) else exact
            truth = max(truth, 0) if name == "bias2" else truth
            low, high, slack = seeds[f"{name}_low"], seeds[f"{name}_high"], 1e-8 * abs(truth)
            by_t = 2 * stats.t.ppf(0.975, study.keys["trials"] - 1) * seeds[f"{name}_se"].mean()
            covered = np.mean((low - slack <= truth) & (truth <= high + slack))
            width = (high - low).mean() / by_t if by_t > slack else np.nan
            rows.append((place, name, covered, width))
    return pd.DataFrame(rows, columns=["cell", "quantity", "covered", "width"])


def main(first_seed: int) -> None:
    kinds = {"Ordinary": ORDINARY, "Hard": HARD, "Compared": COMPARED, "Local": LOCAL}
    for kind, studies in (kinds | {"Jumping": JUMPING, "Own": OWN}).items():
        print(f"\n| {kind} cells | Intervals | Mean coverage | Least | Median width over t's |")
        print("|---|--:|--:|--:|--:|")
        for name, settings in studies.items():
            if "sampling" in study_class(settings["simulation"]).model_fields:
                settings = {"sampling": "full"} | settings
            known = settings.pop("exact", None)
            study = parse_study(settings | {"seed": range(first_seed, first_seed + 400)})
            found = coverage(study, simulate(Job(study)), known)
            shares = f"{found.covered.mean():.1%} | {found.covered.min():.1%}"
            print(f"| {name} | {len(found)} | {shares} | {found.width.median():.2f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
