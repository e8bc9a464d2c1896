"""Arrays, Parquet's own types, size limits, and the file that passes between jobs."""

import subprocess
import sys
import time
import zipfile
from dataclasses import fields
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading import formats
from knnexp.datasets.reading.formats import measure
from knnexp.datasets.reading.loader import load_data
from knnexp.datasets.records import open_data, save_data

X = np.random.default_rng(0).integers(200, size=(30, 6))
Y = np.arange(30) % 3


@pytest.fixture
def npz(tmp_path):
    def npz(name="data.npz", **arrays):
        np.savez(tmp_path / name, **{"X": X, "y": Y, **arrays})
        return tmp_path / name

    return npz


@pytest.fixture
def files(tmp_path, npz):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    frame.to_csv(tmp_path / "data.csv", index=False)
    frame.to_parquet(tmp_path / "data.parquet")
    return [npz(), tmp_path / "data.csv", tmp_path / "data.parquet"]


@pytest.mark.parametrize(("saved", "kept"), [("u1", "u1"), ("f4", "f4"), (">i8", "f8")])
def test_arrays_keep_their_values_and_small_types(npz, saved, kept):
    data = load_data(npz(X=X.astype(saved)), test=npz("test.npz", X=X[:4], y=Y[:4] * 1.0))
    assert data.X.dtype == kept
    assert np.array_equal(data.X, X)
    assert np.array_equal(data.X_test, X[:4])
    assert (data.y.tolist(), data.y_test.tolist()) == (Y.tolist(), [0, 1, 2, 0])
    assert (data.is_table, data.columns) == (False, ())


@pytest.mark.parametrize("kind", ["U", "S"])
def test_pictures_are_flattened_and_names_are_classes(npz, kind):
    data = load_data(npz(X=X.reshape(30, 2, 3), y=np.array(["b", "NA", "a"], kind)[Y, None]))
    assert np.array_equal(data.X, X)
    assert (data.image_shape, data.classes) == ((2, 3), ("NA", "a", "b"))


def test_a_row_number_in_an_array_is_pointed_out(npz):
    data = load_data(npz(X=np.column_stack([X, np.arange(30)])))
    assert "X[:, 6]" in data.notes[0]


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"y": Y.astype(object)}, {}, r"never unpickles.*y.astype\(str\)"),
        ({"X": np.where(X[4, 2] == X, np.inf, X)}, {}, r"X\[\d+, \d\] is inf"),
        ({"y": np.where(Y == 2, np.inf, Y)}, {}, "row 3, column 'y': 'inf'"),
        ({"y": np.eye(3)[Y]}, {}, "argmax"),
        ({"y": Y[:-1]}, {}, "each of the 30 rows"),
        ({"X": X.astype(str)}, {}, "real numbers"),
        ({"X": X * 0}, {}, "same features"),
        ({}, {"label": "kind"}, "no column 'kind'"),
    ],
)
def test_bad_arrays_are_refused(npz, arrays, options, message):
    with pytest.raises(KnnexpError, match=message):
        load_data(npz(**arrays), **options)


def test_a_test_file_must_be_of_the_same_kind_and_width(npz, files):
    with pytest.raises(KnnexpError, match=r"6 values .* but 5"):
        load_data(files[0], test=npz("test.npz", X=X[:, :5]))
    with pytest.raises(KnnexpError, match="both as tables"):
        load_data(files[0], test=files[1])


def test_parquet_types(tmp_path):
    frame = pd.DataFrame(
        {
            "price": [Decimal("1.10"), Decimal("2.25")],
            "flag": [True, False],
            "count": pd.array([3, 4], "Int8"),
            "tags": [[1], [2, 3]],
            "y": pd.Categorical(["b", "a"]),
        },
        index=pd.Index([7.5, 9.5], name="depth"),
    )
    frame.to_parquet(path := tmp_path / "data.parquet")
    data = load_data(path, label="y", ignore=["tags"])
    assert (data.X.tolist(), data.y.tolist()) == ([[1.1, 1, 3], [2.25, 0, 4]], [1, 0])
    assert load_data(path, label="y", features=["depth"]).X.tolist() == [[7.5], [9.5]]
    assert load_data(path, label="y").columns[:3] == ("price", "flag", "count")


def test_measure_is_a_close_upper_estimate(files):
    assert [measure(path) for path in files] == [(30, 6), (31, 6), (30, 6)]


def test_measure_imports_no_heavy_library(files):
    code = (
        "import sys; from knnexp.datasets.reading.formats import measure;"
        "list(map(measure, sys.argv[1:]));"
        "print({'pandas', 'sklearn', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, *files], text=True) == "set()\n"


@pytest.mark.parametrize(("limit", "value"), [("MAX_VALUES", 179), ("MAX_COLUMNS", 5)])
def test_every_format_is_held_to_the_limits(files, monkeypatch, limit, value):
    monkeypatch.setattr(formats, limit, value)
    for path in files:
        with pytest.raises(KnnexpError, match=f"limit (of|is) {value}"):
            load_data(path)


def test_a_huge_array_is_refused_from_its_header(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "huge.npz", "w") as archive:
        archive.writestr("y.npy", "")
        with archive.open("X.npy", "w") as file:
            header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 784)}
            np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(KnnexpError, match="200,000,000 values"):
        measure(path)


def test_files_that_cannot_be_read_are_named(tmp_path):
    for name in ("a.xlsx", "a.npz", "a.parquet"):
        (tmp_path / name).write_text("a,b\n1,2\n")
    np.savez(tmp_path / "b.npz", X, Y)
    for name, message in {
        "none.csv": "There is no file",
        "": "is a folder",
        "a.xlsx": "cannot be read",
        "a.npz": "cannot be read",
        "a.parquet": "cannot be read",
        "b.npz": "needs an array X",
    }.items():
        with pytest.raises(KnnexpError, match=message):
            measure(tmp_path / name)


def test_saved_data_come_back_whole_and_with_the_same_bytes(npz, files, tmp_path, monkeypatch):
    pictures = npz("pictures.npz", X=X.reshape(30, 2, 3).astype(np.uint8))
    table = load_data(files[1], label="a", task="regression")
    for data in (load_data(pictures, test=pictures), table):
        save_data(data, tmp_path / "first")
        again = open_data(tmp_path / "first")
        for field in fields(data):
            assert repr(getattr(again, field.name)) == repr(getattr(data, field.name))
        with monkeypatch.context() as later:
            later.setattr(time, "time", lambda: 2e9)
            save_data(again, tmp_path / "second")
        assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_damaged_anywhere_is_read_right_or_named(tmp_path, save):
    X, file = np.arange(40.0).reshape(20, 2) ** 0.5, tmp_path / "whole.npz"
    save(file, X=X, y=np.arange(20) % 2)
    whole = file.read_bytes()
    for place in range(0, len(whole), 3):
        damaged = tmp_path / f"{place}.npz"
        damaged.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert np.array_equal(load_data(damaged).X, X)
        except KnnexpError as error:
            assert damaged.name in str(error)
