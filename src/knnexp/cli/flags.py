"""Refuse a flag that is neither ours nor Snakemake's, and say what would work."""

import re
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from itertools import takewhile, zip_longest

lazy from snakemake.cli import get_argument_parser

from knnexp.basics.errors import KnnexpError
from knnexp.basics.spelling import nearest

_FLAG = r"--?[A-Za-z][\w.-]*"


def flags_of(parser: ArgumentParser) -> list[str]:
    """The parser's flags, read from its help because argparse has no public list of them."""
    uncoloured = re.sub(r"\x1b\[[\d;]*m", "", parser.format_help())
    entries = re.findall(r"^  (-\S+(?: \S+)*)", uncoloured, re.MULTILINE)
    return [*re.findall(f"(?:^|, )({_FLAG})", entry) for entry in entries]


def _is_snakemakes(flag: str, theirs: Sequence[str], own: Sequence[str]) -> bool:
    if flag in theirs:
        return True
    if not flag.startswith("--"):  # Such as -np. But -label is a slip for --label.
        return f"-{flag}" not in (*own, *theirs)
    is_abbreviation = any(known.startswith(flag) for known in theirs)
    return is_abbreviation and len(flag) > len("--n") and not nearest(flag, own)


def require_known_flags(
    others: Sequence[str], own: Sequence[str], way_to_set: Callable[[str, str], str | None]
) -> None:
    """Refuse an unknown flag. If it is a key of the config, `way_to_set` says how to set it."""
    words = [*takewhile(lambda word: word != "--", others)]
    given = [
        (match[1], match[2] or following)
        for word, following in zip_longest(words, words[1:], fillvalue="VALUE")
        if (match := re.fullmatch(f"({_FLAG})(?:=(.*))?", word))
    ]
    if not given:
        return
    theirs = flags_of(get_argument_parser())
    for flag, value in given:
        if not _is_snakemakes(flag, theirs, own):
            key, long = flag.lstrip("-").replace("-", "_"), [f for f in theirs if f[1] == "-"]
            near = nearest(flag, own)
            advice = None if near else way_to_set(key, "VALUE" if value[0] == "-" else value)
            if not advice and (near := near or nearest(flag, long)):
                advice = f"Did you mean {near}?"
            raise KnnexpError(f"there is no flag {flag}. {advice or 'See --help.'}")
