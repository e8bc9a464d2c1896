"""Time `nearest_neighbors` against the fastest exact peer for each shape, and compare answers.

Every time is the best of a few runs on the wall clock, with the building of any index included.
Compiling is not counted, and faiss is handed float32 copies that were made off the clock.
For cosine, a peer that needs unit vectors makes them on the clock.
The part `estimators` times `predict` on a fitted model, against scikit-learn's.
"""

from peers import blas_in_use, use_best_blas

use_best_blas()

# ruff: noqa: E402
import argparse
import math
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from statistics import geometric_mean
from typing import Any

import faiss
import joblib
import numpy as np
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from search_estimators import race_estimators
from search_shapes import FAMILIES, SMOOTH, Shape, draw, random_shapes
from sklearn.neighbors import NearestNeighbors
from stopwatch import best_time, clock
from threadpoolctl import threadpool_limits

from knnexp import nearest_neighbors

Query = Callable[[np.ndarray], Any]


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
        named = {1: faiss.METRIC_L1, 2: faiss.METRIC_L2, math.inf: faiss.METRIC_Linf}
        metric = faiss.METRIC_INNER_PRODUCT if cosine else named.get(p, faiss.METRIC_Lp)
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
    power = 1 if shape.p == math.inf else shape.p
    totals, expected = distances if name == "faiss" else distances**power, ours[0] ** power
    if shape.metric == "cosine":  # Compare the squared distances of unit vectors.
        totals, expected, length = 2 - 2 * totals if name == "faiss" else totals, 2 * ours[0], 2
    rounding = (1e-5 if name == "faiss" else 1e-13) * max(length**power, expected.max())
    if name == "faiss" and shape.p < 1:  # A small power magnifies the rounding of a small gap.
        rounding += 1e-6**shape.p
    np.testing.assert_allclose(totals, expected, 0, rounding, err_msg=f"{name}, {shape}")
    same_rows = np.mean(np.reshape(theirs[1], ours[1].shape) == ours[1])
    # float32 reorders close neighbours, and the peers have no rule for ties.
    if name != "faiss" and shape.data in SMOOTH and same_rows < 0.999:
        raise AssertionError(f"{name} finds only {same_rows:.1%} of the same rows on {shape}.")


def race(shape: Shape, threads: int, rng: np.random.Generator) -> tuple[str, float]:
    """The cells of the shape's row, and the ratio of the fastest peer's time to ours."""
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
    ratio = rival / our_time
    return f"{1e3 * our_time:.2f} | {fastest} | {1e3 * rival:.2f} | {ratio:.2f}×", ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="draw random shapes in place of the fixed ones")
    parser.add_argument("--threads", type=int, default=joblib.cpu_count())
    parser.add_argument("--parts", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    options = parser.parse_args()
    threadpool_limits(options.threads)
    warnings.filterwarnings("ignore", "Mind that for 0 < p < 1")

    print(f"Threads: {options.threads}. BLAS: {blas_in_use()}.")
    for family in options.parts:
        rng, shapes = np.random.default_rng(options.seed or 0), FAMILIES[family]
        if options.seed is not None:
            shapes = list(islice(random_shapes(family, rng), len(shapes)))
        print_table(family, shapes, options.threads, rng)


def print_table(family: str, shapes: list[Shape], threads: int, rng: np.random.Generator) -> None:
    run, columns, sides = race, "Fastest peer | Peer (ms) | Ratio", "---|--:|--:"
    if family == "estimators":
        run, sides = race_estimators, "--:|--:|--:"
        columns = "scikit-learn (ms) | Ratio | Ratio for fit and one batch"
    print(f"\n| Data | Metric | d | n | Queries | K | knnexp (ms) | {columns} |")
    print(f"|---|---|--:|--:|--:|--:|--:|{sides}|")
    ratios = []
    for shape in shapes:
        cells, ratio = run(shape, threads, rng)
        ratios.append(ratio)
        print(f"| {shape.cells()} | {cells} |", flush=True)
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}×, minimum {min(ratios):.2f}×.")


if __name__ == "__main__":
    main()
