"""One pass along a node's sorted column, trying a cut between every two distinct values.

A sweep starts with the sums in `left` on the left, and tries the cut before each of `entries[first:]`. It returns the
best gain above `to_beat` and the number of entries left of that cut, which is -1 if there is none.
"""

import math

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import step
from cartwheel.kernels.tree.criteria import (
    AMOUNTS,
    LEAST_SHARE,
    SQUARED_ERROR,
    WEIGHT,
    Bounds,
    Criterion,
    bound_scale,
    gain_of,
    keeps_bounds,
)
from cartwheel.kernels.tree.sorted_columns import ROW, TIED


@step
def sweep_numbers(
    criterion: Criterion,
    bounds: Bounds,
    mean: float,
    entries: Array,
    amount: Floats,
    weight: Floats,
    first: int,
    left: Floats,
    total: Floats,
    to_beat: float,
    tie: float,
) -> tuple[float, int]:
    """For a numeric target. Unbounded squared error has a loop of its own, in which only a winner costs a division."""
    weighted = len(weight) > 0
    left_sum, left_weight, node_weight = left[AMOUNTS], left[WEIGHT], total[WEIGHT]
    least = LEAST_SHARE * node_weight
    for position in range(first):
        row = entries[position] & ROW
        left_sum += amount[row]
        left_weight += weight[row] if weighted else 1.0
    best, best_position = 0.0, -1
    scaled_to_beat = to_beat / node_weight
    candidates = entries[first:]
    if criterion.case != SQUARED_ERROR or bounds.sign or bounds.most_mean < math.inf or bounds.least_mean > -math.inf:
        for position in range(len(candidates)):
            entry, left[AMOUNTS], left[WEIGHT] = candidates[position], left_sum, left_weight
            gain = -math.inf if entry & TIED else gain_of(criterion, left, total, mean)
            if gain > to_beat and keeps_bounds(criterion, bounds, left, total, mean):
                best, best_position, to_beat = gain, first + position, gain + tie
            left_sum += amount[entry & ROW]
            left_weight += weight[entry & ROW] if weighted else 1.0
        return best, best_position
    for position in range(len(candidates)):
        entry = candidates[position]
        balance = left_weight * (node_weight - left_weight)
        if left_sum * left_sum > scaled_to_beat * balance and not entry & TIED and balance > least * node_weight:
            best, best_position = left_sum * left_sum / balance * node_weight, first + position
            scaled_to_beat = (best + tie) / node_weight
        left_sum += amount[entry & ROW]
        left_weight += weight[entry & ROW] if weighted else 1.0
    return best, best_position


@step
def sweep_classes(
    criterion: Criterion,
    bounds: Bounds,
    entries: Array,
    labels: Floats,
    weight: Floats,
    first: int,
    left: Floats,
    total: Floats,
    scale: Floats,
    to_beat: float,
    tie: float,
) -> tuple[float, int]:
    """Screens each cut in constant time by a bound on its gain, whatever the number of classes.

    The bound is the sum over classes of scale * (left weight - expected)², over the balance of the sides.
    """
    weighted = len(weight) > 0
    left_weight, node_weight = left[WEIGHT], total[WEIGHT]
    squares = cross = baseline = 0.0
    for k in range(AMOUNTS, len(total)):
        share = total[k] / node_weight
        scale[k] = bound_scale(criterion, share)
        squares += scale[k] * left[k] * left[k]
        cross += scale[k] * total[k] * left[k]
        baseline += scale[k] * share * share
    baseline *= 1 + 1e-9  # covers the rounding in the running sums
    twice_inverse = 2 / node_weight
    best, best_position = 0.0, -1
    scaled_to_beat = to_beat / node_weight
    for position in range(len(entries)):
        entry = entries[position]
        bound = squares + left_weight * (left_weight * baseline - twice_inverse * cross)
        if (
            position >= first
            and bound >= scaled_to_beat * left_weight * (node_weight - left_weight)
            and not entry & TIED
        ):
            left[WEIGHT] = left_weight
            gain = gain_of(criterion, left, total, 0.0)
            if gain > to_beat and keeps_bounds(criterion, bounds, left, total, 0.0):
                best, best_position, to_beat = gain, position, gain + tie
                scaled_to_beat = to_beat / node_weight
        k = (AMOUNTS + int(labels[entry & ROW])) & ROW
        row_weight = weight[entry & ROW] if weighted else 1.0
        scaled = scale[k] * row_weight
        squares += scaled * (2 * left[k] + row_weight)
        cross += scaled * total[k]
        left[k] += row_weight
        left_weight += row_weight
    return best, best_position
