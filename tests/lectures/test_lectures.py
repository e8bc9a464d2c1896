"""The whole product on the quick config: claims, report, LaTeX and the faces."""

import os
import shutil
import subprocess

import pytest
import yaml
from conftest import ROOT

from knnexp import run_study
from knnexp.lectures.catalog import CATALOG
from knnexp.lectures.claims import CLAIMS, judge_claims
from knnexp.lectures.syllabus import READING_TABLES


@pytest.fixture(scope="module")
def tables(lectures):
    files = (lectures.results / "tables").glob("*.csv")
    return {file.stem: lectures.table(file.stem) for file in files}


def verdicts(claims):
    return dict(zip(claims["id"], claims["verdict"], strict=True))


def test_every_figure_and_table_is_made(lectures):
    expected = {f"figures/{name}.{kind}" for name in CATALOG for kind in ("pdf", "svg", "png")}
    expected |= {
        f"tables/{name}.{kind}" for name in READING_TABLES for kind in ("csv", "md", "tex")
    }
    assert len(CATALOG) == 19 and expected <= set(lectures.snapshot())
    assert "Largest gap" in lectures.output


def test_the_verdicts(lectures):
    claims = lectures.table("claims")
    others = {"edge_30": "differs", "atoms": "differs", "faces": "not run"}
    assert len(claims) == 19 and verdicts(claims) == dict.fromkeys(CLAIMS, "holds") | others
    computed = claims.set_index("id").computed
    assert computed["edge_30"] == "0.794"
    assert computed["atoms"] == "7.9 × 10⁶⁹; true from d = 115"


@pytest.mark.parametrize(
    ("claim", "table", "change"),
    [
        ("train_error_zero", "choice_of_k", "train_error = error"),
        ("bayes_example", "bayes_example", "bayes_error = 0.25"),
        ("neighbor_converges", "neighbor_convergence", "distance = n"),
        ("twice_bayes", "twice_bayes", "error = 0.45"),
        ("large_k", "large_k", "excess = 0.05"),
        ("choice_of_k", "choice_of_k", "error = 0.5 - (K == 9) * 0.2 - (K == 1) * 0.3"),
        ("finite_sample", "endless_data", "distance = n ** -0.05"),
        ("cube_edge", "cube_edge", "edge = edge / 2"),
        ("edge_10", "edge_lengths", "edge = 0.6"),
        ("distances_grow", "pair_distances", "distance = 1 / d"),
        ("manifold", "manifold", "error = 0.1 + d / 200"),
        ("decomposition", "epe_decomposition", "epe_chance = 1e-9"),
        ("beyond_half", "nn_distance", "beyond = 0.5"),
        ("bias_near_one", "epe_decomposition", "bias2 = 0.5"),
        ("variance_small", "epe_decomposition", "variance = d / 20"),
    ],
)
def test_other_results_give_another_verdict(tables, claim, table, change):
    changed, name = tables[table].eval(change), change.split()[0]
    for end in {f"{name}_low", f"{name}_high"} & set(changed):
        changed[end] += changed[name] - tables[table][name]
    assert verdicts(judge_claims(tables | {table: changed}))[claim] == "differs"


SMALL_GRIDS = {
    "large_k": {"n": 1e4, "K": 100, "trials": 3, "test_points": 30},
    "error_vs_dimension": {"d": 1, "n": 100, "K": 1, "trials": 2, "test_points": 10},
    "neighbor_convergence": {"d": [1, 2], "n": [10, 1000], "trials": 3},
    "cube_edge": {"d": [1, 2, 30], "n": 100, "K": [10, 20], "trials": 2},
    "choice_of_k": {"K": [1, 351], "trials": 2, "test_points": 50},
    "epe_decomposition": {"d": [4, 10], "n": 100, "trials": 2},
    "nn_distance": {"d": 10, "n": 100, "trials": 3},
}


@pytest.mark.slow
def test_on_small_grids_no_seed_makes_a_true_claim_differ():
    studies = yaml.safe_load((ROOT / "config" / "config.yaml").read_text(encoding="utf-8"))[
        "studies"
    ]
    for seed in range(25):
        tables = {
            name: run_study(studies[name] | grid, seed=seed, threads=1)
            for name, grid in SMALL_GRIDS.items()
        }
        found = verdicts(judge_claims(tables))
        assert "differs" not in found.values() and found["choice_of_k"] == "not run", found


def test_a_claim_without_its_cells_is_not_run(tables):
    assert set(judge_claims({}).verdict) == {"not run"}
    tables = tables | {"nn_distance": tables["nn_distance"].query("d < 10")}
    assert verdicts(judge_claims(tables))["beyond_half"] == "not run"
    for row in (0, -1):
        one_row = {name: table.iloc[[row]] for name, table in tables.items()}
        assert verdicts(judge_claims(one_row))["choice_of_k"] == "not run"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_everything_compiles_in_latex(lectures, tmp_path):
    shutil.copytree(lectures.results, tmp_path / "results")
    body = [
        rf"\input{{results/captions/{file.name}}}\clearpage"
        for file in sorted((lectures.results / "captions").glob("*.tex"))
    ]
    body += [
        rf"\noindent\input{{results/tables/{name}.tex}}\par\bigskip" for name in READING_TABLES
    ]
    preamble = (
        r"\usepackage[margin=1in]{geometry}\usepackage{amsmath,amssymb,array,booktabs,graphicx}"
        r"\graphicspath{{results/}}"
    )
    document = [r"\documentclass{article}", preamble, r"\begin{document}", *body, r"\end{document}"]
    (tmp_path / "all.tex").write_text("\n".join(document))
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "all.tex"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-3000:]
    text = subprocess.check_output(["pdftotext", tmp_path / "all.pdf", "-"], text=True)
    assert "U+" not in text  # No caption has a sign that TeX's fonts lack.
    assert text.count("<b>50% & $x") == 2  # In the plot and in its caption.


def test_snakemakes_own_report(lectures, tmp_path):
    lectures.run("--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    caption = (lectures.results / "captions" / "knn_vote.txt").read_text(encoding="utf-8")
    assert "Where it fails" in page and caption[:20] in page


def test_the_faces_settle_their_claim_and_it_stays_settled(lectures, project, faces_home):
    shutil.copytree(lectures.folder, project.folder, dirs_exist_ok=True)
    output = project.run("faces", env=os.environ)
    assert "AT&T Laboratories Cambridge" in output
    profile = project.table("faces/profile").iloc[0]
    assert (profile.leave_one_out_mistakes, profile.dependence) == (22, "none")
    assert profile.filter(like="components_").tolist() == [27, 66, 123, 260]
    claim = project.table("claims").set_index("id").loc["faces"]
    assert claim.verdict == "holds" and "93.5%" in claim.computed
    assert (project.results / "figures" / "faces.png").exists()
    assert project.jobs_to_run() == {}


def test_each_claim_names_a_figure_of_the_lectures(lectures):
    drawn = {file.stem for file in (lectures.results / "figures").iterdir()}
    assert {claim.figure for claim in CLAIMS.values()} - drawn == {"faces"}
