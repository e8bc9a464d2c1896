"""How often `knnexp.diagnose` is right, on planted data sets whose truth is known by construction.

Each family is drawn twice with a signal, once with coin-flip labels and once for regression. The
seed picks the shapes as well as the rows.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special, stats

import knnexp

KINDS = ("noisy", "sharp", "nothing", "regression")
MARGINALS = (stats.norm(), stats.uniform(), stats.expon(), stats.lognorm(0.7), stats.t(4))


class Planted(NamedTuple):
    x: pd.DataFrame
    # What the label depends on, with mean 0 and SD 1. It is a function of x.
    signal: np.ndarray
    curse: str
    # Rows with one number share their label.
    subjects: np.ndarray | None = None
    # Added to the log odds, to make a class rare.
    offset: float = 0


def total(z):
    return z.sum(axis=1) / np.sqrt(z.shape[1])


def reshaped(rng, z, marginal=None):
    laws = [marginal or MARGINALS[rng.integers(len(MARGINALS))] for _ in z.T]
    return pd.DataFrame(
        np.transpose([f.ppf(stats.norm.cdf(c)) for f, c in zip(laws, z.T, strict=True)])
    )


def embedded(rng, z, columns):
    return z @ rng.standard_normal((z.shape[1], columns))


def few_columns(rng, n, offset=0):
    z = rng.standard_normal((n, rng.integers(1, 5)))
    return Planted(reshaped(rng, z), total(z), "mild", offset=offset)


def rare_class(rng, n):
    return few_columns(rng, 2 * n, offset=-rng.uniform(3.5, 4.5))


def flat_sheet(rng, n):
    z = rng.standard_normal((n, rng.integers(2, 4)))
    return Planted(pd.DataFrame(embedded(rng, z, rng.integers(10, 120))), total(z), "mild")


def curved_sheet(rng, n):
    z = rng.standard_normal((n, rng.integers(1, 3)))
    x = np.sin(embedded(rng, z, columns := rng.integers(10, 60)) + rng.uniform(0, 6, columns))
    return Planted(pd.DataFrame(x), total(z), "mild")


def few_symptoms(rng, n):
    x = rng.integers(2, size=(n, rng.integers(3, 8)))
    return Planted(pd.DataFrame(x), total(2.0 * x - 1), "mild")


def categories_and_gaps(rng, n):
    z, kind = rng.standard_normal((n, 2)), rng.integers(3, size=n)
    x = reshaped(rng, z).assign(kind=np.array(["red", "green", "blue"])[kind])
    x.loc[rng.random(n) < 0.1, 1] = np.nan
    return Planted(x, total(np.c_[z[:, 0], (kind - 1) * 1.5**0.5]), "mild")


def factors(rng, n):
    z = rng.standard_normal((n, rng.integers(9, 17)))
    return Planted(pd.DataFrame(embedded(rng, z, rng.integers(60, 200))), total(z), "softened")


def skewed_factors(rng, n):
    z = rng.standard_normal((n, rng.integers(9, 14)))
    x = embedded(rng, z, rng.integers(50, 150))
    return Planted(reshaped(rng, x / x.std(axis=0)), total(z), "softened")


def independent(rng, n, marginal=None):
    z = rng.standard_normal((n, rng.integers(15, 80)))
    return Planted(reshaped(rng, z, marginal), total(z), "applies")


def skewed(rng, n):
    return independent(rng, n, MARGINALS[rng.integers(2, 4)])


def noise_columns(rng, n):
    z = rng.standard_normal((n, rng.integers(40, 150)))
    return Planted(reshaped(rng, z), total(z[:, :3]), "applies")


def many_symptoms(rng, n):
    x = (rng.random((n, rng.integers(35, 90))) < (share := rng.uniform(0.2, 0.5))) * 1
    return Planted(pd.DataFrame(x), total((x - share) / np.sqrt(share * (1 - share))), "applies")


def repeated(rng, n, jitter):
    subjects = np.repeat(np.arange(n // 4), rng.integers(2, 9, n // 4))
    z = rng.standard_normal((n // 4, rng.integers(15, 30)))[subjects]
    x = z + jitter * rng.standard_normal(z.shape)
    return Planted(pd.DataFrame(x), total(z), "applies", subjects)


def copies(rng, n):
    return repeated(rng, n, 0)


def near_copies(rng, n):
    return repeated(rng, n, rng.uniform(0.01, 0.2))


def few_columns_copied(rng, n):
    subjects = np.r_[np.arange(n), rng.integers(n, size=n // 2)]
    z = rng.standard_normal((n, 3))[subjects]
    return Planted(pd.DataFrame(z), total(z), "mild", subjects)


def rare_class_in_factors(rng, n):
    return factors(rng, 2 * n)._replace(offset=-rng.uniform(3, 4))


FAMILIES = (
    *(few_columns, rare_class, flat_sheet, curved_sheet, few_symptoms, categories_and_gaps),
    *(few_columns_copied, factors, skewed_factors, rare_class_in_factors),
    *(independent, skewed, noise_columns, many_symptoms, copies, near_copies),
)


def odds(signal, kind, offset):
    if kind == "sharp":
        return (signal > -offset / 2.5) * 1.0
    return special.expit((2.5 * signal + offset) if kind == "noisy" else 0 * signal + 0.7 * offset)


def one(seed, place, kind, /, **options):
    rng, family = np.random.default_rng([seed, place, KINDS.index(kind)]), FAMILIES[place]
    x, signal, curse, subjects, offset = family(rng, int(rng.integers(400, 1500)))
    rows = np.arange(len(x)) if subjects is None else subjects
    y = (rng.random(len(x))[rows] < odds(signal, kind, offset)) * 1
    if kind == "regression":
        y = signal + 0.5 * rng.standard_normal(len(x))[rows]
    p = knnexp.diagnose(x, y, threads=1, **options).profile
    # Discrete signals take a few values, and the rest are normal.
    is_normal = len(np.unique(signal)) > 100 and family is not categories_and_gaps
    eta = odds(
        stats.norm.ppf(np.linspace(0, 1, 20_001)[1:-1]) if is_normal else signal, kind, offset
    )
    bayes = np.minimum(eta, 1 - eta).mean()
    return {
        "family": family.__name__,
        "kind": kind,
        "shape": x.shape,
        "true_curse": curse,
        "true_helps": "no" if kind == "nothing" else "yes",
        "true_groups": subjects is not None,
        "bayes": np.nan if kind == "regression" else bayes,
    } | p


def main(seed: int) -> None:
    tasks = (delayed(one)(seed, place, kind) for place in range(len(FAMILIES)) for kind in KINDS)
    report(pd.DataFrame(Parallel(-1)(tasks)))


def report(found: pd.DataFrame) -> None:
    classes = found[found.bayes.notna()]
    ends = classes[["bayes_low", "bayes_high"]].astype(float).fillna(0)
    rank = {"mild": 0, "softened": 1, "applies": 2, "no": 0, "unclear": 1, "yes": 2}
    verdicts, truths = found[["curse", "knn_helps"]], found[["true_curse", "true_helps"]]
    checks = {
        "`curse` is right": found.curse == found.true_curse,
        "`knn_helps` is right": found.knn_helps == found.true_helps,
        "No verdict is backwards": (
            abs(verdicts.map(rank.get) - truths.map(rank.get).to_numpy()) < 2
        ).all(axis=1),
        "Groups are found just where planted": (found.groups > 0) == found.true_groups,
        "The Bayes range holds the truth": classes.bayes.between(ends.bayes_low, ends.bayes_high),
    }
    print("| Check | Data sets | Share |\n|---|--:|--:|")
    for name, is_right in checks.items():
        print(f"| {name} | {is_right.sum()} of {len(is_right)} | {is_right.mean():.1%} |")
    print(f"\nThe range has a lower end in {classes.bayes_low.notna().sum()} of {len(classes)}.")
    for name, is_right in checks.items():
        for row in found.loc[is_right.index[~is_right]].itertuples():
            print(f"Missed, {name}: {row.family}, {row.kind}, {row.shape}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
