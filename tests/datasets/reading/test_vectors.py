"""Vectors in one column, word vectors, and libsvm."""

import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table
from sklearn.datasets import dump_svmlight_file

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading import formats
from knnexp.datasets.reading.formats import measure
from knnexp.datasets.reading.loader import load_data

V = np.random.default_rng(0).normal(size=(30, 40)).round(3)
Y = np.arange(30) % 2
FRAME = pd.DataFrame({"size": V[:, 0] ** 2, "v": list(V), "y": Y})
LISTS = FRAME.assign(v=V.tolist())
SAVERS = {
    "lists.parquet": FRAME.to_parquet,
    "fixed.parquet": lambda path: write_table(
        pa.table(
            {"size": FRAME["size"], "v": pa.array(list(V), pa.list_(pa.float64(), 40)), "y": Y}
        ),
        path,
    ),
    "python.csv": lambda path: LISTS.to_csv(path, index=False),
    "python.tsv": lambda path: LISTS.to_csv(path, index=False, sep="\t"),
    "numpy.csv": lambda path: FRAME.to_csv(path, index=False),
    "python.xlsx": lambda path: LISTS.to_excel(path, index=False),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_vector_gives_features_within_the_limits(tmp_path, monkeypatch, name):
    SAVERS[name](path := tmp_path / name)
    data = load_data(path, label=3, test=path)
    assert np.allclose(data.X, np.column_stack([FRAME["size"], V]), rtol=1e-14)
    assert np.array_equal(data.X, data.X_test) and np.array_equal(data.y, Y)
    assert data.columns[:2] == ("size", "v[0]")
    assert data.notes == ("The vectors in column 'v' give 40 features.",)
    assert load_data(path, label="y", ignore=["v"]).columns == ("size",)
    assert np.array_equal(load_data(path, label="y", features=["v"]).X, V)
    assert name.endswith("xlsx") or measure(path) == (30, 42) or measure(path) == (31, 42)
    monkeypatch.setattr(formats, "MAX_COLUMNS", 41)
    with pytest.raises(KnnexpError, match="42 columns"):
        load_data(path, label="y")


@pytest.mark.parametrize("spell", [np.array, list, tuple, lambda v: str(v.tolist())])
def test_a_dataframe_may_hold_vectors_and_gaps(spell):
    data = load_data(FRAME.assign(v=[None, *map(spell, V[1:])]), label=Y)
    assert np.array_equal(data.X[1:, 1:], V[1:]) and np.isnan(data.X[0, 1:]).all()


def test_lists_of_many_lengths_are_left_out():
    data = load_data(FRAME.assign(v=[[1] * (row % 4) for row in range(30)]), label="y")
    assert data.columns == ("size",) and "differ in length" in data.notes[0]


@pytest.mark.parametrize(
    ("vectors", "options", "message"),
    [
        ([*V[:29], V[29, 1:]], {}, "row 30, column 'v': .*length of 39"),
        (["[1, 2]"] * 29 + ["[1, x]"], {}, "more than numbers.*'x'"),
        (list(V), {"label": "v"}, "cannot be the label"),
        (list(V), {"test": FRAME.assign(v=list(V[:, 1:]))}, "vectors of 40 numbers"),
    ],
)
def test_bad_vectors_are_refused(vectors, options, message):
    with pytest.raises(KnnexpError, match=message):
        load_data(FRAME.assign(v=vectors), **{"label": "y"} | options)


@pytest.mark.parametrize(("header", "end"), [("30 40\n", " \n"), ("", "\n"), ("", "\r\n")])
def test_word_vectors(tmp_path, monkeypatch, header, end):
    words = ["the", ",", '"', "#", "1990", ". . .", "nan", *(f"w{i}" for i in range(22)), "total"]
    lines = [" ".join([word, *map(str, v)]) + end for word, v in zip(words, V, strict=True)]
    (path := tmp_path / "words.gz").write_bytes(gzip.compress((header + "".join(lines)).encode()))
    assert np.array_equal(load_data(path).X, V)
    monkeypatch.setattr(formats, "MAX_VALUES", 1000)
    with pytest.raises(KnnexpError, match="past the limit"):
        measure(path)


def test_a_table_that_looks_like_word_vectors_keeps_its_label(tmp_path):
    lines = [" ".join(["pq"[y], *map(str, v)]) for y, v in zip(Y, V, strict=True)]
    (path := tmp_path / "t.data").write_text("\n".join(lines))
    assert np.array_equal(load_data(path, label=1).y, Y)


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("label", [None, 1])
def test_libsvm_with_a_narrower_test_file(tmp_path, zero_based, label):
    X, (train, test) = np.maximum(V, 0), (str(tmp_path / name) for name in ("train", "test"))
    X_test = X[:6] * (abs(np.arange(40) - 15) < 10)
    dump_svmlight_file(X, 2 * Y - 1, train, zero_based=zero_based, comment="By hand")
    dump_svmlight_file(X_test, 2 * Y[:6] - 1, test, zero_based=zero_based)
    data = load_data(train, label=label, test=test)
    assert np.allclose(data.X, X) and np.allclose(data.X_test, X_test)
    assert data.classes == ("-1", "1") and np.array_equal(data.y, Y)
    assert np.array_equal(data.y_test, Y[:6])


@pytest.mark.parametrize(
    ("line", "message"), [("1 999999999:1", "1,000,000,000 columns"), ("1 2:x", "cannot be read")]
)
def test_bad_libsvm_is_refused(tmp_path, line, message):
    (path := tmp_path / "t").write_text(f"1 1:0.5 3:1\n0 2:1\n{line}\n")
    with pytest.raises(KnnexpError, match=message):
        load_data(path)
