"""Searching a tree: visit the nearest box first, and skip each box that is out of reach."""

from typing import Any

import numpy as np

from knnexp.search.compiled import at, inlined_step, lean_kernel, step, zero
from knnexp.search.fast.best import SMALL_K, insert, is_before, merge, new_sorting_space
from knnexp.search.fast.distance import add_gap, distance_of, reach_of
from knnexp.search.fast.lanes import (
    LANES,
    aligned,
    first_lanes,
    larger,
    load,
    smallest_lane,
    spread,
    store,
)
from knnexp.search.fast.shortlist import append, is_crowded, new_shortlists, thin_totals
from knnexp.search.fast.tree import MAX_DEPTH, Tree

ALL = 2**LANES - 1


def search_tree(tree: Tree, first_row: int, queries: np.ndarray, metric: Any, best: Any) -> int:
    """Merge the tree's rows into the best of each query. Return how many vectors that took."""
    order = np.arange(len(queries))
    if tree.tiles.nbytes > 2**20 and len(queries) > len(tree.links):
        # Taken leaf by leaf, each query finds the last one's rows still in the cache.
        _find_homes(tree.links, tree.boxes, queries, metric, order)
        order = np.argsort(order)
    k = best[0].shape[1]
    path = aligned((MAX_DEPTH + 1, LANES)), np.empty((MAX_DEPTH, 2), np.int64)
    scratch = (*path, new_shortlists(1, k)[0], new_sorting_space(k))
    return _descend(*tree, first_row, queries, order, metric, best, scratch)


@step
def _box_totals(box: np.ndarray, query: np.ndarray, metric: Any) -> Any:
    """For each child, a total that none of its rows can go below."""
    totals = zero = spread(0.0)
    for j in range(len(query)):
        x = spread(query[at(j)])
        gap = larger(load(box, 2 * j * LANES) - x, x - load(box, (2 * j + 1) * LANES))
        totals = add_gap(totals, larger(zero, gap), metric)
    return totals


@step
def _tile_totals(tile: np.ndarray, query: np.ndarray, metric: Any) -> Any:
    totals = spread(0.0)
    for j in range(len(query)):
        totals = add_gap(totals, load(tile, j * LANES) - spread(query[at(j)]), metric)
    return totals


@inlined_step
def _visit_leaf(
    tiles: np.ndarray, size: int, search: Any, reach: float, count: int, thin_at: int
) -> tuple[float, int, int]:
    """Take in a leaf's rows. Return the reach, the shortlist's count and when next to thin it."""
    query, metric, first_row, best, shortlist, space = search
    k = len(best[0])
    for i in range(0, size, LANES):
        tile = tiles[at(i >> 3)]
        totals = _tile_totals(tile, query, metric)
        mask = (totals <= spread(reach)) & first_lanes(size - i)
        rows = load(tile, len(query) * LANES)
        if k <= SMALL_K:
            if mask:
                reach = insert(best, totals, rows + spread(float(first_row)), mask, metric)
            continue
        count = append(shortlist, count, totals, rows, mask)
        if count >= thin_at and (i + LANES >= size or count >= thin_at + k + 48):
            count, reach = thin_totals(shortlist, count, k, reach)
            if is_crowded(count, k):
                merge(shortlist, count, first_row, metric, best, space)
                count, reach = 0, min(reach, reach_of(best[0][-1], metric))
            thin_at = count + (k >> 1) + 1
    return reach, count, thin_at


@lean_kernel
def _descend(
    links: np.ndarray,
    sizes: np.ndarray,
    earliest: np.ndarray,
    boxes: np.ndarray,
    tiles: np.ndarray,
    first_row: int,
    queries: np.ndarray,
    order: np.ndarray,
    metric: Any,
    best: Any,
    scratch: Any,
) -> int:
    # For each depth: the totals of a node's boxes, the node, and the mask of children yet to visit.
    floors, path, shortlist, space = scratch
    distances, rows = best
    k, vectors = rows.shape[1], 0
    for q in order:
        query, own_best = queries[q], (distances[q], rows[q])
        search = (query, metric, first_row, own_best, shortlist, space)
        reach, count, thin_at = reach_of(distances[q, k - 1], metric), zero(), k
        depth, node, waiting = 0, 0, ALL
        store(floors, 0, _box_totals(boxes[0], query, metric))
        while True:
            waiting &= load(floors, depth * LANES) <= spread(reach)
            if not waiting:
                if depth == 0:
                    break
                depth -= 1
                node, waiting = path[at(depth), 0], path[at(depth), 1]
                continue
            child = smallest_lane(load(floors, depth * LANES), waiting)
            waiting ^= 1 << child
            nearest = distance_of(floors[at(depth), at(child)], metric)
            if nearest >= distances[q, k - 1]:  # Of a box that can only tie, just early rows count.
                first = first_row + earliest[at(node), at(child)]
                if not is_before(nearest, first, distances[q, k - 1], rows[q, k - 1]):
                    continue
            link, size = links[at(node), at(child)], sizes[at(node), at(child)]
            vectors += 4 if link >= 0 else 1 + (size >> 3)
            if link >= 0:
                path[at(depth), 0], path[at(depth), 1] = node, waiting
                depth, node, waiting = depth + 1, link, ALL
                store(floors, depth * LANES, _box_totals(boxes[at(node)], query, metric))
            else:
                leaf = tiles[-1 - link :]
                reach, count, thin_at = _visit_leaf(leaf, size, search, reach, count, thin_at)
        if count > k + (k >> 2) + 1:
            count, reach = thin_totals(shortlist, count, k, reach)
        if count:
            merge(shortlist, count, first_row, metric, own_best, space)
    return vectors


@lean_kernel
def _find_homes(
    links: np.ndarray, boxes: np.ndarray, queries: np.ndarray, metric: Any, homes: np.ndarray
) -> None:
    """Follow the nearest box down to a leaf, for each query."""
    for q in range(len(queries)):
        node = 0
        while node >= 0:
            node = links[node, smallest_lane(_box_totals(boxes[node], queries[q], metric), ALL)]
        homes[q] = node
