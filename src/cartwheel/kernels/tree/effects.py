"""What each column adds to a row's prediction."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.records import NUMERIC_TERM
from cartwheel.kernels.tree.routing import FlatMatrix, term_input, value_at


class ExplainedTree(NamedTuple):
    """A tree, with what it takes to follow a path from a leaf up."""

    nodes: Array
    equations: Array  # (nodes, outputs); empty for constant leaves
    terms: Array
    parents: Integers
    averages: Floats  # (nodes, outputs): the mean prediction for a node's training rows
    is_ordered: Mask  # of each column


@kernel
def add_effects(
    tree: ExplainedTree,
    matrix: FlatMatrix,
    leaves: Integers,
    outputs: Integers,
    first: int,
    effects: Floats,
    outside: Mask,
) -> None:
    """Add the effects of splits and terms to `effects`, of shape (features, all rows), for the rows from `first`.

    They are on the given output of each row. Also sets `outside` for the rows that lie beyond the training rows' range
    in a column that they pass.
    """
    nodes, averages = tree.nodes, tree.averages
    for row in range(matrix.row_count):
        leaf = child = np.uint64(leaves[row])
        position, output, is_outside = np.uint64(first + row), np.uint64(outputs[row]), False
        while child:
            parent = np.uint64(tree.parents[child])
            feature = nodes[parent].feature
            value = value_at(matrix, row, feature)
            effects[np.uint64(feature), position] += averages[child, output] - averages[parent, output]
            strays = (value < nodes[child].seen_low) | (value > nodes[child].seen_high)
            is_outside |= strays & tree.is_ordered[np.uint64(feature)]
            child = parent
        start = stop = 0
        if tree.equations.size:
            start, stop = tree.equations[leaf, output].term_start, tree.equations[leaf, output].term_stop
        for index in range(start, stop):
            term = tree.terms[index]
            value = value_at(matrix, row, term.feature)
            effects[term.feature, position] += term.coefficient * (term_input(term, value) - term.mean)
            is_outside |= (term.level == NUMERIC_TERM) & ((value < term.seen_low) | (value > term.seen_high))
        outside[position] = is_outside
