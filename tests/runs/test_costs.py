"""What jobs ask for, where they run, and that they keep to it. No scheduler is needed."""

import json
import subprocess
import sys
import threading

import numpy as np
import pytest
import yaml
from conftest import ROOT
from snakemake.utils import update_config
from threadpoolctl import threadpool_info

from knnexp.basics.errors import KnnexpError
from knnexp.runs import resources
from knnexp.runs.costs import work_of
from knnexp.runs.plan import Plan
from knnexp.simulations.registry import parse_study
from knnexp.study import runner
from knnexp.study.jobs import Job

RAMP = {"simulation": "knn_error", "problem": "ramp", "sampling": "full"}
# Prints the peak MB of a simulation, and the CPU seconds that other threads than the first spent.
MEASURED = """
import json, re, sys, time
from pathlib import Path
from knnexp.study.jobs import Job
from knnexp.study.runner import simulate
from knnexp.simulations.registry import parse_study
import knnexp.search.fast.engine

before = time.process_time() - time.thread_time()
for settings in json.loads(sys.argv[1]):
    if settings["simulation"] == "dataset":
        import knnexp
        knnexp.run_study(settings, threads=1)
        from knnexp.datasets.description import describe
        ((_, dataset),) = parse_study(settings | {"estimator": "least_squares", "K": 1}).variants
        describe(dataset, dataset.read(1), 1)
    else:
        simulate(Job(parse_study(settings)), 1)
peak = re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]
print(int(peak) / 1000, time.process_time() - time.thread_time() - before)
"""


def asked(study):
    needed = work_of(study)
    return needed.mem_mb(needed.threads)


def jobs_of(*names):
    config = {}
    for name in ("config", "datasets", *names):
        update_config(config, yaml.safe_load((ROOT / "config" / f"{name}.yaml").read_text()))
    plan = Plan(config)
    assert len(plan.lecture_figures) == 19
    return [job.part for jobs in plan.jobs.values() for job in jobs.values()]


def measured(*studies):
    if sys.platform != "linux":
        pytest.skip("reads /proc")
    output = subprocess.check_output([sys.executable, "-c", MEASURED, json.dumps(studies)])
    return tuple(map(float, output.split()))


def test_default_jobs_fit_in_a_gigabyte():
    assert max(map(asked, jobs_of())) <= 1000


def test_the_large_config_merits_a_cluster_and_does_not_flood_it():
    jobs = jobs_of("large")
    assert 500 < len(jobs) < 3000
    assert sum(work_of(job).seconds for job in jobs) > 10 * 3600


@pytest.mark.parametrize("grid", [{"d": 2, "n": 1e7}, {"d": 1000, "n": 1e6}])
def test_large_training_sets_fit_in_two_gigabytes(grid):
    assert asked(parse_study(RAMP | grid)) <= 2000


@pytest.mark.parametrize("grid", [{"d": 32}, {"d": 128}, {"d": 128, "n": 1e7, "trials": 1}])
def test_a_big_job_gets_threads(grid):
    assert work_of(parse_study(RAMP | {"n": 1e5, "trials": 32} | grid)).threads >= 2


@pytest.mark.parametrize(
    ("grid", "size"),
    [({"K": 1e5, "test_points": 1e6}, r"[\d,]+ GB"), ({"d": 1e4, "trials": 1e4}, r"[\d,]+ days")],
)
def test_a_study_that_cannot_fit_is_refused_with_its_size(grid, size):
    with pytest.raises(KnnexpError, match=f"Study 'huge': a job would need {size}"):
        Plan({"studies": {"huge": RAMP | {"d": 2, "n": 1e7} | grid}})


@pytest.mark.slow
def test_the_estimate_covers_the_peak_of_a_job_that_is_mostly_data():
    settings = RAMP | {"d": 2, "n": 1e4, "K": 99, "test_points": 1e5, "trials": 1}
    peak = measured(settings)[0] + resources.SNAKEMAKE_MB
    assert peak <= work_of(parse_study(settings)).mem_mb(1) <= 3 * peak


@pytest.mark.slow
def test_one_thread_means_one_thread_for_kernels_and_blas_too(tmp_path):
    rng = np.random.default_rng(0)
    np.savez(tmp_path / "x.npz", X=rng.random((3000, 400)), y=rng.integers(2, size=3000))
    _, other_threads_seconds = measured(
        RAMP | {"d": 128, "n": 1e5, "trials": 4},
        {"simulation": "epe", "estimator": "least_squares", "d": 400, "n": 4000, "trials": 16},
        {"simulation": "dataset", "data": str(tmp_path / "x.npz"), "d": [10, "all"], "folds": 2},
    )
    # Each of the three would hand over far more. A BLAS spins a little when it is loaded.
    assert other_threads_seconds < 0.3


def test_threads_are_shared_out_and_not_multiplied(monkeypatch):
    monkeypatch.setattr("knnexp.basics.threads.cpu_count", lambda: 64)
    measure, seen = runner._measure, {}

    def watched(study, batch):
        blas = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        seen[threading.get_ident()] = batch.threads * blas
        return measure(study, batch)

    monkeypatch.setattr(runner, "_measure", watched)
    for trials in (1, 2, 3, 20):
        seen.clear()
        runner.simulate(Job(parse_study(RAMP | {"d": 2, "n": 100, "trials": trials})), 5)
        assert 1 <= sum(seen.values()) <= 5


def test_openmp_in_a_users_function_stays_on_one_thread(project):
    (project.folder / "own.py").write_text(
        "import sklearn.neighbors, threadpoolctl\n"
        "def f(x):\n"
        "    teams = [pool['num_threads'] for pool in threadpoolctl.threadpool_info()\n"
        "             if pool['user_api'] == 'openmp']\n"
        "    assert len(x) <= 5 or teams == [1]  # The plan's try-out has five points.\n"
        "    return x[:, 0]\n"
    )
    study = {"simulation": "epe", "target": "own.py:f", "d": 2, "n": 10}
    project.write_config({"studies": {"own": study}})
    project.run("results/jobs/own/d2.json", "--set-threads", "simulate_cells=2")


def test_tiny_jobs_are_grouped_on_a_cluster_alone(project):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    project.write_config({"studies": {"tiny": {"simulation": "cube_edge", "d": "1..100", "n": 10}}})
    assert project.run("-n", "--profile", ROOT / "profiles/slurm").count("Group job tiny") == 3
    assert "Group job" not in project.run("-n")


@pytest.mark.parametrize("jobs", [1, 7, 40])
@pytest.mark.parametrize("seconds", [0.01, 3, 9.99])
def test_a_group_has_room_to_spare_within_30_minutes(jobs, seconds):
    first, second, third = (
        resources.group_minutes([seconds] * jobs, attempt) for attempt in (1, 2, 3)
    )
    assert (
        3 * jobs * (seconds + resources.START_SECONDS)
        < 60 * first
        <= 60 * second
        <= 60 * third
        <= 1800
    )
    assert second == min(30, 2 * first)


def test_a_users_larger_group_may_take_longer():
    assert resources.group_minutes([9.99] * 400, 1) == 300


def test_only_light_steps_are_fit_for_the_login_node(tmp_path):
    np.savez_compressed(tmp_path / "x.npz", X=np.zeros((9000, 9000), bool), y=np.zeros(9000))
    for data, is_light in ((tmp_path / "x.npz", False), ("faces", True), ("digits", True)):
        study = parse_study({"simulation": "dataset", "data": data})
        assert work_of(study, "read_dataset").is_light == is_light
        assert work_of(study, "describe_dataset").is_light == is_light
    grid = RAMP | {"d": 2, "n": "100..1099", "K": "1..99"}
    assert not work_of(parse_study(grid), "tabulate_study").is_light
