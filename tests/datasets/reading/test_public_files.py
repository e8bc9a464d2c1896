"""Public files as they were published, held against what pandas, SciPy and NumPy read."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io.arff import loadarff

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.loader import load_data

FOLDER = Path(os.environ.get("KNNEXP_REAL_DATA", ""))
pytestmark = pytest.mark.skipif(not FOLDER.name, reason="KNNEXP_REAL_DATA is not set")


def read_plainly(path, **options):
    if path.suffix == ".arff":
        return pd.DataFrame(loadarff(path)[0])
    if path.suffix == ".xlsx":
        return pd.read_excel(path, engine="openpyxl")
    frame = pd.read_csv(path, **options)
    return frame.rename(columns=lambda name: str(name + 1) if isinstance(name, int) else name)


@pytest.mark.parametrize(
    ("name", "label", "shape", "classes", "dates", "options"),
    [
        ("penguins.csv", "species", (342, 6), 3, "", {}),
        ("iris.data", "5", (150, 4), 3, "", {"header": None}),
        ("iris.arff", "class", (150, 4), 3, "", {}),
        ("Auto.csv", "mpg", (397, 7), 0, "", {"na_values": "?"}),
        ("Default.xlsx", "default", (10_000, 3), 2, "", {}),
        ("kaggle_wdbc_data.csv", "diagnosis", (569, 30), 2, "", {}),
        ("prostate.data", "lpsa", (97, 9), 0, "", {"sep": "\t"}),
        ("vowel.train", "y", (528, 10), 11, "", {}),
        ("vowel.test", "y", (462, 10), 11, "", {}),
        ("zip.test.gz", "1", (2007, 256), 10, "", {"sep": r"\s+", "header": None}),
        ("occupancy.txt", "Occupancy", (2665, 5), 2, "date", {}),
        (
            "AirQualityUCI.csv.gz",
            "C6H6(GT)",
            (8991, 11),
            0,
            "Date",
            {"sep": ";", "na_values": -200},
        ),
        ("taxis.csv.gz", "tip", (6433, 9), 0, "", {}),
        ("ctg_raw.csv.gz", "NSP", (2126, 35), 3, "", {}),
        ("ENB2012_data.xlsx", "Y1", (768, 9), 0, "", {}),
    ],
)
def test_a_table_needs_only_its_label(name, label, shape, classes, dates, options):
    data, frame = load_data(FOLDER / name, label=label), read_plainly(FOLDER / name, **options)
    assert (data.X.shape, len(data.classes), data.dates) == (shape, classes, dates)
    frame = frame.dropna(subset="body_mass_g" if "penguins" in name else label)
    for values, column, levels in zip(
        data.X.T, data.columns, data.levels or [0] * shape[1], strict=True
    ):
        if levels:
            assert same_classes(values, frame[column])
        else:
            assert np.allclose(values, frame[column], rtol=1e-12, atol=0, equal_nan=True)
    assert same_classes(data.y, frame[label]) if classes else np.allclose(data.y, frame[label])


def same_classes(ours, theirs):
    return np.array_equal(*(pd.factorize(x, use_na_sentinel=False)[0] for x in (ours, theirs)))


def test_the_question_marks_of_anneal_are_levels():
    lines = (FOLDER / "anneal.orig.arff").read_text().splitlines()
    names = [line.split()[1].strip("'") for line in lines if line.startswith("@attribute")]
    rows = [line.split(",") for line in lines if line.strip() and line[0] not in "%@"]
    frame = pd.DataFrame(rows, columns=names)
    data = load_data(FOLDER / "anneal.orig.arff", label="class")
    assert data.columns == tuple(name for name in names[:-1] if frame[name].nunique() > 1)
    assert all(same_classes(data.X[:, i], frame[name]) for i, name in enumerate(data.columns))
    assert not np.isnan(data.X).any()


def test_the_time_of_a_series():
    path = FOLDER / "AirQualityUCI.csv.gz"
    frame = pd.read_csv(path, sep=";", na_values=-200).dropna(subset="C6H6(GT)")
    expected = (pd.to_datetime(frame.Date, format="%d/%m/%Y") - pd.Timestamp(0)).dt.total_seconds()
    assert np.array_equal(load_data(path, label="C6H6(GT)", time="Date").time, expected)


def test_libsvm():
    lines = [line.split() for line in (FOLDER / "heart_scale").read_text().splitlines()]
    rows = [dict(pair.split(":") for pair in line[1:]) for line in lines]
    data = load_data(FOLDER / "heart_scale")
    assert data.X.tolist() == [[float(row.get(str(i), 0)) for i in range(1, 14)] for row in rows]
    assert data.y.tolist() == [line[0] == "+1" for line in lines]


def test_word_vectors(tmp_path):
    _, *lines = (FOLDER / "lee_fasttext.vec").read_text(encoding="utf-8").splitlines()
    (tmp_path / "glove.txt").write_text("\n".join(lines), encoding="utf-8")
    for path in (FOLDER / "lee_fasttext.vec", tmp_path / "glove.txt"):
        assert load_data(path).X.tolist() == [[*map(float, line.split()[1:])] for line in lines]


def test_a_table_of_genes_has_its_samples_in_columns():
    with pytest.raises(KnnexpError, match="samples in columns: 38 columns are called 'call'"):
        load_data(FOLDER / "golub_corner.csv")
