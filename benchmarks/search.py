"""Time `nearest_neighbors` against the fastest exact peer for each shape, and compare answers.

Every time is the best of a few runs on the wall clock, with the building of any index included.
Compiling is not counted, and faiss is handed float32 copies that were made off the clock.
For cosine, a peer that needs unit vectors makes them on the clock.
"""

from peers import blas_in_use, use_best_blas

use_best_blas()

# ruff: noqa: E402
import argparse
import math
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import faiss
import joblib
import numpy as np
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from knnexp import nearest_neighbors
from knnexp.search.metrics import as_metric

Query = Callable[[np.ndarray], Any]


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
FAMILIES = {"classic": CLASSIC, "cosine": COSINE, "lP": LP}


def random_shapes(metrics: list[str], rng: np.random.Generator) -> Iterator[Shape]:
    """Log-uniform shapes, without those that would keep the peers busy for minutes."""
    while True:
        d, n, queries, k = (
            round(math.exp(rng.uniform(math.log(low), math.log(high))))
            for low, high in [(2, 784), (1e3, 1e6), (10, 1e5), (1, 1000)]
        )
        work = 2e9 if metrics[0].startswith("l") else 5e10
        if n * d <= 5e7 and queries * k <= 5e6 and n * queries * (d + 20) <= work:
            data = rng.choice(["uniform", "gaussian", "clusters", "sheet"])
            yield Shape(str(data), str(rng.choice(metrics)), d, n, queries, k)


def draw(data: str, rows: int, d: int, rng: np.random.Generator) -> np.ndarray:
    if data == "uniform":
        return rng.random((rows, d))
    if data == "sheet":
        return np.sin(rng.random((rows, 2)) @ rng.normal(0, 2, (2, d)) + rng.normal(size=d))
    points = rng.standard_normal((rows, d))
    if data == "clusters":
        points += rng.normal(0, 10, (50, d))[rng.integers(50, size=rows)]
    return points


def unit_vectors(points: np.ndarray) -> np.ndarray:
    if points.dtype == np.float32:
        faiss.normalize_L2(points)  # In place, which spares faiss a copy.
        return points
    return points / np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]


def peers(shape: Shape, train: np.ndarray, threads: int) -> dict[str, Callable[[], Query]]:
    """For each peer, what builds its index. The likely winners come first."""
    k, p, cosine, train32 = shape.k, shape.p, shape.metric == "cosine", train.astype(np.float32)
    prepare = unit_vectors if cosine else np.asarray

    def with_sklearn(algorithm: str, rows: np.ndarray) -> Query:
        model = NearestNeighbors(n_neighbors=k, algorithm=algorithm, p=p, n_jobs=threads)
        return model.fit(rows).kneighbors

    def with_scipy(balanced: bool, rows: np.ndarray) -> Query:
        tree = cKDTree(rows, balanced_tree=balanced, compact_nodes=balanced)
        return partial(tree.query, k=k, p=p, workers=threads)

    def with_cdist(rows: np.ndarray) -> Query:
        def search(queries: np.ndarray) -> np.ndarray:
            matrix = cdist(queries, rows, "minkowski", p=p)
            near = np.argpartition(matrix, k - 1)[:, :k]
            found = np.stack([np.take_along_axis(matrix, near, 1), near])
            return np.take_along_axis(found, found[:1].argsort(), 2)

        def query(queries: np.ndarray) -> np.ndarray:
            parts = np.array_split(queries, threads * (1 + len(queries) * len(rows) // 2**22))
            with ThreadPoolExecutor(threads) as pool:
                return np.hstack(list(pool.map(search, parts)))

        return query

    def with_faiss(rows: np.ndarray) -> Query:
        metric = {1: faiss.METRIC_L1, 2: faiss.METRIC_L2}.get(p, faiss.METRIC_Lp)
        metric = faiss.METRIC_INNER_PRODUCT if cosine else metric
        return lambda queries: faiss.knn(queries, rows, k, metric, p)

    def build(name: str, index: Callable[[np.ndarray], Query]) -> Query:
        query = index(prepare(train32 if name == "faiss" else train))
        return lambda queries: query(prepare(queries))

    trees = {
        "pykdtree": lambda rows: partial(KDTree(rows).query, k=k),
        "cKDTree": partial(with_scipy, False),
        "cKDTree, balanced": partial(with_scipy, True),
        "scikit-learn, tree": partial(with_sklearn, "kd_tree"),
        "scikit-learn, ball tree": partial(with_sklearn, "ball_tree"),
    }
    if p != 2 or shape.d > 127:  # pykdtree's limits.
        del trees["pykdtree"]
    if p < 1:  # No peer's tree takes it.
        trees = {}
    scans = {"faiss": with_faiss, "scikit-learn": partial(with_sklearn, "brute")}
    if p not in (1, 2):
        scans["cdist"] = with_cdist
    indexes = trees | scans if shape.d <= (6 if p in (1, 2) else 16) else scans | trees
    return {name: partial(build, name, index) for name, index in indexes.items()}


def clock(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result


def best_time(run: Callable[[], Any], rival: float = math.inf) -> tuple[float, Any]:
    """Run up to 20 times, but only once if the rival's time is out of reach."""
    time.sleep(0.05)  # The last contender's idle threads spin for a while.
    seconds, result = clock(run)
    for _ in range(0 if seconds > 2 * rival + 0.02 else max(1, min(19, int(0.3 / seconds)))):
        seconds = min(seconds, clock(run)[0])
    return seconds, result


def is_hopeless(name: str, build: Callable[[], Query], queries: np.ndarray, rival: float) -> bool:
    """Whether a part of the queries already shows that this peer is not the fastest."""
    if rival == math.inf:
        return False
    building, query = clock(build)
    for part in (queries[:: len(queries) // 8 + 1], queries[::64], queries[::8]):
        seconds = clock(partial(query, np.ascontiguousarray(part)))[0]
        if "tree" in name.lower() and seconds > 0.05:  # A tree answers its queries one by one.
            seconds *= len(queries) / len(part)
        if building + seconds > 2 * rival + 0.02:
            return True
    return False


def check_agreement(name: str, shape: Shape, ours: Any, theirs: Any, length: float) -> None:
    """The distances must match, up to the peer's own rounding on points of this length."""
    distances = np.reshape(theirs[0], ours[0].shape).astype(float)
    totals, expected = distances if name == "faiss" else distances**shape.p, ours[0] ** shape.p
    if shape.metric == "cosine":  # Compare the squared distances of unit vectors.
        totals, expected, length = 2 - 2 * totals if name == "faiss" else totals, 2 * ours[0], 2
    rounding = (1e-5 if name == "faiss" else 1e-13) * max(length**shape.p, expected.max())
    if name == "faiss" and shape.p < 1:  # A small power magnifies the rounding of a small gap.
        rounding += 1e-6**shape.p
    np.testing.assert_allclose(totals, expected, 0, rounding, err_msg=f"{name}, {shape}")
    same_rows = np.mean(np.reshape(theirs[1], ours[1].shape) == ours[1])
    if name != "faiss" and same_rows < 0.999:  # float32 reorders close neighbours.
        raise AssertionError(f"{name} finds only {same_rows:.1%} of the same rows on {shape}.")


def race(shape: Shape, threads: int, rng: np.random.Generator) -> tuple[float, str, float]:
    """Our time, the fastest peer and its time."""
    points = draw(shape.data, shape.n + shape.queries, shape.d, rng)
    train, queries = points[: shape.n], points[shape.n :]
    length = np.linalg.norm(queries, shape.p, axis=1).max()
    our_time, ours = best_time(
        lambda: nearest_neighbors(train, queries, shape.k, shape.metric, threads=threads)
    )
    fastest, rival = "", math.inf
    on_a_sixteenth = peers(shape, train[: shape.n // 16], threads)
    for name, build in peers(shape, train, threads).items():
        asked = queries.astype(np.float32) if name == "faiss" else queries
        if clock(on_a_sixteenth[name])[0] * 16 > 2 * rival + 0.1:  # Its building alone loses.
            continue
        if is_hopeless(name, build, asked, rival):
            continue
        seconds, theirs = best_time(lambda build=build, asked=asked: build()(asked), rival)
        check_agreement(name, shape, ours, theirs, length)
        if seconds < rival:
            fastest, rival = name, seconds
    return our_time, fastest, rival


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="draw random shapes in place of the fixed ones")
    parser.add_argument("--threads", type=int, default=joblib.cpu_count())
    parser.add_argument("--metrics", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    options = parser.parse_args()
    threadpool_limits(options.threads)
    warnings.filterwarnings("ignore", "Mind that for 0 < p < 1")

    print(f"Threads: {options.threads}. BLAS: {blas_in_use()}.")
    for family in options.metrics:
        rng, shapes = np.random.default_rng(options.seed or 0), FAMILIES[family]
        if options.seed is not None:
            metrics = sorted({shape.metric for shape in shapes})
            shapes = [shape for shape, _ in zip(random_shapes(metrics, rng), shapes, strict=False)]
        print_table(shapes, options.threads, rng)


def print_table(shapes: list[Shape], threads: int, rng: np.random.Generator) -> None:
    print(
        "\n| Data | Metric | d | n | Queries | K | knnexp (ms) | Fastest peer | Peer (ms) | Ratio |"
    )
    print("|---|---|--:|--:|--:|--:|--:|---|--:|--:|")
    ratios = []
    for shape in shapes:
        ours, peer, theirs = race(shape, threads, rng)
        ratios.append(theirs / ours)
        sizes = " | ".join(f"{size:,}" for size in shape[2:])
        print(
            f"| {shape.data} | {shape.metric} | {sizes} | {1e3 * ours:.2f} | {peer} "
            f"| {1e3 * theirs:.2f} | {ratios[-1]:.2f}× |",
            flush=True,
        )
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}×, minimum {min(ratios):.2f}×.")


if __name__ == "__main__":
    main()
