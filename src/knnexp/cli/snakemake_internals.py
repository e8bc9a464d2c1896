"""All that the workflow needs of Snakemake and its documented interfaces do not offer.

pyproject.toml holds Snakemake to the release that the tests run on.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any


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
    def only_touches(self) -> bool:
        return self._workflow.touch

    @property
    def deploys_software(self) -> bool:
        """Whether jobs may get another Python, from conda, a container or a module."""
        return bool(self._workflow.deployment_settings.deployment_method)

    @property
    def config_files(self) -> list[str]:
        return self._workflow.configfiles

    def targets(self) -> Iterable[str]:
        """They are not known until the Snakefile has been read."""
        return self._workflow.dag_settings.targets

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
