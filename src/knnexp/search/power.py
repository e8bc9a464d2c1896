"""x to the power p, from operations that IEEE 754 defines to the bit.

The `pow` of NumPy or of the C library rounds differently on different CPUs, and would break ties
differently there.
"""

import math
from typing import Any

import numpy as np

LN2 = 0.6931471805599453
LONGEST_PRODUCT = 1024
# ln((1 + s) / (1 - s)) / s as a series in s², and exp(t) as a series in t.
LOG_SERIES = tuple(2 / i for i in range(1, 20, 2))
EXP_SERIES = tuple(1 / math.factorial(i) for i in range(14))


def is_product(p: float) -> bool:
    """Whether x^p is a product of copies of x and √x. That is quick, and exact on integers."""
    return p <= LONGEST_PRODUCT and p % 0.5 == 0


def power(x: np.ndarray, p: float) -> np.ndarray:
    """For x >= 0 and p > 0."""
    if is_product(p):
        product = np.sqrt(x) if p % 1 else None
        for bit in range(int(p).bit_length()):
            x = x * x if bit else x
            if int(p) >> bit & 1:
                product = x if product is None else product * x
        return np.asarray(product)
    fraction, exponent = np.frexp(x)
    low = fraction < math.sqrt(0.5)  # The series is shortest for a fraction near 1.
    fraction, exponent = fraction + low * fraction, exponent - low
    s = (fraction - 1) / (fraction + 1)
    log2 = np.clip((exponent + s * _series(LOG_SERIES, s * s) * (1 / LN2)) * p, -1100, 1100)
    whole = np.rint(log2)
    result = np.ldexp(_series(EXP_SERIES, (log2 - whole) * LN2), whole.astype(np.int32))
    return np.where((x > 0) & (x < np.inf), result, x)


def _series(terms: Any, x: np.ndarray) -> np.ndarray:
    """Estrin's scheme: join the terms in pairs, which leaves half as many of a series in x²."""
    while len(terms) > 2:
        pairs = [terms[i : i + 2] for i in range(0, len(terms), 2)]
        terms, x = [pair[0] + pair[1] * x if pair[1:] else pair[0] for pair in pairs], x * x
    return terms[0] + terms[1] * x
