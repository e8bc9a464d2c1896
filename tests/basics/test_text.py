import math
import re

import numpy as np
import pytest

from knnexp.basics.text import exact_beside, number, percent, setting, with_interval

NAN = math.nan


@pytest.mark.parametrize(
    ("value", "below", "above", "text"),
    [
        (0.32041, 0.00213, 0.00213, "0.3204 ± 0.0021"),
        (0.5, 0.08, 0.0996, "0.50 ± 0.10"),
        (12345.6, 230, 230, "12,350 ± 230"),
        (1.43e-5, 2.6e-7, 2.6e-7, "(1.430 ± 0.026) × 10⁻⁵"),
        (-0.0012, 0.02, 0.02, "−0.0012 ± 0.020"),
        (0.03, 0.02, 0.18, "0.030 (0.010 to 0.21)"),
        (0.45, 0.45, 26.6, "0.45 (0 to 27)"),
        (1e-30, 1e-30, 3e-7, "1.0 × 10⁻³⁰ (0 to 3.0 × 10⁻⁷)"),
        (0, 0, 3e-30, "0 (0 to 3.0 × 10⁻³⁰)"),
        (0.123456, NAN, NAN, "0.1235"),
        (0.0106666666795, 6.8e-10, 4.3e-9, "0.01067"),
        (1.17066575, 6.1e-5, 6.1e-5, "1.17067 ± 0.00006"),
        (0.32, 1e-8, 0, "0.3200"),
        (0.5, 0.5, math.inf, "0.50 (0 to ∞)"),
        (0, 0, 0.018, "0.000 (0.000 to 0.018)"),
        (0, 0, 0, "0"),
        (NAN, NAN, NAN, ""),
    ],
)
def test_a_value_is_rounded_to_its_interval(value, below, above, text):
    assert with_interval(value, value - below, value + above) == text


def test_places_that_are_asked_for_are_obeyed():
    assert with_interval(0.45, 0, 27, places=0) == "0 (0 to 27)"
    assert with_interval(1e-9, NAN, NAN, places=3) == "0.000"


@pytest.mark.parametrize(
    ("exact", "value", "reach", "text"),
    [
        (0.998251, 0.99834, 0.00025, "0.99825"),
        (0.32, 0.3205, 0.0038, "0.3200"),
        (1.363e-5, 1.35e-5, 0.24e-5, "1.36 × 10⁻⁵"),
        (0.010666667, 0.0106666666795, 4e-9, "0.01067"),
        (1.234e-9, 0, 0.003, "1.2 × 10⁻⁹"),
        (0.123456789, 1e-30, 1e-31, "0.123457"),
        (NAN, 0.5, 0.1, ""),
    ],
)
def test_an_exact_value_has_the_places_of_its_estimate(exact, value, reach, text):
    assert exact_beside(exact, value, value - reach, value + reach) == text


def test_a_result_has_its_digits_and_a_setting_is_not_rounded():
    results = {0: "0", -0.12345: "−0.123", 0.2: "0.200", 0.9996: "1.00", 1234.5: "1,230", NAN: ""}
    results |= {2.5e-7: "2.50 × 10⁻⁷", 5.0**100: "7.89 × 10⁶⁹", 999_999: "1.00 × 10⁶"}
    assert {value: number(value) for value in results} == results
    settings = {-7: "−7", 3162: "3,162", 1e5: "100,000", 1e6: "10⁶", 1_000_001: "1,000,001"}
    settings |= {0.1 + 0.2: "0.3", 2.5e-7: "2.5 × 10⁻⁷", 125 * 10**78: "1.25 × 10⁸⁰"}
    settings |= {5**100: "7.9 × 10⁶⁹", 0.123456: "0.123456"}
    assert {value: setting(value) for value in settings} == settings
    assert [percent(x) for x in (0.5, 0.99975061, 1)] == ["50.0%", "99.98%", "100%"]


def read(text):
    """Each number of a text: its value, its significant digits, and the unit of its last digit."""
    text = text.translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")).replace(" × 10", "e")
    shared = re.fullmatch(r"\((.*)\)e(-?\d+)", text)
    found = []
    for digits, own in re.findall(r"(-?[\d.]+)(?:e(-?\d+))?", shared[1] if shared else text):
        power = int(own or 0) + int(shared[2] if shared else 0)
        significant = digits.replace(".", "").lstrip("-0")
        zeros = 0 if "." in digits else len(significant) - len(significant.rstrip("0"))
        unit = 10.0 ** (power - len(digits.partition(".")[2]) + zeros)
        found.append((float(f"{digits}e{power}"), len(significant), unit))
    return found


def test_any_estimate_prints_close_to_its_value_and_inside_its_interval():
    rng = np.random.default_rng(0)
    for _ in range(5000):
        value = rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 1) ** 3 * 10.0 ** rng.integers(-12, 12)
        below, above = abs(value) * 10 ** rng.uniform(-9, 7) * 10 ** rng.uniform(-0.5, 0, 2)
        low, high = value - below * rng.choice([0, 1, 1]), value + above
        text = with_interval(value, low, high)
        (shown, digits, unit), *others = read(text)
        assert shown == pytest.approx(value, rel=0.05, abs=0) and 2 <= digits <= 6, text
        assert abs(shown - value) <= 0.501 * unit, text
        assert all(own <= 6 for _, own, _ in others), text
        reach = max(value - low, high - value)
        slack = 0.051 * (reach + abs(value) * (reach > abs(value))) + 1e-5 * abs(value)
        if "±" in text:
            assert 0 < others[0][0] == pytest.approx(reach, abs=slack), text
        elif others:
            assert others[0][0] <= shown <= others[1][0], text
            assert [end for end, *_ in others] == pytest.approx([low, high], abs=slack), text
        else:
            assert reach < 5.1e-5 * abs(value), text
        # Past the two digits that it always has, none is much finer than the interval.
        assert digits <= 2 or "." not in text.split()[0] or unit >= reach / 100, text
