"""The few terms that best stand in for a long equation."""

import math

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.linear.ridge import sweep

# A term must bring this share of its own variance, or its coefficient could be huge and cancel another's.
_DISTINCT = 1e-9
# A term worth this share of its price may pay it once others are in.
_PROMISING = 0.5


@kernel
def choose_terms(systems: Floats, size: int, prices: Floats, slack: Floats, chosen: Mask, variances: Floats) -> None:
    """Add terms while more might pay their price, then drop those that do not. Each system is left swept.

    Two terms can be worth much together and little apart, so adding goes on while the error exceeds `slack`.
    """
    for node in range(len(systems)):
        matrix, price, inside = systems[node], prices[node], chosen[node]
        for k in range(size):
            variances[k] = matrix[k, k]
        for adding in (True, False):
            while True:
                best, best_worth = 0, -math.inf
                for k in range(1, size):
                    worth = matrix[k, 0] ** 2 / matrix[k, k] / price[k]
                    if adding:
                        useful = not inside[k] and matrix[k, k] > _DISTINCT * variances[k] and matrix[0, 0] > price[k]
                    else:
                        useful, worth = inside[k] and worth < 1, -worth
                    if useful and worth > best_worth + 1e-9 * abs(worth):
                        best, best_worth = k, worth
                if not best or (adding and best_worth < _PROMISING and matrix[0, 0] < slack[node]):
                    break
                sweep(matrix, best, size)
                inside[best] = adding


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
