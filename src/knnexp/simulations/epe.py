"""Regression, by default from n uniform points of [-1, 1]^d: EPE = noise² + variance + bias²."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from knnexp.distributions import CUBE
from knnexp.prediction.fits import Fitter, Predictions
from knnexp.prediction.knn import Knn
from knnexp.problems import Problem
from knnexp.samplers.auto import Sampling
from knnexp.samplers.jumps import Jumps
from knnexp.samplers.many_queries import ManyQueries
from knnexp.samplers.one_query import Nearest, OneQuery
from knnexp.samplers.regression import SetAndPoints, SetsAtOrigin, blur_of
from knnexp.simulations.shared_keys import (
    DistributionName,
    Query,
    distribution_of,
    points_in,
    try_own_distribution,
    why_no_direction,
)
from knnexp.study.batch import Batch, Measured
from knnexp.study.estimator_choice import KNN, Baseline, Contender, EstimatorKey
from knnexp.study.keys import (
    Dimensions,
    MetricName,
    NeighborCounts,
    Parameters,
    Sizes,
    Trials,
    count,
)
from knnexp.study.own_checks import try_function
from knnexp.study.own_code import Reference, built_in_or_own, own_target
from knnexp.study.quantities import QUANTITIES, Quantity
from knnexp.study.simulation import About, Cell, Known, Simulation, Variant
from knnexp.targets import TARGETS, Target
from knnexp.uncertainty import decomposition
from knnexp.uncertainty.intervals import Estimate
from knnexp.uncertainty.moments import Moments

# An estimator's predictions from the training sets of size n, for its values of K.
Predicted = tuple[Contender, int, np.ndarray, Predictions]


def _averages(voters: Sequence[Contender], d: int, found: Nearest) -> np.ndarray:
    """(voters, 2, K, queries): each one's predictions, and what noise adds to their variance."""
    votes = (voter.rule.among(found.distances, d) for voter in voters)
    each = (vote.averages(found.values, found.ks, found.redo) for vote in votes)
    return np.array([np.broadcast_arrays(one.values, one.noise_gain) for one in each])


def _stacked(by_set: Sequence[Predictions]) -> Predictions:
    errors = np.array([np.atleast_2d(own.values) for own in by_set])
    gains = np.array([np.broadcast_to(own.noise_gain, errors[0].shape) for own in by_set])
    return Predictions(errors, gains, by_set[0].redone)


class Epe(Simulation):
    exact_values = "knnexp.simulations.exact:epe"

    d: Dimensions
    trials: Trials = 1000
    n: Sizes
    K: NeighborCounts = (1,)
    sampling: Sampling = "auto"
    estimator: EstimatorKey = KNN
    metric: MetricName = "euclidean"
    compare_to: Baseline = None
    target: Annotated[Reference, built_in_or_own("target", TARGETS)] = Field(
        "bump", description=f"{', '.join(f'`{name}`' for name in TARGETS)}, or `FILE.py:FUNCTION`."
    )
    distribution: DistributionName
    parameters: Parameters
    noise: float = Field(0.0, ge=0, le=1e6, description="SD of the Gaussian noise on y.")
    query: Query = Field(
        "origin", description="Predict at the `origin`, or average over `random` points."
    )
    test_points: Annotated[int, count(10**7)] = Field(
        500, description="Fresh `random` points for each pair of training sets."
    )

    @classmethod
    def about(cls, variants: Sequence[Variant]) -> About:
        noises = [simulation.noise for _, simulation in variants]
        query, *other_queries = {simulation.query for _, simulation in variants}
        points = points_in([simulation for _, simulation in variants])
        is_cube = all(distribution_of(simulation).shape == CUBE for _, simulation in variants)
        anywhere = " over the cube" if is_cube else " at random points"
        where = "" if other_queries else " at the origin" if query == "origin" else anywhere

        def part(name: str, **changes: Any) -> Quantity:
            usual = QUANTITIES[name]
            label, unit = usual.label + where, usual.unit + where
            return replace(replace(usual, label=label, unit=unit, short=usual.label), **changes)

        levels = QUANTITIES["epe"].levels if max(noises) else ()
        quantities = {
            "epe": part("epe", least=min(noises) ** 2, levels=levels),
            "excess": part(
                "excess",
                label="Excess EPE" + where,
                unit=QUANTITIES["epe"].unit + where,
                short="Excess",
            ),
            "bias2": part("bias2"),
            "variance": part("variance"),
            "bias": part("bias", unit="", short="", shown_in=()),
        }
        subject = f"Expected prediction error (EPE){where}, from n {points}"
        return About(subject, quantities)

    @property
    def chosen_target(self) -> Target:
        return TARGETS.get(str(self.target)) or Target(own_target(self.target, self.keywords))

    def idle(self) -> dict[str, str]:
        unused = {"test_points": "the key 'test_points' belongs to `query: random` alone."}
        return self.estimator.idle() | (unused if self.query == "origin" else {})

    def why_left_out(self, cell: Cell) -> str:
        rule = self.estimator.rule()
        if isinstance(rule, Fitter) and not rule.has_finite_epe(cell["d"], cell["n"]):
            return "n < d + 3, where the EPE of least squares is not finite"
        return why_no_direction(self.query, self.metric) or super().why_left_out(cell)

    def check(self) -> None:
        if self.d[0] < (smallest := self.chosen_target.smallest_d):
            raise ValueError(f"the key 'd' must be at least {smallest} for {self.target!r}.")

    def own_code(self) -> list[Any]:
        return [self.target, self.distribution, *self.estimator.own_code()]

    def try_out(self) -> list[np.ndarray]:
        values, points = try_own_distribution(self), distribution_of(self)
        for d in self.d:
            advice = "Set the key 'noise' for that."
            values += try_function(self.target, self.chosen_target.f, points, d, advice)
        return values + self.estimator.try_out("regressor", self.d[-1])

    def _sampler_keys(self) -> dict[str, Any]:
        return {
            "sampling": self.sampling,
            "metric": self.metric,
            "trials": self.trials,
            "distribution": distribution_of(self),
            "obstacle": self.estimator.obstacle,
            "is_compared": self.compare_to is not None,
        }

    def _one_query(self) -> OneQuery:
        return OneQuery(**self._sampler_keys(), target=self.chosen_target)

    def sampler(self) -> OneQuery | ManyQueries:
        """Two training sets share their test points, which tells the variance from the bias."""
        if self.query == "origin":
            return self._one_query()
        return ManyQueries(**self._sampler_keys(), queries=self.test_points, kind="target", sets=2)

    def batch_starts(self, d: int, is_local: bool) -> range:
        """A set that has no partner at its test points joins the last pair."""
        last = self.trials - (self.query == "random" and self.trials > 1)
        return range(0, last, self.batch_size(d, is_local))

    def measure(self, batch: Batch) -> Iterator[Measured]:
        target, noise2 = self.chosen_target, self.noise**2
        at_origin, points = self.query == "origin", distribution_of(self)
        jumps = Jumps(target.f, points, batch)
        for one, n, ks, found in (self._at_origin if at_origin else self._over_cube)(batch):
            split = decomposition.at_one_point if at_origin else decomposition.at_shared_points
            parts = split(
                found.values, noise2 * np.broadcast_to(found.noise_gain, found.values.shape)
            )
            moments = {name: Moments.of(values) for name, values in parts.items()}
            if not target.precise_change:
                blur = np.full_like(parts["excess"], blur_of(target, points, batch, at_origin))
                moments |= {"blur": Moments.of(blur)} | self._of_jumps(jumps, one, n, ks, found)
            paired = parts["excess"] if one.is_compared else None
            yield Measured({"n": n, "K": ks}, moments, found.redone, one.at, paired, one.new_fits())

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
            sizes = jumps.over_cube(n, ks, isinstance(one.rule, Knn) and self.metric != "cosine")
        moments = map(Moments.of_one, (*sizes, np.array(gain)))
        return dict(zip(decomposition.JUMPS, moments, strict=True))

    def _each_alone(
        self, batch: Batch, queries: np.ndarray, truth: float = 0
    ) -> Iterator[Predicted]:
        """By the neighbours, where each query has a training set of its own."""
        if not (voters := batch.place.voters):
            return
        summaries = self._one_query().summaries(batch, queries, partial(_averages, voters, batch.d))
        for n, ks, averages, redone in summaries:
            for one, (means, gains) in zip(voters, averages, strict=True):
                yield one, n, ks, Predictions(means - truth, gains, redone)

    def _at_origin(self, batch: Batch) -> Iterator[Predicted]:
        """With errors (K, trials) in place of the values."""
        target, origins = self.chosen_target, np.zeros((batch.trials, batch.d))
        truth = 0 if batch.place.is_local else target.f(origins[:1])[0]
        yield from self._each_alone(batch, origins, truth)
        for one, sizes in batch.place.fits:
            # Each n starts afresh. Sums that were carried over would round differently, depending
            # on which other n are in the grid.
            for n in sizes:
                noise = 0 if one.rule.is_linear else self.noise
                sets = SetsAtOrigin(batch, target, distribution_of(self), n, noise)
                found = one.rule.at_origin(sets)
                batch.advance(n * batch.trials)
                yield one, n, np.array([one.k]), found.less(np.array([[truth]]))

    def _over_cube(self, batch: Batch) -> Iterator[Predicted]:
        """With errors (trials, K, test points) in place of the values."""
        if batch.place.is_local:
            points = distribution_of(self).draw(batch.rng("test"), self.test_points, batch.d)
            for one, n, ks, tiled in self._each_alone(batch, np.tile(points, (batch.trials, 1))):
                errors, gains = (np.array(np.hsplit(x, batch.trials)) for x in tiled[:2])
                yield one, n, ks, Predictions(errors, gains, tiled.redone)
            return
        problem = Problem(distribution_of(self), self.chosen_target.f).sample
        sets = [
            SetAndPoints.drawn(batch, trial, problem, self.noise, self.test_points)
            for trial in range(batch.trials)
        ]
        if batch.place.sizes:
            by_set = [
                [*own.by_neighbors(batch.place.voters, batch.place.sizes, self.metric)]
                for own in sets
            ]
            for same_cell in zip(*by_set, strict=True):
                one, n, ks, _ = same_cell[0]
                yield one, n, ks, _stacked([predicted[3] for predicted in same_cell])
        for one, sizes in batch.place.fits:
            for n in sizes:
                yield one, n, np.array([one.k]), _stacked([own.by_fit(one, n) for own in sets])
                batch.advance(n * batch.trials)

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        if self.query == "random":
            parts = decomposition.of_shared_points(measured)
        else:
            parts = decomposition.of_one_point(measured, known, self.estimator.has_neighbors)
        if "blur" in measured:
            parts = decomposition.with_unmet(parts, self._unmet(measured), self.query == "origin")
            parts = decomposition.blurred(parts, measured["blur"].mean)
        # The noise of the test label is independent of all else, and adds its variance.
        return {"epe": parts["excess"].shifted(self.noise**2), **parts}

    def _unmet(self, measured: dict[str, Moments]) -> dict[str, np.ndarray]:
        if self.query == "origin":
            return decomposition.unmet_at_one_point(measured)
        return decomposition.unmet_at_shared_points(measured, self.test_points)

    def unmet(self, measured: dict[str, Moments]) -> np.ndarray | float:
        return self._unmet(measured)["excess"] if "blur" in measured else 0.0
