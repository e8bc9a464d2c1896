"""Start Snakemake on the packaged workflow."""

import argparse
import io
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import HOME
from knnexp.cli.interpreter import path_with_this_python
from knnexp.cli.overrides import check_overrides


@contextmanager
def short_usage_errors() -> Iterator[None]:
    """Snakemake's parser prints pages of usage before it says what is wrong."""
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
    """With `configs`, just their studies, unless they say `lectures: true`."""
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

    command = [*rest, "--snakefile", str(HOME / "Snakefile")]
    command += ["--workflow-profile", known.workflow_profile]
    if known.profile:
        shipped = HOME / "profiles" / known.profile.removeprefix("profiles/")
        is_shipped = shipped.is_dir() and not Path(known.profile).exists()
        command += ["--profile", str(shipped) if is_shipped else known.profile]
    if cores or not known.profile:
        command += ["--cores", cores or "all"]
    return command + (["--configfile", *files] if files else [])


def _require_cache_folder() -> None:
    """Snakemake cannot start without one."""
    from platformdirs import user_cache_path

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
    from snakemake.cli import args_to_api, parse_args

    with short_usage_errors():
        parser, options = parse_args(arguments)
    return int(not args_to_api(options, parser))
