"""One table from every kind of source, with its labels and groups given in every way."""

import gzip
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from knnexp.basics.errors import KnnexpError
from knnexp.cli.main import _parser
from knnexp.datasets.reading import formats
from knnexp.datasets.reading.formats import measure
from knnexp.datasets.reading.loader import load_data

X = np.random.default_rng(0).normal(size=(24, 2)).round(4)
Y = np.arange(24) % 2
FRAME = pd.DataFrame(
    {"a": X[:, 0], "b c": X[:, 1], "site": ["old town", "port", None] * 8, "y": ["p", "q"] * 12}
)
EXPECTED = np.column_stack([X, [0, 1, 2] * 8])
ARFF = """% A comment, of sorts
@RELATION towns
@ATTRIBUTE a REAL
@attribute 'b c' numeric
@attribute site {'old town', port}
@attribute y {p,q}

@data
% Another
"""


def save_workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Towns", "2024"], "By": ["us", "them"]}).to_excel(book)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)


SAVERS = {
    "t.data": lambda path: FRAME.to_csv(path, index=False),
    "t.csv.gz": lambda path: FRAME.to_csv(path),
    "t.txt": lambda path: FRAME.to_csv(path, sep=" ", index=False, na_rep="NA"),
    "t.xlsx": save_workbook,
    "t.parquet": FRAME.to_parquet,
    "t.arff": lambda path: path.write_text(
        ARFF + FRAME.replace("old town", "'old town'").to_csv(index=False, header=False, na_rep="?")
    ),
}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_data_and_keeps_the_limits(name, monkeypatch):
    SAVERS[name](path := Path(name).absolute())
    data = load_data(path, label="y")
    assert np.array_equal(data.X, EXPECTED, equal_nan=True) and np.array_equal(data.y, Y)
    assert (data.columns, data.levels, data.classes) == (
        ("a", "b c", "site"),
        (0, 0, 3),
        ("p", "q"),
    )
    assert np.all(np.greater_equal(measure(path), FRAME.shape))
    monkeypatch.setattr(formats, "MAX_VALUES", 90)
    with pytest.raises(KnnexpError, match="past the limit"):
        measure(path)


def test_small_files_that_unpack_to_huge_tables_are_refused():
    Path("t.gz").write_bytes(
        gzip.compress(b"1," * 19_999 + b"1\n") * 10 + gzip.compress(b"\n" * 10**4)
    )
    book = Workbook()
    book.active["A1"] = book.active["ZZ1000000"] = 1
    book.save("t.xlsx")
    for name in ("t.gz", "t.xlsx"):
        with pytest.raises(KnnexpError, match="past the limit"):
            load_data(Path(name).absolute())


@pytest.mark.parametrize("label", ["y", 4, "4", FRAME.y, FRAME.y.to_numpy(), FRAME[["y"]]])
def test_a_dataframe_is_read_and_left_as_it_was(label):
    frame = FRAME.copy()
    data = load_data(frame, label=label, test=frame[:5])
    assert np.array_equal(data.X, EXPECTED, equal_nan=True) and np.array_equal(data.y, Y)
    assert np.array_equal(data.y_test, Y[:5])
    pd.testing.assert_frame_equal(frame, FRAME)


@pytest.mark.parametrize("levels", [["10", "20", "30"], [10, 20, 30]])
def test_a_declared_category_is_no_measurement(levels):
    frame = FRAME.assign(site=pd.Categorical(levels * 8))
    frame.to_parquet("t.parquet")
    for source in (frame, "t.parquet"):
        data = load_data(source, label="y")
        assert (data.levels, data.X[:3, 2].tolist()) == ((0, 0, 3), [0, 1, 2])


def test_intervals_are_levels():
    assert load_data(FRAME.assign(site=pd.cut(FRAME.a, 3)), label="y").levels == (0, 0, 3)


@pytest.mark.parametrize("label", [Y * 1.0, pd.Series(1 - Y, name="y")])
def test_the_column_that_a_label_came_from_is_no_feature(label):
    assert "y" not in load_data(FRAME.assign(y=pd.Categorical(Y)), label=label).columns


def test_the_test_rows_share_the_codes_of_levels_and_groups():
    train = FRAME.assign(who=[None, None, *np.arange(22) // 2])
    test = FRAME[:3].assign(site=["port", "moon", None], who=[0, 77, 10])
    data = load_data(train, label="y", group="who", test=test)
    assert np.array_equal(data.X_test[:, 2], [1, -1, 2])
    assert len(set(data.groups)) == 13 and data.groups[0] != data.groups[1]
    assert np.array_equal(data.groups_test[[0, 2]], data.groups[[2, 23]])
    assert data.groups_test[1] not in data.groups
    assert any("group is missing in 2 rows of column 'who'" in note for note in data.notes)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("y.npy", lambda name: np.save(name, Y)),
        ("y.txt", lambda name: np.savetxt(name, Y)),
        ("y.csv", lambda name: pd.Series(Y, name="kind").to_csv(name, index=False)),
        ("y.csv", lambda name: pd.Series(Y, name="kind").to_csv(name)),
    ],
)
def test_labels_in_a_file_of_their_own(name, save):
    np.save("X.npy", X)
    save(name)
    data = load_data("X.npy", labels=name)
    assert np.array_equal(data.X, X) and np.array_equal(data.y, Y) and not data.is_table
    with pytest.raises(KnnexpError, match="each of the 23 rows"):
        load_data(X[1:], labels=name)


def test_arrays_with_labels_groups_gaps_or_nothing():
    np.savez("X.npz", X=X)
    assert (load_data("X.npz").y, load_data(X).task) == (None, "")
    gappy = np.column_stack([X, np.full(24, np.nan)])
    gappy[0], gappy[1, 0] = np.nan, np.nan
    data = load_data(gappy, label=Y, group=np.arange(24) // 12)
    assert np.array_equal(data.X, gappy[1:, :2], equal_nan=True) and np.array_equal(data.y, Y[1:])
    assert data.groups.tolist() == [0] * 11 + [1] * 12
    assert load_data(X, label=Y, test=(X[:3], Y[:3])).y_test.tolist() == [0, 1, 0]
    data = load_data(np.column_stack([Y, X]), label=1)
    assert np.array_equal(data.X, X) and np.array_equal(data.y, Y)


def test_an_array_saved_by_pandas():
    pd.DataFrame(np.column_stack([X, Y])).to_csv("t.csv")
    data = load_data("t.csv", label="2")
    assert np.array_equal(data.X, X) and np.array_equal(data.y, Y)


def test_all_faults_come_at_once_with_a_command_that_works():
    faults = {"it's": [*X[1:, 1], "x"], "-b": [*X[1:, 0], "oops"], "user_id": np.arange(24) // 3}
    FRAME.assign(**faults, y=[0.5, 1, 1.5] * 8, more=1).to_csv("my file.csv", index=False)
    with pytest.raises(KnnexpError, match="4 things") as refusal:
        load_data("my file.csv", label="y", ignore=["more"], other_flags=["--K", "1,3"])
    given = vars(_parser()[0].parse_args(shlex.split(str(refusal.value).splitlines()[-1])[1:]))
    assert (given["K"], given["group"], given["ignore"][0]) == (["1", "3"], "user_id", "more")
    options = {key: given[key] for key in ("label", "group", "ignore", "task")}
    assert load_data(given["data"], **options).columns == ("a", "b c", "site")
