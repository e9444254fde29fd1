"""Greedy k-means++, and the moves of single rows that polish a small fit."""

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.cluster.lloyd import Points, square_between
from cartwheel.kernels.cluster.screen import low_squares, pack
from cartwheel.kernels.compiler import kernel


@kernel(fastmath={"reassoc"}, no_cpython_wrapper=True)
def _error_with(weight: Floats, nearest: Floats, squares: Array, unit: float) -> float:
    total = 0.0
    for row in range(len(nearest)):
        square = squares[row] * unit
        total += weight[row] * (square if square < nearest[row] else nearest[row])
    return total


@kernel
def add_seeds(
    points: Points,
    origin: Floats,
    scale: float,
    draws: Floats,
    nearest: Floats,
    chosen: Array,
    panel: Array,
    squares: Array,
    candidates: Array,
) -> int:
    """Choose rows as seeds, and return how many: fewer than asked where every row lies on a seed.

    `nearest` is each row's squared distance to the seeds so far. Each line of `draws` holds sorted
    numbers from 0 to 1 that draw candidates in proportion to it; the one that leaves least error is kept.
    """
    matrix, weight, unit = points.matrix, points.weight, 1 / (scale * scale)
    for seed in range(len(chosen)):
        error = _error_with(weight, nearest, squares[0], np.nan)
        if error == 0:
            return seed
        drawn, passed, last = 0, 0.0, 0
        for row in range(len(matrix)):
            if nearest[row] > 0:
                passed, last = passed + weight[row] * nearest[row], row
            while drawn < len(candidates) and passed > draws[seed, drawn] * error:
                candidates[drawn] = row
                drawn += 1
        for lane in range(len(candidates)):
            if lane >= drawn:  # rounding left the last draws just out of reach
                candidates[lane] = last
            pack(matrix[candidates[lane]], origin, scale, panel, lane)
        low_squares(points.coarse, panel, squares)
        best, least = 0, np.inf
        for lane in range(len(candidates)):
            error = _error_with(weight, nearest, squares[lane], unit)
            if error < least:
                best, least = lane, error
        chosen[seed] = candidates[best]
        for row in range(len(matrix)):
            if squares[best, row] * unit < nearest[row]:
                square = square_between(matrix[row], matrix[chosen[seed]])
                if square < nearest[row]:
                    nearest[row] = square
    return len(chosen)


@kernel
def move_single_rows(points: Points, rows: Array, centres: Floats, weights: Floats, labels: Array) -> int:
    """Hartigan's rule: move a row wherever that lowers the error once both means have followed it."""
    moved = 0
    for row in rows:
        point, weight, old = points.matrix[row], points.weight[row], np.int64(labels[row])
        if weights[old] <= weight * (1 + 1e-9):
            continue
        new, least = old, square_between(point, centres[old]) * weights[old] / (weights[old] - weight) * (1 - 1e-9)
        for centre in range(len(centres)):
            cost = square_between(point, centres[centre]) * weights[centre] / (weights[centre] + weight)
            if centre != old and cost < least:
                new, least = centre, cost
        if new != old:
            weights[old] -= weight
            weights[new] += weight
            for column in range(len(point)):
                centres[old, column] -= (point[column] - centres[old, column]) * weight / weights[old]
                centres[new, column] += (point[column] - centres[new, column]) * weight / weights[new]
            labels[row] = new
            moved += 1
    return moved
