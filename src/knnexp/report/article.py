"""Fill the article's template. Every picture, table and script is embedded in the one page."""

import math
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import partial
from importlib.metadata import distribution
from itertools import groupby
from pathlib import Path
from string import ascii_lowercase, digits
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from knnexp.basics.files import read_json
from knnexp.basics.text import listed, split_at_tables
from knnexp.lectures.catalog import REQUESTED, SUPPORTING
from knnexp.lectures.claims import CLAIMS
from knnexp.lectures.reading_tables import reading_table
from knnexp.lectures.syllabus import title_of
from knnexp.plotting.coordinates import meaning, named
from knnexp.plotting.phrases import Rewording, in_a_sentence
from knnexp.plotting.pivot import pivot_of
from knnexp.plotting.printed_table import PrintedTable
from knnexp.report.column_key import key
from knnexp.report.explorer import views
from knnexp.report.maths import Dollars, formula, typeset
from knnexp.report.terms import Terms
from knnexp.runs.paths import NAMES
from knnexp.simulations.registry import parse_study
from knnexp.study.checks import Check, what_chance_gives
from knnexp.study.csv_files import read_table
from knnexp.targets import BUMP_DECAY

PAGE = Path(__file__).with_name("page")
# Lengths in a table, in widths of a digit: a column's least padding, the width that a table of
# sentences needs, and a line on a phone.
PADDING, PROSE_WIDTH, PHONE_LINE = 1, 76, 32
# Bold text is wider by this factor.
BOLD = 1.12
CHECK_HEADINGS = (
    "Study",
    "Cells",
    "Redone",
    "Against Bayes",
    "Main result against exact value",
    "Side results against exact values",
    "Largest gap",
)


def anchor(kind: str, name: str) -> str:
    return f"{kind}-{quote(name)}"


class Outline:
    """The article's sections, and the numbers of its figures and tables.

    The template fills it in as it goes. As in LaTeX, it runs twice, and links use the first pass.
    """

    def __init__(self, earlier: Outline | None = None) -> None:
        # The contents' words for each section, by its id.
        self.sections: dict[str, str] = {}
        # Such as `Figure 3`, by the id of each figure and table.
        self.labels: dict[str, str] = {}
        self.whole = earlier or self

    def section(self, place: str, words: str) -> str:
        self.sections[place] = words
        return place

    def place(self, noun: str, place: str) -> str:
        number = 1 + sum(label.startswith(noun) for label in self.labels.values())
        return self.labels.setdefault(place, f"{noun}\N{NO-BREAK SPACE}{number}")

    def link(self, place: str) -> str:
        """Empty for a figure or table that this run lacks."""
        label = self.whole.labels.get(place)
        return Markup('<a href="#{}">{}</a>').format(place, label) if label else ""

    def see(self, *figures: str, table: str = "") -> str:
        """Links in brackets, for the end of a clause that also stands without them."""
        places = [*(anchor("figure", name) for name in figures), anchor("table", table)]
        links = Markup(", ").join(filter(None, map(self.link, places)))
        return Markup(" ({})").format(links) if links else ""


def pieces(number: str) -> list[str]:
    """Split a value from its interval, where a line may break. A long range is split too."""
    return re.split(r" (?=[±(]|to )" if len(number) > PHONE_LINE else r" (?=[±(])", number)


def _length(char: str) -> float:
    """A generous estimate of a character's width, which also holds in a wide font."""
    is_usual = char in digits + ascii_lowercase and char not in "mw"
    return 0.66 if char in " .,()filrt" else 1 if is_usual else 1.6


def _longest(texts: Iterable[str]) -> float:
    return max((sum(map(_length, text)) for text in set(texts)), default=0)


def least_width(sheet: PrintedTable) -> int:
    """On a page that is narrower than this, the table's rows are stacked."""
    if sheet.widths:
        return PROSE_WIDTH
    width = 0.0
    for column, (heading, *cells) in enumerate(zip(sheet.heading_line(), *sheet.rows, strict=True)):
        split = str.split if column < sheet.stubs else pieces
        body = _longest(*split(cell) for cell in cells)
        width += PADDING + max(BOLD * _longest(heading.split()), body * (BOLD if sheet.bold else 1))
    return math.ceil(width)


def _check_row(entry: Mapping[str, Any], check: Check) -> list[str]:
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


def check_table(studies: Mapping[str, Any], checks: Mapping[str, Check]) -> PrintedTable:
    """What was checked in each study. `studies` are the entries of the report's recipe."""
    return PrintedTable(
        headings=[(heading,) for heading in CHECK_HEADINGS],
        rows=[_check_row(entry, checks[name]) for name, entry in studies.items()],
        widths=(0.19, 0.07, 0.09, 0.09, 0.15, 0.21, 0.2),
    )


def _plotly() -> str:
    file = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Path(str(file)).read_text(encoding="utf-8")


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(PAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=[Dollars],
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        paths=NAMES,
        REQUESTED=REQUESTED,
        SUPPORTING=SUPPORTING,
        CLAIMS=CLAIMS,
        BUMP_DECAY=BUMP_DECAY,
        anchor=anchor,
        data_url=_data_url,
        formula=formula,
        least_width=least_width,
        pieces=pieces,
        plotly=_plotly,
        split_at_tables=split_at_tables,
        title_of=title_of,
    )
    return environment


def article(contents: Mapping[str, Any], inputs: Iterable[str]) -> str:
    """`contents` is the report's recipe, and `inputs` says where each of its `files` is."""
    files = {name: Path(file) for name, file in zip(contents["files"], inputs, strict=True)}
    studies, reading = contents["studies"], contents["reading_tables"]
    tables = {name: read_table(files[NAMES.table(name)]) for name in (*studies, *reading)}
    profiles = (f"{name}/profile" for name in studies)  # They hold a data set's best K.
    tables |= {p: read_table(files[NAMES.table(p)]) for p in profiles if NAMES.table(p) in files}
    checks = {name: Check(**read_json(files[NAMES.check(name)])) for name in studies}
    context = {
        **contents,
        "files": files,
        "screens": {name: read_json(files[NAMES.screens(name)]) for name in contents["figures"]},
        "lecture_sheets": {name: reading_table(name, tables[name]) for name in reading},
        "own_sheets": {
            name: pivot_of(recipe, tables).sheet(Rewording(recipe["wording"]))
            for name, recipe in contents["tables"].items()
        },
        "check_sheet": check_table(studies, checks),
        "troubles": [
            f"In {studies[k]['title']}, {text}" for k in checks for text in checks[k].troubles
        ],
        "chance": what_chance_gives(checks.values()),
        "claims": tables["claims"].fillna("").to_dict("records") if contents["lectures"] else [],
        "key": partial(key, files=files, studies=studies),
        "views": views(studies, tables),
        "typeset": partial(typeset, as_typed=contents["own_words"]),
    }
    template, draft = _environment().get_template("article.html"), Outline()
    template.render(context, outline=draft, terms=Terms())
    return template.render(context, outline=Outline(draft), terms=Terms())
