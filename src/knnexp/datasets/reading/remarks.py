"""What the user is told: notes on each step, or all faults at once with a command that works."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted_list


@dataclass
class Remarks:
    options: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    # Each with the options that get past it. Without any, the file has to be mended.
    faults: list[tuple[str, dict[str, str]]] = field(default_factory=list)

    def name(self, sentence: str, names: Sequence[str]) -> None:
        self.notes += [sentence.format(quoted_list(names))] if names else []

    def refuse(self, fault: str, **way_out: str) -> None:
        self.faults.append((fault, way_out))

    @contextmanager
    def catching(self, **way_out: str) -> Iterator[None]:
        try:
            yield
        except KnnexpError as error:
            self.refuse(str(error), **way_out)

    def check(self, source: Any, other_flags: Sequence[str]) -> None:
        if not self.faults:
            return
        lines, ways = map(list, zip(*self.faults, strict=True))
        if len(lines) > 1:
            lines = [f"There are {len(lines):,} things to settle.", *(f"- {x}" for x in lines)]
        given = self.options | {name: value for way in ways for name, value in way.items()}
        given["ignore"] = [*self.options["ignore"], *(w["ignore"] for w in ways if "ignore" in w)]
        command = f"To go on with the data as they are:\n  {_command(source, given, other_flags)}"
        raise KnnexpError("\n".join([*lines, command] if all(ways) else lines))


def _command(source: Any, options: dict[str, Any], other_flags: Sequence[str]) -> str:
    given = {k: v for k, v in options.items() if isinstance(v, str | Path | list) and v}
    objects = [k for k, v in options.items() if hasattr(v, "shape") or isinstance(v, tuple)]
    if objects or not isinstance(source, str | Path):
        keywords = [*(f"{k}=..." for k in objects), *(f"{k}={v!r}" for k, v in given.items())]
        return f"knnexp.diagnose(data, {', '.join(keywords)})"
    words = ["knnexp", "data", str(source)]
    for name, value in given.items():
        values = [*dict.fromkeys(value)] if isinstance(value, list) else [str(value)]
        is_safe = not any(text.startswith("-") for text in values)  # -x would pass for a flag.
        words += [f"--{name}", *values] if is_safe else [f"--{name}={text}" for text in values]
    return shlex.join([*words, *other_flags])
