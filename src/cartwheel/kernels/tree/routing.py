"""Rows on their way down a tree: the one meaning of a split and of an equation."""

import math
from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.records import MISSING_TERM, NUMERIC_TERM

TILE = 128
MEAN_LOSS, EQUATION_LOSS, CLASS_LOSS = range(3)


class Cells(NamedTuple):
    """A matrix as one read-only run of memory, so that a kernel compiles once for both layouts."""

    flat: Array
    row_count: int
    column_count: int
    row_step: int
    column_step: int


class Judged(NamedTuple):
    """A tree, with the loss by which rows judge it."""

    nodes: Array
    levels: Array
    terms: Array
    values: Floats  # for CLASS_LOSS, the loss of each class at each node
    loss: int
    unit: float  # a typical loss: squares are summed in this unit, so that they cannot overflow


def cells_of(matrix: Array) -> Cells:
    """A view of any slice of a contiguous matrix; a copy of anything else."""
    rows, columns = matrix.shape
    if matrix.flags.c_contiguous:
        flat, row_step, column_step = matrix.ravel(), columns, 1
    elif min(matrix.strides) > 0 and matrix.flags.aligned:
        row_step, column_step = (stride // matrix.itemsize for stride in matrix.strides)
        length = (rows - 1) * row_step + (columns - 1) * column_step + 1
        flat = np.lib.stride_tricks.as_strided(matrix, (length,), (matrix.itemsize,))
    else:
        return cells_of(matrix.copy())
    flat.flags.writeable = False
    return Cells(flat, rows, columns, row_step, column_step)


@step
def cell(cells: Cells, row: int, feature: int) -> float:
    return np.float64(cells.flat[np.uint64(row * cells.row_step + feature * cells.column_step)])


@step
def child_of(node: Any, levels: Array, value: float) -> int:
    goes_right = value > node.threshold
    if value != value:
        goes_right = not node.missing_left
    elif node.level_stop > node.level_start:
        place, size = np.int64(node.level_start), np.int64(node.level_stop - node.level_start)
        while size > 1:
            half = size >> 1
            place += half * (levels[np.uint64(place + half)] <= value)
            size -= half
        goes_right = levels[np.uint64(place)] != value
    return node.left + goes_right


@step
def term_input(term: Any, value: float) -> float:
    """What a term's coefficient multiplies."""
    if term.level == NUMERIC_TERM:
        return min(max(term.fill if value != value else value, term.low), term.high) - term.origin
    return 1.0 if (value != value if term.level == MISSING_TERM else value == term.level) else 0.0


@step
def equation_value(node: Any, terms: Array, cells: Cells, row: int) -> float:
    total = node.intercept
    for index in range(node.term_start, node.term_stop):
        term = terms[index]
        total += term.coefficient * term_input(term, cell(cells, row, term.feature))
    return min(max(total, node.floor), node.ceiling)


@kernel
def find_leaves(nodes: Array, levels: Array, cells: Cells, leaves: Array, moving: Array) -> bool:
    """The leaf of each row; False if a value is infinite. Rows descend a tile at a time, to overlap their loads."""
    infinite = False
    for start in range(0, cells.row_count, TILE):
        size = min(TILE, cells.row_count - start)
        by_row = cells.column_step == 1
        for line in range(size if by_row else cells.column_count):
            offset = (start + line) * cells.row_step if by_row else start * cells.row_step + line * cells.column_step
            run = cells.flat[offset : offset + (cells.column_count if by_row else (size - 1) * cells.row_step + 1)]
            for place in range(len(run)):
                infinite |= abs(run[place]) == math.inf
        for place in range(size):
            moving[place], leaves[start + place] = start + place, 0
        while size > 0:
            still = 0
            for place in range(size):
                row = np.uint64(moving[place])
                node = nodes[np.uint64(leaves[row])]
                moving[np.uint64(still)] = row
                if node.feature >= 0:
                    leaves[row] = child_of(node, levels, cell(cells, np.int64(row), node.feature))
                    still += 1
            size = still
    return not infinite


@kernel
def evaluate_equations(nodes: Array, terms: Array, cells: Cells, leaves: Array, predictions: Floats) -> None:
    for row in range(cells.row_count):
        predictions[row] = equation_value(nodes[leaves[row]], terms, cells, row)


@kernel
def add_losses(tree: Judged, cells: Cells, rows: Array, target: Floats, weight: Floats, losses: Floats) -> None:
    """Add each row's weighted loss and squared loss to every node on its path, as if that were its leaf."""
    for row in rows:
        row_weight = weight[row] if len(weight) else 1.0
        index = np.int64(0)
        while index >= 0:
            node = tree.nodes[index]
            if tree.loss == CLASS_LOSS:
                loss = tree.values[index, int(target[row])]
            elif tree.loss == EQUATION_LOSS:
                loss = (target[row] - equation_value(node, tree.terms, cells, row)) ** 2
            else:
                loss = (target[row] - tree.values[index, 0]) ** 2
            losses[index, 0] += row_weight * loss
            losses[index, 1] += row_weight * (loss / tree.unit) ** 2
            index = child_of(node, tree.levels, cell(cells, row, node.feature)) if node.feature >= 0 else -1


@kernel
def add_term_effects(nodes: Array, terms: Array, cells: Cells, leaves: Array, effects: Floats, outside: Mask) -> None:
    """Add how far each term moves a row from its leaf's average, by feature and row, and mark extrapolation."""
    for row in range(cells.row_count):
        for index in range(nodes[leaves[row]].term_start, nodes[leaves[row]].term_stop):
            term = terms[index]
            value = cell(cells, row, term.feature)
            effects[term.feature, row] += term.coefficient * (term_input(term, value) - term.mean)
            if term.level == NUMERIC_TERM and (value < term.seen_low or value > term.seen_high):
                outside[row] = True
