"""Each row's nearest centre, and the working arrays of Hamerly's and the Yinyang algorithm."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.cluster.points import Block, Scaler32, search_cycles, totals_of
from cartwheel.kernels.cluster.exact import Points
from cartwheel.kernels.cluster.hamerly import HamerlyState, reassign
from cartwheel.kernels.cluster.means import CentreState
from cartwheel.kernels.cluster.screen import BATCH, N_OUTPUTS, QUAD, QUEUE_PADDING, empty_centres32, screen_workspace
from cartwheel.kernels.cluster.sweeps import MAX_CHUNK_ROWS
from cartwheel.kernels.cluster.yinyang import Groups, YinyangState
from cartwheel.kernels.lanes import LANES

ONE_STEP = np.empty(0), 0.0  # the `falls` and `tolerance` with which `reassign` makes one pass
_NO_TOTALS = np.empty((0, 0))
_GROUP_CYCLES = 36  # a cheaper search does not repay the upkeep of a group's bound
_GROUP_CELLS = 2048  # centres x columns that repay listing a row for them
_CHUNK_CELLS = 1 << 17  # a chunk of rows stays in cache until it is finished


def centre_state(centres: Array, scaler: Scaler32) -> CentreState:
    """A float64 copy of `centres`, (n_clusters, n_axes), with no drift yet."""
    return CentreState(np.array(centres, np.float64, order="C"), *scaler, np.zeros(len(centres) + 1, np.float32))


def grouped(centres: Floats) -> Groups | None:
    """Yinyang's groups of nearby centres, or None where there are so few centres that Hamerly's is faster."""
    n_clusters, width = centres.shape
    groups = int(search_cycles(n_clusters, width) / _GROUP_CYCLES)
    least = QUAD * min(max(_GROUP_CELLS // (QUAD * width), 1), 8)
    if groups <= 2 or n_clusters <= max(least, 16):
        return None
    groups = min(groups, max(16, min(width // 2, 64)))
    size = max(-(-n_clusters // (groups * QUAD)) * QUAD, least)
    members, group_of = (
        _near_together(centres, np.arange(n_clusters, dtype=np.uint32), size),
        np.zeros(n_clusters + 1, np.uint32),
    )
    group_of[members] = np.arange(n_clusters) // size
    return Groups(size, members, group_of)


def _near_together(centres: Floats, members: Array, size: int) -> Array:
    """Order `members` by recursive bisection along their first principal axis, down to runs of `size`."""
    if len(members) <= size:
        return members
    offsets = centres[members] - centres[members].mean(axis=0)
    offsets /= np.abs(offsets).max() or 1
    along = offsets[:, 0] + 1e-3
    for _ in range(4):
        along = np.einsum("ij,j->i", offsets, np.einsum("i,ij->j", along, offsets))
    ordered, half = members[np.argsort(along, kind="stable")], -(-len(members) // size) // 2 * size
    return np.concatenate([_near_together(centres, part, size) for part in (ordered[:half], ordered[half:])])


def _unassigned(points: Points, n_clusters: int) -> tuple[Array, int]:
    """Labels that all mean "no centre yet", padded to whole vectors, and the length that a queue of rows needs."""
    rows, width = points.matrix.shape
    labels = np.empty(-(-rows // LANES) * LANES, np.uint32)
    labels.fill(n_clusters)
    return labels, min(MAX_CHUNK_ROWS, max(16, _CHUNK_CELLS // (width * BATCH)) * BATCH) + QUEUE_PADDING


def hamerly_state(points: Points, centres: CentreState) -> HamerlyState:
    n_clusters, width = centres.exact.shape
    labels, length = _unassigned(points, n_clusters)
    margins, losses = np.zeros(len(labels), np.float32), np.empty(n_clusters + 1, np.float32)
    queues, found = np.empty((2, length), np.uint32), np.empty((N_OUTPUTS, length), np.float32)
    return HamerlyState(
        labels, margins, losses, empty_centres32(n_clusters, width), screen_workspace(width), queues, found
    )


def yinyang_state(points: Points, centres: CentreState, groups: Groups) -> YinyangState:
    n_clusters, width = centres.exact.shape
    (labels, length), n_groups = _unassigned(points, n_clusters), -(-n_clusters // groups.size)
    upper, lower, drift = (np.zeros(shape, np.float32) for shape in (len(labels), (n_groups, len(labels)), n_groups))
    queues, found = np.empty((2, length), np.uint32), np.empty((N_OUTPUTS * n_groups + 1, length), np.float32)
    return YinyangState(
        labels, upper, lower, drift, empty_centres32(n_clusters, width), screen_workspace(width), queues, found
    )


def nearest_centres(points: Points, centres: CentreState) -> tuple[Array, Array]:
    """(n_rows,) labels, and (n_rows,) margins as `HamerlyState` defines them."""
    reassign(points, centres, state := hamerly_state(points, centres), _NO_TOTALS, *ONE_STEP)
    return state.labels[: len(points.matrix)], state.margins[: len(points.matrix)]


class NearestCentres(NamedTuple):
    """A block with each row's label and squared distance, and the clusters' totals."""

    block: Block
    labels: Array
    squares: Floats
    totals: Floats

    @classmethod
    def of(cls, block: Block, centres: CentreState) -> "NearestCentres":
        labels, squares = nearest_centres(block.points, centres)[0], np.empty(len(block.points.matrix))
        return cls(block, labels, squares, totals_of(block.points, centres.exact, labels, squares))
