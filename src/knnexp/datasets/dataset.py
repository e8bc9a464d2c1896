"""The `dataset` simulation: its keys, and the cells that a data set of a given size allows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Final

import numpy as np
from pydantic import BeforeValidator, Field, FiniteFloat

from knnexp.basics.errors import KnnexpError
from knnexp.basics.threads import usable_threads
from knnexp.datasets.neighbors import FURTHER_K, USUAL_K
from knnexp.datasets.reading.formats import BUILT_IN, measure
from knnexp.datasets.records import Data
from knnexp.datasets.splits import training_rows
from knnexp.study.axes import USUAL_AXES, Axis
from knnexp.study.estimator_choice import KNN, Baseline, EstimatorKey
from knnexp.study.keys import MetricName, as_list, count, one_of, read_axis
from knnexp.study.quantities import GUESSING_LEVEL, QUANTITIES
from knnexp.study.simulation import About, Cell, Simulation, Variant
lazy from knnexp.datasets.leaks import separated
lazy from knnexp.datasets.reading.loader import load_data

# The keys that say how to read the file.
_SINGLE_KEYS = (
    "data",
    "label",
    "labels",
    "group",
    "time",
    "independent",
    "test",
    "task",
    "decimal",
)
_LIST_KEYS = ("ignore", "features", "gaps")
READING_KEYS = _SINGLE_KEYS + _LIST_KEYS

ALL: Final = "all"
AUTO: Final = "auto"

# The values from which `auto` chooses. They are spaced for a log axis.
CANDIDATES: dict[str, tuple[Any, ...]] = {
    "d": (1, 2, 3, 5, 10, 20, 50, 100, 200, ALL),
    "n": (*(factor * 10**power for power in range(1, 9) for factor in (1, 3)), ALL),
    "K": sum(FURTHER_K, USUAL_K),
}


def candidates(axis: str, given: Iterable[Any]) -> list[Any]:
    """The given values, with `auto` replaced by all that it may choose."""
    values = (x for value in given for x in (CANDIDATES[axis] if value == AUTO else [value]))
    return [*dict.fromkeys(values)]


def _resolved(given: Iterable[Any], automatic: list[int], whole: int) -> list[int]:
    meanings = {ALL: [whole], AUTO: [*automatic, whole]}
    return sorted({x for value in given for x in meanings.get(value, [value]) if x <= whole})


def _axis_or(*words: str, largest: int) -> BeforeValidator:
    def read(value: Any) -> tuple[Any, ...]:
        items = as_list(value)
        numbers, given = [x for x in items if x not in words], [w for w in words if w in items]
        if not given:
            return read_axis(value, 1, largest)
        return (*(read_axis(numbers, 1, largest) if numbers else ()), *given)

    return BeforeValidator(read)


# The keys that `knnexp data` starts from.
USUAL_STUDY: Final[dict[str, Any]] = {"simulation": "dataset", "d": AUTO, "n": AUTO, "seed": [0]}

Sizes = Annotated[tuple[Any, ...], _axis_or(ALL, AUTO, largest=10**9)]
Counts = Annotated[tuple[Any, ...], _axis_or(AUTO, largest=10**7), USUAL_AXES["K"]]
# A column's name may hold a comma, so a string is not split into a list.
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
]
Codes = Annotated[
    tuple[FiniteFloat, ...], BeforeValidator(lambda v: [x for x in as_list(v) if x != "none"])
]
FileName = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, Path) else v)]


class Dataset(Simulation):
    steps = (
        "score_dataset",
        "read_dataset",
        "describe_dataset",
        "tabulate_dataset",
        "check_theory",
    )
    # The study is named after its file, so the name may also hold spaces and brackets.
    names = re.compile(r"\w([\w.() +-]*[\w)+])?")
    usual_fan_out = ()
    list_keys = (*Simulation.list_keys, *_LIST_KEYS)
    single_keys = Simulation.single_keys | dict.fromkeys(
        _SINGLE_KEYS,
        "Write a study for each: a figure or a table can be `from` several.",
    )

    estimator: EstimatorKey = KNN
    metric: MetricName = "euclidean"
    compare_to: Baseline = None
    d: Annotated[Sizes, Axis("Principal components d")] = Field(
        (ALL,),
        description="Leading principal components; `all` is no reduction, `auto` a few up to it.",
    )
    n: Annotated[Sizes, Axis("Training rows n")] = Field(
        (ALL,), description="Training rows; `all` is as many as there are, `auto` a few up to it."
    )
    K: Counts = Field((AUTO,), description="Numbers of neighbours; `auto` reaches past the best.")
    data: FileName = Field(description="A file, `digits` or `faces`.")
    label: str | None = Field(
        None, description="The column to predict, by name or by number from 1."
    )
    labels: FileName | None = Field(
        None, description="A file with a label for each row of an array."
    )
    group: str | None = Field(
        None, description="A column; rows that share a value are never split."
    )
    time: str | None = Field(
        None, description="A column; each split trains on earlier rows and scores later ones."
    )
    independent: bool | None = Field(
        None, description="`true` if the rows are independent; no groups or order are looked for."
    )
    test: FileName | None = Field(None, description="A second file to score on.")
    task: Annotated[str, one_of("task", ("classification", "regression"))] | None = Field(
        None, description="`classification` or `regression`; by default the labels decide."
    )
    scale: Annotated[str, one_of("scale", ("none", "standard"))] | None = Field(
        None, description="`standard` or `none`; by default tables are standardised and arrays not."
    )
    folds: Annotated[int, count(1000), Field(ge=2)] = Field(
        5, description="Folds of the cross-validation, when there is no test file."
    )
    test_points: Annotated[int, count(10**9)] = Field(
        20_000, description="The most rows that one cross-validation scores."
    )
    ignore: Names = Field((), description="Columns to leave out.")
    features: Names | None = Field(None, description="The columns to use; by default all the rest.")
    gaps: Codes | None = Field(
        None, description="Numbers that stand for a gap, or `none`; by default they are looked for."
    )
    decimal: Annotated[str, one_of("decimal mark", (".", ","))] | None = Field(
        None, description="`.` or `,`, for a file that leaves it in doubt."
    )

    @classmethod
    def about(cls, variants: Sequence[Variant]) -> About:
        at, first = variants[0]
        figure = "faces" if first.data == "faces" and not at else "diagnosis"
        if not all(variant.has_neighbors for variant in variants):
            figure = "study_plot"
        short = "Error" if at or figure == "study_plot" else "K-NN"
        error = replace(
            QUANTITIES["error"], label="Error", unit="", short=short, levels=(GUESSING_LEVEL,)
        )
        parts = {"spectrum": False, "distances": False, "profile": True}
        return About(
            "Error on held-out rows",
            {"error": error},
            trial_noun="split",
            figure=figure,
            parts=parts | ({"rebuilt": False} if figure == "faces" else {}),
            has_findings=True,
        )

    def idle(self) -> dict[str, str]:
        return self.estimator.idle()

    def k_rules(self) -> tuple[str, ...]:
        """Its `auto` is no formula."""
        return ()

    def grid_points(self) -> Iterator[Cell]:
        """Before the data are read, `auto` stands for all the values that can be run."""
        values = [candidates(axis, getattr(self, axis)) for axis in CANDIDATES]
        points = [dict(zip(CANDIDATES, point, strict=True)) for point in product(*values)]
        is_automatic = any(AUTO in getattr(self, axis) for axis in CANDIDATES)
        return iter([x for x in points if not (is_automatic and self.why_left_out(x))] or points)

    def why_left_out(self, cell: Cell) -> str:
        d, n = cell["d"], cell["n"]
        is_run = n == ALL or (cell["K"] <= n and (d == ALL or d < n))
        return "" if is_run else "K > n, or with d ≥ n principal components"

    def own_code(self) -> list[Any]:
        return self.estimator.own_code()

    def data_files(self) -> list[str]:
        named = (self.data, self.test, self.labels)
        return [name for name in named if name and name not in BUILT_IN]

    def try_out(self) -> list[np.ndarray]:
        rows, columns = measure(self.data)
        if self.test:
            measure(self.test)
        smallest = self.d[0] if isinstance(self.d[0], int) else 1  # Categories may add dimensions.
        if not any(self.sizes(rows, max(columns, smallest))):
            raise KnnexpError(f"no cell is left: {self.data} is too small for every d, n and K.")
        return self.estimator.try_out(None, columns)

    def sizes(self, rows: int, columns: int) -> dict[int, dict[int, list[int]]]:
        """n -> d -> the values of K: the cells that training data of this shape allows."""
        ks = sorted({k for given in self.K for k in (USUAL_K if given == AUTO else [given])})
        is_whole = bool({ALL, AUTO} & {*self.d})
        sizes: dict[int, dict[int, list[int]]] = {}
        # `auto` leaves out values that are close to `all`, and takes only the five largest n.
        automatic_n = [n for n in CANDIDATES["n"][:-1] if n < 0.75 * rows][-5:]
        automatic_d = [d for d in CANDIDATES["d"][:-1] if d < 0.7 * columns]
        for n in _resolved(self.n, automatic_n, whole=rows):
            for d in _resolved(self.d, automatic_d, whole=columns):
                # n rows have at most n - 1 principal components.
                if ks[0] <= n and (d < n or (d == columns and is_whole)):
                    sizes.setdefault(n, {})[d] = [k for k in ks if k <= n]
        return sizes

    def counts(self, data: Data) -> dict[str, int]:
        classes = data.y.max() + 1 if data.y is not None and data.task == "classification" else 0
        return {
            "rows": len(data.X),
            "columns": data.X.shape[1],
            "dimensions": data.width,
            "training_rows": training_rows(data, self.folds),
            "test_rows": 0 if data.X_test is None else len(data.scorable_rows()),
            "classes": int(classes),
            "groups": 0 if data.groups is None or data.time is not None else len({*data.groups}),
        }

    def is_standardised(self, data: Data) -> bool:
        return data.is_table if self.scale is None else self.scale == "standard"

    def read(self, threads: int | None = None) -> Data:
        data = load_data(self.data, **{key: getattr(self, key) for key in READING_KEYS[1:]})
        return separated(data, usable_threads(threads))
