"""What a user may have meant to type."""

from collections.abc import Iterable
from difflib import SequenceMatcher

NEAR = 0.8


def _likeness(word: str, name: str) -> float:
    word, name = (text.casefold().lstrip("-") for text in (word, name))
    ratio = SequenceMatcher(None, word, name).ratio()
    # In a short word, two swapped letters or one wrong one weigh too much on the ratio.
    wrong = [(a, b) for a, b in zip(word, name, strict=False) if a != b]
    is_swap = len(wrong) == 2 and wrong[0] == wrong[1][::-1]
    is_slip = len(word) == len(name) and (is_swap or (len(wrong) == 1 and len(word) > 3))
    return max(ratio, NEAR * is_slip)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known name that is a slip of the hand away, if there is one."""
    likeness = {name: _likeness(word, name) for name in known}
    best = max(likeness, key=likeness.__getitem__, default=None)
    return best if best is not None and likeness[best] >= NEAR else None
