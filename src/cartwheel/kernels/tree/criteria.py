"""The gain of a split, and the limits on it, for every search of a tree with constant leaves.

A set of rows is summarised by an additive vector, its *sums*: the count, the weight, and then the *amounts*. These
are the weighted sum of the target less the node's mean or, for classes, the weight of each class.
"""

import math
from typing import Any, NamedTuple

from cartwheel.arrays import Floats
from cartwheel.kernels.compiler import step
from cartwheel.kernels.records import LEAF, OPEN

GINI, ENTROPY, SQUARED_ERROR = range(3)  # those for classes come first
COUNT, WEIGHT, AMOUNTS = range(3)

# Gains closer than this share of the node's cost are tied, and the earlier candidate wins.
TIE = 1e-10
# A side lighter than this share of its node cannot be told from rounding.
LEAST_SHARE = 1e-13


class SplitParams(NamedTuple):
    criterion: int
    min_leaf: int
    min_split: int
    max_depth: int
    min_gain: float


@step
def counts_classes(criterion: int) -> bool:
    return criterion <= ENTROPY


@step
def deviance(criterion: int, residual: float, mean: float) -> float:
    """The loss of predicting `mean` for the number `mean + residual`. A loss for numbers needs only its case here."""
    return residual * residual if criterion == SQUARED_ERROR else math.nan


@step
def gain_of(criterion: int, left: Floats, total: Floats, mean: float) -> float:
    """The drop in cost when the rows summed in `left` part from the rest of `total`, whose mean target is `mean`."""
    weight, left_weight = total[WEIGHT], left[WEIGHT]
    right_weight = weight - left_weight
    if min(left_weight, right_weight) <= LEAST_SHARE * weight:
        return -math.inf
    share = left_weight / weight
    gain = 0.0
    if criterion > SQUARED_ERROR:  # for any deviance, the gain is that of the sides' means about the node's
        gain = left_weight * deviance(criterion, left[AMOUNTS] / left_weight, mean)
        return gain + right_weight * deviance(criterion, -left[AMOUNTS] / right_weight, mean)
    if criterion == ENTROPY:
        for k in range(AMOUNTS, len(total)):
            right = total[k] - left[k]
            if left[k] > 0 and total[k] > 0:
                gain += left[k] * math.log2(left[k] / (share * total[k]))
            if right > 0:
                gain += right * math.log2(right / ((1 - share) * total[k]))
        return gain
    # Gini impurity is the squared error of the class indicators.
    for k in range(AMOUNTS, len(total)):
        excess = left[k] - share * total[k]
        gain += excess * excess
    return gain / (share * right_weight)


@step
def bound_scale(criterion: int, share: float) -> float:
    """The factor on each class's squared error for Gini's gain, or for chi-squared, which bounds entropy's."""
    return 1 / (math.log(2.0) * share) if criterion == ENTROPY and share > 0 else 1.0


@step
def sizes_allowed(params: SplitParams, left: Floats, total: Floats) -> bool:
    return params.min_leaf <= left[COUNT] <= total[COUNT] - params.min_leaf


@step
def least_gain(params: SplitParams, node: Any) -> float:
    """The gain that the first candidate must exceed."""
    return params.min_gain - TIE * node.cost


@step
def impurity(criterion: int, shares: Floats) -> float:
    """Gini's index or the entropy in bits, from the share of each class."""
    total = 0.0
    for share in shares:
        if share > 0:
            total += share * (-math.log2(share) if criterion == ENTROPY else 1 - share)
    return total


@step
def mark_leaf(params: SplitParams, node: Any) -> None:
    """Make a new node OPEN if the limits allow it a split, and else a LEAF."""
    may_split = node.count >= params.min_split and node.depth < params.max_depth and node.cost > 0
    node.feature = OPEN if may_split and node.cost * (1 + TIE) >= params.min_gain else LEAF


@step
def load_total(criterion: int, node: Any, value: Floats, total: Floats) -> None:
    """Fill `total` with the sums of all the rows of a node, from its record and its value."""
    total[COUNT], total[WEIGHT] = node.count, node.weight
    for k in range(len(value)):
        total[AMOUNTS + k] = value[k] * node.weight if counts_classes(criterion) else 0.0


@step
def clear(sums: Floats) -> None:
    for k in range(len(sums)):
        sums[k] = 0.0


@step
def add_to(sums: Floats, more: Floats, times: float) -> None:
    for k in range(len(sums)):
        sums[k] += times * more[k]
