"""What every job does around its work: keep a log, explain a failure, seal the outputs."""

import atexit
import gc
import logging
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from knnexp.basics.errors import KnnexpError, cause_of
from knnexp.cli.usage import write_benchmark
from knnexp.runs.seals import as_planned, write_seal

log = logging.getLogger("knnexp")

FAILED, STOPPED = "Failed: ", "Stopped by Ctrl-C"

# A short job spends a third of its time looking for garbage among the libraries that it imports,
# and again on its way out. So scripts import this module first.
gc.set_threshold(100_000)
atexit.register(gc.freeze)


def _quietly(kind: type[BaseException], *details: Any) -> None:
    if kind is not KeyboardInterrupt:
        sys.__excepthook__(kind, *details)


sys.excepthook = _quietly  # Ctrl-C may come while a job is still importing.


def job_title(rule: str, wildcards: Mapping[str, str]) -> str:
    if "study" not in wildcards:
        return " ".join([rule, *map(repr, wildcards.values())])
    step = f"job {wildcards['job']}" if "job" in wildcards else rule
    return f"study {wildcards['study']!r}, {step}"


@contextmanager
def job(snakemake: Any) -> Iterator[dict[str, Any]]:
    """Yields the recipe. The rule names each file that it writes, and as `seal` its seal."""
    title, recipe = (
        job_title(snakemake.rule, dict(snakemake.wildcards.items())),
        snakemake.params.recipe,
    )
    files = dict(snakemake.output.items())
    # A user's function may load OpenMP, which would start a team of threads from each of ours.
    os.environ["OMP_NUM_THREADS"] = "1"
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
        write_benchmark(snakemake.log.benchmark, time.monotonic() - started)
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
