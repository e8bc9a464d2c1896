"""Manifests that each release wrote still verify. Never write these files again."""

import re
from itertools import pairwise

from conftest import ROOT

RELEASED = ROOT / "tests" / "data" / "released"
IN_FULL = ("Same bytes", "Same numbers", "Rounding only")


def verify(project, run):
    """What it prints under each heading. Any status but 0 fails the test."""
    output = project.knnexp("verify", RELEASED / run / "manifest.json")
    assert output.splitlines()[-1].startswith("Reproduced")
    starts = [found.start() for found in re.finditer(r"^\S", output, re.MULTILINE)]
    said = dict(output[a:b].partition(":")[::2] for a, b in pairwise([*starts, None]))
    assert ("Not compared" in output) == ("Reproduced in part" in said)
    return said


def left_out_of(said, name):
    """Of a file whose own numbers were judged."""
    assert f"\n  {name}:" not in said.get("Not compared", "")
    found = re.search(rf"^  {name}.*\n((    .*\n)*)", "".join(said.values()), re.MULTILINE)
    return found[1] if found else ""


def test_a_data_set_of_0_1_0(project):
    said = verify(project, "0.1.0/data_set")
    assert "validation_error" in left_out_of(said, "tables/trees.csv")
    assert "rows whose source is one of uniform" in left_out_of(said, "tables/trees/distances.csv")
    for name in ("profile.csv", "findings.txt", "figures/trees.png"):
        assert name in said["Not compared"]


def test_an_own_problem_of_0_1_0(project):
    said = verify(project, "0.1.0/own_problem")
    assert "tables/ring.csv: error at" in said["Chance"]
    assert "error_se" in left_out_of(said, "tables/ring.csv")
    assert "cells/ring.csv: it goes with tables/ring.csv" in said["Not compared"]


def test_the_lectures_of_0_1_0(project):
    said = verify(project, "0.1.0/lectures")
    assert "computed" in left_out_of(said, "tables/claims.csv")
    assert "bayes_high (now defined in another way" in left_out_of(
        said, "tables/digits/profile.csv"
    )
    assert "figures/" not in "".join(said.get(heading, "") for heading in IN_FULL)
    assert "tables/claims.md" in said["Not compared"]


def test_a_paper_of_0_2_0(project):
    """Option axes, another package's estimator, local sampling, a figure, a table and data."""
    said = verify(project, "0.2.0/paper")
    for study in ("rivals", "endless", "band", "shells"):
        assert not re.search(r"\berror(_diff)?\b", left_out_of(said, f"tables/{study}.csv"))


def test_the_lectures_of_0_2_0(project):
    said = verify(project, "0.2.0/lectures")
    # It lacks the study on which the claim of twice the Bayes error now rests.
    assert "verdict (where it was or is 'not run')" in left_out_of(said, "tables/claims.csv")
    assert not re.search(r"\bedge\b", left_out_of(said, "tables/cube_edge.csv"))
