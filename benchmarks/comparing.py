"""Studies of several estimators against the scikit-learn loops that they replace, on all cores."""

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
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from workflow_run import run_study as run_workflow

from knnexp import run_study

GAUSSIANS = {
    "simulation": "knn_error",
    "sampling": "full",
    "problem": "gaussians",
    "separation": 2,
    "test_points": 2000,
}
VARIANTS = GAUSSIANS | {
    "estimator": {"uniform": "knn", "distance": {"use": "knn", "weights": "distance"}},
    "compare_to": "uniform",
}
STUDIES = {
    "K-NN variants, small": VARIANTS
    | {"d": [2, 8, 32], "n": [100, 1000], "K": [1, 5, 15], "trials": 32}
    | {"metric": ["euclidean", "manhattan"]},
    "K-NN variants, large": VARIANTS
    | {"d": [4, 24], "n": [300, 3000, 20_000], "K": [1, 3, 9, 25, 51], "trials": 8}
    | {"metric": ["euclidean", "manhattan", "cosine"]},
    "Forest and SVM": GAUSSIANS
    | {"d": [4, 24], "n": [300, 3000], "trials": 24}
    | {
        "estimator": {"forest": "sklearn.ensemble.RandomForestClassifier", "svm": "sklearn.svm.SVC"}
    },
}
AXES = ("d", "n", "K", "metric", "estimator")


def one_trial(cell: dict, trial: int) -> dict:
    d, n, name = cell["d"], cell["n"], cell["estimator"]
    rng = np.random.default_rng([d, n, trial])
    y = rng.integers(2, size=n + GAUSSIANS["test_points"])
    x = rng.standard_normal((len(y), d))
    x[:, 0] += GAUSSIANS["separation"] * (y - 0.5)
    if "K" in cell:
        model = KNeighborsClassifier(cell["K"], weights=name, metric=cell["metric"])
    else:
        model = {"forest": RandomForestClassifier, "svm": SVC}[name](random_state=trial)
    return cell | {"error": 1 - model.fit(x[:n], y[:n]).score(x[n:], y[n:])}


def plain_loop(study: dict, axes: list[str]) -> pd.DataFrame:
    cells = (dict(zip(axes, cell, strict=True)) for cell in product(*(study[a] for a in axes)))
    tasks = product(cells, range(study["trials"]))
    rows = Parallel(cpu_count())(delayed(one_trial)(*task) for task in tasks)
    return pd.DataFrame(rows).groupby(axes)["error"].agg(error="mean", error_se="sem")


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def main() -> None:
    print(f"Cores: {cpu_count()}. BLAS: {blas_in_use()}.\n")
    print("| Study | Plain loop (s) | `run_study` (s) | Faster | `snakemake` (s) | Faster | Gap |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, study in STUDIES.items():
        axes = [axis for axis in AXES if axis in study]
        # Compiling and starting the workers are on neither clock. Snakemake starts its own.
        few = study | {"trials": 2, "n": study["n"][:1]}
        plain_loop(few, axes)
        their_seconds, theirs = timed(plain_loop, study, axes)
        run_study(study | {"trials": 2})
        seconds, ours = timed(run_study, study)
        with tempfile.TemporaryDirectory() as scratch:
            whole = run_workflow(study, Path(scratch)).seconds
        ours = ours.set_index(axes)
        gap = ((ours.error - theirs.error) / np.hypot(ours.error_se, theirs.error_se)).abs()
        assert gap.notna().all() and gap.max() < 7, gap  # Its SEs rest on as few as 8 trials.
        times = (f"{own:.1f} | {their_seconds / own:.2f}×" for own in (seconds, whole))
        print(
            f"| {name} | {their_seconds:.1f} | {' | '.join(times)} | {gap.max():.1f} SE |",
            flush=True,
        )


if __name__ == "__main__":
    main()
