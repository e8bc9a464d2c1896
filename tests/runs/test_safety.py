"""Checking a stranger's manifest or config runs only code that can be read first."""

import hashlib
import json
import subprocess
from argparse import Namespace

import pytest
from conftest import ROOT

from knnexp import KnnexpError
from knnexp.cli import verify
from knnexp.runs.yaml_file import check_yaml

TEMPLATE = next((ROOT / "tests" / "data" / "released").rglob("own_problem/manifest.json"))
STUDY = {"simulation": "knn_error", "problem": "ramp", "d": 2, "n": 9, "trials": 2}
PROBLEM = "def problem(rng, n, d):\n    return rng.random((n, d)), [0.5] * n\n"


@pytest.fixture
def sent(tmp_path):
    """Writes a manifest with this study and these inputs. Any code that runs leaves a trace."""

    def write(study, inputs):
        record = json.loads(TEMPLATE.read_bytes())
        record["config"]["studies"] = {"s": STUDY | study}
        record["inputs"] = {str(name): hashlib.sha256(b"").hexdigest() for name in inputs}
        (tmp_path / "manifest.json").write_text(json.dumps(record))
        return Namespace(manifest=tmp_path / "manifest.json", cores="1", dry_run=True)

    (tmp_path / "helper.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{PROBLEM}")
    (tmp_path / "own.py").write_text(f"import helper\n{PROBLEM}")
    yield write
    assert not (tmp_path / "ran").exists()


def test_a_file_that_is_not_listed_is_not_run(sent, tmp_path):
    with pytest.raises(KnnexpError, match=r"helper\.py, which is not among its inputs"):
        verify.main(sent({"problem": f"{tmp_path}/helper.py:problem"}, []), [])


def test_nor_is_one_that_a_listed_file_imports(sent, tmp_path, project):
    options = sent({"problem": f"{tmp_path}/own.py:problem"}, [tmp_path / "own.py"])
    said = project.knnexp("verify", options.manifest, succeeds=False)
    assert "helper.py is not among the manifest's Python files" in said


@pytest.mark.parametrize("start", ["", "../" * 30])
def test_the_standard_library_cannot_be_listed(sent, tmp_path, start):
    file = start + subprocess.__file__.lstrip("/" if start else "")
    estimator = {"use": f"{file}:run", "args": ["touch", str(tmp_path / "ran")]}
    for inputs in ([], [file]):
        with pytest.raises(KnnexpError, match="belongs to Python"):
            verify.main(sent({"estimator": estimator}, inputs), [])


def test_nor_can_the_settings_of_a_library(sent, tmp_path):
    (tmp_path / ".numba_config.yaml").write_text("cache_dir: here")
    with pytest.raises(KnnexpError, match="holds a library's settings"):
        verify.main(sent({}, [".numba_config.yaml"]), [])


def test_a_dry_run_names_the_code_and_runs_none(sent, tmp_path, capsys):
    study = {"problem": "own.py:problem", "estimator": ["knn", "sklearn.svm.SVC"]}
    assert verify.main(sent(study, ["own.py", "helper.py"]), []) == 0
    assert capsys.readouterr().out.splitlines() == [
        "Verifying may run these Python files, and no others:",
        f"  {tmp_path}/own.py",
        f"  {tmp_path}/helper.py",
        "Verifying imports and fits sklearn.svm.SVC.",
    ]


TEMPLATED = "__use_yte__: true\nstyle: ?open('ran', 'w') and 'paper'\n"


@pytest.mark.parametrize(
    "text", [TEMPLATED, "studies: {s: {estimator: {use: !!python/name:os.system '', command: x}}}"]
)
def test_a_config_is_never_run_as_python(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(KnnexpError, match="line 1: a config holds plain values"):
        check_yaml(tmp_path / "config.yaml")


def test_not_even_by_snakemake_itself(project):
    project.config.write_text(TEMPLATED)
    assert "cannot run Python" in project.run("-n", succeeds=False)
    assert not (project.folder / "ran").exists()
