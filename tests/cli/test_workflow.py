"""The workflow, through the real snakemake: what it makes, and what an edit reruns."""

import os
import shutil

import pandas as pd
import pytest
from conftest import ROOT, shared_run

from knnexp import run_study

ERROR = {"simulation": "knn_error", "problem": "ramp", "d": [2, 8], "n": [10, "1e2"], "K": [1, 15]}
ERROR |= {"seed": [0, 1], "trials": 2, "test_points": 100, "fan_out": ["d"]}
EDGE = {"simulation": "cube_edge", "d": 3, "n": 50, "trials": 400}
STUDIES = {"error": ERROR, "edge": EDGE}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    def run(project):
        project.write_config({"studies": STUDIES})
        return project.run()

    return shared_run(tmp_path_factory, "workflow", run)


@pytest.fixture
def rerun(finished, tmp_path):
    """A finished run to edit."""
    return finished.copy_to(tmp_path / "rerun")


def test_a_study_gets_its_cells_table_and_figure(finished):
    assert len(finished.table("error", "cells")) == 12
    pd.testing.assert_frame_equal(finished.table("error"), run_study(ERROR), check_exact=True)
    assert {f"figures/error.{kind}" for kind in ("pdf", "svg", "png")} <= set(finished.snapshot())
    for folder in ("logs", "benchmarks"):
        assert len(list((finished.results / folder / "simulate_cells" / "error").iterdir())) == 2
    assert finished.output.count("left out 2 (d, n, K) with K > n") == 1
    for words in (
        "exact value in 1 of 7 cells (edge in 1)",
        "in 7 of 7 cells by a plain",
        "error of 6 cells",
    ):
        assert words in finished.output
    assert "6 cells (error in 6) where the main result has no exact value" in finished.output


def test_a_benchmark_is_of_the_job_and_not_of_its_client(finished):
    usage = pd.read_table(finished.results / "benchmarks" / "draw_figure" / "edge.tsv").iloc[0]
    assert list(usage.index) == ["s", "max_rss", "cpu_time"]
    assert (usage > 0).all() and usage.max_rss > 50


def test_the_bytes_do_not_depend_on_cores_or_fan_out(finished, project):
    project.write_config(
        {"studies": STUDIES | {"error": ERROR | {"fan_out": ["d", "n", "K", "seed"]}}}
    )
    project.run(cores=8, env=os.environ)
    assert len(list((project.results / "jobs" / "error").iterdir())) == 12
    assert project.snapshot() == finished.snapshot()
    assert (project.results / "report.html").read_bytes() == (
        finished.results / "report.html"
    ).read_bytes()


def test_a_new_value_runs_only_its_job_and_a_removed_one_leaves_the_tables(rerun):
    rerun.write_config({"studies": STUDIES | {"error": ERROR | {"d": [2, 5, 8]}}})
    jobs = rerun.jobs_to_run()
    assert (jobs["simulate_cells"], jobs["tabulate_study"], jobs["draw_figure"]) == (1, 1, 1)
    rerun.write_config({"studies": STUDIES | {"error": ERROR | {"d": 8}}})
    assert "simulate_cells" not in rerun.jobs_to_run()
    output = rerun.run("--until", "tabulate_study", "-p")
    assert "rule tabulate_study:" in output  # That flag asks for Snakemake's own words.
    summary = output.partition("Up to date:")[2]  # It leaves out what is now stale.
    assert "Open the folder results/tables." in summary and "report" not in summary
    assert set(rerun.table("error").d) == set(rerun.table("error", "cells").d) == {8}
    assert rerun.jobs_to_run()["draw_figure"] == 1


def test_a_nested_override_reruns_just_its_study_even_without_snakemakes_records(rerun):
    shutil.rmtree(rerun.folder / ".snakemake")
    assert rerun.jobs_to_run() == {}
    jobs = rerun.jobs_to_run("--config", "studies={error: {metric: manhattan, n: [1e1, 100]}}")
    assert (jobs["simulate_cells"], jobs["draw_figure"]) == (2, 1)


def test_an_edit_of_the_code_reruns_what_uses_it(rerun, source):
    package, env = source
    with (package / "simulations" / "cube_edge.py").open("a") as code:
        code.write("# Edited.\n")
    jobs = rerun.jobs_to_run(env=env)
    assert (jobs["simulate_cells"], jobs["tabulate_study"], jobs["draw_figure"]) == (1, 1, 1)


def test_a_planted_bug_fails_every_run_and_keeps_the_table(project, source):
    package, env = source
    code = package / "simulations" / "cube_edge.py"
    code.write_text(code.read_text().replace("np.zeros", "0.5 + np.zeros"))
    project.write_config({"studies": {"edge": EDGE}})
    # A table alone is checked by the summary, and a whole run by a job.
    for target in ("results/tables/edge.csv", "all"):
        assert "d=3, n=50, K=1: edge is" in project.run(target, env=env, succeeds=False)
        assert project.table("edge").edge_gap[0] < -10


def test_an_edit_of_the_users_problem_reruns_it(project):
    problem = project.folder / "my ring.py"
    shutil.copy(ROOT / "examples" / "ring.py", problem)
    project.write_config({"studies": {"ring": ERROR | {"problem": "my ring.py:ring", "d": 2}}})
    project.run("tables")
    assert project.table("ring").bayes_error[0] == pytest.approx(0.1)
    problem.write_text(problem.read_text().replace("0.9, 0.1", "0.7, 0.3"))
    project.run("tables")
    assert project.table("ring").bayes_error[0] == pytest.approx(0.3)


def test_a_bad_config_stops_before_any_job(project):
    project.write_config({"studies": {"edge": EDGE | {"K": 0}}})
    assert "Error: Study 'edge', key 'K': must be at least 1" in project.run(succeeds=False)
    assert not project.results.exists()


def test_results_can_move_and_a_study_may_take_a_lectures_name(project):
    project.write_config(
        {"studies": {"claims": EDGE}, "pathvars": {"results": "else where"}, "formats": "pdf"}
    )
    project.run()
    assert (project.folder / "else where" / "figures" / "claims.pdf").exists()
    assert not project.results.exists()


def test_a_damaged_file_from_the_future_is_made_again(rerun):
    (rerun.results / "tables" / "edge.csv").write_text("d,n")
    for file in rerun.results.rglob("*"):
        os.utime(file, (4e9, 4e9))
    assert rerun.jobs_to_run("results/tables/edge.csv") == {"tabulate_study": 1}
