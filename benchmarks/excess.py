"""The cost of precision on a user's own problems. A cost is time × SE²."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from scipy.stats import gmean

from knnexp import run_study


def ripples(rng, n, d):
    x = rng.random((n, d))
    return x, 0.5 + 0.45 * np.sin(7 * x[:, 0]) * np.cos(4 * x[:, -1])


def shell(rng, n, d):
    x = rng.normal(size=(n, d))
    return x, expit(2 * (np.linalg.norm(x, axis=1) - d**0.5))


def three_classes(rng, n, d):
    x = rng.uniform(-1, 1, (n, d))
    return x, softmax(3 * np.column_stack([x[:, 0], x[:, 1] ** 2, -x[:, 0]]), axis=1)


def stairs(rng, n, d):
    x = rng.random((n, d))
    return x, np.floor(5 * x[:, 0]) / 5 + 0.05


ERROR = {"simulation": "knn_error", "trials": 16}
JOINT = {f.__name__: f for f in (ripples, shell, three_classes, stairs)}
# The excess by quadrature, to about 2%, and the exact one.
RATES = {
    "waves": (
        {"d": 2, "n": "1e4..1e7 log 4", "K": "n^(2/3)", "trials": 24, "test_points": 400},
        [0.003581, 0.00074213, 0.00014759, 2.9433e-05],
    ),
    "gaussians": (
        {
            "separation": 2,
            "d": 6,
            "n": "1e3..1e11 log 5",
            "K": "n^0.4",
            "trials": 24,
            "test_points": 80,
        },
        None,
    ),
}


def timed(study: dict) -> tuple[float, pd.DataFrame]:
    start = time.perf_counter()
    table = run_study(ERROR | study)
    return time.perf_counter() - start, table


def cost(study: dict) -> float:
    """The geometric mean over the cells."""
    run_study(ERROR | study | {"trials": 1})  # Loads the libraries.
    seconds, table = timed(study)
    return gmean(seconds * table.error_se**2)


def joint_costs() -> dict[str, float]:
    return {
        f"`{name}` | {d} | {n:,}": cost({"problem": problem, "d": d, "n": n, "K": [1, 51]})
        for name, problem in JOINT.items()
        for d in (2, 4)
        for n in (10**5, 10**6)
    }


def against_the_release() -> None:
    from wait import BASELINE, export_baseline  # The release runs this file, and cannot import it.

    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {"PYTHONPATH": str(export_baseline(Path(scratch, "old")) / "src")}
        then = json.loads(subprocess.check_output([sys.executable, __file__, "joint"], env=env))
    gains = {case: then[case] / now for case, now in joint_costs().items()}
    print(f"| Problem `(rng, n, d)` | d | n | Cost of {BASELINE} over today's |\n|---|--:|--:|--:|")
    print(*(f"| {case} | {gain:.1f} |" for case, gain in gains.items()), sep="\n")
    print(f"\nGeometric mean: {gmean([*gains.values()]):.1f}.\n")


def against_built_in() -> None:
    own = {
        "ramp": {"distribution": "unit_cube", "eta": lambda x: x[:, 0]},
        "waves": {"eta": lambda x: expit(5 * (x[:, 1] - np.sin(1.5 * np.pi * x[:, 0]) / 2))},
    }
    print("| Problem | d | n | Cost as an own `eta`, over built in |\n|---|--:|--:|--:|")
    for name, keys in own.items():
        for d, n in ((2, 10**5), (8, 10**4), (5, 10**20)):
            grid = {"d": d, "n": n, "K": [1, 15]}
            ratio = cost(grid | keys) / cost(grid | {"problem": name})
            print(f"| `{name}` | {d} | {n:.0e} | {ratio:.2f} |")


def rates() -> None:
    print("\n| Problem | Seconds | Widest side of an interval | Largest gap from the truth |")
    print("|---|--:|--:|--:|")
    for name, (grid, known) in RATES.items():
        seconds, table = timed(grid | {"problem": name, "sampling": "local"})
        sides = np.maximum(table.excess_high - table.excess, table.excess - table.excess_low)
        gaps = abs(table.excess / (known or table.excess_exact) - 1)
        print(f"| `{name}` | {seconds:.0f} | {max(sides / table.excess):.1%} | {gaps.max():.1%} |")


if __name__ == "__main__":
    if sys.argv[1:] == ["joint"]:
        print(json.dumps(joint_costs()))
    else:
        against_the_release()
        against_built_in()
        rates()
