"""The rivals of K-NN, and the advice that comes from them."""

import numpy as np
import pytest
from conftest_datasets import briefly, frame

from knnexp.datasets.rivals import RIVALS, Rival, RivalScore

pytestmark = pytest.mark.slow


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def test_noise_columns_get_advice_and_no_lower_end(rng):
    x = rng.normal(size=(700, 60))
    found = briefly(frame(x, y=x[:, :3].sum(axis=1) > 0), "y")
    p, answer = found.profile, found.findings.splitlines()[0]
    assert (p["curse"], p["knn_helps"], p["bayes_low"]) == ("applies", "yes", None)
    assert p["selected_error"] < 0.07 < 0.15 < p["best_K_error"] and p["bayes_high"] < 0.1
    assert "on all 60 columns and" in answer and "x0, x1 and x2, so use fewer" in answer
    assert 51 <= p["best_K"] < found.table.K.max() and answer.count(". ") == 1


def test_trees_are_advised_for_a_board_and_more_rows_still_help(rng):
    x = rng.random((1500, 5))
    text = briefly(x, (x[:, :5] > [0.3, 0.2, 0.2, 0.1, 0.1]).all(axis=1)).findings
    assert "try boosted trees" in text.splitlines()[0] and "More rows are still helping" in text


@pytest.fixture
def stump():
    """A new rival, which needs nothing but its record."""

    def fit(contest):
        case = contest.case
        return RivalScore(case.losses(case.queries[:, 0] ** 2 > 0.5))

    rival = Rival(
        name="stump",
        label="Stump",
        words="a stump",
        applies=lambda data: data.task == "classification",
        fit=fit,
    )
    RIVALS.append(rival)
    yield
    RIVALS.remove(rival)


def test_a_new_rival_is_in_the_profile_the_findings_and_the_figure(stump, rng):
    x = rng.normal(size=(400, 6))
    found = briefly(x, x[:, 0] ** 2 > 0.5, K=9, folds=2)
    assert found.profile["stump_error"] == 0 and found.profile["stump_error_diff_high"] < 0
    assert found.profile["bayes_high"] <= found.profile["stump_error_high"]
    assert "try a stump" in found.findings.splitlines()[0] and "; a stump 0" in found.findings
    texts = [text.get_text() for axes in found.figure().axes for text in axes.texts]
    assert any(text.startswith("Stump: 0") for text in texts)


def test_a_rival_that_does_not_apply_leaves_an_empty_column(stump, rng):
    found = briefly(x := rng.normal(size=(40, 2)), x[:, 0], K=3, folds=2)
    assert found.profile["stump_error"] is None and "stump" not in found.findings
