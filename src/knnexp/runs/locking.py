"""One run at a time in a results folder.

The system's lock is exact, but some shared file systems refuse it, or keep it for one machine
alone. So a run also holds a lease: a file that it renews, and that lapses if it does not.
"""

import atexit
import os
import signal
import sys
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, LeaseCompromise, SoftFileLease, Timeout

from knnexp.basics.errors import KnnexpError
from knnexp.runs.paths import Paths

# The lease of a run that was killed on this machine lapses at once.
LEASE_SECONDS, RENEWAL_SECONDS = 30, 2


@cache
def lock_results(paths: Paths) -> ExitStack:
    """Held until this process ends. However it dies, the next run needs no unlocking."""
    results, file = paths.root, Path(paths.lock()).absolute()
    try:
        Path(results).mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            _lock_if_possible(file, held)
            _lease(file.with_name(".lease"), held)
            until_exit = held.pop_all()
    except Timeout:
        raise KnnexpError(
            f"Another run is using {results}. Wait for it to end, or stop it; "
            "then give the same command again."
        ) from None
    except OSError as error:
        raise KnnexpError(f"{results} cannot be written to: {error.strerror}.") from None
    atexit.register(until_exit.close)
    return until_exit


def _lock_if_possible(file: Path, held: ExitStack) -> None:
    lock = FileLock(file, thread_local=False, fallback_to_soft=False)
    try:
        held.enter_context(lock.acquire(timeout=1))  # A killed run may take a moment to go.
    except Timeout:
        raise
    except OSError:
        pass  # Each file system refuses with a number of its own. A real fault stops the lease too.


def _lease(file: Path, held: ExitStack) -> None:
    """A lease that is there is watched until it lapses, or its renewal shows that its run lives."""
    lease = SoftFileLease(
        file,
        lease_duration=LEASE_SECONDS,
        heartbeat_interval=RENEWAL_SECONDS,
        on_compromise=_give_way,
        thread_local=False,
    )
    renewals = set()

    def is_renewed() -> bool:
        with suppress(FileNotFoundError), file.open("rb") as opened:  # So NFS looks afresh.
            renewals.add(os.fstat(opened.fileno()).st_mtime_ns)
        return len(renewals) > 1

    held.enter_context(lease.acquire(timeout=2 * LEASE_SECONDS, cancel_check=is_renewed))


def _give_way(loss: LeaseCompromise) -> None:
    """This run stood still for so long, perhaps after Ctrl-Z, that another took its lease."""
    if loss.reason == "owner-changed":
        print("Error: another run has taken over the results, so this one stops.", file=sys.stderr)
        os.kill(os.getpid(), signal.SIGTERM)
