"""The lines that close a failed run: which job, why, and where its log is."""

import shutil
from collections.abc import Mapping, Sequence
from logging import LogRecord
from pathlib import Path
from typing import Any, NamedTuple

from knnexp.cli.job import FAILED, STOPPED, job_title

from knnexp.grid.axes import grid_name
from knnexp.runs.plan import Plan
from knnexp.runs.seals import is_sealed

MOST_SHOWN = 4
CARRY_ON = "Finished jobs are kept: the same command carries on from here."


def _is_written(file: str, since: float = 0) -> bool:
    return (
        Path(file).is_file()
        and (state := Path(file).stat()).st_size > 0
        and state.st_mtime >= since
    )


class Job(NamedTuple):
    rule: str
    wildcards: dict[str, str]
    files: list[str]
    seal: str
    log: str
    recipe: dict[str, Any]

    def is_sealed(self) -> bool:
        return is_sealed(self.seal, self.files, self.recipe)

    def was_sealed_since(self, time: float) -> bool:
        return _is_written(self.seal, time)

    def said_since(self, time: float) -> str:
        return Path(self.log).read_text("utf-8", "replace") if _is_written(self.log, time) else ""

    def own_words(self, since: float) -> str:
        """What it said of a failure. A job that was killed had no time to."""
        _, found, words = self.said_since(since).rpartition(f" {FAILED}")
        return words.strip() if found else ""


class Failures:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # By a job's log: what a cluster's scheduler said of it, and the logs that it named.
        self.remarks: dict[str, tuple[str, list[str]]] = {}

    def listen(self, record: LogRecord) -> None:
        fields = vars(record)
        if fields.get("event") in ("job_error", "group_error"):
            for error in fields.get("job_error_info", [fields]):
                log, *others = [*error["log"][:1], *fields.get("aux_logs", [])] or [""]
                if error["rule_msg"] or others or log not in self.remarks:
                    self.remarks[log] = (error["rule_msg"] or "", others)

    def explain(self, jobs: Mapping[str, Job], since: float, run_logs: Sequence[str]) -> str:
        """`jobs` are by their logs. With no failed one, the run was stopped from outside."""
        failed = [jobs[log] for log in self.remarks if log in jobs and not jobs[log].is_sealed()]
        failed = [job for job in failed if STOPPED not in job.said_since(since)]
        if not failed:
            return f"Error: the run was stopped. {CARRY_ON}"
        # When one job of a group fails, all of them count as failed. The culprit comes first.
        failed.sort(key=lambda job: (not job.own_words(since), job.log))
        lines = [self._explain_one(job, since, run_logs) for job in failed[:MOST_SHOWN]]
        results = self.plan.paths.root
        if len(failed) > MOST_SHOWN:
            folder = Path(self.plan.paths.log("*")).parent
            lines.append(f"Error: {len(failed) - MOST_SHOWN} more did not finish. See {folder}.")
        if shutil.disk_usage(results).free < 1e6:
            lines.append(f"Error: the disk that holds {results} is full. Free some space.")
        return "\n".join([*lines, CARRY_ON])

    def _explain_one(self, job: Job, since: float, run_logs: Sequence[str]) -> str:
        if words := job.own_words(since):
            return f"Error: {words}\n  Log: {job.log}"
        remark, logs = self.remarks[job.log]
        if _is_written(job.log, since):
            cause = "it was killed, perhaps for want of memory or time."
            logs = [job.log, *logs]
        else:
            cause = "it was killed or failed before it could start its own log."
        title = job_title(job.rule, job.wildcards)
        if part := job.wildcards.get("job"):
            title += f": at {grid_name(self.plan.jobs[job.wildcards['study']][part].grid())}"
        because = " ".join(f"{cause} {remark}".split())
        logs = [log for log in logs if _is_written(log)] or list(run_logs)
        return f"Error: {title}: {because}\n  Log: {', '.join(logs)}"
