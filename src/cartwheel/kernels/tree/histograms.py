"""Binned search: rows to bin codes, codes to the sums of each bin, sums to a split.

Feature f owns the bins from offsets[f] up to offsets[f + 1]. Its last bin holds the missing values.
"""

from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.records import LEAF
from cartwheel.kernels.tree.criteria import (
    AMOUNTS,
    COUNT,
    SQUARED,
    TIE,
    WEIGHT,
    Rule,
    add_to,
    clear,
    first_bar,
    gain_of,
    impurity,
    load_total,
    mark_leaf,
    sizes_allowed,
)
from cartwheel.kernels.tree.level_sets import Scratch, best_level_set, orient


class Level(NamedTuple):
    """One block's rows in the newest nodes. The node in slot i has those from bounds[i] to bounds[i + 1]."""

    codes: Array  # features by rows
    members: Array
    target: Floats  # of each member
    weight: Floats  # the same, or empty where every row weighs 1
    bounds: Array


@step
def _rows_in(level: Level, slot: int) -> tuple[Array, Floats, Floats]:
    span = slice(level.bounds[slot], level.bounds[slot + 1])
    return level.members[span], level.target[span], level.weight[span]


@kernel
def fill_histograms(criterion: int, level: Level, offsets: Array, slots: Array, means: Floats, sums: Floats) -> None:
    """Add the rows of some nodes to `sums`, which is nodes by bins by sums."""
    weighted = len(level.weight) > 0
    # A feature at a time keeps its codes, and one node's bins of it, in the nearest caches.
    for feature in range(len(level.codes)):
        codes = level.codes[feature]
        for index in range(len(slots)):
            members, target, weight = _rows_in(level, slots[index])
            bins, mean = sums[index, offsets[feature] : offsets[feature + 1]], means[index]
            for place in range(len(members)):
                code = codes[members[place]]
                row_weight = weight[place] if weighted else 1.0
                bins[code, COUNT] += 1.0
                if weighted:
                    bins[code, WEIGHT] += row_weight
                if criterion == SQUARED:
                    bins[code, AMOUNTS] += row_weight * (target[place] - mean)
                else:
                    bins[code, np.uint64(AMOUNTS + int(target[place]))] += row_weight
            for code in range(0 if weighted else len(bins)):
                bins[code, WEIGHT] = bins[code, COUNT]


@kernel
def search_histogram(
    rule: Rule, node: Any, value: Floats, sums: Floats, offsets: Array, is_text: Mask, scratch: Scratch, sides: Mask
) -> None:
    """Write a node's best split into it, and into `sides` whether each bin of that feature goes left."""
    total, left = scratch.total, scratch.left
    load_total(rule.criterion, node, value, total)
    bar, tie = first_bar(rule, node), TIE * node.cost
    node.feature = LEAF
    for feature in range(len(is_text)):
        bins = sums[offsets[feature] : offsets[feature + 1]]
        missing = len(bins) - 1
        has_missing = bins[missing, COUNT] > 0
        if is_text[feature]:
            group_count = np.int64(0)
            for code in range(len(bins)):
                if bins[code, COUNT] > 0:
                    clear(scratch.groups[group_count])
                    add_to(scratch.groups[group_count], bins[code], 1.0)
                    group_count += 1
            gain = best_level_set(rule, scratch, node, missing, group_count, bar)
            if gain > bar:
                node.feature, node.gain, bar = feature, gain, gain + tie
                orient(scratch, group_count, has_missing)
                group = 0
                for code in range(len(bins)):
                    sides[code] = bins[code, COUNT] > 0 and scratch.goes_left[group]
                    group += bins[code, COUNT] > 0
            continue
        last_left, with_missing = -1, False
        for missing_left in range(1 + has_missing):
            clear(left)
            add_to(left, bins[missing], float(missing_left))
            for code in range(missing):
                if bins[code, COUNT] > 0:
                    add_to(left, bins[code], 1.0)
                    gain = gain_of(rule.criterion, left, total)
                    if gain > bar and sizes_allowed(rule, left, total):
                        node.feature, node.gain, bar = feature, gain, gain + tie
                        last_left, with_missing = code, missing_left == 1
        if last_left >= 0:
            for code in range(len(bins)):
                sides[code] = with_missing if code == missing else code <= last_left


@kernel
def divide_level(level: Level, slots: Array, features: Array, sides: Mask, following: Level, spare: Mask) -> None:
    """Move the rows of some nodes to their children, in order."""
    for index in range(len(slots)):
        members, target, weight = _rows_in(level, slots[index])
        column, goes_left = level.codes[features[index]], sides[index]
        left_count = 0
        for place in range(len(members)):
            is_left = spare[place] = goes_left[column[members[place]]]
            left_count += is_left
        left = following.bounds[2 * index]
        right = following.bounds[2 * index + 1] = left + left_count
        following.bounds[2 * index + 2] = left + len(members)
        for place in range(len(members)):
            is_left = np.int64(spare[place])
            to = np.uint64(right + (-is_left & (left - right)))
            following.members[to], following.target[to] = members[place], target[place]
            if len(weight):
                following.weight[to] = weight[place]
            left += is_left
            right += 1 - is_left


@kernel
def sum_level(criterion: int, level: Level, centres: Floats, sums: Floats) -> None:
    """The sums of each node's rows, followed by their weighted squares about its centre."""
    for slot in range(len(centres)):
        _, target, weight = _rows_in(level, slot)
        centre, node_weight, amount, squares = centres[slot], 0.0, 0.0, 0.0
        for place in range(len(target)):
            row_weight = weight[place] if len(weight) else 1.0
            node_weight += row_weight
            if criterion == SQUARED:
                amount += row_weight * (target[place] - centre)
                squares += row_weight * (target[place] - centre) ** 2
            else:
                sums[slot, AMOUNTS + int(target[place])] += row_weight
        sums[slot, COUNT], sums[slot, WEIGHT], sums[slot, -1] = len(target), node_weight, squares
        sums[slot, AMOUNTS] += amount


@kernel
def describe_from_sums(rule: Rule, sums: Floats, nodes: Array, values: Floats) -> None:
    """Fit new nodes to the results of `sum_level`. For a numeric target, `values` holds the centres."""
    for index in range(len(nodes)):
        node, value = nodes[index], values[index]
        node.count, node.weight = int(sums[index, COUNT]), sums[index, WEIGHT]
        if rule.criterion == SQUARED:
            shift, squares = sums[index, AMOUNTS] / node.weight, sums[index, -1]
            value[0] += shift
            cost = squares - node.weight * shift * shift
            node.cost = cost if cost > TIE * squares else 0.0
        else:
            for k in range(len(value)):
                value[k] = sums[index, AMOUNTS + k] / node.weight
            node.cost = node.weight * impurity(rule.criterion, value)
        mark_leaf(rule, node)
