"""A study whose cells are each sampled in full or locally, and the choice between the two."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from knnexp.basics.text import in_full
from knnexp.grid.comparing import Comparing
from knnexp.grid.fields import MOST_DRAWN_POINTS, one_of
from knnexp.grid.options import Several
from knnexp.grid.synthetic import NeighborStudy
from knnexp.grid.variants import Variant
from knnexp.sampling.local.effort import POWERS, Effort, local_values

FULL, LOCAL, AUTO = "full", "local", "auto"
# One full draw serves every n and K, so local sampling has to be clearly the faster.
HEAD_START = 1.2


class SampledStudy(NeighborStudy):
    """Its runs each have the cells of one way of sampling."""

    if TYPE_CHECKING:
        metric: str

    sampling: Annotated[str, one_of("sampling", (AUTO, FULL, LOCAL))] = Field(
        AUTO, description="`full` draws all n points, `local` the near ones, `auto` the faster."
    )
    _way: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _check_sampling(self) -> Self:
        for _, own in self.variants():
            obstacle = own.obstacle()
            if obstacle and own.sampling == LOCAL:
                raise ValueError(f"`sampling: local` does not work with {obstacle}. Use `auto`.")
            if self.n[-1] > MOST_DRAWN_POINTS and (obstacle or own.asked_sampling() == FULL):
                why = f"is needed for {obstacle}" if obstacle else own.why_in_full()
                raise ValueError(
                    f"n = {in_full(self.n[-1])} is past the limit of {in_full(MOST_DRAWN_POINTS)} "
                    f"for sampling in full, which {why}."
                )
        return self

    def obstacle(self) -> str:
        """*Variant*: what rules local sampling out, if anything."""
        return "" if self.metric in POWERS else f"the metric {self.metric}"

    def asked_sampling(self) -> str:
        return self.sampling

    def why_in_full(self) -> str:
        return "the study asks for. Give `sampling: auto`"

    def full_seconds(self, d: int, n: int, k: int) -> float:
        """*Variant*: for one trial of this cell alone."""
        raise NotImplementedError

    def local_effort(self, d: int) -> Effort:
        raise NotImplementedError

    def sampling_of(self, d: int, n: int, k: int) -> str:
        """*Variant*: it goes by estimates of the cost, and so is the same on every machine."""
        if (asked := self.asked_sampling()) != AUTO:
            return asked
        if n > MOST_DRAWN_POINTS:
            return LOCAL
        if self.obstacle():
            return FULL
        is_faster = HEAD_START * self.local_effort(d).seconds(n, k) < self.full_seconds(d, n, k)
        return LOCAL if is_faster else FULL

    def notes(self, cell: dict[str, Any]) -> dict[str, str]:
        return {"sampling": self.sampling_of(cell["d"], cell["n"], cell["K"])}

    def has_local_cells(self) -> bool:
        """In those, each test point of a trial has a training set of its own."""
        cells = ((own, cell) for _, own in self.variants() for cell in own.cells())
        return any(own.notes(cell)["sampling"] == LOCAL for own, cell in cells)

    @property
    def is_local(self) -> bool:
        """Of a run."""
        return self._way == LOCAL

    def _is_of_run(self, d: int, n: int, k: int) -> bool:
        return self._way is None or self._way == self.sampling_of(d, n, k)

    def cells(self) -> Iterator[dict[str, Any]]:
        return (at for at in super().cells() if self._is_of_run(at["d"], at["n"], at["K"]))

    def sizes(self, d: int) -> dict[int, np.ndarray]:
        own = {
            n: [k for k in ks.tolist() if self._is_of_run(d, n, k)]
            for n, ks in super().sizes(d).items()
        }
        return {n: np.array(ks) for n, ks in own.items() if ks}

    def runs(self) -> list[Variant]:
        parts = super().runs()
        return [
            Variant(at, run)
            for at, part in parts
            for way in (FULL, LOCAL)
            for run in part._runs_of(way)
        ]

    def _runs_of(self, way: str) -> Iterator[Self]:
        """The cells that are sampled this way, on grids that are no larger than they need."""
        whole = self.model_copy()
        whole._way = way
        members, ns, ks = [], defaultdict(set), defaultdict(set)
        for variant in whole.variants():
            members += [variant] if (cells := list(variant.study.cells())) else []
            for cell in cells:
                ns[cell["d"]].add(cell["n"])
                ks[cell["d"]].add(cell["K"])
        alike = defaultdict(list)
        for d in sorted(ns):
            own = tuple(k for k in self.K if k in ks[d]) or self.K[:1]
            alike[tuple(sorted(ns[d])), own].append(d)
        for (n, k), dimensions in alike.items():
            yield whole.union(members).model_copy(update={"d": tuple(dimensions), "n": n, "K": k})

    def rows_per_trial(self) -> int:
        """Local sampling counts its queries."""
        if not self.is_local:
            return self.full_rows()
        return len(self.n) * self.local_effort(self.d[0]).queries

    def full_rows(self) -> int:
        return super().rows_per_trial()

    def trial_cost(self, d: int) -> tuple[float, float]:
        if not self.is_local:
            return self.full_cost(d)
        effort, k = self.local_effort(d), self.largest_k()
        queries = effort.queries * self.batch_size(d)
        seconds = sum(effort.seconds(n, min(n, k)) for n in self.n)
        return seconds, local_values(k) + queries * (6 * d + 8 * len(self.K) * len(self.n))

    def full_cost(self, d: int) -> tuple[float, float]:
        """As `trial_cost`."""
        raise NotImplementedError


class ComparingSamples(Comparing, SampledStudy):
    def obstacle(self) -> str:
        return super().obstacle() if self.has_neighbors() else "an estimator other than knn"

    def asked_sampling(self) -> str:
        """Paired differences are the more precise for sharing all the points."""
        return FULL if self.compare_to and self.sampling == AUTO else self.sampling

    def why_in_full(self) -> str:
        if not self.compare_to:
            return super().why_in_full()
        return "is the default under `compare_to`. Give `sampling: local`"

    def jobs(self) -> dict[str, Self]:
        """A job does not know of `compare_to`, so it is told what follows from that.

        One that is sampled in full anyway is told the same, so that `compare_to` does not rerun it.
        """
        jobs = super().jobs()
        for name, job in jobs.items():
            if self.compare_to or not job.has_local_cells():
                jobs[name] = job.model_copy(update={"sampling": _full_for_auto(job.sampling)})
        return jobs


def _full_for_auto(sampling: Any) -> Any:
    if isinstance(sampling, Several):
        return Several({label: _full_for_auto(one) for label, one in sampling.items()})
    return FULL if sampling == AUTO else sampling
