"""A study: the validated keys of one simulation, and the grid of variants and cells that they span.

An option that is given a list is an axis. Each way to combine such options is a *variant*, and each
of a variant's points in d, n and K is a *cell*, which becomes a row of the study's table.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

from knnexp.study.axes import K_RULE, USUAL_AXES, Axis, Several, as_plain
from knnexp.study.own_code import Reference, file_of
from knnexp.study.own_files import files_in
from knnexp.study.quantities import DIFF, Quantity
from knnexp.study.simulation import LOCAL, About, Simulation, Variant, about_with_records


@dataclass(frozen=True, eq=False)
class Study:
    model: type[Simulation]
    # The value of each of the model's keys. An option that was given a list has `Several`.
    keys: dict[str, Any]
    simulation: str
    fan_out: tuple[str, ...]
    title: str | None
    on_request: bool
    inputs: tuple[str, ...] | None

    @property
    def parameters(self) -> dict[str, Any]:
        """The keywords of the user's functions. Each varies as an option does."""
        return self.keys.get("parameters") or {}

    def varied(self) -> dict[str, Several]:
        keys = self.keys | self.parameters
        return {key: value for key, value in keys.items() if isinstance(value, Several)}

    def values(self, option: str) -> list[Any]:
        """All that the option takes, whether it varies or not."""
        value = (self.keys | self.parameters).get(option)
        return [*value.values()] if isinstance(value, Several) else [value] * (value is not None)

    def axes(self) -> dict[str, Axis]:
        """The coordinates of a cell. The seeds are not among them: a table pools those."""
        axes = {
            K_RULE if name == "K" and self.k_rules() else name: axis
            for name, axis in self.model.axes().items()
        }
        for key in self.varied():
            title = None if key in self.parameters else self.model.model_fields[key].title
            axes[key] = Axis(title or key.replace("_", " ").capitalize())
        return axes

    def k_rules(self) -> tuple[str, ...]:
        return self.model.model_construct(**self.keys).k_rules()

    def grid(self) -> dict[str, tuple[Any, ...]]:
        keys = self.keys | self.parameters | {K_RULE: self.k_rules()}
        return {axis: tuple(keys[axis]) for axis in (*self.axes(), "seed")}

    def size(self) -> int:
        """The points of the grid, with the seeds and with the cells that are not run."""
        return math.prod(map(len, self.grid().values()))

    @cached_property
    def variants(self) -> list[Variant]:
        """In the order of the table. Two that differ only in a key with no effect are one."""
        varied, fields, found = self.varied(), self.model.model_fields, dict[Any, Variant]()
        for labels in product(*varied.values()):
            at = dict(zip(varied, labels, strict=True))
            one = self.with_keys(**{key: varied[key][label] for key, label in at.items()})
            keys = dict(one.keys)
            if one.parameters and "estimator" in keys:
                keys["estimator"] = replace(keys["estimator"], keywords=one.parameters)
            chosen = self.model.model_construct(**keys)
            usual = {k: (1,) if k in USUAL_AXES else fields[k].default for k in chosen.idle()}
            at = {key: label for key, label in at.items() if key not in usual}
            found.setdefault(tuple(at.items()), Variant(at, chosen.model_copy(update=usual)))
        return [*found.values()]

    @property
    def first_with_neighbors(self) -> Variant:
        """Or else the first variant."""
        return min(self.variants, key=lambda variant: not variant.has_neighbors)

    def grouped_by(self, options: Iterable[str]) -> list[tuple[dict[str, Any], list[Variant]]]:
        """The variants that agree in these options, with the labels that they share."""
        fixed, groups = set(options), defaultdict(list)
        for variant in self.variants:
            groups[tuple(item for item in variant.at.items() if item[0] in fixed)].append(variant)
        return [(dict(at), members) for at, members in groups.items()]

    def with_keys(self, **keys: Any) -> Self:
        if own := {name: keys.pop(name) for name in self.parameters if name in keys}:
            keys["parameters"] = self.parameters | own
        return replace(self, keys=self.keys | keys)

    def only(self, variants: Sequence[Variant]) -> Self:
        """The part of the study that has just these variants."""
        keys = {}
        for key, values in self.varied().items():
            labels = {variant.at[key] for variant in variants if key in variant.at}
            keys[key] = values.only(*labels) if labels else getattr(variants[0].simulation, key)
        return self.with_keys(**keys)

    def idle_keys(self) -> dict[str, str]:
        """The keys that have no effect in any variant."""
        first, *others = (variant.simulation.idle() for variant in self.variants)
        return {key: why for key, why in first.items() if all(key in idle for idle in others)}

    def has_cells(self) -> bool:
        return any(any(simulation.cells()) for _, simulation in self.variants)

    def reasons_left_out(self) -> Iterator[str]:
        """One for each point of the grid that is not run."""
        for _, simulation in self.variants:
            yield from filter(None, map(simulation.why_left_out, simulation.grid_points()))

    def has_local_cells(self) -> bool:
        samplers = ((simulation, simulation.sampler()) for _, simulation in self.variants)
        return any(s and LOCAL in map(s.way, simulation.cells()) for simulation, s in samplers)

    def settings(self) -> dict[str, Any]:
        """All that the numbers depend on, as plain values that `read_study` reads back."""
        keys, idle = (
            {"simulation": self.simulation, "inputs": self.inputs},
            {*self.idle_keys(), *self.parameters},
        )
        keys |= {key: value for key, value in self.keys.items() if key not in idle}
        return {key: as_plain(value) for key, value in keys.items() if value is not None}

    def flat_settings(self) -> dict[str, Any]:
        """With each of the `parameters` as a key of its own."""
        settings = self.settings()
        parameters = settings.pop("parameters", {})
        return settings | parameters

    def own_code(self) -> list[Reference]:
        return [*simulation.own_code() for _, simulation in self.variants]

    def files(self) -> list[Path]:
        """The user's files that the config names. Their code may use more."""
        data = (*simulation.data_files() for _, simulation in self.variants)
        places = (Path(name).expanduser() for name in (*data, *(self.inputs or ())))
        code = filter(None, map(file_of, self.own_code()))
        return [*dict.fromkeys([*code, *(*files_in(place) for place in places)])]

    @cached_property
    def about(self) -> About:
        return about_with_records(self.model, self.variants)

    @property
    def main(self) -> str:
        return next(iter(self.about.quantities))

    @property
    def baseline(self) -> str | None:
        """The estimator from which the main quantity's differences are taken."""
        return self.keys.get("compare_to")

    def quantities(self) -> dict[str, Quantity]:
        """Under `compare_to`, the main quantity's difference follows it."""
        (name, main), *others = self.about.quantities.items()
        label = f"{main.short} minus that of {self.baseline}"
        gap = Quantity(label, least=-main.most, most=main.most, can_vanish=True)
        return {name: main, **({name + DIFF: gap} if self.baseline else {}), **dict(others)}

    @cached_property
    def trial_noun(self) -> str:
        """A local trial with several queries is no single training set."""
        samplers = filter(None, (simulation.sampler() for _, simulation in self.variants))
        has_many_sets = any(sampler.queries > 1 for sampler in samplers) and self.has_local_cells()
        return "trial" if has_many_sets else self.about.trial_noun
