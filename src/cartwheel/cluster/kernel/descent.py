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
    """An (n_rows, n_rows) kernel matrix K, given by its diagonal and its products, with the rows' weights."""

    diagonal: Floats
    weight: Floats
    times: Callable[[Integers, Floats], Floats]  # (rows, coefficients) -> K[:, rows] @ coefficients


class Partition(NamedTuple):
    labels: Integers  # (n_rows,) from 0, with none unused
    sums: Floats  # (n_clusters, n_rows): the sum of w(j) K(i, j) over the rows j of a cluster
    history: Floats  # the objective at the start and after each step

    def shares(self, weight: Floats) -> Floats:
        """(n_rows, n_clusters): each row's share in each centre."""
        return _membership(self.labels, weight / np.bincount(self.labels, weight)[self.labels], len(self.sums))

    def norms(self, weight: Floats) -> Floats:
        """(n_clusters,): each centre's squared norm, which is infinite for an empty cluster."""
        labels, count = self.labels, len(self.sums)
        weights = np.bincount(labels, weight, count)
        own = self.sums[labels, np.arange(len(labels))] / weights[labels]
        return np.where(weights, np.bincount(labels, weight / weights[labels] * own, count), np.inf)

    def moved(self, gram: Gram, rows: Integers, targets: Integers) -> "Partition":
        """With some rows in other clusters. Only their kernel values are computed."""
        labels, weight, count = self.labels.copy(), gram.weight[rows], len(self.sums)
        changes = _membership(targets, weight, count) - _membership(labels[rows], weight, count)
        labels[rows] = targets
        return self._replace(labels=labels, sums=self.sums + gram.times(rows, changes).T)

    def history_ending_at(self, gram: Gram, labels: Integers) -> Floats:
        """The history down to the objective of other labels, which may undo the gains of the last steps."""
        if not len(rows := np.flatnonzero(labels != self.labels)):
            return self.history
        norms = self.moved(gram, rows, labels[rows]).norms(gram.weight)
        objective = max(0.0, float(gram.weight @ (gram.diagonal - norms[labels])))
        return np.append(self.history[self.history > objective], objective)


def _membership(labels: Integers, values: Floats, n_clusters: int) -> Floats:
    matrix = np.zeros((len(labels), n_clusters))
    matrix[np.arange(len(labels)), labels] = values
    return matrix


def descend(gram: Gram, labels: Integers, n_clusters: int, max_iter: int, single_moves: bool) -> Partition:
    """From starting labels, run Lloyd's iterations and then, with `single_moves`, Hartigan's."""
    weight, rows = gram.weight, np.arange(len(labels))
    sums = np.ascontiguousarray(gram.times(rows, _membership(labels, weight, n_clusters)).T)
    partition = Partition(labels, sums, np.empty(0))
    history: list[float] = []
    singles_left, together = _MOST_SINGLE_MOVES * single_moves, True
    noise = _ROUNDING * np.abs(gram.diagonal)
    while True:
        progress.report(len(history) / (max_iter + 1))
        labels, sums, _ = partition
        weights: Array = np.bincount(labels, weight, n_clusters)
        squares = sums * (-2 / np.where(weights, weights, 1))[:, None] + partition.norms(weight)[:, None]
        squares += gram.diagonal
        own = squares[labels, rows]
        history.append(float(weight @ own))
        # Only a kernel that is not positive semi-definite lets a step of all the rows at once go uphill.
        together = together and not (len(history) > 1 and history[-1] > history[-2] + weight @ noise)
        moved: Array = np.flatnonzero(squares.min(axis=0) < own - noise) if together else rows[:0]
        targets = squares[:, moved].argmin(axis=0)
        spare = None if weights.all() else np.where(np.bincount(labels)[labels] > 1, weight * (np.abs(own) - noise), 0)
        if spare is not None and spare.max() > 0:
            moved, targets = spare.argmax(0, keepdims=True), weights.argmin(0, keepdims=True)
        elif len(history) > max_iter:
            break
        elif not len(moved) and (singles_left or not together):
            moved, targets = _best_single_move(squares, own - noise, labels, weight, weights)
            singles_left = max(singles_left - 1, 0)
        if not len(moved):
            break
        partition = partition.moved(gram, moved, targets)
    used = weights > 0
    return Partition((np.cumsum(used) - 1)[labels], sums[used], np.array(history))


def _best_single_move(
    squares: Floats, own: Floats, labels: Integers, weight: Floats, weights: Floats
) -> tuple[Integers, Integers]:
    """Hartigan's best move: the row and its new cluster, as arrays of length 1, or of length 0 if none gains."""
    left = weights[labels] - weight
    savings = np.divide(own * weights[labels], left, out=np.full(len(own), -np.inf), where=left > 1e-9 * weight)
    costs = np.full(squares.shape, np.inf)
    np.multiply(squares, weights[:, None] / (weights[:, None] + weight), out=costs, where=weights[:, None] > 0)
    costs[labels, np.arange(len(labels))] = np.inf
    gains = weight * (savings - costs.min(axis=0))
    row = gains.argmax(keepdims=True)[: int(gains.max() > 0)]
    return row, costs[:, row].argmin(axis=0)
