"""What a user's function imports or reads counts as an input."""

import json
import os
import py_compile
import shutil
import sqlite3
import sys
from contextlib import closing

import pandas as pd
import pytest
from conftest import Project

from knnexp import KnnexpError, run_study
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
    """Files that are only named like modules lie beside it, and are not run."""
    names = ("statistics", "random", "json", "numpy", "coverage")
    write(project.folder, FILES | {f"{name}.py": "open('ran', 'w')\n" for name in names})
    project.write_config({"formats": ["svg"], "studies": {"own": STUDY}})
    project.run("results/jobs/own/d2.json", env=os.environ | {"PYTHONSAFEPATH": "1"})
    write(project.folder, {"code/shift2.txt": "0.3\n"})
    project.knnexp("run", "config.yaml", env=os.environ)
    assert project.table("own").bayes_error[0] == pytest.approx(0.4)
    assert not (project.folder / "ran").exists()
    manifest = project.results / "manifest.json"
    assert set(json.loads(manifest.read_text())["inputs"]) == set(FILES)

    other = Project(tmp_path / "other")
    shutil.copy(manifest, other.folder)
    for name in FILES:  # Sent as loose files.
        shutil.copy(project.folder / name, other.folder)
    assert "byte for byte" in other.knnexp("verify", "manifest.json")


def test_a_file_that_the_try_out_missed_is_refused(project):
    late_read = "    if n > 5: open('late' + '.py').close()\n"
    write(
        project.folder,
        FILES
        | {"code/own.py": OWN.replace("    import late\n", late_read).replace("late.PLUS", "0")},
    )
    project.write_config({"studies": {"own": STUDY}})
    assert "used late.py, but not when it was tried" in project.run("tables", succeeds=False)
    project.write_config({"studies": {"own": STUDY | {"inputs": "late.py"}}})
    project.run("results/jobs/own/d2.json")


def reading(expression, top=""):
    return (
        "import os, sqlite3\nfrom pathlib import Path\nimport numpy as np, pandas as pd, pyarrow\n"
        f"{top}\ndef problem(rng, n, d):\n"
        f"    return rng.random((n, d)), np.full(n, {expression})\n"
    )


@pytest.mark.parametrize(
    ("expression", "file"),
    [
        ("pd.read_parquet('code/data/w2.parquet').w[0]", "code/data/w2.parquet"),
        ("pd.read_parquet(f'code/data/w{d}.parquet').w[0]", "code/data/w2.parquet"),
        ("pd.read_parquet(Path(__file__).parent / 'data').w[0]", "code/data/w2.parquet"),
        ("pyarrow.memory_map('code/shift2.txt').size() / 40", "code/shift2.txt"),
        ("sqlite3.connect('w' + '.db').execute('select w from t').fetchone()[0]", "w.db"),
        ("sqlite3.connect('file:w.db?mode=ro', uri=True).total_changes", "w.db"),
    ],
)
def test_a_file_that_a_compiled_library_opens_is_an_input(folder, expression, file):
    (folder / "code" / "data").mkdir()
    table = pd.DataFrame({"w": [0.1]})
    table.to_parquet(folder / "code" / "data" / "w2.parquet")
    with closing(sqlite3.connect(folder / "w.db")) as database:
        table.to_sql("t", database)
    write(folder, {"code/own.py": reading(expression)})
    assert set(Plan({"studies": {"a": STUDY}}).inputs()) == {"code/own.py", file}


def test_what_the_code_writes_or_only_plots_is_no_input(folder):
    top = "open('calls.log', 'a').close()\nif __name__ == '__main__': open('results/tables/a.csv')"
    write(folder, {"code/own.py": reading(0.1, top), "results/tables/a.csv": "", "calls.log": ""})
    assert set(Plan({"studies": {"a": STUDY}}).inputs()) == {"code/own.py"}


def test_a_study_may_list_further_files_and_folders(folder):
    study = STUDY | {"problem": "ramp", "inputs": ["late.py", "code/lib"]}
    assert set(Plan({"studies": {"a": study}}).inputs()) == {"late.py", "code/lib/scale.py"}
    with pytest.raises(KnnexpError, match="key 'inputs': there is no file lost"):
        run_study(study, inputs="lost")


def test_bytecode_never_stands_in_for_the_source(folder):
    write(folder, {"late.py": "PLUS = 0.3\n"})
    py_compile.compile("late.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    write(folder, {"late.py": FILES["late.py"]})
    assert run_study(STUDY).bayes_error[0] == pytest.approx(0.1)


def test_own_code_may_change_the_working_folder(project, monkeypatch):
    top = "os.chdir(Path(__file__).parent)"
    files = {"code/own.py": reading("np.loadtxt('w.txt')", top), "code/w.txt": "0.1"}
    write(project.folder, files | {"other.py": reading(0.2)})
    study = STUDY | {"problem": ["code/own.py:problem", "other.py:problem"]}
    project.write_config({"studies": {"own": study}})
    project.run("tables")
    assert list(project.table("own").bayes_error) == [0.1, 0.2]
    assert {file.name for file in project.folder.glob("code/*")} == {"own.py", "w.txt"}
    monkeypatch.chdir(project.folder)
    run_study(study)
    assert project.folder.samefile(".")


def test_a_job_is_not_sealed_with_a_file_that_it_has_not_used(project):
    """The first job is at work when its file is edited. Afterwards the edit is undone."""
    edit = "n > 5 and os.getenv('EDIT') and os.system('sed -i s/0[.]1/0.3/ code/own.py') or 0.1"
    write(project.folder, {"code/own.py": reading(edit)})
    project.write_config({"studies": {"own": STUDY | {"d": [1, 2]}}})
    said = project.run("tables", "-k", cores=1, succeeds=False, env=os.environ | {"EDIT": "1"})
    assert said.count("code/own.py was changed during the run") == 2
    write(project.folder, {"code/own.py": reading(edit)})
    project.run("tables")
    assert list(project.table("own").bayes_error) == [0.1, 0.1]
