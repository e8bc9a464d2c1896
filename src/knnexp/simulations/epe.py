"""Regression at the origin from n uniform points of [-1, 1]^d: EPE = noise² + variance + bias²."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from knnexp.errors import KnnexpError
from knnexp.problems import centered_cube
from knnexp.simulations.moments import Moments
from knnexp.simulations.one_query import SMALL_BLOCK, OneQueryStudy
from knnexp.simulations.synthetic import Batch, Estimate
from knnexp.studies.fields import Metric, one_of
from knnexp.studies.user_code import Reference, built_in_or_own, file_of, own_target
from knnexp.targets import TARGETS, Target


class Epe(OneQueryStudy):
    target: Annotated[Reference, built_in_or_own("target", TARGETS)] = Field(
        "bump", description="`bump`, `cubic`, `linear`, or `FILE.py:FUNCTION`."
    )
    noise: float = Field(0.0, ge=0, le=1e6, description="SD of the Gaussian noise on y.")
    estimator: Annotated[str, one_of("estimator", ("knn", "least_squares"))] = Field(
        "knn", description="`knn`, or `least_squares` with an intercept."
    )
    metric: Metric = Field("euclidean", description="`euclidean`, `manhattan` or `chebyshev`.")

    @model_validator(mode="after")
    def _check_estimator(self) -> Self:
        if self.estimator == "least_squares" and self.K != (1,):
            raise ValueError("least squares has no neighbours. Leave the key 'K' out.")
        return self

    def admits(self, cell: dict[str, Any]) -> bool:
        if self.estimator == "least_squares":
            return cell["n"] >= cell["d"] + 3
        return super().admits(cell)

    def reason_for_exclusion(self) -> str:
        if self.estimator == "least_squares":
            return "n < d + 3, where the EPE of least squares is not finite"
        return super().reason_for_exclusion()

    def files(self) -> list[Path]:
        return [file] if (file := file_of(self.target)) else []

    def function(self) -> Target:
        return TARGETS.get(str(self.target)) or own_target(self.target)

    def try_out(self) -> None:
        for d in self.d:
            x, f = centered_cube(np.random.default_rng(0), (5, d)), self.function()
            if not np.array_equal(f(x), f(x)):
                raise KnnexpError(f"{self.target} is random. Set the key 'noise' for that.")

    def measure(self, batch: Batch) -> Iterator[dict[str, Moments]]:
        f = self.function()
        truth = f(np.zeros((1, batch.d)))[0]
        predict = self._knn if self.estimator == "knn" else self._least_squares
        for prediction in predict(batch, f):
            error = prediction - truth
            # The noise of the test label is independent of all else, and adds its variance.
            yield {"epe": Moments.of(error * error + self.noise**2), "bias": Moments.of(error)}

    def _knn(self, batch: Batch, f: Target) -> Iterator[np.ndarray]:
        origin = np.zeros((batch.trials, batch.d))
        # Noise does not depend on x, so it can be drawn for the neighbours alone.
        shape = (self.largest_k(), batch.trials)
        noise = batch.rng("noise").normal(0, self.noise, shape) if self.noise else np.zeros(shape)
        for ks, values in self.neighbors(batch, centered_cube, origin, self.metric, f):
            y = values.T + noise[: values.shape[1]]
            yield np.cumsum(y, axis=0)[ks - 1] / ks[:, None]

    def _least_squares(self, batch: Batch, f: Target) -> Iterator[np.ndarray]:
        d, trials = batch.d, batch.trials
        block_rows = max(128, SMALL_BLOCK // (trials * d))
        # Each n starts afresh: sums carried over would round by which other n are in the grid.
        for n in self.sizes(d):
            points, noise = batch.rng("train"), batch.rng("noise")
            products = np.zeros((trials, d + 2, d + 2))
            for start in range(0, n, block_rows):
                x = centered_cube(points, (min(block_rows, n - start), trials, d))
                y = f(x.reshape(-1, d)).reshape(-1, trials, 1)
                y = y + self.noise * noise.standard_normal(y.shape)
                rows = np.concatenate([np.ones_like(y), x, y], axis=2).swapaxes(0, 1)
                products += rows.mT @ rows
                batch.advance(len(x) * trials)
            coefficients = np.linalg.solve(products[:, :-1, :-1], products[:, :-1, -1:])
            yield coefficients[None, :, 0, 0]  # At the origin, the intercept.

    def rows_per_trial(self) -> int:
        return self.n[-1] if self.estimator == "knn" else sum(self.n)

    def estimates(self, measured: dict[str, Moments]) -> dict[str, Estimate]:
        bias = measured["bias"]
        # The variance of the square of a normal mean.
        bias2_se = bias.mean_se * np.sqrt(4 * bias.mean**2 + 2 * bias.mean_se**2)
        plain = super().estimates(measured)
        return {
            "epe": plain["epe"],
            "variance": (bias.variance, bias.variance_se),
            "bias2": (bias.mean**2, bias2_se),
            "bias": plain["bias"],
        }
