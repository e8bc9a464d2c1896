"""The whole pipeline against scikit-learn in a joblib loop, at the same samples and precision."""

from peers import blas_in_use, use_best_blas

use_best_blas()

# ruff: noqa: E402
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from scipy.stats import gmean
from sklearn.neighbors import KNeighborsClassifier
from workflow_run import run_study

STUDY = {
    "simulation": "knn_error",
    "problem": "ramp",
    "d": [2, 8, 32, 128],
    "n": [1000, 10_000, 100_000],
    "K": [1, 3, 5, 15, 51],
    "seed": list(range(8)),
    "trials": 4,
    "test_points": 2000,
    "sampling": "full",
}
OWN_RAMP = """
def ramp(rng, n, d):
    x = rng.random((n, d))
    return x, x[:, 0]
"""


def one_trial(d: int, n: int, k: int, seed: int, trial: int) -> tuple[int, int, int, float]:
    rng = np.random.default_rng([d, n, seed, trial])
    x = rng.random((n + STUDY["test_points"], d))
    y = rng.random(len(x)) < x[:, 0]
    return d, n, k, 1 - KNeighborsClassifier(k).fit(x[:n], y[:n]).score(x[n:], y[n:])


def baseline() -> tuple[float, pd.DataFrame]:
    tasks = product(STUDY["d"], STUDY["n"], STUDY["K"], STUDY["seed"], range(STUDY["trials"]))
    start = time.perf_counter()
    rows = Parallel(cpu_count())(delayed(one_trial)(*task) for task in tasks)
    seconds = time.perf_counter() - start
    errors = pd.DataFrame(rows, columns=["d", "n", "K", "error"]).groupby(["d", "n", "K"])["error"]
    return seconds, errors.agg(error="mean", error_se="sem")


def main() -> None:
    print(f"Cores: {cpu_count()}. BLAS: {blas_in_use()}.\n")
    their_seconds, theirs = baseline()
    print("| Run | Seconds | Same samples | Same precision, geometric mean | Worst cell |")
    print("|---|--:|--:|--:|--:|")
    print(f"| scikit-learn in a loop | {their_seconds:.1f} | | | |")
    with tempfile.TemporaryDirectory() as scratch:
        # The kernels are compiled once for each installation, and not on the clock.
        run_study(STUDY | {"seed": 0, "trials": 1, "fan_out": []}, Path(scratch, "warm"))
        Path(scratch, "own.py").write_text(OWN_RAMP)
        runs = {
            "`fan_out: [d]`": {},
            "`fan_out: [d, seed]`": {"fan_out": ["d", "seed"]},
            "The ramp as an own `(rng, n, d)`": {"problem": f"{scratch}/own.py:ramp"},
        }
        for number, (name, keys) in enumerate(runs.items()):
            folder = Path(scratch, str(number))
            seconds = run_study(STUDY | keys, folder).seconds
            ours = pd.read_csv(folder / "results/tables/study.csv", index_col=["d", "n", "K"])
            gaps = (ours.error - theirs.error) / np.hypot(ours.error_se, theirs.error_se)
            assert gaps.abs().max() < 4.5, gaps
            faster = their_seconds / seconds
            precision = faster * (theirs.error_se / ours.error_se) ** 2
            print(
                f"| {name} | {seconds:.1f} | {faster:.1f}× "
                f"| {gmean(precision):,.0f}× | {precision.min():,.0f}× |"
            )
    print(f"\nThe {len(gaps)} cells agree: the largest gap is {gaps.abs().max():.1f} SE.\n")


if __name__ == "__main__":
    main()
