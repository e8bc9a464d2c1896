"""Phrases that all figures and tables share, and the user's replacements for our words."""

import math
import re
from collections.abc import Collection, Container, Iterable, Mapping
from itertools import count
from pathlib import Path
from textwrap import indent

lazy import yaml

from knnexp.basics.files import read_json
from knnexp.basics.text import counted

FAINT_LINES = "Faint lines only join the points."
SLOT = re.compile(r"\{\d+\}")
# A number that stands alone. Those in "1-NN", "95%" and "[0, 1]" belong to the words.
_NUMBER = re.compile(r"(?<!\S)−?\d+(?:[,.]\d+)*(?: × 10)?[⁻⁰¹²³⁴-⁹]*(?=\)?[,.;:]?(?: |$))(?! × 10)")
# A panel's letter, as in "(a) " or "(b, c) ", is no part of the sentence that follows it.
_BETWEEN_SENTENCES = re.compile(r"((?:^|(?<=\.) )\([a-z](?:, [a-z])*\) |(?<=\.) )")
_HOW_TO_FILL_IN = """\
# Every label and caption sentence of this run. Copy the entries into your config, and change the
# text after each colon. {1} and {2} stand for the first and the second number of the text.
wording:
"""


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


class Rewording:
    """Replaces whole labels and whole sentences, so that no sentence is in two languages.

    An entry may have {1}, {2} and so on in place of numbers. It then holds for any run.
    """

    def __init__(self, replacements: Mapping[str, str] | None = None) -> None:
        self.replacements = replacements or {}
        # Each label and sentence that was met, as the entry that gives its present words.
        self.entries: dict[str, str] = {}

    def __call__(self, label: str) -> str:
        # A label such as "weighted, K = 5" joins two labels. Each may have its own entry.
        parts = label.split(", ")
        worded = [part for part in parts if re.search(r"[^\W\d]{2}", part)]
        if worded and not self._has(label) and all(map(self._has, worded)):
            return ", ".join(map(self._replace, parts))
        return self._replace(label)

    def caption(self, text: str) -> str:
        pieces = _BETWEEN_SENTENCES.split(text)
        pieces[::2] = map(self._replace, pieces[::2])
        return "".join(pieces)

    def _has(self, text: str) -> bool:
        return text in self.replacements or _with_slots(text) in self.replacements

    def _replace(self, text: str) -> str:
        key = text if text in self.replacements else _with_slots(text)
        if key in self.replacements or any(map(str.isalpha, key)):
            self.entries[key] = self.replacements.get(key, key)
        if key not in self.replacements:
            return text
        numbers = {f"{{{place}}}": found for place, found in enumerate(_NUMBER.findall(text), 1)}
        return SLOT.sub(lambda slot: numbers.get(slot[0], slot[0]), self.replacements[key])


def _with_slots(text: str) -> str:
    places = count(1)
    return _NUMBER.sub(lambda _: f"{{{next(places)}}}", text)


def wording_form(files: Iterable[str]) -> str:
    """The key `wording` of a config, from the entries that each figure and table has written."""
    form, seen = _HOW_TO_FILL_IN, set[str]()
    for file in map(Path, files):
        entries = {old: new for old, new in read_json(file).items() if old not in seen}
        seen |= set(entries)
        if entries:
            lines = yaml.safe_dump(
                entries, default_style='"', allow_unicode=True, sort_keys=False, width=math.inf
            )
            form += indent(f"\n# The {file.parent.name} {file.stem}\n{lines}", "  ")
    return form
