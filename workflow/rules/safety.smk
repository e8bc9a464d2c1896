# What guards every rule. Included last.

from functools import partial
from pathlib import Path

from knnexp.pipeline.seals import is_sealed
from knnexp.pipeline.summary import summary


def remake_unless_sealed(guarded, wildcards):
    """An input function with no files: it runs for just the jobs that a target depends on."""
    files = {name: str(file.apply_wildcards(wildcards)) for name, file in guarded.output.items()}
    seal = files.pop("seal")
    if any(Path(file).exists() for file in (seal, *files.values())):
        if not is_sealed(seal, files.values(), guarded.params.recipe(wildcards)):
            workflow.dag.forcefiles.add(seal)
    return []


if workflow.is_main_process:
    for guarded in workflow.rules:
        if "seal" in guarded.output.keys():
            guarded.set_input(partial(remake_unless_sealed, guarded))


onsuccess:
    try:
        print(
            summary(plan, (file for job in workflow.dag.jobs for file in job.output)),
            flush=True,
        )
    except KnnexpError as error:
        sys.exit(f"Error: {error}")
