# Where each job runs on a cluster, and what it asks for. A local run needs none of this.

import json
import os
from pathlib import Path

from knnexp.files import write_file
from knnexp.pipeline.resources import description_work, reading_work, table_work

JOBS_IN_A_GROUP = 40

# A group would run all its jobs side by side, on a CPU each. With one lane they take turns.
workflow.register_resource("lanes", 1)


resource_scopes:
    lanes="local",


# A submitted job reads this file again, on a node whose other CPUs are not its own.
if workflow.remote_exec and (cpus := os.getenv("SLURM_CPUS_PER_TASK")):
    workflow.resource_settings.max_threads = int(cpus)


def freeze_config():
    """Submitted jobs get the merged config as a file: safe from later edits, and from the shell."""
    frozen = Path(plan.results, ".config.json").absolute()
    write_file(frozen, json.dumps(config, default=str))
    workflow.config_settings.configfiles = [frozen]
    workflow.config_settings.config_args = None


def forget_old_params():
    """A job that outlives this run seals its files. An old record of its params would redo it."""
    for job in workflow.dag.needrun_jobs():
        if job.output.get("seal") in workflow.dag.forcefiles:
            workflow.persistence.cleanup(job)


def is_submitting():
    """Also in a dry run with a cluster's profile."""
    return not workflow.local_exec or (workflow.dryrun and workflow.nodes is not None)


def job_group(wildcards):
    if is_submitting() and job_work(wildcards).is_tiny:
        # Set here, since a submitted job is given neither the profile nor --group-components.
        settings = workflow.group_settings
        settings.group_components = {"tiny": JOBS_IN_A_GROUP, **settings.group_components}
        return "tiny"


def job_lanes(wildcards):
    return 1 if workflow.remote_exec or job_group(wildcards) else None


def of_study(estimate):
    return lambda wildcards: estimate(plan.studies[study_of(wildcards)])


def memory_of(estimate):
    return lambda wildcards, threads, attempt: attempt * estimate(wildcards).mem_mb(threads)


def minutes_of(estimate):
    return lambda wildcards, threads, attempt: attempt * estimate(wildcards).minutes(threads)


def all_light(estimate, studies):
    """Whether a rule may stay on the login node."""
    return all(estimate(plan.studies[name]).is_light for name in studies)
