"""What `make` installs, on which machines, and what it says where it cannot."""

import os
import runpy
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from conftest import ROOT
from packaging.requirements import Requirement

INSTALLER = runpy.run_path(str(ROOT / "requirements" / "install.py"))
LINUX = INSTALLER["Machine"]("Linux", "x86_64", "2.28", (3, 15), "CPython")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PLUGIN = "snakemake-executor-plugin-slurm"

# Builds the stand-in for knnexp, and any other wheel, with no index. The file `hold` holds it up.
BACKEND = """
import pathlib, time, zipfile

def wheel(folder, name):
    with zipfile.ZipFile(f"{folder}/{name}-1-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{name}.py", "")
        about = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n"
        archive.writestr(f"{name}-1.dist-info/METADATA", about)
        archive.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0")
        archive.writestr(f"{name}-1.dist-info/RECORD", "")
    return f"{name}-1-py3-none-any.whl"

def build_editable(folder, *_, **__):
    while pathlib.Path("hold").exists():
        pathlib.Path("holding").touch()
        time.sleep(0.1)
    return wheel(folder, "standin")
"""


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, None),
        ({"processor": "aarch64", "release": "2.41"}, None),
        ({"system": "macOS", "processor": "arm64", "release": "26"}, None),
        ({"system": "Windows", "processor": "amd64", "release": ""}, None),
        ({"python": (3, 14)}, "needs Python 3.15, not 3.14. Try: make PYTHON=python3.15"),
        ({"python": (3, 16)}, "needs Python 3.15, not 3.16"),
        ({"system": "macOS", "release": "15.1"}, "no wheels for macOS x86_64"),
        ({"system": "macOS", "processor": "arm64", "release": "11.7.10"}, "or newer, not 11.7.10"),
        ({"system": "Windows", "processor": "amd64", "python": (3, 10)}, "py -3.15"),
        ({"system": "Windows", "processor": "arm64"}, "x86-64 build"),
        ({"release": "2.17"}, "glibc 2.28 or newer, not 2.17"),
        ({"release": ""}, "another C library"),
        ({"processor": "ppc64le"}, "no wheels for Linux ppc64le"),
        ({"build": "PyPy"}, "PyPy"),
    ],
)
def test_which_machines_are_refused(change, words):
    reason = INSTALLER["refusal"](LINUX._replace(**change))
    assert words in reason if words else reason is None


def test_the_installer_asks_for_the_projects_python():
    assert PROJECT["requires-python"] == ">={}.{}".format(*INSTALLER["VERSION"])


def test_windows_gets_no_slurm_plugin():
    locks = "".join(lock.read_text() for lock in (ROOT / "requirements").glob("*.txt"))
    lines = [*PROJECT["optional-dependencies"]["slurm"], *locks.splitlines()]
    markers = [Requirement(line).marker for line in lines if line.startswith(PLUGIN)]
    assert markers
    for marker in markers:
        assert marker.evaluate({"sys_platform": "linux"})
        assert not marker.evaluate({"sys_platform": "win32"})


def test_the_conda_environment_has_the_packages_dependencies():
    environment = yaml.safe_load((ROOT / "workflow/envs/knnexp.yaml").read_text())
    listed = {name.replace("matplotlib-base", "matplotlib") for name in environment["dependencies"]}
    # Snakemake lends itself to its jobs.
    expected = {line for line in PROJECT["dependencies"] if not line.startswith("snakemake")}
    assert listed == expected | {PROJECT["requires-python"].replace(">=", "python=")}


def path_without(folder, *names):
    """The system's programs, less these."""
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name not in names:
            (folder / program.name).symlink_to(program)
    return str(folder)


@pytest.mark.skipif(not find_spec("snakemake_executor_plugin_slurm"), reason="needs the plugin")
def test_knnexp_runs_beside_the_slurm_plugin_without_which(project, tmp_path):
    project.write_config({"studies": {"edge": {"simulation": "cube_edge", "d": 2, "n": 10}}})
    env = os.environ | {"PATH": path_without(tmp_path / "bin", "which")}
    project.knnexp("run", project.config, "tables", env=env)
    assert len(project.table("edge")) == 1


class Checkout:
    """The real Makefile and installer, on a lock of two empty packages."""

    def __init__(self, folder):
        self.folder, self.venv, self.lock = (
            folder,
            folder / ".venv",
            folder / "requirements/run.txt",
        )
        for name in ("Makefile", "requirements/install.py", "src/knnexp/cli/stand_ins/which"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
        system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        (folder / "pyproject.toml").write_text(system)
        (folder / "backend.py").write_text(BACKEND)
        for name in ("library", PLUGIN.replace("-", "_")):
            runpy.run_path(str(folder / "backend.py"))["wheel"](folder, name)
        self.lock.write_text(f"library==1\n{PLUGIN}==1\n")

    def start(self, **variables):
        env = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "PYTHON"))}
        env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ".", "PYTHON": sys.executable} | variables
        return subprocess.Popen(
            ["make", "install"],
            cwd=self.folder,
            env={name: value for name, value in env.items() if value},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def make(self, succeeds=True, **variables):
        make = self.start(**variables)
        output = make.communicate()[0]
        assert (make.returncode == 0) == succeeds and "Traceback" not in output, output
        return output

    def has(self, name):
        return bool([*self.venv.glob(f"lib/*/site-packages/{name.replace('-', '_')}.py")])


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "Ann's lectures")


@pytest.mark.slow
def test_an_install_is_announced_once_and_follows_the_lock(checkout):
    first, last = checkout.make().splitlines()
    assert first.startswith("Installing") and last.startswith("Installed")
    assert checkout.has("library") and checkout.has("standin") and checkout.has(PLUGIN)
    assert checkout.make() == checkout.make(PYTHON=None) == ""

    (own := checkout.venv / "the user's own").touch()
    checkout.lock.write_text("library==2\n")
    for _ in range(2):
        assert "No matching distribution found for library==2" in checkout.make(succeeds=False)
    checkout.lock.write_text("library==1\n")
    no_python = path_without(checkout.folder / "bin", "python3")
    assert "Installed" in checkout.make(PYTHON=None, PATH=no_python) and own.exists()

    checkout.folder = checkout.folder.rename(checkout.folder.with_name("moved"))
    assert "Replacing .venv" in checkout.make(PYTHON=None)
    subprocess.run([checkout.folder / ".venv/bin/pip", "--version"], check=True)


@pytest.mark.slow
def test_an_install_that_was_killed_is_not_trusted(checkout):
    (hold := checkout.folder / "hold").touch()
    make = checkout.start()
    while not (checkout.folder / "holding").exists():
        assert make.poll() is None, make.communicate()
        time.sleep(0.1)
    os.killpg(make.pid, signal.SIGKILL)
    make.communicate()
    hold.unlink()
    (remnant := checkout.venv / "half a package").touch()
    checkout.make()
    assert checkout.has("standin") and not remnant.exists()


@pytest.mark.slow
def test_the_slurm_plugin_is_installed_only_where_it_can_load(checkout, tmp_path):
    checkout.make()
    bare = path_without(tmp_path / "bin", "which", "sbatch")
    assert "left out" in checkout.make(PATH=bare)
    assert checkout.has("library") and not checkout.has(PLUGIN)

    Path(bare, "sbatch").touch(0o755)  # A login node.
    checkout.make(PATH=bare)
    found = subprocess.check_output([checkout.venv / "bin/which", "sbatch"], env={"PATH": bare})
    assert checkout.has(PLUGIN) and found.decode() == f"{bare}/sbatch\n"


def test_a_missing_compiler_is_named_before_anything_is_installed(checkout):
    checkout.lock.write_text("immutables==0.21\n")
    said = checkout.make(succeeds=False, CC="no-such-cc").splitlines()[0]
    assert "immutables must be compiled, which needs a C compiler (no-such-cc)" in said
    assert not checkout.venv.exists()
