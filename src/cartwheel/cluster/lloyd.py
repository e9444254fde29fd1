"""Lloyd's iterations over blocks of rows. Only the sums of rows that change cluster leave a block."""

from typing import Any, NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.nearest import ONE_STEP, centre_state, grouped, hamerly_state, nearest_centres, yinyang_state
from cartwheel.cluster.points import Block, Dataset, squared_errors, totals_of, zero_totals
from cartwheel.data.blocks import Blocks, LocalBlocks
from cartwheel.data.threads import Threads
from cartwheel.kernels.cluster.exact import COUNT, ERROR, WEIGHT
from cartwheel.kernels.cluster.hamerly import HamerlyState, reassign
from cartwheel.kernels.cluster.means import ITERATION, CentreState, update_centres
from cartwheel.kernels.cluster.yinyang import Groups, YinyangState, reassign_by_groups

_MOST_ITERATIONS = 1_000_000
_CALLER = Threads(1)


class _StateCache(list[HamerlyState | YinyangState]):
    """A block's labels and bounds, which the next iteration takes and updates in place.

    It is never pickled. An iteration that Dask runs again, or on another worker, recomputes it from the centres.
    """

    def __reduce__(self) -> Any:
        return _StateCache, ()


class Assigned(NamedTuple):
    """A block after an assignment step. `changes` is what the rows that moved add to the clusters' totals."""

    block: Block
    centres: CentreState
    changes: Floats
    cache: _StateCache

    @property
    def labels(self) -> Array:
        """(n_rows,). Valid only for the last iteration, since a later one takes the cache."""
        points = self.block.points
        return self.cache[0].labels[: len(points.matrix)] if self.cache else nearest_centres(points, self.centres)[0]

    def squares(self) -> Floats:
        return squared_errors(self.block.points, self.centres.exact, self.labels)

    def totals(self) -> Floats:
        return totals_of(self.block.points, self.centres.exact, self.labels)


class Solution(NamedTuple):
    """The result of Lloyd's iterations: centres, with every row assigned to the nearest."""

    centres: Floats  # (n_clusters, n_axes)
    inertia: float
    totals: Floats  # laid out as in `cartwheel.kernels.cluster.exact`
    running_totals: Floats  # the same, as the iterations tracked them
    falls: Floats  # (n_iter,) the fall of the objective in each iteration
    assigned: Blocks[Assigned]

    @property
    def sizes(self) -> Integers:
        return self.totals[:, COUNT].astype(np.int64)

    @property
    def weights(self) -> Floats:
        return self.totals[:, WEIGHT].copy()

    @property
    def errors(self) -> Floats:
        return self.totals[:, ERROR]

    @property
    def means(self) -> Floats:
        return self.centres + self.totals[:, : self.centres.shape[1]] / self.totals[:, WEIGHT, None]

    @property
    def history(self) -> Floats:
        """The objective at the start and after each iteration, summed back from the last so as to keep its digits."""
        return np.concatenate([self.falls, [self.inertia]])[::-1].cumsum()[::-1]

    def labels(self) -> Integers:
        """(n_rows,), gathered from all the blocks."""
        return np.concatenate(self.assigned.reduce(_labels)).view(np.int32)


def lloyd(data: Dataset, centres: Array, max_iter: int = 300, tol: float = 1e-4) -> Solution:
    """Iterate until no row moves, or the centres' squared shifts sum to `tol` times the mean variance."""
    found = descend(data, centres, max_iter, tol)
    while len(found.falls) < max_iter and _lost_precision(found):
        found = _continued(found, descend(data, found.centres, max_iter - len(found.falls), tol))
    return found


def descend(data: Dataset, centres: Array, max_iter: int, tol: float) -> Solution:
    """`lloyd`, without the check for rounding in the running totals.

    No cluster is left empty, so there are fewer centres at the end if there are fewer distinct rows.
    """
    tolerance = tol * data.error / data.weight / centres.shape[1]
    found = _run(data, centres, max_iter, tolerance)
    while 0 in found.totals[:, COUNT].tolist():
        found = _continued(found, _run(data, _refilled(found), max_iter - len(found.falls), tolerance))
    return found


def _continued(first: Solution, second: Solution) -> Solution:
    """Join two consecutive runs. What was gained between them counts with the last iteration of the first."""
    falls = first.falls.copy()
    falls[-1:] += max(first.inertia - second.history[0], 0)
    return second._replace(falls=np.concatenate([falls, second.falls]))


def _run(data: Dataset, start: Array, max_iter: int, tolerance: float) -> Solution:
    centres, falls = centre_state(start, data.scaler), np.zeros(min(max_iter, _MOST_ITERATIONS) + 1)
    groups = grouped(centres.exact) if max_iter else None
    assigned: Blocks[Assigned]
    if data.single_block and not groups:  # the same steps without Python between them
        only = _step(data.single_block, centres, None, (falls, tolerance))
        assigned, running, totals = LocalBlocks([only], _CALLER), only.changes, only.totals()
    else:
        assigned = data.blocks.map(_step, centres, groups)
        running = assigned.reduce(_changes).copy()
        while update_centres(centres := _movable_copy(centres), running, falls, tolerance):
            progress.report(running[-1, ITERATION] / len(falls))
            assigned = assigned.map(_step, centres, groups)
            running += assigned.reduce(_changes)
        totals = assigned.reduce(Assigned.totals)
    falls = falls[1 : int(running[-1, ITERATION]) + 1]
    return Solution(centres.exact, sum(totals[:, ERROR].tolist()), totals, running[:-1], falls, assigned)


def _movable_copy(centres: CentreState) -> CentreState:
    """A copy to update in place, since a block that Dask computes again needs the centres as they were."""
    return centres._replace(exact=centres.exact.copy(), drift=centres.drift.copy())


def _step(before: Block | Assigned, centres: CentreState, groups: Groups | None, run: Any = ONE_STEP) -> Assigned:
    """One assignment step on one block: Yinyang's with `groups`, and otherwise Hamerly's."""
    state: Any
    if isinstance(before, Block):
        block = before
        state = yinyang_state(block.points, centres, groups) if groups else hamerly_state(block.points, centres)
    else:
        block = before.block
        try:
            state = before.cache.pop()
        except IndexError:
            state = _step(block, before.centres, groups).cache.pop()
    changes = zero_totals(len(centres.exact) + 1, len(centres.origin))
    if groups:
        reassign_by_groups(block.points, centres, groups, state, changes)
    else:
        reassign(block.points, centres, state, changes, *run)
    return Assigned(block, centres, changes, _StateCache([state]))


def _changes(assigned: Assigned) -> Floats:
    return assigned.changes


def _labels(assigned: Assigned) -> list[Array]:
    return [assigned.labels]


def _lost_precision(found: Solution) -> bool:
    """Whether a huge value or weight, passing through a cluster, has spoilt its running sums."""
    weights = found.totals[:, WEIGHT]
    slips = (found.running_totals - found.totals) / weights[:, None]
    slipped = np.einsum("i,ij,ij->", weights, slips[:, :ERROR], slips[:, :ERROR]) > 1e-14 * found.inertia
    return bool(slipped or np.abs(slips[:, WEIGHT]).max() > 1e-7)


def _refilled(found: Solution) -> Floats:
    """Move empty clusters' centres onto the rows of greatest error, or drop them where no row has any."""
    errors, rows = found.assigned.reduce(_worst_rows, merge=_worse)
    empty = found.sizes == 0
    if not errors.any():
        return found.centres[~empty]
    donors = np.argsort(-errors, kind="stable")[: min(np.count_nonzero(errors), empty.sum())]
    refilled = found.centres.copy()
    refilled[np.flatnonzero(empty)[: len(donors)]] = rows[donors]
    return refilled


def _worst_rows(assigned: Assigned) -> tuple[Floats, Floats]:
    """Each cluster's largest weighted error, (n_clusters,), and the row that has it, (n_clusters, n_axes)."""
    points, labels, centres = assigned.block.points, assigned.labels, assigned.centres.exact
    errors = assigned.squares() * points.weight
    worst, rows = np.zeros(len(centres)), np.zeros_like(centres)
    np.maximum.at(worst, labels, errors)
    indices = np.flatnonzero(errors == worst[labels])
    clusters, firsts = np.unique(labels[indices], return_index=True)
    rows[clusters] = points.matrix[indices[firsts]]
    return worst, rows


def _worse(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return np.maximum(first[0], second[0]), np.where((second[0] > first[0])[:, None], second[1], first[1])
