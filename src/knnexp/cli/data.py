"""`knnexp data`: write the study that answers the usual questions, and run it."""

import math
from argparse import Namespace
from pathlib import Path

import yaml

from knnexp.basics.files import write_file
from knnexp.cli.launch import run_workflow
from knnexp.datasets.dataset import READING_KEYS, usual_study
from knnexp.datasets.reading.formats import measure
from knnexp.runs.config import name_for_file, parse_config
from knnexp.runs.overwriting import require_name_free
from knnexp.runs.paths import Paths


def main(options: Namespace, others: list[str]) -> int:
    given = {key: getattr(options, key) for key in (*READING_KEYS, "K", "metric", "scale")}
    study = usual_study(math.prod(measure(options.data)))
    study |= {k: v for k, v in given.items() if v is not None}
    study["title"] = Path(options.data).name
    name = name_for_file(options.data) if options.name is None else options.name
    parse_config({"studies": {name: study}})
    paths = Paths("results")
    require_name_free(paths, name, options.data)

    text = yaml.safe_dump(
        {"studies": {name: study}}, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    write_file(paths.config(name), text)
    return run_workflow([paths.config(name)], options.cores, others, Path(paths.findings(name)))
