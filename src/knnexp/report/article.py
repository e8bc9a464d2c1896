"""Fill the article's template, with every picture, table and script inside the page."""

import json
from base64 import b64encode
from collections.abc import Iterable, Mapping
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from knnexp.basics.rewording import Rewording
from knnexp.displays.table_files import pivot_of
from knnexp.figures.catalog import REQUESTED
from knnexp.grid.csv_files import read_table
from knnexp.lectures.reading_tables import reading_table
from knnexp.report.explorer import views
from knnexp.runs.paths import NAMES

PAGE = Path(__file__).with_name("page")


def _plotly() -> str:
    file = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Path(str(file)).read_text(encoding="utf-8")


def article(contents: Mapping[str, Any], inputs: Iterable[str]) -> str:
    """`contents` is the report's recipe, and `inputs` says where each of its `files` is."""
    files = dict(zip(contents["files"], inputs, strict=True))

    def text(name: str) -> str:
        return Path(files[name]).read_text(encoding="utf-8")

    def embedded(name: str, media_type: str) -> str:
        return f"data:{media_type};base64,{b64encode(Path(files[name]).read_bytes()).decode()}"

    studies, reading = contents["studies"], contents["reading_tables"]
    tables = {name: read_table(files[NAMES.table(name)]) for name in (*studies, *reading)}
    sheets = {name: reading_table(name, tables[name]) for name in reading}
    for name, recipe in contents["tables"].items():
        sheets[name] = pivot_of(recipe, tables).sheet(Rewording(recipe["wording"]))
    environment = Environment(
        loader=FileSystemLoader(PAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("article.html").render(
        contents,
        paths=NAMES,
        shown=[],
        text=text,
        embedded=embedded,
        REQUESTED=REQUESTED,
        sheets=sheets,
        checks={name: json.loads(text(NAMES.check(name))) for name in studies},
        views=views(studies, tables),
        plotly=_plotly,
    )
