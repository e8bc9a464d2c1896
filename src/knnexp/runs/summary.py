"""The few lines that close a run."""

import csv
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from knnexp.basics.files import read_json
from knnexp.basics.text import counted, listed, quoted
from knnexp.lectures.syllabus import ROUTINE_FINDINGS
from knnexp.runs.paths import Paths
from knnexp.runs.plan import Plan
from knnexp.study.checks import Check, check_file, what_chance_gives

VERDICTS = {
    "holds": ("holds", "hold"),
    "differs": ("differs", "differ"),
    "not run": ("is not settled by this run", "are not settled by this run"),
}
MOST_OPEN_CLAIMS = 3


def _files(paths: Paths, files: set[Path]) -> Iterable[str]:
    kinds = {
        "figure": paths.figure("*", "*"),
        "table": paths.table("*"),
        "cell file": paths.cells("*"),
    }
    for noun, folder in ((noun, Path(pattern).parent) for noun, pattern in kinds.items()):
        inside = sorted(file for file in files if file.parent == folder)
        names, endings = {file.stem for file in inside}, dict.fromkeys(f.suffix[1:] for f in inside)
        if inside:
            name = f"{inside[0].stem}." if len(names) == 1 else "*."
            ends = f"{{{','.join(endings)}}}" if len(endings) > 1 else inside[0].suffix[1:]
            yield f"  {counted(len(names), noun):<16}{folder / name}{ends}"
    for file in map(Path, (paths.manifest(), paths.report())):
        if file in files:
            yield f"  {file.stem:<16}{file}"


def _theory(tables: dict[str, Path]) -> Iterable[str]:
    checks = {name: check_file(table) for name, table in tables.items()}
    for name, check in checks.items():
        # A run that asks for a table alone has no check among its jobs.
        check.require(str(tables[name]))
    rows = counted(sum(check.rows for check in checks.values()), "cell")
    if redone := sum(check.redone for check in checks.values()):
        yield (
            f"Redid a few test points in {redone:,} of {rows} by a plain path (every distance "
            "that was drawn, a direct vote or fit); all agree."
        )
    if floored := sum(check.held_against_bayes for check in checks.values()):
        yield (
            f"Held the error of {counted(floored, 'cell')} against the Bayes error; none is below "
            "it beyond chance."
        )
    if any(check.exact for check in checks.values()):
        yield from _exact_values(checks, rows)
    yield from (f"In {name}, {text}" for name, check in checks.items() for text in check.troubles)


def _exact_values(checks: dict[str, Check], rows: str) -> Iterable[str]:
    def tally(field: str) -> tuple[int, str]:
        """The cells of this kind, and how many of them have each main result."""
        cells = sum((Counter({c.main: getattr(c, field)}) for c in checks.values()), Counter[str]())
        return cells.total(), ", ".join(f"{name} in {x:,}" for name, x in sorted(cells.items()))

    cells, names = tally("main_cells")
    outcome = f" ({names}); each agrees with it" if cells else ""
    yield f"Checked the main result against an exact value in {cells:,} of {rows}{outcome}."
    cells, names = tally("certain_cells")
    if cells:
        yield (
            f"  Not counted: {counted(cells, 'cell')} ({names}) where every trial gives the exact "
            "value, so that agreement shows little."
        )
    cells, names = tally("side_cells")
    if cells:
        yield (
            f"  Not counted: {counted(cells, 'cell')} ({names}) where the main result has no exact "
            "value. Only side results, such as the test points' Bayes error, were checked there."
        )
    name, worst = max(checks.items(), key=lambda item: (bool(item[1].exact), item[1].largest_gap))
    yield f"  Largest gap: {worst.largest_gap:.1f} SE ({name}, {worst.largest_gap_at})."
    yield f"  {what_chance_gives(checks.values())}"


def _claims(table: Path) -> Iterable[str]:
    with table.open(encoding="utf-8", newline="") as file:
        claims = [*csv.DictReader(file)]
    counts = Counter(claim["verdict"] for claim in claims)
    tally = [
        f"{counts[verdict]} {one if counts[verdict] == 1 else several}"
        for verdict, (one, several) in VERDICTS.items()
        if counts[verdict]
    ]
    yield f"Of the lectures' {len(claims)} claims, {listed(tally)}."
    for claim in claims:
        if claim["verdict"] == "differs":
            yield f"  Differs: {claim['claim']}. Computed: {claim['computed']}."
    open_claims = [claim for claim in claims if claim["verdict"] == "not run"]
    for claim in open_claims if len(open_claims) <= MOST_OPEN_CLAIMS else ():
        way = " Add the target `faces` (a download)." * (claim["id"] == "faces")
        yield f"  Not settled: {claim['claim']}.{way}"


def _what_to_open(paths: Paths, files: set[Path]) -> Iterable[str]:
    if (report := Path(paths.report())) in files:
        yield f"Open {report} in a browser."
        return
    for pattern in (paths.figure("*", "*"), paths.table("*"), paths.cells("*")):
        folder = Path(pattern).parent
        if inside := sorted(file for file in files if file.parent == folder):
            is_one = len({file.stem for file in inside}) == 1
            yield f"Open {inside[0]}." if is_one else f"Open the folder {folder}."
            return


def _unused_wording(plan: Plan, files: set[Path]) -> Iterable[str]:
    """Name the entries of `wording` that matched nothing. Only a whole run can tell."""
    if Path(plan.paths.wording_form()) in files:
        folder = Path(plan.paths.wording("*", "*")).parents[1]
        used = {*read_json(file) for file in files if folder in file.parents}
        for words in (words for words in plan.config.wording if words not in used):
            yield (
                f"Note: `wording` has {quoted(words)}, which is no whole label or sentence of this "
                f"run. {plan.paths.wording_form()} lists them all."
            )


def summary(plan: Plan, outputs: Iterable[str]) -> str:
    """`outputs` are the files of every job that the targets depend on, whether it ran or not."""
    paths, files = plan.paths, {file for file in map(Path, outputs) if file.exists()}
    tables = {name: Path(paths.table(name)) for name in plan.studies}
    made = [*_files(paths, files)]
    lines = ["Up to date:" if made else "The targets are up to date.", *made]
    lines += _theory({name: table for name, table in tables.items() if table in files})
    if plan.config.lectures and (claims := Path(paths.table("claims"))) in files:
        lines += _claims(claims)
    for name in plan.studies:
        is_routine = plan.config.lectures and name in ROUTINE_FINDINGS
        if (findings := Path(paths.findings(name))) in files and not is_routine:
            lines += ["", f"{name}:", *findings.read_text(encoding="utf-8").splitlines()]
    return "\n".join([*lines, *_unused_wording(plan, files), *_what_to_open(paths, files)])
