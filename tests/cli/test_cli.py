"""The `knnexp` command, as a user types it."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from knnexp import run_study
from knnexp.simulations.registry import keys_of

TINY = "studies:\n  edge: {simulation: cube_edge, d: 2, n: 10}\n"


def test_help_and_version_import_nothing_heavy(project):
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    for flag, answer in (("--help", "verify"), ("--version", "knnexp 0.")):
        output = project.knnexp(flag, env=env)
        assert answer in output and " numpy" not in output and " snakemake" not in output


def test_init_overwrites_nothing_and_its_config_runs_alone(project):
    project.knnexp("init")
    starter = project.folder / "knnexp.yaml"
    starter.write_bytes(edited := starter.read_bytes() + b"# mine\n")
    assert "exists" in project.knnexp("init", succeeds=False)
    assert starter.read_bytes() == edited

    output = project.knnexp("run", "knnexp.yaml", "--cores", 2, "--config", "formats=png")
    assert "exact value in 0 of 27 cells" in output and "localrule" not in output
    assert [file.name for file in (project.results / "figures").iterdir()] == ["my_study.png"]
    assert "Nothing to be done" in project.knnexp(
        "run", "--cores", 2, "knnexp.yaml", "--config", "formats=png"
    )


def test_without_a_config_it_plans_the_lectures(project):
    output = project.knnexp("run", "-n")
    assert "figure=twice_bayes" in output and "knnexp.yaml" not in output.replace("envs/knnexp", "")
    project.knnexp("init")
    note = "Note: this runs the lectures. For your studies in knnexp.yaml: knnexp run knnexp.yaml"
    assert project.knnexp("run", "--list-rules").startswith(note)
    assert note not in project.knnexp("run", "knnexp.yaml", "--list-rules")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.yaml"], "absent.yaml: No such file"),
        (["run", "tiny.yaml", "--config", "style=poster"], "unknown style 'poster'"),
        (["run", "tiny.yaml", "--profile", "absent"], "absent"),
        (["run", "tiny.yaml", "--cores", "0"], "at least 1"),
        (["run", "tiny.yaml", "results/figures/egde.pdf"], "No rule to produce"),
        (["data", "absent.csv", "--label", "y"], "There is no file"),
        (["data", "t.csv", "--label", "y", "--K", "0,3"], "key 'K': must be at least 1"),
        (["data", "t.csv", "--label", "kind", "--folds", "21"], "20 rows are too few for 21 folds"),
        (["data", "t.csv", "--label", "knid"], "Did you mean 'kind'"),
    ],
)
def test_bad_input_gets_a_short_message(project, arguments, message):
    (project.folder / "tiny.yaml").write_text(TINY)
    (project.folder / "t.csv").write_text(
        "a,kind\n" + "".join(f"{i * i}.5,{i % 2}\n" for i in range(20))
    )
    output = project.knnexp(*arguments, succeeds=False)
    assert message in output and len(output.splitlines()) <= 6
    assert not project.results.exists()


def test_a_spreadsheets_file_with_a_test_file(project):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(260, 3)).round(4), columns=["größe", "b", "c"])
    table["kind"] = np.where(table["b"] + rng.normal(size=260) > 0, "NA", "<b>50% & $x_1$")
    train, test = table[:200], table[200:]
    (project.folder / "my files").mkdir()
    file = project.folder / "my files" / "mes données.csv"
    train.to_csv(file, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    test.iloc[:, ::-1].to_csv(project.folder / "test.csv", index=False)

    command = [
        "data",
        file,
        "--label",
        "kind",
        "--test",
        "test.csv",
        "--K",
        "1,5,101",
        "--scale",
        "none",
    ]
    output = project.knnexp(*command)
    assert "not scaled" in output and "(best K: " in output
    assert project.table("mes données/profile").features[0] == "größe,b,c"
    assert (project.results / "figures" / "mes données.pdf").exists()
    full = project.table("mes données").query("n == 200 and d == 3")
    assert list(full.K) == [1, 5, 101]
    for row in full.itertuples():
        model = KNeighborsClassifier(row.K).fit(train.iloc[:, :3], train.kind)
        assert row.error == pytest.approx(1 - model.score(test.iloc[:, :3], test.kind))

    assert "(best K: " in project.knnexp(*command)  # With nothing to be done.
    train[:150].to_csv(file, index=False)
    project.knnexp(*command, "results/tables/mes données.csv")
    assert project.table("mes données").n.max() == 150


def test_each_key_of_a_data_set_is_a_flag(project):
    keys = set(keys_of("dataset")) - {"simulation", "data", "on_request"}
    flags = project.knnexp("data", "--help").split()
    assert [key for key in keys if f"--{key.replace('_', '-')}" not in flags] == []


def test_the_flags_give_the_table_of_the_same_keys(project):
    X = np.random.default_rng(0).normal(size=(90, 3))
    pd.DataFrame(X, columns=[*"abc"]).assign(y=X[:, 0] > 0).to_csv(
        project.folder / "t.csv", index=False
    )
    flags = "--folds 3 --test-points 60 --seed 4..5 --K 1,3 --d 2,all --n 30,all --fan-out seed"
    flags += " --metric euclidean,l0.5 --estimator knn,least_squares --compare-to knn --title Mine"
    project.knnexp("data", "t.csv", "--label", "y", *flags.split())
    keys = {"simulation": "dataset", "data": project.folder / "t.csv", "label": "y", "folds": 3}
    keys |= {"test_points": 60, "seed": [4, 5], "K": [1, 3], "d": [2, "all"], "n": [30, "all"]}
    keys |= {"metric": ["euclidean", "l0.5"], "estimator": ["knn", "least_squares"]}
    pd.testing.assert_frame_equal(project.table("t"), run_study(keys | {"compare_to": "knn"}))
    assert len([*(project.results / "jobs" / "t").glob("seed*.json")]) == 2
    assert (project.results / "captions" / "t.txt").read_text("utf-8").startswith("Mine")


def test_an_environment_whose_path_has_a_space(project, tmp_path):
    (environment := tmp_path / "My Lectures").symlink_to(sys.prefix)
    (project.folder / "tiny.yaml").write_text(TINY)
    command = [environment / "bin" / "python3", "-m", "knnexp", "run", "tiny.yaml", "tables"]
    subprocess.run(command, cwd=project.folder, check=True)
    assert len(project.table("edge")) == 1


def test_an_unusable_home_folder_gets_a_message(project):
    (project.folder / "tiny.yaml").write_text(TINY)
    env = {k: v for k, v in os.environ.items() if k != "XDG_CACHE_HOME"}
    env["HOME"] = str(project.folder / "tiny.yaml")
    assert "Set HOME" in project.knnexp("run", "tiny.yaml", env=env, succeeds=False)
    project.knnexp("run", "tiny.yaml", "-n", env=env | {"XDG_CACHE_HOME": str(project.folder)})


@pytest.mark.parametrize("flags", [["-p"], ["--rerun-incomplete", "-k"], ["--retries", "1"]])
def test_the_config_may_follow_any_flag(project, flags):
    (project.folder / "tiny.yaml").write_text(TINY)
    output = project.knnexp("run", *flags, "tiny.yaml", "-n", "tables")
    assert "study=edge" in output and "twice_bayes" not in output
