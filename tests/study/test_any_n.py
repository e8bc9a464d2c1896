"""An n of up to 1e300, from the config to the tables and what shows them."""

import math
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pytest

import knnexp
from knnexp.basics.errors import KnnexpError
from knnexp.plotting.pivot import Pivot
from knnexp.plotting.requests import TableRequest
from knnexp.plotting.sources import of_study
from knnexp.report.explorer import views
from knnexp.study.axes import cell_name, grid_name
from knnexp.study.batch import Batch, Measured
from knnexp.study.csv_files import as_read, read_table, write_table
from knnexp.study.estimates import tabulate
from knnexp.study.jobs import Job, jobs_of, read_results, write_results
from knnexp.study.keys import Dimensions, Sizes, Trials
from knnexp.study.quantities import Quantity
from knnexp.study.runner import simulate
from knnexp.study.simulation import About, Simulation
from knnexp.study.validation import read_study
from knnexp.uncertainty.moments import Moments

SIZES = [10, 2**53 + 2, 10**19, 10**23, 5**100, 10**80, 10**300]


class Gap(Simulation):
    d: Dimensions
    trials: Trials
    n: Sizes

    @classmethod
    def about(cls, variants):
        return About("The first gap between n points on a line", {"gap": Quantity("Gap")})

    def measure(self, batch: Batch) -> Iterator[Measured]:
        draw = 1 + batch.rng("train").random((1, batch.trials))
        for n in self.n:
            yield Measured({"n": n}, {"gap": Moments.of(draw / float(n))})


def study(n, **keys):
    return read_study(Gap, {"simulation": "gap", "d": 1, "trials": 4, "n": n} | keys, "Study")


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("5^100", [5**100]),
        ([10**80, 1e80, "1e80", "10^80", "10**80", np.float64(1e80), 10**80 + 1], [10**80]),
        (np.array([1e300, 7]), [7, 10**300]),
        (int(1e300), [10**300]),
        ("10..1e300 log 300", [10**power for power in range(1, 301)]),
        ("5..5^100 log 100", [5**power for power in range(1, 101)]),
        ("1e80..3e80 step 1e80", [10**80, 2 * 10**80, 3 * 10**80]),
    ],
)
def test_n_is_read_as_its_nearest_float_and_written_back(given, meant):
    found = study(given)
    assert found.keys["n"] == tuple(map(float, meant))
    assert {type(n) for n in found.keys["n"]} == {int}
    assert read_study(Gap, found.settings()).keys == found.keys
    assert not re.search(r"\d{20}", str(found.settings()))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("9^999999999", r"9\^999999999 is past the limit of 10³⁰⁰"),
        ("9^1e999999", "past the limit"),
        ([10**5000], r"10\^5000 is past the limit"),
        (math.inf, "past the limit"),
        ("2^-1", "not a whole number"),
        ("2^3^4", "not a number"),
        ("1..5^100", "has 7.9 × 10⁶⁹ values"),
    ],
)
def test_a_bad_n_is_refused(given, message):
    with pytest.raises(KnnexpError, match=message):
        study(given)


def test_names_are_short_and_seeds_keep_their_digits():
    found = study([1000, 10**12, "5^100", 1e80], seed=2**60, fan_out=["n"])
    first, second, third, fourth = jobs_of(found)
    assert (first, second, fourth) == ("n1000", "n1e12", "n1e80")
    assert third.startswith("n7_888609052210118e69_")
    assert grid_name(found.grid()) == f"d=1, n=1000,1e12,7.888609052210118e69,1e80, seed={2**60}"
    assert cell_name({"d": 1, "n": 10.0, "trials": 4}) == "d=1, n=10"


@pytest.mark.parametrize("sizes", [SIZES, [10, 10**19], [10**19], [10, 10**15]])
def test_files_keep_n_whole(sizes, tmp_path):
    whole = study(sizes, seed=[0, 1], fan_out=["n"])
    for name, job in jobs_of(whole).items():
        write_results(tmp_path / f"{name}.json", simulate(job, 1))
    cells, table = tabulate(whole, read_results(tmp_path.glob("*.json")))
    for found, repeats in ((cells, 2), (table, 1)):
        write_table(file := tmp_path / "table.csv", found)
        for read in (read_table(file), as_read(found)):
            assert read["n"].tolist() == [float(n) for n in sizes for _ in range(repeats)]
            assert read["n"].dtype == pd.read_csv(file)["n"].dtype
            assert read["n"].dtype.kind == ("i" if max(sizes) < 2**53 else "f")


def table_of(study):
    return tabulate(study, simulate(Job(study), 1))[1]


def pivot(sizes, **keys):
    found = study(sizes)
    request = TableRequest.model_validate({"from": "gaps", "rows": "n"} | keys)
    return Pivot(request, [of_study("gaps", found, as_read(table_of(found)))])


def test_a_table_shows_and_selects_n():
    shown = pivot(SIZES, where={"n": ["5^100", 10**80, "1..1e19"]})
    labels = ["10", "9.0 × 10¹⁵", "10¹⁹", "7.9 × 10⁶⁹", "10⁸⁰"]
    assert [row[0] for row in shown.sheet().rows] == labels
    assert "\n1e80," in shown.csv()
    assert "n = 7.9 × 10⁶⁹" in pivot(SIZES, rows="d", where={"n": "5^100"}).caption()


def test_close_values_of_n_get_the_digits_that_part_them():
    rows = pivot(["5^100", "7.9e69"]).sheet().rows
    assert [row[0] for row in rows] == ["7.89 × 10⁶⁹", "7.9 × 10⁶⁹"]


def test_log_axes_span_300_decades():
    (axes,) = knnexp.plot(table_of(study(SIZES)), x="n").axes
    assert axes.get_xlim()[0] < 10 < 1e300 < axes.get_xlim()[1] < math.inf
    assert 0 < axes.get_ylim()[0] < 1e-300 < 0.1 < axes.get_ylim()[1]
    assert "10²⁰⁰" in [label.get_text() for label in axes.get_xticklabels()]
    assert "10⁻²⁰⁰" in [label.get_text() for label in axes.get_yticklabels()]


@pytest.mark.parametrize("sizes", [[1e299, 1e300], [1e300], ["5^100", 1e80]])
def test_tiny_values_do_not_lie_on_the_axis(sizes):
    table = table_of(study(sizes))
    (axes,) = knnexp.plot(table, x="n").axes
    low, high = axes.get_ylim()
    assert table.gap.min() / 10 < low < high < 10 * table.gap.max()
    assert sum(low <= tick <= high for tick in axes.get_yticks()) > 1


def test_the_explorer_shows_tiny_errors():
    settings = {"simulation": "epe", "target": "linear", "d": 1, "n": "10..5^100 log 4"}
    table = knnexp.run_study(settings, trials=20, threads=1)
    entry = {"settings": settings, "is_lecture": False, "title": "Far"}
    (view,) = views({"far": entry}, {"far": table})
    assert view["axes"][1]["texts"] == ["10", "9.2 × 10²³", "8.5 × 10⁴⁶", "7.9 × 10⁶⁹"]
    (panel,) = view["studies"][0]["panels"]
    assert panel["is_log"] and 0 < panel["range"][0] <= table.epe.min()
