"""What was checked in each study, as a table to read."""

import re
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from knnexp.basics.sheets import Sheet
from knnexp.basics.text import listed
from knnexp.displays.captions import in_a_sentence
from knnexp.displays.coordinates import meaning, named
from knnexp.simulations.registry import parse_study

HEADINGS = ("Study", "Cells", "Redone", "Against Bayes", "Against exact values", "Largest gap")


def _row(entry: Mapping[str, Any], check: Mapping[str, Any]) -> list[str]:
    quantities = parse_study(entry["settings"]).quantities()
    labels = {name: in_a_sentence(quantities[name].label) for name in check["exact"]}
    exact = "; ".join(
        f"{listed(labels[name] for name in names)} ({cells:,})"
        for cells, names in groupby(labels, check["exact"].get)
    )
    quantity, _, cell = check["largest_gap_at"].partition(" at ")
    cell = re.sub(r"(?:^|(?<=, ))([dnK])=([\d.e]+)", lambda m: named(m[1], meaning(m[2])), cell)
    return [
        entry["title"],
        *(f"{check[key]:,}" for key in ("rows", "redone", "held_against_bayes")),
        exact or "none known",
        f"{check['largest_gap']:.1f} SE, in the {labels[quantity]}, for {cell}" if quantity else "",
    ]


def check_table(studies: Mapping[str, Any], checks: Mapping[str, Any]) -> Sheet:
    """`studies` are the entries of the report's recipe."""
    return Sheet(
        headings=[(heading,) for heading in HEADINGS],
        rows=[_row(entry, checks[name]) for name, entry in studies.items()],
        widths=(0.23, 0.08, 0.1, 0.1, 0.25, 0.24),
    )
