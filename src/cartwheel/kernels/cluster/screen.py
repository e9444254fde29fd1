"""Bounds on the distances from eight rows to eight centres at a time, in single precision.

A coarse row is a row moved to the origin of a frame, scaled and rounded, with its squared norm appended.
A panel holds eight coarse centres side by side: -2c, then 1 - e, then (1 - e)|c|², where e exceeds
all rounding. Their product is a lower bound on the squared distance, and adding 2e(|x|² + |c|²)
gives an upper one. Where bounds cannot name the nearest centre, exact distances do.
"""

from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.lanes import DOUBLE, INT32, LANES, SINGLE, Lanes, Value, emitted

FAR = 1e37  # the squared distance to a lane that holds no centre
QUEUE_PADDING = 3 * LANES  # `screen` reads this far past the end of its queue
_REACH = 1e15  # coordinates are clipped here, which keeps lower bounds true and squares finite
_UNDERFLOW = 1e-30
_ROUNDING = 2.0**-24
_EXTRA_ROUNDINGS = 64  # besides one a column: of the inputs, the norms, the lane tags and the root
_NARROW = 33  # floats in a coarse row
_CACHE_LINE = 16  # in floats
_PREFETCHED = 6 * _CACHE_LINE  # the hardware follows longer rows by itself


@emitted
def _coarsen(
    lanes: Lanes, matrix: Value, weight: Value, origin: Value, scale: Value, coarse: Value, moments: Value
) -> None:
    builder, width = lanes.builder, lanes.size(matrix, 1)
    last = builder.and_(lanes.plus(width, -1), lanes.whole(-LANES))
    zeros = lanes.constant(DOUBLE, 0)

    def add_row(row: Value, squares: Value) -> list[Value]:
        source = lanes.at(matrix.data, lanes.times(row, width))
        target = lanes.at(coarse.data, lanes.times(row, lanes.plus(width, 1)))
        row_weight = lanes.spread(lanes.item(weight.data, row))

        def add_columns(load: Any, column: Value, norm: Value, squares: Value) -> list[Value]:
            offsets = builder.fsub(builder.fpext(load(source, column), zeros.type), load(origin.data, column))
            weighted, place = builder.fmul(offsets, row_weight), lanes.plus(column, LANES)
            lanes.store(builder.fadd(lanes.load(moments.data, place), weighted), moments.data, place)
            values = lanes.least(builder.fmul(offsets, lanes.spread(scale)), lanes.constant(DOUBLE, _REACH))
            values = lanes.most(values, lanes.constant(DOUBLE, -_REACH))
            lanes.store(builder.fptrunc(values, lanes.constant(SINGLE, 0).type), target, column)
            return [lanes.multiply_add(values, values, norm), lanes.multiply_add(offsets, weighted, squares)]

        sums = lanes.fold(0, last, [zeros, squares], partial(add_columns, lanes.load), LANES)
        norm, squares = add_columns(partial(lanes.load_first, builder.sub(width, last)), last, *sums)
        builder.store(builder.fptrunc(lanes.total(norm), SINGLE), lanes.at(target, width))
        return [squares]

    lanes.store(lanes.fold(0, lanes.size(matrix, 0), [zeros], add_row)[0], moments.data, 0)


@kernel
def coarsen(matrix: Array, weight: Floats, origin: Floats, scale: float, coarse: Array, moments: Floats) -> None:
    """Fill `coarse`, and sum the rows' weighted offsets from the origin.

    The first eight `moments` add up to the sum of their squares, and the sum for each column follows. Both
    outputs are written in eights, so each needs that much room after its end.
    """
    _coarsen(matrix, weight, origin, scale, coarse, moments)


@step
def pack(centre: Array, origin: Floats, scale: float, panel: Array, lane: int) -> float:
    """Put a centre into a lane of a panel, and return its squared norm there."""
    width = len(centre)
    norm = 0.0
    for column in range(width):
        value = (centre[column] - origin[column]) * scale
        value = _REACH if value > _REACH else -_REACH if value < -_REACH else value
        panel[column, lane] = -2 * value
        norm += value * value
    keep = 1 - (width + _EXTRA_ROUNDINGS) * _ROUNDING
    panel[width, lane] = keep
    panel[width + 1, lane] = keep * norm - _UNDERFLOW
    return norm


def _low_squares(lanes: Lanes, rows: list[Value], panels: list[Value], width: Value) -> list[list[Value]]:
    """For each panel and each coarse row, lower bounds on the row's squared distances to the panel's centres."""

    def add_column(column: Value, *sums: Value) -> list[Value]:
        values = [lanes.spread(lanes.item(row, column)) for row in rows]
        centres = [lanes.load(panel, lanes.times(column, LANES)) for panel in panels]
        return [lanes.multiply_add(*pair, total) for pair, total in zip(product(centres, values), sums, strict=True)]

    sums = iter(lanes.fold(0, width, [lanes.constant(SINGLE, 0)] * (len(rows) * len(panels)), add_column))
    norms = [lanes.load(panel, lanes.times(width, LANES)) for panel in panels]
    return [[lanes.builder.fadd(next(sums), norm) for _ in rows] for norm in norms]


def _two_least(lanes: Lanes, squares: list[Value]) -> tuple[Value, Value]:
    """The least and the next of each vector, one vector to a lane. Their last bits tell where they stood.

    They are compared as integers, which is quicker. That misorders only negative bounds, which all mean 0.
    """
    builder = lanes.builder
    places = lanes.gather([INT32(lane) for lane in range(LANES)])
    cleared = [builder.and_(lanes.bits(square), lanes.constant(INT32, -LANES)) for square in squares]
    pairs: list[Any] = [(builder.or_(bits, places), None) for bits in cleared]
    # Each round folds two vectors into one. These orders are single instructions, and end in row order.
    within = ((0, 2, 8, 10, 4, 6, 12, 14), (1, 3, 9, 11, 5, 7, 13, 15))
    across = ((0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15))
    for orders in (within, within, across):
        folded = []
        for (least, second), (other_least, other_second) in zip(pairs[::2], pairs[1::2], strict=True):
            halves = [lanes.shuffle(least, other_least, order) for order in orders]
            runner_up = lanes.most(*halves)
            if second is not None:
                seconds = [lanes.shuffle(second, other_second, order) for order in orders]
                runner_up = lanes.least(runner_up, lanes.least(*seconds))
            folded.append((lanes.least(*halves), runner_up))
        pairs = folded
    return pairs[0]


@emitted
def screen(
    lanes: Lanes,
    coarse: Value,
    queue: Value,
    count: Value,
    panels: Value,
    norms: Value,
    first_panel: Value,
    stop_panel: Value,
    slots: Value,
    found: Value,
    cold: Value,
) -> None:
    """Search some panels for each of the first `count` rows in `queue`.

    `slots` gets the likely nearest centre. The rows of `found` get a lower and an upper bound on the
    distance to it, and a lower bound on the distance to the others. `cold` rows are not yet in cache.
    """
    builder = lanes.builder
    width = lanes.size(coarse, 1)
    columns = lanes.plus(width, -1)
    panel_size = lanes.times(lanes.plus(width, 1), LANES)
    roundings = builder.sitofp(lanes.plus(columns, _EXTRA_ROUNDINGS), SINGLE)
    margin = lanes.spread(builder.fmul(roundings, SINGLE(2 * _ROUNDING)))
    prefetched = builder.select(
        builder.icmp_signed("<", width, lanes.whole(_PREFETCHED)), width, width.type(_PREFETCHED)
    )

    is_wide = builder.icmp_signed(">", width, lanes.whole(_NARROW))

    def rows_at(place: Value) -> list[Value]:
        numbers = [lanes.item(queue.data, lanes.plus(place, lane)) for lane in range(LANES)]
        return [lanes.at(coarse.data, lanes.times(number, width)) for number in numbers]

    with lanes.loop(0, count, LANES) as place:
        with builder.if_then(cold):
            coming = rows_at(lanes.plus(place, 2 * LANES))
            with lanes.loop(0, prefetched, _CACHE_LINE) as column:
                for row in coming:
                    lanes.prefetch(lanes.at(row, column))
            for row in coming:
                lanes.prefetch(lanes.at(row, columns))
        rows = rows_at(place)

        def search(step: int, panel: Value, best: Value, second: Value, home: Value, rows: Any = rows) -> list[Value]:
            # Two panels take the rows in halves, so that the sums fit the registers and need fewer loads.
            numbers = [lanes.plus(panel, offset) for offset in range(step)]
            taken = [lanes.at(panels.data, lanes.times(number, panel_size)) for number in numbers]
            parts = [
                _low_squares(lanes, rows[at : at + LANES // step], taken, width)
                for at in range(0, LANES, LANES // step)
            ]
            for number, *squares in zip(numbers, *parts, strict=True):
                least, runner_up = _two_least(lanes, list(chain(*squares)))
                first_slot = lanes.spread(builder.trunc(lanes.times(number, LANES), INT32))
                second = lanes.least(lanes.least(second, runner_up), lanes.most(least, best))
                home = builder.select(builder.icmp_signed("<", least, best), first_slot, home)
                best = lanes.least(least, best)
            return [best, second, home]

        far = lanes.bits(lanes.constant(SINGLE, 2 * FAR))
        odd = builder.and_(builder.sub(stop_panel, first_panel), lanes.whole(1))
        state = [far, far, lanes.constant(INT32, 0)]
        state = lanes.fold(first_panel, lanes.plus(first_panel, odd), state, partial(search, 1))
        best, second, home = lanes.fold(lanes.plus(first_panel, odd), stop_panel, state, partial(search, 2), 2)
        slot = builder.or_(home, builder.and_(best, lanes.constant(INT32, LANES - 1)))
        best, second = lanes.singles(best), lanes.singles(second)
        row_norms = lanes.gather([lanes.item(row, columns) for row in rows])

        def look_up(*_: Value, slot: Value = slot) -> list[Value]:
            slots = [builder.extract_element(slot, INT32(lane)) for lane in range(LANES)]
            return [lanes.gather([lanes.item(norms.data, place) for place in slots])]

        # |c|² <= 2|x|² + 2|x - c|² spares narrow rows the look-up. For wide ones it would leave too many in doubt.
        at_most = builder.fmul(builder.fadd(row_norms, best), lanes.constant(SINGLE, 2.01))
        both_norms = builder.fadd(row_norms, lanes.fold(0, is_wide, [at_most], look_up)[0])
        high = builder.fadd(lanes.multiply_add(both_norms, margin, best), lanes.constant(SINGLE, 2 * _UNDERFLOW))
        unclipped = builder.fcmp_ordered("<", both_norms, lanes.constant(SINGLE, _REACH**2 / 2))
        high = builder.select(unclipped, high, lanes.constant(SINGLE, np.inf))
        lanes.store(slot, slots.data, place)
        for line, square in enumerate((best, high, second)):
            bound = lanes.root(lanes.most(square, lanes.constant(SINGLE, 0)))
            lanes.store(bound, found.data, lanes.plus(lanes.times(lanes.size(found, 1), line), place))


@emitted
def low_squares(lanes: Lanes, coarse: Value, panel: Value, squares: Value) -> None:
    """Lower bounds on the squared distances from every row to a panel. `squares` has a line a centre."""
    builder = lanes.builder
    count, width = lanes.size(coarse, 0), lanes.size(coarse, 1)
    with lanes.loop(0, count, LANES) as place:
        numbers = [lanes.plus(place, lane) for lane in range(LANES)]
        numbers = [builder.select(builder.icmp_signed("<", number, count), number, place) for number in numbers]
        rows = [lanes.at(coarse.data, lanes.times(number, width)) for number in numbers]
        (vectors,) = _low_squares(lanes, rows, [panel.data], width)
        for centre in range(LANES):
            line = lanes.gather([builder.extract_element(vector, INT32(centre)) for vector in vectors])
            line = lanes.most(line, lanes.constant(SINGLE, 0))
            lanes.store(line, squares.data, lanes.plus(lanes.times(lanes.size(squares, 1), centre), place))
