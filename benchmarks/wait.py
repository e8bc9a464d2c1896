"""How long one waits for the lectures on two cores: the working tree against an earlier commit.

python benchmarks/wait.py [ROUNDS]   takes the median of so many rounds, 3 unless told
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from workflow_run import Cost, timed

ROOT = Path(__file__).resolve().parents[1]
BASELINE = "5ea5ca1"
# For each step: the file that it edits, if any, and the share of the baseline's time to reach.
STEPS = {
    "The default run": (None, 1.2),
    "A change of style": ("style.py", None),
    "An edit of one figure": ("choice_of_k.py", None),
}


def export_baseline(folder: Path) -> Path:
    archive = folder.with_suffix(".tar")
    subprocess.run(["git", "archive", "--output", archive, BASELINE], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, folder)
    return folder


def copy_working_tree(folder: Path) -> Path:
    for part in ("config", "profiles", "src", "workflow"):
        shutil.copytree(ROOT / part, folder / part)
    shutil.copy(ROOT / "Snakefile", folder)
    return folder


def run(checkout: Path, edited: str | None) -> tuple[Cost, int]:
    """After an edit, or else from clean results. Also how many figures were drawn."""
    if edited:
        with next((checkout / "src").rglob(edited)).open("a") as code:
            code.write("# Edited.\n")
    else:
        for made in ("results", ".snakemake"):
            shutil.rmtree(checkout / made, ignore_errors=True)

    def figures() -> set[tuple[Path, int]]:
        return {(file, file.stat().st_mtime_ns) for file in checkout.glob("results/figures/*.pdf")}

    # Without bytecode, each of the baseline's jobs would compile its modules.
    env = os.environ | {"PYTHONPATH": str(checkout / "src"), "PYTHONDONTWRITEBYTECODE": ""}
    before = figures()
    cost = timed([sys.executable, "-m", "snakemake", "--cores", "8"], checkout, env)
    return cost, len(figures() - before)


def precision(old: Path, new: Path) -> None:
    """The time must not be won by wider intervals."""
    ratios = {}
    for file in sorted(old.glob("results/tables/*.csv")):
        then, now = (
            pd.read_csv(checkout / file.relative_to(old), dtype={"n": float})
            for checkout in (old, new)
        )
        if "trials" not in then or file.stem == "large_k":  # Its SEs were not measured then.
            continue
        both = then.merge(now, on=[axis for axis in "dnK" if axis in then], suffixes=("", "_now"))
        for name in ("error", "distance", "edge", "epe", "variance", "bias2"):
            if f"{name}_se" in then and len(ses := both[both[f"{name}_se"] > 1e-12]):
                ratios[file.stem, name] = np.median(ses[f"{name}_se_now"] / ses[f"{name}_se"])
    (study, name), worst = max(ratios.items(), key=lambda item: item[1])
    print(
        f"\nSE now over SE then, as the median over a study's common cells, for {len(ratios)} "
        f"quantities: {median(ratios.values()):.2f} in the middle, and at most {worst:.2f} "
        f"(`{name}` of `{study}`).\n"
    )


def main(scratch: Path, rounds: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    old, new = checkouts = export_baseline(scratch / "old"), copy_working_tree(scratch / "new")
    for checkout in checkouts:
        run(checkout, None)  # Compiles the kernels.
    costs, drawn = defaultdict(list), {}
    for _ in range(rounds):
        for step, (edited, _) in STEPS.items():
            for checkout in checkouts:
                cost, drawn[step, checkout] = run(checkout, edited)
                costs[step, checkout].append(cost)

    print(f"| Step | {BASELINE} (s) | Now (s) | Share | Target | Of CPU time | Figures drawn |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for step, (_, target) in STEPS.items():
        then, now = (Cost(*map(median, zip(*costs[step, c], strict=True))) for c in checkouts)
        print(
            f"| {step} | {then.seconds:.1f} | {now.seconds:.1f} | {now.seconds / then.seconds:.2f} "
            f"| {f'{target:.2f}' if target else ''} | {now.cpu_seconds / then.cpu_seconds:.2f} "
            f"| {drawn[step, old]} then, {drawn[step, new]} now |"
        )
    precision(old, new)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 3)
