"""Explore as a reader works it, and studies with awkward grids."""

from itertools import chain

import pandas as pd
import pytest

from knnexp.basics.text import with_interval
from knnexp.study.csv_files import read_table

NAME = "<b>50% & $x_1$ {x} </script>"
LOGISTIC = "sklearn.linear_model.LogisticRegression"
STUDIES = {
    "rivals": {"simulation": "epe", "target": "cubic", "d": 2, "n": [6, 30], "K": [1, 5, 15]}
    | {"noise": [0, 0.5], "metric": ["euclidean", "manhattan"], "trials": 20, "fan_out": []}
    | {"estimator": {"near": "knn", NAME: "least_squares"}, "compare_to": "near"},
    "without_k": {"simulation": "knn_error", "problem": ["constant", "ramp"], "eta": [0.6, 0.9]}
    | {"d": 2, "n": 40, "K": [1, 7], "estimator": ["knn", LOGISTIC], "train_error": True}
    | {"trials": 3, "test_points": 50, "fan_out": []},
    "far": {"simulation": "epe", "target": "linear", "d": 1, "trials": 20}
    | {"n": [10, "5^100", "1e80", "1.0001e80", "1e299", "1e300"]},
    "crowded": {"simulation": "epe", "target": "bump", "d": 3, "trials": 20}
    | {"n": [2, 10, 100, 1000, "1e30", "1e140"]},
    "one_cell": {"simulation": "cube_edge", "d": 2, "n": 50, "K": 3, "trials": 1, "title": "Twin"},
    "ragged": {"simulation": "cube_edge", "d": 2, "n": [9, 70], "K": "1..70", "trials": 4}
    | {"title": "Twin"},
    "iris": {"simulation": "dataset", "data": "iris.csv", "label": "species"}
    | {"d": [1, "all"], "n": [20, "all"], "K": [1, 3, 9, 25]},
}

# What the page shows of a study: its lists, and the point of each plot that is under the line.
READ = """(study) => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const own = `#explore [data-study="${study}"]`, texts = {}, points = {};
  for (const item of all(`${own} [data-column]`)) {
    texts[item.dataset.column] = item.querySelector(".value").textContent;
  }
  for (const plot of all(`${own} .plot`).filter((plot) => plot.clientWidth)) {
    for (const trace of plot.data.filter((trace) => trace.hovertext)) {
      points[trace.name] = trace.y[trace.x.indexOf(plot.layout.shapes.at(-1).x0)];
    }
  }
  const controls = all("#sliders [name]").map((c) => [c.name, Number(c.value)]);
  const best = all(`${own} .readout button:not([hidden])`)[0]?.textContent ?? "";
  return { texts, points, best, places: Object.fromEntries(controls) };
}"""

# Moves the controls to each of these places, and reads the page there.
WALK = f"""([study, stops]) => stops.map((places) => {{
  for (const [name, place] of Object.entries(places)) {{
    const control = document.querySelector(`#sliders [name="${{name}}"]`);
    if (control.value === `${{place}}`) continue;
    control.value = place;
    control.dispatchEvent(new Event("input"));
  }}
  return ({READ})(study);
}})"""


def csv_of(project, study):
    return read_table(project.results / "tables" / f"{study}.csv")


def axes_of(table):
    axes = table.columns[: table.columns.get_loc("splits" if "splits" in table else "trials")]
    return [axis for axis in axes if table[axis].notna().any()]


def places_of(table, *beside):
    """Where the controls stand for each row: numbers are in order, and names as they come."""
    values = {}
    for axis in axes_of(table):
        seen = dict.fromkeys(chain(*(one[axis].dropna() for one in (table, *beside))))
        values[axis] = sorted(seen) if pd.api.types.is_numeric_dtype(table[axis]) else [*seen]
    moving = [axis for axis in values if len(values[axis]) > 1]
    return [
        {axis: values[axis].index(row[axis]) for axis in moving if pd.notna(row[axis])}
        for row in table.to_dict("records")
    ]


def assert_shows(reading, row):
    """Every measured quantity of the row is listed, and each point is the row's."""
    for name in (name for name in row if f"{name}_se" in row and pd.notna(row[name])):
        text = with_interval(*(row[name + end] for end in ("", "_low", "_high")))
        assert reading["texts"][name] == text, (name, row)
    assert reading["points"]
    for name, y in reading["points"].items():
        assert y is None if pd.isna(row[name]) else y == pytest.approx(row[name], 1e-12, 0)


def assert_agrees(page, project):
    """The numbers are those of the study and the cell that the controls name."""
    study = page.input_value("#view")
    table, reading = csv_of(project, study), page.evaluate(READ, study)
    (row,) = (
        row
        for row, places in zip(table.to_dict("records"), places_of(table), strict=True)
        if places.items() <= reading["places"].items()
    )
    assert_shows(reading, row)
    return {"study": study} | {axis: row[axis] for axis in axes_of(table)}
