"""What each column adds to a row's prediction."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.records import NUMERIC_TERM
from cartwheel.kernels.tree.routing import Cells, cell, term_input


class Explained(NamedTuple):
    """A tree, with what it takes to climb it."""

    nodes: Array
    terms: Array
    parents: Integers
    averages: Floats  # of each node's predictions, by output
    outputs: Integers  # the one that each node predicts
    is_ordered: Mask  # of each column


@kernel
def add_effects(tree: Explained, cells: Cells, leaves: Integers, first: int, effects: Floats, outside: Mask) -> None:
    """Add the effects of splits and terms, by column and row from `first`, and mark the rows that extrapolate."""
    nodes, averages = tree.nodes, tree.averages
    for row in range(cells.row_count):
        leaf = child = np.uint64(leaves[row])
        place, output, is_outside = np.uint64(first + row), np.uint64(tree.outputs[leaf]), False
        while child:
            parent = np.uint64(tree.parents[child])
            feature = nodes[parent].feature
            value = cell(cells, row, feature)
            effects[np.uint64(feature), place] += averages[child, output] - averages[parent, output]
            strays = (value < nodes[child].seen_low) | (value > nodes[child].seen_high)
            is_outside |= strays & tree.is_ordered[np.uint64(feature)]
            child = parent
        for index in range(nodes[leaf].term_start, nodes[leaf].term_stop):
            term = tree.terms[index]
            value = cell(cells, row, term.feature)
            effects[term.feature, place] += term.coefficient * (term_input(term, value) - term.mean)
            is_outside |= (term.level == NUMERIC_TERM) & ((value < term.seen_low) | (value > term.seen_high))
        outside[place] = is_outside
