"""Rows go to their nearest centres, where centres are many.

Each row keeps an upper bound on the distance to its centre and, for each group of centres, a lower
bound on the distance to the others. Only groups whose bound has been overtaken are searched.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.cluster.exact import Points, move, square_between
from cartwheel.kernels.cluster.means import FALL, MOVED, Centres
from cartwheel.kernels.cluster.screen import FAR, FINDINGS, QUEUE_PADDING, coarsen, fetch, screen
from cartwheel.kernels.cluster.sweeps import DOWN, TINY, UP, fetch_next, list_rows
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.lanes import LANES, SINGLE, Lanes, Value, emitted

_GATHER = 1.5  # gathering a row costs as much as measuring it against this many centres, for each byte of a value
_TIGHTENING = 1.05  # true distances seldom cut the search by more than this factor where it is that large


class Groups(NamedTuple):
    """A group is a run of slots."""

    size: int
    members: Array  # the centre in each slot
    group_of: Array  # by centre; a last entry serves rows that have no centre yet


class Bounds(NamedTuple):
    """What is known of each row of a block, and the space in which it is renewed."""

    labels: Array
    upper: Array
    lower: Array  # a line a group
    group_drift: Array
    coarse: Array
    space: Array
    queues: Array  # the last line has the nearest centre found so far
    found: Array  # and here, a lower bound on the distance to it


def _least_lower(lanes: Lanes, lower: Value, column: Value, visit: Callable[[Value, Value], Value]) -> Value:
    """The least over the groups of `visit(group, pointer)`, where the pointer is to eight rows' bounds."""

    def nearer(group: Value, least: Value) -> list[Value]:
        return [lanes.least(least, visit(group, lanes.at(lanes.line(lower, group), column)))]

    return lanes.fold(0, lanes.size(lower, 0), [lanes.constant(SINGLE, np.inf)], nearer)[0]


@emitted
def _list_doubted(
    lanes: Lanes, labels: Value, upper: Value, lower: Value, first: Value, drift: Value, moves: Value, queues: Value
) -> Value:
    """Widen the bounds by as much as centres and groups have moved, and list the rows that are then in doubt."""
    builder = lanes.builder

    def lowered(group: Value, bounds: Value) -> Value:
        fetch_next(lanes, bounds, 0)
        less = builder.fsub(lanes.load(bounds, 0), lanes.spread(lanes.item(moves.data, group)))
        lanes.store(less := builder.fmul(less, lanes.constant(SINGLE, DOWN)), bounds, 0)
        return less

    def picks(place: Value) -> Value:
        lanes.store(lanes.load(labels.data, place), lanes.line(queues, 1), place)
        more = builder.fadd(lanes.load(upper.data, place), lanes.look_up(drift, labels, place))
        lanes.store(more := builder.fmul(more, lanes.constant(SINGLE, UP)), upper.data, place)
        return builder.fcmp_ordered("<=", _least_lower(lanes, lower, lanes.plus(first, place), lowered), more)

    return list_rows(lanes, labels.nitems, queues, picks)


@emitted
def _count_threats(lanes: Lanes, upper: Value, lower: Value, first: Value) -> Value:
    """Roughly how many pairs of a row and a group there are to search, from the first row in eight."""

    def add(place: Value, total: Value) -> list[Value]:
        def add_group(group: Value, total: Value) -> list[Value]:
            bound = lanes.item(lanes.line(lower, group), lanes.plus(first, place))
            is_threat = lanes.builder.fcmp_ordered("<=", bound, lanes.item(upper.data, place))
            return [lanes.plus(total, lanes.times(is_threat, LANES))]

        return lanes.fold(0, lanes.size(lower, 0), [total], add_group)

    return lanes.fold(0, upper.nitems, [lanes.whole(0)], add, LANES)[0]


@emitted
def _list_threatened(lanes: Lanes, upper: Value, line: Value, queue: Value) -> Value:
    """The rows for which the group with this line of bounds may hold as near a centre as their own."""

    def picks(place: Value) -> Value:
        return lanes.builder.fcmp_ordered("<=", lanes.load(line.data, place), lanes.load(upper.data, place))

    return list_rows(lanes, upper.nitems, queue, picks)


@emitted
def _list_unsettled(lanes: Lanes, labels: Value, upper: Value, lower: Value, first: Value, queues: Value) -> Value:
    """The rows that have a new centre or are still in doubt."""
    builder = lanes.builder

    def picks(place: Value) -> Value:
        least = _least_lower(lanes, lower, lanes.plus(first, place), lambda _, bounds: lanes.load(bounds, 0))
        changed = builder.icmp_unsigned("!=", lanes.load(labels.data, place), lanes.load(lanes.line(queues, 1), place))
        return builder.or_(changed, builder.fcmp_ordered("<=", least, lanes.load(upper.data, place)))

    return list_rows(lanes, labels.nitems, queues, picks)


@step
def _merge(rows: Array, found: Array, group: int, groups: Groups, known: Bounds, first: int) -> None:
    """Renew bounds from the screen of a group."""
    upper, line, nearest, low = known.upper[first:], known.lower[group][first:], known.queues[1], known.found[-1]
    for place in range(len(rows)):
        row, least = rows[place], found[1, place]
        home = groups.group_of[nearest[row]]
        if home == group or least < low[row]:
            if low[row] < known.lower[home, first + row]:
                known.lower[home, first + row] = low[row]
            nearest[row], low[row] = groups.members[np.int64(found[0, place])], least
            upper[row], line[row] = found[2, place], found[3, place]
        else:
            line[row] = least


@step
def _decide(matrix: Array, row: int, centres: Centres, groups: Groups, best: int, upper: Array, lower: Array) -> int:
    """The nearest centre by exact distances, and the first of them in a tie."""
    least = -1.0
    for group in range(len(lower)):
        if lower[group, row] > upper[row]:
            continue
        if least < 0:
            least = square_between(matrix, row, centres.exact, best)
        lower[group, row] = FAR
        for centre in groups.members[group * groups.size :][: groups.size]:
            if centre != best:
                loser, square = centre, square_between(matrix, row, centres.exact, centre)
                if square < least or (square == least and centre < best):
                    best, least, loser, square = centre, square, best, least
                distance = np.sqrt(square) * centres.scale * DOWN
                if distance < lower[groups.group_of[loser], row]:
                    lower[groups.group_of[loser], row] = distance
        upper[row] = np.sqrt(least) * centres.scale * UP + TINY
    return best


@kernel
def reassign_by_groups(points: Points, centres: Centres, groups: Groups, known: Bounds, totals: Floats) -> None:
    """Give rows their nearest centres, and add the changes to `totals`."""
    (matrix, weight), (exact, origin, scale, drift), size = points, centres, groups.size
    labels, uppers, lower, group_drift, coarse, space, queues, found = known
    queue, nearest, low, stretch = queues[0], queues[1], found[-1], queues.shape[1] - QUEUE_PADDING
    for slot in range(len(exact)):
        centre = groups.members[slot]
        coarsen(exact, centre, origin, scale, coarse, slot)
        if slot % size == 0 or drift[centre] > group_drift[slot // size]:
            group_drift[slot // size] = drift[centre]
    fall, moved, gather = 0.0, 0, _GATHER * matrix.itemsize
    for first in range(0, len(matrix), stretch):
        rows = matrix[first : first + stretch]
        own, upper = labels[first : first + len(rows)], uppers[first : first + len(rows)]
        count = _list_doubted(own, upper, lower, first, drift, group_drift, queues)
        if not count:
            continue
        # Where most groups threaten most of these rows, it is quicker to gather them once for all.
        whole_search = count * (len(exact) + gather)
        together = _count_threats(upper, lower, first) * (size + gather) > whole_search * _TIGHTENING
        for place in range(count):
            row, distance = queue[place], np.inf
            if not together and own[row] < len(exact):  # the true distance to its centre may spare a row whole groups
                fetch(rows, queue[place + LANES])
                distance = np.sqrt(square_between(rows, row, exact, own[row])) * scale
            upper[row], low[row] = distance * UP + TINY, distance * DOWN if distance < FAR else FAR
        together = together or _count_threats(upper, lower, first) * (size + gather) > whole_search
        for group in range(len(lower)):
            if not together:
                count = _list_threatened(upper, lower[group][first:], queue)
            if not (together and group):
                stop = len(exact) if together or group + 1 == len(lower) else (group + 1) * size
                screen(rows, queue[:count], origin, scale, coarse, group * size, stop, size, space, found)
            _merge(queue[:count], found[together * group * FINDINGS :], group, groups, known, first)
        for row in queue[: _list_unsettled(own, upper, lower, first, queues)]:
            new = _decide(matrix, first + row, centres, groups, nearest[row], uppers, lower)
            if new != own[row]:
                fall, moved = fall + move(matrix, weight, first + row, exact, own[row], new, totals), moved + 1
                own[row] = new
    totals[-1, FALL], totals[-1, MOVED] = fall, moved
