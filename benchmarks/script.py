"""A study of other packages' estimators, against the joblib script that a user would write.

Both are timed as whole processes, with their start-up. Given a number of trials, this file is
that script.
"""

import sys

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

GRID = {"d": [2, 4, 8, 16, 32], "n": [100, 400]}
STUDY = GRID | {
    "simulation": "knn_error",
    "problem": "gaussians",
    "separation": 2,
    "estimator": {
        "forest": {"use": "sklearn.ensemble.RandomForestClassifier", "n_estimators": 30},
        "logistic": "sklearn.linear_model.LogisticRegression",
    },
}


def one_trial(d: int, n: int, trial: int) -> list[float]:
    rng = np.random.default_rng([d, n, trial])
    y = rng.integers(2, size=n + 2000)
    x = rng.normal(size=(len(y), d))
    x[:, 0] += 2 * y - 1
    models = RandomForestClassifier(30, random_state=trial), LogisticRegression()
    return [1 - model.fit(x[:n], y[:n]).score(x[n:], y[n:]) for model in models]


def script(trials: int) -> None:
    cells = [(d, n) for d in GRID["d"] for n in GRID["n"]]
    errors = Parallel(-1)(delayed(one_trial)(*cell, t) for cell in cells for t in range(trials))
    np.save("errors.npy", np.reshape(errors, (len(cells), trials, 2)))


def main() -> None:
    import tempfile
    from pathlib import Path

    import pandas as pd
    from scipy.stats import gmean, sem
    from workflow_run import run_study, timed

    print("| Trials | Script (s) | knnexp (s) | Share | Same precision, geometric mean |")
    print("|--:|--:|--:|--:|--:|")
    for trials in (16, 96):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            theirs = timed([sys.executable, __file__, str(trials)], folder).seconds
            ours = run_study(STUDY | {"trials": trials}, folder).seconds
            their_se = sem(np.load(folder / "errors.npy"), axis=1).T.ravel()
            our_se = pd.read_csv(folder / "results/tables/study.csv")["error_se"]
        sooner = gmean(theirs * their_se**2 / (ours * our_se**2))
        print(f"| {trials} | {theirs:.1f} | {ours:.1f} | {ours / theirs:.2f} | {sooner:.1f}× |")


if __name__ == "__main__":
    script(int(sys.argv[1])) if sys.argv[1:] else main()
