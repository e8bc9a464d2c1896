"""How often `knnexp.diagnose` is right, on planted data sets whose truth is known by construction.

Each family is drawn twice with a signal, once with coin-flip labels and once for regression. The
seed picks the shapes as well as the rows. A second part draws plain tables of independent rows,
and counts those that get a false alarm.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special, stats
from scipy.signal import lfilter

import knnexp

KINDS = ("noisy", "sharp", "nothing", "regression")
BOTH_ENDS = {"mild", "applies"}
PLAIN_TABLES = 100
MARGINALS = (stats.norm(), stats.uniform(), stats.expon(), stats.lognorm(0.7), stats.t(4))


class Planted(NamedTuple):
    x: pd.DataFrame
    # What the label depends on, with mean 0 and SD 1. It is a function of x.
    signal: np.ndarray
    # Near a border, each of several verdicts is right.
    curse: str
    # Rows with one number share their label.
    subjects: np.ndarray | None = None
    # Added to the log odds, to make a class rare.
    offset: float = 0
    # The label's noise is drawn from these standard normal values, where they are not independent.
    noise: np.ndarray | None = None
    # The kinds of dependence that may be reported, where the subjects do not settle that.
    dependence: str = ""
    # Whether a further column holds the label in other words.
    has_giveaway: bool = False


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


def drifting(rng, n, d, memory):
    steps = rng.standard_normal((n, d)) * np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], steps, axis=0, zi=rng.standard_normal((1, d)) * memory)[0]


def series(rng, n, memory=0.97):
    z = drifting(rng, 2 * n, rng.integers(5, 9), memory)
    x, noise = pd.DataFrame(z[:, 1:]), z[:, 0]
    return Planted(x, z[:, 1], "mild", noise=noise, dependence="order")


def series_with_short_memory(rng, n):
    """Near the border: neighbours in time are only a little alike."""
    return series(rng, n, rng.uniform(0.6, 0.85))._replace(dependence="none order")


def dated_series(rng, n):
    planted = series(rng, n)
    dates = pd.date_range("2020-01-01", periods=len(planted.x)).strftime("%d.%m.%Y")
    return planted._replace(x=planted.x.assign(day=dates))


def tight_clusters(rng, n):
    """Independent rows. A file cannot show that, so it is right to give both errors."""
    centres = rng.standard_normal((rng.integers(25, 60), rng.integers(3, 7)))
    z = centres[rng.integers(len(centres), size=n)]
    x = pd.DataFrame(z + 0.02 * rng.standard_normal(z.shape))
    return Planted(x, total(z), "mild softened applies", dependence="none groups")


def loose_copies(rng, n):
    """Near the border: the rows of a subject are hardly closer than strangers are."""
    return repeated(rng, n, rng.uniform(0.25, 0.45))


def giveaway(rng, n):
    return few_columns(rng, n)._replace(has_giveaway=True)


def heavy_tails(rng, n):
    z = rng.standard_normal((n, rng.integers(25, 50)))
    return Planted(pd.DataFrame(np.exp(rng.uniform(1.5, 2) * z)), z[:, 0], "applies")


def many_levels(rng, n):
    codes = rng.integers(levels := rng.integers(30, 60), size=(n, rng.integers(3, 6)))
    effects = rng.permutation(stats.norm.ppf((np.arange(levels) + 0.5) / levels))
    return Planted(pd.DataFrame(codes).map("v{}".format), effects[codes[:, 0]], "applies")


def embeddings(rng, n):
    """One column of vectors, whose lengths mean nothing."""
    z = rng.standard_normal((n, rng.integers(8, 14)))
    x = embedded(rng, z, rng.integers(64, 200)) * rng.lognormal(0, 0.3, (n, 1))
    return Planted(pd.DataFrame({"vector": [*x]}), total(z), "softened")


def about_ten_columns(rng, n):
    """Near the border between mild and applies."""
    z = rng.standard_normal((n, rng.integers(7, 12)))
    return Planted(reshaped(rng, z), total(z), "mild applies")


FAMILIES = (
    *(few_columns, rare_class, flat_sheet, curved_sheet, few_symptoms, categories_and_gaps),
    *(few_columns_copied, factors, skewed_factors, rare_class_in_factors),
    *(independent, skewed, noise_columns, many_symptoms, copies, near_copies),
    *(series, dated_series, tight_clusters, giveaway, heavy_tails, many_levels, embeddings),
    *(series_with_short_memory, loose_copies, about_ten_columns),
)


def odds(signal, kind, offset):
    if kind == "sharp":
        return (signal > -offset / 2.5) * 1.0
    return special.expit((2.5 * signal + offset) if kind == "noisy" else 0 * signal + 0.7 * offset)


def one(seed, place, kind):
    rng, family = np.random.default_rng([seed, place, KINDS.index(kind)]), FAMILIES[place]
    planted = family(rng, int(rng.integers(400, 1500)))
    x, signal, curse, subjects, offset, noise, dependence, has_giveaway = planted
    rows = np.arange(len(x)) if subjects is None else subjects
    noise = rng.standard_normal(len(x))[rows] if noise is None else noise
    y = (stats.norm.cdf(noise) < odds(signal, kind, offset)) * 1
    y = signal + 0.5 * noise if kind == "regression" else y
    p = knnexp.diagnose(x.assign(code=3 * y + 1) if has_giveaway else x, y, threads=1).profile
    # Discrete signals take a few values, and the rest are normal.
    is_normal = len(np.unique(signal)) > 100 and family is not categories_and_gaps
    quantiles = stats.norm.ppf(np.linspace(0, 1, 20_001)[1:-1])
    eta = odds(quantiles if is_normal else signal, kind, offset)
    bayes = 0 if has_giveaway else np.minimum(eta, 1 - eta).mean()
    helps = "yes" if kind != "nothing" or has_giveaway else "no"
    dependence = dependence or ("none" if subjects is None else "groups")
    # With a sharp label, related rows need not lower the error. And one column may hold it all.
    dependence += " none" * (kind == "sharp")
    likeness = max((abs(stats.spearmanr(x[c], signal)[0]) for c in numeric(x)), default=0)
    likeness = (kind == "sharp") * (1 if family is many_levels else likeness)
    # Between these limits a column nearly holds the label, and both answers are right.
    told = {has_giveaway or likeness > limit for limit in (0.95, 0.999)}
    is_backwards = {p["knn_helps"], helps} == {"yes", "no"} or {p["curse"], curse} == BOTH_ENDS
    checks = {
        "`curse` is right": p["curse"] in curse.split(),
        "`knn_helps` is right": p["knn_helps"] == helps,
        "No verdict is backwards": not is_backwards,
        "`dependence` is right": p["dependence"] in dependence.split(),
        "A give-away is named just where there is one": bool(p["giveaways"]) in told,
    }
    if kind != "regression":
        checks["The Bayes range holds the truth"] = (
            (p["bayes_low"] or 0) <= bayes <= p["bayes_high"]
        )
    found = ", ".join(
        f"{key} {p[key]}" for key in ("curse", "knn_helps", "dependence", "giveaways")
    )
    return f"{family.__name__}, {kind}, {x.shape}: {found}", checks


def numeric(x):
    return x.select_dtypes("number").dropna(axis=1)


def plain_table(seed, number):
    """Independent customers: related columns of many kinds, sorted in one of the usual ways."""
    rng = np.random.default_rng([seed, number])
    n, d = int(rng.choice([150, 400, 1000, 2500])), rng.integers(3, 12)
    z = rng.standard_normal((n, d)) + rng.uniform(0, 1) * rng.standard_normal((n, 1))
    kinds = (
        lambda c: c,
        lambda c: np.round(40 + 12 * c),
        lambda c: np.round(30_000 * np.exp(0.6 * c), -2),
        lambda c: np.round(np.maximum(c, 0) * 100, 2),
        lambda c: np.clip(np.round(3 + c), 1, 5),
        lambda c: np.where(c > 0.5, "yes", "no"),
        lambda c: np.array([*"abcde"])[np.digitize(c, [-1, -0.3, 0.3, 1])],
    )
    table = pd.DataFrame({f"x{i}": kinds[rng.integers(len(kinds))](c) for i, c in enumerate(z.T)})
    y = total(z[:, :3]) + rng.uniform(0.3, 1.5) * rng.standard_normal(n)
    table["y"] = y if number % 3 == 0 else np.where(y > rng.uniform(0, 1), "left", "stayed")
    order = ("as drawn", "y", "x0", "date")[number % 4]
    if order == "date":
        table["date"] = pd.date_range("2020-01-01", periods=n).strftime("%Y-%m-%d")
    table = table.sort_values(order, kind="stable") if order in table else table
    found = knnexp.diagnose(table, "y", d="all", n="all", threads=1)
    p, has_codes = found.profile, "--gaps" in found.findings
    is_quiet = p["dependence"] == "none" and not p["giveaways"] and not has_codes
    words = f"plain table {number}, {table.shape}, order {order}: {found.findings[:300]}"
    return words, {"A plain table gets no false alarm": is_quiet}


def main(seed: int) -> None:
    tasks = [delayed(one)(seed, place, kind) for place in range(len(FAMILIES)) for kind in KINDS]
    tasks += [delayed(plain_table)(seed, number) for number in range(PLAIN_TABLES)]
    found = pd.DataFrame(dict(Parallel(-1)(tasks)), dtype="boolean")
    print("| Check | Right |\n|---|--:|")
    for name, is_right in found.iterrows():
        print(f"| {name} | {is_right.sum()} of {is_right.count()} |")
    for name, is_right in found.iterrows():
        for words in is_right.index[is_right.isin([False])]:
            print(f"Missed, {name}: {words}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
