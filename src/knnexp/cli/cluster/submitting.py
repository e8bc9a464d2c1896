"""What the workflow adds to any executor that submits jobs."""

from collections.abc import Sequence
from typing import Any

from knnexp.cli.failures import Failures, Remark
from knnexp.cli.snakemake_internals import Internals, logs_of, members, set_minutes
from knnexp.runs.plan import Plan
from knnexp.runs.resources import Work, group_minutes


class Submitter:
    """It gives a group the time that it needs, and keeps what the scheduler says of a failure."""

    def __init__(self, internals: Internals, plan: Plan, failures: Failures) -> None:
        self.internals, self.plan, self.failures = internals, plan, failures
        self._run_job = internals.replace_in_executor("run_job", self.run_job)
        self._report = internals.replace_in_executor("report_job_error", self.report_job_error)

    def run_job(self, job: Any) -> None:
        self.failures.forget(logs_of(job))
        # With --groups, a user may have grouped others.
        if job.is_group() and all(self._work(member).is_tiny for member in members(job)):
            set_minutes(job, self._minutes(job))
        self._run_job(job)

    def _work(self, job: Any) -> Work:
        return self.plan.work(job.wildcards.study, job.name, job.wildcards.get("job"))

    def _minutes(self, group: Any) -> int:
        """Snakemake would add up the members' limits, each with its own room for a slow start."""
        given, seconds = [], []
        for job in members(group):
            if self.internals.is_set_by_user(job.name, "runtime"):
                given.append(job.resources.runtime)
            else:
                seconds.append(self._work(job).wall_seconds(job.threads))
        return max([*given, group_minutes(seconds, group.attempt)] if seconds else given)

    def report_job_error(
        self, submitted: Any, msg: str | None = None, aux_logs: Sequence[str] = (), **others: Any
    ) -> None:
        """Snakemake drops `msg` when the job is a group."""
        job = submitted.job
        remark = Remark(msg.strip(), tuple(aux_logs)) if msg else Remark(submission=job.jobid)
        self.failures.remarks |= dict.fromkeys(logs_of(job), remark)
        self._report(submitted, msg=msg, aux_logs=[*aux_logs], **others)
