"""Exact search over sorted columns.

Each split renumbers its rows, left side first, so that a node's rows are always consecutive and a small subtree stays
in cache. The kernels see only the order of values, so they describe a split by its *boundary rows*: the four table rows
with the least and the greatest value on each side of a cut, or one row of each level that goes left.
"""

from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.records import LEAF, OPEN
from cartwheel.kernels.tree.criteria import (
    AMOUNTS,
    COUNT,
    TIE,
    WEIGHT,
    Criterion,
    SplitParams,
    bounds_of,
    clear,
    counts_classes,
    deviance,
    impurity,
    least_gain,
    load_total,
    mark_leaf,
    pass_bounds_down,
)
from cartwheel.kernels.tree.level_sets import Scratch, best_level_set, orient
from cartwheel.kernels.tree.sorted_columns import MISSING, ROW, TIED, partition_columns
from cartwheel.kernels.tree.sweeps import sweep_classes, sweep_numbers

# `position` is the number of entries that go left, unless the cut is `by_levels`.
CUT = np.dtype(
    [("gain", "f8"), ("feature", "i8"), ("position", "i8"), ("missing_left", "?"), ("by_levels", "?")], align=True
)


class SortedRows(NamedTuple):
    """The rows of a growing tree, in their current numbering. Arrays have an item a row, unless said otherwise."""

    columns: Array  # (features, rows): entries, as `sorted_columns` defines them
    has_flags: Mask  # (features,): whether a column has ties or missing values
    level_counts: Array  # (features,): 0 unless a column is text
    table_row: Array  # the row's number in the table
    target: Floats
    weight: Floats  # empty where every row weighs 1
    amount: Floats  # weight * (target - the node's mean)
    renumbered: Array  # the row's number after the latest split


class Workspace(NamedTuple):
    """Space for the nodes that one thread adds."""

    nodes: Array
    values: Floats  # (nodes, width)
    boundary_starts: Array  # (nodes,): where each split's boundary rows start
    boundary_rows: Array
    used: Array  # how many nodes, and how many boundary rows


@kernel
def describe(params: SplitParams, rows: SortedRows, node: Any, value: Floats) -> None:
    """Fill in a new node's weight, cost and value, and its rows' amounts."""
    span = slice(node.first_row, node.first_row + node.count)
    target, weight, amount = rows.target[span], rows.weight[span], rows.amount[span]
    weighted = len(weight) > 0
    node_weight = shift = cost = 0.0
    clear(value)
    for row in range(len(target)):
        row_weight = weight[row] if weighted else 1.0
        node_weight += row_weight
        if counts_classes(params.criterion):
            value[int(target[row])] += row_weight
        else:
            shift += row_weight * (target[row] - target[0])  # so that equal targets have exactly their mean
    if not counts_classes(params.criterion):
        shift /= node_weight
        mean = value[0] = target[0] + shift
        for row in range(len(target)):
            residual = target[row] - target[0] - shift
            row_weight = weight[row] if weighted else 1.0
            amount[row] = row_weight * residual
            cost += row_weight * deviance(params.criterion, residual, mean)
    else:
        for k in range(len(value)):
            value[k] /= node_weight
        cost = node_weight * impurity(params.criterion, value)
    node.weight, node.cost = node_weight, cost
    mark_leaf(params, node)


@kernel
def search(
    params: SplitParams,
    rows: SortedRows,
    node: Any,
    value: Floats,
    features: tuple[int, int],
    scratch: Scratch,
    cut: Any,
) -> None:
    """Write into `cut` a node's best split on a range of features. Its feature is LEAF if there is none."""
    criterion, count, total, left = params.criterion, node.count, scratch.total, scratch.left
    load_total(criterion, node, value, total)
    to_beat, tie = least_gain(params, node), TIE * node.cost
    cut.feature = LEAF
    for feature in range(features[0], features[1]):
        entries = rows.columns[feature, node.first_row : node.first_row + count]
        if rows.level_counts[feature]:
            group_count = np.int64(0)  # a plain 0 would compile each callee twice
            for position in range(count):
                if not entries[position] & TIED:
                    clear(scratch.groups[group_count])
                    group_count += 1
                _add_row(criterion, rows, entries[position] & ROW, scratch.groups[group_count - 1])
            gain = best_level_set(params, scratch, node, value[0], rows.level_counts[feature], group_count, to_beat)
            if gain > to_beat:
                has_missing = entries[count - 1] & MISSING != 0
                cut.by_levels = orient(scratch, group_count, has_missing)
                cut.gain, cut.feature, to_beat = gain, feature, gain + tie
                cut.position = count - int(scratch.groups[group_count - 1, COUNT])
                cut.missing_left = has_missing and scratch.goes_left[group_count - 1]
            continue
        present, bounds = _present_count(entries), bounds_of(params, node, feature)
        for missing_left in range(1 + (present < count)):
            clear(left)
            moved = missing_left * (count - present)
            for position in range(present, present + moved):
                _add_row(criterion, rows, entries[position] & ROW, left)
            first, last = max(1, params.min_leaf - moved), min(present - missing_left, count - moved - params.min_leaf)
            if first > last:
                continue
            tried = entries[: last + 1]
            if not counts_classes(criterion):
                gain, position = sweep_numbers(
                    criterion, bounds, value[0], tried, rows.amount, rows.weight, first, left, total, to_beat, tie
                )
            else:
                gain, position = sweep_classes(
                    criterion, bounds, tried, rows.target, rows.weight, first, left, total, scratch.axis, to_beat, tie
                )
            if position >= 0:
                cut.gain, cut.feature, to_beat = gain, feature, gain + tie
                cut.position, cut.missing_left, cut.by_levels = position, missing_left, False


@step
def _present_count(entries: Array) -> int:
    present = len(entries)
    while present > 0 and entries[present - 1] & MISSING:
        present -= 1
    return present


@step
def _add_row(criterion: Criterion, rows: SortedRows, row: int, sums: Floats) -> None:
    row_weight = rows.weight[row] if len(rows.weight) else 1.0
    sums[COUNT] += 1
    sums[WEIGHT] += row_weight
    if counts_classes(criterion):
        sums[AMOUNTS + int(rows.target[row])] += row_weight
    else:
        sums[AMOUNTS] += rows.amount[row]


@kernel
def divide(params: SplitParams, rows: SortedRows, workspace: Workspace, parent: int, cut: Any, goes_left: Mask) -> None:
    """Apply a cut: add the two children and renumber their rows. The columns are left to `partition_columns`."""
    node = workspace.nodes[parent]
    start, count = node.first_row, node.count
    entries = rows.columns[cut.feature, start : start + count]
    node.feature, node.gain, node.left = cut.feature, cut.gain, workspace.used[0]
    node.saw_missing = entries[count - 1] & MISSING != 0

    boundary_rows = workspace.boundary_rows[workspace.used[1] :]
    boundary_count = left_count = 0
    if not cut.by_levels:
        present = _present_count(entries)
        for position in range(count):
            is_left = position < cut.position if position < present else cut.missing_left
            rows.renumbered[entries[position] & ROW] = is_left
            left_count += is_left
        for position in (np.int64(0), cut.position - 1, cut.position, present - 1):
            boundary_rows[boundary_count] = rows.table_row[entries[position] & ROW]
            boundary_count += 1
        node.threshold = np.inf if cut.position == present else 0.0
    else:
        group = -1
        for position in range(count):
            entry = entries[position]
            group += entry & TIED == 0
            if goes_left[group] and entry & (TIED | MISSING) == 0:
                boundary_rows[boundary_count] = rows.table_row[entry & ROW]
                boundary_count += 1
            rows.renumbered[entry & ROW] = goes_left[group]
            left_count += goes_left[group]
    workspace.boundary_starts[parent] = workspace.used[1]
    if cut.by_levels:
        node.level_start, node.level_stop = workspace.used[1], workspace.used[1] + boundary_count
    workspace.used[1] += boundary_count

    span = slice(start, start + count)
    renumbered = rows.renumbered[span]
    lefts = 0
    for row in range(count):
        is_left = np.int64(renumbered[row])
        right_position = left_count + row - lefts
        renumbered[row] = start + right_position + is_left * (lefts - right_position)
        lefts += is_left
    _move(rows.table_row[span], renumbered, rows.amount, start)
    _move(rows.target[span], renumbered, rows.amount, start)
    _move(rows.weight[span], renumbered, rows.amount, start)

    for side in range(2):
        child = workspace.nodes[node.left + side]
        child.depth, child.first_row = node.depth + 1, start + side * left_count
        child.count = count - left_count if side else left_count
        describe(params, rows, child, workspace.values[node.left + side])
    workspace.used[0] += 2
    pass_bounds_down(params, workspace.nodes, workspace.values, parent)
    heavier_left = workspace.nodes[node.left].weight > node.weight * (0.5 + TIE)
    node.missing_left = cut.missing_left if node.saw_missing else heavier_left


@step
def _move(values: Array, indices: Array, spare: Floats, start: int) -> None:
    """Move each value to its new row number. `spare` is overwritten."""
    for row in range(len(values)):
        spare[indices[row]] = values[row]
    moved = spare[start:]
    for row in range(len(values)):
        values[row] = moved[row]


@kernel
def grow_nodes(
    params: SplitParams,
    rows: SortedRows,
    workspace: Workspace,
    scratch: Scratch,
    cut: Any,
    stack: Array,
    spare: Array,
    budget: int,
) -> None:
    """Split the nodes in the workspace, then their descendants until about `budget` rows have been searched."""
    root_count = workspace.used[0]
    for root in range(root_count):
        stack[0], height = root, 1
        while height > 0 and workspace.used[1] + len(scratch.goes_left) + 4 <= len(workspace.boundary_rows):
            height -= 1
            index = stack[height]
            node = workspace.nodes[index]
            if node.feature != OPEN or (index >= root_count and budget <= 0):
                continue
            budget -= node.count
            search(params, rows, node, workspace.values[index], (np.int64(0), len(rows.columns)), scratch, cut)
            node.feature = cut.feature
            if cut.feature == LEAF:
                continue
            divide(params, rows, workspace, index, cut, scratch.goes_left)
            left, right = workspace.nodes[node.left], workspace.nodes[node.left + 1]
            if left.feature == OPEN or right.feature == OPEN:
                start = np.int64(node.first_row)
                partition_columns(
                    rows.columns, rows.has_flags, rows.renumbered, start, start + left.count, start + node.count, spare
                )
                stack[height], stack[height + 1] = node.left + 1, node.left
                height += 2
