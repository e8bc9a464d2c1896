"""The error of K-NN, or of any other classifier, on a problem whose odds are known."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from knnexp.prediction.knn import Knn
from knnexp.problems import GAUSSIANS
from knnexp.samplers.auto import Sampling
from knnexp.samplers.classification import KsByN, Mistakes, Trial, in_full, locally
from knnexp.samplers.many_queries import Draw, ManyQueries, split, streamed, with_gap_filled
from knnexp.simulations.shared_keys import Eta, ProblemChoice, ProblemName, Separation
from knnexp.study.batch import Batch, Measured
from knnexp.study.estimator_choice import KNN, Baseline, Contender, EstimatorKey
from knnexp.study.keys import (
    Dimensions,
    MetricName,
    NeighborCounts,
    Sizes,
    Trials,
    count,
    one_of,
)
from knnexp.study.quantities import BAYES_LEVEL, LIMIT_LEVEL, QUANTITIES, Level, Quantity
from knnexp.study.simulation import LOCAL, About, Known, Simulation, Variant
from knnexp.theory import limits
from knnexp.uncertainty import error_intervals
from knnexp.uncertainty.error_intervals import are_close, controlled_mean
from knnexp.uncertainty.intervals import Estimate, of_mean, of_size
from knnexp.uncertainty.moments import Moments

# From this separation on, under 1 test point in 100 is one on which the best rule errs.
FAR_APART = 5

_TWICE_BAYES = Level("bound", "twice_bayes_bound", "2 × Bayes: bound as n → ∞")
_DISTANCE = Quantity("Distance to the K-th neighbour", shown_in=("explorer",), short="Mean")


class KnnError(Simulation):
    exact_values = "knnexp.simulations.exact:knn_error"
    single_keys = Simulation.single_keys | {"train_error": "`true` gives both errors."}

    d: Dimensions
    trials: Trials = 8
    problem: ProblemName
    eta: Eta
    separation: Separation
    n: Sizes
    K: NeighborCounts = (1,)
    sampling: Sampling = "auto"
    estimator: EstimatorKey = KNN
    metric: MetricName = "euclidean"
    compare_to: Baseline = None
    test_points: Annotated[int, count(10**7)] = Field(
        2000, description="Fresh test points for each training set."
    )
    labels: Annotated[str, one_of("kind of labels", ("integrated", "sampled"))] = Field(
        "integrated", description="`integrated` averages over the labels; `sampled` draws them."
    )
    train_error: bool = Field(
        False, description="Also measure the error on the first `test_points` training points."
    )

    @classmethod
    def about(cls, variants: Sequence[Variant]) -> About:
        simulations = [simulation for _, simulation in variants]
        with_neighbors = [variant.has_neighbors for variant in variants]
        is_known = all(simulation.is_controlled() for simulation in simulations)
        most = 0.5 if is_known else 1
        estimated = BAYES_LEVEL._replace(column="bayes_error", label="Bayes error, estimated")
        levels = (_TWICE_BAYES, LIMIT_LEVEL, BAYES_LEVEL if is_known else estimated)
        short = "K-NN" if all(with_neighbors) and "estimator" not in variants[0].at else "Error"
        quantities = {"error": replace(QUANTITIES["error"], most=1, levels=levels, short=short)}
        if simulations[0].train_error:
            quantities["train_error"] = replace(QUANTITIES["train_error"], most=1)
        if any(with_neighbors):
            quantities["distance"] = _DISTANCE
        has_limit = any(simulation.has_limit() for simulation in simulations)
        for name in ("bayes_error", "limit_error")[: 1 + has_limit]:
            quantities[name] = replace(QUANTITIES[name], most=most, shown_in=())
        subject = "Error of K-NN classification" if all(with_neighbors) else "Classification error"
        return About(subject, quantities)

    @property
    def chosen_problem(self) -> ProblemChoice:
        return ProblemChoice(vars(self))

    def idle(self) -> dict[str, str]:
        return self.chosen_problem.idle() | self.estimator.idle()

    def check(self) -> None:
        self.chosen_problem.check()

    def own_code(self) -> list[Any]:
        return [self.problem, *self.estimator.own_code()]

    def try_out(self) -> list[np.ndarray]:
        return self.chosen_problem.try_out() + self.estimator.try_out("classifier", self.d[-1])

    def is_controlled(self) -> bool:
        """Whether theory knows the mean of the error as n → ∞, to serve as a control variate."""
        record = self.chosen_problem.record
        return record is not None and record.has_control_variate

    def has_limit(self) -> bool:
        """It is that of an even vote. Under cosine the neighbours do not close in on the point."""
        return self.estimator.rule() == Knn() and self.metric != "cosine"

    def mistakes_are_rare(self) -> bool:
        distribution = self.chosen_problem.distribution
        return (
            bool(distribution and distribution.shape == GAUSSIANS) and self.separation >= FAR_APART
        )

    def sampler(self) -> ManyQueries:
        return ManyQueries(
            sampling=self.sampling,
            metric=self.metric,
            trials=self.trials,
            distribution=self.chosen_problem.distribution,
            queries=self.test_points * (1 + self.mistakes_are_rare()),
            obstacle="train_error" if self.train_error else self.estimator.obstacle,
            is_compared=self.compare_to is not None,
            kind=str(self.problem),
        )

    def _draws(self, batch: Batch) -> Iterator[Draw]:
        """Only a problem with a distribution of its own is known to have independent rows."""
        problem, sizes = self.chosen_problem, batch.place.all_sizes
        if not problem.record:
            yield from (split(problem.sample(), batch, self.test_points, n) for n in sizes)
            return
        draw = streamed(problem.sample(), batch, self.test_points, sizes)
        yield with_gap_filled(draw, batch, problem.record) if self.mistakes_are_rare() else draw

    def measure(self, batch: Batch) -> Iterator[Measured]:
        place, own_points = batch.place, self.test_points * self.train_error
        for draw in self._draws(batch):
            trial = Trial(batch, draw, self.labels == "sampled", own_points)
            if searched := {n: place.sizes[n] for n in draw.sizes if n in place.sizes}:
                yield from self._by_neighbors(trial, place.voters, searched)
            for one, _ in place.fits:
                yield from self._by_fit(trial, one)

    def _by_neighbors(
        self, trial: Trial, voters: Sequence[Contender], sizes: KsByN
    ) -> Iterator[Measured]:
        draw, all_ks = trial.draw, np.unique(np.concatenate([*sizes.values()]))
        all_endless = trial.of_endless_data(all_ks)
        rules, is_local = [one.rule for one in voters], trial.batch.place.is_local
        if is_local and (problem := self.chosen_problem.record):
            found = locally(trial, rules, sizes, self.metric, problem)
        else:
            found = in_full(trial, rules, sizes, self.metric)
        for n, distances, mistakes, redone in found:
            ks = sizes[n]
            endless = all_endless[all_ks.searchsorted(ks)]
            is_close = is_local and are_close(trial.batch.d, float(n), ks)
            shared = {
                "limit_error": draw.mean(endless),
                "distance": distances[:, : self.test_points].copy().mean(axis=1),
            }
            for one, own in zip(voters, mistakes, strict=True):
                values = self._values(trial, own, endless, ks.tolist(), is_close) | shared
                yield self._measured(one, n, ks, values, redone)

    def _by_fit(self, trial: Trial, one: Contender) -> Iterator[Measured]:
        bayes = trial.classes.bayes_error(trial.draw.eta)[None]
        for n in trial.draw.sizes:
            with one.blamed({**trial.batch.at, "n": n}):
                mistakes = trial.of_fit(one.rule, n)
            trial.batch.advance(n)
            yield self._measured(one, n, [1], self._values(trial, mistakes, bayes, [None]), 0)

    def _values(
        self,
        trial: Trial,
        mistakes: Mistakes,
        endless: np.ndarray,
        ks: list[int | None],
        is_close: np.ndarray | bool = False,
    ) -> dict[str, np.ndarray]:
        """Means over the test points, for each K. `endless` has their errors as n → ∞."""
        draw, errors = trial.draw, mistakes.integrated
        error, bayes = draw.mean(errors), draw.mean(trial.classes.bayes_error(draw.eta))
        values = {
            "integrated": error,
            "excess": error - bayes,
            "rarest": np.full(len(ks), draw.mean(trial.classes.of_each(draw.eta)).min()),
            "bayes_error": np.full(len(ks), bayes),
        }
        problem = self.chosen_problem.record
        if problem and problem.has_control_variate and not self.mistakes_are_rare():
            known = [limits.limit_law(str(self.problem), k, **problem.values)[0] for k in ks]
            values["integrated"] = controlled_mean(errors, endless, np.array(known), is_close)
        if mistakes.sampled is not None:
            values["sampled"] = draw.mean(mistakes.sampled)
        return values | ({} if mistakes.training is None else {"train_error": mistakes.training})

    def _measured(
        self, one: Contender, n: int, ks: ArrayLike, values: dict[str, np.ndarray], redone: int
    ) -> Measured:
        moments = {name: Moments.of_one(value) for name, value in values.items()}
        paired = values[self.labels][:, None] if one.is_compared else None
        return Measured({"n": n, "K": ks}, moments, redone, one.at, paired)

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        place, are_rare = (known["d"], known["n"], known["K"]), self.mistakes_are_rare()
        has_neighbors = self.estimator.has_neighbors
        plain_points = math.inf if self.is_controlled() else self.test_points
        cells = zip(*(axis.tolist() for axis in place), strict=True)
        ways = map(self.sampler().way, ({"d": d, "n": n, "K": k} for d, n, k in cells))
        sets = np.array([self.test_points if way == LOCAL else 1 for way in ways])
        error = error_intervals.of_error(
            measured, *place, plain_points, are_rare, has_neighbors, sets
        )
        if self.problem == "constant" and has_neighbors:  # All training sets err alike.
            error = of_mean(measured["integrated"])
        elif self.is_controlled() and has_neighbors:
            distance, k = measured["distance"], known["K"]
            error = error_intervals.with_close_votes(error, distance, k, self.test_points)
        if self.labels == "sampled":
            # Drawn labels add variance that a few trials can miss, so the interval also holds
            # that of the integrated error.
            error = of_mean(measured["sampled"]).holding(error.low, error.high)
        estimates = {"error": error}
        for name in ("bayes_error", "limit_error")[: 1 + self.has_limit()]:
            estimates[name] = of_size(measured[name], known[name])
            if not self.is_controlled():
                # A function that returns only 0 and 1 may be returning labels, and not their odds.
                estimate = error_intervals.of_mistakes(measured[name], plain_points)
                has_odds = measured["bayes_error"].mean > 0
                estimates[name] = Estimate(*(np.where(has_odds, x, np.nan) for x in estimate))
        if has_neighbors:
            gap = self.separation if are_rare else 0
            estimates["distance"] = error_intervals.of_distance(
                measured["distance"], *place, gap, sets
            )
        if self.train_error:
            # Where theory says that no point can be missed, there is nothing to allow for.
            points = np.minimum(known["n"], self.test_points)
            seen = np.where(known["train_error"] == 0, np.inf, points)
            estimates["train_error"] = error_intervals.of_mistakes(measured["train_error"], seen)
        return estimates
