"""The shipped profile on a real two-node SLURM. Run by `make test-cluster`."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import yaml

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PROMPT = ["--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"]

# Waits for as long as the file `hold` exists, so that there is a running job to cancel.
PROBLEM = """
import time
from pathlib import Path

def problem(rng, n, d):
    while n > 5 and Path("hold").exists():
        Path("holding").touch()
        time.sleep(0.1)
    x = rng.random((n, d))
    return x, x[:, 0]
"""
STUDIES = {
    "tiny": {"simulation": "cube_edge", "d": [1, 2, 3], "n": 50},
    "big": {
        "simulation": "knn_error",
        "problem": "own.py:problem",
        "d": 128,
        "n": 100_000,
        "trials": 32,
    },
    "my data (1)": {"simulation": "dataset", "data": "my data (1).npz"},
}
OVERRIDE = """studies={tiny: {trials: 30, title: "it's $HOME"}}"""


@pytest.fixture
def slurm():
    """The environment of a user of the cluster."""
    folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))  # Sockets need a short path.
    subprocess.run([HERE / "cluster.sh", "start", folder], check=True, stdout=subprocess.DEVNULL)
    try:
        yield os.environ | {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "SBATCH_PARTITION": "other",
        }
    finally:
        subprocess.run([HERE / "cluster.sh", "stop", folder], check=True)
        shutil.rmtree(folder)


def command(folder, *arguments):
    """Set a project up in `folder`, with its config in two files and on the command line."""
    folder.mkdir(exist_ok=True)
    (folder / "own.py").write_text(PROBLEM)
    X = np.random.default_rng(0).random((200, 3))
    np.savez(folder / "my data (1).npz", X=X, y=(X[:, 0] > 0.5).astype(int))
    (folder / "a.yaml").write_text(yaml.safe_dump({"studies": STUDIES}))
    (folder / "b.yaml").write_text("lectures: false\nformats: [svg]\n")
    configs = ["--configfile", folder / "a.yaml", folder / "b.yaml", "--config", OVERRIDE]
    place = ["-s", ROOT / "Snakefile", "-d", folder]
    return [sys.executable, "-m", "snakemake", *arguments, *place, *configs]


def submissions(slurm):
    listing = subprocess.check_output(["scontrol", "-o", "show", "jobs"], env=slurm, text=True)
    return [dict(re.findall(r"(\w+)=(\S*)", line)) for line in listing.splitlines()]


def wait_until_holding(run, folder):
    deadline = time.monotonic() + 300
    while not (folder / "holding").exists():
        assert run.poll() is None and time.monotonic() < deadline
        time.sleep(0.2)


def results(folder):
    files = [
        file for kind in ("cells", "tables", "figures") for file in folder.glob(f"*/{kind}/**/*")
    ]
    files.append(folder / "results/manifest.json")
    return {file.relative_to(folder): file.read_bytes() for file in files if file.is_file()}


def test_a_cluster_run_with_a_cancelled_job_gives_the_bytes_of_a_local_run(slurm, tmp_path):
    local, remote = tmp_path / "local", tmp_path / "on the cluster"
    subprocess.run(command(local, "--cores", "2"), check=True)

    submit = command(remote, "--profile", ROOT / "profiles/slurm", *PROMPT)
    (remote / "hold").touch()
    login_cpu = {min(os.sched_getaffinity(0))}
    run = subprocess.Popen(submit, env=slurm, preexec_fn=lambda: os.sched_setaffinity(0, login_cpu))
    try:
        wait_until_holding(run, remote)
        (big,) = (job for job in submissions(slurm) if "big_d128" in job["Comment"])
        subprocess.run(["scancel", big["JobId"]], env=slurm, check=True)
        (remote / "a.yaml").write_text("studies: {}")  # The retry must not read this.
        (remote / "hold").unlink()
        assert run.wait(600) == 0
    finally:
        run.kill()

    assert results(remote) == results(local)
    assert len(results(local)) == 14
    jobs = submissions(slurm)
    assert {job["Partition"] for job in jobs} == {"other"}
    cancelled, retry = (job for job in jobs if "big_d128" in job["Comment"])
    assert (cancelled["JobState"], retry["JobState"]) == ("CANCELLED", "COMPLETED")
    assert int(cancelled["NumCPUs"]) > len(login_cpu)
    assert megabytes(retry) == 2 * megabytes(cancelled)
    assert retry["TimeLimit"] > cancelled["TimeLimit"]
    (group,) = (job for job in jobs if job not in (cancelled, retry))
    assert group["NumCPUs"] == "1"


def megabytes(job):
    size = job["MinMemoryNode"]
    return float(size[:-1]) * {"M": 1, "G": 1024}[size[-1]]


def test_knnexp_run_reaches_the_profile_and_explains_a_cancelled_job(slurm, tmp_path):
    (tmp_path / "own.py").write_text(PROBLEM)
    (tmp_path / "hold").touch()
    (tmp_path / "a.yaml").write_text(yaml.safe_dump({"studies": {"big": STUDIES["big"]}}))
    arguments = ["a.yaml", "--profile", "slurm", "--retries=0", "--cores=1", *PROMPT]
    run = subprocess.Popen(
        [sys.executable, "-m", "knnexp", "run", *arguments],
        cwd=tmp_path,
        env=slurm,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        wait_until_holding(run, tmp_path)
        subprocess.run(["scancel", submissions(slurm)[0]["JobId"]], env=slurm, check=True)
        _, errors = run.communicate(timeout=300)
    finally:
        run.terminate()
    log = "results/logs/simulate_cells/big/d128.log"
    assert errors.startswith("Error: study 'big', job d128: at d=128, n=100000, K=1, seed=0: ")
    assert "CANCELLED" in errors and f"Log: {log}" in errors
    assert "on 1 threads" in (tmp_path / log).read_text()


def test_a_job_that_outlives_a_killed_run_is_not_redone(slurm, tmp_path):
    (tmp_path / "own.py").write_text(PROBLEM)
    knnexp = [sys.executable, "-m", "knnexp", "run", "a.yaml", "results/jobs/own/d2.json"]

    def set_size(n):
        study = STUDIES["big"] | {"d": 2, "n": n}
        (tmp_path / "a.yaml").write_text(yaml.safe_dump({"studies": {"own": study}}))

    set_size(10)
    subprocess.run(knnexp, cwd=tmp_path, check=True)
    set_size(20)
    (tmp_path / "hold").touch()
    submit = [*knnexp, "--profile", "slurm", *PROMPT]
    run = subprocess.Popen(submit, cwd=tmp_path, env=slurm, start_new_session=True)
    try:
        wait_until_holding(run, tmp_path)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    (tmp_path / "hold").unlink()
    while (state := submissions(slurm)[0]["JobState"]) in ("RUNNING", "COMPLETING"):
        time.sleep(0.2)
    assert state == "COMPLETED"
    assert subprocess.check_output(knnexp, cwd=tmp_path, text=True) == "Everything is up to date.\n"
