"""An edit changes the recipes of the jobs that it can affect, and of no others."""

from importlib.util import find_spec

import pytest
from conftest import ROOT

from knnexp.basics import fingerprints
from knnexp.runs import recipes
from knnexp.runs.plan import Plan

STUDIES = {
    "error": {"simulation": "knn_error", "problem": "ramp", "d": 2, "n": 10},
    "edge": {"simulation": "cube_edge", "d": 2, "n": 10},
}
SIMULATIONS, TABLES, FIGURES = (
    {f"{step} {study}" for study in STUDIES} for step in ("simulate", "tabulate", "draw")
)


def all_recipes(**config):
    fingerprints.code_digest.cache_clear()
    plan = Plan({"studies": STUDIES} | config)
    book = recipes.Recipes(plan, ROOT / "workflow" / "scripts", list)
    found = {"theory": book.tabulate_theory()}
    for study in STUDIES:
        found[f"simulate {study}"] = book.simulate_cells(study, *plan.jobs[study])
        found[f"tabulate {study}"] = book.tabulate_study(study)
        found[f"draw {study}"] = book.draw_figure(study)
    return found


@pytest.fixture
def changed():
    """Gives the jobs whose recipes are no longer what they were before the test."""
    before = all_recipes()
    yield lambda **config: {job for job, new in all_recipes(**config).items() if new != before[job]}
    fingerprints.code_digest.cache_clear()


@pytest.fixture
def edit(changed, monkeypatch):
    def edit(name):
        edited, digest = fingerprints.PACKAGE / name, fingerprints.file_digest
        assert edited.is_file()
        monkeypatch.setattr(
            fingerprints, "_digest_once", lambda file: "new" if file == edited else digest(file)
        )
        return changed()

    return edit


@pytest.mark.parametrize(
    ("file", "simulations"),
    [
        ("search/fast/scan.py", SIMULATIONS),
        ("simulations/cube_edge.py", {"simulate edge"}),
        ("samplers/many_queries.py", {"simulate error"}),
        ("basics/text.py", set()),
        ("study/quantities.py", set()),
    ],
)
def test_the_simulations_that_an_edit_reruns(edit, file, simulations):
    assert edit(file) & SIMULATIONS == simulations


@pytest.mark.parametrize("file", ["simulations/exact.py", "theory/neighbor.py"])
def test_an_edit_of_theory_reruns_tables_and_no_simulation(edit, file):
    jobs = edit(file)
    assert "tabulate edge" in jobs and not jobs & SIMULATIONS


@pytest.mark.parametrize("file", ["plotting/study_plot.py", "plotting/styles/base.mplstyle"])
def test_an_edit_of_the_plots_reruns_only_figures(edit, file):
    assert edit(file) == FIGURES


@pytest.mark.parametrize(
    "file",
    [
        "basics/spelling.py",
        "basics/leftovers.py",
        "runs/costs.py",
        "runs/resources.py",
        "cli/slurm.py",
        "cli/cluster.py",
        "lectures/figures/knn_vote.py",
    ],
)
def test_an_edit_that_reruns_none_of_these_jobs(edit, file):
    assert edit(file) == set()


@pytest.mark.parametrize("name", [*recipes._MESSAGES, *recipes._PRESENTATION])
def test_a_module_that_is_left_out_exists(name):
    assert find_spec(name)


def test_a_style_or_a_title_reruns_only_figures(changed):
    assert changed(style="slides") == FIGURES
    titled = STUDIES | {"edge": STUDIES["edge"] | {"title": "Edges"}}
    assert changed(studies=titled) == {"draw edge"}


@pytest.mark.parametrize("library", ["numpy", "scipy"])
def test_another_version_of_a_library_remakes_the_tables(changed, monkeypatch, library):
    version = fingerprints.version
    monkeypatch.setattr(
        fingerprints, "_version_once", lambda name: "99" if name == library else version(name)
    )
    assert changed() >= {"theory", *TABLES}
