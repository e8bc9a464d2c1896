"""From a data set's measurements to its profile: whether K-NN helps, and what no rule can beat."""

import math
from typing import Any

import pandas as pd

from knnexp.theory.limits import bayes_range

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
