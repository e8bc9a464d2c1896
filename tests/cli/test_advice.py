"""A command that is nearly right gets one line, and what that line offers works."""

import shlex
from copy import deepcopy

import pytest
import yaml
from snakemake.cli import parse_config
from snakemake.utils import update_config

from knnexp import run_study
from knnexp.runs.plan import Plan

TINY = {"studies": {"s": {"simulation": "cube_edge", "d": 2, "n": 10}}}


@pytest.fixture
def tiny(project):
    project.write_config(TINY)
    return project


def only_line(output):
    (line,) = (line for line in output.splitlines() if not line.startswith("Using workflow"))
    return line


@pytest.mark.parametrize(
    ("typed", "column", "values"),
    [
        ("--config n=100", "n", {100}),
        ("--config k=[1,3]", "K", {1, 3}),
        ("--config studies.s.trials=40", "trials", {40}),
        ("--config s.d=1..3", "d", {1, 2, 3}),
        ("--n 20,30", "n", {20, 30}),
        ("--trials=40", "trials", {40}),
        ("--config 'studies={s: {d: 3}}' --config style=slides", "d", {3}),
    ],
)
def test_the_form_that_is_offered_works(tiny, typed, column, values):
    line = only_line(tiny.knnexp("run", "config.yaml", *shlex.split(typed), succeeds=False))
    assert not tiny.results.exists()
    flag, *entries = shlex.split(line.partition("rite ")[2])
    update_config(config := deepcopy(TINY), parse_config(entries))  # As Snakemake does.
    assert flag == "--config" and Plan(config)
    assert set(run_study(config["studies"]["s"])[column]) == values


@pytest.mark.parametrize("flags", [[], ["-n"]])
@pytest.mark.parametrize("entry", ["n=100", "studies.s.n=100"])
def test_snakemake_itself_gets_the_same_advice(tiny, flags, entry):
    line = only_line(tiny.run(*flags, "--config", entry, succeeds=False))
    assert line.endswith('--config "studies={s: {n: 100}}"')


def test_snakemake_itself_is_spared_runaway_yaml(project):
    project.config.write_text("studies: &a {s: *a}\n")
    assert "stands inside what it refers to" in only_line(project.run(succeeds=False))


@pytest.mark.parametrize(
    ("typed", "ending"),
    [
        ("run config.yaml --coers 2", "Did you mean --cores?"),
        ("run config.yaml --keepgoing", "Did you mean --keep-going?"),
        ("run config.yaml --profle slurm", "Did you mean --profile?"),
        ("run config.yaml --style slides", "Write --config style=slides"),
        ("run config.yaml --bogus", "there is no flag --bogus. See --help."),
        ("run config.yaml --config stlye=slides", "Did you mean 'style'?"),
        ("run config.yaml --config figures.s.title=A", '--config "figures={s: {title: A}}"'),
        ("run --config style=slides config.yaml", "put files and targets before --config."),
        ("run --config trials=40", '--config "studies={bayes_example: {trials: 40}}"'),
        ("data digits --lable y", "Did you mean --label?"),
        ("data digits -label y", "Did you mean --label?"),
        ("data digits --ignor y", "Did you mean --ignore?"),
        ("data digits --k 5", "Did you mean --K?"),
        ("data digits --test_points 5", "Did you mean --test-points?"),
        ("data digits --trials 5", "there is no flag --trials. See --help."),
        ("verify m.json --cors 2", "it takes --cores. See knnexp verify --help."),
        ("verfy m.json", "there is verify. See knnexp --help."),
    ],
)
def test_a_slip_gets_one_line(tiny, typed, ending):
    assert only_line(tiny.knnexp(*typed.split(), succeeds=False)).endswith(ending)
    assert not tiny.results.exists()


def test_snakemakes_flags_pass_in_any_form(tiny):
    flags = "-np --dry-run --keep-go -c1 --set-threads=x=1"
    assert "This was a dry-run" in tiny.knnexp("run", "config.yaml", *flags.split())


def test_a_change_to_the_lectures_needs_them(project):
    mine = {"title": "Mine"}
    studies, figures = {"twice_bayes": mine, "digits": mine}, {"figures": {"knn_vote": mine}}
    for change in (*({"studies": {name: mine}} for name in studies), figures):
        project.config.write_text(yaml.safe_dump(change))
        line = only_line(project.knnexp("run", "config.yaml", succeeds=False))
        assert "Set `lectures: true`" in line
    # With them, the file changes some of their studies and adds its own.
    project.write_config({"lectures": True, "studies": studies | TINY["studies"]} | figures)
    output = project.knnexp("run", "config.yaml", "-n")
    assert all(f"figure={name}\n" in output for name in ("s", "twice_bayes", "large_k"))


def test_a_misspelt_study_of_the_lectures(project):
    project.write_config({"lectures": True, "studies": {"twice_bays": {"title": "Mine"}}})
    assert only_line(project.run(succeeds=False)).endswith("Did you mean 'twice_bayes'?")
