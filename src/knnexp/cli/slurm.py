"""Questions to SLURM's commands, what its answers mean, and what the user can change."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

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
    except OSError, subprocess.SubprocessError:
        return None
    # With SLURM_CLUSTERS, some releases print this heading in spite of --noheader.
    return [line for line in done.stdout.splitlines() if not line.startswith("CLUSTER: ")]


def _my_queue(*options: str) -> list[str] | None:
    return _ask("squeue", "--noheader", "--all", f"--user={os.getuid()}", *options)


def in_queue(run: str) -> dict[str, Status] | None:
    """Each job's status by its number. The queue forgets a job MinJobAge seconds after its end."""
    lines = _my_queue(f"--name={run}", "--states=all", "--array", "--format=%i|%T|%r|%P|%q")
    if lines is None:
        return None
    rows = (line.split("|") for line in lines)
    return {row[0]: Status(*row[1:]) for row in rows if len(row) == 5}


def in_accounting(run: str, numbers: Iterable[str]) -> dict[str, Status]:
    """Each job's status by its number, from the accounting, which may lag behind the queue."""
    options = ["--allocations", "--allclusters", "--noheader", "--parsable2"]
    jobs = [f"--name={run}", f"--jobs={','.join(numbers)}"]
    lines = _ask("sacct", *options, *jobs, "--format=JobID,State") or []
    # A state may go on, as in "CANCELLED by 1000".
    found = (re.match(r"(\w+)\|(\w+)", line) for line in lines)
    return {row[1]: Status(row[2]) for row in found if row}


def has_jobs() -> bool:
    """Whether the user has any job that waits or runs, from this run or another."""
    return bool(_my_queue("--format=%i"))


def cancel(run: str, *numbers: str) -> bool:
    """Cancel these jobs, or all of the run's, and say if it worked. No other run's can be hit."""
    return _ask("scancel", f"--user={os.getuid()}", f"--name={run}", *numbers) is not None


def most_minutes(partitions: str) -> float | None:
    """The longest time limit of these partitions. None if one has no limit, or it is not known."""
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


# sbatch's refusals that time can cure. The user's own jobs fill the first kind of quota.
OWN_QUOTA = re.compile(r"MaxSubmitJob(PerUser)?Limit")
BUSY = re.compile(
    r"SubmitJob|temporarily unavailable|MaxJobCount limit reached|Unable to create job record"
    r"|Unable to contact slurm controller|Socket timed out|Zero Bytes were transmitted or received"
    r"|in standby mode|[Rr]ate limit exceeded"
)
# Why a job is pending. These say only that its turn has not come.
ITS_TURN = re.compile(r"None|Priority|Resources|BeginTime|Prolog|Cleaning|Nodes required.*")
# These say that it can never start. Some others only sound so: PartitionNodeLimit can mean drained
# nodes, and a site without accounting shows InvalidAccount for jobs that then run.
_NEVER = re.compile(
    r"Partition(TimeLimit|Config|M..Nodes)|BadConstraints|MaxMemPerLimit|InvalidQOS"
    r"|(QOS|Account)NotAllowed|(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?|QOSMin\w+"
)
# A step that runs out of memory leaves its job merely FAILED, and the queue may forget any state.
_STATES_IN_A_LOG = {
    "OUT_OF_MEMORY": r"oom[-_]kill|Out Of Memory|Exceeded job memory limit",
    "TIMEOUT": r"CANCELLED AT \S+ DUE TO TIME LIMIT",
}
_ELSEWHERE = "Choose another partition with SBATCH_PARTITION, or another QOS with --slurm-qos"
_LESS = _ELSEWHERE + ", or ask for less with "
# Advice, by a pattern in sbatch's words or a pending job's reason. The first match counts.
_LIMITS = {
    r"QOSMin": _ELSEWHERE + ".",
    r"Time ?Limit|Wall|MinutesPerJob|time limit is invalid": _LESS + "{minutes}.",
    r"Mem": _LESS + "{memory}.",
    r"Cpu|CPU|More processors": _LESS + "--cores N.",
    r"PartitionConfig|BadConstraints|node configuration": _LESS + "--cores N or {memory}.",
}
_NAMES = {
    r"(?i)invalid account|AccountNotAllowed": "Check SBATCH_ACCOUNT and SBATCH_PARTITION.",
    r"(?i)invalid partition|No partition": "Check SBATCH_PARTITION: `sinfo -s` lists the choices.",
    r"(?i)invalid ?qos|QOSNotAllowed": "Check --slurm-qos.",
    r"SubmitJob": "None of your jobs is in the queue, so waiting has not helped. Ask the site.",
}
_STATES = {
    "TIMEOUT": "Ask for more with {minutes}.",
    "OUT_OF_MEMORY": "Ask for more with {memory}.",
}


class Allocation(NamedTuple):
    """What one submission asked for. A user's own profile may leave some of it to SLURM."""

    rules: list[str]
    cpus: int
    mem_mb: int | None
    minutes: int | None

    def __str__(self) -> str:
        sizes = {
            "CPU" if self.cpus == 1 else "CPUs": self.cpus,
            "MB": self.mem_mb,
            "min": self.minutes,
        }
        return ", ".join(f"{size:,} {unit}" for unit, size in sizes.items() if size)

    def advice(self, words: str, choices: dict[str, str]) -> list[str]:
        def flag(setting: str) -> str:
            return " ".join(["--set-resources", *(f"{rule}:{setting}" for rule in self.rules)])

        flags = {"minutes": flag("runtime=MINUTES"), "memory": flag("mem_mb=MB")}
        fitting = [text for sign, text in choices.items() if re.search(sign, words)]
        return [text.format(**flags) for text in fitting[:1]]


def can_never_start(request: Allocation, status: Status) -> bool:
    """Whether a pending job is past a limit that waiting cannot cure. In doubt, it is not."""
    if "," in status.partition:  # The reason is that of just one of them.
        limit = status.reason == "PartitionTimeLimit" and most_minutes(status.partition)
        return bool(limit and (request.minutes or 0) > limit)
    # These two also hold back a job that would fit once the user's others have ended.
    for reason, resource, asked in (
        ("QOSMaxCpuPerUserLimit", "cpu", request.cpus),
        ("QOSMaxMemoryPerUser", "mem", request.mem_mb),
    ):
        if status.reason == reason:
            most = most_for_a_user(status, resource)
            return most is not None and (asked or 0) > most
    return bool(_NEVER.fullmatch(status.reason))


def other_cluster(resources: Any) -> list[str]:
    """Why a job with these resources must not be submitted. Empty if it may be."""
    keys = [key for key in ("cluster", "clusters", "slurm_cluster") if resources.get(key)]
    if re.search(r"(?<![\w-])(-M|--clusters?(?![\w-]))", str(resources.get("slurm_extra"))):
        keys.append("slurm_extra")
    return [f"the resource `{key}` {ONLY_FOR_SBATCH}" for key in keys[:1]]


def refused(request: Allocation, words: str) -> list[str]:
    """Explain a refusal. Sizes appear only if at fault, so that equal mistakes can be merged."""
    if advice := request.advice(words, _LIMITS):
        return [f"SLURM refused a request for {request}.", *words.splitlines(), *advice]
    return ["the submission failed.", *words.splitlines(), *request.advice(words, _NAMES)]


def never_starts(request: Allocation, status: Status) -> list[str]:
    lines = [
        f"SLURM would never start a request for {request} in partition {status.partition} "
        f"({status.reason}), so it was cancelled."
    ]
    if status.reason == "PartitionTimeLimit" and (limit := most_minutes(status.partition)):
        lines.append(f"The limit there is {limit:,} min.")
    return lines + (request.advice(status.reason, _LIMITS | _NAMES) or [f"{_ELSEWHERE}."])


def true_state(state: str, log: Path) -> str:
    """A failed job's state, corrected by its log if that shows a lack of memory or time."""
    said = log.read_text("utf-8", "replace") if log.is_file() else ""
    return next((name for name, sign in _STATES_IN_A_LOG.items() if re.search(sign, said)), state)


def ended(request: Allocation, number: str, state: str) -> list[str]:
    """Explain how a job ended. An empty `state` means that SLURM has forgotten it."""
    how = f"ended as {state}" if state else "left the queue without its results"
    return [f"SLURM job {number} {how}. It had {request}.", *request.advice(state, _STATES)]
