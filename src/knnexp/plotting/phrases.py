"""Phrases that all figures and tables share, and the user's replacements for our words."""

import re
from collections.abc import Mapping


class Rewording:
    """Replaces whole words and phrases, the longest first, and remembers which it has met."""

    def __init__(self, replacements: Mapping[str, str] | None = None) -> None:
        self.replacements = replacements or {}
        self.used: set[str] = set()
        phrases = map(re.escape, sorted(self.replacements, key=len, reverse=True))
        # The end of an import path is no word of its own.
        self._pattern = re.compile(rf"(?<!\w)(?<!\w\.)(?:{'|'.join(phrases) or '(?!)'})(?!\w)")

    def __call__(self, text: str) -> str:
        self.used.update(self._pattern.findall(text))
        return self._pattern.sub(lambda found: self.replacements[found[0]], text)
