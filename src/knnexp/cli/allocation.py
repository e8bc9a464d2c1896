"""Where each job runs on a cluster, and what it asks for. A local run needs only the threads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from knnexp.cli.snakemake_internals import Internals
from knnexp.grid.cost import Work
from knnexp.runs.plan import Plan

GROUP, JOBS_IN_A_GROUP = "tiny", 40


@dataclass(frozen=True)
class Allocation:
    """For the jobs of one rule. The methods are a rule's functions of its wildcards."""

    plan: Plan
    internals: Internals
    rule: str

    def _work(self, wildcards: Any) -> Work:
        name, job = wildcards.study, wildcards.get("job")
        return (self.plan.jobs[name][job] if job else self.plan.studies[name]).work(self.rule)

    def is_local(self) -> bool:
        """Whether the rule may stay on the login node, for all its studies."""
        studies = self.plan.studies_with(self.rule)
        return all(self.plan.studies[name].work(self.rule).is_light for name in studies)

    def threads(self, wildcards: Any) -> int:
        return self._work(wildcards).threads

    def resources(self) -> dict[str, Callable[..., int]]:
        """Each attempt asks for more."""
        return {
            "mem_mb": lambda wildcards, threads, attempt: (
                attempt * self._work(wildcards).mem_mb(threads)
            ),
            "runtime": lambda wildcards, threads, attempt: (
                attempt * self._work(wildcards).minutes(threads)
            ),
        }

    def group(self, wildcards: Any) -> str | None:
        if not (self.internals.is_submitting and self._work(wildcards).is_tiny):
            return None
        self.internals.set_group_size(GROUP, JOBS_IN_A_GROUP)
        return GROUP

    def lanes(self, wildcards: Any) -> int | None:
        """A group would run all its jobs side by side, on a CPU each. In one lane they queue."""
        return 1 if self.internals.is_submitted_job or self.group(wildcards) else None
