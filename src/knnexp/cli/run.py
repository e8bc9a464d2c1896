"""`knnexp run`."""

from argparse import Namespace
from pathlib import Path

from knnexp.cli.workflow import run_workflow


def _is_config(argument: str) -> bool:
    """Anything else is a target. A config may be missing, and a target may exist."""
    path = Path(argument)
    return path.suffix.lower() in (".yaml", ".yml") or (path.is_file() and len(path.parts) == 1)


def main(options: Namespace, others: list[str]) -> int:
    configs = []
    # CONFIG comes first, or after flags that take no value.
    for place, argument in enumerate(others):
        if argument in ("-n", "--dry-run", "--dryrun", "-k", "--keep-going", "-F", "--forceall"):
            continue
        if _is_config(argument):
            configs.append(others.pop(place))
        break
    return run_workflow(configs, options.cores, others)
