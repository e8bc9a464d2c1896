"""The examples in the docs run, and their links lead somewhere."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from inspect import getmodule, signature

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import ROOT, follow_recipe, recipes
from sklearn.datasets import load_iris

import knnexp
from knnexp.runs.plan import Plan

PAGES = [ROOT / "README.md", ROOT / "config" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            heading = anchor.replace("-", ".")
            assert re.search(rf"^#+ {heading}$", target.read_text(encoding="utf-8"), re.M | re.I), (
                link
            )


def test_the_python_example():
    names = {}
    exec(blocks("docs/studies.md", "python")[0], names)
    assert list(names["indices"][:, 0]) == list(range(10)) and len(names["table"]) == 1


def test_the_python_diagnosis():
    names = {}
    exec(blocks("docs/own-data.md", "python")[0], names)
    assert names["found"].profile["knn_helps"] == "yes"


def test_the_example_study(project):
    (project.folder / "mine.yaml").write_text(blocks("docs/studies.md", "yaml")[0])
    project.knnexp(*shlex.split(blocks("docs/studies.md", "sh")[0])[1:])
    assert len(project.table("my_study")) == 27


def test_the_example_problem(project):
    shutil.copytree(ROOT / "examples", project.folder / "examples")
    project.knnexp("run", "examples/ring.yaml")
    assert {"figures/ring.png", "figures/ridge.png"} <= set(project.snapshot())


def test_the_weighting_example_shows_what_the_manual_says(project):
    project.knnexp("run", ROOT / "examples" / "weighting.yaml", "tables")
    gain = project.table("weighting").query("estimator == 'Weighted'")
    gain = gain.set_index(["d", "K"]).sort_index()
    assert (gain.loc[1].query("K < 101").error_diff_low > 0).all()
    assert (gain.loc[4, 101].error_diff_high < 0).all()
    assert gain.loc[32].error_diff.abs().max() < gain.loc[1].error_diff.max() / 5


def test_the_tutorial_runs_and_shows_what_it_says():
    notebook, names = nbformat.read(ROOT / "docs" / "tutorial.ipynb", 4), {}
    nbformat.validate(notebook)
    for cell in notebook.cells:
        exec(cell.source * (cell.cell_type == "code"), names)
    assert names["cell"].bayes_error[0] == pytest.approx(1 / 4, abs=0.002)
    assert 0 < names["by_k"].error.argmin() < 5
    errors = names["by_d"].pivot(index="d", columns="n", values="error")
    assert errors[200].is_monotonic_increasing and errors[2000][256] > 0.38
    assert names["far"].query("d == 50").distance_low.min() > 2


@pytest.mark.parametrize("name", sorted({*knnexp.__all__} - {"KnnexpError", "SNAKEFILE"}))
def test_help_gives_the_parameters_and_an_example_that_runs(name):
    thing = getattr(knnexp, name)
    assert all(parameter in thing.__doc__ for parameter in signature(thing).parameters)
    names = {"knnexp": knnexp} | vars(getmodule(thing))
    example = doctest.DocTestParser().get_doctest(thing.__doc__, names, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def has_the_rates(project):
    ends = project.table("rate").query("n >= 1e5").groupby("d").excess.agg(["first", "last"])
    slopes = np.log(ends["last"] / ends["first"]) / np.log(100)
    return slopes.to_numpy() == pytest.approx([-1 / 2, -1 / 3], abs=0.12)


def differences(table, estimator):
    rows = table.query("estimator == @estimator")
    return rows.error_diff_low.iloc[0] > 0 > rows.error_diff_high.iloc[-1]


RECIPES = {
    "Measure a convergence rate": has_the_rates,
    "Try your own weights": lambda project: differences(project.table("weights"), "By rank"),
    "Choose K by cross-validation": lambda project: project.table("tuned").n_neighbors.min() > 1,
    "Compare with a rival model": lambda project: differences(project.table("rival"), "Tree"),
    "Use your own data": lambda project: project.table("visits/profile").groups[0] == 30,
    "Write a two-column paper": lambda project: (project.folder / "paper.pdf").exists(),
    "Make knnexp a part of another workflow": lambda project: (
        (project.folder / "lines.txt").read_text().startswith("3 ")
    ),
}


def test_every_recipe_is_tested():
    assert recipes().keys() == {*RECIPES, "Run on a cluster"}  # That one is in tests/cluster.


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe(project, title):
    x = np.random.default_rng(0).normal(size=(120, 2))
    visits = {"a": x[:, 0], "b": x[:, 1], "outcome": x[:, 0] > 0, "patient": np.arange(120) // 4}
    pd.DataFrame(visits).to_csv(project.folder / "visits.csv", index=False)
    for program, *arguments in follow_recipe(title, project.folder):
        if program == "pdflatex" and not shutil.which(program):
            pytest.skip("needs pdflatex")
        command = [program] if program == "pdflatex" else [sys.executable, "-m", program]
        subprocess.run([*command, *arguments], cwd=project.folder, check=True, input=b"")
    assert RECIPES[title](project)


def test_the_python_comparison():
    names = {}
    exec(blocks("docs/comparing.md", "python")[0], names)
    assert [text.get_text() for text in names["figure"].legends[0].texts][:2] == [
        "K-NN",
        "Logistic",
    ]


def peaks(table):
    errors = table.pivot(index="d", columns=["estimator", "n"], values="error")
    return (errors.iloc[[0, -1]] > errors.min() + 0.04).all(axis=None)


def has_a_best_k(table):
    knn, linear = table.error.iloc[:-1], table.error.iloc[-1]
    return knn.min() < knn.iloc[0] < linear < knn.iloc[-1] and table.train_error[0] == 0


def falls_with_d_and_p(table):
    contrast = table.contrast.to_numpy().reshape(table.metric.nunique(), -1)
    return all((np.diff(contrast, axis=axis) < 0).all() for axis in (0, 1))


def trades_variance_for_bias(table):
    knn = table.query("estimator == 'K-NN'")
    return knn.bias2.is_monotonic_increasing and knn.variance.is_monotonic_decreasing


@pytest.mark.parametrize(
    ("example", "shows"),
    [
        ("peaking", peaks),
        ("mixture", has_a_best_k),
        ("contrast", falls_with_d_and_p),
        ("hubness", lambda table: table.query("d == 100").skewness.min() > 4 > table.skewness[0]),
        ("friedman", trades_variance_for_bias),
    ],
)
def test_each_example_shows_what_it_says(project, example, shows):
    shutil.copytree(ROOT / "examples", project.folder / "examples")
    project.knnexp("run", f"examples/{example}.yaml")
    config = yaml.safe_load((ROOT / "examples" / f"{example}.yaml").read_bytes())
    (study,), (figure,) = config["studies"], config["figures"]
    assert shows(project.table(study)) and f"figures/{figure}.pdf" in project.snapshot()


@pytest.mark.parametrize("example", ["rates", "samworth", "tuned_k"])
def test_the_longer_examples_can_be_planned(example, monkeypatch):
    monkeypatch.chdir(ROOT)
    config = yaml.safe_load((ROOT / "examples" / f"{example}.yaml").read_bytes())
    assert config["figures"].keys() <= Plan(config).figures.keys()


def test_the_example_data_gives_the_same_cells_from_the_command_and_the_config(project):
    iris = load_iris(as_frame=True)
    table = iris.data.assign(species=iris.target_names[iris.target])
    table.to_csv(project.folder / "measurements.csv", index=False)
    assert "standardised" in project.knnexp(*shlex.split(blocks("docs/own-data.md", "sh")[0])[1:])
    from_command = project.table("measurements").query("n == 120 and d in (2, 4)")
    project.write_config(yaml.safe_load(blocks("docs/own-data.md", "yaml")[0]))
    project.run("tables")
    from_config = project.table("measurements").query("n == 120")
    assert from_config.to_numpy().tolist() == from_command.to_numpy().tolist()


def test_the_example_override(project):
    arguments = shlex.split(blocks("config/README.md", "sh")[0])[3:]
    assert (
        project.jobs_to_run(*arguments)["draw_figure"] == project.jobs_to_run()["draw_figure"] - 1
    )


def test_the_rule_graph_has_the_rules_of_the_default_run(project):
    (graph,) = blocks("docs/architecture.md", "mermaid")
    assert set(re.findall(r"\[(\w+)\]", graph)) == set(project.jobs_to_run())
