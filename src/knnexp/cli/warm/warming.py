"""What the server loads before it first forks for a script. A job loads for itself what is left."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

_SEARCH = ("knnexp.simulations.registry", "knnexp.search.fast.engine", "numpy.ma")
# The slow imports that a script makes only as it runs.
LATER_IMPORTS = {
    "simulate_cells": _SEARCH,
    "read_dataset": (*_SEARCH, "pandas"),
    "tabulate_study": ("knnexp.simulations.registry", "knnexp.theory.prediction"),
    "draw_figure": (
        "knnexp.plotting.study_plot",
        "matplotlib.backends.backend_pdf",
        "matplotlib.backends.backend_svg",
    ),
}


def imports_of(script: Path) -> Iterator[str]:
    yield from ("snakemake.iocontainers", "snakemake.logging")  # Snakemake adds these.
    for line in ast.parse(script.read_bytes()).body:
        if isinstance(line, ast.ImportFrom) and line.module:
            yield line.module
    yield from LATER_IMPORTS.get(script.stem, ())


@cache
def warm_up(script: Path) -> None:
    with suppress(Exception):  # The job will meet the same error, and report it.
        for module in imports_of(script):
            import_module(module)
