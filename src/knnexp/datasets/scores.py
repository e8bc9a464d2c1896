"""From the scores of a data set's splits to its cells, its table and its best K."""

from typing import Any

import numpy as np
import pandas as pd

from knnexp.basics.errors import KnnexpError
from knnexp.grid.job_files import Columns
from knnexp.theory.limits import bayes_range
from knnexp.uncertainty.intervals import (
    ENDS,
    Estimate,
    around,
    columns_of,
    of_share,
    skew_of_size,
)

# In cross-validation two rows may be each other's neighbours, and then err together. A few splits
# cannot show that, so the interval takes the SE to be this much larger.
_ERRING_TOGETHER = 1.25


def _estimate(error: np.ndarray, se: np.ndarray, rows: np.ndarray, classes: int) -> Estimate:
    if not classes:
        return around(error, se, rows, skew_of_size(se * np.sqrt(rows), error)).within(0, np.inf)
    # As many independent rows as would give this SE.
    worth = np.maximum(error * (1 - error), 1 / rows) / se**2
    return of_share(error, se, np.minimum(worth, rows))


def _pool(splits: pd.DataFrame, axes: list[str], numbers: dict[str, Any]) -> pd.DataFrame:
    """The mean over splits, with an SE that allows for their sharing the same rows."""
    groups = splits.groupby(axes)
    count, between = groups.size(), groups["error"].var().fillna(0)
    # The rows that are scored, each counted once however many seeds score it.
    rows = groups["rows"].sum() / groups["seed"].nunique()
    for_each_row = groups["loss_variance"].mean()
    if numbers["classes"]:
        # No mistake among so many rows does not show that the error is exactly 0.
        for_each_row = for_each_row.clip(lower=1 / rows)
    if numbers["test_rows"]:
        variance = for_each_row / rows + between / count
    else:
        # Nadeau and Bengio's correction, but no less than the rows' own sampling variance.
        overlap = numbers["rows"] / numbers["training_rows"] - 1
        variance = np.maximum((1 / count + overlap) * between, for_each_row / rows)

    def mean(name: str) -> pd.Series:
        weighted = (splits[name] * splits["rows"]).groupby([splits[axis] for axis in axes])
        return weighted.sum(min_count=1) / groups["rows"].sum()

    se = np.sqrt(variance.to_numpy())
    doubt = 1 if numbers["test_rows"] else _ERRING_TOGETHER
    error = _estimate(mean("error").to_numpy(), doubt * se, rows.to_numpy(), numbers["classes"])
    columns = {"splits": count, **columns_of("error", error._replace(se=se))}
    columns |= {name: mean(name) for name in ("guess_error", "validation_error")}
    columns["redone"] = groups["redone"].sum()
    return pd.DataFrame(columns).reset_index()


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


def tabulate_scores(
    columns: Columns, numbers: dict[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """The cells, the table, and the profile: `numbers` with what the largest n and d show."""
    keys = ["d", "n", "K", "seed", "fold"]
    # `all` and a number can name the same cell, in two jobs.
    splits = pd.DataFrame(columns).drop_duplicates(keys).sort_values(keys, ignore_index=True)
    if splits.empty:
        raise KnnexpError(
            f"no cell is left: {numbers['training_rows']:,} training rows of "
            f"{numbers['columns']:,} features are too few for every d, n and K."
        )
    splits = splits.astype(dict.fromkeys([*keys, "rows", "redone"], int))
    table = _pool(splits, keys[:3], numbers)

    n, d = max(zip(splits["n"], splits["d"], strict=True))
    profile = numbers | {"d": d, "n": n} | _best_k(splits.query("n == @n and d == @d"), numbers)
    one_neighbor = table.query("n == @n and d == @d and K == 1")["error"]
    if len(one_neighbor) and numbers["classes"] > 1:
        low, high = bayes_range(one_neighbor.item(), numbers["classes"])
        profile |= {"one_nn_error": one_neighbor.item(), "bayes_low": low, "bayes_high": high}
    return _pool(splits, keys[:4], numbers), table, profile
