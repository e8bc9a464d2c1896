"""Check the config files and `--config` before Snakemake reads them, and say what would work."""

import argparse
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import LECTURE_CONFIGS
from knnexp.basics.text import quoted
from knnexp.runs.yaml_file import check_yaml, studies_in
lazy from knnexp.runs.config import Config
lazy from knnexp.simulations.registry import SIMULATIONS, keys_of
lazy from knnexp.study.keys import unknown


def _for_a_shell(entry: str) -> str:
    """Quote the entry. Double quotes are used where they are safe, as Windows knows no others."""
    needs_quotes = shlex.quote(entry) != entry
    return (
        f'"{entry}"' if needs_quotes and not re.search(r'["$`\\!]', entry) else shlex.quote(entry)
    )


def _option(keys: Sequence[str], text: str) -> str:
    value: Any = text
    if len(keys) > 1:
        with suppress(yaml.YAMLError):
            value = yaml.safe_load(text)
        for key in reversed(keys[1:]):
            value = {key: value}
        value = yaml.safe_dump(value, default_flow_style=True, allow_unicode=True, width=1000)
    return f"--config {_for_a_shell(f'{keys[0]}={value}'.strip())}"


def studies_run(files: Sequence[str]) -> dict[str, str]:
    """The studies that these files set up, or the lectures' if the files only change those."""
    return studies_in(files) or studies_in(LECTURE_CONFIGS)


def way_to_set(key: str, value: str, studies: Mapping[str, str]) -> str | None:
    """A sentence with the option that does what `key=value` was meant to, if that is plain."""
    first, *rest = key.split(".")
    if first in Config.model_fields:
        return f"Write {_option([first, *rest], value)}"
    if rest and first in studies:
        return f"Write {_option(['studies', first, *rest], value)}"
    for name, simulation in studies.items():
        fields = keys_of(simulation) if simulation in SIMULATIONS else ()
        for field in (field for field in fields if field.casefold() == key.casefold()):
            option = _option(["studies", name, field], value)
            return f"Each study has its own {field}. For {quoted(name)}, write {option}"
    return None


def _check_entry(entry: str, files: Sequence[str]) -> None:
    key, equals, value = entry.partition("=")
    if not (key and equals):
        raise KnnexpError(
            f"--config takes KEY=VALUE, not {quoted(entry)}. Put quotes around an entry that has "
            "spaces, and put files and targets before --config."
        )
    if key not in Config.model_fields:
        way = way_to_set(key, value, studies_run(files))
        problem = unknown("key", key.partition(".")[0], Config.model_fields)
        raise KnnexpError(
            f"--config cannot set {quoted(key)}. {way}" if way else f"--config: {problem}"
        )


def _is_ours(snakefile: Path) -> bool:
    """It may belong to another copy of knnexp than the one that is installed."""
    environment = snakefile.parent / "workflow" / "envs" / "knnexp.yaml"
    return snakefile.name == "Snakefile" and environment.exists()


def check_overrides(arguments: Sequence[str]) -> None:
    """`arguments` are Snakemake's. Those for another workflow are left alone."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="*", default=[])
    parser.add_argument("--config", "-C", nargs="*", action="append", default=[])
    parser.add_argument("--snakefile", "-s", default="Snakefile")
    given = parser.parse_known_args(arguments)[0]
    if not _is_ours(Path(given.snakefile)):
        return
    for file in given.configfile:
        check_yaml(file)
    entries = [*group for group in given.config]
    for entry in entries:
        _check_entry(entry, given.configfile)
    if len(given.config) > 1:
        raise KnnexpError(
            "Snakemake keeps only the last --config. "
            f"Write --config {' '.join(map(_for_a_shell, entries))}"
        )
