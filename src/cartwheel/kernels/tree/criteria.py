"""The gain of a split, and the limits on it, for every search of a tree with constant leaves.

A set of rows is summarised by an additive vector, its *sums*: the count, the weight, and then the *amounts*. These
are the weighted sum of the target less the node's mean or, for classes, the weight of each class.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.records import LEAF, OPEN

GINI, ENTROPY, SQUARED_ERROR, TWEEDIE = range(4)  # those for classes come first
COUNT, WEIGHT, AMOUNTS = range(3)

# Gains closer than this share of the node's cost are tied, and the earlier candidate wins.
TIE = 1e-10
# A side lighter than this share of its node cannot be told from rounding.
LEAST_SHARE = 1e-13
_LEAST_MEAN_SHARE = 1e-9  # nor can a mean below this share of the node's be told from 0


class Criterion(NamedTuple):
    case: int
    power: float = 0.0  # of TWEEDIE


class SplitParams(NamedTuple):
    criterion: Criterion
    min_leaf: int
    min_split: int
    max_depth: int
    min_gain: float
    signs: Floats = np.zeros(0)  # of each feature: 1 or -1 if the prediction may only rise or fall with it; or empty


class Bounds(NamedTuple):
    """What keeps a split monotone. For two classes, a side's mean is its share of the second."""

    sign: float  # of the right side's mean less the left's, or 0 for either
    least_mean: float
    most_mean: float


@step
def counts_classes(criterion: Criterion) -> bool:
    return criterion.case <= ENTROPY


@step
def deviance(criterion: Criterion, residual: float, mean: float) -> float:
    """The loss of predicting `mean` for the number `mean + residual`. A loss for numbers needs only its case here."""
    if criterion.case == SQUARED_ERROR:
        return residual * residual
    value, power = max(mean + residual, 0.0), criterion.power
    if mean <= 0:
        return math.inf if value else 0.0
    if power == 1:
        return max(2 * ((value * math.log1p(residual / mean) if value else 0.0) - residual), 0.0)
    if power == 2:
        return max(2 * (residual / mean - math.log(max(value / mean, 1e-16))), 0.0)
    own, level = value ** (2 - power), mean ** (1 - power)
    return max(2 * ((own / (2 - power) - value * level) / (1 - power) + mean * level / (2 - power)), 0.0)


def deviances(criterion: Criterion, targets: Floats, means: Floats) -> Floats:
    _fill_deviances(criterion, targets - means, np.array(means), found := np.empty(len(targets)))
    return found


@kernel
def _fill_deviances(criterion: Criterion, residuals: Floats, means: Floats, found: Floats) -> None:
    for row in range(len(found)):
        found[row] = deviance(criterion, residuals[row], means[row])


@step
def gain_of(criterion: Criterion, left: Floats, total: Floats, mean: float) -> float:
    """The drop in cost when the rows summed in `left` part from the rest of `total`, whose mean target is `mean`."""
    weight, left_weight = total[WEIGHT], left[WEIGHT]
    right_weight = weight - left_weight
    if min(left_weight, right_weight) <= LEAST_SHARE * weight:
        return -math.inf
    share = left_weight / weight
    gain = 0.0
    if criterion.case > SQUARED_ERROR:  # for any deviance, the gain is that of the sides' means about the node's
        # A side whose mean is 0 would predict that for good, and any other value would then cost without limit.
        if min(left[AMOUNTS] / left_weight, -left[AMOUNTS] / right_weight) <= (_LEAST_MEAN_SHARE - 1) * mean:
            return -math.inf
        gain = left_weight * deviance(criterion, left[AMOUNTS] / left_weight, mean)
        return gain + right_weight * deviance(criterion, -left[AMOUNTS] / right_weight, mean)
    if criterion.case == ENTROPY:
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
def bound_scale(criterion: Criterion, share: float) -> float:
    """The factor on each class's squared error for Gini's gain, or for chi-squared, which bounds entropy's."""
    return 1 / (math.log(2.0) * share) if criterion.case == ENTROPY and share > 0 else 1.0


@step
def split_allowed(params: SplitParams, bounds: Bounds, left: Floats, total: Floats, mean: float) -> bool:
    has_sizes = params.min_leaf <= left[COUNT] <= total[COUNT] - params.min_leaf
    return has_sizes and keeps_bounds(params.criterion, bounds, left, total, mean)


@step
def bounds_of(params: SplitParams, node: Any, feature: int) -> Bounds:
    return Bounds(params.signs[feature] if len(params.signs) else 0.0, node.least_mean, node.most_mean)


@step
def keeps_bounds(criterion: Criterion, bounds: Bounds, left: Floats, total: Floats, mean: float) -> bool:
    last, centre = len(total) - 1, 0.0 if counts_classes(criterion) else mean
    first = centre + left[last] / left[WEIGHT]
    second = centre + (total[last] - left[last]) / (total[WEIGHT] - left[WEIGHT])
    # The margin keeps rounding from putting the sides' exact means out of order.
    margin = TIE * abs(second - first)
    too_low, too_high = min(first, second) - margin < bounds.least_mean, max(first, second) + margin > bounds.most_mean
    return not (too_low or too_high or (bounds.sign != 0 and bounds.sign * (second - first) <= TIE * abs(first)))


@kernel
def pass_bounds_down(params: SplitParams, nodes: Array, values: Floats, parent: int) -> None:
    """Bound a split's children. If it is monotone, they stay on either side of the point between their means."""
    node, last = nodes[parent], values.shape[1] - 1
    left, right, sign = nodes[node.left], nodes[node.left + 1], bounds_of(params, node, node.feature).sign
    left.least_mean = right.least_mean = node.least_mean
    left.most_mean = right.most_mean = node.most_mean
    if sign and node.threshold < math.inf:
        lower, upper = (left, right) if sign > 0 else (right, left)
        lower.most_mean = upper.least_mean = values[node.left, last] / 2 + values[node.left + 1, last] / 2


@step
def least_gain(params: SplitParams, node: Any) -> float:
    """The gain that the first candidate must exceed."""
    return params.min_gain - TIE * node.cost


@step
def impurity(criterion: Criterion, shares: Floats) -> float:
    """Gini's index or the entropy in bits, from the share of each class."""
    total = 0.0
    for share in shares:
        if share > 0:
            total += share * (-math.log2(share) if criterion.case == ENTROPY else 1 - share)
    return total


@step
def mark_leaf(params: SplitParams, node: Any) -> None:
    """Make a new node OPEN if the limits allow it a split, and else a LEAF."""
    may_split = node.count >= params.min_split and node.depth < params.max_depth and node.cost > 0
    node.feature = OPEN if may_split and node.cost * (1 + TIE) >= params.min_gain else LEAF


@step
def load_total(criterion: Criterion, node: Any, value: Floats, total: Floats) -> None:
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
