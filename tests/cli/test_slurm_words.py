"""SLURM's words that the test cluster cannot be made to say. tests/cluster has the rest."""

import pytest

from knnexp.cli import slurm
from knnexp.cli.slurm import Status

REQUEST = slurm.Allocation(["score_dataset", "simulate_cells"], 2, 900, 20)


@pytest.mark.parametrize(
    ("reason", "advice"),
    [
        ("AssocMaxWallDurationPerJobLimit", "score_dataset:runtime=MINUTES simulate_cells:runtime"),
        ("QOSMaxCpuMinutesPerJobLimit", "runtime=MINUTES"),
        ("QOSMaxCpuPerNode", "--cores N"),
        ("AssocMaxMemPerJob", "mem_mb=MB"),
        ("QOSMinGRES", "another QOS with --slurm-qos."),
        ("AccountNotAllowed", "SBATCH_ACCOUNT"),
    ],
)
def test_limits_on_one_job(reason, advice):
    status = Status("PENDING", reason, "compute", "normal")
    assert slurm.can_never_start(REQUEST, status)
    assert advice in slurm.never_starts(REQUEST, status)[-1]
    assert not slurm.can_never_start(REQUEST, status._replace(partition="compute,long"))


@pytest.mark.parametrize(
    "reason",
    [
        "Priority",
        "QOSMaxJobsPerUserLimit",
        "QOSGrpCpuLimit",
        "AssocMaxJobsLimit",
        "MaxCpuPerAccount",
        "PartitionDown",
        "PartitionNodeLimit",
        "InvalidAccount",
        "JobHeldAdmin",
        "ReqNodeNotAvail, Reserved for maintenance",
    ],
)
def test_a_job_that_may_yet_start_is_left(reason):
    assert not slurm.can_never_start(REQUEST, Status("PENDING", reason, "compute", "normal"))


@pytest.mark.parametrize(
    ("said", "state"),
    [
        ("slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.0.", "OUT_OF_MEMORY"),
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=7.0.", "OUT_OF_MEMORY"),
        ("srun: error: n1: task 0: Exited with exit code 1", "FAILED"),
    ],
)
def test_a_step_killed_by_its_cgroup(tmp_path, said, state):
    (tmp_path / "7.log").write_text(said)
    assert slurm.true_state("FAILED", tmp_path / "7.log") == state
