"""What every rule has besides its own files: a recipe, a seal, a log, its needs on a cluster."""

import re
from collections.abc import Iterable
from typing import Any

from knnexp.cli.supervisor import Supervisor
from knnexp.runs.recipes import Recipe
from knnexp.runs.resources import JOBS_IN_A_GROUP, Work

GROUP = "tiny"


def any_of(names: Iterable[str]) -> str:
    """A wildcard constraint. With no names, nothing matches it."""
    return "|".join(map(re.escape, names)) or "(?!)"


class Step:
    """The common parts of the rule with this name and these wildcards.

    The rule passes the methods to Snakemake, which calls them with each job's wildcards.
    """

    FIRST = 10**9  # A priority above any job's seconds.

    def __init__(self, supervisor: Supervisor, rule: str, *wildcards: str) -> None:
        self.supervisor, self.rule, self.plan = supervisor, rule, supervisor.plan
        job = (rule, *(f"{{{name}}}" for name in wildcards))
        self.seal, self.log = self.plan.paths.seal(*job), self.plan.paths.log(*job)
        self.benchmark = self.plan.paths.benchmark(*job)
        self.studies = any_of(self.plan.studies_with(rule))

    def recipe(self, wildcards: Any) -> Recipe:
        return getattr(self.supervisor.recipes, self.rule)(**wildcards)

    def due(self, wildcards: Any) -> list[str]:
        return self.supervisor.due(self.rule, dict(wildcards.items()), self.recipe)

    def _work(self, wildcards: Any) -> Work:
        return self.plan.work(wildcards.study, self.rule, wildcards.get("job"))

    def is_light(self) -> bool:
        """Whether the rule may stay on the login node, for all its studies."""
        studies = self.plan.studies_with(self.rule)
        return all(self.plan.work(name, self.rule).is_light for name in studies)

    def threads(self, wildcards: Any) -> int:
        return self._work(wildcards).threads

    def priority(self, wildcards: Any) -> float:
        """The longest jobs start first, so that the short ones can fill the cores at the end."""
        return self._work(wildcards).seconds

    def mem_mb(self, wildcards: Any, threads: int, attempt: int) -> int:
        return attempt * self._work(wildcards).mem_mb(threads)

    def minutes(self, wildcards: Any, threads: int, attempt: int) -> int:
        return attempt * self._work(wildcards).minutes(threads)

    def group(self, wildcards: Any) -> str | None:
        """On a cluster, tiny jobs are submitted together."""
        if not (self.supervisor.internals.is_submitting and self._work(wildcards).is_tiny):
            return None
        module = self.supervisor.module
        group = f"{module}_{GROUP}" if module else GROUP
        self.supervisor.internals.set_group_size(group, JOBS_IN_A_GROUP)
        return group

    def lanes(self, wildcards: Any) -> int | None:
        """A resource of which there is only one, so that a group runs its jobs in turn.

        Otherwise it would run them all side by side, and ask for a CPU for each.
        """
        return 1 if self.supervisor.internals.is_submitted_job or self.group(wildcards) else None
