"""The examples in the docs run, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
import yaml
from conftest import ROOT
from sklearn.datasets import load_iris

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


def test_the_way_from_a_question_to_a_paper(project):
    study, displays, _ = blocks("docs/comparing.md", "yaml")
    assert (ROOT / "examples" / "weighting.yaml").read_text().endswith(study + displays)
    (project.folder / "weighting.yaml").write_text(study + displays)
    project.knnexp(*shlex.split(blocks("docs/comparing.md", "sh")[0])[1:])
    gain = (
        project.table("weighting")
        .query("estimator == 'Weighted'")
        .set_index(["d", "K"])
        .sort_index()
    )
    assert (gain.loc[1].query("K < 101").error_diff_low > 0).all()
    assert (gain.loc[4, 101].error_diff_high < 0).all()
    assert gain.loc[32].error_diff.abs().max() < gain.loc[1].error_diff.max() / 5
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    head, body = blocks("docs/comparing.md", "latex")[0].split("...")
    paper = rf"\documentclass{{article}}{head}\begin{{document}}{body}\end{{document}}"
    (project.folder / "paper.tex").write_text(paper)
    subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=project.folder, check=True, input=b""
    )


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
