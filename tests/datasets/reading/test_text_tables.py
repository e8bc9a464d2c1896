"""CSV and TSV files as people save them."""

import numpy as np
import pytest

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.loader import load_data

CLEAN = "höhe,width,kind\n1.5,20,NA\n-0.25,1300,None\n1234.5,7,NA\n3.125,20,café\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
VALUES = [[1.5, 20], [-0.25, 1300], [1234.5, 7], [3.125, 20]]
LONG = "a,b,kind\n" + "1.5,2,x\n2.5,3,y\n" * 10_000


@pytest.fixture
def load(tmp_path):
    def load(text, test=None, label="kind", encoding="utf-8", **options):
        path = tmp_path / "my données.csv"
        path.write_bytes(text.encode(encoding))
        if test:
            options["test"] = tmp_path / "test.tsv"
            options["test"].write_bytes(test.encode())
        return load_data(path, label=label, **options)

    return load


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("1300", '"1,300"'),
    "German thousands": GERMAN.replace("1234", "1.234").replace("1300", "1.300"),
    "French thousands": GERMAN.replace("1234", "1\u202f234").replace("-", "−"),
    "Excel": "\ufeff" + GERMAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "separator line": "sep=;\n" + GERMAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Trees, 2024\n\n" + CLEAN,
    "padded title": "Trees;;\r\n;;\r\n" + GERMAN,
    "title of two lines": '"Trees\nof the park",,\n' + CLEAN,
    "title that names the label": "Predict,kind\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,")[:-1],
    "separator after rows only": CLEAN.replace("\n", ",\n").replace("kind,", "kind"),
    "separator after header only": CLEAN.replace("kind", "kind,"),
    "no last line break": CLEAN[:-1],
    "decomposed accents": CLEAN.replace("ö", "o\u0308").replace("é", "e\u0301"),
    "single spaces": CLEAN.replace(",", " "),
    "aligned with spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "padded quotes": CLEAN.replace(",NA", ', "NA"'),
    "currency": CLEAN.replace("\n1.5", "\n$1.5").replace("1234.5", '"$1,234.50"'),
    "totals": CLEAN + "1238.875,1347,Total\n",
    "comments": "# Trees, of the park, 2024\n# " + CLEAN,
    "numpy header": "# " + CLEAN,
    "R row names": "".join(
        f'"{row}",{line}' if row else line for row, line in enumerate(CLEAN.splitlines(True))
    ),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_data(load, text):
    data = load(text)
    assert data.X.tolist() == VALUES
    assert [data.classes[code] for code in data.y] == ["NA", "None", "NA", "café"]
    assert (data.columns, data.task, data.is_table) == (("höhe", "width"), "classification", True)


REFUSED = {
    "text": (
        "Title\n\n" + CLEAN.replace("1300", "x"),
        "row 5, column 'width': 'x'.*--ignore 'width'",
    ),
    "infinity": (CLEAN.replace("-0.25", "inf"), "row 3, column 'höhe'.*too large"),
    "late text": (LONG + "1.5,many,x\n", "row 20002, column 'b': 'many'"),
    "short row": (CLEAN.replace("1300,", ""), "3 columns, but row 3 has 2"),
    "long row": (CLEAN.replace("3.125", "3,125"), "3 columns, but row 5 has 4"),
    "bare decimal commas": ("a,kind\n7,5,x\n2,5,y\n", "2 columns, but row 2 has 3 and row 3 has 3"),
    "accounts": (CLEAN.replace("-0.25", "(0.25)").replace("1.5", "1.5-"), "'1.5-' is not a number"),
    "JSON": ('{"a":1,"kind":"x"}\n' * 3, "not a table"),
    "open quote": (LONG.replace("y", '"y', 1), "row 3: a quotation mark"),
    "late open quote": (LONG + '1,2,"x\n3,4,y\n', "row 20002: a quotation mark"),
    "two marks": (GERMAN.replace("1,5", "1.5"), "row 2, column 'höhe'.*--decimal"),
    "same name twice": (CLEAN.replace("width", "höhe"), "2 columns called 'höhe'"),
    "no header": ("#DIV/0!,2,kind\n1.5,3,x\n2.5,1,kind\n", "no column 'kind'"),
    "header or data": ("0,1\n1,1\n0,0\n", "row 1: .*names the columns"),
    "misspelt label": (CLEAN.replace("kind", "Kinds"), "Did you mean 'Kinds'"),
    "misspelt under a title": ("Trees, 2024\n" + CLEAN.replace("kind", "kin"), "mean 'kin'"),
    "empty file": ("", "holds no table"),
    "header alone": ("a,b,kind\n", "holds no table"),
    "one class": ("a,kind\n1.5,x\n2.5,x\n", "'x' in every row"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_the_place(load, text, message):
    with pytest.raises(KnnexpError, match=message):
        load(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("text", [CLEAN, LONG + "1,2,é\n"], ids=["early", "late"])
def test_other_encodings_are_told_how_to_save(load, text, encoding):
    with pytest.raises(KnnexpError, match="Save it again as UTF-8"):
        load(text, encoding=encoding)


@pytest.mark.parametrize(("sign", "other"), [".,", ",."])
def test_a_mark_that_could_be_either_is_asked_for(load, sign, other):
    text = f"a;kind\n12;x\n1{sign}234;y\n"
    with pytest.raises(KnnexpError, match=f"row 3, column 'a'.*--decimal '{sign}' if it is 1.234"):
        load(text)
    assert load(text, decimal=sign).X[1, 0] == 1.234
    assert load(text, decimal=other).X[1, 0] == 1234


def test_between_commas_a_point_marks_decimals(load):
    assert load("a,kind\n12,x\n1.234,y\n").X[1, 0] == 1.234


def test_the_last_row_can_settle_the_mark(load):
    data = load("a;b;kind\n" + "1,250;2;x\n2,500;3;y\n" * 10_000 + "1,000;0,5;x\n")
    assert data.X[[0, -1]].tolist() == [[1.25, 2], [1, 0.5]]


def test_an_ignored_column_has_no_say_in_the_mark(load):
    text = "a;version;kind\n1,250;1.2;x\n2,500;1.3;y\n0,125;1.4;y\n"
    assert load(text, ignore=["version"]).X.ravel().tolist() == [1.25, 2.5, 0.125]


@pytest.mark.parametrize("mark", ".,")
def test_every_digit_survives(load, mark):
    X = np.random.default_rng(0).normal(size=(50, 3)) * [1e-9, 1, 1e20]
    rows = [";".join(map(repr, [*row, i % 2])) for i, row in enumerate(X.tolist())]
    assert np.array_equal(load("\n".join(["a;b;c;kind", *rows]).replace(".", mark)).X, X)


def test_true_and_false_are_numbers(load):
    assert load("a,kind\nTRUE,x\nfalse,y\n").X.tolist() == [[1], [0]]


def test_a_test_file_is_matched_by_name(load):
    data = load(CLEAN, test="kind\tnote\twidth\thöhe\nelm\tfine\t1\t0,5\nNone\t\t2\t4\n")
    assert data.X_test.tolist() == [[0.5, 1], [4, 2]]
    assert [data.classes[code] for code in data.y_test] == ["elm", "None"]
    assert data.classes[-1] == "elm"
    assert any("Only the test file has the label 'elm'" in note for note in data.notes)


def test_a_test_file_borrows_the_mark_that_it_cannot_prove(load):
    assert load(GERMAN, test="höhe;width;kind\n1,250;3;NA\n").X_test.tolist() == [[1.25, 3]]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("höhe,widht,kind\n1,2,NA\n", "test.tsv has no column 'width'.*Did you mean 'widht'"),
        ("höhe,width\n1,2\n", "no column 'kind'"),
        ("höhe,width,kind\n1,2,NA\n1,x,NA\n", "test.tsv, row 3, column 'width'"),
        ("höhe,width,kind\n1,2,0\n", "Name the classes alike"),
    ],
)
def test_a_test_file_that_does_not_fit(load, test, message):
    with pytest.raises(KnnexpError, match=message):
        load(CLEAN, test=test)


def test_without_a_label_every_column_is_a_feature(load):
    data = load(CLEAN, label=None, ignore=[3])
    assert (data.X.tolist(), data.y, data.task) == (VALUES, None, "")


@pytest.mark.parametrize("gap", ["", "NA", "?", "nan", "-", " #N/A"])
@pytest.mark.parametrize("text", [CLEAN, GERMAN], ids=["point", "comma"])
def test_a_gap_among_numbers(load, text, gap):
    expected = np.where(np.equal(VALUES, 1300), np.nan, VALUES)
    assert np.array_equal(load(text.replace("1300", gap)).X, expected, equal_nan=True)


@pytest.mark.parametrize(
    "text",
    [
        "0.5,2,red\n1.5,3,blue\n2.5,1,red\n",
        "0.5,2,red\n1.5,3,blue\n2.5,1,blue\n",
        "0.5,2,0\n1.5,3,1\n2.5,1,0\n",
        "0.5,true,red\n1.5,false,blue\n2.5,true,red\n",
        "Trees\n\n0.5;2;red\n1.5;3;blue\n2.5;1;red\n",
    ],
)
def test_a_first_row_of_data_is_data(load, text):
    data = load(text, label="3")
    assert list(data.X[:, 0]) == [0.5, 1.5, 2.5] and "has no header" in data.notes[0]


def test_a_class_of_the_first_row_is_no_column(load):
    with pytest.raises(KnnexpError, match="no column 'red'"):
        load("0.5,2,red\n1.5,3,blue\n2.5,1,red\n", label="red")


@pytest.mark.parametrize("header", ["2019,2021,kind", "400.5,410.5,kind", "0,1,kind", "0,1,2"])
def test_a_header_may_have_numbers_for_names(load, header):
    data = load(f"{header}\n0.5,2,1\n1.5,3,0\n2.5,1,1\n", label=header.split(",")[-1])
    assert data.columns == tuple(header.split(",")[:2]) and len(data.X) == 3


@pytest.mark.parametrize(
    "labels", [["1.1", "1.10", "2.1"], ["01", "1", "001"], ["1e3", "1000", "7"]]
)
def test_codes_that_are_one_number_stay_apart(load, labels):
    text = "a,kind\n" + "".join(f"{row}.5,{label}\n" for row, label in enumerate(labels * 2))
    data = load(text, test=f"a,kind\n1.5,{labels[1]}\n2.5,{labels[1]}\n", task="classification")
    assert [data.classes[code] for code in (*data.y, *data.y_test)] == labels * 2 + labels[1:2] * 2


def test_a_test_file_may_spell_a_number_its_own_way(load):
    data = load("a,kind\n1.5,0.5\n2.5,1\n", test="a;kind\n1,5;0,50\n2,5;1,00\n")
    assert list(data.y_test) == list(data.y) == [0, 1]


def test_a_column_that_is_constant_up_to_rounding_is_left_out(load):
    rows = ["1.0,1e-20,1e15,x", "0.9999999999999999,3e-20,1000000000000002,y"]
    assert load("\n".join(["total,tiny,time,kind", *rows])).columns == ("tiny", "time")


@pytest.mark.parametrize("cell", ["x" * 200_000, '"' + "a line, of text\n" * 20_000 + '"'], ids=len)
@pytest.mark.parametrize("row", [0, 29])
def test_a_very_long_cell_is_free_text(load, cell, row):
    lines = [f"{i}.5,{cell if i == row else f'note {i}'},{'xy'[i % 2]}\n" for i in range(30)]
    data = load("a,text,kind\n" + "".join(lines))
    assert np.array_equal(data.X.ravel(), np.arange(30) + 0.5) and data.y.tolist() == [0, 1] * 15


@pytest.mark.parametrize("blank", ["nan,nan", ",", "nan nan"])
@pytest.mark.parametrize("row", [0, 3, 7])
@pytest.mark.parametrize("header", [[], ["a,b"]])
def test_a_row_of_gaps_does_not_shift_the_labels(load, tmp_path, blank, row, header):
    lines = header + [blank if i == row else f"{i}.5,{i * i}.5" for i in range(8)]
    text = "\n".join(lines).replace(",", " " if " " in blank else ",") + "\n"
    (tmp_path / "y.txt").write_text("\n".join(f"{i}.25" for i in range(8)))
    data = load(text, label=None, labels=tmp_path / "y.txt", task="regression")
    assert np.array_equal(data.y + 0.25, data.X[:, 0]) and len(data.y) == 7
    assert "Left out 1 row with no measurement." in data.notes


def test_a_row_of_gaps_does_not_shift_the_row_in_a_message(load):
    with pytest.raises(KnnexpError, match="row 5, column 'b'"):
        load("a,b,kind\n1.5,2.5,1\nnan,nan,nan\n2.5,1.5,0\n3.5,inf,1\n")


@pytest.mark.parametrize("label", ["class", None])
@pytest.mark.parametrize("place", [0, 60])
def test_samples_in_columns_get_one_message(load, label, place):
    rows = [f"G{i}," + ",".join(f"{i + j}.5" for j in range(12)) for i in range(60)]
    rows.insert(place, "class," + ",".join(["normal", "tumour"] * 6))
    header = "gene," + ",".join(f"S{j}" for j in range(12))
    with pytest.raises(KnnexpError, match=r"^[^\n]*samples in columns[^\n]*transpose[^\n]*$"):
        load("\n".join([header, *rows]), label=label)


def test_numbers_and_a_repeated_word_make_a_header(load):
    rows = [f"G{i}," + ",".join(f"{i * j - 7},{'AP'[i % 2]}" for j in range(6)) for i in range(20)]
    header = "Gene," + ",".join(f"{j},call" for j in (1, 2, 3, 7, 8, 5))
    with pytest.raises(KnnexpError, match="samples in columns: 6 columns are called 'call'"):
        load("\n".join([header, *rows]), label=None)
