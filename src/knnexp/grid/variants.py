"""An option that is given a list is an axis, and each of its values makes a variant of the study.

A simulation only ever runs as a variant, so its code sees single values.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import ValidationInfo, field_validator

from knnexp.grid.axes import Axis
from knnexp.grid.model import Model
from knnexp.grid.options import Several, is_several, several


class Variant(NamedTuple):
    # The label of each option that varies. One that has no effect here is left out.
    at: dict[str, Any]
    study: Any


class Varied(Model):
    # The keys that are lists anyway; and those that take one value, with what to do instead.
    list_keys: ClassVar[tuple[str, ...]]
    single_keys: ClassVar[dict[str, str]]

    @field_validator("*", mode="wrap")
    @classmethod
    def _read_lists(cls, given: Any, read: Callable[[Any], Any], info: ValidationInfo) -> Any:
        if is_several(given) and info.field_name in cls.single_keys:
            raise ValueError(f"it takes one value. {cls.single_keys[info.field_name]}")
        is_varied = is_several(given) and info.field_name in cls.options()
        return several(given, read) if is_varied else read(given)

    @classmethod
    @cache
    def own_axes(cls) -> dict[str, Axis]:
        """Those that it has whatever its options are."""
        fields = cls.model_fields.items()
        return {name: x for name, field in fields for x in field.metadata if isinstance(x, Axis)}

    @classmethod
    @cache
    def options(cls) -> tuple[str, ...]:
        others = {*cls.own_axes(), *cls.list_keys, *cls.single_keys}
        return tuple(name for name in cls.model_fields if name not in others)

    def varied(self) -> dict[str, Several]:
        return {key: value for key, value in vars(self).items() if isinstance(value, Several)}

    def values(self, option: str) -> list[Any]:
        """All that the option takes, whether it varies or not."""
        value = getattr(self, option)
        return [*value.values()] if isinstance(value, Several) else [value]

    def idle(self) -> tuple[str, ...]:
        """*Variant*: the keys that have no effect with these options."""
        return ()

    def idle_keys(self) -> tuple[str, ...]:
        """The keys that have no effect anywhere, and are not worth showing."""
        first, *others = (variant.study.idle() for variant in self.variants())
        return tuple(key for key in first if all(key in idle for idle in others))

    def variants(self) -> list[Variant]:
        """A study for each way to combine the options, in the order of the table."""
        varied, fields, found = self.varied(), type(self).model_fields, dict[Any, Variant]()
        for labels in product(*varied.values()):
            at = dict(zip(varied, labels, strict=True))
            study = self.model_copy(update={key: varied[key][at[key]] for key in at})
            if idle := study.idle():
                at = {key: label for key, label in at.items() if key not in idle}
                usual = {k: (1,) if k in self.own_axes() else fields[k].default for k in idle}
                study = study.model_copy(update=usual)
            found.setdefault(tuple(at.items()), Variant(at, study))
        return [*found.values()]

    def split_by(self, options: Iterable[str]) -> list[Variant]:
        """A part for each way to combine these options, in which the others still vary."""
        fixed, groups = set(options), defaultdict(list)
        for variant in self.variants():
            groups[tuple(item for item in variant.at.items() if item[0] in fixed)].append(variant)
        return [Variant(dict(at), self.union(members)) for at, members in groups.items()]

    def union(self, members: list[Variant]) -> Self:
        """The part that has just these variants."""
        update = {}
        for key, values in self.varied().items():
            labels = {member.at[key] for member in members if key in member.at}
            update[key] = values.only(*labels) if labels else getattr(members[0].study, key)
        return self.model_copy(update=update)
