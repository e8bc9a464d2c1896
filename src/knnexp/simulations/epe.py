"""Regression from n uniform points of [-1, 1]^d: EPE = noise² + variance + bias²."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from knnexp.estimation.fitter import Fitter, Predictions
from knnexp.estimation.knn import Knn
from knnexp.grid.batch import Batch, Measured
from knnexp.grid.comparing import Contender
from knnexp.grid.expectations import Cell, Theory
from knnexp.grid.fields import count, one_of
from knnexp.grid.own_code import Reference, built_in_or_own, own_target, try_target
from knnexp.grid.quantities import Level, Quantity
from knnexp.grid.synthetic import Known
from knnexp.problems import centered_cube
from knnexp.sampling.draws import largest_block, rows_drawn
from knnexp.sampling.growth import search_cost
from knnexp.sampling.jumps import Jumps
from knnexp.sampling.local.effort import Effort
from knnexp.sampling.one_query import Nearest, QueriedStudy
from knnexp.sampling.regression import HELD_VALUES, SetAndPoints, SetsAtOrigin, blur_of
from knnexp.sampling.sampled_study import FULL, ComparingSamples
from knnexp.search.spot_check import redo_seconds
from knnexp.targets import CHANGES, SMALLEST_D, TARGETS, Target
from knnexp.uncertainty import decomposition
from knnexp.uncertainty.intervals import Estimate
from knnexp.uncertainty.moments import Moments

# An estimator's predictions from the training sets of size n, for its values of K.
Predicted = tuple[Contender, int, np.ndarray, Predictions]

_NO_K = np.array([1])
_WHERE = {("origin",): " at the origin", ("random",): " over the cube"}


def _averages(voters: list[Contender], found: Nearest) -> np.ndarray:
    """(voters, 2, K, queries): each one's predictions, and what noise adds to their variance."""
    each = (
        v.rule.among(found.distances).averages(found.values, found.ks, found.redo) for v in voters
    )
    return np.array([np.broadcast_arrays(one.values, one.noise_gain) for one in each])


class Epe(ComparingSamples, QueriedStudy):
    merge_seconds = 2e-8
    estimator_kind = "regressor"

    target: Annotated[Reference, built_in_or_own("target", TARGETS)] = Field(
        "bump", description="`bump`, `cubic`, `linear`, `friedman1`, or `FILE.py:FUNCTION`."
    )
    noise: float = Field(0.0, ge=0, le=1e6, description="SD of the Gaussian noise on y.")
    query: Annotated[str, one_of("query", ("origin", "random"))] = Field(
        "origin", description="Predict at the `origin`, or average over `random` points."
    )
    test_points: Annotated[int, count(10**7)] = Field(
        500, description="Fresh `random` points for each pair of training sets."
    )

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        for target in self.values("target"):
            if self.d[0] < (smallest := SMALLEST_D.get(str(target), 1)):
                raise ValueError(f"the key 'd' must be at least {smallest} for {target!r}.")
        if "test_points" in self.model_fields_set and "random" not in self.values("query"):
            raise ValueError("the key 'test_points' belongs to `query: random` alone.")
        return self

    @property
    def _where(self) -> str:
        return _WHERE.get(tuple(self.values("query")), "")

    @property
    def subject(self) -> str:  # type: ignore[override]
        return f"Expected prediction error (EPE){self._where}, from n uniform points of [−1, 1]ᵈ"

    @property
    def trial_noun(self) -> str:  # type: ignore[override]
        has_own_sets = "random" in self.values("query") and self.has_local_cells()
        return "trial" if has_own_sets else "training set"

    def idle(self) -> tuple[str, ...]:
        return (*super().idle(), *(("test_points",) if self.query == "origin" else ()))

    def admits(self, cell: dict[str, Any]) -> bool:
        if isinstance(rule := self.estimator.rule(), Fitter):
            return rule.has_finite_epe(cell["d"], cell["n"])
        return super().admits(cell)

    def exclusion(self) -> str:
        if not self.has_neighbors():
            return "n < d + 3, where the EPE of least squares is not finite"
        return super().exclusion()

    def own_code(self) -> list[Reference]:
        return [*super().own_code(), *self.values("target")]

    def function(self) -> Target:
        return TARGETS.get(str(self.target)) or own_target(self.target)

    def try_out(self) -> list[Any]:
        tried = (try_target(self.target, self.function(), d) for d in self.d)
        return [*super().try_out(), *(values for at_d in tried for values in at_d)]

    def quantities(self) -> dict[str, Quantity]:
        where, noises = self._where, self.values("noise")
        unit = f"Squared error{where}"
        levels = (Level("floor", "noise2", "Noise²"),) if max(noises) else ()
        parts = {
            "epe": Quantity(f"EPE{where}", unit, min(noises) ** 2, levels=levels, short="EPE"),
            "bias2": Quantity(
                f"Bias²{where}", unit, can_vanish=True, short="Bias²", may_stray=True
            ),
            "variance": Quantity(f"Variance{where}", unit, short="Variance"),
            "bias": Quantity(f"Bias{where}", least=-math.inf, shown_in=()),
        }
        return self.with_difference(parts, "EPE")

    def batch_size(self, d: int) -> int:
        return super().batch_size(d) if self.query == "origin" else 2

    def batch_starts(self, d: int) -> range:
        """A set that has no partner at its test points joins the last pair."""
        last = self.trials - (self.query == "random" and self.trials > 1)
        return range(0, last, self.batch_size(d))

    def measure(self, batch: Batch) -> Iterator[Measured]:
        f, noise2 = self.function(), self.noise**2
        at_origin, jumps = self.query == "origin", Jumps(f, batch)
        for one, n, ks, found in (self._at_origin if at_origin else self._over_cube)(batch, f):
            split = decomposition.at_one_point if at_origin else decomposition.at_shared_points
            parts = split(
                found.values, noise2 * np.broadcast_to(found.noise_gain, found.values.shape)
            )
            # The noise of the test label is independent of all else, and adds its variance.
            parts["epe"] += noise2
            moments = {name: Moments.of(values) for name, values in parts.items()}
            if f not in CHANGES:  # The built-in targets keep their digits, and do not jump.
                blur = np.full_like(parts["epe"], blur_of(f, batch, at_origin))
                moments |= {"blur": Moments.of(blur)} | self._of_jumps(jumps, one, n, ks, found)
            paired = parts["epe"] if one.is_compared else None
            yield Measured({"n": n, "K": ks}, moments, found.redone, one.at, paired)

    def _of_jumps(
        self, jumps: Jumps, one: Contender, n: int, ks: np.ndarray, found: Predictions
    ) -> dict[str, Moments]:
        """Only the first batch of a seed looks for them. The others count as no trials."""
        if jumps.batch.index:
            return dict.fromkeys(decomposition.JUMPS, Moments.of_none(len(ks)))
        gains = np.broadcast_to(found.noise_gain, np.atleast_2d(found.values).shape)
        # An estimator that does not tell its weights may put them all on one point.
        gain = [np.ravel(own).mean() or 1.0 for own in np.moveaxis(gains, -2, 0)]
        if self.query == "origin":
            sizes = jumps.near_origin(n, ks)
        else:
            sizes = jumps.over_cube(n, ks, one.study.has_neighbors() and self.metric != "cosine")
        moments = map(Moments.of_one, (*sizes, np.array(gain)))
        return dict(zip(decomposition.JUMPS, moments, strict=True))

    def _each_alone(
        self, batch: Batch, f: Target, queries: np.ndarray, truth: float = 0
    ) -> Iterator[Predicted]:
        """By the neighbours, where each query has a training set of its own."""
        if not (voters := self.contenders()[0]):
            return
        summaries = voters[0].study.summaries(batch, queries, partial(_averages, voters), f)
        for n, ks, averages, redone in summaries:
            for one, (means, gains) in zip(voters, averages, strict=True):
                yield one, n, ks, Predictions(means - truth, gains, redone)

    def _at_origin(self, batch: Batch, f: Target) -> Iterator[Predicted]:
        """With errors (K, trials) in place of the values."""
        origins = np.zeros((batch.trials, batch.d))
        truth = 0 if self.is_local else f(origins[:1])[0]
        yield from self._each_alone(batch, f, origins, truth)
        for one in self.contenders()[1]:
            # Each n starts afresh: sums carried over would round by which other n are in the grid.
            for n in one.study.sizes(batch.d):
                sets = SetsAtOrigin(batch, f, n, 0 if one.rule.is_linear else self.noise)
                with one.blamed({**batch.at, "n": n}):
                    found = one.rule.at_origin(sets)
                batch.advance(n * batch.trials)
                yield one, n, _NO_K, found.less(np.array([[truth]]))

    def _over_cube(self, batch: Batch, f: Target) -> Iterator[Predicted]:
        """With errors (trials, K, test points) in place of the values."""
        if self.is_local:
            points = centered_cube(batch.rng("test"), (self.test_points, batch.d))
            for one, n, ks, tiled in self._each_alone(batch, f, np.tile(points, (batch.trials, 1))):
                errors, gains = (np.array(np.hsplit(x, batch.trials)) for x in tiled[:2])
                yield one, n, ks, Predictions(errors, gains, tiled.redone)
            return
        by_set = [[*self._of_one_set(batch, trial, f)] for trial in range(batch.trials)]
        for same_cell in zip(*by_set, strict=True):
            (one, n, ks, first), found = same_cell[0], [predicted[3] for predicted in same_cell]
            errors = np.array([np.atleast_2d(own.values) for own in found])
            gains = np.array([np.broadcast_to(own.noise_gain, errors[0].shape) for own in found])
            yield one, n, ks, Predictions(errors, gains, first.redone)

    def _of_one_set(self, batch: Batch, trial: int, f: Target) -> Iterator[Predicted]:
        voters, fitters = self.contenders()
        own = SetAndPoints.drawn(batch, trial, f, self.noise, self.test_points, self.n[-1])
        if sizes := voters and voters[0].study.sizes(batch.d):
            yield from own.by_neighbors(voters, sizes, self.metric)
        for one in fitters:
            for n in one.study.sizes(batch.d):
                with one.blamed({**batch.at, "n": n}):
                    found = own.by_fit(one, n)
                batch.advance(n)
                yield one, n, _NO_K, found

    def local_effort(self, d: int) -> Effort:
        effort, points = super().local_effort(d), self.test_points
        if self.query == "origin":
            return effort
        return replace(effort, queries=points, together=2 * points)

    def full_seconds(self, d: int, n: int, k: int) -> float:
        if self.query == "origin":
            return super().full_seconds(d, n, k)
        search = search_cost(d, [n], k, self.test_points, self.metric)
        return rows_drawn(d, n) * (6e-8 + 3e-9 * d) + search + 2 * redo_seconds(d, n) / self.trials

    def full_rows(self) -> int:
        voters, fitters = self.contenders()
        return self.n[-1] * bool(voters) + sum(self.n) * len(fitters)

    def full_cost(self, d: int) -> tuple[float, float]:
        n, batch, fits = self.n[-1], self.batch_size(d), [self.fit_cost(d, n) for n in self.n]
        seconds, values = super().full_cost(d)
        if self.query == "random":
            k, points = self.largest_k() * self.has_neighbors(), self.test_points
            seconds = (
                1e-3
                + 1e-8 * self.full_rows() * (d + 3)
                + search_cost(d, self.n, k, points, self.metric)
            )
            values = n + 4 * largest_block(d, n) * (d + 1) + points * (8 * k + 3 * d)
            values += 8 * points * self.size() / len(self.d) / len(self.seed)
        if self.contenders()[1]:
            # Blocks have at least 128 rows of each trial. Only least squares at the origin streams.
            is_whole = self.query == "random" or self.needs_processes()
            whole = 3 * max(min(HELD_VALUES, batch * n * (d + 1)), n * (d + 1)) + fits[-1][1]
            values = max(values, 6 * 128 * batch * d) + (whole if is_whole else 3 * batch * d**2)
        return seconds + sum(fit[0] for fit in fits), values

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        if self.query == "random":
            parts = decomposition.of_shared_points(measured, self.noise**2)
        else:
            parts = decomposition.of_one_point(measured, known, self.noise**2, self.has_neighbors())
        if "blur" not in measured:
            return parts
        parts = decomposition.with_unmet(parts, self._unmet(measured), self.query == "origin")
        return decomposition.blurred(parts, measured["blur"].mean)

    def _unmet(self, measured: dict[str, Moments]) -> dict[str, np.ndarray]:
        if self.query == "origin":
            return decomposition.unmet_at_one_point(measured)
        return decomposition.unmet_at_shared_points(measured, self.test_points)

    def unmet(self, measured: dict[str, Moments]) -> np.ndarray | float:
        return self._unmet(measured)["epe"] if "blur" in measured else 0.0

    def exact(self, cell: Cell) -> Theory:
        from knnexp.grid.predicted import expected_parts
        from knnexp.theory.prediction import IN_BALL, knn_prediction

        noise2, k, rule = self.noise**2, cell["K"], self.estimator.rule()
        is_even = rule == Knn() or (isinstance(rule, Knn) and k == 1)
        is_euclidean = self.metric == "euclidean" or cell["d"] == 1
        if not (is_even and is_euclidean and self.query == "origin" and self.target in IN_BALL):
            return {"noise2": noise2}

        exact = knn_prediction(str(self.target), cell["d"], cell["n"], k)
        subtracts = self.sampling_of(cell["d"], cell["n"], k) == FULL
        return expected_parts(exact, noise2, k, subtracts)
