"""The classification error of K-NN on a two-class problem."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from knnexp.estimation.knn import KNN
from knnexp.grid.batch import Batch, Measured
from knnexp.grid.cost import Work
from knnexp.grid.expectations import ROUNDING, Cell, Theory, mean_of
from knnexp.grid.fields import MetricName, Trials, count, one_of
from knnexp.grid.own_code import Reference, built_in_or_own, own_problem, try_problem
from knnexp.grid.quantities import BELOW_BAYES, Level, Quantity
from knnexp.grid.synthetic import Known, NeighborStudy
from knnexp.problems import PROBLEMS, SMALLEST_D, Problem
from knnexp.sampling.draws import Draw, largest_block, split, streamed, with_gap_filled
from knnexp.sampling.growth import grow
from knnexp.theory import limits
from knnexp.theory.law import Law
from knnexp.uncertainty import error_intervals
from knnexp.uncertainty.control_variate import controlled_mean
from knnexp.uncertainty.intervals import Estimate, of_mean, of_size
from knnexp.uncertainty.moments import Moments

# From this separation on, under 1 test point in 100 is one on which the best rule errs.
FAR_APART = 5
_PROBLEM_WITH_OPTION = {"eta": "constant", "separation": "gaussians"}


@cache
def _limit_law(problem: str, k: int, **options: float) -> tuple[float, Law]:
    """The mean of the error as n → ∞, and its law over the test points."""
    eta, weights = limits.eta_nodes(problem, **options)
    errors = limits.limit_error(eta, k)
    return float(np.sum(weights * errors)), Law.of(errors, weights)


class KnnError(NeighborStudy):
    subject = "Error of K-NN classification"

    trials: Trials = Field(8, description="Independent training sets for each seed.")
    problem: Annotated[Reference, built_in_or_own("problem", PROBLEMS)] = Field(
        description="`constant`, `ramp`, `waves`, `gaussians`, `manifold`, or `FILE.py:FUNCTION`."
    )
    eta: float = Field(0.8, ge=0, le=1, description="P(y = +1), for `constant`.")
    separation: float = Field(4.0, ge=0, le=100, description="Between the means of `gaussians`.")
    metric: MetricName = "euclidean"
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
        return str(self.problem) in limits.ETA_NODES

    def mistakes_are_rare(self) -> bool:
        return self.problem == "gaussians" and self.separation >= FAR_APART

    def sampler(self) -> Problem:
        if str(self.problem) in PROBLEMS:
            return partial(PROBLEMS[str(self.problem)], **self.problem_options())
        return own_problem(self.problem)

    def try_out(self) -> None:
        for d in self.d:
            try_problem(self.problem, self.sampler(), d)

    def quantities(self) -> dict[str, Quantity]:
        bayes = Level("floor", "bayes_error_exact", "Bayes error")
        levels = (
            Level("bound", "twice_bayes_bound", "2 × Bayes: bound as n → ∞"),
            Level("limit", "limit_error_exact", "Limit as n → ∞"),
            bayes if self.has_theory() else Level("floor", "bayes_error", "Bayes error, estimated"),
        )
        training = {"train_error": Quantity("Training error", "Error", most=1)}
        return {
            "error": Quantity("Test error", "Error", most=1, levels=levels, short="K-NN"),
            **(training if self.train_error else {}),
            "distance": Quantity(
                "Distance to the K-th neighbour", shown_in=("explorer",), short="Mean"
            ),
            "bayes_error": Quantity("Bayes error", most=0.5, shown_in=()),
            "limit_error": Quantity("Error as n → ∞", most=0.5, shown_in=()),
        }

    def rows_per_trial(self) -> int:
        return self.n[-1] if self.has_theory() else sum(self.n)

    def _draws(self, batch: Batch) -> Iterator[Draw]:
        problem, sizes = self.sampler(), list(self.sizes(batch.d))
        if not self.has_theory():
            yield from (split(problem, batch, self.test_points, n) for n in sizes)
            return
        draw = streamed(problem, batch, self.test_points, sizes)
        yield with_gap_filled(draw, batch, self.separation) if self.mistakes_are_rare() else draw

    def measure(self, batch: Batch) -> Iterator[Measured]:
        for draw in self._draws(batch):
            yield from self._measure_draw(batch, draw)

    def _measure_draw(self, batch: Batch, draw: Draw) -> Iterator[Measured]:
        tests, largest_n, sizes = len(draw.queries), draw.sizes[-1], self.sizes(batch.d)
        own = draw.training_blocks(min(self.test_points, largest_n) if self.train_error else 0)
        queries = np.concatenate([draw.queries, *(x for x, _ in own)])
        endless = np.array([limits.limit_error(draw.eta, k) for k in sizes[largest_n]])
        bayes = draw.mean(limits.bayes_error(draw.eta))
        if is_sampled := self.labels == "sampled":
            test_labels = batch.rng("test labels").random(tests) < draw.eta
            dice = batch.rng("train labels").random(largest_n)

        for found in grow(batch, draw, queries, int(sizes[largest_n][-1]), self.metric):
            n, ks, rows = len(found.eta), sizes[len(found.eta)], found.rows[:tests]
            chance = found.eta
            errors = _mistake(KNN.positive_chance(chance[rows], ks, found.redone), draw.eta)
            values = {
                "integrated": self._mean_error(errors * draw.weights, endless[: len(ks)]),
                "excess": draw.mean(errors) - bayes,
                "positive": np.full(len(ks), draw.mean(draw.eta)),
                "bayes_error": np.full(len(ks), bayes),
                "limit_error": draw.mean(endless[: len(ks)]),
                "distance": found.distances[: self.test_points, ks - 1].T.copy().mean(axis=1),
            }
            if is_sampled:
                chance = (dice[:n] < found.eta).astype(float)
                vote = KNN.positive_chance(chance[rows], ks, found.redone)
                values["sampled"] = draw.mean(_mistake(vote, test_labels.astype(float)))
            if self.train_error:
                values["train_error"] = _training_error(found.rows[tests : tests + n], chance, ks)
            moments = {name: Moments.of(value[:, None]) for name, value in values.items()}
            yield Measured({"n": n, "K": ks}, moments, len(found.redone))

    def _mean_error(self, errors: np.ndarray, endless: np.ndarray) -> np.ndarray:
        """The mean over the test points, for each K; sharpened where the limit's mean is known."""
        if self.mistakes_are_rare() or not self.has_theory():
            return errors.mean(axis=1)
        name, options = str(self.problem), self.problem_options()
        known = [_limit_law(name, k, **options)[0] for k in self.K[: len(errors)]]
        return controlled_mean(errors, endless, np.array(known))

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        place, are_rare = (known["d"], known["n"], known["K"]), self.mistakes_are_rare()
        plain_points = math.inf if self.has_theory() else self.test_points
        error = error_intervals.of_error(measured, *place, plain_points, are_rare)
        if self.problem == "constant":  # Every training set has the same integrated error.
            error = of_mean(measured["integrated"])
        if self.labels == "sampled":
            # Drawn labels add a luck that a few trials can miss. The integrated error has none.
            error = of_mean(measured["sampled"]).holding(error.low, error.high)
        estimates = {"error": error}
        for name in ("bayes_error", "limit_error"):
            estimates[name] = of_size(measured[name], known[name])
            if not self.has_theory():
                # A function that returns only 0 and 1 may be returning labels, and not their odds.
                estimate = error_intervals.of_mistakes(measured[name], plain_points)
                has_odds = measured["bayes_error"].mean > 0
                estimates[name] = Estimate(*(np.where(has_odds, x, np.nan) for x in estimate))
        gap = self.separation if are_rare else 0
        estimates["distance"] = error_intervals.of_distance(measured["distance"], *place, gap)
        if self.train_error:
            # Where theory says that no point can be missed, there is nothing to allow for.
            points = np.minimum(known["n"], self.test_points)
            seen = np.where(known["train_error"] == 0, np.inf, points)
            estimates["train_error"] = error_intervals.of_mistakes(measured["train_error"], seen)
        return estimates

    def exact(self, cell: Cell) -> Theory:
        if not self.has_theory():
            return {BELOW_BAYES: lambda row: self._chance_below(row["bayes_error"], row)}
        d, n, k = cell["d"], cell["n"], cell["K"]
        eta, weights = limits.eta_nodes(str(self.problem), **self.problem_options())
        bayes = Law.of(limits.bayes_error(eta), weights)
        limit = _limit_law(str(self.problem), k, **self.problem_options())[1]
        known: Theory = {
            # Weighted test points vary less than plain ones.
            name: mean_of(law, self.test_points, not self.mistakes_are_rare())
            for name, law in (("bayes_error", bayes), ("limit_error", limit))
        }
        coins = limits.independent_test_points(d, n, k, self.test_points)
        if self.problem == "constant":
            sampled = mean_of(Law.share(limit.mean), coins, variance_is_exact=False)
            known["error"] = sampled if self.labels == "sampled" else mean_of(limit)
        if k <= 2:  # Two neighbours vote as one does.
            known["twice_bayes_bound"] = 2 * bayes.mean
            known["cover_hart_bound"] = limits.cover_hart_bound(bayes.mean)
            if self.train_error:
                known["train_error"] = mean_of(Law.share(0.0))
            if self.problem == "ramp" and self.metric == "euclidean":
                known["finite_sample_bound"] = limits.finite_sample_bound(bayes.mean, d, n)
            if self.problem == "ramp" and d == 1:
                on_a_line = Law.share(limits.ramp_one_dimension(n))
                known["error"] = mean_of(on_a_line, coins, variance_is_exact=False)
        return known | {BELOW_BAYES: partial(self._chance_below, bayes.mean)}

    def _chance_below(self, bayes: float, row: Cell) -> float:
        """No rule beats Bayes. Given the training sets, the test points are independent."""
        if math.isnan(bayes):
            return math.nan
        shortfall = bayes - row["error"] - ROUNDING
        return Law.share(bayes).chance_of_gap(shortfall, row["trials"] * self.test_points)

    def trial_cost(self, d: int) -> tuple[float, float]:
        n, k, rows = self.n[-1], self.largest_k(), self.rows_per_trial()
        queries = self.test_points * (1 + self.mistakes_are_rare())
        queries += self.train_error * min(self.test_points, n)
        drawing = 4e-9 if self.problem in ("constant", "ramp", "waves") else 1.2e-8
        per_pair = 1.2e-11 * (8 + d) * (1 if self.metric == "euclidean" else 2)
        pairs = queries * (rows if d > 6 else min(rows, 2**d * 50 * k))
        seconds = (
            rows * (1.5e-7 + drawing * d) + per_pair * pairs + 3e-7 * queries * k * len(self.n)
        )
        values = n * (3 if self.labels == "sampled" else 1) + 4 * largest_block(d, n) * (d + 1)
        if not self.has_theory():  # One call draws all the points, and may copy them once.
            values += (n + queries) * (2 * d + 4)
        return seconds, values + queries * (6 * k + 6 * len(self.K) + 3 * d)

    def work(self, step: str = "simulate_cells") -> Work:
        return replace(super().work(step), shares_search=step == "simulate_cells")


def _mistake(vote: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The chance that a vote and an independent label differ, from their chances of +1."""
    return own * (1 - vote) + (1 - own) * vote


def _training_error(rows: np.ndarray, chance: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """A training point votes on itself, so the vote is taken given each value of its label."""
    is_itself = rows == np.arange(len(rows))[:, None]
    if_positive = KNN.positive_chance(np.where(is_itself, 1.0, chance[rows]), ks)
    if_negative = KNN.positive_chance(np.where(is_itself, 0.0, chance[rows]), ks)
    own = chance[: len(rows)]
    return (own * (1 - if_positive) + (1 - own) * if_negative).mean(axis=1)
