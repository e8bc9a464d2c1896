"""Hold the estimates of knnexp.runs.costs against measured peaks and times.

python benchmarks/resources.py [WORD]   measures the cases whose description has WORD in it

Each case runs in a fresh process, on as many threads as it asks for, even on fewer cores.
"""

import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

from knnexp.runs import resources
from knnexp.runs.costs import work_of
from knnexp.simulations.registry import parse_study
from knnexp.study.jobs import Job

KS = [1, 3, 5, 9, 15, 31, 51, 99]


def error(**settings):
    return {
        "simulation": "knn_error",
        "problem": "ramp",
        "trials": 2,
        "sampling": "full",
    } | settings


SIMULATIONS = [
    error(d=1, n=[1, 10, 100], trials=2000, test_points=100),
    error(d=2, n="100..1e7 log 6", K=KS, trials=8),
    error(d=2, n="10..1e7 log 13", problem="waves", trials=8),
    error(d=2, n=1e7, K=[1, 301, 1001, 10001], test_points=1000),
    error(d=4, n=1e7, K=KS),
    error(d=8, n=1e7, K=KS),
    error(d=16, n=1e7, K=KS),
    error(d=32, n=1e5, trials=32),
    error(d=128, n=1e5, trials=32),
    error(d=128, n=1e7, K=KS, trials=1),
    error(d=1000, n=1e5, K=KS, trials=8),
    error(d=1000, n=1e6, problem="gaussians", test_points=1000, trials=1),
    error(d=1000, n=1e5, problem="manifold", test_points=1000),
    error(d=1000, n="100..1e7 log 6", K=KS, trials=1),  # The large config's longest trial.
    # Long enough to be given eight threads.
    error(d=2, n=1e7, K=KS, trials=24),
    error(d=1000, n=1e5, problem="manifold", test_points=1000, trials=16),
    {"simulation": "cube_edge", "d": 30, "n": 1e4, "K": [10, 8000], "trials": 15_000},
    error(d=64, n=1e5, metric="manhattan"),
    error(d=64, n=1e5, metric="chebyshev"),
    error(d=10, n=1e4, K=[1, 99], test_points=100_000),
    error(d=2, n=1e4, K="1..251 step 2", train_error=True, problem="waves", test_points=10_000),
    {"simulation": "nn_distance", "d": 10, "n": "10..1e7 log 13", "trials": 24},
    {"simulation": "nn_distance", "d": 1, "n": [100, 1000], "trials": 500_000},
    {"simulation": "cube_edge", "d": 1, "n": 1e4, "K": [10, 8000], "trials": 4000},
    {"simulation": "cube_edge", "d": 1000, "n": 1e4, "K": [10, 8000], "trials": 100},
    {"simulation": "epe", "d": 4, "n": [100, 1000, 1e4], "K": KS, "trials": 20_000},
    {"simulation": "epe", "d": 10, "n": 500, "estimator": "least_squares", "trials": 40_000},
    {"simulation": "epe", "d": 300, "n": 2000, "estimator": "least_squares", "trials": 200},
    error(d=2, n=1e15, K=1e6, test_points=20, sampling="local"),
    error(d=300, n=1e80, K=11, sampling="local"),
    {"simulation": "pair_distance", "d": 2, "trials": 2e7},
    {"simulation": "pair_distance", "d": 1e4, "trials": 1e5},
]
GRIDS = [
    {"simulation": "epe", "d": "1..4", "n": "100..110", "K": "1..20", "trials": 2},
    {"simulation": "nn_distance", "d": "1..10", "n": "100..199", "K": "1..20", "trials": 2},
    error(d=2, n="100..199", K="1..50", seed="0..39", test_points=10, trials=1),
]
DATA = [
    ("npz", 60_000, 784),
    ("csv", 1_000_000, 20),
    ("parquet", 200_000, 100),
    ("npz", 2000, 5000),
]


def simulate(settings, threads, folder):
    from knnexp.study import jobs, runner

    with patch("knnexp.basics.threads.cpu_count", lambda: threads):
        jobs.write_results(
            folder / "job.json", runner.simulate(Job(parse_study(settings)), threads)
        )


def tabulate(settings, _threads, folder):
    from knnexp.study import checks, csv_files, estimates
    from knnexp.study.jobs import read_results

    tables = estimates.tabulate(parse_study(settings), read_results([folder / "job.json"]))
    for table in tables:
        csv_files.write_table(folder / "table.csv", table)
    checks.check_file(folder / "table.csv")


def make_data(file, rows, columns):
    import numpy as np
    import pandas as pd

    X = np.random.default_rng(0).random((rows, columns)).round(6)
    y = (X[:, 0] > 0.5).astype(int)
    if file.suffix == ".npz":
        np.savez(file, X=X, y=y)
    else:
        table = pd.DataFrame(X).add_prefix("x").assign(y=y)
        getattr(table, f"to_{file.suffix[1:]}")(file, index=False)


def read(settings, _threads, folder):

    from knnexp.datasets.records import save_data

    save_data(parse_study(settings).variants[0].simulation.read(), folder / "arrays.npz")


def describe(settings, threads, folder):
    from knnexp.datasets import description
    from knnexp.datasets.records import open_data

    description.describe(
        parse_study(settings).variants[0].simulation, open_data(folder / "arrays.npz"), threads
    )


def score(settings, threads, folder):
    from knnexp.datasets import split_scores
    from knnexp.datasets.records import open_data

    with patch("knnexp.basics.threads.cpu_count", lambda: threads):
        split_scores.score(Job(parse_study(settings)), open_data(folder / "arrays.npz"), threads)


def _usage(step, *arguments):
    step(*arguments)
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def in_fresh_process(step, *arguments):
    """The CPU seconds and the peak MB."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_usage, step, *arguments).result()


def hold(step, rule, settings, folder):
    """Print a row, and say whether the job stayed within what it asked for."""
    work = work_of(parse_study(settings), rule)
    seconds, megabytes = in_fresh_process(step, settings, work.threads, folder)
    megabytes += resources.SNAKEMAKE_MB
    asked, minutes = work.mem_mb(work.threads), work.minutes(work.threads)
    print(
        f"{work.threads:7} {asked:8} {megabytes:7.0f} {asked / megabytes:5.2f} {minutes:7} "
        f"{work.seconds:10.1f} {seconds:6.1f}  {step.__name__}",
        *(
            Path(v).name if k == "data" else f"{k}={v}".replace(" ", "")
            for k, v in settings.items()
        ),
        flush=True,
    )
    return megabytes <= asked and seconds / work.threads <= 60 * minutes


def cases(folder, word):
    """The steps that are measured, each after what it needs has been made."""
    for settings in SIMULATIONS:
        if word in f"simulate {settings}":
            yield simulate, "simulate_cells", settings
    for settings in GRIDS:
        if word in f"tabulate {settings}":
            yield simulate, "simulate_cells", settings
            yield tabulate, "tabulate_study", settings
    for kind, rows, columns in DATA:
        if word in f"dataset {kind}":
            file = folder / f"{rows}x{columns}.{kind}"
            in_fresh_process(make_data, file, rows, columns)
            settings = {"simulation": "dataset", "data": str(file), "d": [10, "all"]}
            settings |= {} if kind == "npz" else {"label": "y"}
            yield read, "read_dataset", settings
            yield describe, "describe_dataset", settings
            yield score, "score_dataset", settings


def main(word=""):
    print("threads asked MB peak MB ratio minutes estimate s  CPU s  case")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        within = [hold(*case, folder) for case in cases(folder, word)]
        if word in "cold":
            os.environ["NUMBA_CACHE_DIR"] = name
            print("With every kernel still to compile:")
            within.append(
                hold(simulate, "simulate_cells", error(d=[2, 8, 64], n=1e4, K=301), folder)
            )
    sys.exit(0 if all(within) else "A job needed more than it asked for.")


if __name__ == "__main__":
    main(*sys.argv[1:])
