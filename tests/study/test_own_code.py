"""Problems and targets from a user's own file."""

import subprocess
import zipfile

import pytest
from conftest import ROOT

import knnexp.notebook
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


@pytest.mark.parametrize("module", [subprocess, pytest, knnexp.notebook])
def test_a_file_of_python_or_of_a_package_is_not_run(module, tmp_path):
    (tmp_path / "link.py").symlink_to(module.__file__)
    for file in (module.__file__, tmp_path / "link.py"):
        with pytest.raises(KnnexpError, match="belongs to Python or to an installed package"):
            run_study(ERROR, problem="ramp", estimator={"use": f"{file}:run", "args": "true"})


@pytest.mark.parametrize("name", ["system", "load", "copy"])
def test_nor_is_a_function_that_the_file_only_imports(name, tmp_path):
    imports = "from os import *\nfrom numpy import load\nfrom shutil import copyfile as copy\n"
    (tmp_path / "mine.py").write_text(imports)
    with pytest.raises(KnnexpError, match=f"only imports {name} from a library"):
        run_study(ERROR, problem="ramp", K=1, estimator=f"{tmp_path}/mine.py:{name}")


@pytest.mark.parametrize("name", ["Tree", "stump"])
def test_but_an_imported_estimator_serves(name, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from functools import partial\nfrom sklearn.tree import DecisionTreeClassifier as Tree\n"
        "stump = partial(Tree, max_depth=1)\n"
    )
    table = run_study(ERROR, problem="ramp", K=1, trials=1, estimator=f"{tmp_path}/mine.py:{name}")
    assert 0.2 < table.error[0] < 0.4


def test_only_what_reads_as_python_source_is_run(tmp_path):
    (tmp_path / "rows.csv").write_text("f = print")
    with pytest.raises(KnnexpError, match=r"does not end in \.py"):
        run_study(ERROR, problem=f"{tmp_path}/rows.csv:f")
    with zipfile.ZipFile(tmp_path / "packed.py", "w") as archive:
        archive.writestr("__main__.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(KnnexpError, match=r"packed\.py:f failed"):
        run_study(ERROR, problem=f"{tmp_path}/packed.py:f")
    assert not (tmp_path / "ran").exists()


USES_W = """
import random, numpy as np
from sklearn.tree import DecisionTreeClassifier
{top}
def problem(rng, n, d):
    x = rng.standard_normal((n, d))
    return x, np.where(x[:, 0] > W * x[:, 1], 0.9, 0.1)
def target(x): return W * x[:, 0]
def estimator(): return DecisionTreeClassifier(splitter="random", random_state=int(1e9 * W))
"""


@pytest.mark.parametrize(
    ("key", "top"),
    [
        ("problem", "W = np.random.randn()"),
        ("problem", "W = random.choice([0, 0, 0, 1])"),
        ("problem", "W = np.random.default_rng().random()"),
        ("target", "W = np.random.default_rng().random()"),
        ("estimator", "W = np.random.default_rng().random()"),
    ],
)
def test_an_unseeded_draw_at_the_top_of_a_file_is_refused(key, top, tmp_path):
    code = USES_W.format(top=top)
    if "default_rng" in top:  # Two draws of a mere boundary could be too near to tell apart.
        code = code.replace("0.9, 0.1", "0.9, W / 99")
    (tmp_path / "mine.py").write_text(code)
    study = {"simulation": "epe"} if key == "target" else ERROR | {"problem": "ramp", "K": 1}
    with pytest.raises(KnnexpError, match=r"mine\.py does not repeat: it draws other numbers"):
        run_study(study, d=2, n=9, **{key: f"{tmp_path}/mine.py:{key}"})


@pytest.mark.parametrize(
    "top", ["W = np.random.default_rng(0).random()", "np.random.seed(0); W = np.random.rand()"]
)
def test_a_seeded_one_is_not(top, tmp_path):
    (tmp_path / "mine.py").write_text(USES_W.format(top=top))
    assert run_study(ERROR, n=20, problem=f"{tmp_path}/mine.py:problem").bayes_error[0] < 0.11
