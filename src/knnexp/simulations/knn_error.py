"""The error of K-NN, or of any other classifier, on a problem whose odds are known."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from knnexp.estimation.knn import ROUNDS, Knn
from knnexp.grid.batch import Batch, Measured
from knnexp.grid.comparing import Contender
from knnexp.grid.cost import Work
from knnexp.grid.expectations import ROUNDING, Cell, Theory, mean_of
from knnexp.grid.fields import Trials, count, one_of
from knnexp.grid.quantities import BELOW_BAYES, Level, Quantity
from knnexp.grid.synthetic import Known
from knnexp.sampling.classification import Mistakes, Trial
from knnexp.sampling.draws import Draw, largest_block, rows_drawn, split, streamed, with_gap_filled
from knnexp.sampling.growth import search_cost
from knnexp.sampling.local.effort import POWERS, SHAPES, Effort
from knnexp.sampling.problem_study import ProblemName, ProblemStudy
from knnexp.sampling.sampled_study import LOCAL, ComparingSamples
from knnexp.sampling.voting_trials import KsByN, in_full, locally
from knnexp.search.spot_check import redo_seconds
from knnexp.theory import limits
from knnexp.theory.law import Law
from knnexp.uncertainty import error_intervals
from knnexp.uncertainty.control_variate import are_close, controlled_mean
from knnexp.uncertainty.intervals import Estimate, of_mean, of_size
from knnexp.uncertainty.moments import Moments

# From this separation on, under 1 test point in 100 is one on which the best rule errs.
FAR_APART = 5


@cache
def _limit_law(problem: str, k: int | None, **options: float) -> tuple[float, Law]:
    """The mean of the error as n → ∞, and its law over the test points. With no K, of Bayes."""
    eta, weights = limits.eta_nodes(problem, **options)
    errors = limits.limit_error(eta, k) if k else limits.bayes_error(eta)
    return float(np.sum(weights * errors)), Law.of(errors, weights)


class KnnError(ComparingSamples, ProblemStudy):
    estimator_kind = "classifier"
    single_keys = ComparingSamples.single_keys | {"train_error": "`true` gives both errors."}

    trials: Trials = Field(8, description="Independent training sets for each seed.")
    problem: ProblemName = Field(...)
    test_points: Annotated[int, count(10**7)] = Field(
        2000, description="Fresh test points for each training set."
    )
    labels: Annotated[str, one_of("kind of labels", ("integrated", "sampled"))] = Field(
        "integrated", description="`integrated` averages over the labels; `sampled` draws them."
    )
    train_error: bool = Field(
        False, description="Also measure the error on the first `test_points` training points."
    )

    @property
    def subject(self) -> str:  # type: ignore[override]
        is_knn = all(choice.has_neighbors for choice in self.values("estimator"))
        return "Error of K-NN classification" if is_knn else "Classification error"

    @property
    def trial_noun(self) -> str:  # type: ignore[override]
        return "trial" if self.has_local_cells() else "training set"

    def has_theory(self) -> bool:
        """Of any other problem nothing is known, not even that its rows are independent."""
        return all(str(problem) in limits.ETA_NODES for problem in self.values("problem"))

    def has_limit(self) -> bool:
        """It is that of an even vote. Under cosine the neighbours do not close in on the point."""
        is_even = any(choice.rule() == Knn() for choice in self.values("estimator"))
        return is_even and self.values("metric") != ["cosine"]

    def mistakes_are_rare(self) -> bool:
        return self.problem == "gaussians" and self.separation >= FAR_APART

    def quantities(self) -> dict[str, Quantity]:
        bayes = Level("floor", "bayes_error_exact", "Bayes error")
        levels = (
            Level("bound", "twice_bayes_bound", "2 × Bayes: bound as n → ∞"),
            Level("limit", "limit_error_exact", "Limit as n → ∞"),
            bayes if self.has_theory() else Level("floor", "bayes_error", "Bayes error, estimated"),
        )
        short = "Error" if "estimator" in self.varied() or not self.has_neighbors() else "K-NN"
        most = 0.5 if self.has_theory() else 1
        quantities = {"error": Quantity("Test error", "Error", most=1, levels=levels, short=short)}
        if self.train_error:
            quantities["train_error"] = Quantity("Training error", "Error", most=1)
        if self.has_neighbors():
            label = "Distance to the K-th neighbour"
            quantities["distance"] = Quantity(label, shown_in=("explorer",), short="Mean")
        quantities["bayes_error"] = Quantity("Bayes error", most=most, shown_in=())
        if self.has_limit():
            quantities["limit_error"] = Quantity("Error as n → ∞", most=most, shown_in=())
        return self.with_difference(quantities, "Error")

    def obstacle(self) -> str:
        if str(self.problem) not in SHAPES:
            return "your own problem, whose density is not known"
        return "train_error" if self.train_error else super().obstacle()

    def _queries(self) -> int:
        return self.test_points * (1 + self.mistakes_are_rare())

    def local_effort(self, d: int) -> Effort:
        shape, queries = SHAPES[str(self.problem)], self._queries()
        return Effort(shape, d, POWERS[self.metric], queries, queries)

    def full_seconds(self, d: int, n: int, k: int) -> float:
        spanned = 2 if self.problem == "manifold" else d
        search = search_cost(d, [n], k, self._queries(), self.metric, spanned)
        return rows_drawn(d, n) * self.drawing_cost(d) + search + redo_seconds(d, n) / self.trials

    def full_rows(self) -> int:
        voters, fitters = self.contenders()
        searched = self.n[-1] if self.has_theory() else sum(self.n)
        return searched * bool(voters) + sum(self.n) * len(fitters)

    def _draws(self, batch: Batch, sizes: list[int]) -> Iterator[Draw]:
        problem = self.sampler()
        if not self.has_theory():
            yield from (split(problem, batch, self.test_points, n) for n in sizes)
            return
        draw = streamed(problem, batch, self.test_points, sizes)
        yield with_gap_filled(draw, batch, self.separation) if self.mistakes_are_rare() else draw

    def measure(self, batch: Batch) -> Iterator[Measured]:
        voters, fitters = self.contenders()
        sizes = voters[0].study.sizes(batch.d) if voters else {}
        for draw in self._draws(batch, [*(self.n if fitters else sizes)]):
            trial = Trial(
                batch, draw, self.labels == "sampled", self.test_points * self.train_error
            )
            if searched := {n: sizes[n] for n in draw.sizes if n in sizes}:
                yield from self._by_neighbors(trial, voters, searched)
            for one in fitters:
                yield from self._by_fit(trial, one)

    def _by_neighbors(
        self, trial: Trial, voters: list[Contender], sizes: KsByN
    ) -> Iterator[Measured]:
        draw, all_ks = trial.draw, np.unique(np.concatenate([*sizes.values()]))
        all_endless = trial.of_endless_data(all_ks)
        rules = [one.rule for one in voters]
        if self.is_local:
            found = locally(
                trial, rules, sizes, self.metric, str(self.problem), self.problem_options()
            )
        else:
            found = in_full(trial, rules, sizes, self.metric)
        for n, distances, mistakes, redone in found:
            ks = sizes[n]
            endless = all_endless[all_ks.searchsorted(ks)]
            is_close = self.is_local and are_close(trial.batch.d, float(n), ks)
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
        """Means over the test points, for each K. `endless` shows the luck of those points."""
        draw, errors = trial.draw, mistakes.integrated
        error, bayes = draw.mean(errors), draw.mean(trial.classes.bayes_error(draw.eta))
        values = {
            "integrated": error,
            "excess": error - bayes,
            "rarest": np.full(len(ks), draw.mean(trial.classes.of_each(draw.eta)).min()),
            "bayes_error": np.full(len(ks), bayes),
        }
        if self.has_theory() and not self.mistakes_are_rare():
            known = [_limit_law(str(self.problem), k, **self.problem_options())[0] for k in ks]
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
        plain_points = math.inf if self.has_theory() else self.test_points
        ways = map(self.sampling_of, *(axis.astype(object) for axis in place))
        sets = np.array([self.test_points if way == LOCAL else 1 for way in ways])
        error = error_intervals.of_error(
            measured, *place, plain_points, are_rare, self.has_neighbors(), sets
        )
        if self.problem == "constant" and self.has_neighbors():  # All training sets err alike.
            error = of_mean(measured["integrated"])
        elif self.has_theory() and self.has_neighbors():
            distance, k = measured["distance"], known["K"]
            error = error_intervals.with_close_votes(error, distance, k, self.test_points)
        if self.labels == "sampled":
            # Drawn labels add a luck that a few trials can miss. The integrated error has none.
            error = of_mean(measured["sampled"]).holding(error.low, error.high)
        estimates = {"error": error}
        for name in ("bayes_error", "limit_error")[: 1 + self.has_limit()]:
            estimates[name] = of_size(measured[name], known[name])
            if not self.has_theory():
                # A function that returns only 0 and 1 may be returning labels, and not their odds.
                estimate = error_intervals.of_mistakes(measured[name], plain_points)
                has_odds = measured["bayes_error"].mean > 0
                estimates[name] = Estimate(*(np.where(has_odds, x, np.nan) for x in estimate))
        if self.has_neighbors():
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

    def exact(self, cell: Cell) -> Theory:
        if not self.has_theory():
            return {BELOW_BAYES: lambda row: self._chance_below(row["bayes_error"], row)}
        problem, options = str(self.problem), self.problem_options()
        laws = {"bayes_error": _limit_law(problem, None, **options)[1]}
        if self.has_limit():
            laws["limit_error"] = _limit_law(problem, cell["K"], **options)[1]
        # Weighted test points vary less than plain ones.
        known: Theory = {
            name: mean_of(law, self.test_points, not self.mistakes_are_rare())
            for name, law in laws.items()
        }
        bayes = laws["bayes_error"].mean
        # Two neighbours vote as one does, whatever their weights.
        if self.estimator.rule() == Knn() or (self.has_neighbors() and cell["K"] <= 2):
            known |= self._of_even_vote(cell["d"], cell["n"], cell["K"], bayes)
        return known | {BELOW_BAYES: partial(self._chance_below, bayes)}

    def _of_even_vote(self, d: int, n: int, k: int, bayes: float) -> Theory:
        known: Theory = {}
        coins = limits.independent_test_points(d, n, k, self.test_points)
        if (
            self.metric == "cosine" and d == 1
        ):  # All test points on one side share their neighbours.
            coins = 1
        if self.sampling_of(d, n, k) == LOCAL:  # No two share a training set.
            coins = self.test_points
        if self.problem == "constant":
            limit = _limit_law("constant", k, **self.problem_options())[1]
            sampled = mean_of(Law.share(limit.mean), coins, variance_is_exact=False)
            known["error"] = sampled if self.labels == "sampled" else mean_of(limit)
        if k <= 2 and self.metric != "cosine":
            known["twice_bayes_bound"] = 2 * bayes
            known["cover_hart_bound"] = limits.cover_hart_bound(bayes)
            if self.train_error:
                known["train_error"] = mean_of(Law.share(0.0))
            if self.problem == "ramp" and self.metric == "euclidean":
                known["finite_sample_bound"] = limits.finite_sample_bound(bayes, d, n)
            if self.problem == "ramp" and d == 1:
                on_a_line = Law.share(limits.ramp_one_dimension(n))
                known["error"] = mean_of(on_a_line, coins, variance_is_exact=False)
        return known

    def _chance_below(self, bayes: float, row: Cell) -> float:
        """No rule beats Bayes. Given the training sets, the test points are independent."""
        if math.isnan(bayes):
            return math.nan
        shortfall = bayes - row["error"] - ROUNDING
        return Law.share(bayes).chance_of_gap(shortfall, row["trials"] * self.test_points)

    def full_cost(self, d: int) -> tuple[float, float]:
        (voters, fitters), n = self.contenders(), self.n[-1]
        k = self.largest_k() if voters else 0
        queries = self._queries() + self.train_error * min(self.test_points, n)
        grown = [self.n] if self.has_theory() else [[n] for n in self.n]
        seconds = sum(
            sizes[-1] * self.drawing_cost(d) + search_cost(d, sizes, k, queries, self.metric)
            for sizes in grown
        )
        votes = sum(5 + ROUNDS * (voter.rule != Knn()) for voter in voters)
        seconds += 2e-8 * votes * queries * k * len(self.n)
        values = n * (3 if self.labels == "sampled" else 1) + 4 * largest_block(d, n) * (d + 1)
        if not self.has_theory():  # One call draws all the points, and may copy them once.
            values += (n + queries) * (2 * d + 4)
        if fitters:
            seconds += sum(self.fit_cost(d, n)[0] for n in self.n)
            values += 3 * n * (d + 1) + self.fit_cost(d, n)[1]
        per_neighbor = 6 if all(voter.rule == Knn() for voter in voters) else 10
        return seconds, values + queries * (per_neighbor * k + 6 * len(self.K) + 3 * d)

    def work_of_run(self) -> Work:
        return replace(
            super().work_of_run(), shares_search=not (self.is_local or self.needs_processes())
        )
