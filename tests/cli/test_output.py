"""What a run prints: a few lines, with the detail in the log."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

EDGE = {"studies": {"edge": {"simulation": "cube_edge", "d": 2, "n": 10}}}
BROKEN = """
def problem(rng, n, d):
    if n > 100:
        raise ValueError("first line\\nsecond line")
    x = rng.random((n, d))
    return x, x[:, 0]
"""


@pytest.fixture
def edge(project):
    project.write_config(EDGE)
    return project


def test_the_lectures_print_a_page_that_ends_with_what_to_open(lectures):
    lines = lectures.output.splitlines()
    assert len(lines) <= 35 and max(map(len, lines)) < 250
    assert lines[-1] == "Open results/report.html in a browser."
    log = Path(re.search(r"Complete log\(s\): (.*)", lectures.output)[1]).read_text("utf-8")
    jobs = int(re.search(r"Running (\d+) jobs", lectures.output)[1])
    assert log.count("Finished jobid") == jobs and lines[-1] in log
    assert len(re.findall(rf"^\d+ of {jobs} done", lectures.output, re.MULTILINE)) == 3


def test_the_summary_says_in_words_which_claims_differ(lectures):
    claims = lectures.table("claims")
    counts = claims.verdict.value_counts()
    assert f"{len(claims)} claims, {counts['holds']} hold, 2 differ and" in lectures.output
    edge, atoms = re.findall("Differs: (.*)", lectures.output)
    assert "30 dimensions has edge 0.75" in edge and "0.794" in edge
    assert "atoms" in atoms and "7.9 × 10⁶⁹" in atoms
    assert "edge_30" not in lectures.output


@pytest.mark.parametrize("flags", [[], ["-p"]])
def test_a_second_run_gives_the_same_summary_even_without_unicode(lectures, tmp_path, flags):
    """As on Windows, where files are cp1252 unless told otherwise."""
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    project = lectures.copy_to(tmp_path / "copy")
    again = project.run(*flags, env=os.environ | ascii_only)
    summary = lectures.output[lectures.output.index("Up to date:") :]
    assert "Nothing to be done" in again
    assert summary.encode("ascii", "backslashreplace").decode() in again
    log = max((project.folder / ".snakemake/log").iterdir())
    assert "7.9 × 10⁶⁹" in log.read_text("utf-8")


@pytest.mark.parametrize("flag", ["-n", "--dag", "--list-rules", "--summary", "--rulegraph"])
def test_a_command_that_runs_nothing_prints_what_snakemake_does(edge, tmp_path, flag):
    (profile := tmp_path / "plain").mkdir()
    (profile / "config.yaml").write_text("scheduler: greedy\n")

    def printed(*flags):
        done = subprocess.run(
            edge.command(flag, *flags), capture_output=True, text=True, check=True
        )
        # Jobs and their files come in any order.
        return sorted(
            re.findall(r"[A-Za-z_]+", re.sub(r"\[\w{3} .*|(ID|Command): .*", "", done.stdout))
        )

    assert printed() == printed("--workflow-profile", profile) != []


@pytest.mark.parametrize("flags", [[], ["--no-hooks"]])
def test_a_failure_is_told_once_and_whole(project, flags):
    (project.folder / "own.py").write_text(BROKEN)
    study = {"simulation": "knn_error", "problem": "own.py:problem", "d": 2, "n": 500}
    project.write_config({"studies": {"s": study}})
    output = project.run(*flags, succeeds=False)
    assert "results/logs/simulate_cells/s/d2.log" in output and "Open " not in output
    if not flags:
        assert output.count("second line") == 1 and "first line" in output
        assert len(output.splitlines()) <= 8


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(edge):
    import pty

    command = [sys.executable, "-m", "knnexp", "run", "config.yaml", "tables"]
    reader, terminal = pty.openpty()
    env, shown = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen(command, cwd=edge.folder, env=env, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):  # That is how a terminal ends.
            while chunk := os.read(reader, 4096):
                shown += chunk
    os.close(reader)
    bar, _, summary = shown.decode().partition("Up to date:")
    assert "Jobs" in bar and "2/4" in bar and "of 4 done" not in bar
    assert "Jobs" not in summary and summary.endswith("Open results/tables/edge.csv.\r\n")


@pytest.mark.parametrize("flags", [[], ["--replace-workflow-config"]])
def test_nothing_is_said_of_merging_the_lectures_config(project, flags):
    """`verify` gives that flag."""
    project.write_config({"lectures": True})
    assert "Config file" not in project.run("--list-rules", *flags)
