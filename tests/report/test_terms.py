"""The glossary follows the records of the problems and targets."""

import pytest

from knnexp.problems import PROBLEMS
from knnexp.report.terms import Terms
from knnexp.targets import TARGETS

RECORDS = {f"problem: {name}": problem for name, problem in PROBLEMS.items()}
RECORDS |= {f"target: {name}": target for name, target in TARGETS.items()}


@pytest.mark.parametrize("option", RECORDS)
def test_each_is_defined_whatever_a_caption_calls_it(option):
    for words in (f"{option.capitalize()}.", f"On {RECORDS[option].title}.", option.split()[-1]):
        assert RECORDS[option].meaning in [term.meaning for term in Terms().new_in(words)], words


def test_an_everyday_word_calls_for_no_definition():
    assert Terms().new_in("A linear model has a constant column.") == []
