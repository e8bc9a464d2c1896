"""All that the workflow needs of Snakemake and its documented interfaces do not offer.

pyproject.toml holds Snakemake and its SLURM plugin to the releases that the tests run on.
"""

import logging
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple


class SlurmSettings(NamedTuple):
    run: str  # The name of each of this run's jobs in the queue.
    interval: float
    latency_wait: float
    allows_accounting: bool
    keeps_logs: bool


class Internals:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow

    # A Snakefile is not told how it was started.

    @property
    def is_submitted_job(self) -> bool:
        return not self._workflow.is_main_process

    @property
    def is_submitting(self) -> bool:
        """Also in a dry run with a cluster's profile."""
        workflow = self._workflow
        return not workflow.local_exec or (workflow.dryrun and workflow.nodes is not None)

    @property
    def is_dry_run(self) -> bool:
        return self._workflow.dryrun

    @property
    def only_touches(self) -> bool:
        return self._workflow.touch

    @property
    def deploys_software(self) -> bool:
        """Whether jobs may get another Python, from conda, a container or a module."""
        return bool(self._workflow.deployment_settings.deployment_method)

    @property
    def keeps_results_elsewhere(self) -> bool:
        """With a storage plugin, or where jobs do not see the results folder."""
        settings = self._workflow.storage_settings
        shared = {usage.item_to_choice() for usage in settings.shared_fs_usage}
        return settings.default_storage_provider is not None or "input-output" not in shared

    def is_set_by_user(self, rule: str, resource: str) -> bool:
        """With --set-resources."""
        return resource in self._workflow.resource_settings.overwrite_resources.get(rule, {})

    @property
    def config_files(self) -> list[str]:
        return self._workflow.configfiles

    def targets(self) -> Iterable[str]:
        """They are not known until the Snakefile has been read."""
        return self._workflow.dag_settings.targets

    def outputs(self) -> list[str]:
        """Of the jobs that the targets depend on, less those that --until or --omit-from drops."""
        return [str(file) for job in self._workflow.dag.jobs for file in job.output]

    def lift_usual_rate_limit(self) -> None:
        """It is meant for a cluster's scheduler, and its timer holds up each exit for a second."""
        scheduler = self._workflow.scheduler
        if (limit := scheduler.job_rate_limiter) and (limit.max_jobs, limit.timespan) == (100, 1):
            scheduler.job_rate_limiter = None

    # A profile or a flag could set the next two, but submitted jobs are given neither.

    def limit_resource(self, name: str, amount: int) -> None:
        self._workflow.register_resource(name, amount)

    def set_group_size(self, group: str, jobs: int) -> None:
        """Unless the user has, with --group-components."""
        settings = self._workflow.group_settings
        settings.group_components = {group: jobs, **settings.group_components}

    def submit_with_config(self, file: Path) -> None:
        """Otherwise a job would read the user's files anew, and --config through a shell."""
        self._workflow.config_settings.configfiles = [file]
        self._workflow.config_settings.config_args = None

    # The executor, once the run has started. A subclass of it would be a plugin with other flags.

    @property
    def executor(self) -> Any:
        return self._workflow.scheduler._executor

    def replace_in_executor(self, method: str, ours: Callable[..., Any]) -> Callable[..., Any]:
        """Returns the method that was there."""
        usual = getattr(self.executor, method)
        setattr(self.executor, method, ours)
        return usual

    @property
    def submits_to_slurm(self) -> bool:
        return self._workflow.executor_plugin.name == "slurm"

    @property
    def slurm_settings(self) -> SlurmSettings:
        flags = self._workflow.executor_settings
        return SlurmSettings(
            run=self.executor.run_uuid,
            interval=flags.init_seconds_before_status_checks,
            latency_wait=self._workflow.execution_settings.latency_wait,
            allows_accounting=flags.status_command != "squeue",
            keeps_logs=flags.keep_successful_logs,
        )


# What an executor is handed: a job, or a group of them.


def members(job: Any) -> list[Any]:
    return list(job.jobs) if job.is_group() else [job]


def logs_of(job: Any) -> list[str]:
    return [str(member.log[0]) for member in members(job)]


def set_minutes(group: Any, minutes: int) -> None:
    """For this attempt."""
    group._resources = {**group.resources, "runtime": minutes}


# What the SLURM plugin knows and says.


def slurm_log(submitted: Any) -> Path:
    return submitted.aux["slurm_logfile"]


def sbatch_words(message: str) -> str:
    """Without the command and the script, which the plugin adds."""
    found = re.search(r"error message was '(.*?)'\.\n +sbatch call:", message, re.DOTALL)
    return found[1] if found else message


def is_about_min_job_age(record: logging.LogRecord) -> bool:
    """The plugin's warnings for its own way of following jobs."""
    return str(record.msg).startswith("MinJobAge ")


# SLURM's plugin runs `which` as soon as any command asks Snakemake for its flags, so this is done
# on import. Our `which` comes last, and serves only where the system or a node has none.
_STAND_INS = Path(__file__).with_name("stand_ins")
os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{_STAND_INS}"


def path_with_this_python() -> str:
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def make_python_safe_for_a_shell() -> None:
    """For callers that do not quote `sys.executable`: a path with a space gives way to its name."""
    if shlex.quote(sys.executable) != sys.executable:
        os.environ["PATH"] = path_with_this_python()
        sys.executable = Path(sys.executable).name


def log_in_utf8(logger: logging.Logger) -> None:
    """Snakemake opens its log in the locale's encoding, which on Windows lacks η or ⁹."""
    for handler in logger.handlers:
        if isinstance(handler, logging.FileHandler) and handler.stream:
            handler.stream.reconfigure(encoding="utf-8", errors="backslashreplace")
