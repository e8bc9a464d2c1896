"""From a config with figures and tables to a paper, a report and a verified manifest."""

import json
import re
import shutil
import subprocess

import pytest
import yaml
from conftest import ROOT, shared_run
from conftest_explorer import assert_agrees

from knnexp.plotting.requests import FigureRequest, TableRequest
from knnexp.runs.plan import Plan

NAME = "<i>50% & $x_1$"
STUDY = {"simulation": "epe", "target": "cubic", "d": [1, 4], "n": 30, "K": [1, 5], "trials": 20}
STUDY |= {"noise": [0.5, 1], "estimator": {"near": "knn", NAME: "least_squares"}, "fan_out": []}
WHERE = {"K": "best", "noise": "5e-1"}
CONFIG = {
    "studies": {"s": STUDY | {"compare_to": "near"}, "t": STUDY | {"d": 2}},
    "figures": {
        "gain": {"from": "s", "x": "d", "y": "epe_diff", "where": WHERE, "title": "Gain"},
        "t": "off",
    },
    "tables": {
        "gain": {"from": ["s", "t"], "rows": "d", "columns": "estimator", "where": WHERE}
        | {"value": ["epe", "bias2", "variance"], "title": NAME, "bold": "least"}
    },
    "headlines": False,
    "wording": {"Dimension d": "Features", "Tset error": "Risk"},
    "formats": "pdf",
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    def run(project):
        write(project, CONFIG)
        return project.run()

    return shared_run(tmp_path_factory, "paper", run)


def write(project, config):
    project.config.write_text(yaml.safe_dump(config | {"lectures": False}, sort_keys=False))


def test_the_files_are_in_the_manifest_and_are_reproduced(finished):
    files = json.loads((finished.results / "manifest.json").read_bytes())["files"]
    assert {"figures/gain.pdf", *(f"tables/gain.{k}" for k in ("csv", "md", "tex"))} <= set(files)
    assert "figures/t.pdf" not in files
    assert "byte for byte" in finished.knnexp("verify", "results/manifest.json")


def test_only_wording_that_matches_nothing_gets_a_note(finished):
    assert re.findall("`wording` has '(.*)',", finished.output) == ["Tset error"]


def test_the_list_of_labels_is_a_config_that_has_the_present_words(finished):
    form = yaml.safe_load((finished.results / "wording.yaml").read_bytes())
    wording = Plan(CONFIG | form).config.wording
    assert wording["Dimension d"] == "Features" and wording[NAME] == NAME
    assert "Each value comes from {1} training sets." in wording and "Tset error" not in wording


def test_an_edit_redoes_only_what_it_changes(finished, project):
    shutil.copytree(finished.folder, project.folder, dirs_exist_ok=True)
    for key, rule in (("figures", "draw_figure"), ("tables", "compose_table")):
        edited = CONFIG[key] | {"gain": CONFIG[key]["gain"] | {"where": WHERE | {"K": 5}}}
        write(project, CONFIG | {key: edited})
        assert project.jobs_to_run() == dict.fromkeys(
            [rule, "write_report", "write_manifest", "all"], 1
        )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_they_compile_and_can_be_referred_to(finished, tmp_path):
    shutil.copytree(finished.results, tmp_path / "results")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\graphicspath{{results/}}"
        r"\begin{document}See \ref{tab:gain} and \ref{fig:gain}."
        r"\input{results/tables/gain}\input{results/captions/gain}\end{document}"
    )
    for _ in range(2):
        command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-2000:]
    text = subprocess.check_output(["pdftotext", tmp_path / "paper.pdf", "-"], text=True)
    assert "See 1 and 1." in text and "Table 1: <i>50% & $x" in text
    assert "Features" in text and text.count("Gain") == 1  # In the caption alone.


def test_the_report_has_them_and_a_control_for_each_axis(visit, finished):
    page = visit(finished)
    assert page.locator("#figure-gain").count() == 1
    assert page.locator("#table-gain tbody tr").count() == 3
    assert NAME in page.text_content("#table-gain thead")
    for study in ("s", "t"):
        page.select_option("#view", label=study)
        page.select_option("select[name=estimator]", label=NAME)
        page.fill("input[name=noise]", "1")
        assert assert_agrees(page, finished).items() >= {"estimator": NAME, "noise": 1}.items()
    assert "K = 1 (no effect)" in page.inner_text("#sliders")
    page.select_option("#along", "estimator")
    assert page.locator(".panel.shown .xtick").all_text_contents() == ["near", NAME]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_manual_has_every_key_and_its_examples_are_sound():
    manual = (ROOT / "docs" / "figures.md").read_text(encoding="utf-8")
    for model in (FigureRequest, TableRequest):
        for key, field in model.model_fields.items():
            assert f"| `{field.alias or key}` | {field.description} |" in manual, key
    examples = map(yaml.safe_load, re.findall(r"^```yaml\n(.*?)^```", manual, re.M | re.S))
    config = next(examples) | next(examples)
    assert "gain" in Plan(config).figures and config["tables"]
