"""Lloyd's iterations over blocks of rows. Only the sums of rows that change cluster leave a block."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.points import NO_COURSE, NO_TOTALS, Block, Cloud, arrange, unassigned
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.cluster.lloyd import (
    COUNT,
    ITERATION,
    WEIGHT,
    Bounds,
    Centres,
    Course,
    Scratch,
    advance,
    measure,
    reassign,
)

_MOST_ITERATIONS = 1_000_000


class _Handover(list[tuple[Array, Bounds, Scratch]]):
    """A block's labels and bounds, which the next step takes and updates in place.

    They only save time. A step that is run again, or elsewhere, finds none and works them out from the centres.
    """

    def __reduce__(self) -> Any:
        return _Handover, ()


class Assigned(NamedTuple):
    """A block whose rows are at the nearest of `centres`."""

    block: Block
    centres: Centres
    changes: Floats
    handover: _Handover

    def take(self) -> tuple[Array, Bounds, Scratch]:
        try:
            return self.handover.pop()
        except IndexError:
            labels, bounds, scratch = unassigned(self.block.points, self.centres)
            reassign(self.block.points, self.centres, labels, bounds, scratch, NO_TOTALS, NO_COURSE)
            return labels, bounds, scratch

    @property
    def labels(self) -> Array:
        """Of a last step, which no other will take."""
        self.handover.append(state := self.take())
        return state[0][: len(self.block.points.matrix)]


@dataclass(frozen=True)
class Solution:
    """Centres, with every row at the nearest of them."""

    centres: Floats
    sizes: Integers  # rows in each cluster
    weights: Floats
    errors: Floats
    history: Floats  # the objective at the start and after each iteration
    assigned: Blocks[Assigned]

    @property
    def inertia(self) -> float:
        return float(self.history[-1])

    def labels(self) -> Integers:
        """Gathers one number a row."""
        return np.concatenate(self.assigned.reduce(_labels)).view(np.int32)


def lloyd(cloud: Cloud, centres: Array, max_iter: int = 300, tol: float = 1e-4) -> Solution:
    """Iterate until no row moves, or the centres' squared shifts sum to `tol` times the mean variance.

    No cluster is left empty, so there are fewer centres at the end if there are fewer distinct rows.
    """
    tolerance = tol * cloud.error / cloud.weight / centres.shape[1]
    history = np.empty(0)
    while True:
        course = Course(np.zeros(min(max_iter, _MOST_ITERATIONS) + 1 - len(history)), tolerance, np.zeros(2, np.int64))
        assigned, centres, tracked = _run(cloud, arrange(centres, cloud.frame), course)
        totals = assigned.reduce(_fresh_totals, centres)
        weights, errors = totals[:, WEIGHT], totals[:, COUNT]
        # Counted back from the end, since the first objective may dwarf the last.
        falls = course.falls[course.state[ITERATION] : 0 : -1]
        history = np.concatenate([history, np.cumsum(np.concatenate([[errors.sum()], falls]))[::-1]])
        if not weights.all():
            centres = _refill(assigned, centres, weights == 0)
        elif len(history) > max_iter or not _lost_precision(tracked, totals):
            return Solution(centres, tracked[:, COUNT].astype(np.int64), weights, errors, history, assigned)
        history = history[:-1]


def _run(cloud: Cloud, centres: Centres, course: Course) -> tuple[Blocks[Assigned], Floats, Floats]:
    if cloud.only_block:  # the same steps without Python between them
        assigned = cloud.blocks.map(_step, centres, course)
        return assigned, centres.exact, assigned.reduce(_changes)[:-1]
    assigned = cloud.blocks.map(_step, centres)
    totals = assigned.reduce(_changes).copy()
    while advance(centres := _movable_copy(centres), totals, course):
        progress.report(course.state[ITERATION] / len(course.falls))
        assigned = assigned.map(_step, centres)
        totals += assigned.reduce(_changes)
    return assigned, centres.exact, totals[:-1]


def _movable_copy(centres: Centres) -> Centres:
    """Blocks that are computed again must see the centres as they were."""
    moving = ("exact", "panels", "norms", "drift", "group_drift")
    return centres._replace(**{name: getattr(centres, name).copy() for name in moving})


def _step(before: Block | Assigned, centres: Centres, course: Course = NO_COURSE) -> Assigned:
    block = before.block if isinstance(before, Assigned) else before
    state = before.take() if isinstance(before, Assigned) else unassigned(block.points, centres)
    changes = np.zeros((len(centres.exact) + 1, centres.exact.shape[1] + 2))
    reassign(block.points, centres, *state, changes, course)
    return Assigned(block, centres, changes, _Handover([state]))


def _changes(assigned: Assigned) -> Floats:
    return assigned.changes


def _labels(assigned: Assigned) -> list[Array]:
    return [assigned.labels]


def measured(assigned: Assigned, centres: Floats) -> tuple[Floats, Floats]:
    return measured_from(assigned.block, centres, assigned.labels)


def measured_from(block: Block, centres: Floats, labels: Array) -> tuple[Floats, Floats]:
    """Each row's squared distance to its centre, and the clusters' totals."""
    squares, totals = np.empty(len(labels)), np.zeros((len(centres), centres.shape[1] + 2))
    measure(block.points, centres, labels, squares, totals)
    return squares, totals


def _fresh_totals(assigned: Assigned, centres: Floats) -> Floats:
    return measured(assigned, centres)[1]


def _lost_precision(tracked: Floats, fresh: Floats) -> bool:
    """Whether a huge value or weight, passing through a cluster, has spoilt its running sums."""
    weights = fresh[:, WEIGHT]
    slips = (tracked[:, :WEIGHT] - fresh[:, :WEIGHT]) / weights[:, None]
    slipped = weights @ (slips * slips).sum(axis=1) > 1e-14 * fresh[:, COUNT].sum()
    return bool(slipped or (np.abs(tracked[:, WEIGHT] - weights) > 1e-7 * weights).any())


def _refill(assigned: Blocks[Assigned], centres: Floats, empty: Array) -> Floats:
    """Move empty clusters' centres onto the rows of greatest error, or drop them where no row has any."""
    errors, rows = assigned.reduce(_worst_rows, centres, merge=_worse)
    if not errors.any():
        return centres[~empty]
    donors = np.argsort(-errors, kind="stable")[: min(np.count_nonzero(errors), empty.sum())]
    refilled = centres.copy()
    refilled[np.flatnonzero(empty)[: len(donors)]] = rows[donors]
    return refilled


def _worst_rows(assigned: Assigned, centres: Floats) -> tuple[Floats, Floats]:
    points, labels = assigned.block.points, assigned.labels
    errors = measured(assigned, centres)[0] * points.weight
    worst, rows = np.zeros(len(centres)), np.zeros_like(centres)
    np.maximum.at(worst, labels, errors)
    places = np.flatnonzero(errors == worst[labels])
    clusters, firsts = np.unique(labels[places], return_index=True)
    rows[clusters] = points.matrix[places[firsts]]
    return worst, rows


def _worse(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return np.maximum(first[0], second[0]), np.where((second[0] > first[0])[:, None], second[1], first[1])
