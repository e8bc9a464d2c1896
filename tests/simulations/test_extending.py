"""A new simulation, metric, estimator or lecture figure is added in one place."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from knnexp import KnnexpError, KNNRegressor, run_study
from knnexp.prediction import ESTIMATORS
from knnexp.prediction.fits import Fitter, Predictions
from knnexp.search import METRICS, GrowingSearch, nearest_in_each, nearest_neighbors
from knnexp.search.metrics import Minkowski
from knnexp.simulations.cube_edge import CubeEdge

SHELL = """
from typing import Annotated

from knnexp.study.axes import Axis
from knnexp.study.batch import Measured
from knnexp.study.expectations import mean_of
from knnexp.study.keys import whole_numbers
from knnexp.study.quantities import Quantity
from knnexp.study.simulation import SyntheticStudy
from knnexp.theory.law import Law
from knnexp.uncertainty.moments import Moments


class Shell(SyntheticStudy):
    subject = "Points near the surface of a cube"

    skin: Annotated[tuple[int, ...], whole_numbers(1, 99), Axis("Skin in percent")]

    def quantities(self):
        return {"outer": Quantity("Share in the skin", most=1)}

    def measure(self, batch):
        x = batch.rng("points").random((1, batch.trials, batch.d))
        yield Measured({}, {"outer": Moments.of(x.min(axis=2) < batch.at["skin"] / 100)})

    def exact(self, cell):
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
    (package / "figures" / "lectures" / "new.py").write_text(drawing)
    add_line(package / "figures" / "catalog.py", "CATALOG = {", '"new": Entry(WORKS, "New"),')
    (project.folder / "bare.yaml").write_text("lectures: true\n")
    only = ["--replace-workflow-config", "--configfile", project.folder / "bare.yaml"]
    project.run("results/report.html", *only, env=env)
    page = (project.results / "report.html").read_text()
    assert page.index('id="works"') < page.index('id="figure-new"') < page.index('id="fails"')


@pytest.fixture
def l3(monkeypatch):
    monkeypatch.setitem(METRICS, "l3", Minkowski(3))
    return "l3"


def test_a_new_metric_serves_every_search(l3):
    train, queries = np.random.default_rng(0).integers(4, size=(2, 60, 3))
    matrix = cdist(queries, train, "minkowski", p=3)
    rows = np.argsort(matrix.round(9), axis=1, kind="stable")[:, :7]
    growing = GrowingSearch(queries, 7, l3)
    for block in np.split(train, [2, 30]):
        growing.add(block)
    sets = np.repeat(train[:, None], len(queries), axis=1)
    whole, each = nearest_neighbors(train, queries, 7, l3), nearest_in_each(sets, queries, 7, l3)
    for distances, found in (whole, each, growing.result()):
        assert np.array_equal(found, rows)
        assert distances == pytest.approx(np.take_along_axis(matrix, rows, axis=1))
    model = KNNRegressor(7, metric=l3).fit(train, np.arange(60))
    assert model.predict(queries) == pytest.approx(rows.mean(axis=1))


@pytest.mark.parametrize(
    "settings",
    [
        {"simulation": "nn_distance", "n": 20, "trials": 200},
        {"simulation": "pair_distance", "trials": 200},
        {"simulation": "knn_error", "problem": "ramp", "n": 20, "test_points": 20},
    ],
)
def test_and_every_study_without_another_metrics_theory(l3, settings):
    ours, l2, largest = (run_study(settings, d=9, metric=m) for m in (l3, "euclidean", "chebyshev"))
    assert largest.distance[0] < ours.distance[0] < l2.distance[0]
    assert "distance_exact" not in ours


@pytest.mark.parametrize("p", [1, 2, math.inf])
def test_the_plain_distance_has_the_bits_of_the_tuned_one(p):
    train, queries = np.random.default_rng(0).normal(size=(2, 50, 33))
    distances, rows = nearest_neighbors(train, queries, 1, Minkowski(p))
    assert np.array_equal(Minkowski(p).between(train[rows[:, 0]], queries), distances[:, 0])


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


def test_results_find_their_cells_by_name_and_not_by_position(monkeypatch):
    settings = {"simulation": "cube_edge", "d": 2, "n": [5, 50], "K": [1, 9]}
    usual, measure = run_study(settings), CubeEdge.measure
    monkeypatch.setattr(CubeEdge, "measure", lambda *given: list(measure(*given))[::-1])
    assert run_study(settings).equals(usual)
    monkeypatch.setattr(CubeEdge, "measure", lambda *given: list(measure(*given))[1:])
    with pytest.raises(KnnexpError, match="each cell"):
        run_study(settings)
