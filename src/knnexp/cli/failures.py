"""The lines that close a failed run: which job, why, and where its log is."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from logging import LogRecord
from pathlib import Path
from typing import Any, NamedTuple

from knnexp.cli.job import FAILED, STOPPED, job_title

from knnexp.runs.plan import Plan
from knnexp.runs.seals import is_sealed
from knnexp.study.axes import grid_name

MOST_SHOWN = 4
CARRY_ON = "Finished jobs are kept: the same command carries on from here."


def _is_written(file: str, since: float = 0) -> bool:
    return (
        Path(file).is_file()
        and (state := Path(file).stat()).st_size > 0
        and state.st_mtime >= since
    )


class PlannedJob(NamedTuple):
    """One of Snakemake's jobs. `rule` is the name in our rule files, even if a user renames it."""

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

    def was_cut_short_since(self, time: float) -> bool:
        said = self.said_since(time)
        return bool(said) and not said.endswith(" Done\n")

    def own_words(self, since: float) -> str:
        """The cause of failure in its log. A job that was killed has written none."""
        _, found, words = self.said_since(since).rpartition(f" {FAILED}")
        return words.strip() if found else ""


class Remark(NamedTuple):
    """What a cluster's scheduler said of a failure, and the logs that it named.

    If it said nothing, `submission` still tells which jobs were submitted together.
    """

    words: str = ""
    logs: tuple[str, ...] = ()
    submission: str | int | None = None


class Failures:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # Keyed by the log of each job that has failed. A job that ran locally has None.
        self.remarks: dict[str, Remark | None] = {}

    def forget(self, logs: Iterable[str]) -> None:
        """Forget the failures of jobs that are being tried again."""
        for log in logs:
            self.remarks.pop(log, None)

    def listen(self, record: LogRecord) -> None:
        fields = vars(record)
        if fields.get("event") == "job_error":
            for log in fields["log"][:1]:
                self.remarks.setdefault(log, None)

    def explain(self, jobs: Mapping[str, PlannedJob], since: float, run_logs: Sequence[str]) -> str:
        """Why these jobs failed, or an empty text if none did. `jobs` are keyed by their logs."""
        failed = [jobs[log] for log in self.remarks if log in jobs and not jobs[log].is_sealed()]
        failed = [job for job in failed if STOPPED not in job.said_since(since)]
        if not failed:
            return ""
        errors = [
            error
            for together in self._by_cause(failed)
            for error in self._errors(together, since, run_logs)
        ]
        lines = errors[:MOST_SHOWN]
        results = self.plan.paths.root
        if len(errors) > MOST_SHOWN:
            logs = ", ".join([str(Path(self.plan.paths.log("*")).parent), *run_logs])
            lines.append(f"Error: {len(errors) - MOST_SHOWN} more failures. See {logs}.")
        if shutil.disk_usage(results).free < 1e6:
            lines.append(f"Error: the disk that holds {results} is full. Free some space.")
        return "\n".join([*lines, CARRY_ON])

    def _by_cause(self, failed: list[PlannedJob]) -> Iterable[list[PlannedJob]]:
        """The jobs of a group fail together. So do all that were refused in the same words."""
        causes: dict[Remark | str, list[PlannedJob]] = {}
        for job in sorted(failed, key=lambda job: job.log):
            causes.setdefault(self.remarks[job.log] or job.log, []).append(job)
        return causes.values()

    def _errors(self, jobs: list[PlannedJob], since: float, run_logs: Sequence[str]) -> list[str]:
        if culprits := [job for job in jobs if job.own_words(since)]:
            return [f"Error: {job.own_words(since)}\n  Log: {job.log}" for job in culprits]
        remark = self.remarks[jobs[0].log] or Remark()
        cut_short = [job for job in jobs if job.was_cut_short_since(since)]
        if len(jobs) == 1:
            title = self._title(jobs[0])
        elif len(cut_short) == 1:
            title = f"a group of {len(jobs)} jobs, during {self._title(cut_short[0])}"
        else:
            title = f"a group of {len(jobs)} jobs" if remark.submission else f"{len(jobs)} jobs"
        if remark.words:
            cause = remark.words
        elif cut_short:
            cause = "it was killed, perhaps for want of memory or time."
        else:
            cause = "it was killed or failed before it could start its own log."
        logs = [*(job.log for job in cut_short[:1]), *filter(_is_written, remark.logs)]
        return [f"Error: {title}: {cause}\n  Log: {', '.join(logs or run_logs)}"]

    def _title(self, job: PlannedJob) -> str:
        title = job_title(job.rule, job.wildcards)
        if part := job.wildcards.get("job"):
            title += f": at {grid_name(self.plan.jobs[job.wildcards['study']][part].part.grid())}"
        return title
