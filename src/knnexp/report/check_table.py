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
from knnexp.study.checks import Check

HEADINGS = (
    "Study",
    "Cells",
    "Redone",
    "Against Bayes",
    "Main result against exact value",
    "Side results against exact values",
    "Largest gap",
)


def _row(entry: Mapping[str, Any], check: Check) -> list[str]:
    quantities = parse_study(entry["settings"]).quantities()
    labels = {name: in_a_sentence(quantities[name].label) for name in check.exact}
    sides = "; ".join(
        f"{listed(labels[name] for name in names)} ({cells:,})"
        for cells, names in groupby((x for x in labels if x != check.main), check.exact.get)
    )
    quantity, _, cell = check.largest_gap_at.partition(" at ")
    cell = re.sub(r"(?:^|(?<=, ))([dnK])=([\d.e]+)", lambda m: named(m[1], meaning(m[2])), cell)
    certain = f", and {check.certain_cells:,} exact in every trial" if check.certain_cells else ""
    return [
        entry["title"],
        *(f"{cells:,}" for cells in (check.rows, check.redone, check.held_against_bayes)),
        f"{check.main_cells:,}{certain}",
        sides or "none",
        f"{check.largest_gap:.1f} SE, in the {labels[quantity]}, for {cell}" if quantity else "",
    ]


def check_table(studies: Mapping[str, Any], checks: Mapping[str, Check]) -> Sheet:
    """`studies` are the entries of the report's recipe."""
    return Sheet(
        headings=[(heading,) for heading in HEADINGS],
        rows=[_row(entry, checks[name]) for name, entry in studies.items()],
        widths=(0.19, 0.07, 0.09, 0.09, 0.15, 0.21, 0.2),
    )
