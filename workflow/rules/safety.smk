# What guards every rule. Included last.

from functools import partial
from pathlib import Path

from knnexp.files import remove_unfinished
from knnexp.pipeline.failures import Failures
from knnexp.pipeline.interpreter import make_python_safe_for_a_shell
from knnexp.pipeline.locking import lock_folder
from knnexp.pipeline.overwriting import require_inputs_spared, withdraw_manifest
from knnexp.pipeline.seals import is_sealed
from knnexp.pipeline.summary import summary
from knnexp.proof.contents import is_recorded


def lock_results(wildcards):
    """An input function with no files, so that the lock is held before any result is looked at."""
    if workflow.executor_plugin and not workflow.dryrun:
        try:
            lock_folder(plan.results)
        except KnnexpError as error:
            sys.exit(f"Error: {error}")
    return []


def remake_unless_sealed(guarded, wildcards):
    """An input function with no files: it runs for just the jobs that a target depends on."""
    files = {name: str(file.apply_wildcards(wildcards)) for name, file in guarded.output.items()}
    seal = files.pop("seal")
    if any(Path(file).exists() for file in (seal, *files.values())):
        if not is_sealed(seal, files.values(), guarded.params.recipe(wildcards)):
            workflow.dag.forcefiles.add(seal)
    return []


def require_same_recipes():
    """A submitted job reads the code and the input files when it starts, which may be days later."""
    for job in workflow.dag.finished_jobs:
        files = dict(job.output.items())
        if not job.is_local and not is_sealed(files.pop("seal"), files.values(), job.params.recipe):
            Path(plan.results, "manifest.json").unlink(missing_ok=True)
            raise KnnexpError(
                "an input file or the code changed while jobs were waiting, so the "
                "results are mixed. Give the same command again."
            )


make_python_safe_for_a_shell()  # Snakemake does not quote it.
failures = Failures(plan)

if workflow.is_main_process:
    logger.addFilter(failures.listen)
    for guarded in workflow.rules:
        guarded.set_input(lock_results)
        if "seal" in guarded.output.keys():
            guarded.set_input(partial(remake_unless_sealed, guarded))


def prepare_results():
    jobs = list(workflow.dag.needrun_jobs())
    require_inputs_spared(plan.inputs(), (f for job in workflow.dag.jobs for f in job.output))
    if workflow.touch:  # It makes nothing, so nothing goes out of date.
        return
    remove_unfinished(plan.results)
    if not workflow.local_exec:
        freeze_config()
        forget_old_params()
    # Neither an old log nor an old manifest may speak for what this run makes.
    for file in (file for job in jobs for file in job.log):
        Path(file).unlink(missing_ok=True)
    if any(is_recorded(file, plan.results) for job in jobs for file in job.output):
        if kept := withdraw_manifest(Path(plan.results), plan.studies):
            print(kept, flush=True)


onstart:
    try:
        prepare_results()
    except KnnexpError as error:
        sys.exit(f"Error: {error}")


onsuccess:
    try:
        require_same_recipes()
        print(
            summary(plan, (file for job in workflow.dag.jobs for file in job.output)),
            flush=True,
        )
    except KnnexpError as error:
        sys.exit(f"Error: {error}")


onerror:
    failed = [
        job for unit in workflow.scheduler.failed for job in getattr(unit, "jobs", [unit])
    ]
    sys.exit(failures.explain(failed, log))
