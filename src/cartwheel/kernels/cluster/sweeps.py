"""Passes over a tile's bounds, eight rows at a time, most of which list the rows that need a closer look.

Arrays by row are padded to a multiple of eight. `lower` has a line a group of centres, and covers the
whole block; the tile starts at its column `first`.
"""

from collections.abc import Callable

import numpy as np

from cartwheel.kernels.lanes import BYTE, INT32, LANES, SINGLE, Lanes, Value, emitted

MOST_TILE_ROWS = 1024
UP, DOWN = np.float32(1 + 2.0**-22), np.float32(1 - 2.0**-22)  # bounds round outward


def _list_rows(lanes: Lanes, count: Value, queue: Value, picks: Callable[[Value], Value]) -> Value:
    """Queue the rows whose lane is true in `picks(place)`, and return how many there are."""
    builder, marks = lanes.builder, lanes.bytes(MOST_TILE_ROWS // LANES)
    # Marking comes first, since some processors hold back every load until the place of an earlier store is known.
    with lanes.loop(0, count, LANES) as place:
        builder.store(builder.bitcast(picks(place), BYTE), lanes.at(marks, lanes.eighth(place)))

    def append(place: Value, length: Value) -> list[Value]:
        mark = lanes.item(marks, lanes.eighth(place))
        picked, number = lanes.set_lanes(mark)
        lanes.store(builder.add(picked, lanes.spread(builder.trunc(place, INT32))), queue.data, length)
        return [lanes.plus(length, number)]

    last = lanes.at(marks, lanes.eighth(lanes.plus(count, -1)))
    padding = builder.trunc(builder.and_(builder.neg(count), lanes.whole(LANES - 1)), BYTE)
    builder.store(builder.and_(builder.load(last), builder.lshr(BYTE(-1), padding)), last)
    (length,) = lanes.fold(0, count, [lanes.whole(0)], append, LANES)
    lanes.store(lanes.constant(INT32, 0), queue.data, length)  # the last eight are screened whole, so must be rows
    return length


def _in_line(lanes: Lanes, lower: Value, group: Value, column: Value) -> Value:
    return lanes.plus(lanes.times(group, lanes.size(lower, 1)), column)


@emitted
def loosen(
    lanes: Lanes, labels: Value, upper: Value, lower: Value, first: Value, drift: Value, group_drift: Value
) -> None:
    """Widen the bounds by as much as the centres have moved."""
    builder, count = lanes.builder, lanes.size(labels, 0)
    with lanes.loop(0, count, LANES) as place:
        for array in (labels, upper):  # the next tile, which the hardware would not fetch across a page's end
            lanes.prefetch(lanes.at(array.data, lanes.plus(place, count)))
        moves = lanes.look_up(drift, labels, place)
        bounds = builder.fmul(builder.fadd(lanes.load(upper.data, place), moves), lanes.constant(SINGLE, float(UP)))
        lanes.store(bounds, upper.data, place)
    with lanes.loop(0, lanes.size(lower, 0)) as group:
        move = lanes.spread(lanes.item(group_drift.data, group))
        line = lanes.at(lower.data, _in_line(lanes, lower, group, first))
        with lanes.loop(0, count, LANES) as place:
            lanes.prefetch(lanes.at(line, lanes.plus(place, count)))
            bounds = builder.fmul(builder.fsub(lanes.load(line, place), move), lanes.constant(SINGLE, float(DOWN)))
            lanes.store(bounds, line, place)


@emitted
def list_doubted(lanes: Lanes, upper: Value, lower: Value, first: Value, queue: Value) -> Value:
    """The rows for which some other centre may be as near as their own."""

    def picks(place: Value) -> Value:
        def nearer(group: Value, least: Value) -> list[Value]:
            return [lanes.least(least, lanes.load(lower.data, _in_line(lanes, lower, group, column)))]

        column = lanes.plus(first, place)
        (least,) = lanes.fold(1, lanes.size(lower, 0), [lanes.load(lower.data, column)], nearer)
        return lanes.builder.fcmp_ordered("<=", least, lanes.load(upper.data, place))

    return _list_rows(lanes, lanes.size(upper, 0), queue, picks)


@emitted
def list_threatened(lanes: Lanes, upper: Value, line: Value, homes: Value, group: Value, queue: Value) -> Value:
    """The rows for which a group other than their own may hold as near a centre."""
    builder = lanes.builder

    def picks(place: Value) -> Value:
        away = builder.icmp_unsigned("!=", lanes.load(homes.data, place), lanes.spread(builder.trunc(group, INT32)))
        return builder.and_(
            away, builder.fcmp_ordered("<=", lanes.load(line.data, place), lanes.load(upper.data, place))
        )

    return _list_rows(lanes, lanes.size(upper, 0), queue, picks)


@emitted
def list_changed(lanes: Lanes, labels: Value, nearest: Value, queue: Value) -> Value:
    def picks(place: Value) -> Value:
        return lanes.builder.icmp_unsigned("!=", lanes.load(labels.data, place), lanes.load(nearest.data, place))

    return _list_rows(lanes, lanes.size(labels, 0), queue, picks)


@emitted
def fetch(lanes: Lanes, matrix: Value, weight: Value, rows: Value) -> None:
    """Start loading the ends of some rows, and their weights."""
    width = lanes.size(matrix, 1)
    with lanes.loop(0, lanes.size(rows, 0)) as place:
        row = lanes.item(rows.data, place)
        start = lanes.at(matrix.data, lanes.times(row, width))
        for pointer in (start, lanes.at(start, lanes.plus(width, -1)), lanes.at(weight.data, row)):
            lanes.prefetch(pointer)
