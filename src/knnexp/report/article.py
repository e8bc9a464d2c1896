"""Fill the article's template, with every picture, table and script inside the page."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from knnexp.basics.files import read_json
from knnexp.basics.rewording import Rewording
from knnexp.displays.table_files import pivot_of
from knnexp.figures.catalog import REQUESTED, SUPPORTING
from knnexp.lectures.claims import CLAIMS
from knnexp.lectures.reading_tables import reading_table
from knnexp.lectures.titles import title_of
from knnexp.report.check_table import check_table
from knnexp.report.explorer import views
from knnexp.report.maths import Dollars, formula, typeset
from knnexp.report.outline import Outline, anchor
from knnexp.report.table_widths import least_width, pieces
from knnexp.report.terms import Terms
from knnexp.runs.paths import NAMES
from knnexp.study.checks import Check, what_chance_gives
from knnexp.study.csv_files import read_table
from knnexp.targets import BUMP_DECAY

PAGE = Path(__file__).with_name("page")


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
        "chance": what_chance_gives(checks.values()),
        "claims": tables["claims"].fillna("").to_dict("records") if contents["lectures"] else [],
        "views": views(studies, tables),
        "typeset": partial(typeset, as_typed=contents["own_words"]),
    }
    template, draft = _environment().get_template("article.html"), Outline()
    template.render(context, outline=draft, terms=Terms())
    return template.render(context, outline=Outline(draft), terms=Terms())
