"""A scratch project folder in which the real `snakemake` runs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from conftest_browser import browser, visit  # noqa: F401
from conftest_faces import faces_home  # noqa: F401

ROOT = Path(__file__).parents[1]
LABEL = "<b>50% & $x_1$ {x} </script>"


class Project:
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


@pytest.fixture(scope="session")
def lectures(tmp_path_factory):
    """A finished run of the lectures on the quick config, with one study of a user's."""
    project = Project(tmp_path_factory.mktemp("lectures"))
    config = yaml.safe_load((ROOT / "config" / "quick.yaml").read_text(encoding="utf-8"))
    config["studies"]["mine"] = {
        "simulation": "cube_edge",
        "title": LABEL,
        "d": [2, 9],
        "n": [5, 50],
        "K": [1, 9],
    }
    project.write_config(config)
    project.output = project.run()
    return project


@pytest.fixture
def source(tmp_path):
    """A copy of the package to edit, and the environment that runs it."""
    package = shutil.copytree(ROOT / "src" / "knnexp", tmp_path / "src" / "knnexp")
    return package, os.environ | {"PYTHONPATH": str(package.parent)}


def pytest_collection_modifyitems(items):
    """Whatever starts Snakemake is slow."""
    for item in items:
        if {"project", "original", "finished", "lectures"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
