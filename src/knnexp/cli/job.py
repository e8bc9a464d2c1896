"""What every job does around its work: keep a log, explain a failure, seal the outputs."""

import atexit
import gc
import logging
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from knnexp.basics.errors import KnnexpError, cause_of
from knnexp.basics.files import write_file
from knnexp.basics.threads import MAY_FORK
from knnexp.runs.seals import as_planned, write_seal

log = logging.getLogger("knnexp")

FAILED, STOPPED = "Failed: ", "Stopped by Ctrl-C"

# Python's garbage collector would take a third of a short job's time, during its imports and at
# its exit. These two lines prevent that, which is why every script imports this module first.
gc.set_threshold(100_000)
atexit.register(gc.freeze)


def _hide_ctrl_c(kind: type[BaseException], *details: Any) -> None:
    if kind is not KeyboardInterrupt:
        sys.__excepthook__(kind, *details)


sys.excepthook = _hide_ctrl_c  # Ctrl-C may come while a job is still importing.


def job_title(rule: str, wildcards: Mapping[str, str]) -> str:
    if "study" not in wildcards:
        return " ".join([rule, *map(repr, wildcards.values())])
    step = f"job {wildcards['job']}" if "job" in wildcards else rule
    return f"study {wildcards['study']!r}, {step}"


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    from resource import RUSAGE_SELF, getrusage

    return getrusage(RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _write_benchmark(path: str, seconds: float) -> None:
    """Record the job's time and memory, its workers included, in Snakemake's units (s and MiB).

    Snakemake's own `benchmark:` would measure only the small client of a forked job.
    """
    job = psutil.Process()
    cpu_seconds, memory = sum(job.cpu_times()[:4]), _peak_bytes()
    for worker in job.children(recursive=True):
        with suppress(psutil.Error):
            cpu_seconds += sum(worker.cpu_times()[:4])
            memory += worker.memory_info().rss
    values = (f"{value:.2f}" for value in (seconds, memory / 2**20, cpu_seconds))
    write_file(path, "s\tmax_rss\tcpu_time\n" + "\t".join(values) + "\n")


@contextmanager
def job(snakemake: Any) -> Iterator[dict[str, Any]]:
    """Wrap a script's work, and yield its recipe.

    All of the rule's outputs must have names, and the one named `seal` is written last.
    """
    title = job_title(snakemake.rule, dict(snakemake.wildcards.items()))
    recipe = snakemake.params.recipe
    files = dict(snakemake.output.items())
    # A user's function may load OpenMP, which would start a team of threads from each of ours.
    os.environ["OMP_NUM_THREADS"] = os.environ[MAY_FORK] = "1"
    logging.basicConfig(
        filename=snakemake.log[0],
        filemode="w",
        encoding="utf-8",
        format="%(asctime)s %(message)s",
        force=True,
    )
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # On a full disk the job's own error says more.
    log.setLevel(logging.INFO)
    log.info("Started: %s", title)
    started = time.monotonic()
    try:
        with as_planned(recipe.get("inputs", {})):
            yield recipe
        _write_benchmark(snakemake.log.benchmark, time.monotonic() - started)
        write_seal(files.pop("seal"), files.values(), recipe)
    except KeyboardInterrupt:
        log.info(STOPPED)
        sys.exit(130)
    except Exception as error:
        if error.__cause__ or not isinstance(error, KnnexpError):
            log.exception("Details:")
        log.error("%s%s: %s", FAILED, title, cause_of(error))
        sys.exit(1)
    log.info("Done")
