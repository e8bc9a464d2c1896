"""Columns of dates, and --time."""

import numpy as np
import pandas as pd
import pytest

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.loader import load_data

N = 60
rng = np.random.default_rng(0)
BASE = pd.DataFrame({"a": rng.normal(size=N), "y": ["p", "q"] * (N // 2)})
DAYS = pd.date_range("1999-11-20 09:30", periods=N, freq="5D")
SHUFFLE = rng.permutation(N)
SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%Y", "%d/%m/%Y", "%d-%m-%Y"),
    *("%m/%d/%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT"),
    *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f+01:00", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M"),
]


def load(when, **options):
    return load_data(BASE.assign(when=when), label="y", **options)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_are_read_in_their_usual_spellings(spelling):
    texts = DAYS.strftime(spelling)
    data = load(texts[SHUFFLE], time="when")
    assert np.array_equal((data.time - data.time.min()) / (5 * 86400), SHUFFLE)
    assert (data.columns, data.dates) == (("a",), "")
    assert [load(texts[rows]).dates for rows in (slice(None, None, -1), SHUFFLE)] == ["when", ""]
    assert load(texts).notes == ("Left out, as dates or times: 'when'.",)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("when", [DAYS, DAYS.date], ids=["moments", "days"])
def test_a_file_may_have_a_type_for_dates(tmp_path, suffix, when):
    save = getattr(BASE.assign(when=when), f"to_{suffix.replace('xlsx', 'excel')}")
    save(path := tmp_path / f"data.{suffix}", index=False)
    assert load_data(path, label="y").dates == "when"
    assert set(np.diff(load_data(path, label="y", time=3).time)) == {5 * 86400}


def test_zones_count():
    when = pd.date_range("2024-10-26 20:00", periods=N, freq="20min", tz="Europe/Berlin")
    for values in (when, when.astype(str)):
        assert set(np.diff(load(values, time="when").time)) == {1200}


def test_few_dates_are_no_category_and_one_date_is_no_order():
    data = load(DAYS[:3].repeat(N // 3))
    assert (data.columns, data.dates) == (("a",), "when")
    assert load(DAYS[:1].repeat(N)).dates == ""
    assert load(DAYS, ignore=["when"]).dates == load(DAYS, features=["a"]).dates == "when"


def test_an_index_of_dates_is_seen():
    frame = BASE.set_index(DAYS.rename("day"))
    assert load_data(frame, label="y").dates == "day"
    assert (np.diff(load_data(frame, label="y", time="day").time) > 0).all()


@pytest.mark.parametrize("levels", [["1.2.3", "1.2.10"], ["10-14", "15-19"], ["May", "June"]])
def test_other_text_is_not_taken_for_dates(levels):
    assert load(levels * (N // 2)).levels == (0, 2)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
def test_the_order_of_the_file_settles_day_and_month(spelling):
    when = pd.DatetimeIndex([f"2024-{m}-{d}" for m in range(1, 11) for d in range(1, 7)])
    data = load(when.strftime(spelling), time="when")
    assert np.array_equal(data.time, (when - pd.Timestamp(0)).total_seconds())
    with pytest.raises(KnnexpError, match="the day or the month could come first"):
        load(when.strftime(spelling)[SHUFFLE], time="when")


@pytest.mark.parametrize("when", [SHUFFLE, SHUFFLE / 4, 2**60 + SHUFFLE, DAYS[SHUFFLE]])
def test_a_time_may_be_given_as_values(when):
    for source in (BASE[["a"]], BASE[["a"]].to_numpy()):
        time = load_data(source, label=BASE.y, time=when).time
        assert np.array_equal(np.argsort(time), np.argsort(SHUFFLE))


def test_a_row_with_no_time_is_left_out():
    data = load([None, *range(1, N)], time="when")
    assert np.array_equal(data.time, range(1, N)) and np.array_equal(data.X.ravel(), BASE.a[1:])
    assert "Left out 1 row with no time." in data.notes


@pytest.mark.parametrize(
    ("when", "options", "message"),
    [
        ([*DAYS[1:].astype(str), "soon"], {}, "row 60, column 'when': 'soon' is not a number or"),
        (["13/01/2024", "01/13/2024"] * (N // 2), {}, "row 1, column 'when'"),
        (7, {}, "the same in every row"),
        (DAYS, {"group": "a"}, "only one of --group and --time"),
        (DAYS, {"independent": True}, "only one of --time and --independent"),
        (DAYS, {"test": BASE}, "--time or --test"),
        (DAYS, {"time": "y"}, "label cannot also be the time"),
    ],
)
def test_refusals(when, options, message):
    with pytest.raises(KnnexpError, match=message):
        load(when, **{"time": "when"} | options)
