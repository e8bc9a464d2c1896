"""Regression at the origin from n uniform points of [-1, 1]^d: EPE = noise² + variance + bias²."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from knnexp.problems import centered_cube
from knnexp.simulations.intervals import UNSEEN, Estimate, of_mean, of_size, of_square, of_variance
from knnexp.simulations.moments import Moments
from knnexp.simulations.one_query import LARGE_BLOCK, SMALL_BLOCK, OneQueryStudy
from knnexp.simulations.spot_check import require_same
from knnexp.simulations.synthetic import Batch, Known
from knnexp.studies.fields import Metric, one_of
from knnexp.studies.user_code import Reference, built_in_or_own, own_target, try_target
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

    def own_code(self) -> Reference:
        return self.target

    def function(self) -> Target:
        return TARGETS.get(str(self.target)) or own_target(self.target)

    def try_out(self) -> None:
        for d in self.d:
            try_target(self.target, self.function(), d)

    def measure(self, batch: Batch) -> Iterator[dict[str, Moments]]:
        f = self.function()
        truth = f(np.zeros((1, batch.d)))[0]
        predict = self._knn if self.estimator == "knn" else self._least_squares
        for prediction, redone in predict(batch, f):
            error = prediction - truth
            # The noise of the test label is independent of all else, and adds its variance.
            squares = error * error + self.noise**2
            yield {"epe": Moments.of(squares), "bias": Moments.of(error), "redone": redone}

    def _knn(self, batch: Batch, f: Target) -> Iterator[tuple[np.ndarray, Moments]]:
        origin = np.zeros((batch.trials, batch.d))
        # Noise does not depend on x, so it can be drawn for the neighbours alone.
        shape = (self.largest_k(), batch.trials)
        noise = batch.rng("noise").normal(0, self.noise, shape) if self.noise else np.zeros(shape)
        for ks, values, redone in self.neighbors(batch, centered_cube, origin, self.metric, f):
            y = values.T + noise[: values.shape[1]]
            predictions = np.cumsum(y, axis=0)[ks - 1] / ks[:, None]
            if redone:
                plain = [y[:k, :redone].mean(axis=0) for k in ks]
                require_same("a prediction", predictions[:, :redone], plain, 1e-9 * abs(y).max())
            yield predictions, batch.tally(redone, len(ks))

    def _least_squares(self, batch: Batch, f: Target) -> Iterator[tuple[np.ndarray, Moments]]:
        d, trials = batch.d, batch.trials
        block_rows = max(128, SMALL_BLOCK // (trials * d))
        # Each n starts afresh: sums carried over would round by which other n are in the grid.
        for n in self.sizes(d):
            points, noise = batch.rng("train"), batch.rng("noise")
            products = np.zeros((trials, d + 2, d + 2))
            # The plain fit needs a whole training set at once.
            redone, first_set = batch.index == 0 and n * d <= LARGE_BLOCK, []
            for start in range(0, n, block_rows):
                x = centered_cube(points, (min(block_rows, n - start), trials, d))
                y = f(x.reshape(-1, d)).reshape(-1, trials, 1)
                y = y + self.noise * noise.standard_normal(y.shape)
                rows = np.concatenate([np.ones_like(y), x, y], axis=2).swapaxes(0, 1)
                products += rows.mT @ rows
                if redone:
                    first_set.append(rows[0].copy())
                batch.advance(len(x) * trials)
            # At the origin the prediction is the intercept.
            intercepts = np.linalg.solve(products[:, :-1, :-1], products[:, :-1, -1:])[:, 0, 0]
            if redone:
                design, y = np.hsplit(np.concatenate(first_set), [-1])
                plain = np.linalg.lstsq(design, y)[0][0]
                require_same("a prediction", intercepts[:1], plain, 1e-5 * abs(y).max())
            yield intercepts[None], batch.tally(redone, 1)

    def rows_per_trial(self) -> int:
        return self.n[-1] if self.estimator == "knn" else sum(self.n)

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        errors, noise2 = measured["bias"], self.noise**2
        # Without theory, allow for what the trials may all have missed: a neighbour so near that it
        # takes its share of the bias away. Within four SDs they would have seen the like.
        step = np.maximum(abs(errors.mean) / known["K"] - 4 * np.sqrt(errors.variance), 0)
        step *= np.isnan(known["bias"]) & (self.estimator == "knn")
        chance = UNSEEN / errors.trials
        bias = of_mean(errors, known["bias"])
        bias = bias.allowing(chance * step * (errors.mean > 0), chance * step * (errors.mean < 0))
        epe = of_size(measured["epe"], known["epe"], noise2)
        return {
            "epe": epe.allowing(chance * 2 * step * abs(errors.mean), 0).within(noise2, np.inf),
            "variance": of_variance(errors, known["variance"]).allowing(0, chance * step**2),
            "bias2": of_square(bias),
            "bias": bias,
        }
