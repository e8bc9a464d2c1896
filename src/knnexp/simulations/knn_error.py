"""The classification error of K-NN on a two-class problem."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from knnexp.problems import PROBLEMS, SMALLEST_D, Problem
from knnexp.simulations.draws import Draw, split, streamed, with_gap_filled
from knnexp.simulations.error_intervals import (
    least_skew,
    of_mistakes,
    skew_by_excess,
    with_starved_classes,
)
from knnexp.simulations.intervals import Estimate, of_mean, of_size
from knnexp.simulations.moments import Moments
from knnexp.simulations.spot_check import FEWEST_POINTS, plain_errors, require_same
from knnexp.simulations.synthetic import Batch, Known, NeighborStudy
from knnexp.simulations.variance_reduction import controlled_mean
from knnexp.studies.fields import Metric, Trials, count, one_of
from knnexp.studies.user_code import Reference, built_in_or_own, own_problem, try_problem
from knnexp.theory.limits import bayes_error, eta_nodes, limit_error

# From this separation on, under 1 test point in 100 is one on which the best rule errs.
FAR_APART = 5
# The error then grows exponentially with a shift of the boundary.
_SKEW_OF_RARE = 4
# A few far test points weigh on a mean distance.
_SKEW_OF_DISTANCE = 0.7
_PROBLEM_WITH_OPTION = {"eta": "constant", "separation": "gaussians"}


@cache
def _mean_limit(problem: str, k: int, **options: float) -> float | None:
    nodes = eta_nodes(problem, **options)
    return None if nodes is None else float(np.sum(nodes[1] * limit_error(nodes[0], k)))


class KnnError(NeighborStudy):
    trials: Trials = Field(8, description="Independent training sets for each seed.")
    problem: Annotated[Reference, built_in_or_own("problem", PROBLEMS)] = Field(
        description="`constant`, `ramp`, `waves`, `gaussians`, `manifold`, or `FILE.py:FUNCTION`."
    )
    eta: float = Field(0.8, ge=0, le=1, description="P(y = +1), for `constant`.")
    separation: float = Field(4.0, ge=0, le=100, description="Between the means of `gaussians`.")
    metric: Metric = Field("euclidean", description="`euclidean`, `manhattan` or `chebyshev`.")
    test_points: Annotated[int, count(10**7)] = Field(
        2000, description="Fresh test points for each training set."
    )
    labels: Annotated[str, one_of("kind of labels", ("integrated", "sampled"))] = Field(
        "integrated", description="`integrated` averages over the labels; `sampled` draws them."
    )
    train_error: bool = Field(
        False, description="Also measure the error on the first `test_points` training points."
    )

    @model_validator(mode="after")
    def _check_problem(self) -> Self:
        for option, problem in _PROBLEM_WITH_OPTION.items():
            if option in self.model_fields_set and self.problem != problem:
                raise ValueError(f"the key {option!r} belongs to the problem {problem!r} alone.")
        if self.d[0] < (smallest := SMALLEST_D.get(str(self.problem), 1)):
            raise ValueError(f"the key 'd' must be at least {smallest} for {self.problem!r}.")
        return self

    def problem_options(self) -> dict[str, float]:
        own = [name for name, problem in _PROBLEM_WITH_OPTION.items() if problem == self.problem]
        return {name: getattr(self, name) for name in own}

    def settings(self) -> dict[str, Any]:
        shared = {k: v for k, v in super().settings().items() if k not in _PROBLEM_WITH_OPTION}
        return shared | self.problem_options()

    def own_code(self) -> Reference:
        return self.problem

    def has_theory(self) -> bool:
        """Of any other problem nothing is known, not even that its rows are independent."""
        return eta_nodes(str(self.problem), **self.problem_options()) is not None

    def mistakes_are_rare(self) -> bool:
        return self.problem == "gaussians" and self.separation >= FAR_APART

    def sampler(self) -> Problem:
        if str(self.problem) in PROBLEMS:
            return partial(PROBLEMS[str(self.problem)], **self.problem_options())
        return own_problem(self.problem)

    def try_out(self) -> None:
        for d in self.d:
            try_problem(self.problem, self.sampler(), d)

    def batch_size(self, d: int) -> int:
        return 1  # A trial is already vectorised over its test points.

    def rows_per_trial(self) -> int:
        return self.n[-1] if self.has_theory() else sum(self.n)

    def _draws(self, batch: Batch) -> Iterator[Draw]:
        problem, sizes = self.sampler(), list(self.sizes(batch.d))
        if not self.has_theory():
            yield from (split(problem, batch, self.test_points, n) for n in sizes)
            return
        draw = streamed(problem, batch, self.test_points, sizes)
        yield with_gap_filled(draw, batch, self.separation) if self.mistakes_are_rare() else draw

    def measure(self, batch: Batch) -> Iterator[dict[str, Moments]]:
        for draw in self._draws(batch):
            for values in self._measure_draw(batch, draw):
                yield {name: Moments.of(value[:, None]) for name, value in values.items()}

    def _measure_draw(self, batch: Batch, draw: Draw) -> Iterator[dict[str, np.ndarray]]:
        from knnexp.simulations.growth import grow  # Only a job that simulates pays for numba.

        tests, largest_n, sizes = len(draw.queries), draw.sizes[-1], self.sizes(batch.d)
        own = draw.training_blocks(min(self.test_points, largest_n) if self.train_error else 0)
        queries = np.concatenate([draw.queries, *(x for x, _ in own)])
        limits = np.array([limit_error(draw.eta, k) for k in sizes[largest_n]])
        if is_sampled := self.labels == "sampled":
            test_labels = batch.rng("test labels").random(tests) < draw.eta
            dice = batch.rng("train labels").random(largest_n)

        for found in grow(batch, draw, queries, int(sizes[largest_n][-1]), self.metric):
            n, ks, rows = len(found.eta), sizes[len(found.eta)], found.rows[:tests]
            chance, errors = found.eta, _errors(found.eta[rows], draw.eta, ks, found.redone)
            bayes = (bayes_error(draw.eta) * draw.weights).mean()
            values = {
                "integrated": self._mean_error(errors * draw.weights, limits[: len(ks)]),
                "excess": (errors * draw.weights).mean(axis=1) - bayes,
                "positive": np.full(len(ks), (draw.eta * draw.weights).mean()),
                "bayes_error": np.full(len(ks), bayes),
                "limit_error": (limits[: len(ks)] * draw.weights).mean(axis=1),
                "distance": found.distances[: self.test_points, ks - 1].T.copy().mean(axis=1),
                "redone": np.full(len(ks), len(found.redone)),
            }
            if is_sampled:
                chance = (dice[:n] < found.eta).astype(float)
                errors = _errors(chance[rows], test_labels.astype(float), ks, found.redone)
                values["sampled"] = (errors * draw.weights).mean(axis=1)
            if self.train_error:
                values["train_error"] = _training_error(found.rows[tests : tests + n], chance, ks)
            yield values

    def _mean_error(self, errors: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """The mean over the test points, for each K; sharpened where the limit's mean is known."""
        if self.mistakes_are_rare() or not self.has_theory():
            return errors.mean(axis=1)
        name, options = str(self.problem), self.problem_options()
        known = [_mean_limit(name, k, **options) for k in self.K[: len(errors)]]
        return controlled_mean(errors, limits, np.array(known))

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        bayes, points = measured["bayes_error"], self.test_points
        estimates = {"error": self._error(measured, known).within(0, 1)}
        for name in ("bayes_error", "limit_error"):
            estimate = of_size(measured[name], known[name])
            if not self.has_theory():
                # A function that returns only 0 and 1 may be returning labels, and not their odds.
                estimate = of_mistakes(measured[name], points)
                estimate = Estimate(*(np.where(bayes.mean > 0, x, np.nan) for x in estimate))
            estimates[name] = estimate.within(0, 0.5)
        skew = np.maximum(least_skew(known["d"], known["n"], known["K"]), _SKEW_OF_DISTANCE)
        distance = of_mean(measured["distance"], least_skew=skew)
        if self.mistakes_are_rare():  # A class of under K points must look across the gap.
            steps = [(np.array(0.5), np.array(self.separation / 4))] * 2
            distance = with_starved_classes(distance, bayes.trials, known["n"], known["K"], steps)
        estimates["distance"] = distance.within(0, np.inf)
        if self.train_error:
            # Where theory says that no point can be missed, there is nothing to allow for.
            seen = np.where(known["train_error"] == 0, np.inf, np.minimum(known["n"], points))
            estimates["train_error"] = of_mistakes(measured["train_error"], seen).within(0, 1)
        return estimates

    def _error(self, measured: dict[str, Moments], known: Known) -> Estimate:
        error, n = measured["integrated"], known["n"]
        least = _SKEW_OF_RARE if self.mistakes_are_rare() else least_skew(known["d"], n, known["K"])
        skew = np.maximum(skew_by_excess(error, measured["excess"]), least)
        if self.problem == "constant":  # Every training set has the same integrated error.
            estimate = of_mean(error)
        else:
            plain = not self.has_theory()
            estimate = of_mistakes(error, self.test_points if plain else np.inf, skew)
            positive, bayes = measured["positive"].mean, measured["bayes_error"].mean
            # A class that cannot win a vote is lost whole. Noisy labels blunt that step.
            steps = [(p, (p - bayes) * (1 - 2 * bayes)) for p in (positive, 1 - positive)]
            estimate = with_starved_classes(estimate, error.trials, n, (known["K"] + 1) // 2, steps)
        if self.labels == "integrated":
            return estimate
        # Drawn labels add a luck that a few trials can miss. The integrated error has none of it.
        return of_mean(measured["sampled"]).holding(estimate.low, estimate.high)


def _errors(coins: np.ndarray, own: np.ndarray, ks: np.ndarray, redo: np.ndarray) -> np.ndarray:
    """The chance of a mistake for each K and test point, from each label's chance of being +1."""
    from knnexp.simulations.majority import positive_vote_chance

    vote = positive_vote_chance(coins, ks)
    errors = own * (1 - vote) + (1 - own) * vote
    if len(redo):
        # Most votes may be unanimous, and would hide a miscount. So redo the closest ones too.
        redo = np.append(redo, np.argsort(abs(coins.mean(axis=1) - 0.5))[:FEWEST_POINTS])
        plain = plain_errors(coins[redo], own[redo], ks)
        require_same("the chance that a vote errs", errors[:, redo], plain, 1e-8)
    return errors


def _training_error(rows: np.ndarray, chance: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """A training point votes on itself, so the vote is taken given each value of its label."""
    from knnexp.simulations.majority import positive_vote_chance

    is_itself = rows == np.arange(len(rows))[:, None]
    if_positive = positive_vote_chance(np.where(is_itself, 1.0, chance[rows]), ks)
    if_negative = positive_vote_chance(np.where(is_itself, 0.0, chance[rows]), ks)
    own = chance[: len(rows)]
    return (own * (1 - if_positive) + (1 - own) * if_negative).mean(axis=1)
