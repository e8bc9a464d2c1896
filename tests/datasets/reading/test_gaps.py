"""Numbers that stand for a gap, and masks."""

import shlex

import numpy as np
import pandas as pd
import pytest

from knnexp.basics.errors import KnnexpError
from knnexp.cli.main import _parser
from knnexp.datasets.reading.loader import load_data

N = 200
X = np.random.default_rng(0).normal(size=(N, 3))
Y = np.arange(N) % 2
HOLES = np.arange(N * 3).reshape(N, 3) % 20 == 0
HONEST = {
    "zero-inflated": lambda rng, n: (rng.random(n) < 0.3) * rng.normal(5000, 50, n),
    "0 or 1": lambda rng, n: rng.integers(2, size=n),
    "-1 or 1": lambda rng, n: rng.choice([-1, 1], n),
    "0 or 99": lambda rng, n: rng.choice([0, 99], n),
    "capped": lambda rng, n: np.minimum(rng.lognormal(4, 1, n).round(), 99),
    "floored": lambda rng, n: np.maximum(rng.normal(-80, 20, n).round(), -100),
    "top-coded": lambda rng, n: rng.choice([0, 594, 7688, 41310, 99999], n),
    "pixels": lambda rng, n: rng.choice([0, 0, 0, 1, 2, 255], n),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n).round(),
    "losses": lambda rng, n: -(rng.pareto(0.8, n) * 10).round(),
}


def table(X, y=Y):
    return pd.DataFrame(X, columns=[*"abc"]).assign(y=y)


@pytest.mark.parametrize("code", [-999, -200, -99, -999.9, 999, 9999])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_code_is_a_gap_in_tables_arrays_and_test_rows(code, kind):
    coded, expected = (np.where(HOLES, x, X).astype(kind) for x in (code, np.nan))
    array = load_data(given := coded.copy(), label=Y, test=(coded[:7], Y[:7]))
    assert np.array_equal(array.X, expected, equal_nan=True) and np.array_equal(given, coded)
    assert np.array_equal(array.X_test, expected[:7], equal_nan=True)
    assert np.array_equal(load_data(coded, gaps=[code]).X, expected, equal_nan=True)
    data = load_data(table(np.where(HOLES, code, X)), label="y")
    assert np.array_equal(np.isnan(data.X), HOLES)
    assert (
        data.notes[0]
        == f"A value of {code} is a gap in 'a', 'b', 'c', unless you give --gaps none."
    )


@pytest.mark.parametrize("y", [X[:, 0] ** 2, Y])
def test_a_row_with_a_code_for_its_label_is_left_out(y):
    data = load_data(table(X, np.where(HOLES[:, 0], -999, y)), label="y")
    assert np.array_equal(data.y, y[~HOLES[:, 0]]) and np.array_equal(data.X, X[~HOLES[:, 0]])


def test_a_negative_code_holds_in_all_columns_and_a_positive_one_where_it_is_far():
    wide = np.where(HOLES, -200, np.abs(X) * [1, 1000, 1000])
    assert np.array_equal(np.isnan(load_data(wide).X), HOLES)
    frame = pd.DataFrame(
        {"answer": np.resize([1, 2, 3, 99], N), "age": np.minimum(np.abs(X[:, 0] * 60).round(), 99)}
    )
    assert np.isnan(load_data(frame).X).sum(axis=0).tolist() == [N / 4, 0]


@pytest.mark.parametrize("gaps", [(), "none", ["none"]])
def test_the_search_can_be_turned_off(gaps):
    coded = np.where(HOLES, -999, X)
    assert np.array_equal(load_data(coded, gaps=gaps).X, coded)


@pytest.mark.parametrize("gaps", [(0, -1), "0,-1", ["0", "-1"]])
def test_given_codes_replace_the_search_and_spare_categories(gaps):
    frame = table(np.where(HOLES, [0, -1, -999], X), y=["p", "q"] * (N // 2))
    data = load_data(frame.assign(site=["n", "s"] * (N // 2)), label="y", gaps=gaps)
    assert np.array_equal(np.isnan(data.X[:, :3]), HOLES & [True, True, False])
    assert (data.levels, len(data.X)) == ((0, 0, 0, 2), N)
    with pytest.raises(KnnexpError, match="--gaps takes numbers"):
        load_data(frame, gaps="some")


@pytest.mark.parametrize("draw", HONEST.values(), ids=HONEST)
@pytest.mark.parametrize("n", [60, 1000])
def test_honest_values_are_no_codes(draw, n):
    values = draw(np.random.default_rng(n), (n, 30))
    assert np.array_equal(load_data(values).X, values)


def test_a_mask_marks_gaps():
    labels = np.ma.array(Y, mask=np.arange(N) == 5)
    for values in (X, (X * 9).astype(int)):
        data = load_data(np.ma.array(values, mask=HOLES), label=labels)
        expected = np.delete(np.where(HOLES, np.nan, values), 5, axis=0)
        assert np.array_equal(data.X, expected, equal_nan=True)
        assert np.array_equal(data.y, np.delete(Y, 5))
    names = np.ma.array(np.array(["p", "q"])[Y], mask=labels.mask)
    assert np.array_equal(load_data(X, label=names).y, np.delete(Y, 5))


@pytest.mark.parametrize(
    ("options", "parsed"),
    [
        ({"gaps": [-999, -200], "time": "a"}, {"gaps": ["-999", "-200"], "time": "a"}),
        ({"gaps": (), "independent": True}, {"gaps": ["none"], "independent": True}),
    ],
)
def test_the_offered_command_keeps_the_options(tmp_path, options, parsed):
    table(X).assign(user_id=np.arange(N) // 4).to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(KnnexpError) as refusal:
        load_data(path, label="y", **options)
    given = vars(_parser()[0].parse_args(shlex.split(str(refusal.value).splitlines()[-1])[1:]))
    assert given == given | parsed | {"ignore": ["user_id"], "group": None}
