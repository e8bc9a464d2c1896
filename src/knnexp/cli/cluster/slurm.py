"""Questions to SLURM's own commands."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from knnexp.basics.errors import KnnexpError

# A user's defaults for these commands could hide jobs from us.
_FILTERS = ("SQUEUE_", "SACCT_", "SCANCEL_", "SINFO_")
ONLY_FOR_SBATCH = (
    "chooses a cluster for sbatch alone, so the run could not follow or cancel its jobs. "
    "Remove it, and name the cluster with `export SLURM_CLUSTERS=NAME`."
)


class Status(NamedTuple):
    state: str
    reason: str = ""
    partition: str = ""
    qos: str = ""


def require_commands() -> None:
    for command in ("sbatch", "squeue", "scancel"):
        if not shutil.which(command):
            raise KnnexpError(
                f"SLURM's {command} is not on the PATH. Work on a cluster's login node, "
                "or leave out --profile to run here."
            )


def require_one_cluster() -> None:
    """Of the ways to choose a cluster, only SLURM_CLUSTERS reaches squeue and scancel too."""
    followed = os.getenv("SLURM_CLUSTERS", "")
    if "," in followed or followed.lower() == "all":
        raise KnnexpError(
            f"SLURM_CLUSTERS is {followed!r}, but a run can follow its jobs on only one cluster. "
            "Set it to the name of one."
        )
    if os.getenv("SBATCH_CLUSTERS", followed) != followed:
        raise KnnexpError(f"SBATCH_CLUSTERS {ONLY_FOR_SBATCH}")


def _ask(*command: str) -> list[str] | None:
    """The lines of the answer. None if the site lacks that service, or it is down for now."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_FILTERS)}
    try:
        done = subprocess.run(
            command, env=env, capture_output=True, errors="replace", timeout=60, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    # With SLURM_CLUSTERS, some releases print this heading in spite of --noheader.
    return [line for line in done.stdout.splitlines() if not line.startswith("CLUSTER: ")]


def _my_queue(*options: str) -> list[str] | None:
    return _ask("squeue", "--noheader", "--all", f"--user={os.getuid()}", *options)


def in_queue(run: str) -> dict[str, Status] | None:
    """By job number. The queue forgets a job MinJobAge seconds after its end."""
    lines = _my_queue(f"--name={run}", "--states=all", "--array", "--format=%i|%T|%r|%P|%q")
    if lines is None:
        return None
    rows = (line.split("|") for line in lines)
    return {row[0]: Status(*row[1:]) for row in rows if len(row) == 5}


def in_accounting(run: str, numbers: Iterable[str]) -> dict[str, Status]:
    """By job number. It may lag behind the queue."""
    options = ["--allocations", "--allclusters", "--noheader", "--parsable2"]
    jobs = [f"--name={run}", f"--jobs={','.join(numbers)}"]
    lines = _ask("sacct", *options, *jobs, "--format=JobID,State") or []
    # A state may go on, as in "CANCELLED by 1000".
    found = (re.match(r"(\w+)\|(\w+)", line) for line in lines)
    return {row[1]: Status(row[2]) for row in found if row}


def has_jobs() -> bool:
    """Whether the user has any that wait or run, from this run or not."""
    return bool(_my_queue("--format=%i"))


def cancel(run: str, *numbers: str) -> bool:
    """All of the run's jobs, or just these. By its name, no other job can be hit. True if done."""
    return _ask("scancel", f"--user={os.getuid()}", f"--name={run}", *numbers) is not None


def most_minutes(partitions: str) -> float | None:
    """The longest that any of these allows. None if one has no limit, or it is not known."""
    limits = []
    for line in _ask("sinfo", "--noheader", f"--partition={partitions}", "--format=%l") or []:
        if not (time := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", line.strip())):
            return None
        days, hours, minutes = map(int, time.groups("0"))
        limits.append((24 * days + hours) * 60 + minutes)
    return max(limits, default=None)


def most_for_a_user(status: Status, resource: str) -> float | None:
    """The `cpu`, or `mem` in MB, that all of a user's jobs may hold, by the job's laxest QOS."""
    partition = " ".join(_ask("scontrol", "show", "partition", status.partition) or [])
    names = ",".join([status.qos, *re.findall(r"\bQoS=(\S+)", partition)])
    limits = " ".join(_ask("sacctmgr", "-nP", "show", "qos", names, "format=MaxTRESPU") or [])
    found = re.findall(rf"\b{resource}=([\d.]+)([MGTP]?)", limits)
    return max((float(size) * 1024 ** "MGTP".index(unit) for size, unit in found), default=None)
