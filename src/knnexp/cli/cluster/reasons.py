"""What SLURM's words mean for a job, and what the user can change."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from knnexp.cli.cluster import slurm

# sbatch's refusals that time can cure. The user's own jobs fill the first kind of quota.
OWN_QUOTA = re.compile(r"MaxSubmitJob(PerUser)?Limit")
BUSY = re.compile(
    r"SubmitJob|temporarily unavailable|MaxJobCount limit reached|Unable to create job record"
    r"|Unable to contact slurm controller|Socket timed out|Zero Bytes were transmitted or received"
    r"|in standby mode|[Rr]ate limit exceeded"
)
# Why a job is pending. These say only that its turn has not come.
ITS_TURN = re.compile(r"None|Priority|Resources|BeginTime|Prolog|Cleaning|Nodes required.*")
# And these that no turn would do. Some others only sound so: PartitionNodeLimit can mean drained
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
# The first that matches sbatch's words or a pending job's reason.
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


class Request(NamedTuple):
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


def can_never_start(request: Request, status: slurm.Status) -> bool:
    """Of a pending job. In doubt it can."""
    if "," in status.partition:  # The reason is that of just one of them.
        limit = status.reason == "PartitionTimeLimit" and slurm.most_minutes(status.partition)
        return bool(limit and (request.minutes or 0) > limit)
    # These two also hold back a job that would fit once the user's others have ended.
    for reason, resource, asked in (
        ("QOSMaxCpuPerUserLimit", "cpu", request.cpus),
        ("QOSMaxMemoryPerUser", "mem", request.mem_mb),
    ):
        if status.reason == reason:
            most = slurm.most_for_a_user(status, resource)
            return most is not None and (asked or 0) > most
    return bool(_NEVER.fullmatch(status.reason))


def other_cluster(resources: Any) -> list[str]:
    """Why a job with these resources must not be submitted. Empty if it may be."""
    keys = [key for key in ("cluster", "clusters", "slurm_cluster") if resources.get(key)]
    if re.search(r"(?<![\w-])(-M|--clusters?(?![\w-]))", str(resources.get("slurm_extra"))):
        keys.append("slurm_extra")
    return [f"the resource `{key}` {slurm.ONLY_FOR_SBATCH}" for key in keys[:1]]


def refused(request: Request, words: str) -> list[str]:
    """Without the request unless it is at fault, so that one mistake reads the same for all."""
    if advice := request.advice(words, _LIMITS):
        return [f"SLURM refused a request for {request}.", *words.splitlines(), *advice]
    return ["the submission failed.", *words.splitlines(), *request.advice(words, _NAMES)]


def never_starts(request: Request, status: slurm.Status) -> list[str]:
    lines = [
        f"SLURM would never start a request for {request} in partition {status.partition} "
        f"({status.reason}), so it was cancelled."
    ]
    if status.reason == "PartitionTimeLimit" and (limit := slurm.most_minutes(status.partition)):
        lines.append(f"The limit there is {limit:,} min.")
    return lines + (request.advice(status.reason, _LIMITS | _NAMES) or [f"{_ELSEWHERE}."])


def true_state(state: str, log: Path) -> str:
    """Of a job that has failed."""
    said = log.read_text("utf-8", "replace") if log.is_file() else ""
    return next((name for name, sign in _STATES_IN_A_LOG.items() if re.search(sign, said)), state)


def ended(request: Request, number: str, state: str) -> list[str]:
    """With no `state`, SLURM has forgotten the job."""
    how = f"ended as {state}" if state else "left the queue without its results"
    return [f"SLURM job {number} {how}. It had {request}.", *request.advice(state, _STATES)]
