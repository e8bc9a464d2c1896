"""The glossary follows the records of the problems and targets."""

import pytest

from knnexp.basics.text import with_interval
from knnexp.problems import PROBLEMS
from knnexp.report.terms import Terms
from knnexp.targets import TARGETS

RECORDS = {f"problem: {name}": problem for name, problem in PROBLEMS.items()}
RECORDS |= {f"target: {name}": target for name, target in TARGETS.items()}


@pytest.mark.parametrize("option", RECORDS)
def test_each_is_defined_whatever_a_caption_calls_it(option):
    for words in (f"{option.capitalize()}.", f"On {RECORDS[option].title}.", option.split()[-1]):
        assert RECORDS[option].meaning in [term.meaning for term in Terms().new_in(words)], words


@pytest.mark.parametrize(
    ("estimate", "is_explained"),
    [((-0.6, 0, 7.4), True), ((-6e-7, 0, 7e-6), True), ((-0.6, -0.7, 7.4), False)],
)
def test_an_estimate_below_its_interval_is_explained(estimate, is_explained):
    names = [term.name for term in Terms().new_in(with_interval(*estimate))]
    assert ("A negative estimate" in names) == is_explained


def test_an_everyday_word_calls_for_no_definition():
    assert Terms().new_in("A linear model has a constant column.") == []
