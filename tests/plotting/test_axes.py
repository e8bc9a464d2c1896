"""What counts as an axis, and that the names on one stay apart."""

import pandas as pd
import pytest

from knnexp import KnnexpError, plot, run_study
from knnexp.plotting.pivot import pivot_of
from knnexp.plotting.sources import of_study
from knnexp.report.explorer import views
from knnexp.simulations.registry import parse_study
from knnexp.study.csv_files import read_table, write_table

MIXED = {"simulation": "epe", "noise": 0.5, "d": 2, "n": [1e3, 1e4], "K": [1, 31, 301]}
MIXED |= {"trials": 50}
BEST = {"K": "best"}


@pytest.fixture(scope="module")
def mixed():
    table = run_study(MIXED, threads=1)
    assert table.groupby("n")["sampling"].nunique().max() == 2
    return table


def least(table, *axes):
    return table.loc[table.groupby([*axes], sort=False)["epe"].idxmin()]


def pivot(study, table, **keys):
    return pivot_of({"request": {"from": "s"} | keys, "studies": {"s": study}}, {"s": table})


def drawn(figure):
    lines = (line for line in figure.axes[0].lines if line.get_marker() not in ("None", "", "_"))
    return sorted(y for line in lines for y in line.get_ydata())


def explored(study, table):
    entry = {"settings": study, "is_lecture": False, "title": "s"}
    return views({"s": entry}, {"s": table})[0]


@pytest.mark.parametrize("columns", [[], ["sampling"]])
def test_a_table_has_the_best_k_however_the_cells_were_sampled(mixed, columns):
    sheet = pivot(MIXED, mixed, rows="n", columns=columns, value="K", where=BEST).sheet()
    assert [row[1:] for row in sheet.rows] == [[str(k)] for k in least(mixed, "n")["K"]]


@pytest.mark.parametrize("series", [None, "sampling"])
def test_a_plot_has_the_best_k_however_the_cells_were_sampled(mixed, series):
    figure = plot(mixed, x="n", y="epe", series=series, where=BEST)
    assert drawn(figure) == pytest.approx(sorted(least(mixed, "n")["epe"]))


def test_explore_has_the_best_k_and_no_control_for_sampling(mixed):
    view = explored(MIXED, mixed)
    assert [axis["name"] for axis in view["axes"]] == ["d", "n", "K"]
    assert set(view["studies"][0]["best"]["rows"]) == set(least(mixed, "n").index)


def test_no_message_offers_sampling_as_an_axis(mixed):
    with pytest.raises(KnnexpError, match=r"differ in K \(1, 31, 301\)\. Name it"):
        plot(mixed, x="n")


def test_the_details_say_how_the_points_were_sampled(mixed):
    ways = {"full": "All n training points are", "local": "Only the training points near"}
    for row in mixed.itertuples():
        sheet = pivot(MIXED, mixed, rows="d", where={"n": row.n, "K": row.K}).sheet()
        assert ways[row.sampling] in " ".join(sheet.details)
    assert "and others only" in " ".join(pivot(MIXED, mixed, rows="n", columns="K").sheet().details)


@pytest.mark.parametrize("ways", [["full", "local"], ["auto", "full"]])
def test_a_list_makes_sampling_an_axis(ways):
    study = MIXED | {"sampling": ways, "n": 1e4, "trials": 10}
    table = run_study(study, threads=1)
    sheet = pivot(study, table, rows="sampling", value="K", where=BEST).sheet()
    assert sheet.rows == [[r.sampling, str(r.K)] for r in least(table, "sampling").itertuples()]
    assert explored(study, table)["axes"][-1]["texts"] == ways
    with pytest.raises(KnnexpError, match="differ in sampling"):
        plot(table, x="n", where=BEST)


def test_so_does_stacking_tables_that_differ_only_in_it(mixed):
    both = pd.concat([mixed.assign(sampling="full"), mixed.assign(sampling="local", epe=9.0)])
    figure = plot(both, x="n", y="epe", series="sampling", where=BEST, theory=False)
    assert drawn(figure) == pytest.approx([*sorted(least(mixed, "n")["epe"]), 9, 9])


@pytest.mark.parametrize(
    "names",
    [
        ("1.1", "1.10"),
        ("01", "1"),
        ("1e3", "1000"),
        ("1.0", "1"),
        ("true", "True"),
        ("True", "False"),
        ("NA", "nan"),
        ("2", "1"),
        ("1.0", "inf"),
    ],
)
def test_names_that_look_like_numbers_come_back_from_the_file(names, tmp_path):
    study = {"simulation": "knn_error", "d": 2, "n": 10}
    study |= {"problem": dict(zip(names, ("ramp", "waves"), strict=True))}
    table = pd.DataFrame({"d": 2, "n": 10, "K": 1, "problem": names, "trials": 2})
    write_table(tmp_path / "s.csv", table.assign(error=[0.25, 0.75], error_se=0.1))
    table = read_table(tmp_path / "s.csv")
    assert (
        tuple(cell["problem"] for cell in of_study("s", parse_study(study), table).cells) == names
    )
    assert pivot(study, table, rows="d", where={"problem": names[1]}).sheet().rows[0][1] == "0.7500"


def test_numbers_on_an_axis_come_back_as_numbers(tmp_path):
    axes = {"noise": [1e-5, 1.0], "pca": pd.array([None, 3], "Int64"), "scale": [True, False]}
    write_table(tmp_path / "s.csv", pd.DataFrame(axes | {"trials": 2}))
    assert [kind.kind for kind in read_table(tmp_path / "s.csv").dtypes] == [*"ffbi"]


def test_the_mark_of_a_borrowed_axis_is_no_axis_and_no_option():
    study = {"simulation": "epe", "d": 1, "n": 20, "K": [1, 3], "trials": 5, "compare_to": "knn"}
    study |= {"estimator": ["knn", "least_squares"]}
    table = run_study(study, threads=1)
    assert of_study("s", parse_study(study), table).repeats == {"least_squares": ["K"]}
    sheet = pivot(study, table, rows=["estimator", "K"]).sheet()
    assert [row[:2] for row in sheet.rows] == [["knn", "1"], ["knn", "3"], ["least_squares", "–"]]
    assert "borrowed" not in f"{sheet.markdown()} {explored(study, table)}".lower()
    with pytest.raises(KnnexpError, match="unknown axis 'borrowed'"):
        plot(table, x="K", series="borrowed")
