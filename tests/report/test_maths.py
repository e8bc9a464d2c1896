"""Formulas are found in plain text, and nothing else is touched."""

import random
import re
from html import unescape
from xml.etree import ElementTree

import pytest
from conftest import LABEL

from knnexp.report.maths import formula, typeset


def shape(html):
    """Such as `$n^{−1/d}$`, for short."""
    html = re.sub(r"</?(span|mi|mn|mo)\b[^>]*>", "", html).replace("<msqrt>", "√<mrow>")
    html = re.sub(r"<msu([pb])>", lambda found: {"p": "sup{", "b": "sub{"}[found[1]], html)
    html = re.sub(r"</msu[pb]>", "}", html).replace("</msqrt>", "|")
    return unescape(re.sub(r"</?mrow>", "", re.sub(r"</?math>", "$", html)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at most 2R* + O(n^(−1/d))", "at most $2sup{R∗}+O(sup{n−1/d})$"),
        ("near (K/n)^(1/d), which", "near $sup{(K/n)1/d}$, which"),
        ("is f(x) = exp(−8‖x‖²).", "is $f(x)=exp(−8sup{‖x‖2})$."),
        ("of [−1, 1]ᵈ, for d = 2, 10 and 30", "of $sup{[−1,1]d}$, for $d=2$, 10 and 30"),
        ("½(x₁ + 1)³ or 4√d or √(d/6)", "$½sup{(sub{x1}+1)3}$ or $4√d|$ or $√d/6|$"),
        ("2.8 × 10⁻⁵ at n = 10,000.", "$2.8×sup{10−5}$ at $n=10,000$."),
        ("> 10⁸⁰", "$>sup{1080}$"),
        ("the K-th of K-NN (for d = 1)", "the $K$-th of K-NN (for $d=1$)"),
    ],
)
def test_a_formula_is_set(text, expected):
    assert shape(typeset(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "(d) A 2-d sheet of 8 × 8 pixels, 95% (f)",
        LABEL,
        "d'erreur n_1 x.csv 'x' a^(2) (dx ] ‖x",
        "<math>",
    ],
)
def test_other_text_stays_as_it_is(text):
    html = typeset(text)
    assert "<" not in html and unescape(html) == text


def test_any_run_of_signs_is_well_formed():
    rng, signs = random.Random(0), [*"()[]‖^*²ᵈ₁√−/=± dxR1.,<&", "^(", " = "]
    for _ in range(20_000):
        ElementTree.fromstring(f"<p>{typeset(''.join(rng.choices(signs, k=6)))}</p>")


def test_the_users_words_stay_text():
    assert shape(typeset("With K = 5 wide, for K = 5.", ["K = 5 wide"])) == (
        "With K = 5 wide, for $K=5$."
    )


def test_an_exponent_has_its_own_row_and_a_leading_minus_no_gap():
    assert formula("n^(−d)") == (
        '<math><mrow><msup><mi>n</mi><mrow><mo form="prefix">−</mo><mi>d</mi></mrow></msup>'
        "</mrow></math>"
    )
