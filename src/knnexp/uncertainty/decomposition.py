"""Split a squared error into variance and bias², both unbiased, so that they still add up.

`errors` are predictions less the truth. Where the noise of the training labels is integrated out,
they are means over that noise, and `noise` is the variance that it adds to each.
"""

from collections.abc import Mapping

import numpy as np

from knnexp.uncertainty.intervals import (
    UNSEEN,
    Estimate,
    of_mean,
    of_size,
    of_square,
    of_variance,
    skew_of_size,
)
from knnexp.uncertainty.moments import Moments

# The least skewness that is assumed of a trial. These are calibrated with benchmarks/intervals.py.
# K-NN's squared error grows with a power of the neighbours' distance, which has a long tail itself.
_SKEW_OF_SQUARES = 6
# A mean over the test points has less, but a smooth fit errs at all of them at once.
_SKEW_OF_MEANS = 1.5
# The trials would have shown a change of the prediction by up to so many of its SDs.
_SEEN_SDS = 4
# What is kept of a target's jumps: the rows that `Jumps` gives, and a prediction's squared weights.
JUMPS = ("highest_jump", "mean_jump", "mean_square_jump", "squared_weights")


def at_one_point(errors: np.ndarray, noise: np.ndarray) -> dict[str, np.ndarray]:
    """From arrays (K, trials), what to keep the moments of."""
    return {"excess": errors * errors + noise, "bias": errors, "noise": noise}


def of_one_point(
    measured: dict[str, Moments], known: Mapping[str, np.ndarray], is_knn: bool
) -> dict[str, Estimate]:
    errors, noise, skew = measured["bias"], of_size(measured["noise"]), _SKEW_OF_SQUARES * is_knn
    # Without theory, allow for what the trials may all have missed: a neighbour so near that it
    # takes its share of the bias away.
    step = np.maximum(abs(errors.mean) / known["K"] - _SEEN_SDS * errors.sd, 0)
    step *= np.isnan(known["bias"]) & is_knn
    chance = UNSEEN / errors.trials
    bias = of_mean(errors, known["bias"])
    bias = bias.allowing(chance * step * (errors.mean > 0), chance * step * (errors.mean < 0))
    # What an even vote's noise adds is the same in every trial, and lifts the floor.
    floor = np.where(measured["noise"].m2 == 0, noise.value, 0)
    epe = of_size(measured["excess"], known["excess"], floor, skew)
    spread = of_variance(errors, known["variance"], skew).allowing(0, chance * step**2)
    return {
        "excess": epe.allowing(chance * 2 * step * abs(errors.mean), 0),
        "variance": spread.plus(noise),
        "bias2": of_square(bias),
        "bias": bias,
    }


def at_shared_points(errors: np.ndarray, noise: np.ndarray) -> dict[str, np.ndarray]:
    """From arrays (sets, K, test points), one unbiased estimate of each quantity: (K, 1).

    Sets that share test points are not independent of each other, but such groups are.
    """

    def mean(values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values).mean(axis=-1, keepdims=True)

    squares, added = mean((errors * errors).mean(axis=0)), mean(noise.mean(axis=0))
    centre = errors.mean(axis=0)
    spread = mean(((errors - centre) ** 2).sum(axis=0)) / (len(errors) - 1 or np.nan)
    return {
        "excess": squares + added,
        "variance": spread + added,
        "bias2": squares - spread,
        "bias": mean(centre),
    }


def of_shared_points(measured: dict[str, Moments]) -> dict[str, Estimate]:
    bias2 = measured["bias2"]
    skew = np.minimum(skew_of_size(bias2.sd, bias2.mean), _SKEW_OF_MEANS)
    return {
        "excess": of_size(measured["excess"], least_skew=_SKEW_OF_MEANS),
        "variance": of_size(measured["variance"], least_skew=_SKEW_OF_MEANS),
        "bias2": of_mean(bias2, least_skew=skew),
        "bias": of_mean(measured["bias"]),
    }


def unmet_at_one_point(measured: dict[str, Moments]) -> dict[str, np.ndarray]:
    """What a jump may add to each quantity, if no trial had a neighbour beyond it."""
    errors, (highest, *_, gain) = measured["bias"], (measured[name].mean for name in JUMPS)
    # The few neighbours beyond it would have only their share of the prediction.
    step, chance = highest * np.sqrt(gain), np.minimum(UNSEEN / errors.trials, 1)
    epe = chance * step * (step + 2 * abs(errors.mean))
    return {"excess": epe, "variance": chance * step**2, "bias": chance * step}


def unmet_at_shared_points(measured: dict[str, Moments], points: int) -> dict[str, np.ndarray]:
    """What a jump may add to each quantity, if no test point was near it.

    It is no more than all jumps add on average, which falls with the neighbours' distance.
    """
    highest, mean, mean_square, gain = (measured[name].mean for name in JUMPS)
    chance = np.minimum(UNSEEN / (measured["bias"].trials * points), 1)
    square, size = np.minimum(chance * highest**2, mean_square), np.minimum(chance * highest, mean)
    return {"excess": square, "variance": square * gain, "bias2": square, "bias": size}


def with_unmet(
    parts: dict[str, Estimate], unmet: dict[str, np.ndarray], is_one_point: bool
) -> dict[str, Estimate]:
    """An unmet jump can only add to a square, but may move the bias either way.

    At one point, errors on the two sides of a jump may all lie equally far from their mean. The
    variance then has too small an SE, so it is widened downwards too.
    """
    both_ways = ("bias", "variance") if is_one_point else ("bias",)
    wider = {name: parts[name].allowing(x * (name in both_ways), x) for name, x in unmet.items()}
    return parts | wider | ({"bias2": of_square(wider["bias"])} if is_one_point else {})


def blurred(parts: dict[str, Estimate], blur: np.ndarray) -> dict[str, Estimate]:
    """Where rounding may have moved each error by `blur`, and so have hidden a smaller one."""
    bias, squares = parts["bias"], {k: x for k, x in parts.items() if k != "bias"}
    reaches = {k: blur * (2 * np.sqrt(abs(x.high)) + blur) for k, x in squares.items()}
    return {
        **{k: x.holding(x.low - reaches[k], x.high + reaches[k]) for k, x in squares.items()},
        "bias": bias.holding(bias.low - blur, bias.high + blur),
    }
