import math

import pytest

from knnexp.basics.text import plain, with_interval


@pytest.mark.parametrize(
    ("value", "below", "above", "text"),
    [
        (0.32041, 0.00213, 0.00213, "0.3204 ± 0.0021"),
        (0.5, 0.08, 0.0996, "0.50 ± 0.10"),
        (12345.6, 230, 230, "12,350 ± 230"),
        (1.43e-5, 2.6e-7, 2.6e-7, "(1.430 ± 0.026) × 10⁻⁵"),
        (-0.00001, 0.02, 0.02, "0.000 ± 0.020"),
        (0.03, 0.02, 0.18, "0.03 (0.01 to 0.21)"),
        (0.123456, math.nan, math.nan, "0.1235"),
        (0.32, 1e-8, 0, "0.3200"),
        (0, 0, 0, "0"),
    ],
)
def test_a_value_is_rounded_to_its_interval(value, below, above, text):
    assert with_interval(value, value - below, value + above) == text


def test_plain_numbers():
    assert [plain(v, 2) for v in (5.0**100, 3125, 0.0316, math.nan)] == [
        "7.9 × 10⁶⁹",
        "3,125",
        "0.032",
        "",
    ]
