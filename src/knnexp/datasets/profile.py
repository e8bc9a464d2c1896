"""From the scores of a data set's splits to its table, its profile and its verdict."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.rivals import FEWER_ROWS, RIVALS
from knnexp.datasets.standard_errors import mean_by, paired_difference, pool
from knnexp.study.estimates import stacked
from knnexp.study.grid import Study
from knnexp.study.jobs import Columns, Found, columns_at
from knnexp.study.simulation import Variant
from knnexp.theory.limits import bayes_range
from knnexp.uncertainty.intervals import ENDS

_KEYS = ["d", "n", "K", "seed", "fold"]
# The verdict is "no" only if the error and the AUC both beat guessing by less than this part of
# their intervals' half-widths, and the AUC's interval lies below a value that would be of use.
_SLIGHT_LEAD, _USEFUL_AUC = 0.7, 0.8
# How many SEs above its error guessing's upper bound lies. Guessing fits nothing, so the one-sided
# 95% bound will do. But if the error is within `_CLOSE_TO_EVEN` SEs of 1/2, luck may have picked
# the commonest class, which makes the error look too low.
_ONE_SIDED, _AFTER_LUCKY_PICK, _CLOSE_TO_EVEN = 1.645, 2.5, 3
# The 1-NN error counts as settled if at least this share of it must remain for endless data.
_SETTLED = 1 / 4

# The columns of profile.csv.
Profile = dict[str, Any]


def _largest(splits: pd.DataFrame) -> pd.DataFrame:
    n, d = max(zip(splits["n"], splits["d"], strict=True))
    return splits[(splits["n"] == n) & (splits["d"] == d)]


def _at_best_k(splits: pd.DataFrame, numbers: dict[str, Any], variant: Variant) -> Profile:
    """At the largest n and d. Each split chooses its K by its own training rows alone."""
    splits = _largest(splits)
    # Another package's estimator has no validation error. The other splits choose its K.
    others = splits.groupby("K")["error"].transform("sum") - splits["error"]
    validation = splits["validation_error"].fillna(np.inf) if variant.has_neighbors else others
    chosen = splits.loc[validation.groupby([splits["seed"], splits["fold"]]).idxmin()]
    pooled = pool(chosen, ["d", "n"], numbers).iloc[0]
    profile = {axis: splits[axis].iloc[0] for axis in "dn"}
    profile["best_K"] = validation.groupby(splits["K"]).mean().idxmin() if variant.takes_k else None
    profile |= {f"best_K_error{end}": pooled[f"error{end}"] for end in ENDS}
    profile["guess_error"] = pooled["guess_error"]
    one_neighbor = splits[splits["K"] == 1]
    if variant.has_neighbors and numbers["classes"] > 1 and len(one_neighbor):
        profile["one_nn_error"] = mean_by(one_neighbor, ["K"], "error").item()
    return profile


def _splits_of(columns: Columns) -> pd.DataFrame:
    # `all` and a number can name the same cell, in two jobs.
    splits = pd.DataFrame({name: list(values) for name, values in columns.items()})
    return splits.drop_duplicates(_KEYS).sort_values(_KEYS)


class Scores(NamedTuple):
    cells: pd.DataFrame
    table: pd.DataFrame
    # For the variant that the findings describe: its profile, and its rows at the largest n and d.
    profile: dict[str, Any]
    largest: pd.DataFrame
    # The labels of each variant, with its best K and its error.
    variants: list[tuple[dict[str, Any], dict[str, Any]]]


def lead(numbers: Profile, name: str, over: float = 0) -> float:
    """How far an estimate lies above `over`, in half-widths of its interval. 0 if it is unknown.

    Above 1 or below -1, the interval leaves out `over`, and the difference is called clear.
    """
    if name not in numbers or not (gap := numbers[name] - over):
        return 0
    reach = abs(numbers[name] - numbers[f"{name}_{'low' if gap > 0 else 'high'}"])
    return 0 if math.isnan(reach) else gap / max(reach, 1e-12 * abs(gap))


def _helps(p: Profile, evidence: Profile) -> str:
    gain, ranking = lead(evidence, "gain"), lead(p | evidence, "auc", 0.5)
    # Squared errors have a long tail, so in regression the AUC often shows a gain sooner.
    if gain > 1 or (ranking > 1 and (p["classes"] or gain > 0)):
        return "yes"
    is_ruled_out = (p | evidence).get("auc_high", 1) < _USEFUL_AUC
    return "no" if max(gain, ranking) < _SLIGHT_LEAD and is_ruled_out else "unclear"


def _bayes_high(p: Profile, rows: float, table: pd.DataFrame) -> float:
    """No rule beats the Bayes error, so the upper end of any rule's interval bounds it."""
    guess = p["guess_error"]
    se = math.sqrt(max(guess * (1 - guess), 1 / rows) / rows)
    guessing = guess + se * (_ONE_SIDED if guess + _CLOSE_TO_EVEN * se < 0.5 else _AFTER_LUCKY_PICK)
    reached = [p.get(f"{name}_error_high", 1) for name in ("best_K", *(r.name for r in RIVALS))]
    return min(*reached, table["error_high"].min(), guessing, 1 - 1 / p["classes"])


def _bayes_low(p: Profile, evidence: Profile) -> float | None:
    """Cover and Hart's bound holds as n grows without end, so 1-NN must be near its limit."""
    is_beaten = any(lead(p, f"{rival.name}_error_diff") < -1 for rival in RIVALS)
    if p["curse"] != "mild" or is_beaten or p["groups"] or p["d"] < p["dimensions"]:
        return None
    # The excess of 1-NN over its limit falls at least as fast as a neighbour's distance does.
    dimension = max(p["levina_bickel"] or p["dimensions"], 1)
    excess = max(evidence["one_nn_diff_high"], 0) / (FEWER_ROWS ** (1 / dimension) - 1)
    limit = evidence["one_nn_low"] - excess
    if not limit > _SETTLED * evidence["one_nn"]:
        return None
    low = bayes_range(limit, p["classes"])[0]
    return low if low < p["bayes_high"] else None


def _with_verdict(p: Profile, evidence: Profile, table: pd.DataFrame) -> Profile:
    # Every profile has these columns, even where they are empty.
    always = ("knn_helps", *(f"{rival.name}_error" for rival in RIVALS), "bayes_low", "bayes_high")
    p = p | {key: p.get(key) for key in always}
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


def _unscored(study: Study, numbers: dict[str, Any]) -> Scores:
    errors = [*(f"error{end}" for end in ENDS), "guess_error", "validation_error"]
    measured = ["splits", *errors, "redone"]
    cells = pd.DataFrame(columns=[*study.axes(), "seed", *measured])
    table = cells.drop(columns="seed")
    profile = _with_verdict(numbers, {}, table)
    return Scores(cells=cells, table=table, profile=profile, largest=table, variants=[])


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
            [
                (variant, pool(own, axes, numbers, variant.simulation.estimator.recorded))
                for variant, own in by_variant
            ],
            partial(paired_difference, splits, numbers),
        )
        for axes in (_KEYS[:3], _KEYS[:4])
    )
    variants = [(v.at, _at_best_k(own, numbers, v)) for v, own in by_variant]
    place = [at for at, _ in variants].index(described)
    profile = _with_verdict(numbers | variants[place][1], facts["evidence"], table)
    largest = pool(_largest(by_variant[place][1]), _KEYS[:3], numbers)
    return Scores(cells=cells, table=table, profile=profile, largest=largest, variants=variants)
