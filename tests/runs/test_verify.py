"""The manifest, and `knnexp verify`."""

import hashlib
import io
import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from conftest import ROOT, shared_run

from knnexp import run_study
from knnexp.basics.errors import KnnexpError
from knnexp.basics.leftovers import remove_abandoned
from knnexp.runs.comparison import Verdict, compare
from knnexp.runs.config import parse_config
from knnexp.runs.manifest import MOST_ROWS, make_manifest
from knnexp.runs.recorded_run import find_inputs, read_record, stage
from knnexp.runs.verification import Verification
from knnexp.simulations.registry import parse_study
from knnexp.study.csv_files import read_table, rounded, write_table
from knnexp.study.estimates import tabulate
from knnexp.study.jobs import Job
from knnexp.study.runner import simulate

VERSION_1 = ROOT / "tests" / "data" / "manifest_version_1.json"
RIDGE = "def ridge(x):\n    return x[:, 0] * x[:, 0] + {} * x[:, 1]\n"
STUDY = {"simulation": "epe", "target": "own.py:ridge", "d": [2, 3], "n": 30, "trials": 400}
TABLE, CELLS, FIGURE = "tables/ridge.csv", "cells/ridge.csv", "figures/ridge.svg"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    def run(project):
        (project.folder / "own.py").write_text(RIDGE.format(1))
        project.write_config({"formats": ["svg"], "studies": {"ridge": STUDY}})
        return project.run()

    return shared_run(tmp_path_factory, "verify", run)


@pytest.fixture
def copy(original, tmp_path):
    return original.copy_to(tmp_path / "copy")


def everything_in(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*")}


def test_manifest_records_the_run(original):
    text = (original.results / "manifest.json").read_text()
    manifest = json.loads(text)
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in original.snapshot().items()}
    assert manifest["files"] == hashes
    assert manifest["inputs"] == {"own.py": hashlib.sha256(RIDGE.format(1).encode()).hexdigest()}
    assert manifest["config"]["studies"]["ridge"]["K"] == [1]
    assert str(original.folder) not in text


def test_manifest_alone_shows_a_real_difference_and_its_cause(original, project):
    manifest = json.loads((original.results / "manifest.json").read_text())
    manifest["packages"]["numpy"] = "0.9"
    (project.folder / "sent.json").write_text(json.dumps(manifest))
    assert "own.py, which is not here" in project.knnexp("verify", "sent.json", succeeds=False)

    (project.folder / "own.py").write_text(RIDGE.format(3))
    output = project.knnexp("verify", "sent.json", succeeds=False)
    for words in ("Real difference", "epe at d=2, n=30, K=1", "numpy: 0.9 then", "input own.py:"):
        assert words in output


def test_a_partial_run_leaves_no_stale_manifest(copy):
    copy.write_config({"formats": ["svg"], "studies": {"ridge": STUDY | {"n": 40}}})
    copy.run(f"results/{TABLE}")
    assert not (copy.results / "manifest.json").exists()


def test_a_version_1_manifest_still_verifies(project):
    assert "Reproduced" in project.knnexp("verify", VERSION_1)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: "[]", "no format_version"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "Upgrade"),
        (lambda text: text.replace('"files"', '"flies"'), "files: Field required"),
        (lambda text: text.replace('"studies"', '"stories"'), "no proper studies"),
        (lambda text: text.replace('"csv": "e', '"csv": "A'), "damaged"),
        (lambda text: text.replace('"figures/', '"figures/../'), "damaged"),
    ],
)
def test_a_bad_manifest_is_explained(tmp_path, damage, message):
    (tmp_path / "manifest.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(KnnexpError, match=message):
        read_record(tmp_path / "manifest.json")


def test_inputs_above_the_folder_and_from_another_machine_are_staged(original, tmp_path):
    record = read_record(original.results / "manifest.json")
    digest = record.inputs.pop("own.py")
    record.inputs = {"../code/own.py": digest, "/home/nobody/own.py": digest}
    record.config["studies"] = {name: {"target": f"{name}:ridge"} for name in record.inputs}
    folder, config = stage(record, find_inputs(record, original.results / "m.json"), tmp_path)
    assert (folder / "../code").resolve().is_relative_to(tmp_path)
    for study in config["studies"].values():
        assert (folder / study["target"].removesuffix(":ridge")).read_text() == RIDGE.format(1)


@pytest.mark.parametrize(
    ("system", "recorded", "written"),
    [
        ("Windows", r"code\own.py", r"code\own.py"),
        ("Windows", r"code\own.py", "code/own.py"),
        ("Windows", r"..\code\own.py", r"..\code\own.py"),
        ("Windows", r"C:\Users\nobody\own.py", "c:/Users/nobody/own.py"),
        ("Windows", r"C:\Users\nobody\code\own.py", r"~\code\own.py"),
        ("Linux", "/home/nobody/code/own.py", "~/code/own.py"),
    ],
)
def test_inputs_are_found_by_the_names_of_another_system(
    original, tmp_path, system, recorded, written
):
    record = read_record(original.results / "manifest.json")
    record.platform["system"], record.inputs = system, {recorded: record.inputs["own.py"]}
    record.config["studies"] = {"ridge": {"target": f"{written}:ridge"}}
    folder, config = stage(record, find_inputs(record, original.results / "m.json"), tmp_path)
    file = folder / config["studies"]["ridge"]["target"].removesuffix(":ridge")
    assert file.read_text() == RIDGE.format(1)
    assert file.resolve().is_relative_to(tmp_path) or file == original.folder / "own.py"


AS_ON_WINDOWS = """
import sys, psutil

def refuse(event, arguments):
    if event == "os.symlink":
        raise PermissionError("A required privilege is not held by the client")
    if event == "shutil.rmtree":
        if any(file.path.startswith(str(arguments[0])) for file in psutil.Process().open_files()):
            raise PermissionError("Sharing violation")

sys.addaudithook(refuse)
"""


def test_verify_finds_the_same_bytes_and_writes_nothing(original, tmp_path):
    """It also makes no symbolic link and deletes no open file, which Windows would refuse."""
    (tmp_path / "sitecustomize.py").write_text(AS_ON_WINDOWS)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT / "src")])}
    before = everything_in(original.folder)
    output = original.knnexp("verify", "results/manifest.json", env=env)
    assert "Same bytes: 3 of 3 files" in output
    assert output.endswith("Reproduced byte for byte.\n")
    assert everything_in(original.folder) == before


def test_a_killed_verify_ends_its_rerun_and_its_folder_is_removed_later(original, tmp_path):
    command = [sys.executable, "-m", "knnexp", "verify", original.results / "manifest.json"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as verify:
        while not [*tmp_path.glob("knnexp-*/results")]:
            assert verify.poll() is None
            time.sleep(0.02)
        assert not remove_abandoned(tmp_path, "knnexp")
        (rerun,) = psutil.Process(verify.pid).children()
        verify.kill()
    with suppress(psutil.NoSuchProcess):
        while rerun.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)
    assert not [*tmp_path.glob("knnexp-*/results/manifest.json")]
    assert verify.pid in remove_abandoned(tmp_path, "knnexp")


def verdicts(original, rerun, beside, monkeypatch, changed=("numpy",)):
    monkeypatch.chdir(original.folder)
    record = read_record(original.results / "manifest.json")
    verification = Verification(
        record, beside, rerun, parse_config(record.config).studies, set(changed)
    )
    return {name: found.verdict for name, found in verification.findings.items()}, verification


@pytest.mark.parametrize("has_originals", [True, False])
@pytest.mark.parametrize(
    ("factor", "verdict"),
    [(1 + 1e-11, Verdict.ROUNDING_ONLY), (1.02, Verdict.CHANCE), (3, Verdict.REAL_DIFFERENCE)],
)
def test_only_a_table_is_judged_by_chance(
    original, copy, monkeypatch, factor, verdict, has_originals
):
    for name in (TABLE, CELLS):
        table = read_table(copy.results / name)
        write_table(copy.results / name, table.assign(epe=table["epe"] * factor))
    (copy.results / FIGURE).write_text("<svg/>")
    beside = original.results if has_originals else copy.folder
    found, _ = verdicts(original, copy.results, beside, monkeypatch)
    of_cells = Verdict.NOT_COMPARED if verdict == Verdict.CHANCE else verdict
    assert found == {TABLE: verdict, CELLS: of_cells, FIGURE: Verdict.NOT_COMPARED}


@pytest.mark.parametrize("changed", [[], ["input own.py"], ["input own.py", "numpy"]])
def test_only_other_software_excuses_other_numbers(original, copy, monkeypatch, changed):
    table = read_table(copy.results / TABLE)
    write_table(copy.results / TABLE, table.assign(epe=table["epe"] * 1.02))
    found, _ = verdicts(original, copy.results, original.results, monkeypatch, changed)
    assert found[TABLE] == Verdict.REAL_DIFFERENCE


def test_altered_originals_are_named_and_not_trusted(original, copy, monkeypatch):
    (copy.results / CELLS).write_bytes((copy.results / CELLS).read_bytes().replace(b"\n", b"\r\n"))
    write_table(copy.results / TABLE, read_table(copy.results / TABLE).assign(epe=0.5))
    found, verification = verdicts(original, original.results, copy.results, monkeypatch)
    assert set(found.values()) == {Verdict.SAME_BYTES}
    assert verification.altered == [TABLE, CELLS]
    assert verification.falsified() == [TABLE]


def test_a_long_table_is_judged_by_some_rows(copy, original, monkeypatch):
    monkeypatch.setitem(MOST_ROWS, "tables", 1)
    path = copy.results / "manifest.json"
    recipe = json.loads(path.read_text()) | {"files": {TABLE: []}}
    path.write_text(json.dumps(make_manifest(recipe, [copy.results / TABLE])))
    write_table(copy.results / TABLE, read_table(copy.results / TABLE).assign(noise2=1.0))
    finding = Verification(read_record(path), copy.folder, copy.results, {}, set()).findings[TABLE]
    assert finding.verdict == Verdict.REAL_DIFFERENCE
    assert finding.left_out == ("1 of 2 rows (the manifest keeps one row in 2)",)


def table_of(study):
    return rounded(tabulate(study, simulate(Job(study), 1))[1])


@pytest.mark.parametrize(
    ("settings", "change"),
    [
        # In high d a sample's SE is far too small.
        ({"simulation": "epe", "d": [2, 20], "n": 50, "trials": 100}, {"noise": 0.3}),
        ({"simulation": "pair_distance", "d": [2, 50], "trials": 300}, {"metric": "manhattan"}),
        (
            {"simulation": "knn_error", "problem": "waves", "d": 3, "n": 99, "test_points": 500},
            {"problem": "gaussians"},
        ),
    ],
)
@pytest.mark.slow
def test_other_seeds_differ_by_chance_and_other_options_really(settings, change):
    study = parse_study(settings)
    table = table_of(study)
    for seed in range(1, 16):
        finding = compare(table_of(parse_study(settings | {"seed": seed})), table, study)
        assert finding.verdict == Verdict.CHANCE, finding.reason
    changed = table_of(parse_study(settings | change))
    assert compare(changed, table, study).verdict == Verdict.REAL_DIFFERENCE


@pytest.mark.parametrize("column", ["edge", "edge_se", "edge_exact", "trials", "n"])
def test_no_column_changes_unseen(column):
    study = parse_study({"simulation": "cube_edge", "d": [2, 3], "n": 50, "trials": 200})
    table = table_of(study)
    finding = compare(table.assign(**{column: table[column] * 2}), table, study)
    assert finding.verdict == Verdict.REAL_DIFFERENCE
    assert finding.reason.startswith(f"{column} at d=2")


def test_two_honest_draws_of_tiny_distances_differ_by_chance():
    settings = {"simulation": "nn_distance", "query": "random", "d": 1, "n": [10, 1e200]}
    old, new = (run_study(settings, seed=seed) for seed in (0, 1))
    assert compare(old, new, parse_study(settings)).verdict == Verdict.CHANCE
    wrong = new.assign(distance=new.distance * [1, 1.5])
    assert compare(old, wrong, parse_study(settings)).verdict == Verdict.REAL_DIFFERENCE


@pytest.mark.parametrize(
    ("se", "verdict"), [(2.26623e-17, Verdict.ROUNDING_ONLY), (1e-14, Verdict.REAL_DIFFERENCE)]
)
def test_an_se_of_nothing_but_rounding_may_differ(se, verdict):
    """As between Windows and Linux."""
    old = read_table(io.BytesIO(b"d,error,error_se\n2,0.257575757576,1.60247e-17\n"))
    assert compare(old, old.assign(error_se=se)).verdict == verdict
