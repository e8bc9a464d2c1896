"""What keeps a run from destroying other work.

Only one run at a time may use a results folder. The system's file lock is exact, but some shared
file systems refuse it, or keep it for one machine alone. So a run also holds a lease: a file that
it renews, and that lapses if it does not.

A run must also not write over its own inputs, another data file's results or another run's record.
"""

import atexit
import os
import signal
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import yaml
from filelock import FileLock, LeaseCompromise, SoftFileLease, Timeout

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import read_json
from knnexp.basics.fingerprints import file_digest
from knnexp.runs.paths import Paths

# The lease of a run that was killed on this machine lapses at once.
LEASE_SECONDS, RENEWAL_SECONDS = 30, 2


@cache
def lock_results(paths: Paths) -> ExitStack:
    """Lock the folder until this process ends. However it dies, the next run needs no unlocking."""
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
    """Take the lease. If it is taken, wait until it lapses, or give up once it is renewed."""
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
    """Stop this run. It stood still for so long, perhaps after Ctrl-Z, that it lost its lease."""
    if loss.reason == "owner-changed":
        print("Error: another run has taken over the results, so this one stops.", file=sys.stderr)
        os.kill(os.getpid(), signal.SIGTERM)


def _is_same(one: str | Path, other: str | Path) -> bool:
    return Path(one).expanduser().resolve() == Path(other).expanduser().resolve()


def require_inputs_spared(inputs: Iterable[str], outputs: Iterable[str | Path]) -> None:
    def identity(file: str | Path) -> tuple[int, int]:  # It sees through links and letter case.
        return (status := Path(file).stat()).st_dev, status.st_ino

    if read := {identity(file): file for file in inputs}:
        for output in outputs:
            if Path(output).exists() and identity(output) in read:
                raise KnnexpError(
                    f"{read[identity(output)]} is an input of this run, which would also write "
                    f"{output} and so replace it. Move the file, or give the study another name "
                    "(--name, for `knnexp data`)."
                )


def _file_analysed(paths: Paths, name: str) -> str | None:
    """The file on which `knnexp data` made the results of this name, if it did."""
    with suppress(OSError, ValueError, LookupError, TypeError, yaml.YAMLError):
        config = yaml.safe_load(Path(paths.config(name)).read_bytes())
        file = config["studies"][name]["data"]
        # A command that failed leaves its config, and another study may then take the name.
        if read_json(paths.facts(name)).get("source", file) == file:
            return file
    return None


def require_name_free(paths: Paths, name: str, data: str) -> None:
    """Keep `knnexp data` from replacing results, unless it made them from the same file."""
    made = [Path(paths.table(name)), Path(paths.preview(name))]
    require_inputs_spared([data] if Path(data).exists() else [], made)
    earlier = _file_analysed(paths, name)
    if (taken := [file for file in made if file.exists()]) and not _is_same(earlier or "", data):
        raise KnnexpError(
            f"{taken[0]} holds the results of {earlier or 'another study'}, and {data} would "
            "replace them. Give this run a name of its own, with --name NAME."
        )


def require_analyses_spared(paths: Paths, sources: Mapping[str, str | None]) -> None:
    """Keep a run from replacing what `knnexp data` has made from another file.

    `sources` has the name of each result of the run, with its data file if it has one.
    """
    for name, source in sources.items():
        if (earlier := _file_analysed(paths, name)) and not _is_same(earlier, source or ""):
            raise KnnexpError(
                f"this run would replace the results named {name!r}, which `knnexp data` "
                f"made from {earlier}. Copy what you need and delete {paths.config(name)}, or "
                "move this run with --config 'pathvars={results: FOLDER}'."
            )


def withdraw_manifest(paths: Paths, studies: Iterable[str]) -> str | None:
    """Remove the manifest. If it records other studies, keep it under a new name and say so."""
    manifest, others = Path(paths.manifest()), []
    with suppress(OSError, ValueError, LookupError, TypeError):
        others = sorted(set(read_json(manifest)["config"]["studies"]).difference(studies))
    if not others:
        manifest.unlink(missing_ok=True)
        return None
    kept = paths.manifest(f"-{file_digest(manifest)[:8]}")
    manifest.replace(kept)
    more = f" and {len(others) - 1} more" if len(others) > 1 else ""
    return f"The earlier manifest, which records {others[0]!r}{more}, is kept as {kept}."
