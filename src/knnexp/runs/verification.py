"""Hold each file of a rerun against the manifest."""

import io
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from knnexp.basics.fingerprints import file_digest
from knnexp.basics.text import counted, listed
from knnexp.runs.comparison import Finding, Verdict, compare
from knnexp.runs.paths import NAMES
from knnexp.runs.recorded_run import Record
from knnexp.study.csv_files import read_table
from knnexp.study.grid import Study

CLAIMS = NAMES.table("claims")


class Redefinition(NamedTuple):
    """What a release has defined anew in some tables, so that older values cannot be compared."""

    release: tuple[int, ...]
    files: str  # As a shell's pattern.
    columns: tuple[str, ...] = ()
    # A column, and those of its values whose rows are left out.
    rows: tuple[str, tuple[str, ...]] | None = None


# A column that is only added, removed, filled or emptied needs no entry, and nor do new draws.
REDEFINITIONS = (
    Redefinition(
        (0, 2, 0), "tables/*/profile.csv", ("twonn", "levina_bickel", "bayes_low", "bayes_high")
    ),
    Redefinition(
        (0, 2, 0), "tables/*/distances.csv", rows=("source", ("uniform", "nearest", "shuffled"))
    ),
    Redefinition((0, 3, 0), "tables/*/profile.csv", ("curse", "linear_error", "linear_error_diff")),
)


class Verification:
    """`beside` is the manifest's folder, which may hold the original files; `rerun` has the new.

    `changed` names the circumstances of the rerun that are unlike the recorded ones.
    """

    def __init__(
        self,
        record: Record,
        beside: Path,
        rerun: Path,
        studies: dict[str, Study],
        changed: set[str],
    ) -> None:
        self.record, self.beside, self.rerun = record, beside, rerun
        self.is_new_code = any(key.startswith("knnexp ") for key in changed)
        inputs = {name for name in record.inputs if f"input {name}" in changed}
        has_new_input = bool(inputs - {record.config.get("style_file")})
        # Only other software can draw other numbers from the same inputs and seeds.
        may_redraw = len(changed) > len(inputs)
        self.studies = {
            NAMES.table(table): study
            for name, study in studies.items()
            for table in (
                name,
                *(f"{name}/{part}" for part, drawn in study.about.parts.items() if drawn),
            )
            if may_redraw and not (has_new_input and study.files())
        }
        present = [name for name in record.files if (beside / name).is_file()]
        self.intact = {name for name in present if file_digest(beside / name) == record.files[name]}
        self.altered = [name for name in present if name not in self.intact]
        self.absent = len(record.files) - len(present)
        self.changed_claims: list[str] = []
        self.findings: dict[str, Finding] = {}
        for name in sorted(record.files, key=self._depth):
            self.findings[name] = self._judge(name)

    def _depth(self, name: str, levels: int = 3) -> int:
        """Sorts a file after the tables that it is made from."""
        sources = self.record.sources.get(name, []) if levels else []
        return max((1 + self._depth(source, levels - 1) for source in sources), default=0)

    def _judge(self, name: str) -> Finding:
        if not (self.rerun / name).is_file():
            return Finding(Verdict.REAL_DIFFERENCE, "the rerun did not make it")
        if file_digest(self.rerun / name) == self.record.files[name]:
            return Finding(Verdict.SAME_BYTES)
        if not name.endswith(".csv"):
            return Finding(Verdict.NOT_COMPARED)
        numbers = self.record.numbers[name]
        if name not in self.intact and not numbers.belong_to(self.record.files[name]):
            return Finding(Verdict.REAL_DIFFERENCE, "the manifest has no numbers with its hash")
        sources = {
            source: self.findings[source]
            for source in self.record.sources.get(name, [])
            if source in self.findings
        }
        if name == CLAIMS:
            has_new_numbers = any(
                found.has_moved or found.verdict >= Verdict.ROUNDING_ONLY
                for found in sources.values()
            )
            return self._compare_claims(self.is_new_code or has_new_numbers)
        own = self._compare_numbers(name)
        moved = [source for source, found in sources.items() if found.has_moved]
        if own.verdict == Verdict.REAL_DIFFERENCE and moved:
            reason = f"it goes with {moved[0]}, whose numbers have changed; {own.reason}"
            return Finding(Verdict.NOT_COMPARED, reason, has_moved=True)
        return own

    def _original(self, name: str) -> tuple[pd.DataFrame, int]:
        """The rows that are known, and the step from one of them to the next."""
        if name in self.intact:
            return read_table(self.beside / name), 1
        numbers = self.record.numbers[name]
        return read_table(io.BytesIO(numbers.csv)), numbers.step

    def _compare_claims(self, may_be_reworded: bool) -> Finding:
        old, new = (
            table.set_index("id").fillna("")
            for table in (self._original(CLAIMS)[0], read_table(self.rerun / CLAIMS))
        )
        new = new.reindex(index=old.index, columns=old.columns).fillna("missing")
        finding = Finding(Verdict.SAME_NUMBERS)
        for claim in old.index[old["verdict"] != new["verdict"]]:
            then, now = old["verdict"][claim], new["verdict"][claim]
            self.changed_claims.append(f"{claim} was {then!r} and is {now!r}")
            # Another release may ask for more evidence, or find more. It may not turn a claim over.
            if not (self.is_new_code and "not run" in (then, now) and now != "missing"):
                finding = Finding(Verdict.REAL_DIFFERENCE, self.changed_claims[-1])
        if self.changed_claims and finding.verdict < Verdict.REAL_DIFFERENCE:
            finding = finding.without("verdict (where it was or is 'not run')")
        if reworded := [str(k) for k in old if k != "verdict" and (old[k] != new[k]).any()]:
            if not may_be_reworded and finding.verdict < Verdict.REAL_DIFFERENCE:
                return Finding(Verdict.REAL_DIFFERENCE, f"its column {reworded[0]!r} differs")
            finding = finding.without(f"{listed(reworded)} (text that has changed)")
        return finding

    def _compare_numbers(self, name: str) -> Finding:
        (old, step), new = self._original(name), read_table(self.rerun / name)
        left_out, redefined = [], list[str]()
        if step > 1:
            if (rows := self.record.numbers[name].rows) != len(new):
                reason = f"it had {rows:,} rows and has {len(new):,}"
                return Finding(Verdict.REAL_DIFFERENCE, reason)
            new = new.iloc[::step]
            left_out.append(
                f"{rows - len(old):,} of {rows:,} rows (the manifest keeps one row in {step:,})"
            )
        for change in REDEFINITIONS:
            is_older = self.is_new_code and self.record.release() < change.release
            if is_older and fnmatchcase(name, change.files):
                redefined += change.columns
                if change.rows:
                    column, values = change.rows
                    old, new = (table[~table[column].isin(values)] for table in (old, new))
                    left_out.append(f"the rows whose {column} is one of {', '.join(values)}")
        finding = compare(old, new, self.studies.get(name), self.is_new_code, redefined)
        if not finding.reason and (added := [str(k) for k in new if k not in old]):
            finding = replace(finding, reason=f"the rerun adds {counted(len(added), 'column')}")
        return finding.without(*left_out)

    def falsified(self) -> list[str]:
        """The altered tables beside the manifest whose numbers the rerun does not bear out."""
        return [name for name in self.altered if name.endswith(".csv") and not self._agrees(name)]

    def _agrees(self, name: str) -> bool:
        try:
            tables = read_table(self.beside / name), read_table(self.rerun / name)
        except ValueError, OSError:
            return False
        return compare(*tables).verdict <= Verdict.ROUNDING_ONLY
