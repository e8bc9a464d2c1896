"""Regression at the origin from n uniform points of [-1, 1]^d: EPE = noise² + variance + bias²."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from knnexp.estimation import ESTIMATORS
from knnexp.estimation.estimator import Estimator
from knnexp.grid.batch import Batch, Measured
from knnexp.grid.expectations import Cell, Expectation, Theory
from knnexp.grid.fields import MetricName, one_of
from knnexp.grid.own_code import Reference, built_in_or_own, own_target, try_target
from knnexp.grid.quantities import Level, Quantity
from knnexp.grid.synthetic import Known
from knnexp.sampling.one_query import OneQueryStudy
from knnexp.sampling.regression import RegressionSets
from knnexp.targets import TARGETS, Target
from knnexp.uncertainty.intervals import UNSEEN, Estimate, of_mean, of_size, of_square, of_variance
from knnexp.uncertainty.moments import Moments

_SKEW_OF_SQUARES = 6


class Epe(OneQueryStudy):
    subject = "Expected prediction error (EPE) at the origin, from n uniform points of [−1, 1]ᵈ"
    merge_seconds = 3e-7

    target: Annotated[Reference, built_in_or_own("target", TARGETS)] = Field(
        "bump", description="`bump`, `cubic`, `linear`, or `FILE.py:FUNCTION`."
    )
    noise: float = Field(0.0, ge=0, le=1e6, description="SD of the Gaussian noise on y.")
    estimator: Annotated[str, one_of("estimator", ESTIMATORS)] = Field(
        "knn", description="`knn`, or `least_squares` with an intercept."
    )
    metric: MetricName = "euclidean"

    @property
    def rule(self) -> Estimator:
        return ESTIMATORS[self.estimator]

    @model_validator(mode="after")
    def _check_estimator(self) -> Self:
        if not self.rule.has_neighbors and self.K != (1,):
            name = self.estimator.replace("_", " ")
            raise ValueError(f"{name} has no neighbours. Leave the key 'K' out.")
        return self

    def admits(self, cell: dict[str, Any]) -> bool:
        return self.rule.admits(cell["d"], cell["n"], cell["K"])

    def exclusion(self) -> str:
        return self.rule.exclusion

    def idle_keys(self) -> tuple[str, ...]:
        return () if self.rule.has_neighbors else ("K", "metric")

    def own_code(self) -> Reference:
        return self.target

    def function(self) -> Target:
        return TARGETS.get(str(self.target)) or own_target(self.target)

    def try_out(self) -> None:
        for d in self.d:
            try_target(self.target, self.function(), d)

    def quantities(self) -> dict[str, Quantity]:
        unit = "Squared error at the origin"
        levels = (Level("floor", "noise2", "Noise²"),) if self.noise else ()
        return {
            "epe": Quantity("EPE at the origin", unit, self.noise**2, levels=levels, short="EPE"),
            "bias2": Quantity("Bias² at the origin", unit, can_vanish=True, short="Bias²"),
            "variance": Quantity("Variance at the origin", unit, short="Variance"),
            "bias": Quantity("Bias at the origin", least=-math.inf, shown_in=()),
        }

    def measure(self, batch: Batch) -> Iterator[Measured]:
        f = self.function()
        truth = f(np.zeros((1, batch.d)))[0]
        sets = RegressionSets(self, batch, f, self.noise, self.metric)
        for n, ks, predictions, redone in self.rule.at_origin(sets):
            error = predictions - truth
            # The noise of the test label is independent of all else, and adds its variance.
            moments = {"epe": Moments.of(error * error + self.noise**2), "bias": Moments.of(error)}
            yield Measured({"n": n, "K": ks}, moments, redone)

    def rows_per_trial(self) -> int:
        return self.n[-1] if self.rule.has_neighbors else sum(self.n)

    def trial_cost(self, d: int) -> tuple[float, float]:
        seconds, values = super().trial_cost(d)
        if not self.rule.has_neighbors:  # Its blocks have at least 128 rows of each trial.
            values = max(values, 6 * 128 * self.batch_size(d) * d)
        fits = [self.rule.fit_cost(d, n) for n in self.n]
        return seconds + sum(fit[0] for fit in fits), values + self.batch_size(d) * fits[-1][1]

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        errors, noise2 = measured["bias"], self.noise**2
        # Without theory, allow for what the trials may all have missed: a neighbour so near that it
        # takes its share of the bias away. Within four SDs they would have seen the like.
        step = np.maximum(abs(errors.mean) / known["K"] - 4 * np.sqrt(errors.variance), 0)
        step *= np.isnan(known["bias"]) & self.rule.has_neighbors
        chance = UNSEEN / errors.trials
        bias = of_mean(errors, known["bias"])
        bias = bias.allowing(chance * step * (errors.mean > 0), chance * step * (errors.mean < 0))
        # The squares grow with a power of the neighbours' distance, which has a long tail itself.
        skew = _SKEW_OF_SQUARES * self.rule.has_neighbors
        epe = of_size(measured["epe"], known["epe"], noise2, skew)
        return {
            "epe": epe.allowing(chance * 2 * step * abs(errors.mean), 0),
            "variance": of_variance(errors, known["variance"], skew).allowing(0, chance * step**2),
            "bias2": of_square(bias),
            "bias": bias,
        }

    def exact(self, cell: Cell) -> Theory:
        from knnexp.theory.prediction import IN_BALL, knn_prediction

        noise2 = self.noise**2
        is_euclidean = self.metric == "euclidean" or cell["d"] == 1
        if self.estimator != "knn" or not is_euclidean or self.target not in IN_BALL:
            return {"noise2": noise2}

        exact = knn_prediction(str(self.target), cell["d"], cell["n"], cell["K"], self.noise)
        bias, square = exact.bias, exact.squared_error
        variance = exact.law.variance

        # The sample's variance and bias² are not means of trials, but these two are tied to them.
        def variance_gap(row: Cell) -> float:
            return row["variance"] + (row["bias"] - bias) ** 2 - variance

        def bias_size_gap(row: Cell) -> float:
            return math.sqrt(row["bias2"]) - abs(bias)

        return {
            "epe": Expectation(square.mean + noise2, square),
            "variance": Expectation(variance, exact.squared_deviation, gap=variance_gap),
            "bias2": Expectation(bias**2, exact.law, gap=bias_size_gap),
            "bias": Expectation(bias, exact.law),
            "noise2": noise2,
        }
