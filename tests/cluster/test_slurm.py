"""The shipped profile on real two-node SLURMs, as sites set them up. Run by `make test-cluster`."""

import getpass
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
import yaml
from conftest import follow_recipe
from conftest_locks import without_flock
from sites import PROBLEM, PROMPT, ROOT, site

SNAKEMAKE = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile"]
PROFILE = ["--profile", ROOT / "profiles/slurm", *PROMPT]
TINY = {"simulation": "cube_edge", "d": [1, 2, 3], "n": 50}
OWN = {"simulation": "knn_error", "problem": "own.py:problem", "d": 128, "n": 20, "trials": 2}
DUMMY = {"use": "sklearn.dummy.DummyClassifier"}
BIG = OWN | {"estimator": ["knn", DUMMY | {"fit_seconds": 10}]}  # Or so it says.
LIMITS = {
    "closed": ["MaxSubmitJobsPerUser=0"],
    "strict": ["MaxWall=1", "Flags=DenyOnLimit"],
    "brief": ["MaxWall=1"],
    "modest": ["MaxWall=5"],
    "small": ["MaxTRESPerUser=mem=500M"],
    "scarce": ["MaxSubmitJobsPerUser=2", "MaxTRESPerUser=cpu=1"],
}


@pytest.fixture(scope="module")
def slurm():
    """With accounting, and a QOS for each limit."""
    with site("accounting") as started:
        for name, limits in LIMITS.items():
            started.ask("sacctmgr", "-i", "add", "qos", name, "set", *limits)
        allowed = f"qos+={','.join(LIMITS)}"
        started.ask("sacctmgr", "-i", "modify", "user", getpass.getuser(), "set", allowed)
        yield started


@pytest.fixture(scope="module")
def bare():
    """Without accounting."""
    with site() as started:
        yield started


@pytest.fixture(scope="module", autouse=True)
def lectures(request, tmp_path_factory):
    """They run on a cluster of their own, while the other tests mostly wait."""
    with ExitStack() as stack:
        run = None
        if any("lectures" in test.name for test in request.session.items):
            folder, env = tmp_path_factory.mktemp("lectures"), {"SBATCH_PARTITION": "short"}
            cluster = stack.enter_context(site())
            run = stack.enter_context(cluster.start(folder, [*SNAKEMAKE, *PROFILE], env))
        yield run


def minutes_asked(run):
    return [int(re.search(r" -t (\d+)", call)[1]) for call in run.calls("sbatch")]


def project(folder, *arguments):
    """Set one up in `folder`, with its config in two files and on the command line."""
    folder.mkdir()
    (folder / "own.py").write_text(PROBLEM)
    X = np.random.default_rng(0).random((200, 3))
    np.savez(folder / "my data (1).npz", X=X, y=(X[:, 0] > 0.5).astype(int))
    data = {"simulation": "dataset", "data": "my data (1).npz"}
    studies = {"tiny": TINY, "big": BIG, "my data (1)": data}
    (folder / "a.yaml").write_text(yaml.safe_dump({"studies": studies}))
    (folder / "b.yaml").write_text("lectures: false\nformats: [svg]\n")
    override = """studies={tiny: {trials: 30, title: "it's $HOME"}}"""
    configs = ["--configfile", folder / "a.yaml", folder / "b.yaml", "--config", override]
    return [*SNAKEMAKE, *arguments, "-d", folder, *configs]


def results(folder):
    files = [
        file for kind in ("cells", "tables", "figures") for file in folder.glob(f"*/{kind}/**/*")
    ]
    files.append(folder / "results/manifest.json")
    return {file.relative_to(folder): file.read_bytes() for file in files if file.is_file()}


def megabytes(job):
    return float(job["memory"][:-1]) * {"M": 1, "G": 1024}[job["memory"][-1]]


def test_a_cluster_run_with_a_cancelled_job_gives_the_bytes_of_a_local_run(slurm, tmp_path):
    local, remote = tmp_path / "local", tmp_path / "on the cluster"
    subprocess.run(project(local, "--cores", "2"), check=True)

    command, env = project(remote, *PROFILE), {"SBATCH_PARTITION": "other", "SBATCH_ACCOUNT": "lab"}
    (remote / "hold").touch()
    login_cpu = {min(os.sched_getaffinity(0))}
    with slurm.start(remote, command, env, cpus=login_cpu) as run:
        run.wait_until((remote / "holding128").exists)
        (big,) = (job for job in slurm.queue(remote) if "big_d128" in job["comment"])
        slurm.ask("scancel", big["number"])
        (remote / "a.yaml").write_text("studies: {}")  # The retry must not read this.
        (remote / "hold").unlink()
        run.succeeds()

    assert results(remote) == results(local)
    assert len(results(local)) == 14
    assert "MinJobAge" not in run.output
    jobs = slurm.history(remote)
    assert {job["partition"] for job in jobs} == {"other"}
    cancelled, retry = (job for job in jobs if "big_d128" in job["comment"])
    assert (cancelled["state"].split()[0], retry["state"]) == ("CANCELLED", "COMPLETED")
    assert int(cancelled["cpus"]) > len(login_cpu)
    assert megabytes(retry) == 2 * megabytes(cancelled)
    assert int(retry["minutes"]) == 2 * int(cancelled["minutes"])
    (group,) = (job for job in jobs if job not in (cancelled, retry))
    assert group["cpus"] == "1"


@pytest.mark.parametrize(
    ("env", "flags", "words"),
    [
        ({"SBATCH_PARTITION": "shrot"}, [], "invalid partition specified: shrot.*SBATCH_PARTITION"),
        ({"SBATCH_ACCOUNT": "lba"}, [], "sbatch: error: .*Invalid account.*SBATCH_ACCOUNT"),
        ({}, ["--slurm-qos=closed"], "QOSMaxSubmitJobPerUserLimit.*None of your jobs"),
    ],
    ids=["partition", "account", "quota of 0"],
)
def test_a_refusal_is_told_once_in_sbatchs_words(slurm, tmp_path, env, flags, words):
    with slurm.knnexp(tmp_path, {"tiny": TINY, "big": BIG}, *flags, env=env) as run:
        (error,) = run.errors()
    assert re.match(f"4 jobs: the submission failed.*{words}", error, re.DOTALL)
    assert flags or len(run.calls("sbatch")) == 2


@pytest.mark.parametrize(
    ("partition", "flags", "words"),
    [
        ("test", ["--slurm-qos=strict"], "sbatch: error: QOSMaxWall.*runtime=MINUTES"),
        ("test", ["--slurm-qos=brief"], r"\(QOSMaxWallDurationPerJobLimit\).*runtime=MINUTES"),
        ("test", ["--slurm-qos=small"], r"\(QOSMaxMemoryPerUser\).*simulate_cells:mem_mb=MB"),
        ("test", ["--cores=20", "--set-threads=simulate_cells=20"], "PartitionConfig.*--cores N"),
        (
            "short",
            ["--set-resources=simulate_cells:runtime=16"],
            r"16 min in partition short \(PartitionTimeLimit\).*is 15 min.*SBATCH_PARTITION",
        ),
    ],
    ids=["refused", "QOS time", "QOS memory", "CPUs", "partition time"],
)
def test_a_job_past_a_limit_is_reported_and_not_left(slurm, tmp_path, partition, flags, words):
    with slurm.knnexp(tmp_path, {"tiny": TINY}, *flags, env={"SBATCH_PARTITION": partition}) as run:
        (error,) = run.errors()
    assert re.match(f"3 jobs: SLURM .*{words}", error, re.DOTALL)
    assert len(run.calls("sbatch")) == 1
    assert {job["state"] for job in slurm.queue(tmp_path)} <= {"CANCELLED"}


def test_a_group_that_the_plugin_will_not_submit(bare, tmp_path):
    flag = "--set-resources=simulate_cells:slurm_extra='--job-name=mine'"
    with bare.knnexp(tmp_path, {"tiny": TINY}, flag) as run:
        (error,) = run.errors()
    assert error.startswith("3 jobs: the submission failed.") and "job-name" in error


def test_a_machine_without_slurm(bare, tmp_path):
    for program in ("bash", "which"):
        (tmp_path / program).symlink_to(shutil.which(program))
    with bare.knnexp(tmp_path, {"tiny": TINY}, env={"PATH": str(tmp_path)}) as run:
        (error,) = run.errors()
    assert error.startswith("SLURM's sbatch is not on the PATH.")


def test_a_retry_past_a_limit_tells_of_the_attempt_before(slurm, tmp_path):
    (tmp_path / "hold").touch()
    with slurm.knnexp(tmp_path, {"big": BIG | {"d": 129}}, "--slurm-qos=modest") as run:
        (error,) = run.errors()
    assert re.search("QOSMaxWall.*attempt before it ended as OUT_OF_MEMORY", error, re.DOTALL)
    assert len(run.calls("sbatch")) == 2


def test_a_group_that_fails_names_the_one_job_at_fault(bare, tmp_path):
    with bare.knnexp(tmp_path, {"own": OWN | {"d": [12, 13, 14]}}, "--retries=0") as run:
        (error,) = run.errors()
    assert error.startswith("study 'own', job d13: ") and "unlucky" in error


def test_a_full_quota_and_a_busy_qos_are_waited_out(slurm, tmp_path):
    other = slurm.ask("sbatch", "--parsable", "--qos=scarce", "--wrap=sleep 1000")
    flags = ["--slurm-qos=scarce", "--retries=0", "--group-components=tiny=1"]
    with slurm.knnexp(tmp_path, {"tiny": TINY}, *flags, "--slurm-status-command=squeue") as run:
        run.wait_until(lambda: len(run.calls("sbatch")) > 7 and "CpuPerUserLimit" in run.log)
        slurm.ask("scancel", other)
        run.succeeds()
    assert run.log.count("QOSMaxSubmitJobPerUserLimit") == 1
    assert [job["state"] for job in slurm.history(tmp_path)] == ["COMPLETED"] * 3
    assert not run.calls("sacct")


def test_a_group_waits_its_turn_and_asks_for_30_minutes_at_most(bare, tmp_path):
    """It fits one of two partitions, and the nodes are drained. Twice it is cancelled by hand."""

    def pending():
        return [job for job in bare.queue(tmp_path) if job["state"] == "PENDING"]

    bare.ask("scontrol", "update", "NodeName=n[1-2]", "State=DRAIN", "Reason=repairs")
    study = OWN | {"d": "21..60", "trials": 1, "estimator": DUMMY | {"fit_seconds": 4}}
    try:
        with bare.knnexp(tmp_path, {"tiny": study}, env={"SBATCH_PARTITION": "short,other"}) as run:
            for _ in range(2):
                (job,) = run.wait_until(pending)
                run.wait_until(lambda: pending()[0]["reason"] != "None")
                enough = len(run.calls("sacct")) + 4
                run.wait_until(lambda enough=enough: len(run.calls("sacct")) > enough)
                bare.ask("scancel", job["number"])
            run.wait_until(pending)
            run.signal(signal.SIGINT)
            (error,) = run.errors()
        assert error.startswith("the run was stopped") and not pending()
    finally:
        bare.ask("scontrol", "update", "NodeName=n[1-2]", "State=RESUME")
    first, second, third = minutes_asked(run)
    assert 15 < first < second == third == 30


def test_each_end_is_known_after_the_queue_has_forgotten_it(slurm, bare, tmp_path):
    """A group runs out of time and a job out of memory, while the run looks away."""
    studies = {"group": OWN | {"d": [1, 2, 128]}, "greedy": BIG | {"d": 129}}
    with ExitStack() as stack:
        runs = {}
        for cluster, folder in ((slurm, tmp_path / "accounting"), (bare, tmp_path / "bare")):
            folder.mkdir()
            (folder / "hold").touch()
            start = cluster.knnexp(folder, studies, "--retries=0", "--cores=1")
            runs[cluster] = stack.enter_context(start)
        for cluster, run in runs.items():
            run.wait_until(
                lambda c=cluster, r=run: len(r.calls("sbatch")) == 2 and c.queue(r.folder)
            )
            run.wait_until((run.folder / "holding128").exists)
            run.signal(signal.SIGSTOP)
            (group,) = (job for job in cluster.queue(run.folder) if "tiny" in job["comment"])
            cluster.ask("scontrol", "update", f"JobId={group['number']}", "EndTime=now+1")
        for cluster, run in runs.items():
            run.wait_until(lambda c=cluster, r=run: not c.queue(r.folder))
            run.signal(signal.SIGCONT)
        for run in runs.values():
            memory, late = run.errors()
            assert memory.startswith("study 'greedy', job d129: at d=129, n=20, ")
            assert "OUT_OF_MEMORY. It had 1 CPU" in memory and "simulate_cells:mem_mb=" in memory
            assert late.startswith("a group of 3 jobs, during study 'group', job d128: ")
            assert "TIMEOUT" in late and "simulate_cells:runtime=" in late
            assert "Log: results/logs/simulate_cells/group/d128.log, " in late


def test_a_forgotten_success_is_known_without_accounting_or_flock(bare, tmp_path):
    (tmp_path / "hold").touch()
    env = without_flock(tmp_path, 524)
    with bare.knnexp(tmp_path, {"own": OWN}, "--retries=0", env=env) as run:
        run.wait_until((tmp_path / "holding128").exists)
        second = subprocess.run(
            run.process.args, cwd=tmp_path, env=bare.env | env, capture_output=True, text=True
        )
        assert "Another run is using results" in second.stderr
        run.signal(signal.SIGSTOP)
        (tmp_path / "hold").unlink()
        run.wait_until(lambda: not bare.queue(tmp_path))
        run.signal(signal.SIGCONT)
        run.succeeds()
    assert len(run.calls("sbatch")) == 1


def test_a_job_that_outlives_a_killed_run_is_not_redone(bare, tmp_path):
    local = [sys.executable, "-m", "knnexp", "run", "a.yaml", "results/jobs/own/d128.json"]
    (tmp_path / "own.py").write_text(PROBLEM)
    (tmp_path / "a.yaml").write_text(yaml.safe_dump({"studies": {"own": OWN | {"n": 10}}}))
    subprocess.run(local, cwd=tmp_path, check=True)
    (tmp_path / "hold").touch()
    with bare.knnexp(tmp_path, {"own": OWN}) as run:
        run.wait_until((tmp_path / "holding128").exists)
    (tmp_path / "hold").unlink()
    while {job["state"] for job in bare.queue(tmp_path)} & {"RUNNING", "COMPLETING"}:
        time.sleep(0.3)
    again = subprocess.run(local, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Nothing to be done" in again.stderr


def test_the_command_for_other_schedulers_in_the_docs(bare, tmp_path):
    page = (ROOT / "docs/cluster.md").read_text()
    command = re.search(r"^snakemake (--executor cluster-generic.*?)^```", page, re.M | re.S)[1]
    (tmp_path / "a.yaml").write_text(yaml.safe_dump({"lectures": False, "studies": {"t": TINY}}))
    flags = [*shlex.split(command.replace("\\\n", "")), "--seconds-between-status-checks=1"]
    with bare.start(tmp_path, [*SNAKEMAKE, "tables", "--configfile", "a.yaml", *flags]) as run:
        run.succeeds()
    assert minutes_asked(run) == [3]


def test_the_recipe_for_a_cluster(bare, tmp_path):
    (command,) = follow_recipe("Run on a cluster", tmp_path)
    with bare.start(tmp_path, [sys.executable, "-m", *command, *PROMPT]) as run:
        run.succeeds()
    assert run.calls("sbatch") and (tmp_path / "results/figures/many_seeds.pdf").exists()


def test_a_storage_plugin_is_refused_at_once(bare, tmp_path):
    flags = ["--default-storage-provider=fs", f"--default-storage-prefix={tmp_path}/store"]
    for more in ([], ["--shared-fs-usage=none"]):
        with bare.knnexp(tmp_path, {"tiny": TINY}, *flags, *more) as run:
            (error,) = run.errors()
        assert "cannot use a storage plugin" in error and error.count("\n") == 1
        assert not run.calls("sbatch") and not (tmp_path / "store").exists()


def test_the_default_lectures_finish_on_a_15_minute_partition(lectures):
    lectures.succeeds()
    assert len(minutes_asked(lectures)) == 2 and max(minutes_asked(lectures)) <= 10
    assert (lectures.folder / "results/report.html").exists()
