"""The keys that several simulations have: the `distribution`, the `problem` and the `query`."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator

from knnexp.distributions import CENTERED_CUBE, DISTRIBUTIONS, Distribution
from knnexp.problems import PROBLEMS, DrawSample, Problem
from knnexp.study.keys import as_number, one_of
from knnexp.study.own_checks import try_distribution, try_draws, try_function
from knnexp.study.own_code import (
    Reference,
    built_in_or_own,
    is_own,
    own_distribution,
    own_eta,
    own_problem,
)


def _eta(given: Any) -> Reference | float:
    if callable(given) or is_own(given):
        return given
    if (number := as_number(str(given))).is_nan() or not 0 <= number <= 1:
        raise ValueError(f"must be a number from 0 to 1, or FILE.py:FUNCTION, not {given!r}.")
    return float(number)


def _named(built_in: dict[str, Any]) -> str:
    return f"{', '.join(f'`{name}`' for name in built_in)}, or `FILE.py:FUNCTION`."


ProblemName = Annotated[
    Reference | None, built_in_or_own("problem", PROBLEMS), Field(description=_named(PROBLEMS))
]
DistributionName = Annotated[
    Reference | None,
    built_in_or_own("distribution", DISTRIBUTIONS),
    Field(None, description=_named(DISTRIBUTIONS)),
]
Eta = Annotated[
    Reference | float,
    PlainValidator(_eta),
    Field(0.8, title="η", description="P(y = +1): a number, or `FILE.py:FUNCTION` of x."),
]
Separation = Annotated[
    float, Field(4.0, ge=0, le=100, description="Between the means of `gaussians`.")
]
Query = Annotated[str, one_of("query", ("origin", "random"))]


def distribution_of(simulation: Any, usual: Distribution = CENTERED_CUBE) -> Distribution:
    if (name := simulation.distribution) is None:
        return usual
    return DISTRIBUTIONS.get(str(name)) or own_distribution(name, simulation.keywords)


def try_own_distribution(simulation: Any) -> list[np.ndarray]:
    name, distribution = simulation.distribution, distribution_of(simulation)
    dimensions = () if distribution.spread else simulation.d
    return [*try_distribution(name, distribution, d) for d in dimensions]


def points_in(simulations: list[Any], usual: Distribution = CENTERED_CUBE) -> str:
    """What a caption calls the points of these variants."""
    titles = {distribution_of(simulation, usual).title for simulation in simulations}
    return titles.pop() if len(titles) == 1 else "random points"


class ProblemChoice:
    """A simulation's `problem`, or else the problem that its `distribution` and `eta` make."""

    def __init__(self, simulation: Any) -> None:
        self._keys, eta = simulation, simulation.eta
        self.name = simulation.problem if simulation.distribution is None else None
        # It is None for a user's function that draws x and η together. Nothing is known of that.
        self.record = PROBLEMS.get(str(self.name))
        if self.name is None and isinstance(eta, float):
            self.record = replace(PROBLEMS["constant"], distribution=distribution_of(simulation))
        elif self.name is None:
            odds = own_eta(eta, simulation.keywords)
            self.record = Problem(distribution_of(simulation), odds, is_smooth=False)
        self.record = self.record and self.record.given(vars(simulation))
        self.distribution = self.record.distribution if self.record else None

    @property
    def known_as(self) -> str:
        """The name of the built-in problem whose odds it has, if there is one."""
        return str(self.name or "constant") if self.record and self.record.is_smooth else ""

    def sample(self) -> DrawSample:
        if self.record:
            return self.record.sample
        assert self.name
        return own_problem(self.name, self._keys.keywords)

    def idle(self) -> dict[str, str]:
        used = {*self._keys.keywords, *(self.record.keys if self.record else ())}
        idle = {
            "separation": "the key 'separation' belongs to the problem 'gaussians' alone.",
            "eta": "this problem has its own odds. Give 'problem' or 'eta', and not both.",
            "problem": "a problem has its own distribution. Give 'problem' or 'distribution'.",
        }
        used |= {"eta" if self.name is None else "problem"}
        return {key: message for key, message in idle.items() if key not in used}

    def check(self) -> None:
        if self.name == "constant" and not isinstance(self._keys.eta, float):
            raise ValueError("`problem: constant` needs a number as 'eta'. Leave 'problem' out.")
        if self.record and self._keys.d[0] < (smallest := self.record.smallest_d):
            raise ValueError(f"the key 'd' must be at least {smallest} for {self.name!r}.")

    def own_code(self) -> list[Any]:
        return [self.name, self._keys.distribution, self._keys.eta]

    def try_out(self) -> list[np.ndarray]:
        found, record = try_own_distribution(self._keys), self.record
        for d in self._keys.d:
            if self.name and not record:
                found += try_draws(self.name, self.sample(), d)
            elif record and not record.is_smooth:
                advice = "Return the chance of a label, and not a drawn label."
                found += try_function(self._keys.eta, record.eta, record.distribution, d, advice)
        return found


def why_no_direction(query: str, metric: str) -> str:
    if (query, metric) == ("origin", "cosine"):
        return "the metric cosine from the origin, which has no direction (use query: random)"
    return ""
