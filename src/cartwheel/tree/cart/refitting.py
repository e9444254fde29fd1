"""Constant leaves for a given structure of splits."""

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.blocks import Rows
from cartwheel.kernels.tree.partition import sides_by_split
from cartwheel.kernels.tree.routing import flat_matrix
from cartwheel.tree.cart.binned import GroupedCodes, describe_nodes, in_root
from cartwheel.tree.nodes import Tree
from cartwheel.tree.routing import node_ranges, set_seen_ranges
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training


def fit_constants(structure: Tree, training: Training, settings: TreeSettings) -> Tree:
    """A tree, numbered breadth first and with training rows in every leaf, with each node fitted to those rows."""
    nodes, values = structure.nodes.copy(), np.zeros((len(structure), training.width))
    grouped, params = training.blocks.map(in_root, None), settings.split_params(training.row_count)
    for depth in range(structure.depth + 1):
        span = slice(*nodes["depth"].searchsorted([depth, depth + 1]))
        describe_nodes(grouped, params, nodes[span], values[span], are_centred=False)
        if len(splits := np.flatnonzero(structure.is_split[span])):
            grouped = grouped.map(_children, splits, structure.nodes[span][splits], structure.levels)
    nodes["feature"] = structure.nodes["feature"]
    tree = Tree(nodes, values, structure.levels)
    set_seen_ranges(tree, node_ranges(tree, training.blocks))
    return tree


def _children(grouped: GroupedCodes, nodes: Array, splits: Array, levels: Array) -> GroupedCodes:
    rows: Rows = grouped.rows
    return GroupedCodes.of(
        rows, grouped.partition.children(nodes, sides_by_split, flat_matrix(rows.matrix), splits, levels)
    )
