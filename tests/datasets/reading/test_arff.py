"""ARFF, as Weka specifies it."""

import numpy as np
import pytest

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.formats import measure
from knnexp.datasets.reading.loader import load_data

HEADER = r"""% @attribute no numeric
@RELATION r
@attribute 'mother\'s age' INTEGER [0,99]
@attribute z {NA,'U, K'} % a comment
@attribute c {a,"b's"}
@data
"""
ROWS = {
    "quotes": '0,NA,\'a\'\n2.5,"U, K","b\'s"\n?,?,a\n7,NA,a',
    "escapes": "0, NA, a\n2.5, 'U, K', 'b\\'s'\n?, ?, a\n7, NA, a",
    "comments": "  % note\n0,NA,a % it's checked\n\n2.5,'U, K',\"b's\"%\n?,?,a\n7,NA,a",
    "tabs": "0\tNA\ta\n2.5\t'U, K'\t\"b's\"\n?\t?\ta\n7\tNA\ta",
    "sparse": "{}\n{0 2.5, 1 'U, K', 2 \"b's\"}\n{0 ?, 1 ?}\n{ 0 7 }",
    "weights": "{}, {3}\n2.5,'U, K',\"b's\",{0.5}\n{0 ?, 1 ?}, {2}\n7,NA,a",
}


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "t.arff").write_text(text)
        return load_data(tmp_path / "t.arff", label="c", **options)

    return load


@pytest.mark.parametrize("name", ROWS)
def test_every_way_of_writing_gives_the_same_data(load, name):
    data = load(HEADER + ROWS[name])
    assert data.X.tolist() == [[0, 0], [2.5, 1], [7, 0]]
    assert (data.columns, data.levels) == (("mother's age", "z"), (0, 2))
    assert (data.classes, data.y.tolist()) == (("a", "b's"), [0, 1, 0])
    assert any("instance weights" in note for note in data.notes) == (name == "weights")


def test_numbers_may_be_nominal_and_dates_have_a_format(load):
    header = "@relation r\n@attribute z {1,2,3}\n@attribute t date yyyyddMM\n@attribute c {a,b}\n"
    text = header + "@data\n1,20240201,a\n2,20240301,b\n3,20240102,a\n"
    assert (load(text).levels, load(text).dates) == ((3,), "t")
    assert np.diff(load(text, time="t").time).tolist() == [86400, 29 * 86400]


def test_attributes_are_not_counted_as_rows(tmp_path):
    attributes = "".join(f"@attribute w{i} real\n" for i in range(19_000))
    (path := tmp_path / "t.arff").write_text(f"@relation r\n{attributes}@data\n{{1 2}}\n")
    assert measure(path) == (3, 19_000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,NA,a\n2,NA", "3 attributes, but row 8 has 2 values"),
        (HEADER + "1,NA,a\n2,US,a", "row 8, column 'z': 'US' is not among"),
        (HEADER + "{3 1}", "row 7: a sparse row needs"),
        (HEADER + "{0 1, 1}", "row 7: a sparse row needs"),
        (HEADER, "no rows"),
        (HEADER.replace("@data", ""), "a line with @data"),
        (HEADER.replace("INTEGER", "relational"), "row 3: .*plain type"),
    ],
)
def test_a_refusal_names_the_place(load, text, message):
    with pytest.raises(KnnexpError, match=message):
        load(text)
