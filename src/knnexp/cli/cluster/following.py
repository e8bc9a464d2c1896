"""Follow each SLURM job to its end, in place of the executor plugin.

The plugin waits for ever for a job that cannot start, that the queue has forgotten or that
accounting calls "CANCELLED by 1000", and loses all its jobs when SLURM does not answer.
"""

import logging
import shlex
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from snakemake_interface_executor_plugins.executors import base  # type: ignore[import-untyped]

from knnexp.cli.cluster import reasons, slurm
from knnexp.cli.cluster.quota import WaitingRoom
from knnexp.cli.snakemake_internals import Internals, members, sbatch_words, slurm_log

_FINAL = {"COMPLETED", "BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "TIMEOUT"}
_ENDED = _FINAL | {"NODE_FAIL", "PREEMPTED"}  # After these two SLURM may queue the job again.
# While nothing happens, up to this many seconds are added between questions.
MOST_REST = 100


def _request(job: Any) -> reasons.Request:
    rules = sorted({member.name for member in members(job)})
    return reasons.Request(rules, job.threads, *map(job.resources.get, ("mem_mb", "runtime")))


class Follower:
    """Its methods with Snakemake's names stand in for the executor's."""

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
        """sbatch knows the user's default, and whether a name is right."""
        account = job.resources.get("slurm_account")
        yield f" -A {shlex.quote(str(account))}" if account else ""

    def run_job(self, job: Any) -> None:
        self.last_news = time.monotonic()
        if job in self.hopeless:
            self._fail(*self.hopeless[job])
        elif refusal := reasons.other_cluster(job.resources):
            self._give_up(base.SubmittedJobInfo(job), refusal)
        else:
            self.room.submit(job)

    def _submit(self, job: Any) -> None:
        if self.is_stopped:
            return
        try:
            self._run_job(job)
        except Exception as error:  # For a group the plugin's own handler fails, unheard.
            self.report_job_error(base.SubmittedJobInfo(job), str(error.__context__ or error))
        if self.is_stopped:  # While sbatch was at work.
            self.cancel_jobs([])

    def cancel_jobs(self, _active: list[Any]) -> None:
        """The plugin would cancel by number alone, and only the jobs that are not being checked."""
        self.is_stopped, run = True, self.settings.run
        if not slurm.cancel(run):
            self._note(f"The jobs may not have been cancelled. Try `scancel --name={run}`.")

    def report_job_error(self, submitted: Any, msg: str) -> None:
        """The plugin calls it only when a submission fails."""
        words = sbatch_words(msg)
        if self.room.takes_back(submitted.job, words):
            self._note(f"SLURM takes no more jobs for now, so they wait ({words.splitlines()[0]}).")
        else:
            self._give_up(submitted, reasons.refused(_request(submitted.job), words))

    async def check_active_jobs(self, active: list[Any]) -> AsyncIterator[Any]:
        """Yields those that go on."""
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
            self.fates[job] = state = reasons.true_state(status.state, log)
            self._fail(submitted, reasons.ended(_request(job), number, state), str(log))
        return False

    def _may_start(self, submitted: Any, status: slurm.Status) -> bool:
        request = _request(submitted.job)
        if reasons.can_never_start(request, status):
            slurm.cancel(self.settings.run, submitted.external_jobid)
            self._give_up(submitted, reasons.never_starts(request, status))
            return False
        if not reasons.ITS_TURN.fullmatch(status.reason):
            self._note(f"SLURM holds jobs back ({status.reason}). The run waits for them.")
        return True

    def _give_up(self, submitted: Any, lines: list[str]) -> None:
        """Further attempts ask for more, so they are not submitted."""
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
