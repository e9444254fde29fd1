"""Exact search over sorted columns.

Each split renumbers its rows, left side first, so that a node's rows are always consecutive and a
small subtree stays in cache. The kernels see only the order of values. They describe a split by
*witnesses*: the table rows with the lowest and highest value of each side of a cut, or one row of
each level that goes left.
"""

from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.records import LEAF, OPEN
from cartwheel.kernels.tree.criteria import (
    AMOUNTS,
    COUNT,
    SQUARED,
    TIE,
    WEIGHT,
    Rule,
    clear,
    first_bar,
    impurity,
    load_total,
    mark_leaf,
)
from cartwheel.kernels.tree.level_sets import Scratch, best_level_set, orient
from cartwheel.kernels.tree.sorted_columns import MISSING, ROW, TIED, partition
from cartwheel.kernels.tree.sweeps import sweep_classes, sweep_numbers

CUT = np.dtype([("gain", "f8"), ("feature", "i8"), ("place", "i8"), ("missing_left", "?")], align=True)


class SortedRows(NamedTuple):
    columns: Array
    flagged: Mask  # whether a column has ties or missing values
    level_counts: Array  # 0 unless a column is text
    table_row: Array
    target: Floats
    weight: Floats  # empty where every row weighs 1
    amount: Floats  # weight * (target - the node's mean)
    renumbered: Array


class Room(NamedTuple):
    """Space for the nodes that one thread adds."""

    nodes: Array
    values: Floats
    witnesses: Array
    used: Array  # how many nodes, and how many witnesses


@kernel
def describe(rule: Rule, rows: SortedRows, node: Any, value: Floats) -> None:
    """Fit a new node to its rows."""
    span = slice(node.first_row, node.first_row + node.count)
    target, weight, amount = rows.target[span], rows.weight[span], rows.amount[span]
    weighted = len(weight) > 0
    node_weight = shift = cost = 0.0
    clear(value)
    for row in range(len(target)):
        row_weight = weight[row] if weighted else 1.0
        node_weight += row_weight
        if rule.criterion == SQUARED:
            shift += row_weight * (target[row] - target[0])  # so that equal targets have exactly their mean
        else:
            value[int(target[row])] += row_weight
    if rule.criterion == SQUARED:
        shift /= node_weight
        value[0] = target[0] + shift
        for row in range(len(target)):
            residual = target[row] - target[0] - shift
            amount[row] = residual * weight[row] if weighted else residual
            cost += amount[row] * residual
    else:
        for k in range(len(value)):
            value[k] /= node_weight
        cost = node_weight * impurity(rule.criterion, value)
    node.weight, node.cost = node_weight, cost
    mark_leaf(rule, node)


@kernel
def search(
    rule: Rule, rows: SortedRows, node: Any, value: Floats, features: tuple[int, int], scratch: Scratch, cut: Any
) -> None:
    """Find a node's best split on a range of features."""
    criterion, count, total, left = rule.criterion, node.count, scratch.total, scratch.left
    load_total(criterion, node, value, total)
    bar, tie = first_bar(rule, node), TIE * node.cost
    cut.feature = LEAF
    for feature in range(features[0], features[1]):
        entries = rows.columns[feature, node.first_row : node.first_row + count]
        if rows.level_counts[feature]:
            group_count = np.int64(0)  # a plain 0 would compile each callee twice
            for place in range(count):
                if not entries[place] & TIED:
                    clear(scratch.groups[group_count])
                    group_count += 1
                _add_row(criterion, rows, entries[place] & ROW, scratch.groups[group_count - 1])
            gain = best_level_set(rule, scratch, node, rows.level_counts[feature], group_count, bar)
            if gain > bar:
                has_missing = entries[count - 1] & MISSING != 0
                parts_levels = orient(scratch, group_count, has_missing)
                cut.gain, cut.feature, bar = gain, feature, gain + tie
                cut.place = -1 if parts_levels else count - int(scratch.groups[group_count - 1, COUNT])
                cut.missing_left = has_missing and scratch.goes_left[group_count - 1]
            continue
        present = _present_count(entries)
        for missing_left in range(1 + (present < count)):
            clear(left)
            moved = missing_left * (count - present)
            for place in range(present, present + moved):
                _add_row(criterion, rows, entries[place] & ROW, left)
            first, last = max(1, rule.min_leaf - moved), min(present - missing_left, count - moved - rule.min_leaf)
            if first > last:
                continue
            tried = entries[: last + 1]
            if criterion == SQUARED:
                gain, place = sweep_numbers(tried, rows.amount, rows.weight, first, left, total, bar, tie)
            else:
                gain, place = sweep_classes(
                    criterion, tried, rows.target, rows.weight, first, left, total, scratch.axis, bar, tie
                )
            if place >= 0:
                cut.gain, cut.feature, cut.place, cut.missing_left, bar = gain, feature, place, missing_left, gain + tie


@step
def _present_count(entries: Array) -> int:
    present = len(entries)
    while present > 0 and entries[present - 1] & MISSING:
        present -= 1
    return present


@step
def _add_row(criterion: int, rows: SortedRows, row: int, sums: Floats) -> None:
    row_weight = rows.weight[row] if len(rows.weight) else 1.0
    sums[COUNT] += 1
    sums[WEIGHT] += row_weight
    if criterion == SQUARED:
        sums[AMOUNTS] += rows.amount[row]
    else:
        sums[AMOUNTS + int(rows.target[row])] += row_weight


@kernel
def divide(rule: Rule, rows: SortedRows, room: Room, parent: int, cut: Any, goes_left: Mask) -> None:
    """Apply a cut: add the two children and renumber their rows. The columns are left to `partition`."""
    node = room.nodes[parent]
    start, count = node.first_row, node.count
    entries = rows.columns[cut.feature, start : start + count]
    node.feature, node.gain, node.left = cut.feature, cut.gain, room.used[0]
    node.saw_missing = entries[count - 1] & MISSING != 0

    witnesses = room.witnesses[room.used[1] :]
    witness_count = left_count = 0
    if cut.place >= 0:
        present = _present_count(entries)
        for place in range(count):
            is_left = place < cut.place if place < present else cut.missing_left
            rows.renumbered[entries[place] & ROW] = is_left
            left_count += is_left
        for place in (np.int64(0), cut.place - 1, cut.place, present - 1):
            witnesses[witness_count] = rows.table_row[entries[place] & ROW]
            witness_count += 1
        node.threshold = np.inf if cut.place == present else 0.0
    else:
        group = -1
        for place in range(count):
            entry = entries[place]
            group += entry & TIED == 0
            if goes_left[group] and entry & (TIED | MISSING) == 0:
                witnesses[witness_count] = rows.table_row[entry & ROW]
                witness_count += 1
            rows.renumbered[entry & ROW] = goes_left[group]
            left_count += goes_left[group]
    node.level_start, node.level_stop = room.used[1], room.used[1] + witness_count
    room.used[1] += witness_count

    span = slice(start, start + count)
    renumbered = rows.renumbered[span]
    lefts = 0
    for row in range(count):
        is_left = np.int64(renumbered[row])
        right_place = left_count + row - lefts
        renumbered[row] = start + right_place + is_left * (lefts - right_place)
        lefts += is_left
    _move(rows.table_row[span], renumbered, rows.amount, start)
    _move(rows.target[span], renumbered, rows.amount, start)
    _move(rows.weight[span], renumbered, rows.amount, start)

    for side in range(2):
        child = room.nodes[node.left + side]
        child.depth, child.first_row = node.depth + 1, start + side * left_count
        child.count = count - left_count if side else left_count
        describe(rule, rows, child, room.values[node.left + side])
    room.used[0] += 2
    heavier_left = room.nodes[node.left].weight > node.weight * (0.5 + TIE)
    node.missing_left = cut.missing_left if node.saw_missing else heavier_left


@step
def _move(values: Array, places: Array, spare: Floats, start: int) -> None:
    for row in range(len(values)):
        spare[places[row]] = values[row]
    moved = spare[start:]
    for row in range(len(values)):
        values[row] = moved[row]


@kernel
def grow_nodes(
    rule: Rule, rows: SortedRows, room: Room, scratch: Scratch, cut: Any, stack: Array, spare: Array, budget: int
) -> None:
    """Split the nodes in the room, then their descendants until about `budget` rows have been searched."""
    root_count = room.used[0]
    for root in range(root_count):
        stack[0], height = root, 1
        while height > 0 and room.used[1] + len(scratch.goes_left) + 4 <= len(room.witnesses):
            height -= 1
            index = stack[height]
            node = room.nodes[index]
            if node.feature != OPEN or (index >= root_count and budget <= 0):
                continue
            budget -= node.count
            search(rule, rows, node, room.values[index], (np.int64(0), len(rows.columns)), scratch, cut)
            node.feature = cut.feature
            if cut.feature == LEAF:
                continue
            divide(rule, rows, room, index, cut, scratch.goes_left)
            left, right = room.nodes[node.left], room.nodes[node.left + 1]
            if left.feature == OPEN or right.feature == OPEN:
                start = np.int64(node.first_row)
                partition(
                    rows.columns, rows.flagged, rows.renumbered, start, start + left.count, start + node.count, spare
                )
                stack[height], stack[height + 1] = node.left + 1, node.left
                height += 2
