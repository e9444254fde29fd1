"""The assignment step of Hamerly's algorithm, for few centres.

Each row keeps a margin: a lower bound on how much farther any other centre is than its own. It shrinks as the centres
move, and the row is searched again once it reaches 0.
"""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.cluster.exact import Points, move, squared_distance
from cartwheel.kernels.cluster.means import FALL, MOVED, CentreState, update_centres
from cartwheel.kernels.cluster.screen import FAR, QUEUE_PADDING, screen, write_centre32
from cartwheel.kernels.cluster.sweeps import DOWN, TINY, UP, fetch_next, list_rows
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.lanes import LANES, SINGLE, Lanes, Value, emitted


class HamerlyState(NamedTuple):
    """A block's labels and margins, and the workspace in which they are updated."""

    labels: Array  # (n_rows,), padded to whole vectors
    margins: Array  # likewise, in normalized units. NaN for a row that is not finite
    losses: Array  # (n_clusters + 1,) what this iteration takes from a margin, by label
    centres32: Array  # from `empty_centres32`
    workspace: Array  # from `screen_workspace`
    queues: Array  # (2, queue length) row indices
    found: Array  # (N_OUTPUTS, queue length), which `screen` fills


@emitted
def _list_stale(lanes: Lanes, labels: Value, margins: Value, losses: Value, queue: Value) -> Value:
    """Shrink the margins by `losses`, queue the rows that have none left, and return how many."""
    builder = lanes.builder

    def picks(index: Value) -> Value:
        for array in (labels, margins):
            fetch_next(lanes, array.data, index)
        left = builder.fsub(lanes.load(margins.data, index), lanes.look_up(losses, labels, index))
        lanes.store(builder.fmul(left, lanes.constant(SINGLE, DOWN)), margins.data, index)
        return builder.fcmp_unordered("<=", left, lanes.constant(SINGLE, 0))

    return list_rows(lanes, labels.nitems, queue, picks)


@emitted
def _list_unsettled(lanes: Lanes, rows: Value, found: Value, labels: Value, margins: Value, queue: Value) -> Value:
    """Update the margins of screened `rows`, and queue the indices of those with a new centre or still no margin."""
    builder = lanes.builder

    def picks(index: Value) -> Value:
        slots, _, high, second = (lanes.load(lanes.row(found, line), index) for line in range(4))
        margin = builder.fmul(builder.fsub(second, high), lanes.constant(SINGLE, DOWN))
        numbers = [lanes.item(rows.data, lanes.plus(index, lane)) for lane in range(LANES)]
        old = lanes.gather([lanes.item(labels.data, row) for row in numbers])
        for lane, row in enumerate(numbers):
            builder.store(builder.extract_element(margin, lanes.whole(lane)), lanes.at(margins.data, row))
        changed = builder.icmp_unsigned("!=", builder.fptosi(slots, old.type), old)
        return builder.or_(changed, builder.fcmp_unordered("<=", margin, lanes.constant(SINGLE, 0)))

    return list_rows(lanes, rows.nitems, queue, picks)


@kernel
def reassign(
    points: Points, centres: CentreState, state: HamerlyState, totals: Floats, falls: Floats, tolerance: float
) -> None:
    """Give rows their nearest centres, and add the changes to `totals`, unless that is empty.

    If `falls` is not empty, these are all the rows, and Lloyd's iterations go on until `update_centres` ends them.
    """
    (matrix, weight), (exact, origin, scale, drift) = points, centres
    labels, margins, losses, centres32, workspace, queues, found = state
    stale, unsettled, n_clusters, chunk_rows = queues[0], queues[1], len(exact), queues.shape[1] - QUEUE_PADDING
    while True:
        most = next_most = 0.0
        for centre in range(n_clusters):
            write_centre32(exact, centre, origin, scale, centres32, centre)
            if drift[centre] > next_most:
                most, next_most = (drift[centre], most) if drift[centre] > most else (most, drift[centre])
        for centre in range(n_clusters + 1):
            losses[centre] = (drift[centre] + (next_most if drift[centre] == most else most)) * UP
        fall, moved = 0.0, 0
        for first in range(0, len(matrix), chunk_rows):
            rows = matrix[first : first + chunk_rows]
            own, margin = labels[first : first + len(rows)], margins[first:]
            queue = stale[: _list_stale(own, margin, losses, stale)]
            screen(rows, queue, origin, scale, centres32, 0, n_clusters, n_clusters, workspace, found)
            for index in unsettled[: _list_unsettled(queue, found, own, margin, unsettled)]:
                row, new = queue[index], np.int64(found[0, index])
                if not margin[row] > 0:
                    least = second = np.inf
                    for centre in range(n_clusters):
                        square = squared_distance(rows, row, exact, centre)
                        if square < least:
                            new, least, second = centre, square, least
                        elif square < second:
                            second = square
                    ahead = (np.sqrt(second) * DOWN - np.sqrt(least) * UP) * scale - TINY
                    margin[row] = FAR if ahead > FAR else ahead
                if new != own[row] and len(totals):
                    fall, moved = fall + move(matrix, weight, first + row, exact, own[row], new, totals), moved + 1
                own[row] = new
        if len(totals):
            totals[n_clusters, FALL], totals[n_clusters, MOVED] = fall, moved
        if not (len(falls) and update_centres(centres, totals, falls, tolerance)):
            return
