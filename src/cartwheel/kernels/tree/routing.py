"""Rows on their way down a tree: the one meaning of a split and of an equation."""

import math
from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.records import MISSING_TERM, NUMERIC_TERM
from cartwheel.kernels.tree.criteria import Criterion, counts_classes, deviance
from cartwheel.kernels.tree.sorted_columns import all_ones_if_below

TILE = 128
_STEPS_AT_A_TIME = 4


class FlatMatrix(NamedTuple):
    """A matrix as one read-only run of memory, so that a kernel compiles once for both layouts."""

    flat: Array
    row_count: int
    column_count: int
    row_step: int
    column_step: int


class ScoredTree(NamedTuple):
    """A tree, with the loss to score it by."""

    nodes: Array
    levels: Array
    equations: Array  # (nodes, equations); empty for constant leaves
    terms: Array
    values: Floats  # (nodes, width): each node's mean or, for classes, its loss on a row of each class
    has_log_link: bool
    criterion: Criterion
    unit: float  # a typical loss: squares are summed in this unit, so that they cannot overflow


def flat_matrix(matrix: Array) -> FlatMatrix:
    """A view of any slice of a contiguous matrix; a copy of anything else."""
    rows, columns = matrix.shape
    if matrix.flags.c_contiguous:
        flat, row_step, column_step = matrix.ravel(), columns, 1
    elif min(matrix.strides) > 0 and matrix.flags.aligned:
        row_step, column_step = (stride // matrix.itemsize for stride in matrix.strides)
        length = (rows - 1) * row_step + (columns - 1) * column_step + 1
        flat = np.lib.stride_tricks.as_strided(matrix, (length,), (matrix.itemsize,))
    else:
        return flat_matrix(matrix.copy())
    flat.flags.writeable = False
    return FlatMatrix(flat, rows, columns, row_step, column_step)


@step
def value_at(matrix: FlatMatrix, row: int, feature: int) -> float:
    return np.float64(matrix.flat[np.uint64(row * matrix.row_step + feature * matrix.column_step)])


@step
def child_of(node: Any, levels: Array, value: float) -> int:
    """The node that a row goes to, given its value in the column of the split."""
    goes_right = value > node.threshold
    if node.level_stop > node.level_start:
        position, size = np.int64(node.level_start), np.int64(node.level_stop - node.level_start)
        code = np.int64(value if value > -1 else -1)
        while size > 1:
            half = size >> 1
            position += half & all_ones_if_below(levels[np.uint64(position + half)], code + 1)
            size -= half
        goes_right = (levels[np.uint64(position)] != code) & (value == value)
    return np.int64(node.left) + (goes_right | ((value != value) > node.missing_left))


@step
def term_input(term: Any, value: float) -> float:
    """What a term's coefficient multiplies."""
    if term.level == NUMERIC_TERM:
        return min(max(term.fill if value != value else value, term.low), term.high) - term.origin
    return 1.0 if (value != value if term.level == MISSING_TERM else value == term.level) else 0.0


@step
def equation_value(equation: Any, terms: Array, matrix: FlatMatrix, row: int) -> float:
    total = equation.intercept
    for index in range(equation.term_start, equation.term_stop):
        term = terms[index]
        total += term.coefficient * term_input(term, value_at(matrix, row, term.feature))
    return min(max(total, equation.floor), equation.ceiling)


@kernel
def find_leaves(
    routes: Array, levels: Array, words: Array, matrix: FlatMatrix, leaves: Array, workspace: Array
) -> bool:
    """Fill in the leaf of each row, and return False if a value is infinite. The first three are `Tree.routes`.

    Rows descend a tile at a time, to overlap their loads. `workspace` is (3, TILE).
    """
    rows, offsets, reached = workspace[0], workspace[1], workspace[2]
    for start in range(0, matrix.row_count, TILE):
        size = min(TILE, matrix.row_count - start)
        has_gaps, has_infinite = _has_nan_or_infinite(matrix, start, size)
        if has_infinite:
            return False
        for position in range(size):
            rows[position], offsets[position], reached[position] = (
                start + position,
                (start + position) * matrix.row_step,
                0,
            )
        while size > 0:
            for _ in range(_STEPS_AT_A_TIME):
                for position in range(size):
                    route = routes[reached[position]]
                    value = matrix.flat[offsets[position] + route.feature * np.uint64(matrix.column_step)]
                    if not (has_gaps or len(levels)):
                        reached[position] = route.left + np.uint32(value > route.threshold)
                    elif route.word_count and 0 <= value < 64 * route.word_count:
                        code = np.int64(value)
                        reached[position] = route.left + (~words[route.word_start + (code >> 6)] >> (code & 63) & 1)
                    else:
                        reached[position] = child_of(route, levels, np.float64(value))
            still = 0
            for position in range(size):
                row, offset, index = rows[position], offsets[position], reached[position]
                leaves[row] = index
                rows[np.uint64(still)], offsets[np.uint64(still)], reached[np.uint64(still)] = row, offset, index
                still += routes[index].left != index
            size = still
    return True


@step
def _has_nan_or_infinite(matrix: FlatMatrix, start: int, size: int) -> tuple[bool, bool]:
    """Whether some rows have a missing value, and whether they have an infinite one."""
    run_count, run_step, length = matrix.column_count, matrix.column_step, (size - 1) * matrix.row_step + 1
    if matrix.column_step == 1:
        run_count, run_step, length = size, matrix.row_step, matrix.column_count
        if run_step == length:
            run_count, length = 1, size * length
    gaps = infinites = 0
    for line in range(run_count):
        offset = start * matrix.row_step + line * run_step
        run = matrix.flat[offset : offset + length]
        for position in range(len(run)):
            gaps |= -np.int64(run[position] != run[position])
            infinites |= -np.int64(abs(run[position]) == math.inf)
    return gaps != 0, infinites != 0


@kernel
def evaluate_equations(equations: Array, terms: Array, matrix: FlatMatrix, nodes: Array, linear: Floats) -> None:
    """Fill `linear`, of shape (rows, equations), with the values of each row's given node's equations."""
    for index in range(equations.shape[1]):
        for row in range(matrix.row_count):
            linear[row, index] = equation_value(equations[nodes[row], index], terms, matrix, row)


@step
def _log_loss(equations: Array, terms: Array, matrix: FlatMatrix, row: int, code: int) -> float:
    """Two classes have one equation, for the second. An unknown class costs as much as the least probable can."""
    first = np.int64(len(equations) == 1)
    total, own = float(first), 0.0 if code >= 0 else equations[0].floor
    for index in range(len(equations)):
        value = equation_value(equations[index], terms, matrix, row)
        total, own = total + math.exp(value), value if index + first == code else own
    return math.log(total) - own


@kernel
def add_losses(
    tree: ScoredTree, matrix: FlatMatrix, rows: Array, target: Floats, weight: Floats, losses: Floats
) -> None:
    """Add each row's weighted loss and squared loss to `losses`, of shape (nodes, 2), at every node on its path."""
    for row in rows:
        row_weight = weight[row] if len(weight) else 1.0
        index = np.int64(0)
        while index >= 0:
            node = tree.nodes[index]
            if not tree.equations.size:
                found = tree.values[index, int(target[row]) if counts_classes(tree.criterion) else 0]
            elif counts_classes(tree.criterion):
                found = _log_loss(tree.equations[index], tree.terms, matrix, row, int(target[row]))
            else:
                found = equation_value(tree.equations[index, 0], tree.terms, matrix, row)
                found = math.exp(found) if tree.has_log_link else found
            loss = found if counts_classes(tree.criterion) else deviance(tree.criterion, target[row] - found, found)
            losses[index, 0] += row_weight * loss
            losses[index, 1] += row_weight * (loss / tree.unit) ** 2
            index = child_of(node, tree.levels, value_at(matrix, row, node.feature)) if node.feature >= 0 else -1
