"""Building a k-d tree with eight children to a node.

A node holds the bounding boxes of its children. A leaf holds its rows in tiles (d + 1, 8): the
columns of eight rows, then their numbers. One vector instruction serves eight boxes or rows.
"""

from typing import NamedTuple

import numpy as np

from knnexp.search.compiled import at, lean_kernel, step
from knnexp.search.fast.lanes import (
    LANES,
    aligned,
    larger,
    largest,
    load,
    smaller,
    smallest,
    spread,
)

MAX_DEPTH = 32
SAMPLE = 8  # The rows that choose a cut.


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
    """Move the rows on the low side of a sample's widest column to the front, and count them."""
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
