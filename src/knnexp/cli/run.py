"""`knnexp run`."""

from argparse import Namespace
from pathlib import Path

from knnexp.cli.launch import run_workflow, short_usage_errors


def _is_config(argument: str) -> bool:
    """Anything else is a target. A config may be missing, and a target may exist."""
    path = Path(argument)
    return path.suffix.lower() in (".yaml", ".yml") or (path.is_file() and len(path.parts) == 1)


def main(options: Namespace, others: list[str]) -> int:
    from snakemake.cli import get_argument_parser

    # Only Snakemake's parser knows which of its flags take a value.
    with short_usage_errors():
        known, rest = get_argument_parser().parse_known_args(others)
    configs = [argument for argument in (*known.targets, *rest) if _is_config(argument)]
    for config in configs:
        others.remove(config)
    return run_workflow(configs, options.cores, others)
