"""What `auto` and `all` come to on the axes of a data set."""

from collections.abc import Iterable
from typing import Any, Final

ALL: Final = "all"
AUTO: Final = "auto"

USUAL_K = (1, 3, 5, 9, 15, 25, 51)
# Added a few at a time, for as long as the error may still be falling.
FURTHER_K: tuple[tuple[int, ...], ...] = ((), (101, 201), (401, 801), (1601,))
# Spaced for a log axis.
CANDIDATES: dict[str, tuple[Any, ...]] = {
    "d": (1, 2, 3, 5, 10, 20, 50, 100, 200, ALL),
    "n": (*(factor * 10**power for power in range(1, 9) for factor in (1, 3)), ALL),
    "K": sum(FURTHER_K, USUAL_K),
}


def candidates(axis: str, given: Iterable[Any]) -> list[Any]:
    values = (x for value in given for x in (CANDIDATES[axis] if value == AUTO else [value]))
    return [*dict.fromkeys(values)]


def dimensions(given: Iterable[Any], columns: int) -> list[int]:
    automatic = [d for d in CANDIDATES["d"][:-1] if d < 0.7 * columns]
    return _resolved(given, automatic, columns)


def sizes(given: Iterable[Any], rows: int) -> list[int]:
    return _resolved(given, [n for n in CANDIDATES["n"][:-1] if n < 0.75 * rows][-5:], rows)


def _resolved(given: Iterable[Any], automatic: list[int], whole: int) -> list[int]:
    meanings = {ALL: [whole], AUTO: [*automatic, whole]}
    return sorted({x for value in given for x in meanings.get(value, [value]) if x <= whole})
