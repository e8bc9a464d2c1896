"""`slopes` fits the rate of each curve, with an interval that covers."""

import numpy as np
import pytest
from conftest_figures import WIDTHS, fit_to_print

from knnexp import KnnexpError, plot, run_study
from knnexp.simulations.registry import parse_study
from knnexp.uncertainty.differences import Span, fitted_power

STUDY = {"simulation": "cube_edge", "d": [1, 4], "n": "1e3..1e9 log 4", "K": [1, "n^0.25"]}


@pytest.mark.parametrize("correlation", [-1, 0, 1])
def test_the_interval_covers_however_the_points_depend_on_each_other(correlation):
    rng, x, covered = np.random.default_rng(0), np.array([10.0, 1000.0]), []
    for a, b in rng.normal(size=(1000, 2)):
        y = x**-0.4 * np.exp(0.1 * np.array([a, correlation * a or b]))
        slope, line = fitted_power(x, [Span(v, v / np.exp(0.196), v * np.exp(0.196)) for v in y])
        covered.append(slope.low < -0.4 < slope.high)
    assert np.mean(covered) > 0.93 and line == pytest.approx(y)


@pytest.mark.parametrize("style", WIDTHS)
def test_each_panel_gives_its_own_slopes(style):
    tables, studies = {"s": run_study(STUDY)}, {"s": parse_study(STUDY).settings()}
    request = {"from": "s", "x": "n", "series": "d", "panels": "K_rule", "slopes": "-1/d"}
    arguments = "knnexp.plotting.requested", tables, studies
    _, caption, texts = fit_to_print(arguments, style, request=request, phone=True)
    labels = [text.replace("−", "-").split() for text in texts if "slope" in text]
    slopes = [float(words[4]) for words in labels]
    assert slopes == pytest.approx([-1, -0.25, -0.75, -0.1875], abs=0.015)
    assert [float(words[-1]) for words in labels] == [-1, -0.25] * 2
    assert "for K = n^0.25, d = 4" in caption and "against −1/d" in caption


def test_a_point_that_may_be_0_leaves_the_slope_open():
    table = run_study(STUDY, d=1, K=1).assign(edge_low=0.0)
    (label, *_) = plot(table, x="n", slopes=True).legends[0].texts
    assert "no interval" in " ".join(label.get_text().split())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"log": "x"}, "log-log"),
        ({"slopes": "yes please"}, "not a number or a formula"),
        ({"slopes": "1/n"}, "It may use d"),
        ({"x": "K_rule", "series": "n"}, "not every value of K_rule is a number"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(KnnexpError, match=message):
        plot(run_study(STUDY, d=1), **{"x": "n", "series": "K_rule", "slopes": True} | keys)
