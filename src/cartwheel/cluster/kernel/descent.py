"""Descent on the true kernel objective, in memory that is linear in the rows.

The objective is the sum of w(i) K(i, i) over the rows, less the sum over the clusters of
(the sum of w(i) w(j) K(i, j) within the cluster) / (its weight).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers

_MOST_SINGLE_MOVES = 60
_ROUNDING = 1e-13


class Gram(NamedTuple):
    """A kernel matrix that need not be held."""

    diagonal: Floats
    weight: Floats
    times: Callable[[Integers, Floats], Floats]  # K[:, rows] @ coefficients


class Partition(NamedTuple):
    labels: Integers
    coefficients: Floats  # a column a centre: each row's share in it
    norms: Floats
    history: Floats


def descend(gram: Gram, labels: Integers, count: int, max_iter: int, single_moves: bool) -> Partition:
    """Lloyd's iterations and then, with `single_moves`, Hartigan's. Only moved rows' kernel values are recomputed."""
    weight, rows = gram.weight, np.arange(len(labels))
    members = np.zeros((len(labels), count))
    members[rows, labels] = weight
    sums = np.ascontiguousarray(gram.times(rows, members).T)  # a line a cluster
    history: list[float] = []
    singles_left, together = _MOST_SINGLE_MOVES * single_moves, True
    noise = _ROUNDING * np.abs(gram.diagonal)
    while True:
        progress.report(len(history) / (max_iter + 1))
        weights: Array = np.bincount(labels, weight, count)
        divisor = np.where(weights, weights, 1)
        norms = np.where(weights, np.bincount(labels, weight * sums[labels, rows], count) / divisor**2, np.inf)
        squares = sums * (-2 / divisor)[:, None] + norms[:, None] + gram.diagonal
        own = squares[labels, rows]
        history.append(float(weight @ own))
        # Only a kernel that is not positive semi-definite lets a step of all the rows at once go uphill.
        together = together and not (len(history) > 1 and history[-1] > history[-2] + weight @ noise)
        moved: Array = np.flatnonzero(squares.min(axis=0) < own - noise) if together else rows[:0]
        targets = squares[:, moved].argmin(axis=0)
        spare = np.where(np.bincount(labels)[labels] > 1, weight * (np.abs(own) - noise), 0)
        if not weights.all() and spare.max() > 0:
            moved, targets = spare.argmax(0, keepdims=True), weights.argmin(0, keepdims=True)
        elif len(history) > max_iter:
            break
        elif not len(moved) and (singles_left or not together):
            moved, targets = _best_single_move(squares, own - noise, labels, weight, weights)
            singles_left = max(singles_left - 1, 0)
        if not len(moved):
            break
        changes = np.zeros((len(moved), count))
        changes[rows[: len(moved)], labels[moved]], changes[rows[: len(moved)], targets] = -weight[moved], weight[moved]
        sums += gram.times(moved, changes).T
        members[moved] += changes
        labels = labels.copy()
        labels[moved] = targets
    used = weights > 0
    return Partition((np.cumsum(used) - 1)[labels], members[:, used] / weights[used], norms[used], np.array(history))


def _best_single_move(
    squares: Floats, own: Floats, labels: Integers, weight: Floats, weights: Floats
) -> tuple[Integers, Integers]:
    """The row and cluster whose move gains most once both centres have followed it, or none."""
    left = weights[labels] - weight
    savings = np.divide(own * weights[labels], left, out=np.full(len(own), -np.inf), where=left > 1e-9 * weight)
    costs = np.full(squares.shape, np.inf)
    np.multiply(squares, weights[:, None] / (weights[:, None] + weight), out=costs, where=weights[:, None] > 0)
    costs[labels, np.arange(len(labels))] = np.inf
    gains = weight * (savings - costs.min(axis=0))
    row = gains.argmax(keepdims=True)[: int(gains.max() > 0)]
    return row, costs[:, row].argmin(axis=0)
