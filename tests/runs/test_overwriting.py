"""No run loses an input, another file's results, or another run's record."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import shared_run

QUICKLY = ("--label", "y", "--K", "1", "--config", "formats=svg")
EDGE = {"simulation": "cube_edge", "d": 2, "n": 10}


def save(file, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=120)
    file.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"x": rng.normal(size=120) + y, "y": y}).to_csv(file, index=False)
    return file.read_bytes()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    def run(project):
        save(project.folder / "a" / "data.csv")
        return project.knnexp("data", "a/data.csv", *QUICKLY)

    return shared_run(tmp_path_factory, "analysed", run)


@pytest.fixture
def analysed(original, tmp_path):
    return original.copy_to(tmp_path / "analysed")


def test_the_command_does_not_replace_its_input(project):
    before = save(file := project.results / "tables" / "features.csv")
    output = project.knnexp("data", "results/tables/features.csv", *QUICKLY, succeeds=False)
    assert "is an input of this run" in output and "--name" in output
    assert file.read_bytes() == before


def test_nor_does_another_study_through_a_link(project):
    before = save(file := project.results / "cells" / "edge.csv")
    (project.folder / "link.csv").symlink_to(file)
    data = {"simulation": "dataset", "data": "link.csv", "label": "y"}
    project.write_config({"studies": {"edge": EDGE, "mine": data}})
    assert "link.csv is an input of this run" in project.run(succeeds=False)
    assert file.read_bytes() == before


def test_a_second_file_of_one_name_needs_a_name_and_the_first_manifest_is_kept(analysed):
    save(analysed.folder / "b" / "data.csv", seed=1)
    before, manifest = analysed.snapshot(), (analysed.results / "manifest.json").read_bytes()
    output = analysed.knnexp("data", "b/data.csv", *QUICKLY, succeeds=False)
    assert "results of a/data.csv" in output and "--name" in output

    output = analysed.knnexp("data", "b/data.csv", "--name", "b", *QUICKLY)
    assert before.items() < analysed.snapshot().items()
    (kept,) = analysed.results.glob("manifest-*.json")
    assert kept.read_bytes() == manifest and f"kept as results/{kept.name}" in output
    assert list(
        json.loads((analysed.results / "manifest.json").read_text())["config"]["studies"]
    ) == ["b"]


def test_a_file_named_like_a_lecture_study(project):
    save(project.results / "tables" / "edge_lengths.csv")
    save(project.folder / "edge_lengths.csv")
    assert "--name" in project.knnexp("data", "edge_lengths.csv", *QUICKLY, succeeds=False)


def test_a_config_does_not_replace_what_the_command_made(analysed):
    analysed.write_config({"studies": {"data": EDGE}})
    assert "made from a/data.csv" in analysed.run(succeeds=False)
    (analysed.results / "configs" / "data.yaml").unlink()
    assert analysed.jobs_to_run()["simulate_cells"] == 1


def test_touch_keeps_the_manifest_and_the_logs(analysed):
    def records():
        files = [analysed.results / "manifest.json", *analysed.results.glob("logs/**/*.log")]
        return {file: file.read_bytes() for file in files}

    before = records()
    analysed.knnexp("data", "a/data.csv", "--touch", "--forceall", *QUICKLY)
    assert records() == before and all(before.values())


def test_changed_labels_are_a_real_difference(analysed):
    table = pd.read_csv(file := analysed.folder / "a" / "data.csv")
    table.loc[:14, "y"] = 1 - table.loc[:14, "y"]
    table.to_csv(file, index=False)
    manifest = json.loads((path := analysed.results / "manifest.json").read_text())
    manifest["packages"]["numpy"] = "0.9"  # Even where chance would otherwise be an excuse.
    path.write_text(json.dumps(manifest))
    output = analysed.knnexp("verify", "results/manifest.json", succeeds=False)
    assert "Real difference" in output and "input a/data.csv" in output
