"""The best way to part a text column's levels in two, given the sums of each."""

import math
from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import step
from cartwheel.kernels.tree.criteria import (
    AMOUNTS,
    SQUARED_ERROR,
    TIE,
    WEIGHT,
    Bounds,
    Criterion,
    SplitParams,
    add_to,
    bound_scale,
    clear,
    gain_of,
    split_allowed,
)

MOST_LEVELS_TO_ENUMERATE = 10
_POWER_ITERATIONS = 8
MANY_LEVELS = 100
_BY_SIGN = 2 / math.pi  # the share of a normal variable's variance that its sign explains
_LEAST_KEPT = 1e-3  # of the gain, so that the column still splits a node that no other can


class Scratch(NamedTuple):
    """One thread's working memory for a search."""

    groups: Floats  # the sums of each level that occurs in the node; missing values are the last group
    scores: Floats
    ranking: Array
    goes_left: Mask  # of each group, in the best split so far
    total: Floats
    left: Floats
    axis: Floats


def new_scratch(most_levels: int, width: int) -> Scratch:
    """`width` is that of a node's value: 1, or the number of classes."""
    size = most_levels + 1
    vectors = np.empty((3, AMOUNTS + width))
    return Scratch(
        np.empty((size, AMOUNTS + width)), np.empty(size), np.empty(size, np.int64), np.empty(size, np.bool_), *vectors
    )


@step
def best_level_set(
    params: SplitParams, scratch: Scratch, node: Any, mean: float, level_count: int, group_count: int, to_beat: float
) -> float:
    """The gain of the best split of the levels summed in `scratch.groups`, or -inf unless it is above `to_beat`.

    Writes its sides to `scratch.goes_left`. A column of very many levels would win on noise, so its gain is cut by
    what chance would give it.
    """
    share = _BY_SIGN + (1 - _BY_SIGN) * group_count / node.count  # rows that are alone in their levels part perfectly
    by_chance = share * (group_count - 1) * node.cost / node.count * (level_count > MANY_LEVELS)
    gain = _best_subset(
        params,
        Bounds(0.0, node.least_mean, node.most_mean),
        scratch,
        mean,
        group_count,
        min(to_beat + by_chance, max(to_beat / _LEAST_KEPT, to_beat)),
        TIE * node.cost,
    )
    return max(gain - by_chance, gain * _LEAST_KEPT) if by_chance else gain


@step
def _best_subset(
    params: SplitParams, bounds: Bounds, scratch: Scratch, mean: float, group_count: int, to_beat: float, tie: float
) -> float:
    groups, total, left = scratch.groups, scratch.total, scratch.left
    if _most_gain(params.criterion, scratch, group_count) < to_beat and params.criterion.case <= SQUARED_ERROR:
        return -math.inf
    amounts_present = 0
    for k in range(AMOUNTS, len(total)):
        amounts_present += total[k] > 0
    # With a numeric target or two classes, the best split is a cut in the order of the means.
    one_dimensional = amounts_present <= 2
    few = group_count <= MOST_LEVELS_TO_ENUMERATE
    best = best_forbidden = -math.inf
    if one_dimensional or not few:
        _score_groups(scratch, group_count, 0 if one_dimensional else _POWER_ITERATIONS)
        _rank(scratch.scores, scratch.ranking[:group_count])
        clear(left)
        last_left = -1
        for position in range(group_count - 1):
            add_to(left, groups[scratch.ranking[position]], 1.0)
            gain = gain_of(params.criterion, left, total, mean)
            if gain > to_beat and split_allowed(params, bounds, left, total, mean):
                best, to_beat, last_left = gain, gain + tie, position
            elif gain > to_beat:
                best_forbidden = max(best_forbidden, gain)
        if last_left >= 0:
            for position in range(group_count):
                scratch.goes_left[scratch.ranking[position]] = position <= last_left
    # Where the leaf size forbids the best cut, the next best need not be a cut at all.
    if few and (best_forbidden > to_beat or not one_dimensional):
        clear(left)
        members = winners = 0
        for counter in range(1, 1 << (group_count - 1)):
            flipped = 0  # a Gray code: each subset differs from the last by one group
            while not counter >> flipped & 1:
                flipped += 1
            members ^= 1 << flipped
            add_to(left, groups[flipped], 1.0 if members >> flipped & 1 else -1.0)
            if split_allowed(params, bounds, left, total, mean):
                gain = gain_of(params.criterion, left, total, mean)
                if gain > to_beat:
                    best, to_beat, winners = gain, gain + tie, members
        if winners:
            for group in range(group_count):
                scratch.goes_left[group] = winners >> group & 1
    return best


@step
def orient(scratch: Scratch, group_count: int, has_missing: bool) -> bool:
    """Put the lighter side left, so that unlisted levels go with most rows.

    Returns False where the split is only between present values, now on the left, and missing ones.
    """
    goes_left = scratch.goes_left
    level_count = group_count - has_missing
    left_weight, left_levels = 0.0, 0
    for group in range(group_count):
        if goes_left[group]:
            left_weight += scratch.groups[group, WEIGHT]
            left_levels += group < level_count
    parts_levels = 0 < left_levels < level_count
    excess = 2 * left_weight / scratch.total[WEIGHT] - 1
    if excess > 0 if parts_levels and abs(excess) > TIE else not goes_left[0]:
        for group in range(group_count):
            goes_left[group] = not goes_left[group]
    return parts_levels


@step
def _most_gain(criterion: Criterion, scratch: Scratch, group_count: int) -> float:
    """A bound on the gain in Gini, entropy or squared error: that of parting all the levels.

    Also writes each amount's variation between the levels to `scratch.axis`.
    """
    groups, total = scratch.groups, scratch.total
    most = 0.0
    for k in range(AMOUNTS, len(total)):
        share, spread = total[k] / total[WEIGHT], 0.0
        for group in range(group_count):
            excess = groups[group, k] - groups[group, WEIGHT] * share
            spread += excess * excess / groups[group, WEIGHT]
        scratch.axis[k] = spread
        most += spread * bound_scale(criterion, share)
    return most * (1 + 1e-9)


@step
def _score_groups(scratch: Scratch, group_count: int, iterations: int) -> None:
    """Project each group's means on their first principal axis, found by power iteration."""
    groups, total, axis, scores = scratch.groups, scratch.total, scratch.axis, scratch.scores
    widest, widest_spread = AMOUNTS, 0.0
    for k in range(AMOUNTS, len(total)):
        if axis[k] > widest_spread * (1 + TIE):
            widest, widest_spread = k, axis[k]
    clear(axis)
    axis[widest] = 1.0
    for iteration in range(iterations + 1):
        centre = _projection(total, axis)
        for group in range(group_count):
            scores[group] = _projection(groups[group], axis) - centre
        if iteration < iterations and widest_spread > 0:
            clear(axis)
            for group in range(group_count):
                add_to(axis, groups[group], scores[group] / widest_spread)


@step
def _projection(sums: Floats, axis: Floats) -> float:
    along = 0.0
    for k in range(AMOUNTS, len(sums)):
        along += sums[k] * axis[k]
    return along / sums[WEIGHT]


@step
def _rank(scores: Floats, ranking: Array) -> None:
    """An argsort of the scores into `ranking`, by Shell sort. Those equal but for rounding keep their order."""
    size = len(ranking)
    tie = 0.0
    for position in range(size):
        ranking[position] = position
        tie = max(tie, TIE * abs(scores[position]))
    gap = size
    while gap > 1:
        gap = max(1, gap * 5 // 13)
        for position in range(gap, size):
            moving, hole = ranking[position], position
            while hole >= gap:
                other = ranking[hole - gap]
                lead = scores[other] - scores[moving]
                if lead < -tie or (lead <= tie and other < moving):
                    break
                ranking[hole] = other
                hole -= gap
            ranking[hole] = moving
