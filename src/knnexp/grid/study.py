"""A study: one simulation over a grid. It answers every question that the pipeline has of it."""

import math
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import (
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from knnexp.grid.axes import USUAL_AXES, Axis
from knnexp.grid.cost import Work
from knnexp.grid.fields import Seeds, as_list, unknown
from knnexp.grid.model import validate
from knnexp.grid.options import as_plain, in_file_name, is_several
from knnexp.grid.own_code import Reference, file_of
from knnexp.grid.quantities import Quantity
from knnexp.grid.variants import Variant, Varied
from knnexp.grid.watching import files_in

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 2_000_000
MOST_VARIANTS = 2000

FanOut = Annotated[tuple[str, ...], BeforeValidator(as_list)]


def _places(given: Any) -> list[str]:
    names = [*map(str, given if isinstance(given, list | tuple) else [given])]
    for name in names:
        if not (name and Path(name).expanduser().exists()):
            raise ValueError(f"there is no file {name}. Paths start at the working folder.")
    return names


class Study(Varied):
    """Methods marked *variant* are called only where every option has a single value."""

    # The workflow's rules that make its table. The first of them is split by `fan_out`.
    steps: ClassVar[tuple[str, ...]]
    # What its name may be, since that becomes a file name.
    names: ClassVar[re.Pattern[str]] = re.compile(r"\w([\w.-]*\w)?")
    # Whether it says in words what it has found.
    has_findings: ClassVar[bool] = False
    # What its plot shows, to open the caption.
    subject: ClassVar[str]
    trial_noun: ClassVar[str] = "training set"
    # The measured shares of a histogram, which the table gives with no SE.
    bins: ClassVar[tuple[str, ...]] = ()
    list_keys: ClassVar[tuple[str, ...]] = ("seed", "fan_out", "inputs")
    single_keys = dict.fromkeys(
        ("simulation", "title", "on_request", "trials", "compare_to"), "Write a study for each."
    )
    # The options whose values are all measured in one go.
    shared_options: ClassVar[tuple[str, ...]] = ()

    simulation: str = Field(description="What the study measures.")
    seed: Seeds = Field((0,), description="Seeds. The table pools them.")
    fan_out: FanOut = Field(("d",), description="The axes that are split into separate jobs.")
    title: str | None = Field(None, description="A title for the figure and the report.")
    on_request: bool = Field(
        False, description="Run only once a target names the study; then keep it up to date."
    )
    inputs: Annotated[tuple[str, ...], BeforeValidator(_places)] | None = Field(
        None, description="Further files or folders. An edit of one reruns the study."
    )

    @model_validator(mode="before")
    @classmethod
    def _vary_fanned_out(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Then a second value leaves the jobs of the first as they are."""
        for key in set(cls.options()).intersection(map(str, as_list(given.get("fan_out", ())))):
            value = given.get(key, cls.model_fields[key].default)
            if (key in given or not cls.model_fields[key].is_required()) and not is_several(value):
                given = given | {key: [as_plain(value)]}
        return given

    @field_validator("fan_out")
    @classmethod
    def _check_fan_out(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in (known := [*(USUAL_AXES | cls.own_axes()), "seed", *cls.options()]):
                raise ValueError(unknown("axis", name, known))
        return names

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        if (size := self.size()) > MOST_CELLS:
            raise ValueError(f"the grid has {size:,} cells; the limit is {MOST_CELLS:,}.")
        if (size := math.prod(map(len, self.varied().values()))) > MOST_VARIANTS:
            raise ValueError(
                f"the options combine in {size:,} ways; the limit is {MOST_VARIANTS:,}."
            )
        if not self.has_cells():
            raise ValueError(f"no cell is left: every one has {self.exclusions()}.")
        return self

    def axes(self) -> dict[str, Axis]:
        """The coordinates of a cell. The seeds are not among them: a table pools those."""
        fields = type(self).model_fields
        return self.own_axes() | {
            key: Axis(fields[key].title or key.replace("_", " ").capitalize())
            for key in self.varied()
        }

    def grid(self) -> dict[str, tuple[Any, ...]]:
        return {axis: tuple(getattr(self, axis)) for axis in (*self.axes(), "seed")}

    def size(self) -> int:
        """The points of the grid, with the seeds and with the cells that are not run."""
        return math.prod(map(len, self.grid().values()))

    def runs(self) -> list[Variant]:
        """The parts that are each measured in one go. Only their `shared_options` vary."""
        parts = self.split_by(key for key in self.varied() if key not in self.shared_options)
        return [
            Variant(at, part.model_copy(update={key: part.values(key)[0] for key in at}))
            for at, part in parts
            if part.has_cells()
        ]

    def admits(self, cell: dict[str, Any]) -> bool:
        """*Variant*: whether a cell is run."""
        return True

    def exclusion(self) -> str:
        """*Variant*: why `admits` may say no."""
        return "no meaning"

    def cells(self) -> Iterator[dict[str, Any]]:
        """*Variant*: those that are run, each once for every seed."""
        axes = self.own_axes()
        values = product(*(getattr(self, axis) for axis in axes))
        return filter(self.admits, (dict(zip(axes, cell, strict=True)) for cell in values))

    def has_cells(self) -> bool:
        return any(any(variant.study.cells()) for variant in self.variants())

    def left_out(self) -> int:
        """How many cells of the grid are not run."""
        studies = (variant.study for variant in self.variants())
        return sum(s.size() // len(s.seed) - sum(1 for _ in s.cells()) for s in studies)

    def exclusions(self) -> str:
        reasons = (study.exclusion() for _, study in self.variants() if study.left_out())
        return ", or ".join(dict.fromkeys(reasons))

    def jobs(self) -> dict[str, Self]:
        """The parts into which `fan_out` splits the study, by names such as `d2_seed0`."""
        jobs = {}
        for at, part in self.split_by(self.fan_out):
            axes = [a for a in (*self.own_axes(), "seed") if a not in part.idle_keys()]
            split = {axis: getattr(part, axis) for axis in axes if axis in self.fan_out}
            for values in product(*split.values()):
                fixed = dict(zip(split, values, strict=True))
                job = part.model_copy(update={axis: (value,) for axis, value in fixed.items()})
                if job.has_cells():
                    name = "_".join(key + in_file_name(x) for key, x in (fixed | at).items())
                    jobs[name or "all"] = job
        return jobs

    def settings(self) -> dict[str, Any]:
        """All that the numbers depend on, as plain values that `parse_study` reads back."""
        omitted = {"fan_out", "title", "on_request", *self.idle_keys()}
        return {k: as_plain(v) for k, v in vars(self).items() if k not in omitted and v is not None}

    def own_code(self) -> list[Reference]:
        """The values that may name a function of the user's."""
        return []

    def files(self) -> list[Path]:
        """The user's files that the config names. Their code may use more."""
        further = (f for name in self.inputs or () for f in files_in(Path(name).expanduser()))
        return [*filter(None, map(file_of, self.own_code())), *further]

    def brought(self) -> list[Any]:
        """*Variant*: all of the user's that `try_out` looks at."""
        return [*self.own_code(), self.inputs]

    def needs_processes(self) -> bool:
        """Whether it runs code that threads cannot share."""
        return False

    def try_out(self) -> list[Any]:
        """*Variant*: refuse what the user brings if it won't do; else return what it gave."""
        return []

    def packages(self) -> set[str]:
        """*Variant*: the installed packages that the user brings into it."""
        return set()

    def source(self) -> str | None:
        """The data set that it reads."""
        return None

    def quantities(self) -> dict[str, Quantity]:
        """What it measures, the main one first."""
        raise NotImplementedError

    def main(self) -> str:
        return next(iter(self.quantities()))

    def baseline(self) -> dict[str, Any]:
        """The labels of the variants from which the main quantity's differences are taken."""
        return {}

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
