"""What theory expects of the EPE and its parts at one point."""

import math
from typing import TYPE_CHECKING

from knnexp.grid.expectations import ROUNDING, UNDERFLOW, Cell, Expectation, Theory

if TYPE_CHECKING:
    from knnexp.theory.prediction import Prediction


def expected_parts(exact: "Prediction", noise2: float, k: int, subtracts: bool) -> Theory:
    """A simulation that `subtracts` the truth from a prediction loses errors under its rounding."""
    bias, variance = exact.bias, exact.law.variance + noise2 / k
    lost = ROUNDING if subtracts else UNDERFLOW

    # The variance and bias² are not means of trials. These gaps are, or are no larger than one.
    def variance_gap(row: Cell) -> float:
        return row["variance"] - row["bias_se"] ** 2 + (row["bias"] - bias) ** 2 - variance

    def bias_size_gap(row: Cell) -> float:
        return math.sqrt(max(row["bias2"] + row["bias_se"] ** 2, 0)) - abs(bias)

    square, deviation = exact.squared_error, exact.squared_deviation
    return {
        "epe": Expectation(square.mean + noise2 / k + noise2, square, lost=lost),
        "variance": Expectation(variance, deviation, gap=variance_gap, lost=lost),
        "bias2": Expectation(bias**2, exact.law, gap=bias_size_gap, lost=max(lost, UNDERFLOW**0.5)),
        "bias": Expectation(bias, exact.law, lost=lost),
        "noise2": noise2,
    }
