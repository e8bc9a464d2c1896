"""What becomes a feature and what becomes a class, alike in CSV and Parquet."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.loader import load_data

N = 120
rng = np.random.default_rng(0)
BASE = pd.DataFrame({"a": rng.normal(size=N), "b": rng.normal(size=N), "y": ["p", "q"] * (N // 2)})


@pytest.fixture(params=["csv", "parquet"])
def load(request, tmp_path):
    def load(frame, index=False, **options):
        path = tmp_path / f"data.{request.param}"
        getattr(frame, f"to_{request.param}")(path, index=index)
        return load_data(path, label="y", **options)

    return load


def with_first(name, values):
    return pd.concat([pd.DataFrame({name: values}), BASE], axis=1)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", rng.permutation(10**6)[:N]),
        ("ID", [f"s{row}" for row in range(N)]),
        ("PassengerId", rng.permutation(N) * 7),
        ("Unnamed: 0", np.arange(N) % 50),
        ("No.", rng.permutation(N) + 1),
        ("Lfd", np.arange(N) + 1.0),
    ],
)
def test_a_certain_id_is_left_out_with_a_note(load, name, values):
    frame = with_first(name, values)
    for data in (load(frame), load(pd.concat([frame, frame[:30]]))):
        assert data.columns == ("a", "b")
        assert np.array_equal(data.X[:N], BASE[["a", "b"]])
        assert name in data.notes[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("tag", rng.permutation(N)),
        ("tag", rng.permutation(150)[:N] + 5000),
        ("tag", np.sort(rng.permutation(10**6)[:N])),
        ("year", np.arange(N) + 1900),
        ("tag", np.append(rng.permutation(N - 3), [4, 9, 9])),
        ("Sample code number", np.resize(rng.permutation(10**6)[: N - 8], N)),
        ("userid", rng.integers(30, size=N)),
        ("store_id", rng.integers(9, size=N)),
        ("order number", rng.permutation(10**6)[:N]),
    ],
)
def test_a_possible_id_is_asked_about_and_both_answers_work(load, name, values):
    frame = with_first(name, values)
    with pytest.raises(KnnexpError, match=f"--ignore '{name}'.*--features"):
        load(frame)
    assert load(frame, ignore=[name]).columns == ("a", "b")
    assert np.array_equal(load(frame, features=["b", name]).X, frame[["b", name]])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age", rng.integers(18, 90, N)),
        ("age", np.sort(rng.integers(18, 90, N))),
        ("income", rng.permutation(10**5)[:N]),
        ("acid", rng.integers(9, size=N)),
        ("index", rng.normal(size=N)),
        ("room number", rng.integers(1, 6, N)),
        ("time", np.linspace(0, 1, N)),
    ],
)
def test_a_genuine_feature_is_used(load, name, values):
    assert np.array_equal(load(with_first(name, values)).X[:, 0], values)


def test_a_saved_index_is_no_feature(load):
    data = load(BASE.sample(frac=0.5, random_state=0), index=True)
    assert data.columns == ("a", "b")
    assert "index" in data.notes[0]


def test_constants_go_and_copies_stay(load):
    data = load(pd.concat([BASE, BASE[:5]]).assign(unit="cm", one=1))
    assert data.X.shape == (N + 5, 2)
    assert "'unit', 'one'" in data.notes[0]


def test_free_text_and_dates_are_left_out(load):
    frame = BASE.assign(day=pd.date_range("2020-01-01", periods=N))
    frame["ticket"] = [f"PC {row}" if row % 4 == 0 else str(7919 * row % 997) for row in range(N)]
    assert load(frame).columns == ("a", "b")
    dates, text = load(frame).notes
    assert "dates or times: 'day'" in dates and "free text" in text and "'ticket'" in text
    assert load(frame, ignore=["day"]).columns == ("a", "b")
    with pytest.raises(KnnexpError, match="Did you mean 'day'"):
        load(frame, ignore=["days"])


def test_the_label_is_never_a_feature(load):
    with pytest.raises(KnnexpError, match="cannot also be a feature"):
        load(BASE, features=["a", "y"])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1", "1.0", " 2 ", "10"], ("1", "2", "10")),
        (["1", "1.0", "other"], ("1", "other")),
        ([" a", "a ", "NA", "nan"], ("NA", "a", "nan")),
        ([-1.0, 1.0], ("-1", "1")),
        ([True, False], ("False", "True")),
        ([2**60, 2**60 + 1], (str(2**60), str(2**60 + 1))),
        (list(range(40)), tuple(map(str, range(40)))),
    ],
)
def test_classes(load, labels, classes):
    data = load(BASE.assign(y=labels * (N // len(labels))))
    assert (data.task, data.classes, data.y.dtype) == ("classification", classes, np.int64)


@pytest.mark.parametrize("y", [rng.normal(size=N), rng.integers(50, 400, N)])
def test_a_continuous_label_means_regression(load, y):
    data = load(BASE.assign(y=y))
    assert (data.task, data.classes, data.y.dtype) == ("regression", (), np.float64)
    assert np.array_equal(data.y, y)
    with pytest.raises(KnnexpError, match="too many for classes"):
        load(BASE.assign(y=y), task="classification")


@pytest.mark.parametrize("y", [rng.integers(2, 9, N) / 2, rng.integers(18, 45, N)])
def test_a_label_that_could_be_either_is_asked_about(load, y):
    frame = BASE.assign(y=y)
    with pytest.raises(KnnexpError, match="--task classification or --task regression"):
        load(frame)
    assert np.array_equal(load(frame, task="regression").y, y)
    assert len(load(frame, task="classification").classes) == len(set(y))


@pytest.mark.parametrize("y", [["NA", *map(str, BASE.a[1:])], [np.nan, *BASE.a[1:]]])
def test_a_row_with_no_label_is_left_out(load, y):
    data = load(with_first("Lfd", np.arange(N)).assign(y=y))
    assert np.array_equal(data.y, BASE.a[1:]) and np.array_equal(data.X, BASE[["a", "b"]][1:])
    assert "Left out 1 row with no label." in data.notes


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        (["south", " north", "NA", "north "], [1, 0, 2, 0]),
        (["None", "some", "?", "-"], [1, 2, 3, 0]),
        (["2", "4", "more"], [0, 1, 2]),
    ],
)
def test_a_category_has_codes_that_the_order_of_rows_does_not_change(load, cells, codes):
    frame, codes = with_first("site", np.resize(cells, N)), np.resize(codes, N)
    for order in (slice(None), slice(None, None, -1)):
        data = load(frame[order])
        assert np.array_equal(data.X[:, 0], codes[order], equal_nan=True)
        assert data.levels == (np.nanmax(codes) + 1, 0, 0)
        assert "categories: 'site'" in data.notes[0]


def test_gaps(load):
    frame = with_first("Lfd", np.arange(N)).assign(site=["n", "s"] * (N // 2), rare=np.nan)
    frame.loc[:9, "rare"], frame.loc[3, "a"], frame.loc[7, ["a", "b"]] = BASE.a[:10], None, None
    data = load(frame)
    assert np.array_equal(data.X[:, :2], frame[["a", "b"]].drop(7), equal_nan=True)
    assert (data.columns, len(data.y)) == (("a", "b", "site"), N - 1)
    for step in ("mostly gaps: 'rare'", "1 row with no measurement", "rows' mean: 1 cell of 'a'"):
        assert step in " ".join(data.notes)


@pytest.mark.parametrize("column", [BASE.a, rng.integers(2, size=N), rng.integers(99, size=N)])
def test_a_stray_word_is_no_category(load, column):
    with pytest.raises(KnnexpError, match="column 'c': 'oops' is not a number"):
        load(BASE.assign(c=[*map(str, column[1:]), "oops"]))


@pytest.mark.parametrize("spell", [int, "P{}".format])
def test_a_repeating_id_is_offered_as_the_group(load, spell):
    frame = with_first("patient_id", [spell(row // 4) for row in range(N)])
    with pytest.raises(
        KnnexpError, match=r"--group 'patient_id'.*--ignore(?s:.*)--group patient_id$"
    ):
        load(frame)
    data = load(frame, group="patient_id")
    assert (data.columns, data.groups.dtype) == (("a", "b"), np.int64)
    assert np.array_equal(pd.factorize(data.groups)[0], np.arange(N) // 4)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_well_known_tables_need_no_options(load, name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    data = load(X.assign(y=y))
    assert np.array_equal(data.X, X)
    assert np.array_equal(data.y, y)
    assert (data.task == "regression") == (name == "diabetes")


def test_a_gap_is_a_level_of_a_category_however_many_there_are(load):
    data = load(BASE.assign(coated=["Y", None, None, None] * (N // 4)))
    assert (data.levels, data.X[:4, 2].tolist()) == ((0, 0, 2), [0, 1, 1, 1])
    assert "A gap counts as a level of its own in 'coated'." in data.notes


def test_spellings_of_a_word_are_one_class_or_level(load):
    typed = ["Yes", "yes", "Yes", "No", "NO", "No"] * (N // 6)
    data = load(BASE.assign(y=typed, smoker=typed[::-1]))
    assert (data.classes, data.y[:6].tolist()) == (("No", "Yes"), [1, 1, 1, 0, 0, 0])
    assert (data.levels, data.X[:6, 2].tolist()) == ((0, 0, 2), [0, 0, 0, 1, 1, 1])
    assert sum("count as one: 'NO', 'No', 'Yes', 'yes'" in note for note in data.notes) == 2


def test_a_test_file_may_spell_a_word_its_own_way():
    train = BASE.assign(y=["<=50K", ">50K"] * (N // 2), site=["North", "south"] * (N // 2))
    test = train[:2].assign(y=[">50K.", "<=50K."], site=["South", "NORTH"])
    data = load_data(train, label="y", test=test)
    assert (data.y_test.tolist(), data.X_test[:, 2].tolist()) == ([1, 0], [1, 0])


@pytest.mark.parametrize("codes", [["a", "A", "b"], ["AA", "Aa", "aa"]])
def test_short_codes_that_look_alike_are_asked_about(load, codes):
    frame = BASE.assign(y=codes * (N // 3))
    with pytest.raises(KnnexpError, match=r"look alike(?s:.*)--task classification$"):
        load(frame)
    assert load(frame, task="classification").classes == tuple(sorted(codes))
    frame = BASE.assign(gene=codes * (N // 3))
    with pytest.raises(KnnexpError, match=r"look alike.*--features"):
        load(frame)
    assert load(frame, features=["a", "gene"]).levels == (0, 3)
