"""What every study on the points of a `problem` has."""

from functools import partial
from itertools import chain
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from knnexp.grid.own_code import Reference, built_in_or_own, own_problem, try_problem
from knnexp.grid.synthetic import SyntheticStudy
from knnexp.problems import PROBLEMS, SMALLEST_D, Problem

_PROBLEM_WITH_OPTION = {"eta": "constant", "separation": "gaussians"}

ProblemName = Annotated[
    Reference,
    built_in_or_own("problem", PROBLEMS),
    Field(
        description="`constant`, `ramp`, `waves`, `gaussians`, `manifold`, or `FILE.py:FUNCTION`."
    ),
]


class ProblemStudy(SyntheticStudy):
    problem: ProblemName = "ramp"
    eta: float = Field(0.8, ge=0, le=1, title="η", description="P(y = +1), for `constant`.")
    separation: float = Field(4.0, ge=0, le=100, description="Between the means of `gaussians`.")

    @model_validator(mode="after")
    def _check_problem(self) -> Self:
        for option, problem in _PROBLEM_WITH_OPTION.items():
            if option in self.model_fields_set and problem not in self.values("problem"):
                raise ValueError(f"the key {option!r} belongs to the problem {problem!r} alone.")
        for problem in self.values("problem"):
            if self.d[0] < (smallest := SMALLEST_D.get(str(problem), 1)):
                raise ValueError(f"the key 'd' must be at least {smallest} for {problem!r}.")
        return self

    def idle(self) -> tuple[str, ...]:
        unused = (key for key, problem in _PROBLEM_WITH_OPTION.items() if problem != self.problem)
        return (*super().idle(), *unused)

    def problem_options(self) -> dict[str, float]:
        own = [name for name, problem in _PROBLEM_WITH_OPTION.items() if problem == self.problem]
        return {name: getattr(self, name) for name in own}

    def own_code(self) -> list[Reference]:
        return [*super().own_code(), *self.values("problem")]

    def sampler(self) -> Problem:
        if str(self.problem) in PROBLEMS:
            return partial(PROBLEMS[str(self.problem)], **self.problem_options())
        return own_problem(self.problem)

    def try_out(self) -> list[Any]:
        tried = (try_problem(self.problem, self.sampler(), d) for d in self.d)
        return [*super().try_out(), *chain(*tried)]

    def drawing_cost(self, d: int) -> float:
        """The seconds for one point."""
        coordinate = 1.3e-9 if self.problem in ("constant", "ramp", "waves") else 7.5e-9
        return d * coordinate + (2e-8 if self.problem in ("constant", "ramp") else 9e-8)
