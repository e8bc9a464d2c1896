"""`knnexp verify`."""

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import yaml

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import write_file
from knnexp.basics.fingerprints import file_digest
from knnexp.basics.leftovers import temporary_folder
from knnexp.grid.watching import LISTED_CODE
from knnexp.manifests.comparison import Verdict
from knnexp.manifests.record import Record, read_record
from knnexp.manifests.staging import (
    code_among,
    find_inputs,
    require_only_inputs,
    stage,
    what_it_runs,
)
from knnexp.manifests.verification import Verification
from knnexp.runs.config import parse_config
from knnexp.runs.paths import NAMES

MOST_LISTED = 8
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


def _findings(verification: Verification) -> Iterator[str]:
    total = len(verification.findings)
    for verdict in Verdict:
        found = {k: v.reason for k, v in verification.findings.items() if v.verdict == verdict}
        if found:
            yield f"{str(verdict).capitalize()}: {len(found):,} of {total:,} files"
        if verdict != Verdict.SAME_BYTES:
            yield from _first_few(
                [f"{name}: {why}" if why else name for name, why in found.items()]
            )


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
    worst = max(finding.verdict for finding in verification.findings.values())
    if worst == Verdict.REAL_DIFFERENCE:
        return "Not reproduced.", 1
    if falsified := verification.falsified():
        return f"The manifest is reproduced, but not the numbers now in {falsified[0]}.", 1
    how = {
        Verdict.SAME_BYTES: "byte for byte",
        Verdict.SAME_NUMBERS: "number for number",
        Verdict.ROUNDING_ONLY: "up to rounding",
        Verdict.CHANCE: "up to chance",
    }
    return f"Reproduced {how[worst]}.", 0


def _rerun(config: Path, folder: Path, cores: str) -> None:
    """In a process of its own: a run holds files open, and Windows cannot delete those."""
    command = [
        sys.executable,
        "-Pc",
        _KNNEXP.format(parent=os.getpid()),
        "run",
        str(config),
        "write_manifest",
    ]
    command += ["--cores", cores, "--replace-workflow-config", "--profile", "none"]
    run = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    try:
        run.wait()
    except KeyboardInterrupt:  # The run has had it too, and must stop before its folder goes.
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
