"""K as a formula of n and d."""

import re

import pytest

from knnexp import KnnexpError, run_study

EDGE = {"simulation": "cube_edge", "d": 4, "n": [2, 100, 10**6], "trials": 10}


@pytest.mark.parametrize(
    ("formula", "ks"),
    [
        ("sqrt(n)", [1, 10, 1000]),
        ("n^(4/(d+4))", [1, 10, 1000]),
        ("n**(1/3)", [1, 5, 100]),
        ("2 * log(n) + 1", [2, 10, 29]),
        ("2^-1*d^2", [2, 8, 8]),
        ("10/4", [2, 3, 3]),
        ("1 - n", [1, 1, 1]),
    ],
)
def test_it_is_rounded_into_1_to_n(formula, ks):
    table = run_study(EDGE, K=formula)
    assert table.K.tolist() == ks and set(table.K_rule) == {formula}


def test_a_cell_is_that_of_the_same_number():
    table = run_study(EDGE, n=100, K=["sqrt(n)", 10, "1..2", "n/10"])
    assert table.K_rule.tolist() == ["1", "2", "10", "sqrt(n)", "n/10"]
    assert set(table.edge[2:]) == {run_study(EDGE, n=100, K=10).edge[0]}


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("__import__('os').getcwd()", "not a number or a formula"),
        ("n.real", "not a number or a formula"),
        ("2n", "as in 2*n"),
        ("sqrt(K)", "not a number or a formula"),
        ("n/(d-4)", "no value at d = 4, n = 2"),
        ("log(n-2)", "no value at d = 4, n = 2"),
        ("9^9^9^n", "no value"),
        ("-1+n", "minus sign"),
        ("n" + "+1" * 200, "at most 200 characters"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(KnnexpError, match=re.escape(message)):
        run_study(EDGE, K=formula)


def test_a_k_past_the_limit_is_refused():
    with pytest.raises(KnnexpError, match=r"K = sqrt\(n\) is 1e\+08 at d = 4, n = 1e\+16"):
        run_study(EDGE, n=[10, 1e16], K="sqrt(n)")
