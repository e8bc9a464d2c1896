"""The rivals of K-NN, and the advice that comes from them."""

import numpy as np
import pytest
from conftest_datasets import briefly, frame, without_rivals
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from knnexp.basics.text import split_at_tables
from knnexp.datasets.rivals import RIVALS, Rival, RivalScore

pytestmark = pytest.mark.slow
METRICS = ["euclidean", "cosine"]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def test_noise_columns_get_advice_and_no_lower_end(rng):
    x = rng.normal(size=(700, 60))
    found = briefly(frame(x, y=x[:, :3].sum(axis=1) > 0), "y")
    p, answer = found.profile, found.findings.splitlines()[0]
    assert (p["curse"], p["knn_helps"], p["bayes_low"]) == ("applies", "yes", None)
    assert p["selected_error"] < 0.07 < 0.15 < p["best_K_error"] and p["bayes_high"] < 0.1
    assert p["advice_error"] == min(p["selected_error"], p["linear_error"], p["trees_error"])
    assert f"Try {p['advice']}" in answer and "K-NN on x0, x1 and x2" in found.findings
    assert 51 <= p["best_K"] < found.table.K.max()


def rows_of(found):
    (table,) = (part for part in split_at_tables(found.findings) if isinstance(part, list))
    return {words: cells for words, *cells in table[1:]}


def test_trees_are_advised_for_a_board_and_more_rows_still_help(rng):
    x = rng.random((1500, 5))
    found = briefly(x, (x[:, :5] > [0.3, 0.2, 0.2, 0.1, 0.1]).all(axis=1))
    assert found.profile["advice"] == "boosted trees"
    assert rows_of(found)["boosted trees"][1] == "clearly lower"
    assert rows_of(found)["K-NN with a quarter of the training rows"][1].endswith("higher")


@pytest.mark.parametrize("seed", [0, [0, 1]])
def test_there_is_one_error_for_knn_and_each_direction_is_true(seed, rng):
    x = rng.normal(size=(300, 12))
    found = briefly(frame(x, y=x[:, 0] + x[:, 1] ** 2 + rng.normal(size=300) > 1), "y", seed=seed)
    assert found.profile["knn_error"] == pytest.approx(found.profile["best_K_error"])
    (own, _), *others, _ = rows_of(found).values()
    assert f"its error is {own}," in found.findings and len(others) >= 6
    for error, side in others:
        gap = float(error.split()[0]) - float(own.split()[0])
        assert abs(gap) < 0.006 or side.endswith("higher" if gap > 0 else "lower")


def embeddings(rng, rows=500):
    """The topic is in the direction alone."""
    topic, length = rng.integers(5, size=rows), rng.lognormal(0, 1, (rows, 1))
    return (rng.normal(size=(5, 48))[topic] / 2 + rng.normal(size=(rows, 48))) * length, topic


def test_cosine_is_tried_unasked_and_the_curse_is_no_worse_under_it(rng):
    plain, cosine = (briefly(*embeddings(np.random.default_rng(7)), metric=m) for m in METRICS)
    assert plain.profile["cosine_error"] == pytest.approx(cosine.profile["best_K_error"], abs=0.01)
    assert rows_of(plain)["K-NN with the cosine metric"][1] == "clearly lower"
    assert cosine.profile["cosine_error"] is None
    order = ["mild", "softened", "applies"].index
    assert order(cosine.profile["curse"]) <= order(plain.profile["curse"])


def test_several_metrics_are_in_the_table_the_advice_and_each_panel(rng):
    found = briefly(*embeddings(rng), metric=METRICS, n="auto")
    assert "K-NN with metric = cosine" in rows_of(found)
    assert "K-NN with the cosine metric" not in rows_of(found)
    assert found.profile["advice_error"] < found.profile["best_K_error"]
    page = found.figure()
    legend = [text.get_text() for text in page.legends[0].texts]
    assert {"metric = euclidean", "metric = cosine"} <= {*legend} and len(page.axes) == 6


def test_unscaled_columns_are_advised_where_scaling_hurts(rng):
    x = rng.normal(size=(500, 9)) * ([1] * 4 + [0.01] * 5)
    p = briefly(frame(x, y=np.sum(x**2, axis=1) > 3.4), "y").profile
    unscaled = briefly(frame(x, y=np.sum(x**2, axis=1) > 3.4), "y", scale="none").profile
    assert (
        p["unscaled_error"] == pytest.approx(unscaled["best_K_error"])
        and p["unscaled_error_diff_high"] < 0
    )


def test_the_linear_models_penalty_is_tuned(rng):
    y = rng.integers(2, size=500)
    x = rng.normal(size=(500, 200)) + 0.13 * y[:, None]
    tuned, plain = (
        1 - cross_val_score(LogisticRegression(alpha=alpha), x, y).mean() for alpha in (300, 1)
    )
    assert briefly(x, y, K=9).profile["linear_error"] < (tuned + plain) / 2 < plain - 0.02


def test_on_noise_the_advice_is_to_guess(rng):
    p = briefly(rng.normal(size=(300, 4)), rng.integers(2, size=300)).profile
    assert (p["advice"], p["advice_error"]) == ("guessing", p["guess_error"])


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
        applies=lambda contest: contest.data.task == "classification",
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
    assert found.profile["advice"] in ("a stump", "K-NN on 1") and "a stump" in rows_of(found)
    texts = [text.get_text() for axes in found.figure().axes for text in axes.texts]
    assert any(text.startswith("Stump: 0") for text in texts)


def test_a_rival_that_does_not_apply_leaves_an_empty_column(stump, rng):
    found = briefly(x := rng.normal(size=(40, 2)), x[:, 0], K=3, folds=2)
    assert found.profile["stump_error"] is None and "stump" not in found.findings


def test_another_number_of_folds_is_listed_but_never_advised(rng):
    x = rng.random((200, 1))
    found = without_rivals(x, np.sin(20 * x[:, 0]), folds=[2, 10])
    assert rows_of(found)["K-NN with folds = 10"][1] == "lower"
    assert found.profile["advice"] == "K-NN with folds = 2"
