"""The lecture figures, in the order of the story. Importing this is cheap.

Each is drawn by the module of its name in `figures/lectures/`. A figure with the name of a study
lists that study, and stands in for its plain plot.
"""

from typing import NamedTuple

ALGORITHM, WORKS, FAILS = "The algorithm", "Why it works", "Where it fails"
BIAS, REAL_DATA, STUDIES = "Bias and variance", "Real data", "Studies"
CATEGORIES = (ALGORITHM, WORKS, FAILS, BIAS, REAL_DATA, STUDIES)


class Entry(NamedTuple):
    category: str
    title: str
    # By stem under results/tables.
    tables: tuple[str, ...] = ()


CATALOG: dict[str, Entry] = {}

LECTURE_FIGURES = {figure: entry.tables for figure, entry in CATALOG.items()}
