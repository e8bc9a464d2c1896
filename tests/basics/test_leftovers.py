"""A killed process leaves no helper, and no file that the next one does not remove."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from knnexp.basics import leftovers
from knnexp.basics.leftovers import own_prefix, remove_abandoned, tidy_temporary_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="They use Linux's signals.")

# Each task has an array that is large enough for joblib to share it through a file.
WORKERS = """
import ctypes, os, threading, types
import numpy as np
from knnexp.study.workers import on_processes

def task(array):
    os.write(1, b"%d\\n" % os.getpid())
    ctypes.{library}(None).sleep(60)

def run():
    [*on_processes(task, [np.ones(10**6)] * 2, 2, types.SimpleNamespace(own_code=list))]

{start}
"""
HOLDS_THE_LOCK = WORKERS.format(library="PyDLL", start="run()")
FROM_A_THREAD = WORKERS.format(
    library="CDLL", start="(thread := threading.Thread(target=run)).start(); thread.join()"
)


@contextmanager
def started(code, folder):
    """The process, and its two busy workers."""
    options = {"env": os.environ | {"TMPDIR": str(folder)}, "start_new_session": True}
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **options) as job:
        try:
            yield job, [psutil.Process(int(job.stdout.readline())) for _ in range(2)]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)


def files_of(job, folder):
    shared = [*Path("/dev/shm").glob(f"*[-_]{job.pid}[-_]*")]
    return [*shared, *folder.iterdir()]


def soon(condition):
    deadline = time.monotonic() + 15
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.slow
@pytest.mark.parametrize("code", [HOLDS_THE_LOCK, FROM_A_THREAD], ids=["locked", "thread"])
def test_workers_end_with_a_killed_job(tmp_path, code):
    with started(code, tmp_path) as (job, workers):
        job.kill()
        assert soon(lambda: not any(leftovers._is_alive(worker.pid) for worker in workers))
        assert soon(lambda: len(files_of(job, tmp_path)) == 1)  # joblib has removed its own.
        assert b"resource_tracker" not in job.stderr.read()


@pytest.mark.slow
def test_joblibs_files_go_only_once_their_process_is_dead(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with started(HOLDS_THE_LOCK, tmp_path) as (job, _):
        tidy_temporary_files()
        names = " ".join(file.name for file in files_of(job, tmp_path))
        assert all(kind in names for kind in ("knnexp-", "joblib_memmapping", "sem.loky"))
    assert files_of(job, tmp_path)
    tidy_temporary_files()
    assert not files_of(job, tmp_path)


def test_files_of_a_live_process_or_another_machine_are_kept(tmp_path, monkeypatch):
    with subprocess.Popen(["true"]) as dead:
        pass
    kept = {tmp_path / f"{own_prefix('stamp')}x", tmp_path / "stamp-notes"}
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: dead.pid)
        (tmp_path / f"{own_prefix('stamp')}x" / "inner").mkdir(parents=True)
        patch.setattr("platform.node", lambda: "elsewhere")
        kept.add(tmp_path / f"{own_prefix('stamp')}x")
    for file in kept:
        file.touch()
    assert remove_abandoned(tmp_path, "stamp") == [dead.pid]
    assert set(tmp_path.iterdir()) == kept
