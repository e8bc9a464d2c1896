"""The tree method: building and searching a k-d tree with eight children to a node.

A node holds the bounding boxes of its children. A leaf holds its rows in tiles (d + 1, 8): the
columns of eight rows, then their numbers. One vector instruction serves eight boxes or rows.
A search visits the nearest box first, and skips each box that is too far to hold a neighbour.
"""

from typing import Any, NamedTuple

import numpy as np

from knnexp.search.compiled import at, inlined_step, lean_kernel, step, zero
from knnexp.search.fast.distance import add_gap, distance_of, reach_of
from knnexp.search.fast.lanes import (
    LANES,
    aligned,
    first_lanes,
    larger,
    largest,
    load,
    smaller,
    smallest,
    smallest_lane,
    spread,
    store,
)
from knnexp.search.fast.shortlist import (
    SMALL_K,
    append,
    insert,
    is_before,
    is_crowded,
    merge,
    new_shortlists,
    new_sorting_space,
    thin_totals,
)

MAX_DEPTH = 32
SAMPLE = 8  # A cut is chosen from this many rows.
ALL = 2**LANES - 1  # The mask of all eight children.


class Tree(NamedTuple):
    links: np.ndarray  # (nodes, 8): a child's node, or -1 - t for a leaf whose first tile is t.
    sizes: np.ndarray  # (nodes, 8): the rows under each child; 0 where there is no child.
    earliest: np.ndarray  # (nodes, 8): the first row under each child.
    boxes: np.ndarray  # (nodes, d, 2, 8): the low and high side of each child in each column.
    tiles: np.ndarray


def build_tree(block: np.ndarray, leaf_size: int) -> Tree:
    n, d = block.shape
    order, spare = np.arange(n, dtype=np.int32), np.empty(n, np.int32)
    links, sizes, starts = np.empty((3, n // leaf_size + 1, LANES), np.int32)
    depths = np.empty(len(links), np.int32)
    nodes, tiles = _split_nodes(block, leaf_size, order, spare, links, sizes, starts, depths)
    boxes, earliest = aligned((nodes, d, 2, LANES)), np.empty((nodes, LANES), np.int32)
    tree = Tree(links[:nodes], sizes[:nodes], earliest, boxes, aligned((tiles, d + 1, LANES)))
    _fill(block, order, starts, tree)
    return tree


@step
def _cut(block: np.ndarray, order: np.ndarray, spare: np.ndarray) -> int:
    """Split the rows at the mean of their widest column. Put the low ones first and count them."""
    size = len(order)
    for i in range(SAMPLE):
        spare[i] = order[(2 * i + 1) * size // (2 * SAMPLE)]
    widest, column, middle = -1.0, 0, 0.0
    for j in range(block.shape[1]):
        low, high, total = np.inf, -np.inf, 0.0
        for i in range(SAMPLE):
            x = np.float64(block[at(spare[i]), at(j)])
            low, high, total = (x if x < low else low), (x if x > high else high), total + x
        if high - low > widest:
            widest, column, middle = high - low, j, total / SAMPLE
    lows = 0
    for i in range(size):  # Writing each row to both sides saves an unpredictable branch.
        row = order[at(i)]
        order[at(lows)] = spare[at(i - lows)] = row
        lows += block[at(row), at(column)] < middle
    for i in range(size - lows):
        order[at(lows + i)] = spare[at(i)]
    return lows if 0 < lows < size else size // 2  # Any cut is correct, since boxes are measured.


@lean_kernel
def _split_nodes(
    block: np.ndarray,
    leaf_size: int,
    order: np.ndarray,
    spare: np.ndarray,
    links: np.ndarray,
    sizes: np.ndarray,
    starts: np.ndarray,
    depths: np.ndarray,
) -> tuple[int, int]:
    """Give each child a stretch of `order`. Return the number of nodes and of tiles."""
    starts[0, 0], sizes[0, 0], depths[0] = 0, len(order), 0
    node, nodes, tiles = 0, 1, 0
    while node < nodes:
        start, size = starts[node], sizes[node]
        for new in range(1, LANES):
            big = 0
            for child in range(new):
                big = child if size[child] > size[big] else big
            start[new] = size[new] = 0
            if size[big] > leaf_size:
                lows = _cut(block, order[start[big] : start[big] + size[big]], spare)
                start[new], size[new], size[big] = start[big] + lows, size[big] - lows, lows
        for child in range(LANES):
            if size[child] > 2 * leaf_size and nodes < len(links) and depths[node] < MAX_DEPTH:
                starts[nodes, 0], sizes[nodes, 0] = start[child], size[child]
                links[node, child], depths[nodes] = nodes, depths[node] + 1
                nodes += 1
            else:
                links[node, child] = -1 - tiles
                tiles += (size[child] + LANES - 1) // LANES
        node += 1
    return nodes, tiles


@lean_kernel
def _fill(block: np.ndarray, order: np.ndarray, starts: np.ndarray, tree: Tree) -> None:
    """Copy the rows into their tiles and measure the boxes, children before their parents."""
    links, sizes, earliest, boxes, tiles = tree
    d = block.shape[1]
    for node in range(len(links) - 1, -1, -1):
        for child in range(LANES):
            link, size = links[node, child], sizes[node, child]
            leaf_tiles = (size + LANES - 1) // LANES if link < 0 else 0
            # Cuts keep the order of the rows, so a leaf begins with its earliest.
            first = order[starts[node, child]] if size else len(block)
            for grandchild in range(LANES if link >= 0 else 0):
                first = min(first, earliest[link, grandchild])
            earliest[node, child] = first
            for t in range(leaf_tiles):
                tile = tiles[t - 1 - link]
                for lane in range(LANES):  # The last row repeats to fill the last tile.
                    row = order[at(starts[node, child] + min(t * LANES + lane, size - 1))]
                    tile[at(d), lane] = row
                    for j in range(d):
                        tile[at(j), lane] = block[at(row), at(j)]
            for j in range(d):
                lows, highs = spread(np.inf), spread(-np.inf)
                if link >= 0:
                    lows, highs = load(boxes[link, j], 0), load(boxes[link, j], LANES)
                for t in range(leaf_tiles):
                    column = load(tiles[t - 1 - link], j * LANES)
                    lows, highs = smaller(lows, column), larger(highs, column)
                boxes[node, j, 0, child], boxes[node, j, 1, child] = smallest(lows), largest(highs)


def search_tree(tree: Tree, first_row: int, queries: np.ndarray, metric: Any, best: Any) -> int:
    """Merge the tree's rows into the best of each query. Return the work, in vectors measured."""
    order = np.arange(len(queries))
    if tree.tiles.nbytes > 2**20 and len(queries) > len(tree.links):
        # Sort the queries by leaf, so that each finds its rows already in the CPU's cache.
        _find_homes(tree.links, tree.boxes, queries, metric, order)
        order = np.argsort(order)
    k = best[0].shape[1]
    path = aligned((MAX_DEPTH + 1, LANES)), np.empty((MAX_DEPTH, 2), np.int64)
    scratch = (*path, new_shortlists(1, k)[0], new_sorting_space(k))
    return _descend(*tree, first_row, queries, order, metric, best, scratch)


@step
def _box_totals(box: np.ndarray, query: np.ndarray, metric: Any) -> Any:
    """For each child, a lower bound on the totals of its rows."""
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
            if nearest >= distances[q, k - 1]:  # At best a tie, which only an earlier row can win.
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
