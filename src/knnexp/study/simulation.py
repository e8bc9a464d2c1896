"""The base of every simulation. `simulations/cube_edge.py` is the shortest example of one.

An instance holds the keys of one variant, so every option has a single value. A run of a study goes
through its methods in this order:

1. `check` and `try_out` refuse what cannot be run, before any job starts.
2. `measure` is called for each batch of trials, on several threads.
3. `estimates` turns what all the batches have measured into the quantities of the table.
4. The function that `exact_values` names says what theory expects of each cell.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from pydantic import BaseModel, Field

from knnexp.study import formulas
from knnexp.study.axes import K_RULE, Axis, as_plain
from knnexp.study.batch import Batch, Measured
from knnexp.study.estimator_choice import Contender, EstimatorChoice
from knnexp.study.keys import MOST_NEIGHBORS, STRICT, Seeds
from knnexp.study.own_code import Keywords, Reference
from knnexp.study.quantities import Quantity
from knnexp.uncertainty.intervals import Estimate, of_mean, of_size
from knnexp.uncertainty.moments import Moments

FULL, LOCAL, AUTO = "full", "local", "auto"

# A cell's value on each axis.
Cell = dict[str, Any]
# With an entry for each cell: its value on each axis, and for each quantity the SD of one trial.
# That is NaN unless theory knows it.
Known = Mapping[str, np.ndarray]


class Variant(NamedTuple):
    """One way to combine the values of a study's options."""

    # The label of each option that has several values. One that has no effect here is left out.
    at: dict[str, Any]
    simulation: Any

    @property
    def estimator(self) -> EstimatorChoice | None:
        return getattr(self.simulation, "estimator", None)

    @property
    def has_neighbors(self) -> bool:
        return not self.estimator or self.estimator.has_neighbors

    @property
    def takes_k(self) -> bool:
        return "K" not in self.simulation.idle()

    def contender(self, k: int = 1) -> Contender:
        return self.simulation.estimator.contender(
            self.at.get("estimator"), k, self.simulation.metric
        )


class About(NamedTuple):
    """What the tables, the figures and the report say of a study."""

    # What its plot shows, to open the caption.
    subject: str
    # By column, the main one first.
    quantities: dict[str, Quantity]
    trial_noun: str = "training set"
    # The measured shares of a histogram, which the table gives with no SE.
    bins: tuple[str, ...] = ()
    # The kind of figure that shows it.
    figure: str = "study_plot"
    # Its further tables, each with whether it shares the random draws of the main one.
    parts: Mapping[str, bool] = {}
    has_findings: bool = False


class Sampler(Protocol):
    """Draws the training sets of a simulation that has the key `sampling`."""

    @property
    def queries(self) -> int:
        """How many a trial has. In a local trial, each has a training set of its own."""

    def way(self, cell: Cell) -> str:
        """`full` or `local`."""

    def batch_size(self, d: int, is_local: bool) -> int: ...

    def require_possible(self, n: int) -> None: ...


def _with_k_worked_out(cell: Cell) -> Cell:
    k = rule = cell.pop("K")
    if isinstance(rule, str):
        k = math.floor(min(max(formulas.value_of(rule, cell), 1), cell["n"]) + 0.5)
        if k > MOST_NEIGHBORS:
            raise ValueError(
                f"K = {rule} is {k:.3g} at d = {cell['d']}, n = {cell['n']:g}, which is past the "
                f"limit of {MOST_NEIGHBORS:,}."
            )
    return cell | {K_RULE: str(rule), "K": k}


class Simulation(BaseModel):
    """Its fields are its keys in a config. Only `about` and `measure` have to be written."""

    model_config = STRICT

    # MODULE:FUNCTION, from (simulation, cell) to a `Theory`. Only the table's job imports it.
    exact_values: ClassVar[str | None] = None
    # The workflow's rules that make its table. `fan_out` splits the first of them into jobs.
    steps: ClassVar[tuple[str, ...]] = ("simulate_cells", "tabulate_study", "check_theory")
    usual_fan_out: ClassVar[tuple[str, ...]] = ("d",)
    # What a study's name may be, since that becomes a file name.
    names: ClassVar[re.Pattern[str]] = re.compile(r"\w([\w.-]*\w)?")
    # The keys that are lists anyway; and those that refuse a list, with what to do instead.
    list_keys: ClassVar[tuple[str, ...]] = ("seed", "parameters")
    single_keys: ClassVar[dict[str, str]] = dict.fromkeys(
        ("trials", "compare_to"), "Write a study for each."
    )

    seed: Seeds = Field((0,), description="Seeds. The table pools them.")

    @classmethod
    def about(cls, variants: Sequence[Variant]) -> About:
        """For a study that has these variants."""
        raise NotImplementedError

    @classmethod
    @cache
    def axes(cls) -> dict[str, Axis]:
        """The fields whose type carries an `Axis`, such as d, n and K."""
        fields = cls.model_fields.items()
        return {name: x for name, field in fields for x in field.metadata if isinstance(x, Axis)}

    @classmethod
    @cache
    def options(cls) -> tuple[str, ...]:
        """The keys that become an axis when they are given a list."""
        others = {*cls.axes(), *cls.list_keys, *cls.single_keys}
        return tuple(name for name in cls.model_fields if name not in others)

    def idle(self) -> dict[str, str]:
        """The keys that have no effect here, each with the message for a user who sets it."""
        return {}

    def settings(self) -> dict[str, Any]:
        """Its keys, as a config would give them."""
        idle = self.idle()
        return {k: as_plain(v) for k, v in vars(self).items() if k not in idle and v is not None}

    @property
    def keywords(self) -> Keywords:
        """For the user's own functions."""
        return vars(self).get("parameters") or {}

    def k_rules(self) -> tuple[str, ...]:
        """The values of K as they were typed, if one of them is a formula."""
        ks = vars(self).get("K", ())
        return tuple(map(str, ks)) if any(isinstance(k, str) for k in ks) else ()

    def grid_points(self) -> Iterator[Cell]:
        values = product(*(getattr(self, axis) for axis in self.axes()))
        cells = (dict(zip(self.axes(), point, strict=True)) for point in values)
        return map(_with_k_worked_out, cells) if self.k_rules() else cells

    def why_left_out(self, cell: Cell) -> str:
        """It completes "left out 3 cells with ...", and is empty for a cell that is run."""
        return "K > n" if cell.get("K", 0) > cell.get("n", math.inf) else ""

    def cells(self) -> Iterator[Cell]:
        return (cell for cell in self.grid_points() if not self.why_left_out(cell))

    def check(self) -> None:
        """Raise ValueError if the keys do not fit together."""

    def own_code(self) -> list[Reference]:
        """The values that may name a function of the user's."""
        return []

    def data_files(self) -> list[str]:
        return []

    def try_out(self) -> list[np.ndarray]:
        """Call the user's functions on a few points, and return what they gave."""
        return []

    def sampler(self) -> Sampler | None:
        return None

    def batch_size(self, d: int, is_local: bool) -> int:
        """Trials that are drawn together. It shapes the draws, so it must not depend on n or K."""
        return sampler.batch_size(d, is_local) if (sampler := self.sampler()) else 1

    def batch_starts(self, d: int, is_local: bool) -> range:
        """The first trial of each batch. The last batch takes all that are left."""
        return range(0, vars(self)["trials"], self.batch_size(d, is_local))

    def measure(self, batch: Batch) -> Iterator[Measured]:
        """Each of the batch's cells once, in any order."""
        raise NotImplementedError

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        """The quantities, from the pooled measurements. By default each is the mean of its own."""
        return {
            name: of_size(measured[name], known[name], quantity.least)
            if math.isfinite(quantity.least)
            else of_mean(measured[name], known[name])
            for name, quantity in self.about([Variant({}, self)]).quantities.items()
        }

    def unmet(self, measured: dict[str, Moments]) -> np.ndarray | float:
        """What an event that no trial met may add to the main quantity, and so to a difference."""
        return 0.0


def about_with_records(model: type[Simulation], variants: Sequence[Variant]) -> About:
    """With a quantity for each attribute that an estimator records."""
    about = model.about(variants)
    recorded = {
        name: Quantity(f"Mean {name} of the fits", least=-math.inf, shown_in=("explorer",))
        for variant in variants
        for name in (variant.estimator.recorded if variant.estimator else ())
    }
    return about._replace(quantities=about.quantities | recorded)
