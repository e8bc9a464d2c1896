"""The config's figures, `knnexp.plot` and the plain plot over varied options."""

from functools import cache
from io import StringIO

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from conftest_figures import described, fit_to_print, in_turn, plain
from PIL import Image

import knnexp
from knnexp.plotting.phrases import Rewording
from knnexp.plotting.render import compose
from knnexp.plotting.style import styled

LINE = "sklearn.linear_model.RidgeClassifier"
STUDY = {"simulation": "knn_error", "problem": "gaussians", "d": [2, 8], "n": 40, "K": [1, 5, 15]}
STUDY |= {"separation": [1, 3], "metric": ["manhattan", "euclidean"], "compare_to": "plain"}
STUDY |= {"estimator": {"plain": "knn", "_w": {"use": "knn", "weights": "distance"}, "line": LINE}}
STUDY |= {"trials": 4, "test_points": 50}
AT = {"separation": 3, "metric": "euclidean"}
BY_K = {"x": "K", "series": "estimator", "where": AT | {"d": 2}}


@cache
def table():
    return knnexp.run_study(STUDY, threads=1)


def requested(keys, **finish):
    with styled():
        arguments = "knnexp.plotting.requested", {"s": table()}, {"s": STUDY}
        return compose(*arguments, request={"from": "s"} | keys, **finish)


def points(axes):
    return [line.get_xydata() for line in axes.lines if line.get_linestyle() == "None"]


def levels(axes):
    return [line.get_ydata()[0] for line in axes.lines if list(line.get_xdata()) == [0, 1]]


def legend(figure):
    return [text.get_text().strip("\N{ZERO WIDTH SPACE}") for text in figure.legends[0].texts]


def test_curves_are_the_rows_and_an_estimator_without_k_is_a_level():
    figure = knnexp.plot(table(), **BY_K)
    rows = dict(
        list(
            table()
            .query("d == 2 and separation == 3 and metric == 'euclidean'")
            .groupby("estimator")
        )
    )
    expected = [rows[name][["K", "error"]].to_numpy(float) for name in ("plain", "_w")]
    np.testing.assert_array_equal(points(figure.axes[0]), expected)
    assert levels(figure.axes[0]) == pytest.approx([rows["line"]["error"].iloc[0], 0.0668072])
    assert legend(figure) == ["plain", "_w", "line", "Bayes error", "Lines: exact"]


def test_differences_at_the_best_k():
    keys = {"x": "d", "y": "error_diff", "series": "estimator", "where": AT | {"K": "best"}}
    figure, caption = requested(keys)
    rows = table().query("separation == 3 and metric == 'euclidean'")
    least = rows.groupby(["estimator", "d"])["error"].min()
    np.testing.assert_allclose(
        points(figure.axes[0])[1][:, 1], least["line"] - least["plain"], atol=1e-9
    )
    assert levels(figure.axes[0]) == [0] and legend(figure) == ["_w", "line"]
    assert figure.axes[0].get_ylabel() == "Test error minus that of plain"
    assert "The baseline has the same K" in caption and "slightly optimistic" in caption
    assert "same K" not in requested(keys | {"where": keys["where"] | {"estimator": "line"}})[1]
    figure, _ = requested(keys | {"y": "K"})
    best = rows.loc[rows.query("estimator == 'plain'").groupby("d")["error"].idxmin()]
    np.testing.assert_array_equal(points(figure.axes[0])[0], best[["d", "K"]].to_numpy(float))
    arguments = "knnexp.plotting.requested", {"s": table()}, {"s": STUDY}
    canvas, _ = described(arguments, keys | {"from": "s", "y": "K"})
    assert "There is no best K for line." in canvas.details


def test_each_panel_of_metric_shows_the_estimator_that_has_none():
    rows = knnexp.run_study({k: v for k, v in STUDY.items() if k != "compare_to"}, threads=1)
    figure = knnexp.plot(rows, "d", "error", "estimator", "metric", {"K": 5, "separation": 1})
    line = rows.query("estimator == 'line' and separation == 1")[["d", "error"]]
    for axes in figure.axes:
        np.testing.assert_array_equal(points(axes)[2], line)
    assert [text.get_text() for text in figure.texts[1:]] == ["(a) manhattan", "(b) euclidean"]


def test_plot_is_the_figure_of_the_config_from_a_csv_and_under_any_rc(tmp_path):
    expected, _ = requested(BY_K)
    with mpl.rc_context({"font.size": 30, "savefig.bbox": "tight", "pdf.fonttype": 3}):
        before = dict(mpl.rcParams.copy())
        figure = knnexp.plot(pd.read_csv(StringIO(table().to_csv(index=False))), **BY_K)
        for kind in ("png", "pdf"):
            figure.savefig(tmp_path / f"f.{kind}")
            assert (tmp_path / f"f.{kind}").read_bytes() == expected.encode(kind)
        assert dict(mpl.rcParams.copy()) == before
    assert Image.open(tmp_path / "f.png").width == 1300
    assert figure._repr_png_()[0].startswith(b"\x89PNG")


def test_plot_takes_the_users_own_columns_and_several_tables():
    rows = table().query("estimator == 'plain' and d == 2 and metric == 'euclidean'")
    rows = rows.assign(percent=100 * rows["error"], half=rows["K"] / 2)
    tables = {f"s{s}": part for s, part in rows.groupby("separation")}
    figure = knnexp.plot(tables, x="half", y="percent", series="study")
    assert legend(figure) == list(tables)
    np.testing.assert_array_equal(
        points(figure.axes[0]), [t[["half", "percent"]] for t in tables.values()]
    )
    with pytest.raises(knnexp.KnnexpError, match=r"differ in separation \(1, 3\)"):
        knnexp.plot(rows, x="K")


def test_every_one_of_many_series_is_drawn_and_looks_its_own():
    figure, _ = requested(
        {"x": "d", "series": ["estimator", "K", "metric"], "where": {"separation": 1}}
    )
    drawn = [line for line in figure.axes[0].lines if line.get_linestyle() == "None"]
    assert len({(line.get_marker(), line.get_markeredgecolor()) for line in drawn}) == 13
    assert legend(figure)[12] == "line"


def test_points_off_the_scale_are_counted():
    errors = np.concatenate(points(knnexp.plot(table(), **BY_K).axes[0]))[:, 1]
    top = float(np.median(errors))
    figure, caption = requested(
        BY_K | {"y_range": [0, top], "where": BY_K["where"] | {"estimator": ["_w", "plain"]}}
    )
    assert figure.axes[0].get_ylim() == (0, top) and legend(figure)[:2] == ["_w", "plain"]
    assert f"Off the scale: {(errors > top).sum()} point" in caption


@pytest.mark.parametrize(
    ("title", "headlines", "inside", "opening"),
    [
        (None, True, "The 3 nearest", "The 3 nearest"),
        (None, False, "", "The 3 nearest"),
        ("", True, "", "The 3 nearest"),
        ("Mine", True, "Mine", "Mine. "),
        ("Mine", False, "", "Mine. "),
    ],
)
def test_a_headline_can_go_and_the_caption_keeps_it(title, headlines, inside, opening):
    with styled():
        figure, caption = compose(
            "knnexp.lectures.figures.knn_vote", {}, {}, title, headlines=headlines
        )
    assert figure.texts[0].get_text()[:13] == inside and caption.startswith(opening)


def test_wording_reaches_every_kind_of_label():
    words = {"Test error": "Testfehler", "line": "Gerade", "manhattan": "L1", "Bayes error": "R*"}
    reword = Rewording(words | {"absent": "?"})
    keys = {"x": "estimator", "panels": "metric", "where": {"d": 2, "K": 1, "separation": 3}}
    figure, caption = requested(keys, reword=reword)
    texts = {text.get_text() for text in figure.findobj(mpl.text.Text)}
    assert {"Testfehler", "Gerade", "(a) L1", "R*"} <= texts
    assert set(words) <= set(reword.entries) and "absent" not in reword.entries
    assert caption == requested(keys)[1]


def test_a_level_is_black_only_where_it_holds_for_every_series():
    study = {"simulation": "knn_error", "problem": ["ramp", "gaussians"], "separation": [1, 2]}
    rows = knnexp.run_study(study, d=1, n=30, trials=3, test_points=50)
    (axes,) = knnexp.plot(rows, x="separation", series="problem").axes
    drawn = [line for line in axes.lines if np.isfinite(line.get_ydata()).any()]
    floors = {round(line.get_ydata()[0], 4): line.get_color() for line in drawn}
    assert (floors[0.25], floors[0.3085]) == ("#0072b2", "#dd9200")  # The second is Φ(−1/2).


def test_the_plain_plot_leaves_out_a_bound_that_would_squash_the_data():
    study = {"simulation": "knn_error", "problem": "gaussians", "separation": 0.5, "d": 1}
    canvas, _ = described(plain(**study, n=[1, 100], trials=4, test_points=50))
    (axes,) = canvas.figure.axes
    assert axes.get_ylim()[1] < 0.6  # The bound is 0.8.
    assert "Bayes error" in axes.get_legend_handles_labels()[1]
    assert any("“2 × Bayes" in words and "too far" in words for words in canvas.details)


FEW = {"trials": 3, "n": 30}
VARIED = {
    "five axes": STUDY,
    "an empty axis": {"simulation": "knn_error", "problem": ["ramp", "gaussians"], "d": 2}
    | {"separation": [0, 1, 2], "test_points": 20, "labels": ["integrated", "sampled"]}
    | FEW,
    "names along x": {"simulation": "knn_error", "problem": "ramp", "d": 2, "test_points": 20}
    | {"estimator": ["knn", LINE, "sklearn.naive_bayes.GaussianNB"], "compare_to": "knn"}
    | FEW,
    "one training set": {"simulation": "epe", "d": [1, 2], "n": 9, "trials": 1, "noise": [0, 1]},
    "decades": {"simulation": "contrast", "d": [3, 30, 300], "metric": ["l0.5", "cosine"]} | FEW,
    "hubs": {"simulation": "hubness", "d": [2, 20], "K": [1, 5]} | FEW,
    "histograms": {"simulation": "pair_distance", "d": [1, 9], "metric": ["l3", "euclidean"]},
    "a data set": {"simulation": "dataset", "data": "digits", "n": 50, "K": [1, 3]}
    | {"scale": ["none", "standard"], "test_points": 100},
}


@pytest.mark.parametrize(("case", "style"), in_turn(VARIED))
@pytest.mark.slow
def test_plain_plots_of_varied_options_are_fit_to_print(case, style):
    fit_to_print(plain(**VARIED[case]), style)


REQUESTS = {
    "grid": BY_K | {"y": ["error", "error_diff"], "panels": "d", "where": AT},
    "names": {
        "x": "estimator",
        "series": "K",
        "panels": ["metric", "d"],
        "where": {"separation": 1},
    },
    "crowded": {"x": "d", "series": ["estimator", "K", "metric"], "panels": "separation"},
    "own scales": BY_K
    | {
        "panels": "separation",
        "share_y": False,
        "log": "xy",
        "where": {"d": 8, "metric": "manhattan"},
    },
}


@pytest.mark.parametrize(("case", "style"), in_turn(REQUESTS))
@pytest.mark.slow
def test_figures_of_the_config_are_fit_to_print(case, style):
    arguments = "knnexp.plotting.requested", {"s": table()}, {"s": STUDY}
    fit_to_print(arguments, style, request={"from": "s"} | REQUESTS[case])
