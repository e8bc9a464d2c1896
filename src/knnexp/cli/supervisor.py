"""What the rule files call: the plan, which jobs are due, and the start and end of a run."""

import atexit
import json
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import remove_unfinished, write_file
from knnexp.basics.leftovers import own_prefix, remove_abandoned, tidy_temporary_files
from knnexp.cli.cluster import Follower, Submitter
from knnexp.cli.failures import CARRY_ON, Failures, PlannedJob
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
def as_message(place: str = "") -> Iterator[None]:
    """End the run with the message of a `KnnexpError`, and no traceback."""
    try:
        yield
    except KnnexpError as error:
        sys.exit(f"Error: {place}{error}")


def _new_stamp() -> Path:
    """Make an empty file that is newer than every result. As an input, it makes a job rerun."""
    Path(".snakemake").mkdir(exist_ok=True)
    handle, name = tempfile.mkstemp(prefix=own_prefix(STAMP), dir=".snakemake")
    os.close(handle)
    atexit.register(Path(name).unlink, missing_ok=True)
    return Path(".snakemake", Path(name).name)


def wants_lectures(config: Mapping[str, Any], default: bool) -> bool:
    """For a config that is not yet validated, in which `--config` leaves text."""
    return str(config.get("lectures", default)).lower() not in ("false", "no", "off", "0")


class Supervisor(logging.Handler):
    """Holds the plan, and follows the run through the events that Snakemake logs.

    `home` is the Snakefile's folder. In a module, it looks after only knnexp's jobs and files.
    """

    def __init__(
        self, workflow: Any, home: str, config: dict[str, Any], rules: Any, logger: Any
    ) -> None:
        super().__init__()
        log_in_utf8(logger)
        self.internals, self.rules, self.logger = Internals(workflow), rules, logger
        self.module = self.internals.module
        if self.internals.keeps_results_elsewhere:
            raise KnnexpError(
                "knnexp checks its results in a folder that all jobs see, so it cannot use a "
                "storage plugin. Leave out --default-storage-provider and --shared-fs-usage."
            )
        for file in () if self.module else self.internals.config_files:
            check_yaml(file)
        note_last_edit()
        self.config = config
        self.plan = Plan(config | {"pathvars": {"results": self.internals.results_folder()}})
        self.recipes = Recipes(self.plan, Path(home, "workflow", "scripts"), self._targets)
        self._faces_rule = self.internals.final_name("faces")
        # By its log, each job that the targets depend on, whether it has to run or not.
        self.jobs: dict[str, PlannedJob] = {}
        self.failures = Failures(self.plan)
        self.has_started = self.has_ended = False
        make_python_safe_for_a_shell()
        if not self.internals.is_submitted_job:
            self.plan.check_style()
            if not self.internals.is_dry_run:  # A killed run's queued jobs still need its stamp.
                remove_abandoned(".snakemake", STAMP)
                tidy_temporary_files()
            self.stamp = _new_stamp()
            self.planned = self.stamp.stat().st_mtime
            logger.addHandler(self)
            if not self.module:
                logger.addFilter(lambda record: not is_about_min_job_age(record))
            for note in self.plan.notes():
                logger.warning(f"Note: {note}", extra={"is_note": True})

    def _targets(self) -> Iterable[str]:
        """The run's targets, as far as they can ask for a study that is `on_request`."""
        targets = self.internals.targets()
        if not self.module:
            return targets
        files = [target for target in targets if Path(target).is_relative_to(self.plan.paths.root)]
        return [*files, "faces"] if self._faces_rule in targets else files

    def _is_ours(self, job: Any) -> bool:
        return logs_of(job)[0] in self.jobs

    def _ours(self, only_to_run: bool = False) -> list[PlannedJob]:
        jobs = filter(self._is_ours, self.internals.jobs(only_to_run))
        return [self.jobs[logs_of(job)[0]] for job in jobs]

    def _outputs(self) -> list[str]:
        return [file for job in self._ours() for file in (*job.files, job.seal)]

    def emit(self, record: logging.LogRecord) -> None:
        self.failures.listen(record)
        # Snakemake calls no handler when there is nothing to do.
        if record.getMessage().startswith("Nothing to be done") and not self.internals.is_dry_run:
            self._summarise()

    def due(self, rule: str, values: dict[str, str], recipe: Callable[[Any], Recipe]) -> list[str]:
        """The inputs that make Snakemake run a job again: a new file, unless its seal matches."""
        if self.internals.is_submitted_job:
            return []
        if not self.jobs:  # Snakemake has its records of earlier runs only from now on.
            self.internals.ignore_changed_inputs(self._is_ours)
        declared = getattr(self.rules, rule)
        files = {key: str(file).format(**values) for key, file in declared.output.items()}
        log, seal = str(declared.log[0]).format(**values), files.pop("seal")
        job = PlannedJob(rule, values, [*files.values()], seal, log, recipe(values))
        self.jobs[log] = job
        if job.is_sealed():
            return []
        if self.has_started:  # A user's checkpoint has led to this job.
            self._withdraw_manifest([job])
        existing = [file for file in map(Path, (seal, *job.files)) if file.exists()]
        if not existing:
            return []
        if existing[0].stat().st_mtime >= self.planned:  # A clock was wrong.
            os.utime(existing[0], (1, 1))
        return [str(self.stamp)]

    @as_message()
    def start(self) -> None:
        """Called before the first job. A second call does nothing, as with `finish` and `fail`."""
        is_needed = not self.module or self._ours() or self.internals.has_checkpoints
        if self.has_started or not is_needed:
            return
        self.has_started = True
        require_inputs_spared(self.plan.inputs(), self._outputs())
        if self.module:
            self._require_inputs_ready()
        lock_results(self.plan.paths)
        if self.internals.only_touches:  # It makes nothing, so nothing goes out of date.
            return
        if self.internals.has_usual_shell and not self.internals.deploys_software:
            modules = {*own.modules() for own in self.plan.brought.values()}
            start_jobs_warm(self.recipes.scripts, modules)
        remove_unfinished(self.plan.paths.root)
        if self.internals.is_submitting:
            self._prepare_to_submit()
        elif not self.module:
            self.internals.lift_usual_rate_limit()
        self._withdraw_manifest(self._ours(only_to_run=True))

    def _require_inputs_ready(self) -> None:
        """The plan has read the input files already, so a user's rule may not remake one now."""
        inputs = {Path(file).resolve() for file in self.plan.inputs()}
        for job in self.internals.jobs(only_to_run=True):
            for file in job.output:
                if Path(file).resolve() in inputs and self._ours():
                    raise KnnexpError(
                        f"Module {self.module!r} reads {file} before any job starts, but the rule "
                        f"{job.name} would make it again. First run with the target {file} alone."
                    )

    def _withdraw_manifest(self, jobs_to_run: list[PlannedJob]) -> None:
        """An old manifest must not stay beside recorded files that this run makes again."""
        paths = self.plan.paths
        is_affected = any(paths.is_recorded(file) for job in jobs_to_run for file in job.files)
        if is_affected and (kept := withdraw_manifest(paths, self.plan.studies)):
            self.logger.warning(kept, extra={"is_note": True})

    def _prepare_to_submit(self) -> None:
        Submitter(self.internals, self.plan, self.jobs, self.failures)
        if self.module:  # The config and the executor serve the user's jobs too, and stay theirs.
            return
        frozen = Path(self.plan.paths.frozen_config())
        write_file(frozen, json.dumps(self.config, default=str))
        self.internals.submit_with_config(frozen.absolute())
        if self.internals.submits_to_slurm:
            Follower(self.internals, self._has_results, self.logger)

    def _has_results(self, submitted_job: Any) -> bool:
        return all(self.jobs[log].is_sealed() for log in logs_of(submitted_job))

    @as_message()
    def finish(self) -> None:
        """Called after the last job of a run that has succeeded."""
        if self.has_ended:
            return
        self.has_ended = True
        # A submitted job reads the code and the input files when it starts, perhaps days later.
        changed = [job for job in self.jobs.values() if job.was_sealed_since(self.planned)]
        if not self.internals.only_touches and not all(job.is_sealed() for job in changed):
            Path(self.plan.paths.manifest()).unlink(missing_ok=True)
            raise KnnexpError(
                "the config, an input file, the code or a result changed while jobs were waiting, "
                "so the results are mixed. Give the same command again."
            )
        self._summarise()

    @as_message()
    def _summarise(self) -> None:
        if not self.module:
            self.logger.info(summary(self.plan, self._outputs()), extra=CLOSING)
        elif outputs := self._outputs():
            said = f"Module {self.module!r}:\n{summary(self.plan, outputs)}"
            self.logger.info(said, extra={"is_note": True})

    def fail(self, run_logs: list[str]) -> None:
        """Called after a run that has failed. A module explains only the failures of its jobs."""
        if self.has_ended:
            return
        self.has_ended = True
        explanation = self.failures.explain(self.jobs, self.planned, run_logs)
        if not self.module:
            stopped = f"Error: the run was stopped. {CARRY_ON}"
            self.logger.error(explanation or stopped, extra=CLOSING)
            sys.exit(1)
        if explanation:
            self.logger.error(explanation)
