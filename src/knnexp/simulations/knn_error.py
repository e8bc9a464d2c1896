"""The classification error of K-NN on a two-class problem."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from knnexp.errors import KnnexpError
from knnexp.problems import PROBLEMS, SMALLEST_D, Problem, Sample
from knnexp.simulations.moments import Moments
from knnexp.simulations.synthetic import Batch, NeighborStudy
from knnexp.simulations.variance_reduction import controlled_mean
from knnexp.studies.fields import Metric, Trials, count, one_of
from knnexp.studies.user_code import Reference, built_in_or_own, file_of, own_problem
from knnexp.theory.limits import bayes_error, eta_nodes, limit_error

FIRST_BLOCK_ROWS = 1024
LARGEST_BLOCK = 2**21
_PROBLEM_WITH_OPTION = {"eta": "constant", "separation": "gaussians"}


@cache
def _mean_limit(problem: str, k: int, **options: float) -> float | None:
    nodes = eta_nodes(problem, **options)
    return None if nodes is None else float(np.sum(nodes[1] * limit_error(nodes[0], k)))


def _mistake(vote: np.ndarray, eta: np.ndarray | float) -> np.ndarray:
    """The chance that a vote and an independent label differ, from their chances of +1."""
    return eta * (1 - vote) + (1 - eta) * vote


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

    def files(self) -> list[Path]:
        return [file] if (file := file_of(self.problem)) else []

    def sampler(self) -> Problem:
        if str(self.problem) in PROBLEMS:
            return partial(PROBLEMS[str(self.problem)], **self.problem_options())
        return own_problem(self.problem)

    def try_out(self) -> None:
        for d in self.d:
            first, again = (self.sampler()(np.random.default_rng(0), 5, d) for _ in range(2))
            if not all(map(np.array_equal, first, again)):
                raise KnnexpError(f"{self.problem} does not repeat. Draw from its `rng` alone.")

    def batch_size(self, d: int) -> int:
        return 1  # A trial is already vectorised over its test points.

    def _labelled(self, batch: Batch, purpose: str, rows: int) -> Iterator[Sample]:
        """Blocks of points, each point with its chance of the label +1: eta, or the label drawn.

        The blocks' sizes depend on d alone, so a smaller n is the start of a larger one.
        """
        draw, points, coins = self.sampler(), batch.rng(purpose), batch.rng(f"{purpose} labels")
        size, most = FIRST_BLOCK_ROWS, max(1, LARGEST_BLOCK // batch.d)
        while rows > 0:
            x, eta = draw(points, min(size, most), batch.d)
            yield x[:rows], self._label_chance(eta[:rows], coins)
            rows -= len(x)
            size = min(4 * size, most)

    def _label_chance(self, eta: np.ndarray, coins: np.random.Generator) -> np.ndarray:
        return eta if self.labels == "integrated" else (coins.random(len(eta)) < eta).astype(float)

    def _neighbors(
        self, batch: Batch, queries: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """For each n: n, the neighbours' distances and rows, and every row's chance of +1."""
        from knnexp.search import GrowingSearch  # Only a job that simulates pays for numba.

        search = GrowingSearch(queries, self.largest_k(), self.metric, threads=batch.threads)
        blocks = self._labelled(batch, "train", self.n[-1])
        chance = np.empty(self.n[-1])
        waiting = np.empty((0, batch.d))
        added = 0
        for n in self.sizes(batch.d):
            while added < n:
                if not len(waiting):
                    waiting, new = next(blocks)
                    chance[added : added + len(new)] = new
                block, waiting = waiting[: n - added], waiting[n - added :]
                search.add(block)
                added += len(block)
                batch.advance(len(block))
            yield n, *search.result(), chance

    def measure(self, batch: Batch) -> Iterator[dict[str, Moments]]:
        from knnexp.simulations.majority import positive_vote_chance

        m = self.test_points
        queries, eta = self.sampler()(batch.rng("test"), m, batch.d)
        label = self._label_chance(eta, batch.rng("test labels"))
        if self.train_error:
            own = [x for x, _ in self._labelled(batch, "train", min(m, self.n[-1]))]
            queries = np.concatenate([queries, *own])
        limits = np.array([limit_error(eta, k) for k in self.K if k <= self.n[-1]])
        sizes = self.sizes(batch.d)

        for n, distances, rows, chance in self._neighbors(batch, queries):
            ks = sizes[n]
            errors = _mistake(positive_vote_chance(chance[rows[:m]], ks), label)
            values = {
                "error": self._mean_error(errors, limits[: len(ks)]),
                "bayes_error": np.full(len(ks), bayes_error(eta).mean()),
                "limit_error": limits[: len(ks)].mean(axis=1),
                "distance": np.ascontiguousarray(distances[:m, ks - 1].T).mean(axis=1),
            }
            if self.train_error:
                values["train_error"] = _training_error(rows[m : m + n], chance, ks)
            yield {name: Moments.of(value[:, None]) for name, value in values.items()}

    def _mean_error(self, errors: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """The mean over the test points, for each K; sharpened where the limit's mean is known."""
        name, options = str(self.problem), self.problem_options()
        if self.labels == "sampled" or eta_nodes(name, **options) is None:
            return errors.mean(axis=1)
        known = [_mean_limit(name, k, **options) for k in self.K[: len(errors)]]
        return controlled_mean(errors, limits, np.array(known))


def _training_error(rows: np.ndarray, chance: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """A training point votes on itself, so the vote is taken given each value of its label."""
    from knnexp.simulations.majority import positive_vote_chance

    is_itself = rows == np.arange(len(rows))[:, None]
    if_positive = positive_vote_chance(np.where(is_itself, 1.0, chance[rows]), ks)
    if_negative = positive_vote_chance(np.where(is_itself, 0.0, chance[rows]), ks)
    own = chance[: len(rows)]
    return (own * (1 - if_positive) + (1 - own) * if_negative).mean(axis=1)
