"""One pass along a node's sorted column, trying a cut between every two distinct values.

A sweep starts with the sums in `left` on the left, and tries the cuts before entries `first` to
`last`. It returns the best gain above `bar` with its place, or the place -1.
"""

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import step
from cartwheel.kernels.tree.criteria import AMOUNTS, LEAST_SHARE, WEIGHT, bound_scale, gain_of
from cartwheel.kernels.tree.sorted_columns import ROW, TIED


@step
def sweep_numbers(
    entries: Array, amount: Floats, weight: Floats, first: int, left: Floats, total: Floats, bar: float, tie: float
) -> tuple[float, int]:
    """`gain_of` for a centred target, rearranged so that only a winner costs a division."""
    weighted = len(weight) > 0
    left_sum, left_weight, node_weight = left[AMOUNTS], left[WEIGHT], total[WEIGHT]
    least = LEAST_SHARE * node_weight
    for place in range(first):
        row = entries[place] & ROW
        left_sum += amount[row]
        left_weight += weight[row] if weighted else 1.0
    best, best_place = 0.0, -1
    scaled_bar = bar / node_weight
    candidates = entries[first:]
    for place in range(len(candidates)):
        entry = candidates[place]
        balance = left_weight * (node_weight - left_weight)
        if left_sum * left_sum > scaled_bar * balance and not entry & TIED and balance > least * node_weight:
            best, best_place = left_sum * left_sum / balance * node_weight, first + place
            scaled_bar = (best + tie) / node_weight
        left_sum += amount[entry & ROW]
        left_weight += weight[entry & ROW] if weighted else 1.0
    return best, best_place


@step
def sweep_classes(
    criterion: int,
    entries: Array,
    labels: Floats,
    weight: Floats,
    first: int,
    left: Floats,
    total: Floats,
    scale: Floats,
    bar: float,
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
    best, best_place = 0.0, -1
    scaled_bar = bar / node_weight
    for place in range(len(entries)):
        entry = entries[place]
        bound = squares + left_weight * (left_weight * baseline - twice_inverse * cross)
        if place >= first and bound >= scaled_bar * left_weight * (node_weight - left_weight) and not entry & TIED:
            left[WEIGHT] = left_weight
            gain = gain_of(criterion, left, total)
            if gain > bar:
                best, best_place, bar = gain, place, gain + tie
                scaled_bar = bar / node_weight
        k = (AMOUNTS + int(labels[entry & ROW])) & ROW
        row_weight = weight[entry & ROW] if weighted else 1.0
        scaled = scale[k] * row_weight
        squares += scaled * (2 * left[k] + row_weight)
        cross += scaled * total[k]
        left[k] += row_weight
        left_weight += row_weight
    return best, best_place
