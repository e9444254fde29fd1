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
    TIE,
    WEIGHT,
    Criterion,
    SplitParams,
    add_to,
    bounds_of,
    clear,
    counts_classes,
    deviance,
    gain_of,
    impurity,
    least_gain,
    load_total,
    mark_leaf,
    split_allowed,
)
from cartwheel.kernels.tree.level_sets import Scratch, best_level_set, orient


class Members(NamedTuple):
    """One block's rows in the newest nodes, as `order` and `runs`: see `partition`."""

    order: Array
    runs: Array
    target: Floats  # of each row in `order`
    weight: Floats  # the same, or empty where every row weighs 1


@step
def _rows_in(rows: Members, node: int) -> tuple[Array, Floats, Floats]:
    span = slice(rows.runs[node, 0], rows.runs[node, 1])
    return rows.order[span], rows.target[span], rows.weight[span]


@kernel
def fill_histograms(
    criterion: Criterion, codes: Array, rows: Members, offsets: Array, nodes: Array, means: Floats, sums: Floats
) -> None:
    """Add the rows of some nodes to `sums`, of shape (nodes, bins, sums). `codes` is (features, rows)."""
    weighted = len(rows.weight) > 0
    # A feature at a time keeps its codes, and one node's bins of it, in the nearest caches.
    for feature in range(len(codes)):
        column = codes[feature]
        for index in range(len(nodes)):
            members, target, weight = _rows_in(rows, nodes[index])
            bins, mean = sums[index, offsets[feature] : offsets[feature + 1]], means[index]
            for position in range(len(members)):
                code = column[members[position]]
                row_weight = weight[position] if weighted else 1.0
                bins[code, COUNT] += 1.0
                if weighted:
                    bins[code, WEIGHT] += row_weight
                if counts_classes(criterion):
                    bins[code, np.uint64(AMOUNTS + int(target[position]))] += row_weight
                else:
                    bins[code, AMOUNTS] += row_weight * (target[position] - mean)
            for code in range(0 if weighted else len(bins)):
                bins[code, WEIGHT] = bins[code, COUNT]


@kernel
def search_histogram(
    params: SplitParams,
    node: Any,
    value: Floats,
    sums: Floats,
    offsets: Array,
    is_text: Mask,
    scratch: Scratch,
    sides: Mask,
) -> None:
    """Write a node's best split into it, and into `sides` whether each bin of that feature goes left."""
    total, left = scratch.total, scratch.left
    load_total(params.criterion, node, value, total)
    to_beat, tie = least_gain(params, node), TIE * node.cost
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
            gain = best_level_set(params, scratch, node, value[0], missing, group_count, to_beat)
            if gain > to_beat:
                node.feature, node.gain, to_beat = feature, gain, gain + tie
                orient(scratch, group_count, has_missing)
                group = 0
                for code in range(len(bins)):
                    sides[code] = bins[code, COUNT] > 0 and scratch.goes_left[group]
                    group += bins[code, COUNT] > 0
            continue
        last_left, with_missing, bounds = -1, False, bounds_of(params, node, feature)
        for missing_left in range(1 + has_missing):
            clear(left)
            add_to(left, bins[missing], float(missing_left))
            for code in range(missing):
                if bins[code, COUNT] > 0:
                    add_to(left, bins[code], 1.0)
                    gain = gain_of(params.criterion, left, total, value[0])
                    if gain > to_beat and split_allowed(params, bounds, left, total, value[0]):
                        node.feature, node.gain, to_beat = feature, gain, gain + tie
                        last_left, with_missing = code, missing_left == 1
        if last_left >= 0:
            for code in range(len(bins)):
                sides[code] = with_missing if code == missing else code <= last_left


@kernel
def sum_nodes(criterion: Criterion, rows: Members, centres: Floats, sums: Floats) -> None:
    """Fill `sums`, of shape (nodes, sums + 1), with each node's sums, then its deviance about its centre."""
    for node in range(len(centres)):
        _, target, weight = _rows_in(rows, node)
        centre, node_weight, amount, cost = centres[node], 0.0, 0.0, 0.0
        for position in range(len(target)):
            row_weight = weight[position] if len(weight) else 1.0
            node_weight += row_weight
            if not counts_classes(criterion):
                amount += row_weight * (target[position] - centre)
                cost += row_weight * deviance(criterion, target[position] - centre, centre)
            else:
                sums[node, AMOUNTS + int(target[position])] += row_weight
        sums[node, COUNT], sums[node, WEIGHT], sums[node, -1] = len(target), node_weight, cost
        sums[node, AMOUNTS] += amount


@kernel
def describe_from_sums(params: SplitParams, sums: Floats, nodes: Array, values: Floats) -> None:
    """Fill in new nodes and their values from the results of `sum_nodes`. For numbers, `values` holds the centres."""
    for index in range(len(nodes)):
        node, value = nodes[index], values[index]
        node.count, node.weight = int(sums[index, COUNT]), sums[index, WEIGHT]
        if not counts_classes(params.criterion):
            shift, cost_at_centre = sums[index, AMOUNTS] / node.weight, sums[index, -1]
            cost = cost_at_centre - node.weight * deviance(params.criterion, shift, value[0])
            value[0] += shift
            node.cost = cost if cost > TIE * cost_at_centre else 0.0
        else:
            for k in range(len(value)):
                value[k] = sums[index, AMOUNTS + k] / node.weight
            node.cost = node.weight * impurity(params.criterion, value)
        mark_leaf(params, node)
