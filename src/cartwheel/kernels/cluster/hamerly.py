"""Rows go to their nearest centres, where centres are few.

Each row keeps a lead: a lower bound on how much farther any other centre is than its own. It shrinks
as the centres move, and the row is searched again once it is gone.
"""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.cluster.exact import Points, move, squared_distance
from cartwheel.kernels.cluster.means import FALL, MOVED, CentreState, update_centres
from cartwheel.kernels.cluster.screen import FAR, QUEUE_PADDING, screen, write_float32_centre
from cartwheel.kernels.cluster.sweeps import DOWN, TINY, UP, fetch_next, list_rows
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.lanes import LANES, SINGLE, Lanes, Value, emitted


class HamerlyState(NamedTuple):
    """What is known of each row of a block, and the space in which it is renewed."""

    labels: Array
    margins: Array  # NaN for a row that is not finite
    losses: Array  # of lead in this iteration, by label
    centres32: Array
    space: Array
    queues: Array
    found: Array


@emitted
def _list_doubted(lanes: Lanes, labels: Value, margins: Value, losses: Value, queue: Value) -> Value:
    """Shrink the leads, and list the rows that have none left."""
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
    """Renew screened rows' leads, and list the places of those that have a new centre or are still in doubt."""
    builder = lanes.builder

    def picks(index: Value) -> Value:
        slots, _, high, second = (lanes.load(lanes.line(found, line), index) for line in range(4))
        lead = builder.fmul(builder.fsub(second, high), lanes.constant(SINGLE, DOWN))
        numbers = [lanes.item(rows.data, lanes.plus(index, lane)) for lane in range(LANES)]
        old = lanes.gather([lanes.item(labels.data, row) for row in numbers])
        for lane, row in enumerate(numbers):
            builder.store(builder.extract_element(lead, lanes.whole(lane)), lanes.at(margins.data, row))
        changed = builder.icmp_unsigned("!=", builder.fptosi(slots, old.type), old)
        return builder.or_(changed, builder.fcmp_unordered("<=", lead, lanes.constant(SINGLE, 0)))

    return list_rows(lanes, rows.nitems, queue, picks)


@kernel
def reassign(
    points: Points, centres: CentreState, known: HamerlyState, totals: Floats, falls: Floats, tolerance: float
) -> None:
    """Give rows their nearest centres, and add the changes to `totals`, unless that is empty.

    Given `falls`, these are all the rows, and the iterations go on here for as long as `update_centres` says.
    """
    (matrix, weight), (exact, origin, scale, drift) = points, centres
    labels, margins, losses, centres32, space, queues, found = known
    doubted, unsettled, count, chunk_rows = queues[0], queues[1], len(exact), queues.shape[1] - QUEUE_PADDING
    while True:
        most = next_most = 0.0
        for centre in range(count):
            write_float32_centre(exact, centre, origin, scale, centres32, centre)
            if drift[centre] > next_most:
                most, next_most = (drift[centre], most) if drift[centre] > most else (most, drift[centre])
        for centre in range(count + 1):
            losses[centre] = (drift[centre] + (next_most if drift[centre] == most else most)) * UP
        fall, moved = 0.0, 0
        for first in range(0, len(matrix), chunk_rows):
            rows = matrix[first : first + chunk_rows]
            own, lead = labels[first : first + len(rows)], margins[first:]
            queue = doubted[: _list_doubted(own, lead, losses, doubted)]
            screen(rows, queue, origin, scale, centres32, 0, count, count, space, found)
            for index in unsettled[: _list_unsettled(queue, found, own, lead, unsettled)]:
                row, new = queue[index], np.int64(found[0, index])
                if not lead[row] > 0:
                    least = second = np.inf
                    for centre in range(count):
                        square = squared_distance(rows, row, exact, centre)
                        if square < least:
                            new, least, second = centre, square, least
                        elif square < second:
                            second = square
                    ahead = (np.sqrt(second) * DOWN - np.sqrt(least) * UP) * scale - TINY
                    lead[row] = FAR if ahead > FAR else ahead
                if new != own[row] and len(totals):
                    fall, moved = fall + move(matrix, weight, first + row, exact, own[row], new, totals), moved + 1
                own[row] = new
        if len(totals):
            totals[count, FALL], totals[count, MOVED] = fall, moved
        if not (len(falls) and update_centres(centres, totals, falls, tolerance)):
            return
