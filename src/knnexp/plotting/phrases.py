"""Phrases that all figures and tables share, and the user's replacements for our words."""

import re
from collections.abc import Collection, Container, Mapping
from typing import Literal

from knnexp.basics.text import counted

FAINT_LINES = "Faint lines only join the points."


def in_a_sentence(label: str) -> str:
    """A label without its capital, unless it starts with an abbreviation or a name."""
    is_name = label[1:2].isupper() or label.startswith("Bayes")
    return label if is_name else label[:1].lower() + label[1:]


def count_column(columns: Container[str]) -> str:
    """The column of a study's table that says how many trials are behind each row."""
    return "splits" if "splits" in columns else "trials"


def how_many(counts: Collection[float], noun: str) -> str:
    """Such as `8 training sets`, or `at least 8 training sets` if the counts differ."""
    return f"{'at least ' if max(counts) > min(counts) else ''}{counted(min(counts), noun)}"


def evidence(amount: str, where: Literal["table", "figure", "lecture"], has_bars: bool) -> str:
    """A caption's sentence on how many trials are behind its numbers, and on their error bars."""
    if where == "table":
        return f"Each value comes from {amount}."
    if not has_bars:
        joint = "so it" if where == "lecture" else "and"
        return f"Each point comes from {amount}, {joint} has no error bar."
    if where == "lecture":
        return (
            f"Points are simulated from {amount} each; their bars, which are 95% intervals, may be "
            "smaller than the markers."
        )
    return (
        f"Each point comes from {amount}; bars, which may be smaller than the markers, are 95% "
        "intervals."
    )


class Rewording:
    """Replaces whole words and phrases, the longest first, and remembers which it has met."""

    def __init__(self, replacements: Mapping[str, str] | None = None) -> None:
        self.replacements = replacements or {}
        self.used: set[str] = set()
        phrases = map(re.escape, sorted(self.replacements, key=len, reverse=True))
        # A word that follows a dot is part of an import path, and is left alone.
        self._pattern = re.compile(rf"(?<!\w)(?<!\w\.)(?:{'|'.join(phrases) or '(?!)'})(?!\w)")

    def __call__(self, text: str) -> str:
        self.used.update(self._pattern.findall(text))
        return self._pattern.sub(lambda found: self.replacements[found[0]], text)
