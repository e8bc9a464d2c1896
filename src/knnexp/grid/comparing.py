"""What every study with a choice of `estimator` has."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, PlainValidator, model_validator

from knnexp.basics.errors import InCell, KnnexpError, cause_of
from knnexp.estimation import ESTIMATORS
from knnexp.estimation.fitter import Fitter
from knnexp.estimation.foreign import Foreign
from knnexp.grid.choices import Choice
from knnexp.grid.cost import VALUE_MB
from knnexp.grid.fields import MetricName, unknown
from knnexp.grid.options import Several, is_several, label_of
from knnexp.grid.own_code import Reference
from knnexp.grid.quantities import DIFF, Quantity
from knnexp.grid.study import Study


class Contender(NamedTuple):
    """One of the estimators of a run."""

    # As those of a `Variant`.
    at: dict[str, Any]
    study: Any
    rule: Any

    @property
    def is_compared(self) -> bool:
        return "estimator" in self.at

    @contextmanager
    def blamed(self, cell: Mapping[str, Any]) -> Iterator[None]:
        """Around a fit."""
        name = self.at.get("estimator") or label_of(self.study.estimator.use)
        try:
            yield
        except (Exception, SystemExit) as error:
            place = (f"{k}={v}" for k, v in {**cell, **self.at}.items() if k != "estimator")
            raise InCell(
                f"the estimator {name!r} failed at {', '.join(place)}: {cause_of(error)}"
            ) from error


class Comparing(Study):
    shared_options = ("estimator",)
    # `classifier` or `regressor`, if that is known before the data are read.
    estimator_kind: ClassVar[str | None] = None

    estimator: Annotated[Choice, PlainValidator(Choice.read)] = Field(
        Choice("knn"),
        description="`knn`, `least_squares`, an import path or `FILE.py:FUNCTION`.",
    )
    metric: MetricName = "euclidean"
    compare_to: str | None = Field(
        None, description="The estimator from which paired differences are taken."
    )

    @model_validator(mode="before")
    @classmethod
    def _name_estimator(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The table says which it is, unless a built-in name says it all."""
        choice = given.get("estimator", "knn")
        is_plain = isinstance(choice, str) and choice in ESTIMATORS
        return given if is_plain or is_several(choice) else given | {"estimator": [choice]}

    @model_validator(mode="after")
    def _check_estimators(self) -> Self:
        for key in ("K", "metric") if not self.has_neighbors() else ():
            if getattr(self, key) not in (type(self).model_fields[key].default, (1,)):
                raise ValueError(f"the estimator has no neighbours. Leave the key {key!r} out.")
        names = self.varied().get("estimator", Several())
        if self.compare_to is not None and not names:
            raise ValueError("'compare_to' needs several estimators. List them under 'estimator'.")
        if self.compare_to is not None and self.compare_to not in names:
            raise ValueError(f"'compare_to' has the {unknown('estimator', self.compare_to, names)}")
        return self

    def has_neighbors(self) -> bool:
        return any(choice.has_neighbors for choice in self.values("estimator"))

    def needs_processes(self) -> bool:
        return not all(choice.is_built_in for choice in self.values("estimator"))

    def idle(self) -> tuple[str, ...]:
        return (*super().idle(), *(() if self.has_neighbors() else ("K", "metric")))

    def baseline(self) -> dict[str, Any]:
        return {} if self.compare_to is None else {"estimator": self.compare_to}

    def with_difference(self, quantities: dict[str, Quantity], noun: str) -> dict[str, Quantity]:
        """The main quantity's difference follows it. `noun` is what to call that quantity."""
        (name, main), *others = quantities.items()
        label, most = f"{noun} minus that of {self.compare_to}", main.most
        difference = {name + DIFF: Quantity(label, least=-most, most=most, can_vanish=True)}
        return {name: main, **(difference if self.baseline() else {}), **dict(others)}

    def jobs(self) -> dict[str, Self]:
        """Pairing is left to the table, so another `compare_to` reruns no job."""
        return {k: job.model_copy(update={"compare_to": None}) for k, job in super().jobs().items()}

    def contenders(self) -> tuple[list[Contender], list[Contender]]:
        """Those with neighbours, which share a search, and the others."""
        everyone = [Contender(at, own, own.estimator.rule()) for at, own in self.variants()]
        fitted = [one for one in everyone if isinstance(one.rule, Fitter)]
        return [one for one in everyone if not isinstance(one.rule, Fitter)], fitted

    def own_code(self) -> list[Reference]:
        uses = [use for choice in self.values("estimator") for use in choice.own_code()]
        return [*super().own_code(), *uses]

    def brought(self) -> list[Any]:
        return [*super().brought(), self.estimator]

    def try_out(self) -> list[Any]:
        tried = super().try_out()
        if isinstance(rule := self.estimator.rule(), Foreign):
            try:
                tried.append(rule.try_out(self.estimator_kind, self.columns_to_try()))
            except (Exception, SystemExit) as error:
                name = label_of(self.estimator.use)
                raise KnnexpError(f"the estimator {name}: {cause_of(error)}") from None
        return tried

    def columns_to_try(self) -> int:
        return min(self.grid()["d"][-1], 100)

    def packages(self) -> set[str]:
        return rule.packages() if isinstance(rule := self.estimator.rule(), Foreign) else set()

    def fit_cost(self, d: int, n: int) -> tuple[float, float]:
        """The seconds of one fit of each estimator without neighbours, and the most values held."""
        seconds = values = 0.0
        for _, own, rule in self.contenders()[1]:
            usual = rule.fit_cost(d, n)
            seconds += own.estimator.fit_seconds or usual[0]
            values = max(values, (own.estimator.fit_mb or 0) / VALUE_MB or usual[1])
        return seconds, values
