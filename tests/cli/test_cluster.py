"""Following jobs on a mock of SLURM, whose commands note how they were called."""

import logging
import os
from types import SimpleNamespace

import pytest

pytest.importorskip("snakemake_executor_plugin_slurm")

from knnexp.basics.errors import KnnexpError
from knnexp.cli import slurm
from knnexp.cli.cluster import Follower
from knnexp.cli.snakemake_internals import SlurmSettings

COMMAND = """#!/bin/sh
echo "$SLURM_CLUSTERS $*" >>"$0.calls"
[ -z "$SLURM_CLUSTERS" ] || echo "CLUSTER: $SLURM_CLUSTERS"
[ -z "$IS_DOWN" ]
"""


class Job:
    name, threads = "simulate_cells", 1

    def __init__(self, **resources):
        self.resources = resources

    def is_group(self):
        return False


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Gives a follower, and by name the calls that reach the plugin's own methods."""
    for name in ("sbatch", "squeue", "scancel"):
        (tmp_path / name).write_text(COMMAND)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    def follow(**variables):
        for name in ("SBATCH_CLUSTERS", "SLURM_CLUSTERS"):
            monkeypatch.delenv(name, raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        calls = {}
        internals = SimpleNamespace(
            executor=None,
            slurm_settings=SlurmSettings("our-run", 1, 1, False, False),
            replace_in_executor=lambda name, _: lambda *given: calls.update({name: given}),
        )
        return Follower(internals, bool, logging.getLogger("test")), calls

    return follow


@pytest.mark.parametrize(
    "variables",
    [
        {"SBATCH_CLUSTERS": "far"},
        {"SBATCH_CLUSTERS": "far", "SLURM_CLUSTERS": "near"},
        {"SLURM_CLUSTERS": "near,far"},
        {"SLURM_CLUSTERS": "all"},
    ],
)
def test_a_cluster_that_cannot_be_followed_is_refused(follow, variables):
    with pytest.raises(KnnexpError, match="SLURM_CLUSTERS"):
        follow(**variables)


@pytest.mark.parametrize(
    ("resources", "is_submitted"),
    [
        ({"clusters": "far"}, False),
        ({"cluster": "far"}, False),
        ({"slurm_cluster": "far"}, False),
        ({"slurm_extra": "'-Mfar'"}, False),
        ({"slurm_extra": "--nice --cluster=far"}, False),
        ({"slurm_extra": "--mail-user=a-M@example.org --cluster-constraint=fast"}, True),
    ],
)
def test_a_job_for_another_cluster_is_not_submitted(follow, resources, is_submitted):
    follower, calls = follow()
    follower.run_job(Job(**resources))
    assert [*calls] == ["run_job" if is_submitted else "report_job_error"]
    assert is_submitted or "export SLURM_CLUSTERS=NAME" in calls["report_job_error"][1]


def test_jobs_are_cancelled_by_name_on_the_chosen_cluster(follow, tmp_path):
    follower, calls = follow(SLURM_CLUSTERS="far", SBATCH_CLUSTERS="far")
    assert not slurm.has_jobs()
    follower.cancel_jobs([SimpleNamespace(external_jobid="7")])
    assert (tmp_path / "scancel.calls").read_text() == f"far --user={os.getuid()} --name=our-run\n"
    assert not calls  # The plugin would cancel number 7, whoever has it.


def test_a_failure_to_cancel_is_told(follow, caplog):
    follow(IS_DOWN="yes")[0].cancel_jobs([])
    assert "scancel --name=our-run" in caplog.text


@pytest.mark.parametrize(
    ("words", "waits"),
    [
        ("Zero Bytes were transmitted or received", True),
        ("Slurm backup controller in standby mode", True),
        ("Controller is in standby mode, try a different controller", True),
        ("Rate limit exceeded. Retry momentarily", True),
        ("MaxJobCount limit reached", True),
        ("Invalid partition name specified", False),
    ],
)
def test_a_temporary_refusal_costs_no_attempt(follow, words, waits):
    (follower, calls), job = follow(), Job()
    follower.report_job_error(SimpleNamespace(job=job), f"sbatch: error: {words}")
    assert ("report_job_error" not in calls) == waits
    follower.room.submit_those_that_fit()
    assert ("run_job" in calls) == waits
