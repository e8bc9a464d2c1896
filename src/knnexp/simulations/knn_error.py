"""The error of K-NN, or of any other classifier, on a problem whose odds are known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any

import numpy as np
from pydantic import Field, model_validator

from knnexp.prediction.classes import mean_label
from knnexp.prediction.knn import Knn
from knnexp.samplers.auto import Sampling
from knnexp.samplers.classification import (
    Mistakes,
    Trial,
    in_full,
    locally,
    of_known,
    of_unknown,
)
from knnexp.samplers.jumps import Jumps
from knnexp.samplers.many_queries import ManyQueries
from knnexp.samplers.pool import even_share, focus_of
from knnexp.simulations.shared_keys import (
    DistributionName,
    Eta,
    ProblemChoice,
    ProblemName,
    Separation,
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
    one_of,
)
from knnexp.study.quantities import BAYES_LEVEL, LIMIT_LEVEL, QUANTITIES, Level, Quantity
from knnexp.study.simulation import LOCAL, About, Cell, Known, Simulation, Variant
from knnexp.uncertainty import error_intervals
from knnexp.uncertainty.intervals import UNSEEN, Estimate, of_mean
from knnexp.uncertainty.moments import Moments

_TWICE_BAYES = Level("bound", "twice_bayes_bound", "2 × Bayes: bound as n → ∞")
_DISTANCE = Quantity("Distance to the K-th neighbour", shown_in=("explorer",), short="Mean")
_JUMPS = ("jump_at_one_point", "mean_jump")

# An estimator's results in one trial: at this n and these K, its values and the points redone.
Scored = tuple[Contender, int, np.ndarray, dict[str, np.ndarray], int]


def _values(trial: Trial, mistakes: Mistakes) -> dict[str, np.ndarray]:
    """The error is the Bayes error of the whole pool, plus the excess at the test points."""
    pool, excess = trial.setting.pool, trial.excess(mistakes.integrated)
    values = {"integrated": pool.bayes_error + excess, "excess": excess}
    for name in ("bayes_error", "rarest", "pool_variance"):
        values[name] = np.full(len(excess), getattr(pool, name))
    if mistakes.sampled is not None:
        values["sampled_excess"] = trial.excess(mistakes.sampled)
        values["sampled"] = pool.bayes_error + values["sampled_excess"]
    return values | ({} if mistakes.training is None else {"train_error": mistakes.training})


class KnnError(Simulation):
    exact_values = "knnexp.simulations.exact:knn_error"
    single_keys = Simulation.single_keys | {"train_error": "`true` gives both errors."}

    d: Dimensions
    trials: Trials = 8
    problem: ProblemName = None
    distribution: DistributionName
    eta: Eta
    parameters: Parameters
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

    @model_validator(mode="before")
    @classmethod
    def _require_odds(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "problem" not in given and "eta" not in given:
            raise ValueError("the key 'problem' is required, or else 'eta' for odds of your own.")
        return given

    @classmethod
    def about(cls, variants: Sequence[Variant]) -> About:
        simulations = [simulation for _, simulation in variants]
        with_neighbors = [variant.has_neighbors for variant in variants]
        is_known = all(simulation.chosen_problem.known_as for simulation in simulations)
        most = 0.5 if is_known else 1
        estimated = BAYES_LEVEL._replace(column="bayes_error", label="Bayes error, estimated")
        levels = (_TWICE_BAYES, LIMIT_LEVEL, BAYES_LEVEL if is_known else estimated)
        short = "K-NN" if all(with_neighbors) and "estimator" not in variants[0].at else "Error"
        quantities = {"error": replace(QUANTITIES["error"], most=1, levels=levels, short=short)}
        quantities["excess"] = replace(QUANTITIES["excess"], most=1)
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
        return ProblemChoice(self)

    def idle(self) -> dict[str, str]:
        return self.chosen_problem.idle() | self.estimator.idle()

    def check(self) -> None:
        self.chosen_problem.check()

    def own_code(self) -> list[Any]:
        return [*self.chosen_problem.own_code(), *self.estimator.own_code()]

    def try_out(self) -> list[np.ndarray]:
        return self.chosen_problem.try_out() + self.estimator.try_out("classifier", self.d[-1])

    def has_limit(self) -> bool:
        """It is that of an even vote. Under cosine the neighbours do not close in on the point."""
        return self.estimator.rule() == Knn() and self.metric != "cosine"

    def sampler(self) -> ManyQueries:
        return ManyQueries(
            sampling=self.sampling,
            metric=self.metric,
            trials=self.trials,
            distribution=self.chosen_problem.distribution,
            queries=self.test_points,
            obstacle="train_error" if self.train_error else self.estimator.obstacle,
            is_compared=self.compare_to is not None,
            can_focus=True,
            kind=str(self.chosen_problem.name or self.distribution or "cube"),
        )

    def even_points(self, cell: Cell) -> float:
        """How many of its test points are spread over the whole pool."""
        is_local = self.sampler().way(cell) == LOCAL
        focus = focus_of(cell["d"], cell["n"], cell["K"]) if is_local else None
        return self.test_points * even_share(focus)

    def measure(self, batch: Batch) -> Iterator[Measured]:
        place, problem, points = batch.place, self.chosen_problem, self.test_points
        if record := problem.record:
            settings = of_known(record, batch, points)
        else:
            settings = of_unknown(problem.sample(), batch, points)
        jumps = None
        if record and not record.is_smooth:
            jumps = Jumps(lambda x: mean_label(record.eta(x)), record.distribution, batch)
        for setting in settings:
            trial = Trial(batch, setting, self.labels == "sampled", points * self.train_error)
            fitted = (self._by_fit(trial, *fit) for fit in place.fits)
            for one, n, ks, values, redone in chain(self._by_neighbors(trial), *fitted):
                moments = {name: Moments.of_one(value) for name, value in values.items()}
                moments |= self._of_jumps(trial, jumps, one, n, ks)
                paired = values[self.labels][:, None] if one.is_compared else None
                yield Measured({"n": n, "K": ks}, moments, redone, one.at, paired, one.new_fits())

    def _by_neighbors(self, trial: Trial) -> Iterator[Scored]:
        if not (sizes := trial.setting.sizes):
            return
        voters, all_ks = trial.batch.place.voters, np.unique(np.concatenate([*sizes.values()]))
        limits = trial.setting.pool.bayes_error + trial.excess(trial.of_endless_data(all_ks))
        rules = [one.rule for one in voters]
        if trial.batch.place.is_local and (problem := self.chosen_problem.record):
            found = locally(trial, rules, sizes, self.metric, problem)
        else:
            found = in_full(trial, rules, sizes, self.metric)
        for n, distances, mistakes, redone in found:
            shared = {
                "limit_error": limits[all_ks.searchsorted(sizes[n])],
                "distance": trial.mean(distances[:, : self.test_points]),
            }
            for one, own in zip(voters, mistakes, strict=True):
                yield one, n, sizes[n], _values(trial, own) | shared, redone

    def _by_fit(self, trial: Trial, one: Contender, sizes: Sequence[int]) -> Iterator[Scored]:
        for n in (n for n in trial.draw.sizes if n in sizes):
            yield one, n, np.array([one.k]), _values(trial, trial.of_fit(one.rule, n)), 0
            trial.batch.advance(n)

    def _of_jumps(
        self, trial: Trial, jumps: Jumps | None, one: Contender, n: int, ks: np.ndarray
    ) -> dict[str, Moments]:
        """The most that a jump of η adds through one test point, and that all add on average.

        Only the first trial of a seed looks for them.
        """
        if trial.batch.index:
            return dict.fromkeys(_JUMPS, Moments.of_none(len(ks)))
        highest = on_average = np.full(len(ks), trial.setting.jump)
        if jumps:
            is_near = isinstance(one.rule, Knn) and self.metric != "cosine"
            highest, on_average, _ = (2 * jumps.over_cube(n, ks, is_near, is_eta=True)).clip(max=1)
        one_point = highest / (self.test_points * even_share(trial.setting.focus))
        return dict(zip(_JUMPS, map(Moments.of_one, (one_point, on_average)), strict=True))

    def unmet(self, measured: dict[str, Moments]) -> np.ndarray:
        """What the jumps of η may add, if no test point was near one."""
        one_point, on_average = (measured[name].mean for name in _JUMPS)
        return np.minimum(UNSEEN * one_point / measured["excess"].trials, on_average)

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        place, problem = (known["d"], known["n"], known["K"]), self.chosen_problem
        has_neighbors, unmet = self.estimator.has_neighbors, self.unmet(measured)
        rows = zip(*(axis.tolist() for axis in place), strict=True)
        cells, sampler = [{"d": d, "n": n, "K": k} for d, n, k in rows], self.sampler()
        sets = np.array([self.test_points if sampler.way(cell) == LOCAL else 1 for cell in cells])
        estimates = {}
        for name, own in (("error", "integrated"), ("excess", "excess")):
            found = error_intervals.of_error(measured[own], measured, *place, has_neighbors, sets)
            if problem.known_as == "constant" and has_neighbors:  # All training sets err alike.
                found = of_mean(measured[own])
            estimates[name] = found.allowing(0, unmet)
        if self.labels == "sampled":
            # Drawn labels add variance that a few trials can miss, so each interval also holds
            # that of integrated labels.
            for name, own in (("error", "sampled"), ("excess", "sampled_excess")):
                estimates[name] = of_mean(measured[own]).holding(*estimates[name][2:])
        for name in ("bayes_error", "limit_error")[: 1 + self.has_limit()]:
            estimates[name] = error_intervals.of_pool(measured[name], measured).allowing(0, unmet)
        if not problem.record:
            # A function that returns only 0 and 1 may be returning labels, and not their odds.
            has_odds = measured["bayes_error"].mean > 0
            for name in estimates.keys() - {"error"}:
                estimates[name] = Estimate(*np.where(has_odds, estimates[name], np.nan))
        if has_neighbors:
            gap = self.separation if problem.name == "gaussians" else 0
            estimates["distance"] = error_intervals.of_distance(
                measured["distance"], *place, gap, sets, np.array([*map(self.even_points, cells)])
            )
        if self.train_error:
            # Where theory says that no point can be missed, there is nothing to allow for.
            points = np.minimum(known["n"], self.test_points)
            seen = np.where(known["train_error"] == 0, np.inf, points)
            estimates["train_error"] = error_intervals.of_mistakes(measured["train_error"], seen)
        return estimates
