"""What the workflow adds to an executor that submits jobs to a cluster.

`Submitter` serves any such executor. On SLURM, `Follower` also follows each job to its end, in
place of the executor plugin. The plugin waits for ever for a job that cannot start, that the queue
has forgotten or that accounting calls "CANCELLED by 1000". It also loses all its jobs when SLURM
does not answer.
"""

import logging
import shlex
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any

from snakemake_interface_executor_plugins.executors import base  # type: ignore[import-untyped]

from knnexp.cli import slurm
from knnexp.cli.failures import Failures, PlannedJob, Remark
from knnexp.cli.snakemake_internals import (
    Internals,
    logs_of,
    members,
    sbatch_words,
    set_minutes,
    slurm_log,
)
from knnexp.runs.plan import Plan
from knnexp.runs.resources import Work, group_minutes


class Submitter:
    """It gives a group the time that it needs, and keeps what the scheduler says of a failure."""

    def __init__(
        self, internals: Internals, plan: Plan, jobs: Mapping[str, PlannedJob], failures: Failures
    ) -> None:
        self.internals, self.plan, self.jobs, self.failures = internals, plan, jobs, failures
        self._run_job = internals.replace_in_executor("run_job", self.run_job)
        self._report = internals.replace_in_executor("report_job_error", self.report_job_error)

    def run_job(self, job: Any) -> None:
        self.failures.forget(logs_of(job))
        # With --groups, a user may have grouped other jobs, also those of their own rules.
        is_ours = all(log in self.jobs for log in logs_of(job))
        if job.is_group() and is_ours and all(self._work(each).is_tiny for each in members(job)):
            set_minutes(job, self._minutes(job))
        self._run_job(job)

    def _work(self, job: Any) -> Work:
        planned = self.jobs[logs_of(job)[0]]
        return self.plan.work(job.wildcards.study, planned.rule, job.wildcards.get("job"))

    def _minutes(self, group: Any) -> int:
        """A group's time limit. Snakemake's sum would count the spare time once for each member."""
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


# How long to keep trying when others have filled a shared quota, or the controller is down.
PATIENCE_SECONDS = 3600


class WaitingRoom:
    """Jobs that sbatch will not take yet. They wait here, and it costs them no attempt."""

    def __init__(self, submit: Callable[[Any], None], seconds_between_tries: float) -> None:
        self._submit, self._interval = submit, seconds_between_tries
        self.jobs: deque[Any] = deque()
        self._refusals = 0
        # Since when jobs have been refused although the user has none in the queue.
        self._in_vain_since: float | None = None

    def submit(self, job: Any) -> None:
        if self.jobs:
            self.jobs.append(job)
        else:
            self._try(job)

    def submit_those_that_fit(self) -> None:
        while self.jobs:
            self._try(job := self.jobs.popleft())
            if self.jobs and self.jobs[0] is job:
                break

    def _try(self, job: Any) -> None:
        before = self._refusals
        self._submit(job)
        if self._refusals == before:
            self._in_vain_since = None

    def takes_back(self, job: Any, words: str) -> bool:
        """Keep a refused job for later, if waiting can help. With a quota of 0 it never does."""
        self._refusals += 1
        if not slurm.BUSY.search(words):
            return False
        now = time.monotonic()
        self._in_vain_since = since = None if slurm.has_jobs() else self._in_vain_since or now
        patience = self._interval if slurm.OWN_QUOTA.search(words) else PATIENCE_SECONDS
        if since and now - since > patience:
            return False
        self.jobs.appendleft(job)
        return True


_FINAL = {"COMPLETED", "BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "TIMEOUT"}
_ENDED = _FINAL | {"NODE_FAIL", "PREEMPTED"}  # After these two SLURM may queue the job again.
# While nothing happens, up to this many seconds are added between questions.
MOST_REST = 100


def _request(job: Any) -> slurm.Allocation:
    rules = sorted({member.name for member in members(job)})
    return slurm.Allocation(rules, job.threads, *map(job.resources.get, ("mem_mb", "runtime")))


class Follower:
    """Follows SLURM's jobs. Its public methods replace the executor's methods of those names."""

    def __init__(
        self, internals: Internals, has_results: Callable[[Any], bool], logger: logging.Logger
    ) -> None:
        slurm.require_commands()
        slurm.require_one_cluster()
        self.executor, self.settings = internals.executor, internals.slurm_settings
        self.has_results, self.logger = has_results, logger
        self.asked = self.last_news = time.monotonic()
        self.is_stopped = False
        self.notes: set[str] = set()
        # By job number: its status at the last question, and since when SLURM has not known it.
        self.earlier: dict[str, slurm.Status] = {}
        self.lost: dict[str, float] = {}
        # By job: how its last attempt ended, and the failure that another would only repeat.
        self.fates: dict[Any, str] = {}
        self.hopeless: dict[Any, tuple[Any, list[str]]] = {}

        replace = internals.replace_in_executor
        self._run_job = replace("run_job", self.run_job)
        self.room = WaitingRoom(self._submit, self.settings.interval)
        self._report = replace("report_job_error", self.report_job_error)
        replace("cancel_jobs", self.cancel_jobs)
        replace("check_active_jobs", self.check_active_jobs)
        replace("get_account_arg", self.get_account_arg)

    def get_account_arg(self, job: Any) -> Iterator[str]:
        """Leave it to sbatch to choose the default account, and to check a given one."""
        account = job.resources.get("slurm_account")
        yield f" -A {shlex.quote(str(account))}" if account else ""

    def run_job(self, job: Any) -> None:
        self.last_news = time.monotonic()
        if job in self.hopeless:
            self._fail(*self.hopeless[job])
        elif refusal := slurm.other_cluster(job.resources):
            self._give_up(base.SubmittedJobInfo(job), refusal)
        else:
            self.room.submit(job)

    def _submit(self, job: Any) -> None:
        if self.is_stopped:
            return
        try:
            self._run_job(job)
        except Exception as error:  # For a group, the plugin's own handler fails silently.
            self.report_job_error(base.SubmittedJobInfo(job), str(error.__context__ or error))
        if self.is_stopped:  # While sbatch was at work.
            self.cancel_jobs([])

    def cancel_jobs(self, _active: list[Any]) -> None:
        """Cancel by the run's name. The plugin goes by numbers, and misses jobs being checked."""
        self.is_stopped, run = True, self.settings.run
        if not slurm.cancel(run):
            self._note(f"The jobs may not have been cancelled. Try `scancel --name={run}`.")

    def report_job_error(self, submitted: Any, msg: str) -> None:
        """The plugin calls it only when a submission fails."""
        words = sbatch_words(msg)
        if self.room.takes_back(submitted.job, words):
            self._note(f"SLURM takes no more jobs for now, so they wait ({words.splitlines()[0]}).")
        else:
            self._give_up(submitted, slurm.refused(_request(submitted.job), words))

    async def check_active_jobs(self, active: list[Any]) -> AsyncIterator[Any]:
        """Report the jobs that have ended, and yield those that still wait or run."""
        self.executor.next_seconds_between_status_checks = 1  # The end of a run waits for it.
        now = time.monotonic()
        rest = self.settings.interval + min(MOST_REST, (now - self.last_news) / 10)
        if now - self.asked >= rest and not self.is_stopped:
            self.asked = now
            active = self._going_on(active) if active else []
            self.room.submit_those_that_fit()
        for submitted in active:
            yield submitted

    def _going_on(self, active: list[Any]) -> list[Any]:
        run, numbers = self.settings.run, [submitted.external_jobid for submitted in active]
        known = slurm.in_accounting(run, numbers) if self.settings.allows_accounting else {}
        if not all(n in known and known[n].state in {*_FINAL, "RUNNING"} for n in numbers):
            queue = slurm.in_queue(run)
            if queue is None:
                return active
            known |= queue
        going_on = [each for each in active if self._goes_on(each, known.get(each.external_jobid))]
        if len(going_on) < len(active):
            self.last_news = time.monotonic()
        self.earlier = known
        return going_on

    def _goes_on(self, submitted: Any, status: slurm.Status | None) -> bool:
        job, number = submitted.job, submitted.external_jobid
        if status is None:  # Its files must tell, once they have had time to reach this node.
            status = slurm.Status("COMPLETED" if self.has_results(job) else "")
            since = self.lost.setdefault(number, time.monotonic())
            if not status.state and time.monotonic() - since < self.settings.latency_wait:
                return True
        elif status.state not in _ENDED:
            # A reason counts when it has been given twice, as some pass at once.
            if status.state == "PENDING" and status.reason and self.earlier.get(number) == status:
                return self._may_start(submitted, status)
            return True

        log = slurm_log(submitted)
        if status.state == "COMPLETED":
            self.executor.report_job_success(submitted)
            if not self.settings.keeps_logs:
                log.unlink(missing_ok=True)
        else:
            self.fates[job] = state = slurm.true_state(status.state, log)
            self._fail(submitted, slurm.ended(_request(job), number, state), str(log))
        return False

    def _may_start(self, submitted: Any, status: slurm.Status) -> bool:
        request = _request(submitted.job)
        if slurm.can_never_start(request, status):
            slurm.cancel(self.settings.run, submitted.external_jobid)
            self._give_up(submitted, slurm.never_starts(request, status))
            return False
        if not slurm.ITS_TURN.fullmatch(status.reason):
            self._note(f"SLURM holds jobs back ({status.reason}). The run waits for them.")
        return True

    def _give_up(self, submitted: Any, lines: list[str]) -> None:
        """Fail the job for good. A retry would ask for even more, so none is submitted."""
        if fate := self.fates.get(submitted.job):
            lines.insert(1, f"That was a retry. The attempt before it ended as {fate}.")
        self.hopeless[submitted.job] = submitted, lines
        self._fail(submitted, lines)

    def _fail(self, submitted: Any, lines: list[str], *logs: str) -> None:
        message = "\n  ".join(lines)
        self.logger.info(message)  # For the run's log, where a group's would be missing.
        self._report(submitted, f"{message}\n", logs)

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.add(text)
            self.logger.warning(f"Note: {text}", extra={"is_note": True})
