"""Time and memory at the largest sizes, and where the default run's time goes."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from workflow_run import Cost, run_study, snakemake_command, timed

RAMP = {"simulation": "knn_error", "problem": "ramp", "trials": 2, "test_points": 2000}
RAMP |= {"sampling": "full"}
SIZES = [
    {"d": 2, "n": 10**6, "K": 51},
    {"d": 2, "n": 10**7, "K": 51},
    {"d": 1000, "n": 10**5, "K": 51},
    {"d": 1000, "n": 10**6, "K": 51},
    {"d": 2, "n": 10**6, "K": 1001},
    {"d": 2, "n": 10**6, "K": 10_001},
]
HUGE_GRID = {"d": "1..20", "n": "1000..1e5 log 10", "K": "1..19 step 2", "seed": "0..99"}


def write_images(folder: Path) -> None:
    """60,000 and 10,000 rows of 784 pixels, which depend on 15 hidden numbers."""
    rng = np.random.default_rng(0)
    mixing = rng.normal(0, 15, (15, 784))
    for name, rows in (("train", 60_000), ("test", 10_000)):
        hidden = rng.normal(size=(rows, 15))
        pixels = (128 + hidden @ mixing + rng.normal(0, 10, (rows, 784))).clip(0, 255)
        table = pd.DataFrame(pixels.astype(np.uint8)).add_prefix("pixel")
        table.assign(label=hidden[:, :10].argmax(axis=1)).to_csv(
            folder / f"{name}.csv", index=False
        )


def report(label: str, cost: Cost) -> None:
    print(f"| {label} | {cost.seconds:.1f} | {cost.largest_process_mb:,.0f} |", flush=True)


def main(scratch: Path) -> None:
    print("| Run | Seconds | Largest process (MB) |\n|---|--:|--:|")
    report("The default run", timed(snakemake_command([], "8", []), scratch))
    for number, size in enumerate(SIZES):
        label = ", ".join(f"{axis} = {value:,}" for axis, value in size.items())
        report(f"`ramp`, {label}", run_study(RAMP | size, scratch / str(number)))
    grid = RAMP | HUGE_GRID | {"fan_out": ["d", "seed"]}
    report("Dry run of 200,000 cells in 2,000 jobs", run_study(grid, scratch / "grid", "-n"))
    (images := scratch / "images").mkdir()
    # In a process of its own: a child's peak memory starts at that of its parent.
    timed([sys.executable, str(Path(__file__).resolve()), str(images)], images)
    command = ["-m", "knnexp", "data", "train.csv", "--label", "label", "--test", "test.csv"]
    report("`knnexp data`, CSV of 60,000 × 784", timed([sys.executable, *command], images))

    print("\n| Rule of the default run | Jobs | CPU seconds |\n|---|--:|--:|")
    root = scratch / "results" / "benchmarks"
    jobs = pd.DataFrame(
        (file.relative_to(root).parts[0].removesuffix(".tsv"), pd.read_table(file)["cpu_time"][0])
        for file in root.rglob("*.tsv")
    )
    by_rule = jobs.groupby(0)[1].agg(["count", "sum"]).sort_values("sum", ascending=False)
    for rule, count, seconds in by_rule.query("sum >= 1").itertuples():
        print(f"| `{rule}` | {count} | {seconds:.1f} |")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        write_images(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
