"""`knnexp run`, and how any command starts Snakemake on the packaged workflow."""

import argparse
import io
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

lazy from platformdirs import user_cache_path
lazy from snakemake.cli import args_to_api, get_argument_parser, parse_args

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import HOME, SNAKEFILE, STARTER
from knnexp.cli.flags import require_known_flags
from knnexp.cli.overrides import check_overrides, studies_run, way_to_set
from knnexp.cli.snakemake_internals import path_with_this_python


@contextmanager
def _short_usage_errors() -> Iterator[None]:
    """Keep just the error from Snakemake's parser, which first prints pages of usage."""
    with redirect_stderr(io.StringIO()) as said:
        try:
            yield
        except SystemExit as stop:
            if not stop.code:
                raise
            raise KnnexpError(said.getvalue().rpartition("rror: ")[2].strip()) from None
        except Exception as error:  # Such as a profile that cannot be read.
            raise KnnexpError(str(error)) from None


def snakemake_arguments(
    configs: Sequence[str], cores: str | None, others: Sequence[str]
) -> list[str]:
    """Snakemake's command line. Given `configs`, it runs the lectures only if they ask for them."""
    # Snakemake keeps only the last --configfile, so the user's are merged with ours.
    parser = argparse.ArgumentParser(prog="knnexp", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--profile")
    # Or a profiles/default in the working folder, of some other workflow, would replace ours.
    parser.add_argument("--workflow-profile", default=str(HOME / "profiles" / "default"))
    known, rest = parser.parse_known_args(others)
    files = [*configs, *known.configfile]
    if configs:
        files.insert(0, str(HOME / "config" / "without_lectures.yaml"))

    command = [*rest, "--snakefile", str(SNAKEFILE)]
    command += ["--workflow-profile", known.workflow_profile]
    if known.profile:
        shipped = HOME / "profiles" / known.profile.removeprefix("profiles/")
        is_shipped = shipped.is_dir() and not Path(known.profile).exists()
        command += ["--profile", str(shipped) if is_shipped else known.profile]
    if cores or not known.profile:
        command += ["--cores", cores or "all"]
    return command + (["--configfile", *files] if files else [])


def _require_cache_folder() -> None:
    """Snakemake cannot start without a cache folder that it can write to."""
    folder = user_cache_path("snakemake", "snakemake")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise KnnexpError(
            f"Snakemake keeps a cache in your home folder, but {folder} cannot be written to "
            f"({error.strerror}). Set HOME or XDG_CACHE_HOME to a folder that can."
        ) from None


def run_workflow(configs: Sequence[str], cores: str | None, others: Sequence[str]) -> int:
    arguments = snakemake_arguments(configs, cores, others)
    check_overrides(arguments)
    _require_cache_folder()
    # Without an activated environment, jobs would find another Python, or none.
    os.environ["PATH"] = path_with_this_python()
    os.environ["PYTHONSAFEPATH"] = "1"  # Or a random.py in the working folder would be run.
    with _short_usage_errors():
        parser, options = parse_args(arguments)
    return int(not args_to_api(options, parser))


def _is_config(argument: str) -> bool:
    """Tell a config from a target. Whether the file exists does not settle that by itself."""
    path = Path(argument)
    return path.suffix.lower() in (".yaml", ".yml") or (path.is_file() and len(path.parts) == 1)


def main(options: argparse.Namespace, others: list[str]) -> int:
    files = [word for word in others if word.lower().endswith((".yaml", ".yml"))]
    require_known_flags(others, options.flags, lambda k, v: way_to_set(k, v, studies_run(files)))
    # Only Snakemake's parser knows which of its flags take a value.
    with _short_usage_errors():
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
