"""A job that is forked from the warm interpreter behaves as one in a new interpreter."""

import json
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import psutil
import pytest
from conftest import ROOT
from test_faults import held, is_alive, set_up, wait_until

from knnexp.cli import fork_client
from knnexp.cli.fork_server import LATER_IMPORTS, imports_of, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Jobs are forked only on Linux.")

RULE = "from numpy.random import random"
IS_WARM = "import sys; print('numpy.random' in sys.modules)"
HOLD = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    scripts = tmp_path_factory.mktemp("scripts")
    (scripts / "rule.py").write_text(RULE)
    with serving(scripts) as address:
        yield address


@pytest.fixture
def start(address, tmp_path):
    def start(code, script="copy.rule.py", address=address, text=RULE, **options):
        (tmp_path / script).write_text(f"{code}\n# {text}")
        command = [sys.executable, "-IS", fork_client.__file__, address, tmp_path / script]
        return subprocess.Popen(command, **options)

    return start


@pytest.fixture
def run(start, tmp_path):
    """The exit status, and what the code printed."""

    def run(code, **options):
        said = tmp_path / "said.txt"
        opening = f"import sys; sys.stdout = sys.stderr = open({str(said)!r}, 'w')\n"
        return start(opening + code, **options).wait(), said.read_text().strip()

    return run


def test_only_the_workflows_scripts_start_warm(run):
    assert run(IS_WARM) == (0, "True")
    assert run(IS_WARM, script="copy.other.py") == (0, "False")
    assert run(IS_WARM, text="Another script of the same name.") == (0, "False")


def test_without_a_server_the_script_still_runs(run, tmp_path):
    assert run(IS_WARM, address=tmp_path / "gone") == (0, "False")


def test_a_job_has_its_own_folder_and_environment(run, tmp_path):
    code = "import json, os; print(json.dumps([os.getcwd(), dict(os.environ)]))"
    env = {"LANG": "C.UTF-8", "COLOUR": "green"}
    assert json.loads(run(code, cwd=tmp_path, env=env)[1]) == [str(tmp_path), env]


def test_a_job_leaves_nothing_to_the_next(run):
    code = "import numpy as np; print(hasattr(np, 'mark'), np.random.random()); np.mark = 1"
    first, second = (run(code)[1].split() for _ in range(2))
    assert first[0] == second[0] == "False"
    assert first[1] != second[1]


@pytest.mark.parametrize(
    ("code", "status", "last_words"),
    [
        ("sys.exit(130)", 130, ""),
        ("sys.exit()", 0, ""),
        ("sys.exit('no good')", 1, "no good"),
        ("1 / 0", 1, "ZeroDivisionError: division by zero"),
        ("import atexit; atexit.register(print, 'tidied')", 0, "tidied"),
        ("import os; os.kill(os.getpid(), 9)", 137, ""),
    ],
)
def test_the_client_ends_as_the_job_does(run, code, status, last_words):
    ended_with, said = run(code)
    assert (ended_with, said.rpartition("\n")[2]) == (status, last_words)


def test_a_job_dies_with_its_client(start, tmp_path):
    pid = tmp_path / "pid"
    client = start(f"import sys; sys.stdout = open({str(pid)!r}, 'w')\n{HOLD}")
    wait_until(lambda: pid.exists() and pid.read_text().endswith("\n"))
    job = psutil.Process(int(pid.read_text()))
    client.terminate()
    assert client.wait() == -signal.SIGTERM
    wait_until(lambda: not is_alive(job))


def test_a_jobs_worker_processes_end_with_it(run):
    code = "import os, joblib; print(*joblib.Parallel(2)([joblib.delayed(os.getpid)()]))"
    status, worker = run(code)
    assert status == 0
    assert not psutil.pid_exists(int(worker))


def test_a_killed_run_leaves_no_process_and_the_next_removes_its_stamp(project, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(project.folder))
    with held(set_up(project)) as (process, _):
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.wait()
        wait_until(lambda: not any(map(is_alive, family)))
    assert not [*project.folder.glob("knnexp-*")]
    assert [*project.folder.glob(".snakemake/out-of-date-*")]
    project.run("results/jobs/own/d1.json")
    assert not [*project.folder.glob(".snakemake/out-of-date-*")]


def test_the_socket_has_no_name_and_only_its_user_may_look_for_it(address):
    assert not Path(address).readlink().parent.exists()
    assert Path(address).parent.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("rule", LATER_IMPORTS)
def test_what_the_server_loads_exists(rule):
    assert all(map(import_module, imports_of(ROOT / "workflow" / "scripts" / f"{rule}.py")))
