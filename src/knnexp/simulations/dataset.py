"""K-NN on a real data set. The work itself is in knnexp.analysis."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Final, Literal

from pydantic import BeforeValidator, Field

from knnexp.data.sizes import BUILT_IN, measure
from knnexp.errors import KnnexpError
from knnexp.studies.fields import Metric, NeighborCounts, as_list, count, one_of, read_axis
from knnexp.studies.study import FanOut, Study

ALL: Final = "all"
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


class Dataset(Study):
    exclusion: ClassVar[str] = "K > n, or with d ≥ n principal components"

    fan_out: FanOut = Field((), description="The axes that are split into separate jobs.")
    d: AxisOrAll = Field((ALL,), description="Leading principal components; `all` is no reduction.")
    n: AxisOrAll = Field((ALL,), description="Training rows; `all` is as many as there are.")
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
    metric: Metric = Field("euclidean", description="`euclidean`, `manhattan` or `chebyshev`.")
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

    def files(self) -> list[Path]:
        named = [name for name in (self.data, self.test) if name and name not in BUILT_IN]
        return [Path(name).expanduser() for name in named]

    def try_out(self) -> None:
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
