"""A study: one simulation over a (d, n, K, seed) grid."""

import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from knnexp.studies.fields import Seeds, as_list, one_of, unknown
from knnexp.studies.user_code import Reference, file_of

AXES = ("d", "n", "K", "seed")
MOST_CELLS = 2_000_000

FanOut = Annotated[tuple[Annotated[str, one_of("axis", AXES)], ...], BeforeValidator(as_list)]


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


class Study(Model):
    axes: ClassVar[tuple[str, ...]] = AXES
    # Why `admits` may say no.
    exclusion: ClassVar[str] = "K > n"

    simulation: str = Field(description="What the study measures.")
    seed: Seeds = Field((0,), description="Seeds. The table pools them.")
    fan_out: FanOut = Field(("d",), description="The axes that are split into separate jobs.")
    title: str | None = Field(None, description="A title for the figure and the report.")
    on_request: bool = Field(
        False, description="Run only once a target names the study; then keep it up to date."
    )

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        size = math.prod(map(len, self.grid().values()))
        if size > MOST_CELLS:
            raise ValueError(f"the grid has {size:,} cells; the limit is {MOST_CELLS:,}.")
        if not any(self.cells()):
            raise ValueError(f"no cell is left: every one has {self.reason_for_exclusion()}.")
        return self

    def grid(self) -> dict[str, tuple[Any, ...]]:
        return {axis: getattr(self, axis) for axis in self.axes}

    def admits(self, cell: dict[str, Any]) -> bool:
        return cell.get("K", 1) <= cell.get("n", 1)

    def reason_for_exclusion(self) -> str:
        return self.exclusion

    def cells(self) -> Iterator[dict[str, Any]]:
        """The (d, n, K) that are run, each once for every seed."""
        grid = {axis: values for axis, values in self.grid().items() if axis != "seed"}
        cells = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
        return filter(self.admits, cells)

    def left_out(self) -> int:
        """How many (d, n, K) of the grid are not run."""
        size = math.prod(map(len, self.grid().values())) // len(self.seed)
        return size - sum(1 for _ in self.cells())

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
