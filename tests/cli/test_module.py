"""knnexp as a `module` in a user's own workflow, run by a bare `snakemake`."""

import json
import os
import re
import sys

import pytest
import yaml
from conftest import ROOT, Project, shared_run

from knnexp.runs.paths import Paths
from knnexp.runs.safeguards import lock_results

pytestmark = pytest.mark.slow

EDGE = {"simulation": "cube_edge", "d": 2, "n": 10}
MODULE = """
import knnexp

configfile: "config.yaml"

module knn:
    snakefile: knnexp.SNAKEFILE
    config: config["knn"]
"""
USE = "\nuse rule * from knn as knn_*\n"
HANDLERS = "".join(
    f"\n{name}:\n    print('my {name}')\n" for name in ("onstart", "onsuccess", "onerror")
)
BROKEN = """
def problem(rng, n, d):
    assert n <= 5, "out of luck"
    x = rng.random((n, d))
    return x, x[:, 0]
"""


class Workflow(Project):
    def command(self, *arguments, cores=2):
        return [sys.executable, "-m", "snakemake", *map(str, [*arguments, "--cores", cores])]

    def write(self, snakefile, **knn):
        (self.folder / "Snakefile").write_text(snakefile)
        self.config.write_text(yaml.safe_dump({"knn": {"studies": {"edge": EDGE}} | knn}))
        return self


def rule(name, needs, does="shell: 'touch {output}'"):
    return f"\nrule {name}:\n    input: {needs}\n    output: '{name}.txt'\n    {does}\n"


@pytest.fixture
def workflow(tmp_path):
    return Workflow(tmp_path / "workflow")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """A finished run of the manual's example."""

    def run(project):
        page = (ROOT / "docs" / "reproducibility.md").read_text(encoding="utf-8")
        for name in ("config.yaml", "Snakefile"):
            (project.folder / name).write_text(re.search(rf"(?s)# {name}\n(.*?)```", page)[1])
        return Workflow(project.folder).run(env=os.environ)

    return shared_run(tmp_path_factory, "module", run)


@pytest.fixture
def rerun(example, tmp_path):
    return Workflow(example.copy_to(tmp_path / "copy").folder)


def test_the_manuals_example_runs_once_and_verifies(example, rerun):
    assert len((rerun.folder / "first_rows.csv").read_text().splitlines()) == 2
    assert "Module 'knn':\nUp to date:" in example.output
    config = json.loads((rerun.results / "manifest.json").read_text())["config"]
    assert [*config["studies"]] == ["edge"] and not config["lectures"]
    assert "Nothing to be done" in rerun.run()
    assert "byte for byte" in rerun.knnexp("verify", "results/manifest.json")


def test_an_edit_reruns_what_it_affects_and_no_more(rerun):
    rerun.config.write_text(rerun.config.read_text().replace("[2, 10]", "[2, 10], trials: 30"))
    rerun.run("first_rows.csv", "--quiet", "all")
    assert ",30," in (rerun.folder / "first_rows.csv").read_text()
    assert not (rerun.results / "manifest.json").exists()
    left = {"knn_draw_figure", "knn_write_report", "knn_write_manifest", "all"}
    assert set(rerun.jobs_to_run()) == left

    snakefile = rerun.folder / "Snakefile"  # The user's rules keep all their rerun triggers.
    snakefile.write_text(snakefile.read_text().replace('check="results/checks/edge.json",', ""))
    assert rerun.jobs_to_run("first_rows.csv") == {"first_rows": 1}


def test_the_results_are_locked_only_by_a_run_that_needs_them(rerun):
    with (rerun.folder / "Snakefile").open("a") as snakefile:
        snakefile.write(rule("other", []))
    (rerun.folder / "first_rows.csv").unlink()
    with lock_results(Paths(str(rerun.results))):
        assert "Another run is using results" in rerun.run(succeeds=False)
        assert "Module" not in rerun.run("other")


def test_a_job_that_a_checkpoint_leads_to_withdraws_the_manifest(rerun):
    later = "lambda _: checkpoints.first.get() and 'results/cells/edge.csv'"
    with (rerun.folder / "Snakefile").open("a") as snakefile:
        snakefile.write(rule("first", []).replace("rule", "checkpoint") + rule("last", later))
    (rerun.results / "cells" / "edge.csv").write_text("damaged")
    rerun.run("last")
    assert len(rerun.table("edge", "cells")) == 2
    assert not (rerun.results / "manifest.json").exists()


@pytest.mark.parametrize(
    ("snakefile", "default"),
    [
        (MODULE + USE, "knn_all"),
        (rule("mine", []) + MODULE + USE, "mine"),
        (MODULE + USE + rule("a", []) + rule("b", [], "default_target: True"), "b"),
        (MODULE + "use rule * from knn exclude all\n" + rule("all", "rules.tables.input"), "all"),
    ],
    ids=["none", "first", "marked", "unrenamed"],
)
def test_the_default_target(workflow, snakefile, default):
    jobs = workflow.write(snakefile).jobs_to_run()
    assert default in jobs and ("knn_all" in jobs) == (default == "knn_all")
    assert ("simulate_cells" in jobs) == (default == "all")


def test_the_lectures_and_the_faces_can_be_asked_for(workflow):
    workflow.write(MODULE + USE + rule("faces", []), lectures=True)
    output = workflow.run("knn_all", "faces.txt", "-n")
    assert "figure=twice_bayes" in output and "study=edge" in output and "=faces" not in output
    assert "study=faces" in workflow.run("knn_faces", "-n")


def test_two_modules_a_changed_rule_and_the_users_own_things(workflow):
    second = """
module other:
    snakefile: knnexp.SNAKEFILE
    config: {"studies": {"edge": config["knn"]["studies"]["edge"] | {"d": 3}}}
    pathvars: results="second"

use rule * from other as other_*

use rule simulate_cells from knn as knn_simulate_cells with:
    threads: 1

import helper
"""
    needs = "rules.knn_tables.input, rules.other_tables.input"
    mine = rule("mine", needs, "script: 'check_theory.py'")  # One of our scripts has that name too.
    workflow.write(HANDLERS + MODULE + USE + second + mine, pathvars={"results": "first"})
    (workflow.folder / "helper.py").touch()
    (workflow.folder / "check_theory.py").write_text(
        "import sys\nopen(snakemake.output[0], 'w').write(str('knnexp' in sys.modules))"
    )
    # knnexp would refuse this repeated key in a config of its own.
    workflow.config.write_text(workflow.config.read_text() + "x1: 1\nx1: 2\n")
    output = workflow.run("--config", "colour=red", "--logger", "knnexp")
    assert (workflow.folder / "mine.txt").read_text() == "False"
    assert all(output.count(x) == 1 for x in ("my onstart", "my onsuccess", "Module 'knn'"))
    for folder, d in (("first", 2), ("second", 3)):
        assert f"\n{d},10," in (workflow.folder / folder / "tables" / "edge.csv").read_text()
    assert not workflow.results.exists()


def test_a_failure_in_the_users_rule_is_theirs_and_their_prefix_holds(workflow):
    mine = rule("mine", "'results/jobs/edge/d2.json'", "shell: 'echo is $COLOUR; false'")
    workflow.write(MODULE + USE + mine + HANDLERS + "shell.prefix('COLOUR=green; ')\n")
    output = workflow.run(succeeds=False)
    assert "is green" in output and "Error in rule mine" in output and "my onerror" in output
    assert "the same command carries on" not in output and "my onsuccess" not in output


def test_a_failure_in_our_rule_is_explained_once(workflow):
    study = {"simulation": "knn_error", "problem": "own.py:problem", "d": 2, "n": 50}
    calls_ours = "\nonerror:\n    knn.onerror()\n    print('my onerror')\n"
    workflow.write(MODULE + USE + calls_ours, studies={"s": study})
    (workflow.folder / "own.py").write_text(BROKEN)
    output = workflow.run(succeeds=False)
    assert output.count("Error: study 's', job d2") == output.count("out of luck") == 1
    assert "my onerror" in output


def test_an_input_that_the_users_rule_would_remake_is_made_first(workflow):
    style = rule("style", [], "shell: 'echo lines.linewidth: 3 > {output}'")
    workflow.write(MODULE + USE + style, style_file="style.txt")
    (workflow.folder / "style.txt").write_text("lines.linewidth: 2")
    output = workflow.run("knn_tables", "style", "--forceall", succeeds=False)
    assert "First run with the target style.txt alone" in output
    workflow.run("style.txt", "--forceall")


@pytest.mark.parametrize(
    ("snakefile", "message"),
    [
        (MODULE + "    prefix: 'sub'" + USE, "`prefix` and `replace_prefix` are not supported"),
        (MODULE + "    replace_prefix: {'results/': 'sub/'}" + USE, "pathvars: results="),
        (MODULE.replace('config["knn"]', "config") + USE, "unknown key 'knn'"),
        (MODULE.replace('    config: config["knn"]', "") + USE, "Give it its studies"),
        (
            (MODULE + USE).replace(" knn:", " one:").replace("knn as knn", "one as one")
            + MODULE
            + USE,
            "The module 'one' writes to results already",
        ),
    ],
    ids=["prefix", "replace_prefix", "whole config", "no config", "one folder"],
)
def test_what_cannot_work_is_refused(workflow, snakefile, message):
    output = workflow.write(snakefile).run(succeeds=False)
    assert "Error: Module 'knn': " in output and message in output
