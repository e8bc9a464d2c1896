"""Everything that is wrong with an input, told at once with a command that gets past it."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.formats import as_path


@dataclass
class Refusals:
    """`options` start as the user's, and take in the way out of each fault."""

    source: Any
    options: dict[str, Any]
    other_flags: Sequence[str] = ()
    faults: list[str] = field(default_factory=list)
    needs_mending: bool = False

    def add(self, fault: str, **way_out: str) -> None:
        self.faults.append(fault)
        self.needs_mending |= not way_out
        for name, value in way_out.items():
            is_list = name == "ignore"
            self.options[name] = [*self.options[name], value] if is_list else value

    @contextmanager
    def catching(self, **way_out: str) -> Iterator[None]:
        try:
            yield
        except KnnexpError as error:
            self.add(str(error), **way_out)

    def check(self) -> None:
        if not self.faults:
            return
        lines = [f"- {fault}" for fault in self.faults[:20]] if self.faults[1:] else self.faults[:]
        lines += [f"- and {len(self.faults) - 20:,} more."] * (len(self.faults) > 20)
        lines[:0] = [f"There are {len(self.faults):,} things to settle."] * (len(lines) > 1)
        lines += [] if self.needs_mending else ["To go on as things are:", f"  {self._command()}"]
        raise KnnexpError("\n".join(lines))

    def _command(self) -> str:
        given = {name: value for name, value in self.options.items() if value is not None}
        given = {k: v for k, v in given.items() if not isinstance(v, list) or v}
        is_plain = {k: k in ("ignore", "features") or as_path(v) for k, v in given.items()}
        if not as_path(self.source) or not all(is_plain.values()):
            keywords = (f"{k}={v!r}" if is_plain[k] else f"{k}={k}" for k, v in given.items())
            return f"knnexp.diagnose(data, {', '.join(keywords)})"
        words = ["knnexp", "data", str(self.source)]
        for name, value in given.items():
            values = [*dict.fromkeys(value)] if isinstance(value, list) else [str(value)]
            # After a space, a name such as -x would pass for a flag.
            is_safe = not any(text.startswith("-") for text in values)
            words += [f"--{name}", *values] if is_safe else [f"--{name}={v}" for v in values]
        return shlex.join([*words, *self.other_flags])
