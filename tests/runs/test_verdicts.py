"""What `verify` says of a rerun, which is here made up from a released manifest's own numbers."""

import io
import os
from argparse import Namespace
from unittest.mock import patch

import numpy as np
import pytest
from test_released import RELEASED

from knnexp.cli import verify
from knnexp.runs.recorded_run import read_record
from knnexp.runs.verification import CLAIMS
from knnexp.study.csv_files import read_table, write_table

PROFILE, RIVALS = "tables/trees/profile.csv", "tables/rivals.csv"
NEW_CODE, NEW_NUMPY = {"knnexp hash": "a then, b now"}, {"numpy": "1 then, 2 now"}


@pytest.fixture
def said(monkeypatch, capsys):
    """The status and the output, if the rerun differs only by `edits`. None redraws a figure."""

    def said(run, edits, changes=NEW_CODE):
        manifest = RELEASED / run / "manifest.json"
        record = read_record(manifest)
        record.files = {name: record.files[name] for name in edits}

        def rerun(config, *_):
            for name, edit in edits.items():
                file = config.parent / "results" / name
                file.parent.mkdir(parents=True, exist_ok=True)
                if edit:
                    write_table(file, edit(read_table(io.BytesIO(record.numbers[name].csv))))
                else:
                    file.write_text("drawn anew")

        monkeypatch.setattr(verify, "read_record", lambda _: record)
        monkeypatch.setattr(verify, "_rerun", rerun)
        monkeypatch.setattr(verify, "_changes", lambda *_: changes)
        with patch.dict(os.environ):
            status = verify.main(Namespace(manifest=manifest, cores=None, dry_run=False), [])
        return status, capsys.readouterr().out

    return said


def assert_partial(status, output, words):
    assert status == 0
    assert words in output
    assert "Same numbers" not in output
    assert output.splitlines()[-1].startswith("Reproduced in part")


def test_a_redefined_column_is_named_with_its_change(said):
    status, output = said("0.1.0/data_set", {PROFILE: lambda table: table.assign(twonn=9.5)})
    assert_partial(status, output, "Not compared: twonn (now defined in another way: twonn was ")
    assert "and is 9.5)" in output
    assert "levina_bickel" not in output


def test_a_release_is_not_excused_by_its_own_redefinitions(said):
    edits = {"tables/shells/profile.csv": lambda table: table.assign(twonn=9.5)}
    assert said("0.2.0/paper", edits)[0] == 1


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda t: t.drop(columns="redone"), "redone (no longer in the table)"),
        (lambda t: t.assign(limit_error=np.nan), "limit_error (where it is now empty)"),
        (lambda t: t.fillna({"distance": 1}), "distance (where it was empty)"),
        (lambda t: t.assign(error_high=0.9), "error_high (changed, with no SE to judge by)"),
    ],
)
def test_what_only_other_code_may_do_to_a_column(said, edit, words):
    assert_partial(*said("0.2.0/paper", {RIVALS: edit}), f"Not compared: {words}")
    assert said("0.2.0/paper", {RIVALS: edit}, NEW_NUMPY)[0] == 1


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.drop(columns="error"),
        lambda table: table.drop(columns="separation"),
        lambda table: table.assign(error=np.nan),
        lambda table: table.assign(error=0.9),
    ],
)
def test_no_code_may_lose_an_axis_or_the_main_result(said, edit):
    status, output = said("0.2.0/paper", {RIVALS: edit})
    assert (status, output.splitlines()[-1]) == (1, "Not reproduced.")


def test_a_value_with_no_se_is_not_called_chance(said):
    edits = {"tables/shells.csv": lambda table: table.assign(guess_error=0.9)}
    status, output = said("0.2.0/paper", edits)
    assert_partial(status, output, "Not compared: guess_error (changed, with no SE")
    assert "chance" not in output.lower()


def test_an_added_column_leaves_nothing_out_but_a_redrawn_figure_does(said):
    edits = {RIVALS: lambda table: table.assign(excess=0.1)}
    output = said("0.2.0/paper", edits)[1]
    assert f"Same numbers: 1 of 1 files\n  {RIVALS}: the rerun adds 1 column\n" in output
    assert output.endswith("Reproduced number for number.\n")

    status, output = said("0.2.0/paper", edits | {"figures/gain.png": None})
    assert status == 0
    assert "figures/gain.png" in output.partition("Not compared: 1 of 2 files")[2]
    assert output.endswith("agrees exactly, but 1 of 2 files could not be compared in full.\n")


def turning(then, now):
    def edit(claims):
        claims.loc[claims["verdict"] == then, "verdict"] = now
        return claims

    return {CLAIMS: edit}


@pytest.mark.parametrize(
    ("then", "now", "changes", "status"),
    [
        ("differs", "holds", NEW_CODE, 1),
        ("holds", "differs", NEW_CODE, 1),
        ("holds", "not run", NEW_CODE, 0),
        ("not run", "differs", NEW_CODE, 0),
        ("holds", "not run", NEW_NUMPY, 1),
    ],
)
def test_every_claim_that_turns_is_listed(said, then, now, changes, status):
    numbers = read_record(RELEASED / "0.1.0/lectures/manifest.json").numbers[CLAIMS]
    turned = read_table(io.BytesIO(numbers.csv)).query("verdict == @then")["id"]
    ended_with, output = said("0.1.0/lectures", turning(then, now), changes)
    assert ended_with == status
    assert "Same numbers" not in output
    listing = "".join(f"  {claim} was {then!r} and is {now!r}\n" for claim in turned)
    assert f"Claims whose verdict has changed:\n{listing}" in output


def test_only_other_code_may_reword_a_claim(said):
    edits = {CLAIMS: lambda claims: claims.assign(computed="in other words")}
    assert_partial(*said("0.1.0/lectures", edits), "Not compared: computed (text that has changed)")
    assert said("0.1.0/lectures", edits, NEW_NUMPY)[0] == 1
