"""The assignment step of Yinyang k-means (Ding and others), for many centres.

Each row keeps an upper bound on the distance to its centre and, for each group of centres, a lower bound on the
distance to the others. Only groups whose lower bound has fallen to the upper one are searched.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.cluster.exact import Points, move, squared_distance
from cartwheel.kernels.cluster.means import FALL, MOVED, CentreState
from cartwheel.kernels.cluster.screen import FAR, N_OUTPUTS, QUEUE_PADDING, fetch, screen, write_centre32
from cartwheel.kernels.cluster.sweeps import DOWN, TINY, UP, fetch_next, list_rows
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.lanes import LANES, SINGLE, Lanes, Value, emitted

_GATHER = 1.5  # gathering a row costs as much as measuring it against this many centres, for each byte of a value
_TIGHTENING = 1.05  # true distances seldom cut the search by more than this factor where it is that large


class Groups(NamedTuple):
    """Groups of nearby centres. Each is a run of `size` slots, which are the rows of `centres32`."""

    size: int
    members: Array  # (n_clusters,) the centre in each slot
    group_of: Array  # (n_clusters + 1,). The last entry serves rows that have no centre yet


class YinyangState(NamedTuple):
    """A block's labels and bounds, and the workspace in which they are updated. See also `HamerlyState`."""

    labels: Array  # (n_rows,), padded to whole vectors
    upper: Array  # likewise
    lower: Array  # (n_groups, padded n_rows)
    group_drift: Array  # (n_groups,) the farthest that any of a group's centres last moved
    centres32: Array
    workspace: Array
    queues: Array  # (2, queue length): row indices, and each row's nearest centre so far
    found: Array  # the outputs of `screen` for each group, then a lower bound on the distance to that centre


def _least_lower(lanes: Lanes, lower: Value, column: Value, visit: Callable[[Value, Value], Value]) -> Value:
    """The least over the groups of `visit(group, pointer)`, where the pointer is to eight rows' bounds."""

    def nearer(group: Value, least: Value) -> list[Value]:
        return [lanes.least(least, visit(group, lanes.at(lanes.row(lower, group), column)))]

    return lanes.fold(0, lanes.size(lower, 0), [lanes.constant(SINGLE, np.inf)], nearer)[0]


@emitted
def _list_stale(
    lanes: Lanes, labels: Value, upper: Value, lower: Value, first: Value, drift: Value, moves: Value, queues: Value
) -> Value:
    """Widen the bounds by as much as centres and groups have moved, and queue the rows whose bounds now overlap."""
    builder = lanes.builder

    def lowered(group: Value, bounds: Value) -> Value:
        fetch_next(lanes, bounds, 0)
        less = builder.fsub(lanes.load(bounds, 0), lanes.spread(lanes.item(moves.data, group)))
        lanes.store(less := builder.fmul(less, lanes.constant(SINGLE, DOWN)), bounds, 0)
        return less

    def picks(index: Value) -> Value:
        lanes.store(lanes.load(labels.data, index), lanes.row(queues, 1), index)
        more = builder.fadd(lanes.load(upper.data, index), lanes.look_up(drift, labels, index))
        lanes.store(more := builder.fmul(more, lanes.constant(SINGLE, UP)), upper.data, index)
        return builder.fcmp_ordered("<=", _least_lower(lanes, lower, lanes.plus(first, index), lowered), more)

    return list_rows(lanes, labels.nitems, queues, picks)


@step
def _count_searches(upper: Array, lower: Array, first: int) -> int:
    """Estimate how many pairs of a row and a group must be searched, from one row in eight."""
    total = 0
    for group in range(len(lower)):
        bounds = lower[group][first:]
        for row in range(0, len(upper), LANES):
            total += bounds[row] <= upper[row]
    return total * LANES


@emitted
def _list_candidates(lanes: Lanes, upper: Value, line: Value, queue: Value) -> Value:
    """Queue the rows whose lower bound for one group, in `line`, is at most their upper bound."""

    def picks(index: Value) -> Value:
        return lanes.builder.fcmp_ordered("<=", lanes.load(line.data, index), lanes.load(upper.data, index))

    return list_rows(lanes, upper.nitems, queue, picks)


@emitted
def _list_unsettled(lanes: Lanes, labels: Value, upper: Value, lower: Value, first: Value, queues: Value) -> Value:
    """Queue the rows that have a new centre, or whose bounds still overlap."""
    builder = lanes.builder

    def picks(index: Value) -> Value:
        least = _least_lower(lanes, lower, lanes.plus(first, index), lambda _, bounds: lanes.load(bounds, 0))
        changed = builder.icmp_unsigned("!=", lanes.load(labels.data, index), lanes.load(lanes.row(queues, 1), index))
        return builder.or_(changed, builder.fcmp_ordered("<=", least, lanes.load(upper.data, index)))

    return list_rows(lanes, labels.nitems, queues, picks)


@step
def _merge(rows: Array, found: Array, group: int, groups: Groups, state: YinyangState, first: int) -> None:
    """Update the bounds of `rows` from what `screen` found in one group."""
    upper, line, nearest, low = state.upper[first:], state.lower[group][first:], state.queues[1], state.found[-1]
    for index in range(len(rows)):
        row, least = rows[index], found[1, index]
        home = groups.group_of[nearest[row]]
        if home == group or least < low[row]:
            if low[row] < state.lower[home, first + row]:
                state.lower[home, first + row] = low[row]
            nearest[row], low[row] = groups.members[np.int64(found[0, index])], least
            upper[row], line[row] = found[2, index], found[3, index]
        else:
            line[row] = least


@step
def _nearest_exactly(
    matrix: Array, row: int, centres: CentreState, groups: Groups, best: int, upper: Array, lower: Array
) -> int:
    """The nearest centre by exact distances, and the first of them in a tie."""
    least = -1.0
    for group in range(len(lower)):
        if lower[group, row] > upper[row]:
            continue
        if least < 0:
            least = squared_distance(matrix, row, centres.exact, best)
        lower[group, row] = FAR
        for centre in groups.members[group * groups.size :][: groups.size]:
            if centre != best:
                loser, square = centre, squared_distance(matrix, row, centres.exact, centre)
                if square < least or (square == least and centre < best):
                    best, least, loser, square = centre, square, best, least
                distance = np.sqrt(square) * centres.scale * DOWN
                if distance < lower[groups.group_of[loser], row]:
                    lower[groups.group_of[loser], row] = distance
        upper[row] = np.sqrt(least) * centres.scale * UP + TINY
    return best


@kernel
def reassign_by_groups(
    points: Points, centres: CentreState, groups: Groups, state: YinyangState, totals: Floats
) -> None:
    """Give rows their nearest centres, and add the changes to `totals`."""
    (matrix, weight), (exact, origin, scale, drift), size = points, centres, groups.size
    labels, uppers, lower, group_drift, centres32, workspace, queues, found = state
    queue, nearest, low, chunk_rows = queues[0], queues[1], found[-1], queues.shape[1] - QUEUE_PADDING
    for slot in range(len(exact)):
        centre = groups.members[slot]
        write_centre32(exact, centre, origin, scale, centres32, slot)
        if slot % size == 0 or drift[centre] > group_drift[slot // size]:
            group_drift[slot // size] = drift[centre]
    fall, moved, gather = 0.0, 0, _GATHER * matrix.itemsize
    for first in range(0, len(matrix), chunk_rows):
        rows = matrix[first : first + chunk_rows]
        own, upper = labels[first : first + len(rows)], uppers[first : first + len(rows)]
        count = _list_stale(own, upper, lower, first, drift, group_drift, queues)
        if not count:
            continue
        # Where most of these rows must search most groups, it is quicker to gather them once for all.
        whole_search = count * (len(exact) + gather)
        together = _count_searches(upper, lower, first) * (size + gather) > whole_search * _TIGHTENING
        for index in range(count):
            row, distance = queue[index], np.inf
            if not together and own[row] < len(exact):  # the true distance to its centre may spare a row whole groups
                fetch(rows, queue[index + LANES])
                distance = np.sqrt(squared_distance(rows, row, exact, own[row])) * scale
            upper[row], low[row] = distance * UP + TINY, distance * DOWN if distance < FAR else FAR
        together = together or _count_searches(upper, lower, first) * (size + gather) > whole_search
        for group in range(len(lower)):
            if not together:
                count = _list_candidates(upper, lower[group][first:], queue)
            if not (together and group):
                stop = len(exact) if together or group + 1 == len(lower) else (group + 1) * size
                screen(rows, queue[:count], origin, scale, centres32, group * size, stop, size, workspace, found)
            _merge(queue[:count], found[together * group * N_OUTPUTS :], group, groups, state, first)
        for row in queue[: _list_unsettled(own, upper, lower, first, queues)]:
            new = _nearest_exactly(matrix, first + row, centres, groups, nearest[row], uppers, lower)
            if new != own[row]:
                fall, moved = fall + move(matrix, weight, first + row, exact, own[row], new, totals), moved + 1
                own[row] = new
    totals[-1, FALL], totals[-1, MOVED] = fall, moved
