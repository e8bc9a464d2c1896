"""`knnexp verify`."""

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from textwrap import wrap

import yaml

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import write_file
from knnexp.basics.fingerprints import file_digest
from knnexp.basics.leftovers import temporary_folder
from knnexp.runs.comparison import Finding, Verdict
from knnexp.runs.config import parse_config
from knnexp.runs.paths import NAMES
from knnexp.runs.recorded_run import (
    Record,
    code_among,
    find_inputs,
    read_record,
    require_only_inputs,
    stage,
    what_it_runs,
)
from knnexp.runs.verification import Verification
from knnexp.study.own_files import LISTED_CODE

MOST_LISTED = 8
IN_FULL = ("Same bytes", "Same numbers", "Rounding only")
PARTLY_COMPARED, NOT_COMPARED = "Partly compared", "Not compared"
HEADINGS = (*IN_FULL, PARTLY_COMPARED, "Chance", NOT_COMPARED, "Real difference")
HOW = {
    Verdict.SAME_BYTES: "exactly",
    Verdict.SAME_NUMBERS: "exactly",
    Verdict.ROUNDING_ONLY: "up to rounding",
    Verdict.CHANCE: "up to chance",
}
# `python -m knnexp`, which ends if `verify` is killed.
_KNNEXP = """
import runpy
from knnexp.basics.leftovers import end_with
end_with({parent})
runpy.run_module("knnexp", run_name="__main__", alter_sys=True)
"""


def _first_few(lines: list[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:MOST_LISTED])
    if len(lines) > MOST_LISTED:
        yield f"  and {len(lines) - MOST_LISTED:,} more"


def _heading(finding: Finding) -> str:
    is_partial = finding.left_out and finding.verdict < Verdict.CHANCE
    return PARTLY_COMPARED if is_partial else str(finding.verdict).capitalize()


def _described(name: str, finding: Finding) -> Iterator[str]:
    is_partial = _heading(finding) == PARTLY_COMPARED
    reason = f"what was compared agrees {HOW[finding.verdict]}" if is_partial else finding.reason
    yield f"  {name}: {reason}" if reason else f"  {name}"
    yield from (f"    Not compared: {part}" for part in finding.left_out)


def _findings(verification: Verification) -> Iterator[str]:
    """The lines for each verdict. They name every file that does not agree in full."""
    findings = verification.findings
    for heading in HEADINGS:
        found = {name: each for name, each in findings.items() if _heading(each) == heading}
        if not found:
            continue
        yield f"{heading}: {len(found):,} of {len(findings):,} files"
        lines = [*_described(name, each) for name, each in found.items()]
        if heading == NOT_COMPARED:
            yield from (f"  {name}: {each.reason}" for name, each in found.items() if each.reason)
            if others := ", ".join(name for name, each in found.items() if not each.reason):
                yield "  These figures and texts have other bytes, and verify cannot read them:"
                yield from (f"    {line}" for line in wrap(others, 96, break_on_hyphens=False))
        elif heading in IN_FULL[1:]:
            yield from _first_few([line.strip() for line in lines])
        elif heading not in IN_FULL:
            yield from lines
    if verification.changed_claims:
        yield "Claims whose verdict has changed:"
        yield from (f"  {change}" for change in verification.changed_claims)


def _changes(record: Record, rerun: Record, inputs: dict[str, Path]) -> dict[str, str]:
    digests = {name: file_digest(file) for name, file in inputs.items()}
    old, new = record.circumstances(), rerun.model_copy(update={"inputs": digests}).circumstances()
    return {
        key: f"{then} then, {new[key]} now"
        for key, then in old.items()
        if new.get(key, then) != then
    }


def _circumstances(changes: dict[str, str]) -> Iterator[str]:
    if changes:
        yield "Unlike the recorded run:"
        yield from (f"  {key}: {change}" for key, change in changes.items())
    else:
        yield "The code, the packages, the platform and the input files are as recorded."


def _originals(verification: Verification) -> Iterator[str]:
    if verification.altered:
        yield "These files beside the manifest no longer match it:"
        yield from _first_few(verification.altered)
    if verification.absent:
        yield f"{verification.absent:,} files are not beside the manifest; its record stood in."


def _conclusion(verification: Verification) -> tuple[str, int]:
    findings = verification.findings.values()
    worst = max(finding.verdict for finding in findings)
    if worst == Verdict.REAL_DIFFERENCE:
        return "Not reproduced.", 1
    if worst == Verdict.NOT_COMPARED:
        return "No file could be compared, so nothing is verified.", 1
    if falsified := verification.falsified():
        return f"The rerun bears out the manifest, but not the numbers now in {falsified[0]}.", 1
    gaps = sum(bool(each.left_out) or each.verdict == Verdict.NOT_COMPARED for each in findings)
    if gaps:
        return (
            f"Reproduced in part: what was compared agrees {HOW[worst]}, but "
            f"{gaps:,} of {len(findings):,} files could not be compared in full."
        ), 0
    how = {Verdict.SAME_BYTES: "byte for byte", Verdict.SAME_NUMBERS: "number for number"}
    return f"Reproduced {(HOW | how)[worst]}.", 0


def _rerun(config: Path, folder: Path, cores: str) -> None:
    """Run the config in another process, because Windows cannot delete files that are open."""
    command = [sys.executable, "-Pc", _KNNEXP.format(parent=os.getpid())]
    command += ["run", str(config), "write_manifest", "--cores", cores]
    command += ["--replace-workflow-config", "--profile", "none"]
    run = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    try:
        run.wait()
    except KeyboardInterrupt:  # The rerun got Ctrl-C too. Let it stop before we tidy up.
        run.wait()
        raise
    if run.returncode:
        raise KnnexpError("the rerun did not finish, so nothing is verified.")


def main(options: Namespace, _others: list[str]) -> int:
    manifest = Path(options.manifest)
    record = read_record(manifest)
    inputs = find_inputs(record, manifest)
    for name, file in inputs.items():
        if file_digest(file) != record.inputs[name]:
            print(f"Note: the input file {name} differs from the recorded one.", file=sys.stderr)

    with temporary_folder() as temporary:
        scratch = Path(temporary)
        folder, config = stage(record, inputs, scratch)
        write_file(scratch / "config.yaml", yaml.safe_dump(config, sort_keys=False))
        with chdir(folder):
            try:
                parsed = parse_config(config)
                require_only_inputs(parsed, inputs, scratch)
            except KnnexpError as error:
                raise KnnexpError(f"The config in {manifest} cannot be run. {error}") from None
        studies, code = parsed.studies, [*what_it_runs(parsed, inputs)]
        if code or options.dry_run:
            print(*code or ["Verifying runs only knnexp's own code."], sep="\n", flush=True)
        if options.dry_run:
            return 0
        os.environ[LISTED_CODE] = " ".join(map(file_digest, code_among(inputs)))
        _rerun(scratch / "config.yaml", folder, options.cores or "all")
        rerun = scratch / "results"
        changes = _changes(record, read_record(rerun / NAMES.manifest()), inputs)
        verification = Verification(record, manifest.parent, rerun, studies, set(changes))
        conclusion, status = _conclusion(verification)
    lines = [*_findings(verification), *_circumstances(changes), *_originals(verification)]
    print(*lines, conclusion, sep="\n")
    return status
