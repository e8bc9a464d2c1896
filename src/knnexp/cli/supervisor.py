"""What the rule files call: the plan, which jobs are due, and the start and end of a run."""

import atexit
import json
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import remove_unfinished, write_file
from knnexp.basics.leftovers import own_prefix, remove_abandoned, tidy_temporary_files
from knnexp.cli.cluster import Follower, Submitter
from knnexp.cli.failures import Failures, PlannedJob
from knnexp.cli.fork_server import start_jobs_warm
from knnexp.cli.snakemake_internals import (
    Internals,
    is_about_min_job_age,
    log_in_utf8,
    logs_of,
    make_python_safe_for_a_shell,
)
from knnexp.runs.plan import Plan
from knnexp.runs.recipes import Recipe, Recipes
from knnexp.runs.safeguards import lock_results, require_inputs_spared, withdraw_manifest
from knnexp.runs.seals import note_last_edit
from knnexp.runs.summary import summary
from knnexp.runs.yaml_file import check_yaml

# The logger plugin keeps such a message for last.
CLOSING = {"is_closing": True}
STAMP = "out-of-date"


@contextmanager
def _as_message() -> Iterator[None]:
    try:
        yield
    except KnnexpError as error:
        sys.exit(f"Error: {error}")


def _new_stamp() -> Path:
    """A file that is newer than every result, and older than all that this run makes."""
    Path(".snakemake").mkdir(exist_ok=True)
    handle, name = tempfile.mkstemp(prefix=own_prefix(STAMP), dir=".snakemake")
    os.close(handle)
    atexit.register(Path(name).unlink, missing_ok=True)
    return Path(".snakemake", Path(name).name)


class Supervisor(logging.Handler):
    """It follows the run through the events that Snakemake logs."""

    @_as_message()
    def __init__(self, workflow: Any, config: dict[str, Any], rules: Any, logger: Any) -> None:
        super().__init__()
        log_in_utf8(logger)
        self.internals, self.rules, self.logger = Internals(workflow), rules, logger
        if self.internals.keeps_results_elsewhere:
            raise KnnexpError(
                "knnexp checks its results in a folder that all jobs see, so it cannot use a "
                "storage plugin. Leave out --default-storage-provider and --shared-fs-usage."
            )
        for file in self.internals.config_files:
            check_yaml(file)
        note_last_edit()
        self.config, self.plan = config, Plan(config)
        scripts = Path(workflow.basedir, "workflow", "scripts")
        self.recipes = Recipes(self.plan, scripts, self.internals.targets)
        # By its log, each job that the targets depend on, whether it has to run or not.
        self.jobs: dict[str, PlannedJob] = {}
        self.rules_to_run: set[str] = set()
        self.failures = Failures(self.plan)
        make_python_safe_for_a_shell()  # Snakemake does not quote it.
        if not self.internals.is_submitted_job:
            self.plan.check_style()
            if not self.internals.is_dry_run:  # A killed run's queued jobs still need its stamp.
                remove_abandoned(".snakemake", STAMP)
                tidy_temporary_files()
            self.stamp = _new_stamp()
            self.planned = self.stamp.stat().st_mtime
            logger.addHandler(self)
            logger.addFilter(lambda record: not is_about_min_job_age(record))
            for note in self.plan.notes():
                logger.warning(f"Note: {note}", extra={"is_note": True})

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "event", None) == "run_info":
            self.rules_to_run = set(vars(record)["stats"])
        self.failures.listen(record)
        # Snakemake calls no hook then.
        if record.getMessage().startswith("Nothing to be done") and not self.internals.is_dry_run:
            self._summarise()

    def due(self, rule: str, values: dict[str, str], recipe: Callable[[Any], Recipe]) -> list[str]:
        """The inputs that make Snakemake run a job again: a new file, unless its seal matches."""
        if self.internals.is_submitted_job:
            return []
        declared = getattr(self.rules, rule)
        files = {key: str(file).format(**values) for key, file in declared.output.items()}
        log, seal = str(declared.log[0]).format(**values), files.pop("seal")
        job = self.jobs[log] = PlannedJob(
            rule, values, [*files.values()], seal, log, recipe(values)
        )
        existing = [file for file in map(Path, (seal, *job.files)) if file.exists()]
        if not existing or job.is_sealed():
            return []
        if existing[0].stat().st_mtime >= self.planned:  # A clock was wrong.
            os.utime(existing[0], (1, 1))
        return [str(self.stamp)]

    @_as_message()
    def start(self) -> None:
        paths = self.plan.paths
        require_inputs_spared(self.plan.inputs(), self.internals.outputs())
        lock_results(paths)
        if self.internals.only_touches:  # It makes nothing, so nothing goes out of date.
            return
        if not self.internals.deploys_software:
            start_jobs_warm(self.recipes.scripts)
        remove_unfinished(paths.root)
        if self.internals.is_submitting:
            self._prepare_to_submit()
        else:
            self.internals.lift_usual_rate_limit()
        # An old manifest may not speak for what this run makes.
        made = (f for job in self.jobs.values() if job.rule in self.rules_to_run for f in job.files)
        if any(map(paths.is_recorded, made)) and (
            kept := withdraw_manifest(paths, self.plan.studies)
        ):
            self.logger.warning(kept, extra={"is_note": True})

    def _prepare_to_submit(self) -> None:
        frozen = Path(self.plan.paths.frozen_config())
        write_file(frozen, json.dumps(self.config, default=str))
        self.internals.submit_with_config(frozen.absolute())
        Submitter(self.internals, self.plan, self.failures)
        if self.internals.submits_to_slurm:
            Follower(self.internals, self._has_results, self.logger)

    def _has_results(self, submitted_job: Any) -> bool:
        return all(self.jobs[log].is_sealed() for log in logs_of(submitted_job))

    @_as_message()
    def finish(self) -> None:
        # A submitted job reads the code and the input files when it starts, perhaps days later.
        changed = [job for job in self.jobs.values() if job.was_sealed_since(self.planned)]
        if not self.internals.only_touches and not all(job.is_sealed() for job in changed):
            Path(self.plan.paths.manifest()).unlink(missing_ok=True)
            raise KnnexpError(
                "an input file, the code or a result changed while jobs were waiting, so the "
                "results are mixed. Give the same command again."
            )
        self._summarise()

    @_as_message()
    def _summarise(self) -> None:
        self.logger.info(summary(self.plan, self.internals.outputs()), extra=CLOSING)

    def fail(self, run_logs: list[str]) -> None:
        self.logger.error(self.failures.explain(self.jobs, self.planned, run_logs), extra=CLOSING)
        sys.exit(1)
