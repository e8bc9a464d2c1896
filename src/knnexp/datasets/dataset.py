"""K-NN on a real data set, as a study."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.formats import BUILT_IN, measure
from knnexp.datasets.records import ALL, Data
from knnexp.grid.axes import Axis
from knnexp.grid.comparing import Comparing
from knnexp.grid.cost import PROCESS_MB, VALUE_MB, Work, in_turn
from knnexp.grid.fields import NeighborCounts, as_list, count, one_of, read_axis
from knnexp.grid.quantities import Level, Quantity
from knnexp.grid.study import FanOut
from knnexp.grid.variants import Variant
from knnexp.search.metrics import as_metric

if TYPE_CHECKING:
    import pandas as pd

# The keys that say how to read the file.
READING_KEYS = ("data", "label", "test", "task", "ignore", "features", "decimal")


def _axis_or_all(value: Any) -> tuple[Any, ...]:
    items = as_list(value)
    numbers = [item for item in items if item != ALL]
    if len(numbers) == len(items):
        return read_axis(value, 1, 10**9)
    return (*(read_axis(numbers, 1, 10**9) if numbers else ()), ALL)


AxisOrAll = Annotated[tuple[int | Literal["all"], ...], BeforeValidator(_axis_or_all)]
# A column's name may hold a comma, so one text is one name.
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
]
FileName = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, Path) else v)]


class Dataset(Comparing):
    steps = (
        "score_dataset",
        "read_dataset",
        "describe_dataset",
        "tabulate_dataset",
        "check_theory",
    )
    # It is named after its file, and people put more into file names.
    names = re.compile(r"\w([\w.() +-]*[\w)+])?")
    has_findings = True
    subject = "Error on held-out rows"
    trial_noun = "split"
    list_keys = (*Comparing.list_keys, "ignore", "features")
    single_keys = Comparing.single_keys | dict.fromkeys(
        ("data", "label", "test", "task", "decimal"),
        "Write a study for each: a figure or a table can be `from` several.",
    )

    fan_out: FanOut = Field((), description="The axes that are split into separate jobs.")
    d: Annotated[AxisOrAll, Axis("Principal components d")] = Field(
        (ALL,), description="Leading principal components; `all` is no reduction."
    )
    n: Annotated[AxisOrAll, Axis("Training rows n")] = Field(
        (ALL,), description="Training rows; `all` is as many as there are."
    )
    K: NeighborCounts = Field((1, 3, 5, 9, 15, 25, 51), description="Numbers of neighbours.")
    data: FileName = Field(description="A CSV, TSV, Parquet or `.npz` file, `digits` or `faces`.")
    label: str | None = Field(None, description="The column to predict. Not for `.npz`.")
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
    decimal: Annotated[str, one_of("decimal mark", (".", ","))] | None = Field(
        None, description="`.` or `,`, for a file that leaves it in doubt."
    )

    def admits(self, cell: dict[str, Any]) -> bool:
        d, n = cell["d"], cell["n"]
        return n == ALL or (cell["K"] <= n and (d == ALL or d < n))

    def exclusion(self) -> str:
        return "K > n, or with d ≥ n principal components"

    def source(self) -> str:
        return self.data

    def quantities(self) -> dict[str, Quantity]:
        guessing = Level("landmark", "guess_error", "Guessing")
        short = "K-NN" if self.figure() != "study_plot" else "Error"
        error = Quantity("Error", levels=(guessing,), short=short)
        return self.with_difference({"error": error}, "Error")

    def described(self) -> Variant:
        """The variant of which the findings speak: the first with neighbours, if any has them."""
        return min(self.variants(), key=lambda variant: not variant.study.has_neighbors())

    def parts(self) -> dict[str, bool]:
        images = {"rebuilt": False} if self.figure() == "faces" else {}
        return {"spectrum": False, "distances": False, "profile": True, **images}

    def figure(self) -> str:
        if self.varied() or not self.has_neighbors():
            return "study_plot"
        return "faces" if self.data == "faces" else "diagnosis"

    def files(self) -> list[Path]:
        return [*self.data_files(), *super().files()]

    def data_files(self) -> list[Path]:
        named = [name for name in (self.data, self.test) if name and name not in BUILT_IN]
        return [Path(name).expanduser() for name in named]

    def columns_to_try(self) -> int:
        return min(measure(self.data)[1], 100)

    def try_out(self) -> None:
        super().try_out()
        rows, columns = measure(self.data)
        if self.test:
            measure(self.test)
        if not any(self.sizes(rows, columns)):
            raise KnnexpError(f"no cell is left: {self.data} is too small for every d, n and K.")

    def sizes(self, rows: int, columns: int) -> dict[int, dict[int, list[int]]]:
        """n -> d -> the values of K: the cells that training data of this shape allows."""
        sizes: dict[int, dict[int, list[int]]] = {}
        for n in sorted({rows if n == ALL else int(n) for n in self.n}):
            for d in sorted({columns if d == ALL else int(d) for d in self.d}):
                ks = [k for k in self.K if k <= n]
                is_unreduced = d == columns and ALL in self.d
                # n rows have fewer than n principal components.
                if ks and n <= rows and d <= columns and (d < n or is_unreduced):
                    sizes.setdefault(n, {})[d] = ks
        return sizes

    def training_rows(self, data: Data) -> int:
        """What `n: all` means."""
        rows = len(data.X)
        if data.X_test is not None:
            return rows
        if rows < self.folds:
            raise KnnexpError(f"{self.data} has {rows} rows, too few for {self.folds} folds.")
        return rows - math.ceil(rows / self.folds)

    def counts(self, data: Data) -> dict[str, int]:
        return {
            "rows": len(data.X),
            "columns": data.X.shape[1],
            "training_rows": self.training_rows(data),
            "test_rows": 0 if data.X_test is None else len(data.X_test),
            "classes": int(data.y.max()) + 1 if data.task == "classification" else 0,
        }

    def is_standardised(self, data: Data) -> bool:
        return data.is_table if self.scale is None else self.scale == "standard"

    def read(self) -> Data:
        from knnexp.datasets.reading.loading import load_data

        return load_data(self.data, **{key: getattr(self, key) for key in READING_KEYS[1:]})

    def table(self, threads: int | None = None) -> "pd.DataFrame":
        from knnexp.datasets.scores import tabulate_scores
        from knnexp.datasets.scoring import score

        data = self.read()
        return tabulate_scores(
            self, score(self, data, threads), self.described().study.counts(data)
        )[1]

    def weight(self) -> int:
        return super().weight() * max(self.values("folds"))

    def work(self, step: str = "score_dataset") -> Work:
        rows, columns = measure(self.data)
        test_rows = measure(self.test)[0] if self.test else 0
        if step == "score_dataset":
            return in_turn([run._scoring_work(rows, test_rows, columns) for _, run in self.runs()])
        if step == "read_dataset":
            values = (rows + test_rows) * columns
            copies = 2 if self.data.lower().endswith(".npz") else 6
            return Work(1 + 2e-7 * values, shared_mb=VALUE_MB * copies * values)
        if step == "describe_dataset":
            seconds, held = _axes_cost(rows, columns)
            seconds += 1 + 3e-6 * rows + rows * (columns + 8) * (3e-8 + 2e-11 * min(rows, 10_000))
            held += (3 * rows + test_rows + 2000) * columns + 15 * rows
            return Work(seconds, shared_mb=VALUE_MB * held)
        return super().work(step)

    def _scoring_work(self, rows: int, test_rows: int, columns: int) -> Work:
        folds = 1 if self.test else self.folds
        queries = test_rows or min(rows, self.test_points) / folds
        per_pair = 1.2e-11 * as_metric(self.metric).effort * self.has_neighbors()
        seconds, values = 0.0, 0.0
        for n, cells in self.sizes(rows, columns).items():
            axes_seconds, axes_values = _axes_cost(n, columns) if min(cells) < columns else (0, 0)
            seconds += 0.01 * len(cells) + 5e-7 * rows + 2e-8 * n * columns + axes_seconds
            seconds += per_pair * (queries + min(n, 2000)) * n * sum(d + 8 for d in cells)
            fits = [self.fit_cost(d, n) for d in cells]
            seconds += sum(fit[0] for fit in fits)
            values = max(values, axes_values + fits[-1][1])
        values += (rows + test_rows) * (3.5 * columns + 10)
        values += 8 * (queries + 2000) * min(self.K[-1], rows)
        seconds *= folds * len(self.seed)
        if self.needs_processes():
            data_mb = VALUE_MB * (rows + test_rows) * columns
            return Work(
                seconds,
                folds * len(self.seed) * len(self.n),
                VALUE_MB * values + PROCESS_MB,
                data_mb,
            )
        return Work(seconds, shared_mb=VALUE_MB * values, shares_search=True)


def _axes_cost(rows: int, columns: int) -> tuple[float, float]:
    """The seconds and the values that finding the principal axes takes."""
    side = min(rows, columns)
    return 1e-10 * rows * columns * side + 4e-10 * side**3, 6 * side**2 + 3 * side * columns
