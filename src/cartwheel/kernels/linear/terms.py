"""Stepwise selection of the few terms that best stand in for a long equation.

`systems` is (nodes, regressors, regressors), with the response first. A term's price is the least drop in squared
error for which it is kept.
"""

import math

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.linear.vectors import add_scaled, copy_row, sweep

# A term worth this share of its price may pay it once others are in.
_PROMISING = 0.5
_PATIENCE = 12  # terms in a row that are worth less


@kernel
def add_covariances(moments: Floats, shares: Floats, systems: Floats) -> None:
    """Add to each row of `systems` its share of that row of `moments`, taken about the means."""
    for node in range(len(systems)):
        matrix, system = moments[node], systems[node]
        for line in range(len(matrix)):
            share = shares[node, line]
            if share:
                add_scaled(system, line, matrix, line, share, len(matrix))
                add_scaled(system, line, matrix, 0, -share * matrix[line, 0] / matrix[0, 0], len(matrix))


@kernel
def add_terms(systems: Floats, prices: Floats, left: Floats, chosen: Mask, work: Floats) -> None:
    """Forward selection by a pivoted Cholesky factor, which touches one row for each term and not the whole matrix.

    Two terms can be worth much together and little apart, so adding goes on a little past those that pay.
    `left[n]` has what the terms so far leave of the matrix's diagonal and first row, and then a floor for the first.
    """
    size = systems.shape[1]
    for node in range(len(systems)):
        variances, crossed, floors = left[node, 0], left[node, 1], left[node, 2]
        patience = _PATIENCE
        for added in range(size):
            best, best_worth = 0, -math.inf
            for k in range(1, size):
                if (variances[k] > floors[k]) & (variances[0] > prices[node, k]):
                    worth = crossed[k] * crossed[k] / variances[k] / prices[node, k]
                    if worth > best_worth + 1e-9 * abs(worth):
                        best, best_worth = k, worth
            patience = patience - 1 if best_worth < _PROMISING else _PATIENCE
            if (best == 0) | (patience < 0):
                break
            copy_row(work, added, systems[node], best, size)
            for earlier in range(added):
                add_scaled(work, added, work, earlier, -work[earlier, best], size)
            scale = 1 / math.sqrt(variances[best])
            for k in range(size):
                factor = work[added, k] = work[added, k] * scale
                variances[k] -= factor * factor
                crossed[k] -= factor * work[added, 0]
            chosen[node, best], floors[best] = True, math.inf


@kernel
def drop_terms(systems: Floats, sizes: Array, prices: Floats, zeros: Floats) -> None:
    """Backward elimination: sweep in all terms, then zero the rows of those that do not pay their price."""
    for node in range(len(systems)):
        matrix, size = systems[node], sizes[node]
        for k in range(1, size):
            sweep(matrix, k, size)
        for _ in range(size):
            worst, least_worth = 0, math.inf
            for k in range(1, size):
                worth = matrix[k, 0] * matrix[k, 0] / matrix[k, k] / prices[node, k]  # NaN once it is out
                if (worth < 1) & (worth < least_worth - 1e-9 * abs(worth)):
                    worst, least_worth = k, worth
            if worst == 0:
                break
            sweep(matrix, worst, size)
            copy_row(matrix, worst, zeros, 0, size)


@step
def _column_loss(matrix: Floats, columns: Array, column: int, members: Array, work: Floats) -> float:
    """The rise in error from dropping all of one column's terms from a swept system."""
    count = 1
    for k in range(1, len(columns)):
        if matrix[k, k] and columns[k] == column:
            members[count] = k
            count += 1
    for line in range(count):
        for other in range(count):
            work[line, other] = matrix[members[line], members[other]]
    for line in range(1, count):
        sweep(work, line, count)
    return work[0, 0] - matrix[0, 0]


@kernel
def cap_columns(systems: Floats, columns: Array, most: int, members: Array, work: Floats, zeros: Floats) -> None:
    """From swept systems, drop whole columns, the cheapest first, until `most` remain. Their terms are adjacent."""
    for node in range(len(systems)):
        matrix, own = systems[node], columns[node]
        while True:
            count, last, cheapest, least = 0, np.int64(-1), -1, math.inf
            for k in range(1, len(own)):
                if matrix[k, k] and own[k] != last:
                    count, last = count + 1, own[k]
                    loss = _column_loss(matrix, own, last, members, work)
                    if cheapest < 0 or loss < least:
                        cheapest, least = last, loss
            if count <= most:
                break
            for k in range(1, len(own)):
                if matrix[k, k] and own[k] == cheapest:
                    sweep(matrix, k, len(own))
                    copy_row(matrix, k, zeros, 0, len(own))
