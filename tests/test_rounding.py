import math

import pytest

from knnexp.tables.rounding import plain, with_se


@pytest.mark.parametrize(
    ("value", "se", "text"),
    [
        (0.32041, 0.00213, "0.3204 ± 0.0021"),
        (0.5, 0.0996, "0.50 ± 0.10"),
        (12345.6, 230, "12,350 ± 230"),
        (1.43e-5, 2.6e-7, "(1.430 ± 0.026) × 10⁻⁵"),
        (-0.00001, 0.02, "0.000 ± 0.020"),
        (0.123456, math.nan, "0.1235"),
        (0, 0, "0"),
    ],
)
def test_a_value_is_rounded_to_its_standard_error(value, se, text):
    assert with_se(value, se) == text


def test_plain_numbers():
    assert [plain(v, 2) for v in (5.0**100, 3125, 0.0316, math.nan)] == [
        "7.9 × 10⁶⁹",
        "3,125",
        "0.032",
        "",
    ]
