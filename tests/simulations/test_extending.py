"""A new simulation, estimator or lecture figure is added in one place."""

from dataclasses import dataclass

import numpy as np
import pytest
from pydantic import BaseModel

from knnexp import KnnexpError, run_study
from knnexp.distributions import UNIT_CUBE
from knnexp.prediction import ESTIMATORS
from knnexp.prediction.fits import Fitter, Predictions
from knnexp.problems import PROBLEMS, Problem
from knnexp.simulations.cube_edge import CubeEdge
from knnexp.simulations.registry import SIMULATIONS, study_class
from knnexp.study.simulation import Simulation
from knnexp.theory.limits import ETA_NODES

SHELL = """
from typing import Annotated

from knnexp.study.axes import Axis
from knnexp.study.batch import Measured
from knnexp.study.expectations import mean_of
from knnexp.study.keys import Dimensions, Trials, whole_numbers
from knnexp.study.quantities import Quantity
from knnexp.study.simulation import About, Simulation
from knnexp.theory.law import Law
from knnexp.uncertainty.moments import Moments


class Shell(Simulation):
    exact_values = "knnexp.simulations.shell:exact"

    d: Dimensions
    trials: Trials
    skin: Annotated[tuple[int, ...], whole_numbers(1, 99), Axis("Skin in percent")]

    @classmethod
    def about(cls, variants):
        outer = Quantity("Share in the skin", most=1)
        return About("Points near the surface of a cube", {"outer": outer})

    def measure(self, batch):
        x = batch.rng("points").random((1, batch.trials, batch.d))
        yield Measured({}, {"outer": Moments.of(x.min(axis=2) < batch.at["skin"] / 100)})


def exact(simulation, cell):
    return {"outer": mean_of(Law.share(1 - (1 - cell["skin"] / 100) ** cell["d"]))}
"""


def add_line(file, after, line):
    text = file.read_text()
    assert after in text
    file.write_text(text.replace(after, f"{after}\n    {line}", 1))


def test_a_new_simulation_with_a_new_axis_is_one_file_and_one_line(project, source):
    package, env = source
    (package / "simulations" / "shell.py").write_text(SHELL)
    line = '"shell": "knnexp.simulations.shell:Shell",'
    add_line(package / "simulations" / "registry.py", "SIMULATIONS = {", line)
    study = {"simulation": "shell", "d": [1, 9], "skin": [1, 5, 20], "trials": 300}
    project.write_config({"studies": {"mine": study | {"fan_out": ["skin"]}}})

    assert "in 6 of 6 cells (outer in 6)" in project.run(env=env)
    table = project.table("mine")
    assert list(table.columns[:4]) == ["d", "skin", "trials", "outer"]
    assert table.outer.iloc[-1] == pytest.approx(1 - 0.8**9, abs=0.08)
    figure = (project.results / "figures" / "mine.svg").read_text()
    assert "Skin in percent" in figure and "Share in the skin" in figure
    assert "surface of a cube, against skin" in (project.results / "report.html").read_text()
    assert '"label":"Skin in percent"' in (project.results / "report.html").read_text()


def test_a_new_lecture_figure_is_in_the_report(project, source):
    package, env = source
    drawing = "def draw(canvas, tables, studies):\n    canvas.plot(x='x', y='y')\n    return 'New.'"
    (package / "lectures" / "figures" / "new.py").write_text(drawing)
    add_line(package / "lectures" / "catalog.py", "CATALOG = {", '"new": Entry(WORKS, "New"),')
    (project.folder / "bare.yaml").write_text("lectures: true\n")
    only = ["--replace-workflow-config", "--configfile", project.folder / "bare.yaml"]
    project.run("results/report.html", *only, env=env)
    page = (project.results / "report.html").read_text()
    assert page.index('id="works"') < page.index('id="figure-new"') < page.index('id="fails"')


@dataclass(frozen=True)
class Mean(Fitter):
    def classify(self, x, labels, queries, seed):
        return np.full(len(queries), np.bincount(labels).argmax())

    def regress(self, x, y, queries, seed):
        return Predictions(np.full(len(queries), y.mean()))


def test_a_new_estimator(monkeypatch):
    monkeypatch.setitem(ESTIMATORS, "mean", Mean)
    guessing = run_study(simulation="knn_error", problem="constant", estimator="mean", d=1, n=99)
    assert guessing.error[0] == pytest.approx(0.2)
    row = run_study(simulation="epe", estimator="mean", target="linear", d=5, n=4).iloc[0]
    assert abs(row.epe - 1 / 3 / 4) < 4 * row.epe_se and "epe_exact" not in row


def test_a_new_problem_is_one_record(monkeypatch):
    """It is the ramp along the last axis. It streams and is sampled locally, with no theory."""
    problem = Problem(
        UNIT_CUBE, lambda x: x[:, -1], "the last ramp", "η(x) is x's last coordinate."
    )
    monkeypatch.setitem(PROBLEMS, "last", problem)
    table = run_study(simulation="knn_error", problem="last", d=2, n=[1000, 1e80])
    assert table.sampling.tolist() == ["full", "local"] and "bayes_error_exact" not in table
    assert table.error.tolist() == pytest.approx([1 / 3, 1 / 3], abs=5e-4)
    assert abs(table.error[1] - 1 / 3) < 4 * table.error_se[1]
    monkeypatch.setitem(ETA_NODES, "last", ETA_NODES["ramp"])
    checked = run_study(simulation="knn_error", problem="last", d=2, n=[1000, 1e80])
    assert checked.bayes_error_exact[0] == 0.25 and checked.error.equals(table.error)


def test_a_simulation_has_one_base_class():
    for name in SIMULATIONS:
        assert study_class(name).__mro__[1:] == (Simulation, BaseModel, object)


def test_results_find_their_cells_by_name_and_not_by_position(monkeypatch):
    settings = {"simulation": "cube_edge", "d": 2, "n": [5, 50], "K": [1, 9]}
    usual, measure = run_study(settings), CubeEdge.measure
    monkeypatch.setattr(CubeEdge, "measure", lambda *given: list(measure(*given))[::-1])
    assert run_study(settings).equals(usual)
    monkeypatch.setattr(CubeEdge, "measure", lambda *given: list(measure(*given))[1:])
    with pytest.raises(KnnexpError, match="each cell"):
        run_study(settings)
