"""A study: one simulation over a grid. It answers every question that the pipeline has of it."""

import math
import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from knnexp.basics.errors import KnnexpError
from knnexp.grid.axes import USUAL_AXES, Axis
from knnexp.grid.cost import Work
from knnexp.grid.fields import Seeds, as_list, unknown
from knnexp.grid.own_code import Reference, file_of
from knnexp.grid.quantities import Quantity

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 2_000_000

FanOut = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class Model(BaseModel):
    """A block of the config. A misspelt key is an error."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: dict[str, Any]) -> dict[str, Any]:
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return given


M = TypeVar("M", bound=Model)


def validate(model: type[M], given: dict[str, Any], place: str) -> M:
    """The model, or one clear message."""
    try:
        return model.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    if error["type"] == "missing":
        problem = "this key is required."
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    else:
        problem = f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r}."
    key = f", key {error['loc'][0]!r}" if error["loc"] else ""
    raise KnnexpError(f"{place}{key}: {problem}")


class Study(Model):
    # The workflow's rules that make its table. The first of them is split by `fan_out`.
    steps: ClassVar[tuple[str, ...]]
    # What its name may be, since that becomes a file name.
    names: ClassVar[re.Pattern[str]] = re.compile(r"\w([\w.-]*\w)?")
    # Whether it says in words what it has found.
    has_findings: ClassVar[bool] = False

    simulation: str = Field(description="What the study measures.")
    seed: Seeds = Field((0,), description="Seeds. The table pools them.")
    fan_out: FanOut = Field(("d",), description="The axes that are split into separate jobs.")
    title: str | None = Field(None, description="A title for the figure and the report.")
    on_request: bool = Field(
        False, description="Run only once a target names the study; then keep it up to date."
    )

    @field_validator("fan_out")
    @classmethod
    def _check_fan_out(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in (known := [*(USUAL_AXES | cls.axes()), "seed"]):
                raise ValueError(unknown("axis", name, known))
        return names

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        if (size := self.size()) > MOST_CELLS:
            raise ValueError(f"the grid has {size:,} cells; the limit is {MOST_CELLS:,}.")
        if not any(self.cells()):
            raise ValueError(f"no cell is left: every one has {self.exclusion()}.")
        return self

    @classmethod
    @cache
    def axes(cls) -> dict[str, Axis]:
        """The coordinates of a cell. The seeds are not among them: a table pools those."""
        fields = cls.model_fields.items()
        return {name: x for name, field in fields for x in field.metadata if isinstance(x, Axis)}

    def grid(self) -> dict[str, tuple[Any, ...]]:
        return {axis: getattr(self, axis) for axis in (*self.axes(), "seed")}

    def size(self) -> int:
        """The points of the grid, with the seeds and with the cells that are not run."""
        return math.prod(map(len, self.grid().values()))

    def admits(self, cell: dict[str, Any]) -> bool:
        return True

    def exclusion(self) -> str:
        """Why `admits` may say no."""
        return "no meaning"

    def cells(self) -> Iterator[dict[str, Any]]:
        """Those that are run, each once for every seed."""
        axes = self.axes()
        values = product(*(getattr(self, axis) for axis in axes))
        return filter(self.admits, (dict(zip(axes, cell, strict=True)) for cell in values))

    def left_out(self) -> int:
        """How many cells of the grid are not run."""
        return self.size() // len(self.seed) - sum(1 for _ in self.cells())

    def jobs(self) -> dict[str, Self]:
        """The parts into which `fan_out` splits the study, by names such as `d2_seed0`."""
        split = {axis: values for axis, values in self.grid().items() if axis in self.fan_out}
        jobs = {}
        for values in product(*split.values()):
            fixed = dict(zip(split, values, strict=True))
            part = self.model_copy(update={axis: (value,) for axis, value in fixed.items()})
            if any(part.cells()):
                jobs["_".join(f"{axis}{value}" for axis, value in fixed.items()) or "all"] = part
        return jobs

    def settings(self) -> dict[str, Any]:
        """All that the numbers depend on, as plain values that `parse_study` reads back."""
        return self.model_dump(
            mode="json", exclude={"fan_out", "title", "on_request"}, exclude_none=True
        )

    def own_code(self) -> Reference | None:
        """The option that may name a function of the user's."""
        return None

    def files(self) -> list[Path]:
        """The user's files that the config names. Their code may use more."""
        return [file] if (file := file_of(self.own_code())) else []

    def try_out(self) -> None:
        """Raise KnnexpError if the user's files will not do. Called before any job starts."""

    def source(self) -> str | None:
        """The data set that it reads."""
        return None

    def quantities(self) -> dict[str, Quantity]:
        """What it measures, the main one first."""
        raise NotImplementedError

    def idle_keys(self) -> tuple[str, ...]:
        """Keys that have no effect with these options, and are not worth showing."""
        return ()

    def parts(self) -> dict[str, bool]:
        """Its further tables, each with whether it shares the random draws of the main one."""
        return {}

    def figure(self) -> str:
        """Which of `figures.catalog.STUDY_FIGURES` shows it."""
        return "study_plot"

    def weight(self) -> int:
        """The rows of numbers that its jobs hand on."""
        return self.size()

    def work(self, step: str = "") -> Work:
        """What one of its `steps` takes; by default the first. This is for a table or its check."""
        cells, rows = self.weight(), self.weight() / len(self.seed)
        return Work(2 + 1.5e-3 * rows + 2e-5 * cells, shared_mb=8e-3 * rows + 1.5e-3 * cells)

    def table(self, threads: int | None = None) -> "pd.DataFrame":
        """Do all the steps at once, with no files."""
        raise NotImplementedError


def study_in(recipe: dict[str, Any]) -> Any:
    """The study that a job was given."""
    return validate(resolve_name(recipe["class"]), recipe["study"], "Study")
