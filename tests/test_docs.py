"""The examples in the docs run, and their links lead somewhere."""

import re
import shlex
import shutil

import pytest
import yaml
from conftest import ROOT
from sklearn.datasets import load_iris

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


def test_the_example_study(project):
    (project.folder / "mine.yaml").write_text(blocks("docs/studies.md", "yaml")[0])
    project.knnexp(*shlex.split(blocks("docs/studies.md", "sh")[0])[1:])
    assert len(project.table("my_study")) == 27


def test_the_example_problem(project):
    shutil.copytree(ROOT / "examples", project.folder / "examples")
    project.knnexp("run", "examples/ring.yaml")
    assert {"figures/ring.png", "figures/ridge.png"} <= set(project.snapshot())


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
