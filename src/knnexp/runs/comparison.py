"""Judge how two versions of a table differ: by rounding only, by chance, or really."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtr

from knnexp.basics.text import listed
from knnexp.study.axes import axes_among
from knnexp.study.csv_files import digits_kept, is_interval_end
from knnexp.study.estimates import with_theory
from knnexp.study.expectations import theory_of
from knnexp.study.fit_reports import FIT_COLUMNS
from knnexp.study.grid import Study
from knnexp.study.quantities import BELOW_BAYES

# How often two honest draws of one table may be called really different.
FALSE_ALARM = 1e-4
ROUNDING = 1e-9
# Columns that follow from a quantity's draws, and those that are drawn with no SE to judge them by.
_FOLLOWERS = ("_se", "_gap", "_chance", BELOW_BAYES)
_UNJUDGED = ("guess_error", "validation_error", "bayes_low", "bayes_high", *FIT_COLUMNS)


class Verdict(IntEnum):
    NOT_COMPARED = -1
    SAME_BYTES = 0
    SAME_NUMBERS = 1
    ROUNDING_ONLY = 2
    CHANCE = 3
    REAL_DIFFERENCE = 4

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Finding:
    """The verdict holds only for what was compared. `left_out` names the rest."""

    verdict: Verdict
    reason: str = ""
    left_out: tuple[str, ...] = ()
    # Whether its random numbers have changed, and so may those of the files that go with it.
    has_moved: bool = False

    def without(self, *parts: str) -> Self:
        return replace(self, left_out=(*self.left_out, *parts))


def _floor(name: str, table: pd.DataFrame) -> np.ndarray | float:
    """The absolute error that rounding can cause, as when a mean near 0 sums larger numbers."""
    if name.endswith("_gap"):
        return 0.0101
    floor = np.nan_to_num(1e-12 * min(1, table[name].abs().max()))
    if "sampling" in table and "error" not in name:  # A local draw subtracts no such numbers.
        floor = np.where(table["sampling"] == "local", 0, floor)
    if name.endswith("_se") and (estimate := name.removesuffix("_se")) in table:
        # Where all trials agree, the SE is what rounding leaves of the estimate.
        return np.fmax(floor, 1e-15 * table[estimate].abs().to_numpy(float))
    return floor


def _beyond_rounding(name: str, original: pd.DataFrame, rerun: pd.DataFrame) -> np.ndarray:
    """Which rows of this column differ by more than rounding, or than the file's last digit."""
    old, new = original[name], rerun[name]
    if old.dtype.kind not in "if" or new.dtype.kind not in "if":
        return (old.fillna("").astype(str) != new.fillna("").astype(str)).to_numpy()
    if old.dtype.kind == new.dtype.kind == "i":
        return (old != new).to_numpy()
    relative = max(ROUNDING, 1.01 * 10.0 ** (1 - digits_kept(name, original)))
    return ~np.isclose(old, new, rtol=relative, atol=_floor(name, original), equal_nan=True)


def _standard_error(name: str, table: pd.DataFrame) -> pd.Series | None:
    if name.removeprefix("bin_").isdigit():
        return (table[name] * (1 - table[name]) / table["trials"]) ** 0.5
    return table.get(f"{name}_se")


def _chance_of_difference(name: str, old: pd.DataFrame, new: pd.DataFrame) -> np.ndarray | None:
    """Welch's test, for each row. With no SE to go by, the chance is 0."""
    errors = [_standard_error(name, table) for table in (old, new)]
    if errors[0] is None or errors[1] is None or new[name].dtype.kind != old[name].dtype.kind:
        return None
    both = np.hypot(errors[0], errors[1])
    a, b = (errors[0] / both) ** 2, (errors[1] / both) ** 2
    # A data set's SE rests on its rows, not on the number of splits.
    freedom = (new["trials"] - 1) / (a**2 + b**2) if "trials" in new else 1000
    t = (old[name] - new[name]).abs() / both
    return np.nan_to_num(2 * np.asarray(stdtr(freedom, -t)))


def _chance_under_theory(study: Study | None, table: pd.DataFrame) -> pd.DataFrame:
    """How likely each estimate is in theory, which knows of tails that a sample's SE misses."""
    if not (study and study.model.exact_values):
        return pd.DataFrame()
    quantities = [str(name).removesuffix("_se") for name in table if str(name).endswith("_se")]
    measured = [*study.axes(), "trials", *quantities, *(f"{name}_se" for name in quantities)]
    variants, theory = study.variants, []
    for row in table.to_dict("records"):
        variant = next(
            own for at, own in variants if all(row[k] in (x, str(x)) for k, x in at.items())
        )
        cell = {axis: int(row[axis]) for axis in study.model.axes() if axis not in variant.idle()}
        theory.append(theory_of(variant, {"K": 1} | cell))
    return with_theory(table[measured], theory).filter(like="_chance").fillna(0)


def _keys(table: pd.DataFrame) -> list[str]:
    """A study's axes, or the first column of any other table."""
    axes = axes_among(table)
    return axes if len(axes) < table.shape[1] else axes[:1]


def _at(name: str, rows: np.ndarray, old: pd.DataFrame, new: pd.DataFrame) -> str:
    row = int(rows.argmax())
    keys = [f"{key}={new[key][row]}" for key in _keys(new) if pd.notna(new[key][row])]
    at = f" at {', '.join(keys)}" if len(new) > 1 and keys else ""
    then, now = ("empty" if pd.isna(table[name][row]) else table[name][row] for table in (old, new))
    return f"{name}{at} was {then} and is {now}"


def _by_chance(
    changed: dict[str, np.ndarray], old: pd.DataFrame, new: pd.DataFrame, study: Study | None
) -> Finding:
    """Whether new draws explain the `changed` rows of these columns."""
    chances = {}
    for name, rows in changed.items():
        if not study or (chance := _chance_of_difference(name, old, new)) is None:
            return Finding(Verdict.REAL_DIFFERENCE, _at(name, rows, old, new))
        chances[name] = chance
    least = FALSE_ALARM / sum(rows.sum() for rows in changed.values())
    suspects = {name: changed[name] & (chance < least) for name, chance in chances.items()}
    suspects = {name: rows for name, rows in suspects.items() if rows.any()}
    theory = [_chance_under_theory(study, table) for table in (old, new)] if suspects else []
    for name, rows in suspects.items():
        if all(f"{name}_chance" in side for side in theory):
            rows &= np.minimum(*(side[f"{name}_chance"].to_numpy() for side in theory)) < least
        if rows.any():
            return Finding(Verdict.REAL_DIFFERENCE, _at(name, rows, old, new))
    name = next(iter(changed))
    return Finding(Verdict.CHANCE, _at(name, changed[name], old, new))


def _essential(table: pd.DataFrame) -> list[str]:
    """What no release may take away: the columns that name a row, and the main result."""
    estimates = [name for name in map(str, table) if f"{name}_se" in table]
    return [*_keys(table), *estimates[:1]]


def compare(
    old: pd.DataFrame,
    new: pd.DataFrame,
    study: Study | None = None,
    is_new_code: bool = False,
    redefined: Collection[str] = (),
) -> Finding:
    """Judge how `new` differs from `old`. Chance can be the verdict only if `study` is given.

    New code may fill or empty a column, or work out an SE or an interval in another way.
    The `redefined` columns may change in any way. The finding names each such change.
    """
    if len(old) != len(new):
        return Finding(Verdict.REAL_DIFFERENCE, f"it had {len(old):,} rows and has {len(new):,}")
    old, new = old.reset_index(drop=True), new.reset_index(drop=True)
    essential = _essential(old)
    optional = [k for k in map(str, old) if k in redefined or (is_new_code and k not in essential)]
    if lost := [name for name in old if name not in new and name not in optional]:
        return Finding(Verdict.REAL_DIFFERENCE, f"the rerun lacks the column {lost[0]!r}")

    # By the reason for leaving them out, columns that are not as they were.
    excused: dict[str, list[str]] = defaultdict(list)
    changed = {}
    for name in map(str, old):
        if name not in new:
            excused["no longer in the table"].append(name)
            continue
        rows = _beyond_rounding(name, old, new)
        if name in redefined and rows.any():
            excused[f"now defined in another way: {_at(name, rows, old, new)}"].append(name)
            continue
        for table, why in ((new, "where it is now empty"), (old, "where it was empty")):
            if name in optional and (empty := rows & table[name].isna().to_numpy()).any():
                excused[why].append(name)
                rows = rows & ~empty
        if rows.any():
            changed[name] = rows

    unjudged = [name for name in changed if study and name.endswith(_UNJUDGED)]
    followers = [k for k in changed if k.endswith(_FOLLOWERS) or is_interval_end(k, old)]
    leaders = {k: rows for k, rows in changed.items() if k not in (*unjudged, *followers)}
    has_moved = bool(leaders or unjudged)
    # New draws change an estimate and the columns that follow from it, such as its SE. If only
    # those columns change, their formula has changed, and that needs new code.
    if leaders or is_new_code:
        unjudged += followers
    else:
        leaders = {name: changed[name] for name in followers}
    excused["changed, with no SE to judge by"] = unjudged

    left_out = tuple(f"{listed(names)} ({why})" for why, names in excused.items() if names)
    if leaders:
        finding = _by_chance(leaders, old, new, study)
    else:
        rest = [name for name in old if not any(name in names for names in excused.values())]
        is_same = old[rest].equals(new[rest])
        finding = Finding(Verdict.SAME_NUMBERS if is_same else Verdict.ROUNDING_ONLY)
    has_moved &= finding.verdict < Verdict.REAL_DIFFERENCE
    return replace(finding, left_out=left_out, has_moved=has_moved)
