"""A list makes any option an axis."""

import json
import re
from functools import cache
from importlib.metadata import packages_distributions

import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import ROOT

from knnexp import KnnexpError, run_study
from knnexp.prediction import packages
from knnexp.runs.manifest import make_manifest
from knnexp.runs.plan import Plan
from knnexp.runs.recipes import Recipes
from knnexp.simulations.registry import parse_study
from knnexp.study.jobs import jobs_of

ERROR = {"simulation": "knn_error", "problem": "gaussians", "d": 2, "n": 30, "test_points": 40}
EPE = {"simulation": "epe", "d": 2, "n": 30, "trials": 20}
DATA = {"simulation": "dataset", "data": "digits", "n": 50, "K": 3}


@pytest.mark.parametrize(
    ("settings", "option", "values"),
    [
        (ERROR, "separation", [0.5, 6]),
        (ERROR, "problem", ["waves", "ramp"]),
        (ERROR, "metric", ["l0.5", "cosine", "l2"]),
        (ERROR, "labels", ["sampled", "integrated"]),
        (ERROR, "test_points", [5, 200]),
        (ERROR | {"problem": "constant"}, "eta", [0.6, 0.9]),
        (EPE, "noise", [0, 2]),
        (EPE, "target", ["cubic", "bump"]),
        (EPE, "query", ["origin", "random"]),
        (EPE | {"simulation": "nn_distance"}, "radius", [0.1, 0.2]),
        (EPE | {"simulation": "nn_distance"}, "query", ["random", "origin"]),
        ({"simulation": "pair_distance", "d": 3, "trials": 50}, "metric", ["cosine", "manhattan"]),
        (EPE | {"simulation": "contrast"}, "problem", ["ramp", "gaussians"]),
        (EPE | {"simulation": "hubness"}, "metric", ["l3", "chebyshev"]),
        (DATA, "scale", ["standard", "none"]),
        (DATA, "folds", [2, 3]),
    ],
)
def test_each_value_gives_the_rows_that_it_gives_alone(settings, option, values):
    written_back = json.loads(json.dumps(parse_study(settings | {option: values}).settings()))
    table = run_study(written_back)
    assert table[option].tolist() == values
    for row, value in enumerate(values):
        alone = run_study(settings | {option: value})
        assert option not in alone
        pd.testing.assert_series_equal(
            table.iloc[row][alone.columns].dropna(),
            alone.iloc[0].dropna(),
            check_names=False,
            check_dtype=False,
            check_exact=True,
        )


def test_an_option_without_effect_is_empty_and_run_once():
    table = run_study(ERROR, problem=["ramp", "gaussians"], separation=np.array([3, 1, 3]))
    assert table.problem.tolist() == ["ramp", "gaussians", "gaussians"]
    assert table.separation.fillna(0).tolist() == [0, 1, 3]


def test_values_may_have_names():
    table = run_study(ERROR, separation={"far": 4, "near": 1})
    assert table.separation.tolist() == ["far", "near"] and table.error.is_monotonic_increasing


def test_cosine_has_no_limit_and_no_bounds():
    table = run_study(ERROR, metric=["euclidean", "cosine"])
    known = table[["limit_error", "limit_error_exact", "twice_bayes_bound"]].notna()
    assert known.iloc[0].all() and not known.iloc[1].any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metric": []}, "key 'metric': the list, or a value in it, is empty"),
        ({"metric": ["euclidean", "cosin"]}, "key 'metric': "),
        ({"separation": [1, -1]}, "key 'separation': must be greater than or equal to 0"),
        ({"separation": [[1, 2]]}, "key 'separation': must be a valid number"),
        ({"trials": [2, 4]}, "key 'trials': it takes one value"),
        ({"problem": ["ramp", "waves"], "separation": [1, 2]}, "belongs to the problem"),
        ({"problem": ["ramp", "manifold"]}, "at least 3 for 'manifold'"),
        ({"compare_to": "knn"}, "needs several estimators"),
        ({"estimator": {"plain": "knn"}, "compare_to": "plane"}, "Did you mean 'plain'"),
        ({"estimator": "least_squares", "K": [3, 5]}, "Leave the key 'K' out"),
        ({"separation": [*np.linspace(0, 9, 3000)]}, "the limit is 2,000"),
    ],
)
def test_a_bad_list(change, message):
    with pytest.raises(KnnexpError, match=re.escape(message)):
        Plan({"studies": {"mine": ERROR | change}})


def test_jobs_have_names_that_any_file_system_tells_apart():
    estimators = {"a": "knn", "A": "knn", "a/b": "least_squares"}
    keys = {"estimator": estimators, "metric": ["l0.5", "l1"], "K": [1, 3]}
    jobs = jobs_of(parse_study(ERROR | keys | {"fan_out": ["estimator", "metric", "K"]}))
    assert len({name.lower() for name in jobs}) == 2 * 2 * 2 + 1
    assert all(re.fullmatch(r"\w+", name) for name in jobs)


MAKE = """
from sklearn.tree import DecisionTreeClassifier

def make(depth):
    return DecisionTreeClassifier(max_depth=depth)
"""


def planned(study):
    """The plan, and the recipe of each of its simulating jobs. A job reruns if that changes."""
    plan = Plan({"studies": {"s": study}})
    recipes = Recipes(plan, ROOT / "workflow" / "scripts", list)
    return recipes, {json.dumps([job, recipes.simulate_cells("s", job)]) for job in plan.jobs["s"]}


def test_a_new_value_runs_only_its_own_jobs(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    (project.folder / "my.py").write_text(MAKE)
    estimators = {"plain": "knn", "linear": "least_squares"}
    study = ERROR | {"estimator": estimators, "fan_out": ["metric", "estimator"], "K": [1, 3]}
    done = planned(study)[1]
    assert len(done) == 2
    assert len(planned(study | {"metric": ["cosine", "euclidean"]})[1] - done) == 1
    assert planned(study | {"compare_to": "linear"})[1] == done
    study["estimator"] = estimators | {"mine": {"use": "my.py:make", "depth": 2}}
    study["compare_to"] = "plain"
    before, done = done, planned(study)[1]
    assert len(done - before) == 1

    project.write_config({"studies": {"s": study}})
    project.run("results/tables/s.csv", cores=1)
    whole = run_study(yaml.safe_load(project.config.read_text())["studies"]["s"], threads=1)
    pd.testing.assert_frame_equal(project.table("s"), whole, check_dtype=False)
    (project.folder / "my.py").write_text(MAKE.replace("=depth", "=depth + 1"))
    assert len(planned(study)[1] - done) == 1


def test_an_estimators_package_is_in_the_recipe_and_the_manifest(tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    (site / "mytrees-1.0.dist-info").mkdir(parents=True)
    (site / "mytrees.py").write_text(
        "from sklearn.tree import DecisionTreeClassifier as Base\nclass Tree(Base): pass"
    )
    (site / "mytrees-1.0.dist-info" / "top_level.txt").write_text("mytrees")
    metadata = site / "mytrees-1.0.dist-info" / "METADATA"
    metadata.write_text("Name: mytrees\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(packages, "_installed", cache(packages_distributions))
    costly = {"use": "mytrees.Tree", "fit_mb": 5000}
    study = ERROR | {"estimator": {"knn": "knn", "tree": costly}, "fan_out": "estimator"}
    recipes, done = planned(study)
    assert recipes.plan.work("s", "simulate_cells", "estimatortree").mem_mb(1) > 5000
    assert (
        make_manifest(recipes.write_manifest() | {"files": {}}, [])["packages"]["mytrees"] == "1.0"
    )
    costly["fit_mb"] = 9
    assert planned(study)[1] == done
    metadata.write_text("Name: mytrees\nVersion: 1.1\n")
    assert len(planned(study)[1] - done) == 1
