"""Time one whole `snakemake` process in a scratch folder."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from knnexp.cli.run import snakemake_arguments


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    largest_process_mb: float


def snakemake_command(configs: list[str], cores: str | None, others: list[str]) -> list[str]:
    return [sys.executable, "-m", "snakemake", *snakemake_arguments(configs, cores, others)]


def timed(command: list[str], folder: Path, env: dict[str, str] | None = None) -> Cost:
    log = folder / "output.txt"
    with log.open("w") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(log.read_text())
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def run_study(study: dict, folder: Path, *arguments: str) -> Cost:
    """Up to the table, which is then `folder`/results/tables/study.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    config = folder / "config.yaml"
    config.write_text(json.dumps({"studies": {"study": study}}))
    target = "results/tables/study.csv"
    return timed(snakemake_command([str(config)], None, [target, *arguments]), folder)
