"""Start Snakemake on the packaged workflow, and show a progress bar in place of its detail."""

import argparse
import io
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path

from knnexp.basics.errors import KnnexpError
from knnexp.cli.interpreter import path_with_this_python

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
HOME = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]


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
    from knnexp.runs.yaml_file import check_yaml

    # Snakemake keeps only the last --configfile, so the user's are merged with ours.
    parser = argparse.ArgumentParser(prog="knnexp", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--profile")
    known, rest = parser.parse_known_args(others)
    files = [*configs, *known.configfile]
    for file in files:
        check_yaml(file)
    if configs:
        files.insert(0, str(HOME / "config" / "without_lectures.yaml"))

    command = [*rest, "--snakefile", str(HOME / "Snakefile")]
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


def run_workflow(
    configs: Sequence[str],
    cores: str | None,
    others: Sequence[str],
    findings: Path | None = None,
) -> int:
    """`findings` is a file that says what was left out, and is shown even if nothing had to run."""
    arguments = snakemake_arguments(configs, cores, others)
    _require_cache_folder()
    # Without an activated environment, jobs would find another Python, or none.
    os.environ["PATH"] = path_with_this_python()
    os.environ["PYTHONSAFEPATH"] = "1"  # Or a random.py in the working folder would be run.
    from snakemake.cli import args_to_api, parse_args
    from snakemake.logging import logger

    from snakemake_logger_plugin_knnexp import UP_TO_DATE

    with short_usage_errors():
        parser, options = parse_args(arguments)
    if not options.dryrun:
        options.logger = [*(options.logger or []), "knnexp"]
    if findings:
        logger.addFilter(lambda record: not hasattr(record, "is_note"))
    said = io.StringIO()  # It waits until the bar has gone.
    try:
        with nullcontext() if options.dryrun else redirect_stdout(said):
            succeeded = args_to_api(options, parser)
    finally:
        print(said.getvalue(), end="")
    if findings and findings.exists() and said.getvalue().startswith(UP_TO_DATE):
        print(findings.read_text(encoding="utf-8"), end="")
    return int(not succeeded)
