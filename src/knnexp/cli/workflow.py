"""Start Snakemake on the packaged workflow, and show a progress bar in place of its detail."""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from knnexp.errors import KnnexpError
from knnexp.pipeline.interpreter import path_with_this_python

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
HOME = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]

_STEPS = re.compile(r"(?:(\d+) of (\d+) steps|total\s+(\d+)$)")
_ERRORS = (re.compile(r"Error: "), re.compile(r"\S+: error: |\w+(Error|Exception)\b"))
_CHATTER = re.compile(
    r"Using .*profile|Config file .* is extended|Assuming |host: |Building DAG|Note: "
)


def snakemake_command(
    configs: Sequence[str], cores: str | None, others: Sequence[str]
) -> list[str]:
    """With `configs`, just their studies, unless they say `lectures: true`."""
    from knnexp.studies.yaml_file import check_yaml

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

    command = [sys.executable, "-m", "snakemake", *rest, "--snakefile", str(HOME / "Snakefile")]
    if known.profile:
        shipped = HOME / "profiles" / known.profile.removeprefix("profiles/")
        is_shipped = shipped.is_dir() and not Path(known.profile).exists()
        command += ["--profile", str(shipped) if is_shipped else known.profile]
    if cores or not known.profile:
        command += ["--cores", cores or "all"]
    return command + (["--configfile", *files] if files else [])


def _follow(lines: Iterable[str], show_notes: bool) -> list[str]:
    """Read Snakemake's messages to the end, moving the bar and passing the notes on."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = ("Jobs", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    seen = []
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)
        for line in lines:
            seen.append(line)
            if steps := _STEPS.match(line):
                bar.update(task, completed=int(steps[1] or 0), total=int(steps[2] or steps[3]))
            elif show_notes and line.startswith("Note: "):
                console.print(line.rstrip())
    return seen


def _explanation(messages: list[str]) -> str:
    """The failed jobs' own words or, where no job ran, Snakemake's."""
    starts = [i for error in _ERRORS for i, line in enumerate(messages) if error.match(line)]
    if starts:
        messages = messages[starts[0] :]
    return "".join(line for line in messages[-40:] if not _CHATTER.match(line))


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
    command = snakemake_command(configs, cores, others)
    # Without an activated environment, jobs would find another Python, or none.
    environment = os.environ | {"PATH": path_with_this_python(), "PYTHONIOENCODING": "utf-8"}
    environment["PYTHONSAFEPATH"] = "1"  # Or a random.py in the working folder would be run.
    _require_cache_folder()
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        with subprocess.Popen(
            command,
            env=environment,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            # Ctrl-C reaches Snakemake too. Wait while it tidies up.
            signal.signal(signal.SIGINT, lambda *_: None)
            signal.signal(signal.SIGTERM, lambda *_: process.terminate())
            assert process.stderr is not None
            messages = _follow(process.stderr, show_notes=findings is None)
        output.seek(0)
        said = output.read()
    print(said, end="")
    if process.returncode == 0 and any(line.startswith("Nothing to be done") for line in messages):
        print("Everything is up to date.")
        if findings and findings.exists():
            print(findings.read_text(encoding="utf-8"), end="")
    elif process.returncode or not said:
        print(_explanation(messages), end="", file=sys.stderr)
    else:
        print(*(line for line in messages if line.startswith("Complete log")), end="")
    return process.returncode
