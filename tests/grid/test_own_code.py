"""Problems and targets from a user's own file."""

import pytest
from conftest import ROOT

from knnexp import KnnexpError, run_study

ERROR = {"simulation": "knn_error", "d": 2, "n": 3000, "K": 15, "trials": 4}


def test_the_example_problem():
    row = run_study(ERROR, problem=f"{ROOT}/examples/ring.py:ring").iloc[0]
    assert row.bayes_error == pytest.approx(0.1)
    assert 0.1 < row.error < 0.15


def test_a_target_from_a_notebook_sees_the_same_draws_as_a_built_in():
    epe = {"simulation": "epe", "d": 3, "n": 50}
    assert run_study(epe, target=lambda x: x[:, 0]).epe[0] == run_study(epe, target="linear").epe[0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return rng.random((n, d))", "must return two arrays"),
        ("return rng.random((d, n)), np.ones(n)", r"x of shape \(2, 5\), not \(5, 2\)"),
        ("return rng.random((n, d)), np.full(n, 1.5)", r"outside \[0, 1\]"),
        ("return np.full((n, d), np.nan), np.ones(n)", "NaN or infinity in x"),
        ("return np.random.rand(n, d), np.ones(n)", "does not repeat"),
        ("return 1 / 0", "line 3: ZeroDivisionError"),
        ("return (", "SyntaxError"),
        ("assert n < 9; return rng.random((n, d)), np.ones(n)", "at d=2, n=3000, K=15, seed=0"),
    ],
)
def test_a_faulty_problem_is_named_with_its_fault(tmp_path, body, message):
    (tmp_path / "mine.py").write_text(f"import numpy as np\ndef f(rng, n, d):\n    {body}\n")
    with pytest.raises(KnnexpError, match=message):
        run_study(ERROR, problem=f"{tmp_path}/mine.py:f")


def test_a_misspelt_function():
    with pytest.raises(KnnexpError, match="Did you mean 'ring'"):
        run_study(ERROR, problem=f"{ROOT}/examples/ring.py:rign")
