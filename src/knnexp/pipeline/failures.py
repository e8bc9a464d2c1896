"""The lines that close a failed run: which job, why, and where its log is."""

import shutil
from collections.abc import Mapping, Sequence
from logging import LogRecord
from pathlib import Path
from typing import Protocol

from knnexp.pipeline.job import FAILED

from knnexp.pipeline.plan import Plan

MOST_SHOWN = 4
CARRY_ON = "Finished jobs are kept: the same command carries on from here."


class Job(Protocol):
    jobid: int
    name: str
    wildcards_dict: Mapping[str, str]
    log: Sequence[str]


def _listed(values: Sequence[object]) -> str:
    shown = values if len(values) <= 6 else [*values[:2], "...", values[-1]]
    return ",".join(map(str, shown))


def _is_written(log: str) -> bool:
    return Path(log).is_file() and Path(log).stat().st_size > 0


def _own_words(job: Job) -> str:
    """What `pipeline.job` wrote to the log. A job that was killed had no time to."""
    log = Path(job.log[0])
    text = log.read_text("utf-8", errors="replace") if log.is_file() else ""
    _, found, words = text.rpartition(f" {FAILED}")
    return words.strip() if found else ""


class Failures:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # For each job, what a cluster's scheduler said of it, and the logs that it named.
        self.remarks: dict[int, tuple[str, list[str]]] = {}

    def listen(self, record: LogRecord) -> bool:
        """A filter for the workflow's logger, which lets every record pass."""
        fields = vars(record)
        for error in fields.get("job_error_info", [fields]):
            if "rule_msg" in error and "jobid" in error and "log" in error:
                logs = [*error["log"][1:], *fields.get("aux_logs", [])]
                self.remarks[error["jobid"]] = (error["rule_msg"] or "", logs)
        return True

    def explain(self, jobs: Sequence[Job], run_logs: Sequence[str]) -> str:
        """With no failed job, the run was stopped from outside."""
        if not jobs:
            return f"Error: the run was stopped. {CARRY_ON}"
        # When one job of a group fails, all of them count as failed. The culprit comes first.
        jobs = sorted(jobs, key=lambda job: (not _own_words(job), str(job.log[0])))
        lines = [self._explain_one(job, run_logs) for job in jobs[:MOST_SHOWN]]
        if len(jobs) > MOST_SHOWN:
            folder = Path(self.plan.results, "logs")
            lines.append(f"Error: {len(jobs) - MOST_SHOWN} more did not finish. See {folder}.")
        if shutil.disk_usage(self.plan.results).free < 1e6:
            lines.append(
                f"Error: the disk that holds {self.plan.results} is full. Free some space."
            )
        return "\n".join([*lines, CARRY_ON])

    def _explain_one(self, job: Job, run_logs: Sequence[str]) -> str:
        if words := _own_words(job):
            return f"Error: {words}\n  Log: {job.log[0]}"
        remark, logs = self.remarks.get(job.jobid, ("", []))
        if _is_written(job.log[0]):
            cause = "it was killed, perhaps for want of memory or time."
            logs = [job.log[0], *logs]
        else:
            cause = "it was killed or failed before it could start its own log."
        because = " ".join(f"{cause} {remark}".split())
        logs = [log for log in logs if _is_written(log)] or list(run_logs)
        return f"Error: {self._title(job)}: {because}\n  Log: {', '.join(logs)}"

    def _title(self, job: Job) -> str:
        wildcards = job.wildcards_dict
        name = wildcards.get("study") or wildcards.get("dataset")
        if name is None:
            return " ".join([job.name, *map(repr, wildcards.values())])
        if "job" not in wildcards:
            return f"study {name!r}, {job.name}"
        grid = self.plan.jobs[name][wildcards["job"]].grid()
        cell = ", ".join(f"{axis}={_listed(values)}" for axis, values in grid.items())
        return f"study {name!r}, job {wildcards['job']}: at {cell}"
