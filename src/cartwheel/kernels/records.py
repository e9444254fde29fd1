"""The records that a tree is made of, shared by the kernels and the Python above them."""

import numpy as np

# Values of `feature` at a node with no split.
LEAF = -1
OPEN = -2  # a leaf that growth has yet to search

NODE = np.dtype(
    [
        # The split. The right child is `left + 1`, and children come after their parent.
        ("feature", np.int32),
        ("left", np.int32),
        ("threshold", np.float64),  # x <= threshold goes left; infinite where only missing values go right
        ("level_start", np.int32),  # for a text column: the sorted codes that go left, in the tree's `levels`
        ("level_stop", np.int32),
        ("missing_left", np.bool_),
        ("saw_missing", np.bool_),  # whether training rows taught that direction
        ("serial", np.int32),  # a model tree's nodes in the order they were grown; pruning renumbers, but keeps this
        ("gain", np.float64),  # the drop in cost that the search found
        # The training rows that reach the node.
        ("depth", np.int32),
        ("first_row", np.int32),  # where the exact search keeps them while the tree grows
        ("count", np.int64),
        ("weight", np.float64),
        ("cost", np.float64),  # total weighted error of the node's own model
        ("seen_low", np.float64),  # their range in the column that the parent splits
        ("seen_high", np.float64),
        ("least_mean", np.float64),  # while it grows, the bounds that monotone splits above it set on its descendants
        ("most_mean", np.float64),
        ("alpha", np.float64),  # the cost per leaf at which the node collapses
    ],
    align=True,
)

# One of a node's equations: intercept + terms, clipped to floor and ceiling, and then through the loss's link.
EQUATION = np.dtype(
    [
        ("term_start", np.int32),
        ("term_stop", np.int32),
        ("intercept", np.float64),
        ("floor", np.float64),
        ("ceiling", np.float64),
    ],
    align=True,
)

# What prediction needs of a node, packed so that a whole tree stays in cache. A leaf leads to itself.
ROUTE = np.dtype(
    [
        ("threshold", np.float64),
        ("left", np.uint32),
        ("level_start", np.int32),
        ("level_stop", np.int32),
        ("word_start", np.uint32),  # the same levels as a set of bits, unless they are too sparse for that
        ("word_count", np.uint16),
        ("feature", np.uint16),
        ("missing_left", np.bool_),
    ],
    align=True,
)

# Values of `level` in a term that is not the indicator of one level.
NUMERIC_TERM = -1  # coefficient * (clip(x, or fill where x is missing, low, high) - origin)
MISSING_TERM = -2  # coefficient where x is missing

TERM = np.dtype(
    [
        ("feature", np.int32),
        ("level", np.int32),
        ("coefficient", np.float64),
        ("origin", np.float64),  # 0 or, for a multiplier or a column far from 0 for its spread, a nearby value
        ("step", np.float64),  # under a link, the change in the input that its multiplier is shown for; else 1
        ("fill", np.float64),
        ("low", np.float64),  # infinite where extrapolation is unbounded
        ("high", np.float64),
        ("mean", np.float64),  # of the term's input over the node's training rows
        ("deviation", np.float64),  # the same input's standard deviation
        ("seen_low", np.float64),  # their range in the column itself
        ("seen_high", np.float64),
    ],
    align=True,
)
