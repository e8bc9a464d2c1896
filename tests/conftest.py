"""A scratch project folder in which the real `snakemake` runs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
import yaml
from conftest_browser import browser, open_pages, read, screen, visit  # noqa: F401
from conftest_faces import faces_home  # noqa: F401
from filelock import FileLock

from knnexp.cli import fork_client

ROOT = Path(__file__).parents[1]
LABEL = "<b>50% & $x_1$ {x} </script>"

# A server makes these imports once. Each of its forks then runs `python -m MODULE ARGUMENTS`.
IMPORTS = """
from snakemake.cli import main
from snakemake.report import auto_report
from knnexp.cli.module import Supervisor
from knnexp.simulations.registry import SIMULATIONS
"""
FORKED = """
import os, runpy, sys

output, *sys.argv = {command}
for number, name in enumerate(["stdout", "stderr"], 1):
    os.dup2(os.open(f"{{output}}/{{name}}", os.O_WRONLY | os.O_CREAT), number)
runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
"""
UNTIL_THE_END = ExitStack()


@cache
def _server():
    """The address of the same kind of server that starts the workflow's jobs."""
    from knnexp.cli.fork_server import serving

    scripts = Path(UNTIL_THE_END.enter_context(tempfile.TemporaryDirectory()))
    (scripts / "command.py").write_text(IMPORTS)
    return UNTIL_THE_END.enter_context(serving(scripts))


def _run_forked(command, folder):
    with tempfile.TemporaryDirectory() as output:
        script = Path(output, "this.command.py")
        script.write_text(IMPORTS + FORKED.format(command=[output, *command[2:]]), "utf-8")
        client = [sys.executable, "-IS", fork_client.__file__, _server(), script]
        status = subprocess.run(client, cwd=folder).returncode
        said = (Path(output, name).read_text("utf-8") for name in ("stdout", "stderr"))
        return subprocess.CompletedProcess(command, status, *said)


class Project:
    """Its commands are forked, which saves the seconds that Snakemake takes to import.

    One that is given `env` starts in a new interpreter, exactly as a user's would.
    """

    def __init__(self, folder):
        self.folder = folder
        self.results = folder / "results"
        self.config = folder / "config.yaml"
        folder.mkdir(parents=True, exist_ok=True)

    def write_config(self, config):
        """Without the lectures, unless `config` asks for them."""
        self.config.write_text(yaml.safe_dump({"lectures": False} | config), encoding="utf-8")

    def command(self, *arguments, cores=2):
        place = ["-s", ROOT / "Snakefile", "-d", self.folder, "--cores", cores]
        config = ["--configfile", self.config] if self.config.exists() else []
        return [sys.executable, "-m", "snakemake", *map(str, [*arguments, *place, *config])]

    def run(self, *arguments, cores=2, succeeds=True, env=None):
        """Run Snakemake and return all that it printed."""
        return self._finish(self.command(*arguments, cores=cores), succeeds, env)

    def knnexp(self, *arguments, succeeds=True, env=None):
        return self._finish([sys.executable, "-m", "knnexp", *map(str, arguments)], succeeds, env)

    def _finish(self, command, succeeds, env):
        if env is None and sys.platform == "linux":
            done = _run_forked(command, self.folder)
        else:
            done = subprocess.run(
                command, cwd=self.folder, env=env, capture_output=True, encoding="utf-8"
            )
        output = done.stderr + done.stdout
        assert (done.returncode == 0) == succeeds, output
        assert "Traceback" not in output, output
        return output

    def jobs_to_run(self, *arguments, env=None):
        """How many jobs of each rule a run would start."""
        counts = re.findall(r"^(\w+) +(\d+)$", self.run(*arguments, "-n", env=env), re.MULTILINE)
        return {rule: int(count) for rule, count in counts if rule != "total"}

    def copy_to(self, folder):
        """A copy to edit. It keeps the files' times, so what was up to date still is."""
        return Project(shutil.copytree(self.folder, folder, dirs_exist_ok=True))

    def table(self, name, folder="tables"):
        return pd.read_csv(self.results / folder / f"{name}.csv")

    def snapshot(self):
        """The bytes of every cell file, table and figure."""
        return {
            str(file.relative_to(self.results)): file.read_bytes()
            for folder in ("cells", "tables", "figures")
            for file in sorted((self.results / folder).rglob("*"))
            if file.is_file()
        }


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def shared_run(tmp_path_factory, name, run):
    """A project in which `run(project)` has been called once, for all of xdist's workers.

    What that returned is its `output`. A test that changes the project must work on a copy.
    """
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    project, output = Project(base / f"shared_{name}"), base / f"shared_{name}.txt"
    with FileLock(base / f"shared_{name}.lock"):
        if not output.exists():
            output.write_text(run(project), encoding="utf-8")
    project.output = output.read_text(encoding="utf-8")
    return project


@pytest.fixture(scope="session")
def lectures(tmp_path_factory):
    """A finished run of the lectures on the quick config, with one study of a user's."""
    config = yaml.safe_load((ROOT / "config" / "quick.yaml").read_text(encoding="utf-8"))
    config["studies"]["mine"] = {
        "simulation": "cube_edge",
        "title": LABEL,
        "d": [2, 9],
        "n": [5, 50],
        "K": [1, 9],
    }

    def run(project):
        project.write_config(config)
        return project.run(env=os.environ)

    return shared_run(tmp_path_factory, "lectures", run)


@pytest.fixture
def source(tmp_path):
    """A copy of the package to edit, and the environment that runs it."""
    package = shutil.copytree(ROOT / "src" / "knnexp", tmp_path / "src" / "knnexp")
    return package, os.environ | {"PYTHONPATH": str(package.parent)}


def pytest_sessionfinish():
    UNTIL_THE_END.close()


def pytest_collection_modifyitems(items):
    """Whatever starts Snakemake is slow."""
    for item in items:
        if {"project", "original", "finished", "lectures"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def recipes():
    """The text of each recipe in the manual, by its title."""
    _, *sections = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8").split("\n## ")
    return dict(section.split("\n", 1) for section in sections)


def follow_recipe(title, folder):
    """Save a recipe's files, as its reader would, and return its commands."""
    commands = []
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", recipes()[title], re.M | re.S):
        if language == "sh":
            commands += map(shlex.split, text.splitlines())
        else:
            (folder / text.split()[1]).write_text(text, encoding="utf-8")
    return commands
