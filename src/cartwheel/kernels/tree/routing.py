"""Rows on their way down a tree: the one meaning of a split and of an equation."""

import math
from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.records import MISSING_TERM, NUMERIC_TERM
from cartwheel.kernels.tree.sorted_columns import all_ones_if_below

TILE = 128
_STEPS_AT_A_TIME = 4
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
    if node.level_stop > node.level_start:
        place, size = np.int64(node.level_start), np.int64(node.level_stop - node.level_start)
        code = np.int64(value if value > -1 else -1)
        while size > 1:
            half = size >> 1
            place += half & all_ones_if_below(levels[np.uint64(place + half)], code + 1)
            size -= half
        goes_right = (levels[np.uint64(place)] != code) & (value == value)
    return np.int64(node.left) + (goes_right | ((value != value) > node.missing_left))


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
def find_leaves(routes: Array, levels: Array, words: Array, cells: Cells, leaves: Array, room: Array) -> bool:
    """The leaf of each row; False if a value is infinite. Rows descend a tile at a time, to overlap their loads."""
    rows, offsets, reached = room[0], room[1], room[2]
    for start in range(0, cells.row_count, TILE):
        size = min(TILE, cells.row_count - start)
        has_gaps, has_infinite = _oddities(cells, start, size)
        if has_infinite:
            return False
        for place in range(size):
            rows[place], offsets[place], reached[place] = start + place, (start + place) * cells.row_step, 0
        while size > 0:
            for _ in range(_STEPS_AT_A_TIME):
                for place in range(size):
                    route = routes[reached[place]]
                    value = cells.flat[offsets[place] + route.feature * np.uint64(cells.column_step)]
                    if not (has_gaps or len(levels)):
                        reached[place] = route.left + np.uint32(value > route.threshold)
                    elif route.word_count and 0 <= value < 64 * route.word_count:
                        code = np.int64(value)
                        reached[place] = route.left + (~words[route.word_start + (code >> 6)] >> (code & 63) & 1)
                    else:
                        reached[place] = child_of(route, levels, np.float64(value))
            still = 0
            for place in range(size):
                row, offset, index = rows[place], offsets[place], reached[place]
                leaves[row] = index
                rows[np.uint64(still)], offsets[np.uint64(still)], reached[np.uint64(still)] = row, offset, index
                still += routes[index].left != index
            size = still
    return True


@step
def _oddities(cells: Cells, start: int, size: int) -> tuple[bool, bool]:
    """Whether some rows have a missing value, and whether they have an infinite one."""
    run_count, run_step, length = cells.column_count, cells.column_step, (size - 1) * cells.row_step + 1
    if cells.column_step == 1:
        run_count, run_step, length = size, cells.row_step, cells.column_count
        if run_step == length:
            run_count, length = 1, size * length
    gaps = infinites = 0
    for line in range(run_count):
        offset = start * cells.row_step + line * run_step
        run = cells.flat[offset : offset + length]
        for place in range(len(run)):
            gaps |= -np.int64(run[place] != run[place])
            infinites |= -np.int64(abs(run[place]) == math.inf)
    return gaps != 0, infinites != 0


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
