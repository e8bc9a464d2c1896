"""Runs are kept apart, and a killed one blocks nobody, whether or not `flock` works."""

import errno
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest
from conftest_locks import without_flock

pytestmark = pytest.mark.slow

# Takes the lock, on the machine that is named, and holds it until its input ends.
RUN = """
import socket, sys
socket.gethostname = lambda: sys.argv[1]
from knnexp.basics.errors import KnnexpError
from knnexp.runs import safeguards
from knnexp.runs.paths import Paths

safeguards.LEASE_SECONDS, safeguards.RENEWAL_SECONDS = float(sys.argv[2]), 0.1
try:
    safeguards.lock_results(Paths("results"))
except KnnexpError as error:
    sys.exit(print(error))
print("held", flush=True)
sys.stdin.read()
"""
HELD, REFUSED = "held\n", "Another run is using results."


@pytest.fixture
def start(tmp_path):
    """Gives the process, and what came of its try."""

    def start(refusal, machine="login1", lease=1000):
        env = os.environ | (without_flock(tmp_path, refusal) if refusal else {})
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-c", RUN, machine, str(lease)]
        run = subprocess.Popen(command, cwd=tmp_path, env=env, text=True, **pipes)
        stack.enter_context(run)
        stack.callback(run.kill)
        return run, run.stdout.readline()

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize("refusal", [None, errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, 524])
def test_one_run_at_a_time_and_none_left_after_a_kill(start, refusal, tmp_path):
    first, outcome = start(refusal)
    assert outcome == HELD
    assert start(refusal)[1].startswith(REFUSED)
    first.kill()
    first.wait()
    last, outcome = start(refusal)
    assert outcome == HELD
    assert last.communicate() == ("", "")
    assert not (tmp_path / "results/.lease").exists()


@pytest.mark.parametrize("refusals", [(None, 524), (524, None)])
def test_two_machines_of_which_one_has_flock(start, refusals):
    assert start(refusals[0])[1] == HELD
    assert start(refusals[1], "node7")[1].startswith(REFUSED)


def test_the_lease_of_a_run_killed_on_another_machine_lapses(start):
    first, _ = start(524, lease=2)
    first.kill()
    first.wait()
    assert start(524, "node7", lease=2)[1] == HELD


def test_a_suspended_run_that_has_lost_its_lease_stops(start):
    first, _ = start(524, lease=2)
    first.send_signal(signal.SIGSTOP)
    assert start(524, lease=2)[1] == HELD
    first.send_signal(signal.SIGCONT)
    assert first.wait(60) == -signal.SIGTERM
    assert "another run has taken over" in first.stderr.read()
    assert start(524, lease=2)[1].startswith(REFUSED)


def test_a_folder_that_cannot_be_written_to(start, tmp_path):
    (tmp_path / "results").touch()
    assert start(524)[1].startswith("results cannot be written to: ")
