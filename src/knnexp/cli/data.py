"""`knnexp data`: write the study that answers the usual questions, and run it."""

import math
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from knnexp.basics.files import write_file
from knnexp.cli.flags import require_known_flags
from knnexp.cli.overrides import way_to_set
from knnexp.cli.run import run_workflow
from knnexp.datasets.dataset import READING_KEYS, USUAL_STUDY
from knnexp.datasets.reading.formats import BUILT_IN, measure
from knnexp.runs.config import name_for_file, parse_config
from knnexp.runs.paths import Paths
from knnexp.runs.safeguards import require_name_free
from knnexp.simulations.registry import keys_of
from knnexp.study.grid import Study
lazy from knnexp.datasets.reading.loader import load_data
lazy from knnexp.datasets.splits import training_rows

# A file with fewer values than this is read once before the run, to check it.
QUICKLY_READ = 3e6


def _try_reading(study: Study, given: dict[str, Any], other_flags: list[str]) -> None:
    """Read the file now, so that a bad one is refused at once."""
    options = {key: study.keys[key] for key in READING_KEYS[1:] if key in given}
    data = load_data(study.keys["data"], **options, other_flags=other_flags)
    if data.task:
        training_rows(data, max(study.values("folds")))  # There may be too few for the folds.


def _as_flag(key: str, value: str | list[str]) -> str:
    return f"--{key.replace('_', '-')}={value if isinstance(value, str) else ','.join(value)}"


def main(options: Namespace, others: list[str]) -> int:
    require_known_flags(others, options.flags, partial(way_to_set, studies={}))
    keys = keys_of("dataset")
    given = {k: v for k, v in vars(options).items() if k in keys and v is not None}
    values = math.prod(measure(options.data))
    name = name_for_file(options.data) if options.name is None else options.name
    (parsed,) = parse_config({"studies": {name: USUAL_STUDY | given}}).studies.values()
    paths = Paths("results")
    require_name_free(paths, name, options.data)
    if values < QUICKLY_READ and options.data not in BUILT_IN:
        flags = {k: v for k, v in given.items() if k not in READING_KEYS} | {"name": options.name}
        typed = [_as_flag(key, value) for key, value in flags.items() if value]
        _try_reading(parsed, given, [*typed, *others])

    study = USUAL_STUDY | {"title": Path(options.data).name} | given
    text = yaml.safe_dump(
        {"studies": {name: study}}, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    write_file(paths.config(name), text)
    return run_workflow([paths.config(name)], options.cores, others)
