"""From the scores of a data set's splits to its table, its profile and its verdict."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import listed
from knnexp.datasets.description import FEWER_ROWS
from knnexp.datasets.rivals import RIVALS
from knnexp.datasets.standard_errors import mean_by, paired_difference, pool
from knnexp.study.axes import label_of
from knnexp.study.estimates import stacked
from knnexp.study.grid import Study
from knnexp.study.jobs import Columns, Found, columns_at
from knnexp.study.simulation import Variant
from knnexp.theory.limits import bayes_range
from knnexp.uncertainty.differences import Span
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
# K-NN's gain over guessing, as a share of a rival's, at which it does much worse or about as well.
_MUCH_WORSE, _AS_WELL = 0.5, 0.9
# Neighbours are near if `neighbor_ratio` is under this.
_NEAR = 0.25
# Columns that depend on each other soften the curse, but only up to this `neighbor_ratio`.
_FAR = 0.72
# The columns depend on each other if `shuffled_ratio` is under this.
_STRUCTURED = 0.8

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


class Attempt(NamedTuple):
    """Something that the run has tried."""

    words: str
    error: Span
    # The `lead` of its error over K-NN's, or 0 if no paired comparison was made.
    lead: float
    beats_guessing: bool
    # An error from other folds is listed, but it says nothing about what to use.
    has_same_splits: bool = True


class Scores(NamedTuple):
    cells: pd.DataFrame
    table: pd.DataFrame
    # The profile of the variant that the findings describe, which is also the first attempt.
    profile: Profile
    attempts: list[Attempt]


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


def _bayes_high(p: Profile, rows: float, attempts: list[Attempt]) -> float:
    """No rule beats the Bayes error, so the upper end of any rule's interval bounds it."""
    guess = p["guess_error"]
    se = math.sqrt(max(guess * (1 - guess), 1 / rows) / rows)
    guessing = guess + se * (_ONE_SIDED if guess + _CLOSE_TO_EVEN * se < 0.5 else _AFTER_LUCKY_PICK)
    # Among many rules that only guess, one would have too low an upper end by luck.
    reached = [one.error.high for one in attempts if one.beats_guessing]
    return min(*reached, guessing, 1 - 1 / p["classes"])


def _bayes_low(p: Profile, evidence: Profile) -> float | None:
    """Cover and Hart's bound holds as n grows without end, so 1-NN must be near its limit."""
    is_beaten = any(lead(p, f"{rival.name}_error_diff") < -1 for rival in RIVALS)
    if p["curse"] != "mild" or is_beaten or p["dependence"] != "none" or p["d"] < p["dimensions"]:
        return None
    # The excess of 1-NN over its limit falls at least as fast as a neighbour's distance does.
    dimension = max(p["levina_bickel"] or p["dimensions"], 1)
    excess = max(evidence["one_nn_diff_high"], 0) / (FEWER_ROWS ** (1 / dimension) - 1)
    limit = evidence["one_nn_low"] - excess
    if not limit > _SETTLED * evidence["one_nn"]:
        return None
    low = bayes_range(limit, p["classes"])[0]
    return low if low < p["bayes_high"] else None


def _attempts(
    variants: list[tuple[Variant, Profile]], p: Profile, evidence: Profile
) -> Iterator[Attempt]:
    folds = variants[0][0].simulation.folds
    for place, (variant, own) in enumerate(variants):
        options = [f"{key} = {label}" for key, label in variant.at.items() if key != "estimator"]
        name = "K-NN" if variant.has_neighbors else label_of(variant.simulation.estimator.use)
        name, error = variant.at.get("estimator", name), Span.of(own, "best_K_error")
        helps = (place == 0 and p["knn_helps"] == "yes") or error.high < own["guess_error"]
        words = f"{name} with {listed(options)}" if options else name
        yield Attempt(words, error, 0, helps, variant.simulation.folds == folds)
    for rival in RIVALS:
        if p[f"{rival.name}_error"] is None or rival.variant in [v.at for v, _ in variants]:
            continue
        # An empty subspace means that every split kept all the columns, so this is K-NN again.
        if subspace := evidence["subspaces"].get(rival.name, "all columns"):
            yield Attempt(
                rival.words.format(subspace=subspace),
                Span.of(p, f"{rival.name}_error"),
                lead(p, f"{rival.name}_error_diff"),
                lead(evidence, f"gain_{rival.name}") > 1,
            )


def best_of(attempts: list[Attempt]) -> Attempt | None:
    """The one with the lowest error, unless none is clearly better than guessing."""
    scored = [one for one in attempts if one.has_same_splits and not math.isnan(one.error.value)]
    is_of_use = any(attempt.beats_guessing for attempt in scored)
    return min(scored, key=lambda attempt: attempt.error.value) if is_of_use else None


def curse(p: Profile) -> tuple[str, str]:
    """The verdict, and the key of its reason. What K-NN did outranks what the distances suggest."""
    errors = {name: p.get(f"{name}_error") for name in ("knn", "selected", "linear", "trees")}
    gains = {name: p["guess_error"] - error for name, error in errors.items() if error is not None}
    if lead(p, "selected_error_diff") < -1 and gains["knn"] < _MUCH_WORSE * gains["selected"]:
        return "applies", "columns"
    if p["repeated_share"] >= 0.5:
        return "mild", "matches"
    # With 2ᵈ rows, there is one for each cell of a grid that halves every axis.
    if p["neighbor_ratio"] < _NEAR or p["dimensions"] <= math.log2(p["rows"]):
        return "mild", "distance"
    if p["shuffled_ratio"] < _STRUCTURED and p["neighbor_ratio"] < _FAR:
        return "softened", "structure"
    if gains and gains["knn"] > max(_AS_WELL * max(gains.values()), p["guess_error"] / 2):
        return "softened", "success"
    return "applies", "distance"


def _with_verdict(p: Profile, facts: dict[str, Any]) -> Profile:
    # Every profile has these columns, even where they are empty.
    always = ("knn_helps", *(f"{rival.name}_error" for rival in RIVALS), "bayes_low", "bayes_high")
    p, evidence = p | {key: p.get(key) for key in always}, facts["evidence"]
    p["giveaways"] = ",".join(evidence.get("giveaways", ())) or None
    if "best_K_error" in p and p.get("dependence") == "none":
        p |= {f"ungrouped_error{end}": p[f"best_K_error{end}"] for end in ENDS}
    if "best_K_error" in p and not p["classes"]:
        p["rmse"] = math.sqrt(p["best_K_error"])
        p["r2"] = 1 - p["best_K_error"] / p["guess_error"] if p["guess_error"] else None
    p["knn_helps"] = _helps(p, evidence) if evidence else None
    p["curse"] = curse(p)[0] if "neighbor_ratio" in p else None
    return p | {"advice": None, "advice_error": None}


def _unscored(study: Study, facts: dict[str, Any]) -> Scores:
    errors = [*(f"error{end}" for end in ENDS), "guess_error", "validation_error"]
    cells = pd.DataFrame(columns=[*study.axes(), "seed", "splits", *errors, "redone"])
    table = cells.drop(columns="seed")
    return Scores(cells, table, _with_verdict(facts["numbers"], facts), attempts=[])


def tabulate_scores(study: Study, results: list[Found], facts: dict[str, Any]) -> Scores:
    """`facts` are from `describe`. The profile starts with their numbers."""
    numbers, described = facts["numbers"], study.first_with_neighbors.at
    if facts.get("task") == "":
        return _unscored(study, facts)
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
    variants = [(variant, _at_best_k(own, numbers, variant)) for variant, own in by_variant]
    variants.sort(key=lambda pair: pair[0].at != described)
    p, evidence = _with_verdict(numbers | variants[0][1], facts), facts["evidence"]
    best = best_of(attempts := [*_attempts(variants, p, evidence)])
    p["advice"] = best.words if best else "guessing"
    p["advice_error"] = best.error.value if best else p["guess_error"]
    if evidence and p["classes"] > 1:
        p["bayes_high"] = _bayes_high(p, evidence["independent_rows"], attempts)
        p["bayes_low"] = _bayes_low(p, evidence)
    return Scores(cells, table, p, attempts)
