"""What a user's function imports or reads counts as an input."""

import json
import shutil
import sys

import pytest
from conftest import Project

from knnexp import run_study
from knnexp.runs.plan import Plan

OWN = """
from pathlib import Path
import numpy as np
import scipy.special
import config
from lib import scale

def problem(rng, n, d):
    import late
    shift = np.loadtxt(Path(__file__).with_name(f"shift{d}.txt"))
    return rng.random((n, d)), np.full(n, config.ETA * scale.BY + late.PLUS + shift)
"""
FILES = {
    "code/own.py": OWN,
    "code/config.py": "ETA = 0.1\n",
    "code/lib/scale.py": "BY = 1\n",
    "late.py": "PLUS = 0.0\n",
    "code/shift2.txt": "0.0\n",
}
STUDY = {"simulation": "knn_error", "problem": "code/own.py:problem", "d": 2, "n": 9, "trials": 2}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write(tmp_path, FILES)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_each_study_lists_the_files_that_it_used(folder):
    plan = Plan({"studies": {"a": STUDY, "b": STUDY}})
    assert set(plan.files["a"]) == set(plan.files["b"]) == set(FILES)
    assert "late" not in sys.modules


@pytest.mark.parametrize(
    "edit",
    [
        {"code/config.py": "ETA = 0.2\n"},
        {"code/lib/scale.py": "BY = 2\n"},
        {"late.py": "PLUS = 0.1\n"},
        {"code/shift2.txt": "0.1\n"},
    ],
)
def test_an_edit_is_seen_at_once(folder, edit):
    before = Plan({"studies": {"a": STUDY}}).files
    assert run_study(STUDY).bayes_error[0] == pytest.approx(0.1)
    write(folder, edit)
    assert Plan({"studies": {"a": STUDY}}).files != before
    assert run_study(STUDY).bayes_error[0] == pytest.approx(0.2)


def test_an_edit_reruns_the_study_and_the_run_verifies_elsewhere(project, tmp_path):
    write(project.folder, FILES)
    project.write_config({"formats": ["svg"], "studies": {"own": STUDY}})
    project.run("tables")
    write(project.folder, {"code/shift2.txt": "0.3\n"})
    project.run()
    assert project.table("own").bayes_error[0] == pytest.approx(0.4)
    manifest = project.results / "manifest.json"
    assert set(json.loads(manifest.read_text())["inputs"]) == set(FILES)

    other = Project(tmp_path / "other")
    shutil.copy(manifest, other.folder)
    for name in FILES:  # Sent as loose files.
        shutil.copy(project.folder / name, other.folder)
    assert "byte for byte" in other.knnexp("verify", "manifest.json")


def test_a_file_that_the_try_out_missed_is_refused(project):
    late_read = "    if n > 5: open('late.py').close()\n"
    write(
        project.folder,
        FILES
        | {"code/own.py": OWN.replace("    import late\n", late_read).replace("late.PLUS", "0")},
    )
    project.write_config({"studies": {"own": STUDY}})
    assert "used late.py, but not when it was tried" in project.run("tables", succeeds=False)


def test_files_named_like_modules_are_not_run(project):
    names = ("statistics", "random", "json", "numpy", "coverage")
    write(project.folder, FILES | {f"{name}.py": "open('ran', 'w')\n" for name in names})
    project.write_config({"formats": ["svg"], "studies": {"own": STUDY}})
    project.knnexp("run", "config.yaml")
    assert not (project.folder / "ran").exists()
