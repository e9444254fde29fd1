"""What a split is worth, and the limits on it: one rule for every search.

Rows are summarised by an additive vector, their *sums*: the count, the weight, and then either the
weighted sum of the centred target or the weight of each class.
"""

import math
from typing import Any, NamedTuple

from cartwheel.arrays import Floats
from cartwheel.kernels.compiler import step
from cartwheel.kernels.records import LEAF, OPEN

SQUARED, GINI, ENTROPY = range(3)
COUNT, WEIGHT, AMOUNTS = range(3)

# Gains closer than this share of the node's cost are tied, and the earlier candidate keeps its place.
TIE = 1e-10
# A side lighter than this share of its node cannot be told from rounding.
LEAST_SHARE = 1e-13


class Rule(NamedTuple):
    criterion: int
    min_leaf: int
    min_split: int
    max_depth: int
    min_gain: float


@step
def gain_of(criterion: int, left: Floats, total: Floats) -> float:
    """The drop in cost when the rows in `left` part from the rest of `total`."""
    weight, left_weight = total[WEIGHT], left[WEIGHT]
    right_weight = weight - left_weight
    if min(left_weight, right_weight) <= LEAST_SHARE * weight:
        return -math.inf
    share = left_weight / weight
    gain = 0.0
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
    """Weighs a class's squared error so that the sum is the Gini gain, or chi-squared, which exceeds entropy's."""
    return 1 / (math.log(2.0) * share) if criterion == ENTROPY and share > 0 else 1.0


@step
def sizes_allowed(rule: Rule, left: Floats, total: Floats) -> bool:
    return rule.min_leaf <= left[COUNT] <= total[COUNT] - rule.min_leaf


@step
def first_bar(rule: Rule, node: Any) -> float:
    """The gain that the first candidate must exceed."""
    return rule.min_gain - TIE * node.cost


@step
def impurity(criterion: int, shares: Floats) -> float:
    total = 0.0
    for share in shares:
        if share > 0:
            total += share * (-math.log2(share) if criterion == ENTROPY else 1 - share)
    return total


@step
def mark_leaf(rule: Rule, node: Any) -> None:
    """Leave a new node open if the limits allow it a split."""
    may_split = node.count >= rule.min_split and node.depth < rule.max_depth and node.cost > 0
    node.feature = OPEN if may_split and node.cost * (1 + TIE) >= rule.min_gain else LEAF


@step
def load_total(criterion: int, node: Any, value: Floats, total: Floats) -> None:
    """The sums of a node whose target is centred on its own mean."""
    total[COUNT], total[WEIGHT] = node.count, node.weight
    for k in range(len(value)):
        total[AMOUNTS + k] = 0.0 if criterion == SQUARED else value[k] * node.weight


@step
def clear(sums: Floats) -> None:
    for k in range(len(sums)):
        sums[k] = 0.0


@step
def add_to(sums: Floats, more: Floats, times: float) -> None:
    for k in range(len(sums)):
        sums[k] += times * more[k]
