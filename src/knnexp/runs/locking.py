"""One run at a time in a results folder."""

from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from knnexp.basics.errors import KnnexpError
from knnexp.runs.paths import Paths


@cache
def lock_results(paths: Paths) -> BaseFileLock:
    """Held until this process ends. The system releases it, however the process dies."""
    results = paths.root
    try:
        Path(results).mkdir(parents=True, exist_ok=True)
        lock = FileLock(Path(paths.lock()).absolute(), thread_local=False)
        lock.acquire(timeout=1)  # A run that was just killed may take a moment to go.
    except Timeout:
        raise KnnexpError(
            f"Another run is using {results}. Wait for it to end, or stop it; "
            "then give the same command again."
        ) from None
    except OSError as error:
        raise KnnexpError(f"{results} cannot be written to: {error.strerror}.") from None
    return lock
