"""A job's time and memory. Snakemake's `benchmark:` would see only the stand-in of a warm job."""

import sys
from contextlib import suppress

import psutil

from knnexp.basics.files import write_file


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    from resource import RUSAGE_SELF, getrusage

    return getrusage(RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def write_benchmark(path: str, seconds: float) -> None:
    """With Snakemake's names and units: seconds and MiB. Worker processes count as they are now."""
    job = psutil.Process()
    cpu_seconds, memory = sum(job.cpu_times()[:4]), _peak_bytes()
    for worker in job.children(recursive=True):
        with suppress(psutil.Error):
            cpu_seconds += sum(worker.cpu_times()[:4])
            memory += worker.memory_info().rss
    values = (f"{value:.2f}" for value in (seconds, memory / 2**20, cpu_seconds))
    write_file(path, "s\tmax_rss\tcpu_time\n" + "\t".join(values) + "\n")
