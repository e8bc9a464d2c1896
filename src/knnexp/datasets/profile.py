"""From the scores of a data set's splits to its cells, its table and its best K."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from knnexp.basics.errors import KnnexpError
from knnexp.study.estimates import stacked
from knnexp.study.grid import Study
from knnexp.study.jobs import PAIRED, Columns, Found, columns_at
from knnexp.theory.limits import bayes_range
from knnexp.uncertainty.intervals import (
    ENDS,
    Estimate,
    around,
    columns_of,
    of_share,
    skew_of_size,
)

_KEYS = ["d", "n", "K", "seed", "fold"]
# In cross-validation two rows may be each other's neighbours, and then err together. A few splits
# cannot show that, so the interval takes the SE to be this much larger.
_ERRING_TOGETHER = 1.25


def _estimate(error: np.ndarray, se: np.ndarray, rows: np.ndarray, classes: int) -> Estimate:
    if not classes:
        return around(error, se, rows, skew_of_size(se * np.sqrt(rows), error)).within(0, np.inf)
    # As many independent rows as would give this SE.
    worth = np.maximum(error * (1 - error), 1 / rows) / se**2
    return of_share(error, se, np.minimum(worth, rows))


def _mean(splits: pd.DataFrame, axes: list[str], name: str) -> pd.Series:
    weighted = (splits[name] * splits["rows"]).groupby([splits[axis] for axis in axes])
    return weighted.sum(min_count=1) / splits.groupby(axes)["rows"].sum()


def _doubt(
    splits: pd.DataFrame, axes: list[str], numbers: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The SE of the mean over splits that share rows; that for its interval; and those rows."""
    groups = splits.groupby(axes)
    count, between = groups.size(), groups["error"].var().fillna(0)
    # The rows or groups that are scored, each counted once however many seeds score it.
    rows = groups["units"].sum() / groups["seed"].nunique()
    for_each_row = groups["loss_variance"].mean()
    if numbers["classes"]:
        # No mistake among so many rows does not show that the error is exactly 0.
        for_each_row = for_each_row.clip(lower=1 / rows)
    if numbers["test_rows"]:
        variance = for_each_row / rows + between / count
    else:
        # Nadeau and Bengio's correction, but no less than the rows' own sampling variance.
        overlap = groups["overlap"].first()
        variance = ((1 / count + overlap) * between).clip(lower=for_each_row / rows)
    se = np.sqrt(variance.to_numpy())
    return se, se * (1 if numbers["test_rows"] else _ERRING_TOGETHER), rows.to_numpy()


def _pool(splits: pd.DataFrame, axes: list[str], numbers: dict[str, Any]) -> pd.DataFrame:
    groups, (se, wider, rows) = splits.groupby(axes), _doubt(splits, axes, numbers)
    error = _estimate(_mean(splits, axes, "error").to_numpy(), wider, rows, numbers["classes"])
    columns = {"splits": groups.size(), **columns_of("error", error._replace(se=se))}
    columns |= {name: _mean(splits, axes, name) for name in ("guess_error", "validation_error")}
    columns["redone"] = groups["redone"].sum()
    if PAIRED in splits:  # The labels of each cell's splits.
        columns[PAIRED] = (
            splits.index.to_series().groupby([splits[axis] for axis in axes]).agg(list)
        )
    return pd.DataFrame(columns).reset_index()


def _difference(
    splits: pd.DataFrame, numbers: dict[str, Any], rows: pd.DataFrame, base: pd.DataFrame
) -> Estimate:
    """Pooled as an error is, from the differences on the same held-out rows."""
    own, other = (splits.loc[np.concatenate([*side[PAIRED]])] for side in (rows, base))
    gaps = np.array([*own[PAIRED]]) - np.array([*other[PAIRED]])
    groups = np.isfinite(gaps).sum(axis=1)
    pairs = own.assign(
        pair=np.repeat(range(len(rows)), rows["splits"]),
        error=own["error"].to_numpy() - other["error"].to_numpy(),
        loss_variance=np.nanvar(gaps, axis=1) * own["units"].to_numpy() / np.maximum(groups - 1, 1),
    ).reset_index(drop=True)
    se, wider, scored = _doubt(pairs, ["pair"], numbers)
    if own.index.equals(other.index):  # The baseline itself.
        se = wider = 0 * se
    freedom = np.minimum(scored, groups.max() * rows["splits"].to_numpy())
    estimate = around(_mean(pairs, ["pair"], "error").to_numpy(), wider, freedom)._replace(se=se)
    return estimate.within(-1, 1) if numbers["classes"] else estimate


def _one_cell(records: list[dict[str, Any]], numbers: dict[str, Any]) -> tuple[np.ndarray, ...]:
    overlap = numbers["rows"] / numbers["training_rows"] - 1
    splits = pd.DataFrame(records).assign(cell=0, overlap=overlap)
    return _mean(splits, ["cell"], "error").to_numpy(), *_doubt(splits, ["cell"], numbers)


def pooled_error(records: list[dict[str, Any]], numbers: dict[str, Any]) -> Estimate:
    """From `Case.record` for each split."""
    error, se, wider, rows = _one_cell(records, numbers)
    return _estimate(error, wider, rows, numbers["classes"])._replace(se=se)


def pooled_difference(records: list[dict[str, Any]], numbers: dict[str, Any]) -> Estimate:
    gap, se, wider, rows = _one_cell(records, numbers)
    return around(gap, wider, rows)._replace(se=se)


def _best_k(splits: pd.DataFrame, numbers: dict[str, Any]) -> dict[str, Any]:
    """Each split chooses K among its own training rows, and is then scored on the others."""
    validation = splits["validation_error"].fillna(np.inf)
    chosen = splits.loc[validation.groupby([splits["seed"], splits["fold"]]).idxmin()]
    pooled = _pool(chosen, ["d", "n"], numbers).iloc[0]
    return {
        "best_K": validation.groupby(splits["K"]).mean().idxmin(),
        **{f"best_K_error{end}": pooled[f"error{end}"] for end in ENDS},
        "guess_error": pooled["guess_error"],
    }


def _largest(splits: pd.DataFrame) -> pd.DataFrame:
    n, d = max(zip(splits["n"], splits["d"], strict=True))
    return splits[(splits["n"] == n) & (splits["d"] == d)]


def _profile(splits: pd.DataFrame, numbers: dict[str, Any], has_neighbors: bool) -> dict[str, Any]:
    """What the largest n and d show."""
    splits = _largest(splits)
    profile = {axis: splits[axis].iloc[0] for axis in "dn"} | _best_k(splits, numbers)
    if not has_neighbors:
        return profile | {"best_K": None}
    if numbers["classes"] > 1 and len(one_neighbor := splits[splits["K"] == 1]):
        profile["one_nn_error"] = _mean(one_neighbor, ["K"], "error").item()
    return profile


def _splits_of(columns: Columns) -> pd.DataFrame:
    # `all` and a number can name the same cell, in two jobs.
    splits = pd.DataFrame({name: list(values) for name, values in columns.items()})
    return splits.drop_duplicates(_KEYS).sort_values(_KEYS)


class Scores(NamedTuple):
    cells: pd.DataFrame
    table: pd.DataFrame
    # Of the variant that the findings speak of: its profile, and its rows at the largest n and d.
    profile: dict[str, Any]
    largest: pd.DataFrame
    # The labels of each variant, with what its largest n and d show.
    variants: list[tuple[dict[str, Any], dict[str, Any]]]


def _unscored(study: Study, numbers: dict[str, Any]) -> Scores:
    measured = [
        "splits",
        *(f"error{end}" for end in ENDS),
        "guess_error",
        "validation_error",
        "redone",
    ]
    cells, table = (
        pd.DataFrame(columns=[*study.axes(), *seed, *measured]) for seed in (["seed"], [])
    )
    return Scores(cells, table, with_verdict(numbers, {}, table), table, [])


def tabulate_scores(study: Study, results: list[Found], facts: dict[str, Any]) -> Scores:
    """`facts` are from `describe`. The profile starts with their numbers."""
    numbers, described = facts["numbers"], study.first_with_neighbors.at
    if facts.get("task") == "":
        return _unscored(study, numbers)
    found = [(v, columns) for v in study.variants if (columns := columns_at(v.at, results))]
    if described not in [variant.at for variant, _ in found]:
        raise KnnexpError(
            f"no cell is left: {numbers['training_rows']:,} training rows of "
            f"{numbers['columns']:,} features are too few for every d, n and K."
        )
    parts = [_splits_of(columns).assign(variant=i) for i, (_, columns) in enumerate(found)]
    splits = pd.concat(parts, ignore_index=True)
    by_variant = [(variant, splits[splits["variant"] == i]) for i, (variant, _) in enumerate(found)]
    table, cells = (
        stacked(
            study,
            [(variant, _pool(own, axes, numbers)) for variant, own in by_variant],
            partial(_difference, splits, numbers),
        )
        for axes in (_KEYS[:3], _KEYS[:4])
    )
    variants = [(v.at, _profile(own, numbers, v.has_neighbors)) for v, own in by_variant]
    place = [at for at, _ in variants].index(described)
    profile = with_verdict(numbers | variants[place][1], facts["evidence"], table)
    largest = _pool(_largest(by_variant[place][1]), _KEYS[:3], numbers)
    return Scores(cells, table, profile, largest, variants)


Profile = dict[str, Any]

RIVALS = ("linear", "trees", "selected")
# To say no, each score must lead by less than this, and its interval rule out a useful AUC.
SLIGHT, USEFUL_AUC = 0.7, 0.8
# Every profile has these, even where they are empty.
_ALWAYS = ("knn_helps", *(f"{name}_error" for name in RIVALS), "bayes_low", "bayes_high")


def lead(numbers: Profile, name: str, over: float = 0) -> float:
    """By how many reaches of its interval an estimate exceeds a value. 0 if that is not known."""
    if name not in numbers or not (gap := numbers[name] - over):
        return 0
    reach = abs(numbers[name] - numbers[f"{name}_{'low' if gap > 0 else 'high'}"])
    return 0 if math.isnan(reach) else gap / max(reach, 1e-12 * abs(gap))


def _helps(p: Profile, evidence: Profile) -> str:
    gain, ranking = lead(evidence, "gain"), lead(p | evidence, "auc", 0.5)
    # A squared error has a long tail, so the ranks often show a gain first.
    if gain > 1 or (ranking > 1 and (p["classes"] or gain > 0)):
        return "yes"
    is_ruled_out = (p | evidence).get("auc_high", 1) < USEFUL_AUC
    return "no" if max(gain, ranking) < SLIGHT and is_ruled_out else "unclear"


def _bayes_high(p: Profile, rows: float, table: pd.DataFrame) -> float:
    """No rule beats it, so it is under the upper end of every error that was reached."""
    guess = p["guess_error"]
    se = math.sqrt(max(guess * (1 - guess), 1 / rows) / rows)
    # Guessing fits nothing, so a one-sided bound will do, unless luck picks the commonest class.
    guessing = guess + se * (1.645 if guess + 3 * se < 0.5 else 2.5)
    reached = [p.get(f"{name}_error_high", 1) for name in ("best_K", *RIVALS)]
    return min(*reached, table["error_high"].min(), guessing, 1 - 1 / p["classes"])


def _bayes_low(p: Profile, evidence: Profile) -> float | None:
    """Cover and Hart's bound is for endless data, so the 1-NN error must have all but settled."""
    is_beaten = any(lead(p, f"{name}_error_diff") < -1 for name in RIVALS)
    if p["curse"] != "mild" or is_beaten or p["groups"] or p["d"] < p["dimensions"]:
        return None
    # The excess of 1-NN over its limit falls at least as fast as a neighbour's distance does.
    dimension = max(p["levina_bickel"] or p["dimensions"], 1)
    excess = max(evidence["one_nn_diff_high"], 0) / (4 ** (1 / dimension) - 1)
    limit = evidence["one_nn_low"] - excess
    if not limit > evidence["one_nn"] / 4:
        return None
    low = bayes_range(limit, p["classes"])[0]
    return low if low < p["bayes_high"] else None


def with_verdict(p: Profile, evidence: Profile, table: pd.DataFrame) -> Profile:
    p = p | {key: p.get(key) for key in _ALWAYS}
    if "best_K_error" in p and not p["classes"]:
        p["rmse"] = math.sqrt(p["best_K_error"])
        p["r2"] = 1 - p["best_K_error"] / p["guess_error"] if p["guess_error"] else None
    if "gain" not in evidence:
        return p
    p["knn_helps"] = _helps(p, evidence)
    if p["classes"] > 1:
        p["bayes_high"] = _bayes_high(p, evidence["independent_rows"], table)
        p["bayes_low"] = _bayes_low(p, evidence)
    return p
