"""The few terms that best stand in for a long equation."""

import math

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.linear.ridge import sweep
from cartwheel.kernels.linear.vectors import add_scaled, copy_row

# A term must bring this share of its own variance, or its coefficient could be huge and cancel another's.
_DISTINCT = 1e-9
# A term worth this share of its price may pay it once others are in.
_PROMISING = 0.5


@kernel
def blend_covariances(moments: Floats, parent_moments: Floats, shares: Floats, eligible: Mask, systems: Floats) -> None:
    """The eligible regressors' sums of products about their means, plus a share of the parent's."""
    for node in range(len(systems)):
        own, parent, share, wanted = moments[node], parent_moments[node], shares[node], eligible[node]
        for line in range(len(own)):
            if wanted[line]:
                mean, parent_mean = own[0, line] / own[0, 0], parent[0, line] / parent[0, 0]
                for k in range(len(own)):
                    inherited = parent[line, k] - parent_mean * parent[0, k]
                    systems[node, line, k] = (own[line, k] - mean * own[0, k] + share * inherited) * wanted[k]


@step
def _add_terms(matrix: Floats, size: int, price: Floats, slack: float, inside: Mask, work: Floats) -> None:
    """Forward selection by a pivoted Cholesky factor, which touches one row for each term and not the whole matrix.

    Two terms can be worth much together and little apart, so adding goes on while the error exceeds `slack`.
    """
    variances, crossed = work[-1], work[-2]  # what the terms so far leave of them
    for k in range(size):
        variances[k], crossed[k] = matrix[k, k], matrix[0, k]
    for added in range(size):
        best, best_worth = 0, -math.inf
        for k in range(1, size):
            if not inside[k] and variances[k] > _DISTINCT * matrix[k, k] and variances[0] > price[k]:
                worth = crossed[k] ** 2 / variances[k] / price[k]
                if worth > best_worth + 1e-9 * abs(worth):
                    best, best_worth = k, worth
        if not best or (best_worth < _PROMISING and variances[0] < slack):
            break
        copy_row(work, added, matrix, best, size)
        for earlier in range(added):
            add_scaled(work, added, work, earlier, -work[earlier, best], size)
        factor, scale = work[added], 1 / math.sqrt(variances[best])
        for k in range(size):
            factor[k] *= scale
            variances[k] -= factor[k] ** 2
            crossed[k] -= factor[k] * factor[0]
        inside[best] = True


@kernel
def choose_terms(
    systems: Floats, size: int, prices: Floats, slack: Floats, chosen: Mask, members: Array, work: Floats
) -> None:
    """Add terms while more might pay their price, then drop those that do not. The chosen ones are left swept."""
    for node in range(len(systems)):
        matrix, price, inside, count = systems[node], prices[node], chosen[node], 1
        _add_terms(matrix, size, price, slack[node], inside, work)
        for k in range(1, size):
            members[count] = k
            count += inside[k]
        for line in range(count):
            for other in range(count):
                work[line, other] = matrix[np.uint64(members[line]), np.uint64(members[other])]
        for line in range(1, count):
            sweep(work, line, count)
        while True:
            worst, least_worth = 0, math.inf
            for line in range(1, count):
                if inside[members[line]]:
                    worth = work[line, 0] ** 2 / work[line, line] / price[members[line]]
                    if worth < 1 and worth < least_worth - 1e-9 * abs(worth):
                        worst, least_worth = line, worth
            if not worst:
                break
            sweep(work, worst, count)
            inside[members[worst]] = False
            for other in range(count):  # later sweeps skip a row of zeros
                work[worst, other] = 0.0
        for line in range(count):
            for other in range(count):
                matrix[np.uint64(members[line]), np.uint64(members[other])] = work[line, other]


@step
def _column_loss(matrix: Floats, inside: Mask, columns: Array, column: int, members: Array, work: Floats) -> float:
    count = 1
    for k in range(1, len(columns)):
        if inside[k] and columns[k] == column:
            members[count] = k
            count += 1
    for line in range(count):
        for other in range(count):
            work[line, other] = matrix[members[line], members[other]]
    for line in range(1, count):
        sweep(work, line, count)
    return work[0, 0] - matrix[0, 0]


@kernel
def cap_columns(systems: Floats, columns: Array, most: int, chosen: Mask, members: Array, work: Floats) -> None:
    """From swept systems, drop whole columns, the cheapest first, until `most` remain. Their terms are adjacent."""
    for node in range(len(systems)):
        matrix, inside = systems[node], chosen[node]
        while True:
            count, last, cheapest, least = 0, -1, -1, math.inf
            for k in range(1, len(columns)):
                if inside[k] and columns[k] != last:
                    count, last = count + 1, columns[k]
                    loss = _column_loss(matrix, inside, columns, last, members, work)
                    if cheapest < 0 or loss < least:
                        cheapest, least = last, loss
            if count <= most:
                break
            for k in range(1, len(columns)):
                if inside[k] and columns[k] == cheapest:
                    sweep(matrix, k, len(columns))
                    inside[k] = False
