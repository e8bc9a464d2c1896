"""`knnexp run`."""

import sys
from argparse import Namespace
from pathlib import Path

from knnexp.basics.files import STARTER
from knnexp.cli.flags import require_known_flags
from knnexp.cli.launch import run_workflow, short_usage_errors
from knnexp.cli.overrides import studies_run, way_to_set


def _is_config(argument: str) -> bool:
    """Anything else is a target. A config may be missing, and a target may exist."""
    path = Path(argument)
    return path.suffix.lower() in (".yaml", ".yml") or (path.is_file() and len(path.parts) == 1)


def main(options: Namespace, others: list[str]) -> int:
    from snakemake.cli import get_argument_parser

    files = [word for word in others if word.lower().endswith((".yaml", ".yml"))]
    require_known_flags(others, options.flags, lambda k, v: way_to_set(k, v, studies_run(files)))
    # Only Snakemake's parser knows which of its flags take a value.
    with short_usage_errors():
        known, rest = get_argument_parser().parse_known_args(others)
    configs = [argument for argument in (*known.targets, *rest) if _is_config(argument)]
    for config in configs:
        others.remove(config)
    if not (configs or known.configfile) and Path(STARTER).is_file():
        print(
            f"Note: this runs the lectures. For your studies in {STARTER}: knnexp run {STARTER}",
            file=sys.stderr,
        )
    return run_workflow(configs, options.cores, others)
