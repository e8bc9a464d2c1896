"""What a config may say, and the one message for what it may not."""

import re

import pytest
import yaml
from conftest import ROOT

from knnexp import KnnexpError
from knnexp.runs.config import Config, name_for_file
from knnexp.runs.plan import Plan
from knnexp.runs.yaml_file import check_yaml
from knnexp.simulations.registry import SIMULATIONS, parse_study, study_class
from knnexp.study.validation import StudyKeys

STUDY = {"simulation": "knn_error", "problem": "ramp", "d": [2, 8], "n": 100}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1e4", (10_000,)),
        ("10_000", (10_000,)),
        ("'10_000'", (10_000,)),
        ("1.5e3", (1500,)),
        ("100.0", (100,)),
        ("[30, 1e1, 10, 30]", (10, 30)),
        ("1..4", (1, 2, 3, 4)),
        ("10..30 step 10", (10, 20, 30)),
        ("10..1e5 log 5", (10, 100, 1000, 10_000, 100_000)),
        ("[1..3, 100]", (1, 2, 3, 100)),
        ("1, 5, 9", (1, 5, 9)),
    ],
)
def test_forms_of_an_axis(text, values):
    assert parse_study(STUDY | yaml.safe_load(f"n: {text}")).keys["n"] == values


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trails": 3}, "unknown key 'trails'. Did you mean 'trials'?"),
        ({"k": 3}, "Did you mean 'K'?"),
        ({"simulation": "knn_eror"}, "Did you mean 'knn_error'?"),
        ({"problem": "rmap"}, "key 'problem': unknown problem 'rmap'. Did you mean 'ramp'?"),
        ({"problem": "absent.py:f"}, "there is no file absent.py"),
        ({"metric": "hamming"}, "euclidean, manhattan, chebyshev, cosine"),
        ({"K": 0}, "key 'K': must be at least 1, not 0"),
        ({"n": 10.5}, "key 'n': 10.5 is not a whole number"),
        ({"n": "1e-3"}, "key 'n': 1e-3 is not a whole number"),
        ({"n": "10,000"}, "ambiguous"),
        ({"n": "1,500"}, "ambiguous"),
        ({"n": True}, "key 'n': True is not a number"),
        ({"n": "1e400"}, "past the limit"),
        ({"n": "1..1e9"}, "the limit is 10,000"),
        ({"seed": f"0..{2**63 - 1}"}, "the limit is 10,000"),
        ({"seed": range(2**70)}, "the limit is 10,000"),
        ({"d": [[1, 2]]}, "expected a number"),
        ({"n": "9..1"}, "is empty"),
        ({"n": {"from": 1, "to": 9}}, "write a range as 1..10"),
        ({"d": []}, "key 'd': the axis is empty"),
        ({"d": None}, "key 'd': the axis is empty"),
        ({"seed": -1}, "key 'seed': must be at least 0"),
        ({"K": 101}, "no cell is left: every one has K > n"),
        ({"fan_out": ["dd"]}, "key 'fan_out': unknown axis 'dd'"),
        ({"eta": 0.7}, "Give 'problem' or 'eta', and not both"),
        ({"problem": "constant", "eta": 1.5}, "key 'eta': must be a number from 0 to 1"),
        ({"problem": "manifold"}, "'d' must be at least 3"),
        ({"n": 1e7, "K": 1e6, "test_points": 1e6}, "GB of memory"),
        ({"n": 1e9, "d": 1e5, "trials": 1000, "sampling": "full"}, "days"),
        ({"d": "1..1000", "n": "1..1000", "seed": "0..9"}, "10,000,000 cells"),
    ],
)
def test_a_bad_study_gets_one_message_with_its_name(change, message):
    with pytest.raises(KnnexpError, match=re.escape(message)) as caught:
        Plan({"studies": {"mine": STUDY | change}})
    assert str(caught.value).startswith("Study 'mine'") and "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "name", ["a/b", "../up", "two words", ".hidden", "", "{d}", "a*", "x" * 101]
)
def test_a_name_unfit_for_a_path(name):
    with pytest.raises(KnnexpError, match="becomes a file name"):
        Plan({"studies": {name: STUDY}})


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"studie": {}}, "Did you mean 'studies'"),
        ({}, "there is no study"),
        ({"studies": [STUDY]}, "expected names"),
        ({"studies": {"a": None}}, "expected indented keys"),
        ({"studies": {"a": {"d": 2}}}, "'simulation' is required"),
        ({"studies": {"a": {"simulation": "epe", "d": 2}}}, "key 'n': this key is required"),
        ({"studies": {"a": STUDY, "A": STUDY}}, "would be those of 'a'"),
        ({"studies": {"claims": STUDY}, "lectures": True}, "the lectures use this name"),
        ({"studies": {"knn_vote": STUDY}, "lectures": True}, "the lectures use this name"),
        ({"studies": {"a": STUDY}, "style": "slide"}, "Did you mean 'slides'"),
        ({"studies": {"a": STUDY}, "formats": ["pdf", "jpg"]}, "unknown format 'jpg'"),
    ],
)
def test_a_bad_config(config, message):
    with pytest.raises(KnnexpError, match=re.escape(message)):
        Plan(config)


def test_cells_with_too_few_points_are_left_out_in_one_line():
    plan = Plan({"studies": {"a": STUDY | {"n": [3, 9], "K": [1, 5], "fan_out": ["n", "K"]}}})
    assert list(plan.jobs["a"]) == ["n3_K1", "n9_K1", "n9_K5"]
    assert plan.notes() == ["Study 'a': left out 2 (d, n, K) with K > n."]


def test_a_study_can_be_switched_off():
    assert list(Plan({"studies": {"a": STUDY, "b": False, "c": "off"}}).studies) == ["a"]


@pytest.mark.parametrize(
    ("file", "name"),
    [("a/iris.csv", "iris"), ("my données (1).tsv", "my données (1)"), ("$x{1}.npz", "_x_1_")],
)
def test_a_data_set_is_named_after_its_file(file, name):
    assert name_for_file(file) == name
    assert name in Plan({"studies": {name: {"simulation": "dataset", "data": "digits"}}}).studies


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("studies:\n  a: 1\n  a: 2\n", "line 2 and again in line 3"),
        ("a:\n\tb: 1", "line 2"),
        ("", "expected keys"),
        ("studies: &s\n  a: *s", "line 2: .s stands inside what it refers to"),
        ("d: " + "[" * 600 + "]" * 600, "nested over 20 deep"),
        (
            "a0: &a0 1\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(99)),
            "nested over",
        ),
        (
            "a0: &a0 1\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 10}]\n" for i in range(9)),
            "over 100,000 values",
        ),
    ],
)
def test_faults_in_the_yaml(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(KnnexpError, match=message):
        check_yaml(tmp_path / "c.yaml")


@pytest.mark.parametrize("model", [Config, StudyKeys, *map(study_class, SIMULATIONS)])
def test_the_reference_has_every_key_as_the_model_describes_it(model):
    reference = (ROOT / "config" / "README.md").read_text(encoding="utf-8")
    for key, field in model.model_fields.items():
        assert re.search(
            rf"^\| `{key}` \|.*\| {re.escape(field.description)} \|$", reference, re.M
        ), key
