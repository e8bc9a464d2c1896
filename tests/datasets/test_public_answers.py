"""The answers on public files. They are not ours to ship, so KNNEXP_REAL_DATA names a folder."""

import os
from pathlib import Path

import pytest
from conftest_datasets import briefly, without_rivals

FOLDER = os.getenv("KNNEXP_REAL_DATA")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FOLDER, reason="needs KNNEXP_REAL_DATA")]


@pytest.mark.parametrize(
    ("file", "label", "dependence", "errors", "giveaways"),
    [
        ("penguins.csv", "species", "none", (0, 0.03), None),
        ("iris.data", 5, "none", (0.02, 0.08), None),
        ("Auto.csv", "mpg", "none", (6, 12), None),
        ("kaggle_wdbc_data.csv", "diagnosis", "none", (0.02, 0.05), None),
        ("vowel.train", "y", "groups", (0.3, 0.7), None),
        ("occupancy.txt", "Occupancy", "order", (0.03, 0.08), "Light"),
        ("AirQualityUCI.csv.gz", "C6H6(GT)", "order", (1, 4), "PT08.S2(NMHC)"),
        ("taxis.csv.gz", "tip", "none", (1, 2), None),
        ("anneal.orig.arff", "class", "none", (0.01, 0.05), None),
        ("ENB2012_data.xlsx", "Y1", "none", (1, 2), None),
    ],
)
def test_the_answer(file, label, dependence, errors, giveaways):
    p = without_rivals(Path(FOLDER, file), label).profile
    assert (p["knn_helps"], p["dependence"], p["giveaways"]) == ("yes", dependence, giveaways)
    assert errors[0] <= p["best_K_error"] <= errors[1] and p["best_K_error_high"] < p["guess_error"]


def test_a_giveaway_is_left_out_with_the_columns_that_spell_it_out():
    found = briefly(Path(FOLDER, "ctg_raw.csv.gz"), "NSP")
    assert found.profile["giveaways"] == "CLASS" and "'SUSP'" in found.findings.splitlines()[0]
    assert found.profile["best_K_error"] < 0.03 < 0.08 < found.profile["without_giveaways_error"]
