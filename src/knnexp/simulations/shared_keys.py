"""The keys that several simulations have: the `problem` with its own keys, and the `query`."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from knnexp.problems import PROBLEMS, DrawSample, Problem
from knnexp.study.keys import one_of
from knnexp.study.own_code import Reference, built_in_or_own, own_problem, try_problem

ProblemName = Annotated[
    Reference,
    built_in_or_own("problem", PROBLEMS),
    Field(description=f"{', '.join(f'`{name}`' for name in PROBLEMS)}, or `FILE.py:FUNCTION`."),
]
Eta = Annotated[float, Field(0.8, ge=0, le=1, title="η", description="P(y = +1), for `constant`.")]
Separation = Annotated[
    float, Field(4.0, ge=0, le=100, description="Between the means of `gaussians`.")
]
Query = Annotated[str, one_of("query", ("origin", "random"))]


class ProblemChoice:
    """A simulation's `problem`, with the values of the keys that it takes."""

    def __init__(self, keys: dict[str, Any]) -> None:
        self.name, self._dimensions = keys["problem"], keys["d"]
        # A user's function draws points and odds together, and nothing else is known of it.
        found = PROBLEMS.get(str(self.name))
        self.record: Problem | None = found.given(keys) if found else None
        self.distribution = found.distribution if found else None

    def sample(self) -> DrawSample:
        return self.record.sample if self.record else own_problem(self.name)

    def idle(self) -> dict[str, str]:
        return {
            key: f"the key {key!r} belongs to the problem {name!r} alone."
            for name, problem in PROBLEMS.items()
            for key in problem.keys
            if not (self.record and key in self.record.keys)
        }

    def check(self) -> None:
        if self.record and self._dimensions[0] < (smallest := self.record.smallest_d):
            raise ValueError(f"the key 'd' must be at least {smallest} for {self.name!r}.")

    def try_out(self) -> list[np.ndarray]:
        return [x for d in self._dimensions for x in try_problem(self.name, self.sample(), d)]


def why_no_direction(query: str, metric: str) -> str:
    if (query, metric) == ("origin", "cosine"):
        return "the metric cosine from the origin, which has no direction (use query: random)"
    return ""
