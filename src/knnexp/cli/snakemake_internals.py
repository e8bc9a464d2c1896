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

lazy from snakemake.shell import shell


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
        """Whether jobs go to a cluster, or would do so if this were not a dry run."""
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
        """Whether a storage plugin is used, or jobs do not see the results folder."""
        settings = self._workflow.storage_settings
        shared = {usage.item_to_choice() for usage in settings.shared_fs_usage}
        return settings.default_storage_provider is not None or "input-output" not in shared

    def is_set_by_user(self, rule: str, resource: str) -> bool:
        """Whether --set-resources sets it."""
        return resource in self._workflow.resource_settings.overwrite_resources.get(rule, {})

    @property
    def config_files(self) -> list[str]:
        return self._workflow.configfiles

    def targets(self) -> Iterable[str]:
        """The run's targets, which are not known until the Snakefile has been read."""
        return self._workflow.dag_settings.targets

    def jobs(self, only_to_run: bool = False) -> list[Any]:
        """Those that the targets depend on, less those that --until or --omit-from drops."""
        dag = self._workflow.dag
        return [*(dag.needrun_jobs() if only_to_run else dag.jobs)]

    @property
    def has_checkpoints(self) -> bool:
        """If so, more jobs may be found while the run is under way."""
        return any(self._workflow.dag.checkpoint_jobs)

    def ignore_changed_inputs(self, is_ours: Callable[[Any], bool]) -> None:
        """Turn the rerun trigger `input` off for our jobs, and leave it on for a user's.

        A job that was due had one more input than it has now, and that would count as a change.
        """
        records = self._workflow.persistence
        usual = records.input_changed

        def input_changed(job: Any, file: str | None = None) -> Any:
            return () if is_ours(job) else usual(job, file)

        records.input_changed = input_changed

    def lift_usual_rate_limit(self) -> None:
        """The default limit is meant for clusters, and its timer delays each exit by a second."""
        scheduler = self._workflow.scheduler
        if (limit := scheduler.job_rate_limiter) and (limit.max_jobs, limit.timespan) == (100, 1):
            scheduler.job_rate_limiter = None

    # A module is not told how it is used, and its `onstart`, `onsuccess` and `onerror` are skipped.

    @property
    def module(self) -> str | None:
        """The name in the `module` statement whose Snakefile is being read, if there is one."""
        modifier = self._workflow.modifier
        return None if modifier.is_main_snakefile() else modifier.namespace

    @property
    def has_prefix(self) -> bool:
        """Whether this module, or one around it, was given `prefix` or `replace_prefix`."""
        paths = self._workflow.modifier.path_modifier
        while paths and not (paths.prefix or paths.modifies_prefixes):
            paths = paths.inner_modifier
        return paths is not None

    def final_name(self, rule: str) -> str:
        """What `use rule ... as` makes of the name of a rule in the Snakefile being read."""
        return self._workflow.modifier.modify_rulename(rule)

    def results_folder(self) -> str:
        """From the `pathvars` of the config, the module or the workflow around it."""
        return Path(self._workflow.pathvars.apply("<results>")).as_posix()

    def after_all_is_read(self, action: Callable[[], None]) -> None:
        """Call `action` once Snakemake has read the main Snakefile to its end."""
        check = self._workflow.check

        def check_and_act() -> None:
            check()
            action()

        self._workflow.check = check_and_act

    def replace_handler(self, name: str, ours: Callable[..., None]) -> Callable[..., None]:
        """Replace the main Snakefile's `onstart`, `onsuccess` or `onerror`, and return it."""
        theirs = getattr(self._workflow, f"_{name}")
        setattr(self._workflow, f"_{name}", ours)
        return theirs

    def call_onerror(self, log: list[str]) -> None:
        self._workflow._onerror(log)

    def yield_default_target(self, is_ours: Callable[[dict[str, Any]], bool]) -> None:
        """If a rule of ours is the default only because it came first, choose the user's first.

        `is_ours` is given the global names of the Snakefile that a rule comes from.
        """
        workflow = self._workflow
        theirs = [rule.name for rule in workflow.rules if not is_ours(rule.module_globals)]
        if not theirs or workflow.default_target in theirs:
            return
        if not workflow.get_rule(workflow.default_target).ruleinfo.default_target:
            workflow.default_target = theirs[0]

    @property
    def has_usual_shell(self) -> bool:
        """Whether all jobs run in bash, and nobody has called `shell.prefix`."""
        is_bash = Path(shell.get_executable() or "").name == "bash"
        has_other = any("shell_exec" in rule.resources for rule in self._workflow.rules)
        return is_bash and not has_other and shell._process_prefix is None

    # A profile or a flag could set the next two, but submitted jobs are given neither.

    def limit_resource(self, name: str, amount: int) -> None:
        self._workflow.register_resource(name, amount)

    def set_group_size(self, group: str, jobs: int) -> None:
        """The user's own --group-components wins."""
        settings = self._workflow.group_settings
        settings.group_components = {group: jobs, **settings.group_components}

    def submit_with_config(self, file: Path) -> None:
        """Give submitted jobs this one file, in place of the user's files and --config."""
        self._workflow.config_settings.configfiles = [file]
        self._workflow.config_settings.config_args = None

    # The executor, once the run has started. A subclass of it would be a plugin with other flags.

    @property
    def executor(self) -> Any:
        return self._workflow.scheduler._executor

    def replace_in_executor(self, method: str, ours: Callable[..., Any]) -> Callable[..., Any]:
        """Replace a method of the executor, and return the method that was there."""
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
    """The first log of each member. A user's rule may have none, which gives an empty name."""
    return [str(member.log[0]) if member.log else "" for member in members(job)]


def set_minutes(group: Any, minutes: int) -> None:
    """Set the time limit of the group's current attempt."""
    group._resources = {**group.resources, "runtime": minutes}


# What the SLURM plugin knows and says.


def slurm_log(submitted: Any) -> Path:
    return submitted.aux["slurm_logfile"]


def sbatch_words(message: str) -> str:
    """What sbatch said, without the command and the script that the plugin adds."""
    found = re.search(r"error message was '(.*?)'\.\n +sbatch call:", message, re.DOTALL)
    return found[1] if found else message


def is_about_min_job_age(record: logging.LogRecord) -> bool:
    """These warnings concern the plugin's way of following jobs, which `Follower` replaces."""
    return str(record.msg).startswith("MinJobAge ")


# SLURM's plugin runs `which` as soon as any command asks Snakemake for its flags, so this is done
# on import. Our `which` comes last, and serves only where the system or a node has none.
_STAND_INS = Path(__file__).with_name("stand_ins")
os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{_STAND_INS}"


def path_with_this_python() -> str:
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def make_python_safe_for_a_shell() -> None:
    """Snakemake does not quote `sys.executable`. If it needs quotes, go through PATH instead."""
    if shlex.quote(sys.executable) != sys.executable:
        os.environ["PATH"] = path_with_this_python()
        sys.executable = Path(sys.executable).name


def log_in_utf8(logger: logging.Logger) -> None:
    """Snakemake opens its log in the locale's encoding, which on Windows lacks η or ⁹."""
    for handler in logger.handlers:
        if isinstance(handler, logging.FileHandler) and handler.stream:
            handler.stream.reconfigure(encoding="utf-8", errors="backslashreplace")
