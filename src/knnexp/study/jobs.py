"""A job is the part of a study that one process measures. It leaves its results in a JSON file."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from knnexp.basics.files import read_json, write_file
from knnexp.study.axes import Several, in_file_name
from knnexp.study.batch import Place
from knnexp.study.estimator_choice import EstimatorChoice
from knnexp.study.grid import Study
from knnexp.study.own_code import Reference
from knnexp.study.simulation import AUTO, FULL, LOCAL, Variant

# Columns of equal length: the axes, then `QUANTITY.FIELD` for each field of each Moments.
Columns = dict[str, np.ndarray]
# The one column with several numbers in a row: see `uncertainty.differences`.
PAIRED = "paired"
# Each n with its values of K. A simulation without such an axis has just the value 1.
_Sizes = dict[int, list[int]]


@dataclass(frozen=True)
class Run:
    """Variants that differ only in their estimator, and so are measured on the same draws."""

    # The labels that they share.
    at: dict[str, Any]
    variants: list[Variant]
    is_local: bool = False
    places: tuple[Place, ...] = ()

    @property
    def simulation(self) -> Any:
        """The one that measures for all. Not every variant has a K and a metric."""
        return max(self.variants, key=lambda v: (v.has_neighbors, v.takes_k)).simulation

    def grid(self) -> dict[str, tuple[Any, ...]]:
        """For a message that says where something went wrong."""
        own = {axis: getattr(self.simulation, axis) for axis in (*self.simulation.axes(), "seed")}
        return own | {key: (label,) for key, label in self.at.items()}

    def estimator(self, label: Any) -> EstimatorChoice:
        return next(own.estimator for at, own in self.variants if at["estimator"] == label)

    def own_code(self) -> list[Reference]:
        return [*simulation.own_code() for _, simulation in self.variants]

    def needs_processes(self) -> bool:
        """Whether it runs code that threads cannot share."""
        return any(v.estimator and not v.estimator.is_built_in for v in self.variants)


def _place(at: dict[str, Any], is_local: bool, members: list[tuple[Variant, _Sizes]]) -> Place:
    """From each variant that has cells there. Those with neighbours all have the same cells."""
    searched: _Sizes = {}
    voters, fits = [], []
    for variant, sizes in members:
        if variant.has_neighbors:
            searched = sizes
            voters += [variant.contender()] if variant.estimator else []
        else:
            for k in sorted({*ks for ks in sizes.values()}):
                fits.append((variant.contender(k), [n for n in sizes if k in sizes[n]]))
    return Place(at, is_local, {n: np.unique(ks) for n, ks in searched.items()}, voters, fits)


def _sampled(run: Run) -> Iterator[Run]:
    """Its cells that are sampled in full, and then its local ones."""
    apart = [name for name, axis in run.simulation.axes().items() if not axis.is_shared]
    # Whether it is local -> the place -> the variant's position -> its sizes there.
    found: dict[bool, Any] = {False: defaultdict(dict), True: defaultdict(dict)}
    for position, (_, simulation) in enumerate(run.variants):
        sampler = simulation.sampler()
        for cell in simulation.cells():
            is_local = sampler is not None and sampler.way(cell) == LOCAL
            sizes = found[is_local][tuple(cell[axis] for axis in apart)].setdefault(position, {})
            sizes.setdefault(cell.get("n", 1), []).append(cell.get("K", 1))
    for is_local, by_place in found.items():
        places = []
        for values, by_variant in sorted(by_place.items()):
            members = [(run.variants[position], sizes) for position, sizes in by_variant.items()]
            places.append(_place(dict(zip(apart, values, strict=True)), is_local, members))
        if positions := sorted(set().union(*by_place.values())):
            yield Run(run.at, [run.variants[i] for i in positions], is_local, tuple(places))


@dataclass(frozen=True)
class Job:
    # The study, with only this job's values on the axes of `fan_out`.
    part: Study

    def runs(self) -> list[Run]:
        others = [key for key in self.part.varied() if key != "estimator"]
        return [Run(at, variants) for at, variants in self.part.grouped_by(others)]

    def sampled_runs(self) -> list[Run]:
        """Each is sampled in one way, and knows its cells."""
        return [*_sampled(run) for run in self.runs()]


def _without_baseline(part: Study) -> Study:
    """Differences are taken by the table, so that another `compare_to` reruns no job.

    Under `compare_to`, `auto` means `full`. The job is told so, and told the same if it has no
    local cells anyway.
    """
    if "compare_to" not in part.keys:
        return part
    keys: dict[str, Any] = {"compare_to": None}
    if "sampling" in part.keys and (part.baseline or not part.has_local_cells()):
        ways = [FULL if way == AUTO else way for way in part.values("sampling")]
        labels = part.varied().get("sampling")
        keys["sampling"] = Several(zip(labels, ways, strict=True)) if labels else ways[0]
    return part.with_keys(**keys)


def jobs_of(study: Study) -> dict[str, Job]:
    """As `fan_out` splits it, by names such as `d2_seed0`."""
    jobs = {}
    for at, variants in study.grouped_by(study.fan_out):
        whole = study.only(variants)
        axes = [axis for axis in (*study.model.axes(), "seed") if axis not in whole.idle_keys()]
        split = {axis: whole.keys[axis] for axis in axes if axis in study.fan_out}
        for values in product(*split.values()):
            fixed = dict(zip(split, values, strict=True))
            part = whole.with_keys(**{axis: (value,) for axis, value in fixed.items()})
            if part.has_cells():
                name = "_".join(key + in_file_name(x) for key, x in (fixed | at).items())
                jobs[name or "all"] = Job(_without_baseline(part))
    return jobs


class Found(NamedTuple):
    """The sufficient statistics of some cells of one variant."""

    at: dict[str, Any]
    columns: Columns


def join(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def columns_at(at: dict[str, Any], results: list[Found]) -> Columns:
    """All that the jobs have found for a variant, which may be nothing."""
    parts = [found.columns for found in results if found.at == at]
    return join(parts) if parts else {}


def write_results(path: str | Path, results: list[Found]) -> None:
    """JSON keeps every bit, and needs no slow import."""
    write_file(path, json.dumps(results, default=np.ndarray.tolist))


def read_results(paths: Iterable[str | Path]) -> list[Found]:
    return [Found(*found) for path in paths for found in read_json(path)]
