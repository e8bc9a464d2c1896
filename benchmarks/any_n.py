"""Local sampling against sampling in full, and how well `auto` chooses between them.

Times are those of the simulation alone, on all cores. The table costs the same either way.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from workflow_run import run_study

from knnexp.problems import PROBLEMS
from knnexp.samplers.local.rungs import POWERS
from knnexp.simulations.registry import parse_study
from knnexp.study.estimates import tabulate
from knnexp.study.jobs import Job
from knnexp.study.runner import simulate

RAMP = {"simulation": "knn_error", "problem": "ramp", "d": 60, "trials": 2}
SHAPES = 40


def timed(settings: dict, repeats: int = 1) -> tuple[float, dict]:
    study, times = parse_study(settings), []
    for _ in range(repeats):
        start = time.perf_counter()
        results = simulate(Job(study))
        times.append(time.perf_counter() - start)
    return min(times), tabulate(study, results)[1].iloc[0].to_dict()


def side_by_side() -> None:
    print(
        "| `ramp`, d = 60, 2 trials | n = 10⁷, `full` (s) | `local` (s) | Faster | n = 10⁹⁰ (s) |"
    )
    print("|---|--:|--:|--:|--:|")
    for points, k in ((2000, 1), (200, 1), (2000, 5)):
        settings = RAMP | {"test_points": points, "K": k}
        timed(settings | {"n": 1e4, "sampling": "full"})  # Loads the kernels.
        full, one = timed(settings | {"n": 1e7, "sampling": "full"})
        local, other = timed(settings | {"n": 1e7, "sampling": "local"}, 3)
        assert abs(one["distance"] / other["distance"] - 1) < 0.02
        endless = timed(settings | {"n": 1e90}, 3)[0]
        print(
            f"| {points:,} test points, K = {k} | {full:.1f} | {local:.2f} | {full / local:.0f}× "
            f"| {endless:.2f} |",
            flush=True,
        )


def sampler_of(settings: dict):
    return parse_study(settings | {"n": 1e9}).variants[0].simulation.sampler()


def close_calls(seed: int) -> Iterator[dict]:
    """Random cells whose n is within a factor of 4 of where `auto` changes its mind."""
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> int:
        return round(np.exp(rng.uniform(np.log(low), np.log(high))))

    while True:
        d, k, metric = between(3, 300), between(1, 12) ** 2, str(rng.choice([*POWERS]))
        many = {"metric": metric, "test_points": between(100, 4000), "trials": 4}
        settings = {"d": d, "K": k} | rng.choice(
            [
                *({"simulation": "knn_error", "problem": name} | many for name in PROBLEMS),
                {"simulation": "epe", "query": "random"} | many,
                {"simulation": "epe", "metric": metric, "trials": between(500, 8000)},
                {"simulation": "nn_distance", "metric": metric, "trials": between(500, 8000)},
                {"simulation": "cube_edge", "trials": between(500, 8000)},
            ]
        )
        sampler, sizes = sampler_of(settings), np.geomspace(k, 1e9, 100).astype(int).tolist()
        turn = max((n for n in sizes if sampler.way({"d": d, "n": n, "K": k}) == "full"), default=k)
        n = max(k, round(turn * 4 ** rng.uniform(-1, 1)))
        if 0.03 < 1e-9 * sampler.local_price(d, n, k) * sampler.trials < 0.6:
            yield settings | {"n": n}


def choices(seed: int) -> None:
    losses = []
    for settings, _ in zip(close_calls(seed), range(SHAPES), strict=False):
        seconds = {way: timed(settings | {"sampling": way}, 2)[0] for way in ("full", "local")}
        chosen = sampler_of(settings).way(settings)
        losses.append((seconds[chosen] / min(seconds.values()), chosen, str(settings)))
    worst, right = max(losses), sum(loss == 1 for loss, *_ in losses)
    print(f"\n`auto` took the faster way in {right} of {SHAPES} close calls (seed {seed}).")
    print(f"At worst it took {worst[0]:.2f} times as long: {worst[1]} for {worst[2]}.\n")


def million_neighbors() -> None:
    settings = RAMP | {"d": 2, "n": 1e15, "K": 1e6, "test_points": 200}
    with tempfile.TemporaryDirectory() as scratch:
        cost = run_study(settings, Path(scratch))
    print(
        f"K = 10⁶ at n = 10¹⁵ and d = 2, with 2 trials of 200 test points: {cost.seconds:.0f} s "
        f"and {cost.largest_process_mb:.0f} MB.\n"
    )


if __name__ == "__main__":
    million_neighbors()  # First: a child's peak memory starts at that of its parent.
    side_by_side()
    choices(int(sys.argv[1]) if sys.argv[1:] else 0)
