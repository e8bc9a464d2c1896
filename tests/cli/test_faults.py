"""After any fault, the same command ends with the bytes of an undisturbed run."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from conftest import shared_run

from knnexp.cli import fork_client

# At d = 2 it misbehaves as the files in the working folder say. The plan's try-out draws 5 points.
PROBLEM = """
import os, signal, time
from pathlib import Path

def switch(question):  # A string that named the file itself would make it an input.
    return Path(question.rstrip("?"))

def problem(rng, n, d):
    if n > 5 and d == 2:
        while switch("hold?").exists():
            switch("holding?").touch()
            time.sleep(0.02)
        if switch("die?").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        if switch("raise?").exists():
            raise ZeroDivisionError("out of luck")
    x = rng.random((n, d))
    return x, x[:, 0]
"""
STUDY = {
    "simulation": "knn_error",
    "problem": "own.py:problem",
    "d": [1, 2],
    "n": "20..420 step 10",
    "K": [1, 3, 5, 7, 9],
    "trials": 2,
    "test_points": 20,
}
TABLE = "results/tables/own.csv"


def set_up(project):
    (project.folder / "own.py").write_text(PROBLEM)
    project.write_config({"formats": ["svg"], "studies": {"own": STUDY}})
    return project


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return shared_run(tmp_path_factory, "undisturbed", lambda project: set_up(project).run())


def logs(project):
    """Snakemake's own, of all the runs so far."""
    files = project.folder.glob(".snakemake/log/*")
    return "".join(file.read_text(encoding="utf-8") for file in files)


def finish_table(project, undisturbed):
    """Returns how many simulations that took."""
    before = logs(project).count("(Rule: simulate_cells)")
    project.run(TABLE)
    made, expected = project.snapshot(), undisturbed.snapshot()
    assert made.items() <= expected.items() and {"cells/own.csv", "tables/own.csv"} <= set(made)
    return logs(project).count("(Rule: simulate_cells)") - before


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def started(project, *arguments, **options):
    """A run in a process group of its own, and a function that gives its output so far."""
    log = project.folder / "output.txt"
    with log.open("w") as file:
        process = subprocess.Popen(
            project.command(*arguments),
            stdout=file,
            stderr=file,
            start_new_session=True,
            # A shell's background job inherits an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
    try:
        yield process, log.read_text
    finally:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def held(project):
    """A run whose job at d = 1 is done, and whose job at d = 2 is under way."""
    (project.folder / "hold").touch()
    with started(project, TABLE) as (process, output):
        wait_until((project.folder / "holding").exists)
        wait_until(lambda: "Finished job" in logs(project))
        yield process, output


def test_sigkill_at_random_moments(project, undisturbed):
    set_up(project)
    jobs = sum(project.jobs_to_run().values())
    rng = random.Random(0)
    for _ in range(5):
        before = logs(project).count("Execute")
        with started(project) as (process, output):
            wait_until(
                lambda n=before: logs(project).count("Execute") > n or process.poll() is not None
            )
            time.sleep(rng.uniform(0, 2))
        assert "Error" not in output()
    project.run()

    assert 0 < logs(project).count("Finished jobid") <= jobs
    assert project.snapshot() == undisturbed.snapshot()
    manifests = (folder.results / "manifest.json" for folder in (project, undisturbed))
    assert len({manifest.read_bytes() for manifest in manifests}) == 1


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_ctrl_c(project, undisturbed):
    with held(set_up(project)) as (process, output):
        family = psutil.Process(process.pid).children(recursive=True)
        commands = [member.cmdline() for member in family if is_alive(member)]
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) != 0
    assert not any(map(is_alive, family))
    if sys.platform == "linux":  # The job was forked from a server, whose socket has gone too.
        assert sum("knnexp.cli.fork_server" in command for command in commands) >= 2
        address = next(command[3] for command in commands if fork_client.__file__ in command)
        assert not Path(address).exists()
    assert "Traceback" not in output()
    assert "the run was stopped" in output()
    assert output().rstrip().endswith("the same command carries on from here.")
    (project.folder / "hold").unlink()
    assert finish_table(project, undisturbed) == 1


def test_second_run_is_refused_and_the_first_goes_on(project, undisturbed):
    with held(set_up(project)) as (process, _):
        assert "Error: Another run is using results" in project.run(TABLE, succeeds=False)
        assert project.jobs_to_run(TABLE) == {"simulate_cells": 1, "tabulate_study": 1}
        (project.folder / "hold").unlink()
        assert process.wait(120) == 0
    assert finish_table(project, undisturbed) == 0


def test_failed_and_killed_workers_are_explained(project, undisturbed):
    set_up(project)
    causes = {"raise": "ZeroDivisionError: out of luck", "die": "it was killed"}
    for switch, cause in causes.items():
        (project.folder / switch).touch()
        output = project.run(TABLE, "--keep-going", succeeds=False)
        error, log, _ = output[output.index("Error: study") :].splitlines()
        assert error.startswith("Error: study 'own', job d2: at d=2, n=20,30,")
        assert cause in error
        assert log == "  Log: results/logs/simulate_cells/own/d2.log"
        (project.folder / switch).unlink()
    assert finish_table(project, undisturbed) == 1


def test_full_disk(project, undisturbed):
    """A limit on the size of files stands in for the disk: a write stops part of the way."""
    set_up(project)
    limit = (undisturbed.results / "jobs/own/d1.json").stat().st_size // 2
    done = subprocess.run(
        project.command(TABLE),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    assert "Error: study 'own', job d1: OSError" in done.stderr
    assert "File too large: 'results/jobs/own/d1.json'" in done.stderr
    assert not [file for file in (project.results / "jobs").rglob("*") if file.is_file()]
    finish_table(project, undisturbed)


def test_damaged_intermediate_files_are_made_again(project, undisturbed):
    undisturbed.copy_to(project.folder)

    def truncate(name):
        status = (file := project.results / name).stat()
        os.truncate(file, status.st_size // 2)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

    truncate("jobs/own/d1.json")
    (project.results / "jobs/own/d2.json").unlink()
    assert finish_table(project, undisturbed) == 2
    truncate("cells/own.csv")
    (project.results / "cells/.own.csv.0123abcd.part").write_text("d,n")
    assert finish_table(project, undisturbed) == 0


def test_a_shell_that_cannot_reach_the_fork_server_gives_the_same_bytes(project, undisturbed):
    undisturbed.copy_to(project.folder)
    (project.results / "jobs/own/d1.json").unlink()
    output = project.run("results/figures/own.svg", env=os.environ | {"POSIXLY_CORRECT": "1"})
    assert "Running 4 jobs" in output and project.snapshot() == undisturbed.snapshot()
