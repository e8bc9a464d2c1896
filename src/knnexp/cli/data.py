"""`knnexp data`: write the study that answers the usual questions, and run it."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import yaml

from knnexp.basics.files import write_file
from knnexp.cli.launch import run_workflow
from knnexp.datasets.dataset import READING_KEYS
from knnexp.datasets.reading.formats import measure
from knnexp.datasets.records import ALL
from knnexp.runs.config import name_for_file, parse_config
from knnexp.runs.overwriting import require_name_free
from knnexp.runs.paths import Paths


def _grid(rows: int, columns: int) -> dict[str, Any]:
    """A few sizes below the full ones, spaced for a log axis."""
    sizes = [factor * 10**power for power in range(1, 9) for factor in (1, 3)]
    dimensions = [d for d in (1, 2, 3, 5, 10, 20, 50, 100, 200) if d < 0.7 * columns]
    return {
        "d": [*dimensions, ALL],
        "n": [*[n for n in sizes if n < 0.6 * rows][-5:], ALL],
        # More splits steady a small data set. A large one is steady as it is.
        "seed": [0, 1, 2] if rows * columns < 1_000_000 else [0],
    }


def main(options: Namespace, others: list[str]) -> int:
    given = {key: getattr(options, key) for key in (*READING_KEYS, "K", "metric", "scale")}
    study = {"simulation": "dataset"} | {k: v for k, v in given.items() if v is not None}
    study["title"] = Path(options.data).name
    study |= _grid(*measure(options.data))
    name = name_for_file(options.data) if options.name is None else options.name
    parse_config({"studies": {name: study}})
    paths = Paths("results")
    require_name_free(paths, name, options.data)

    text = yaml.safe_dump(
        {"studies": {name: study}}, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    write_file(paths.config(name), text)
    return run_workflow([paths.config(name)], options.cores, others, Path(paths.findings(name)))
