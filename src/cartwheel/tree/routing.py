"""Encoded rows down a tree: the leaves that they reach, and their ranges at each node."""

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.binning import ranges_by_group, widest
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.kernels.tree import routing as kernels
from cartwheel.tree.nodes import Tree


class InfiniteValueError(ArithmeticError):
    """For a caller that knows the columns' names to put into words."""


def leaves_of(tree: Tree, matrix: Array) -> Integers:
    leaves = np.empty(len(matrix), np.int64)
    workspace = np.empty((3, kernels.TILE), np.uint64)
    if not kernels.find_leaves(*tree.routes, kernels.flat_matrix(matrix), leaves, workspace):
        raise InfiniteValueError
    return leaves


def node_ranges(tree: Tree, blocks: Blocks[Rows]) -> Floats:
    """Shape (nodes, features + 1, 2): the least and the greatest value of each feature, and last of the target."""
    ranges = blocks.reduce(_leaf_ranges, tree, merge=widest)
    ranges[..., 0] *= -1  # so that one maximum serves both ends
    for node, left in zip(tree.splits[::-1].tolist(), tree.nodes["left"][tree.splits[::-1]].tolist(), strict=True):
        np.maximum(ranges[left], ranges[left + 1], out=ranges[node])
    ranges[..., 0] *= -1
    return ranges


def set_seen_ranges(tree: Tree, ranges: Floats) -> None:
    """Fill in each node's range in the column that its parent splits, from those of `node_ranges`."""
    seen = ranges[np.arange(1, len(tree)), tree.nodes["feature"][tree.parents[1:]]].T
    tree.nodes["seen_low"][1:], tree.nodes["seen_high"][1:] = np.where(seen[0] <= seen[1], seen, [[-np.inf], [np.inf]])


def _leaf_ranges(rows: Rows, tree: Tree) -> Floats:
    return ranges_by_group(rows, leaves_of(tree, rows.matrix), len(tree))
