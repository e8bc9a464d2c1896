"""Hold each file of a rerun against the manifest."""

import io
from pathlib import Path

import pandas as pd

from knnexp.basics.fingerprints import file_digest
from knnexp.grid.csv_files import read_table
from knnexp.grid.study import Study
from knnexp.manifests.comparison import Finding, Verdict, compare
from knnexp.manifests.record import Record
from knnexp.runs.paths import NAMES

CLAIMS = NAMES.table("claims")
# An earlier release stated these also where it could not know them.
MAY_BE_WITHDRAWN = ("bayes_error", "limit_error")
# Release 0.1.0 set a data set beside uniform points, which these columns and rows tell it by. It
# drew them before the intrinsic dimension's rows, and took the Bayes range from 1-NN alone.
OF_OLD_PROFILE = ["uniform_spread", "twonn", "levina_bickel", "bayes_low", "bayes_high"]


def _in_common(old: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What an earlier release and this one both measure."""
    if "source" in old and "uniform" in set(old["source"]):
        old, new = (table[table["source"] == "data"] for table in (old, new))
    withdrawn = [k for k in new if str(k).startswith(MAY_BE_WITHDRAWN) and new[k].isna().all()]
    withdrawn += OF_OLD_PROFILE if "uniform_spread" in old else []
    return old.drop(columns=withdrawn, errors="ignore"), new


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
                *(f"{name}/{part}" for part, drawn in study.parts().items() if drawn),
            )
            if may_redraw and not (has_new_input and study.files())
        }
        present = [name for name in record.files if (beside / name).is_file()]
        self.intact = {name for name in present if file_digest(beside / name) == record.files[name]}
        self.altered = [name for name in present if name not in self.intact]
        self.absent = len(record.files) - len(present)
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
        sources = [
            source for source in self.record.sources.get(name, []) if source in self.findings
        ]
        source = max(sources, key=lambda source: self.findings[source].verdict, default="")
        inherited = self.findings[source].verdict if source else Verdict.SAME_BYTES
        follows = Finding(inherited, f"it follows {source}")
        if inherited <= Verdict.SAME_NUMBERS:
            follows = Finding(Verdict.SAME_NUMBERS, "its tables match; it is drawn or worded anew")
        if not name.endswith(".csv"):
            return follows
        own = self._compare_numbers(name)
        if own.verdict < Verdict.REAL_DIFFERENCE:
            return own
        may_be_reworded = self.is_new_code or inherited >= Verdict.ROUNDING_ONLY
        if name == CLAIMS and may_be_reworded and inherited < Verdict.REAL_DIFFERENCE:
            return self._compare_verdicts(name, follows)
        return follows if inherited == Verdict.CHANCE else own

    def _compare_verdicts(self, name: str, otherwise: Finding) -> Finding:
        """The words and the numbers that the claims quote may move, but not the verdicts."""
        old, new = (table.set_index("id")["verdict"] for table in self._tables(name))
        for claim, then in old.items():
            now = new.get(claim, "missing")
            # Another release may ask for more evidence, as long as it denies nothing that held.
            is_rejudged = self.is_new_code and now in ("holds", "not run")
            if now != then and not is_rejudged:
                return Finding(Verdict.REAL_DIFFERENCE, f"{claim} was {then!r} and is {now!r}")
        return otherwise

    def _tables(self, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The original and the rerun, or those rows of each that the manifest has kept."""
        new, numbers = read_table(self.rerun / name), self.record.numbers[name]
        if name in self.intact:
            old = read_table(self.beside / name)
        else:
            old, new = read_table(io.BytesIO(numbers.csv)), new.iloc[:: numbers.step]
        return _in_common(old, new) if self.is_new_code else (old, new)

    def _compare_numbers(self, name: str) -> Finding:
        numbers = self.record.numbers[name]
        if name in self.intact:
            return compare(*self._tables(name), self.studies.get(name))
        if not numbers.belong_to(self.record.files[name]):
            return Finding(Verdict.REAL_DIFFERENCE, "the manifest has no numbers with its hash")
        if numbers.step > 1 and (rows := len(read_table(self.rerun / name))) != numbers.rows:
            return Finding(
                Verdict.REAL_DIFFERENCE, f"it had {numbers.rows:,} rows and has {rows:,}"
            )
        finding = compare(*self._tables(name), self.studies.get(name))
        if numbers.step == 1:
            return finding
        reason = f"{finding.reason} (judged by one row in {numbers.step:,})".strip()
        return Finding(max(finding.verdict, Verdict.ROUNDING_ONLY), reason)

    def falsified(self) -> list[str]:
        """The altered tables beside the manifest whose numbers the rerun does not bear out."""
        return [name for name in self.altered if name.endswith(".csv") and not self._agrees(name)]

    def _agrees(self, name: str) -> bool:
        try:
            tables = read_table(self.beside / name), read_table(self.rerun / name)
        except (ValueError, OSError):
            return False
        return compare(*tables).verdict <= Verdict.ROUNDING_ONLY
