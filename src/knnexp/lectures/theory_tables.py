"""The lectures' tables that need no simulation."""

import numpy as np
import pandas as pd

from knnexp.theory import limits
from knnexp.theory.neighbor import edge_for_fraction
from knnexp.theory.prediction import samples_needed

# Atoms in the observable universe, to the nearest power of ten.
ATOMS = 1e80
DENSITY = 5


def edge_lengths() -> pd.DataFrame:
    """The edge of a cube that holds a given fraction of the unit cube."""
    rows = [
        (d, fraction, edge_for_fraction(fraction, d))
        for d in (1, 2, 3, 5, 10, 30, 100, 1000)
        for fraction in (0.001, 0.01, 0.1)
    ]
    return pd.DataFrame(rows, columns=["d", "fraction", "edge"])


def sampling_density() -> pd.DataFrame:
    """The points that it takes to have five along every axis."""
    d = np.arange(1, 131)
    points = [float(DENSITY ** int(one)) for one in d]
    return pd.DataFrame({"d": d, "density": DENSITY, "points": points, "atoms": ATOMS})


def vote_limits() -> pd.DataFrame:
    """The K-NN error as n → ∞ where the Bayes error is the same at every x."""
    bayes = np.arange(101) / 200
    return pd.concat(
        pd.DataFrame({"K": k, "bayes_error": bayes, "limit_error": limits.limit_error(bayes, k)})
        for k in (1, 3, 5, 15, 101)
    )


def large_k_limits() -> pd.DataFrame:
    """The K-NN error as n → ∞, out to K = 10⁶."""
    ks = sorted({int(k) | 1 for k in np.geomspace(1, 999_999.5, 61)} | {10**6})
    rows = []
    for problem, options in (("constant", {"eta": 0.8}), ("ramp", {})):
        eta, weights = limits.eta_nodes(problem, **options)
        bayes = np.sum(weights * limits.bayes_error(eta))
        rows += [(problem, k, bayes, np.sum(weights * limits.limit_error(eta, k))) for k in ks]
    return pd.DataFrame(rows, columns=["problem", "K", "bayes_error", "limit_error"])


def sample_sizes(threshold: float) -> pd.DataFrame:
    """The n that keeps the EPE of 1-NN on `bump` under the threshold."""
    dimensions = [*range(1, 11), 12, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90, 100]
    needed = [samples_needed(threshold, d) for d in dimensions]
    return pd.DataFrame({"d": dimensions, "threshold": threshold, "n_exact": needed})


def theory_tables(epe_threshold: float) -> dict[str, pd.DataFrame]:
    fixed = (edge_lengths, sampling_density, vote_limits, large_k_limits)
    return {table.__name__: table() for table in fixed} | {
        "sample_sizes": sample_sizes(epe_threshold)
    }
