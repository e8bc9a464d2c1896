"""What every job does around its work: keep a log, explain a failure, seal the outputs."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from knnexp.errors import KnnexpError
from knnexp.pipeline.seals import write_seal

log = logging.getLogger("knnexp")

FAILED = "Failed: "

# A short job spends a third of its time looking for garbage among the libraries that it imports,
# and again on its way out. So scripts import this module first.
gc.set_threshold(100_000)
atexit.register(gc.freeze)


@contextmanager
def job(title: str, log_file: str, outputs: Mapping[str, str], recipe: Any) -> Iterator[None]:
    """`outputs` names every file that the job writes, and under `seal` the place of the seal."""
    # A user's function may load OpenMP, which would start a team of threads from each of ours.
    os.environ["OMP_NUM_THREADS"] = "1"
    logging.basicConfig(
        filename=log_file,
        filemode="w",
        encoding="utf-8",
        format="%(asctime)s %(message)s",
        force=True,
    )
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # On a full disk the job's own error says more.
    log.setLevel(logging.INFO)
    log.info("Started: %s", title)
    try:
        yield
        write_seal(
            outputs["seal"], [file for name, file in outputs.items() if name != "seal"], recipe
        )
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        cause = error if isinstance(error, KnnexpError) else f"{type(error).__name__}: {error}"
        if error.__cause__ or not isinstance(error, KnnexpError):
            log.exception("Details:")
        log.error("%s%s: %s", FAILED, title, cause)
        sys.exit(f"{FAILED}{title}: {cause}")
    log.info("Done")
