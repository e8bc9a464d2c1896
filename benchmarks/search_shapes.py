"""What the search is timed on: fixed shapes, random ones, and the data that fill them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from knnexp.search.metrics import as_metric


class Shape(NamedTuple):
    data: str
    metric: str
    d: int
    n: int
    queries: int
    k: int

    @property
    def p(self) -> float:
        """Peers find cosine's neighbours as the Euclidean ones of unit vectors."""
        return getattr(as_metric(self.metric), "p", 2)

    def cells(self) -> str:
        return " | ".join([self.data, self.metric, *(f"{size:,}" for size in self[2:])])


CLASSIC = [
    Shape("uniform", "euclidean", 2, 1_000, 1_000, 1),
    Shape("uniform", "euclidean", 2, 1_000_000, 10_000, 10),
    Shape("gaussian", "euclidean", 3, 100_000, 100_000, 5),
    Shape("uniform", "euclidean", 4, 100_000, 2_000, 1_000),
    Shape("uniform", "euclidean", 8, 100_000, 2_000, 51),
    Shape("clusters", "euclidean", 8, 100_000, 20_000, 10),
    Shape("gaussian", "euclidean", 16, 1_000_000, 1_000, 1),
    Shape("uniform", "euclidean", 32, 10_000, 10_000, 15),
    Shape("sheet", "euclidean", 32, 100_000, 10_000, 10),
    Shape("gaussian", "euclidean", 64, 1_000_000, 10, 10),
    Shape("uniform", "euclidean", 128, 100_000, 2_000, 51),
    Shape("clusters", "euclidean", 256, 1_000, 5_000, 5),
    Shape("gaussian", "euclidean", 784, 60_000, 1_000, 1),
    Shape("uniform", "euclidean", 784, 10_000, 1_000, 1_000),
    Shape("uniform", "manhattan", 2, 100_000, 10_000, 100),
    Shape("clusters", "manhattan", 4, 1_000_000, 2_000, 1),
    Shape("uniform", "manhattan", 8, 10_000, 5_000, 10),
    Shape("sheet", "manhattan", 16, 100_000, 2_000, 100),
    Shape("gaussian", "manhattan", 32, 100_000, 1_000, 1_000),
    Shape("uniform", "manhattan", 128, 1_000, 2_000, 1),
    Shape("gaussian", "manhattan", 784, 10_000, 500, 10),
]
COSINE = [
    Shape("gaussian", "cosine", 3, 1_000, 1_000, 1),
    Shape("gaussian", "cosine", 3, 500_000, 10_000, 10),
    Shape("uniform", "cosine", 4, 100_000, 1_000, 500),
    Shape("clusters", "cosine", 8, 100_000, 10_000, 10),
    Shape("uniform", "cosine", 32, 10_000, 10_000, 15),
    Shape("gaussian", "cosine", 64, 500_000, 10, 10),
    Shape("uniform", "cosine", 128, 100_000, 2_000, 51),
    Shape("gaussian", "cosine", 784, 30_000, 1_000, 1),
    Shape("uniform", "cosine", 784, 10_000, 500, 1_000),
]
LP = [
    Shape("uniform", "l3", 2, 1_000, 1_000, 1),
    Shape("uniform", "l1.5", 2, 500_000, 10_000, 10),
    Shape("gaussian", "l4.7", 3, 100_000, 1_000, 500),
    Shape("uniform", "l0.5", 4, 20_000, 1_000, 10),
    Shape("clusters", "l3", 8, 100_000, 2_000, 10),
    Shape("sheet", "l1.5", 16, 50_000, 1_000, 100),
    Shape("uniform", "l0.1", 32, 10_000, 300, 15),
    Shape("gaussian", "l3", 64, 200_000, 10, 10),
    Shape("uniform", "l4.7", 128, 2_000, 300, 1_000),
    Shape("gaussian", "l0.5", 784, 5_000, 50, 1),
]
REAL = [
    Shape("binary", "euclidean", 4, 300_000, 10_000, 10),
    Shape("binary", "manhattan", 24, 100_000, 1_000, 5),
    Shape("binary", "chebyshev", 64, 30_000, 500, 10),
    Shape("ordinal", "euclidean", 8, 200_000, 5_000, 15),
    Shape("one-hot", "euclidean", 20, 100_000, 2_000, 5),
    Shape("one-hot", "euclidean", 100, 50_000, 2_000, 10),
    Shape("one-hot", "cosine", 100, 50_000, 2_000, 10),
    Shape("copies", "euclidean", 32, 100_000, 2_000, 10),
    Shape("pixels", "euclidean", 64, 50_000, 2_000, 5),
    Shape("pixels", "euclidean", 784, 30_000, 1_000, 5),
    Shape("embeddings", "euclidean", 384, 50_000, 1_000, 10),
    Shape("embeddings", "cosine", 384, 50_000, 1_000, 10),
]
ESTIMATORS = [
    Shape("uniform", "euclidean", 3, 100_000, 1, 5),
    Shape("uniform", "euclidean", 3, 1_000_000, 1, 5),
    Shape("gaussian", "euclidean", 10, 100_000, 1, 5),
    Shape("gaussian", "manhattan", 10, 100_000, 32, 15),
    Shape("binary", "euclidean", 4, 300_000, 1, 5),
    Shape("gaussian", "euclidean", 20, 100_000, 1, 5),
    Shape("one-hot", "euclidean", 100, 100_000, 8, 5),
    Shape("embeddings", "cosine", 384, 30_000, 1, 10),
    Shape("pixels", "euclidean", 784, 30_000, 1, 5),
    Shape("pixels", "euclidean", 784, 30_000, 32, 5),
]
FAMILIES = {"classic": CLASSIC, "cosine": COSINE, "lP": LP, "real": REAL, "estimators": ESTIMATORS}
SMOOTH = ["uniform", "gaussian", "clusters", "sheet"]
SIZES = [(1e3, 1e6), (10, 1e5), (1, 1000)]  # The ranges of n, the queries and K.


def random_shapes(family: str, rng: np.random.Generator) -> Iterator[Shape]:
    """Log-uniform shapes, without those that would keep the peers busy for minutes."""
    kinds = sorted({shape.data for shape in FAMILIES[family]})
    kinds = SMOOTH if set(kinds) <= set(SMOOTH) else kinds
    metrics = sorted({shape.metric for shape in FAMILIES[family]})
    sizes = [(3e4, 1e6), (1, 64), (1, 50)] if family == "estimators" else SIZES
    while True:
        d, n, queries, k = (
            round(math.exp(rng.uniform(math.log(low), math.log(high))))
            for low, high in [(2, 784), *sizes]
        )
        shape = Shape(str(rng.choice(kinds)), str(rng.choice(metrics)), d, n, queries, k)
        work = 5e10 if shape.p in (1, 2) else 2e9
        is_small = n * d <= 5e7 and queries * k <= 5e6 and n * queries * (d + 20) <= work
        # The peers cannot take the zero vectors of these two under cosine.
        if is_small and (shape.metric != "cosine" or shape.data not in ("binary", "pixels")):
            yield shape


def one_hot(rows: int, d: int, rng: np.random.Generator) -> np.ndarray:
    """Variables of about ten levels each, some levels far commoner than others."""
    table = np.zeros((rows, d))
    for levels in np.array_split(np.arange(d), 1 + d // 11):
        table[np.arange(rows), rng.choice(levels, rows, p=rng.dirichlet(np.ones(len(levels))))] = 1
    return table


def pixels(rows: int, d: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth blots from 0 to 255 on a black ground, in ten classes."""
    side = math.ceil(math.sqrt(d))
    noise = gaussian_filter(rng.standard_normal((50, side, side)), (0, side / 14, side / 14))
    patterns = noise.reshape(50, -1)[:, :d] / noise.std()
    ink = patterns[rng.integers(10, size=rows)] + rng.normal(0, 0.12, (rows, 40)) @ patterns[10:]
    return np.rint(255 * (ink - 0.8).clip(0, 1))


def embeddings(rows: int, d: int, rng: np.random.Generator) -> np.ndarray:
    """Unit vectors about a hundred topics, with a shared mean and a decaying spectrum."""
    points = rng.standard_normal((100, d))[rng.integers(100, size=rows)]
    points += rng.standard_normal((rows, d)) + rng.standard_normal(d)
    points /= np.arange(1, d + 1) ** 0.3
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def draw(data: str, rows: int, d: int, rng: np.random.Generator) -> np.ndarray:
    if make := {"one-hot": one_hot, "pixels": pixels, "embeddings": embeddings}.get(data):
        return make(rows, d, rng)
    if data == "binary":
        return rng.integers(2, size=(rows, d)).astype(float)
    if data == "ordinal":
        return 1.0 + rng.binomial(4, rng.uniform(0.2, 0.8, d), (rows, d))
    if data == "copies":
        return rng.standard_normal((5000, d))[rng.zipf(1.3, rows) % 5000]
    if data == "uniform":
        return rng.random((rows, d))
    if data == "sheet":
        return np.sin(rng.random((rows, 2)) @ rng.normal(0, 2, (2, d)) + rng.normal(size=d))
    points = rng.standard_normal((rows, d))
    if data == "clusters":
        points += rng.normal(0, 10, (50, d))[rng.integers(50, size=rows)]
    return points
