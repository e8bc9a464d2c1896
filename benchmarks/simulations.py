"""The other simulations against plain vectorised NumPy, on the same cores.

The peer lets one partition serve every K. It runs as it is, and spread over threads by joblib.
Our time is `knnexp.run_study`, so it also holds the theory, the pooling and the check.
"""

import time
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed

from knnexp import run_study
from knnexp.theory.ball import ball
from knnexp.theory.neighbor import share_log_odds

GRIDS = {
    "many small sets": {"d": [2, 5, 10], "n": [100, 300, 1000], "K": [1, 5, 25], "trials": 20_000},
    "few large sets": {"d": [3, 20, 70], "n": [2000, 20_000], "K": [1, 10, 100], "trials": 300},
}
PAIRS = {
    "low d": {"d": [2, 3, 5, 10], "trials": 10_000_000},
    "high d": {"d": [100, 1000, 10_000], "trials": 30_000},
}
CHUNK = 2_000_000


def smallest(values: np.ndarray, k: int) -> np.ndarray:
    return np.sort(np.partition(values, k - 1, axis=1)[:, :k], axis=1)


def nn_distance(rng, trials, d, n, ks):
    x = rng.uniform(-1, 1, (trials, n, d))
    return smallest(np.linalg.norm(x, axis=2), ks[-1])[:, ks - 1]


def epe(rng, trials, d, n, ks):
    x = rng.uniform(-1, 1, (trials, n, d))
    y = np.exp(-8 * smallest((x**2).sum(axis=2), ks[-1]))
    return (np.cumsum(y, axis=1)[:, ks - 1] / ks - 1) ** 2


def cube_edge(rng, trials, d, n, ks):
    return smallest(rng.random((trials, n, d)).max(axis=2), ks[-1])[:, ks - 1]


def pair_distance(rng, trials, d, n, ks):
    distances = np.linalg.norm(rng.random((trials, d)) - rng.random((trials, d)), axis=1)
    np.histogram(distances, 40)
    return distances[:, None]


def with_numpy(simulation, grid: dict, threads: int) -> pd.DataFrame:
    ks, trials = np.array(grid.get("K", [1])), grid["trials"]

    def chunk(d: int, n: int, start: int, size: int) -> np.ndarray:
        return simulation(np.random.default_rng([d, n, start]), min(size, trials - start), d, n, ks)

    rows = []
    with Parallel(threads, backend="threading") as parallel:
        for d, n in product(grid["d"], grid.get("n", [1])):
            size = max(1, CHUNK // (n * d))
            chunks = parallel(delayed(chunk)(d, n, start, size) for start in range(0, trials, size))
            values = np.concatenate(chunks)
            rows += zip(values.mean(axis=0), values.std(axis=0) / np.sqrt(trials), strict=True)
    return pd.DataFrame(rows, columns=["mean", "se"])


def with_knnexp(name: str, grid: dict) -> pd.DataFrame:
    ball.cache_clear()
    share_log_odds.cache_clear()
    return run_study(grid, simulation=name, **({"sampling": "full"} if "n" in grid else {}))


def best_of_two(run) -> tuple[float, pd.DataFrame]:
    times = []
    for _ in range(2):
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return min(times), result


def main() -> None:
    print("| Simulation | Grid | knnexp (s) | Against NumPy | Against NumPy on threads |")
    print("|---|---|--:|--:|--:|")
    for simulation, quantity, grids in (
        (nn_distance, "distance", GRIDS),
        (epe, "epe", GRIDS),
        (cube_edge, "edge", GRIDS),
        (pair_distance, "distance", PAIRS),
    ):
        name = simulation.__name__
        for label, grid in grids.items():
            our_seconds, ours = best_of_two(partial(with_knnexp, name, grid))
            line = f"| `{name}` | {label} | {our_seconds:.2f} |"
            for threads in (1, cpu_count()):
                seconds, theirs = best_of_two(partial(with_numpy, simulation, grid, threads))
                allowed = 5 * np.hypot(ours[f"{quantity}_se"], theirs["se"]) + 1e-6
                assert ((ours[quantity] - theirs["mean"]).abs() < allowed).all(), (name, label)
                line += f" {seconds / our_seconds:.1f}× |"
            print(line, flush=True)


if __name__ == "__main__":
    main()
