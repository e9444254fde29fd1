"""Exact distances between many pairs of rows. A tile is eight rows, transposed: (n_axes, 8)."""

import math

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.lanes import BYTE, DOUBLE, LANES, Lanes, Value, emitted

AT_ONCE = 4  # rows measured against a tile together, which fills the registers
_SERIES = np.array([1 / math.factorial(term) for term in range(12, -1, -1)])  # of e^r, enough for float64
_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves the biased exponent in the last bits
_LEAST_POWER = -300.0  # keeps products of the results clear of subnormal numbers, which are slow


def tile_squares(
    lanes: Lanes, tile: Value, matrix: Value, first: Value, stop: Value
) -> list[tuple[Value, Value, Value]]:
    """For each of four rows from `first`: whether it is before `stop`, its index, and its 8 squared distances."""
    builder, width = lanes.builder, lanes.size(matrix, 1)
    lanes.keep_rolled()
    numbers = [lanes.plus(first, offset) for offset in range(AT_ONCE)]
    inside = [builder.icmp_signed("<", number, stop) for number in numbers]
    numbers = [builder.select(is_inside, number, first) for is_inside, number in zip(inside, numbers, strict=True)]
    rows = [lanes.at(matrix.data, lanes.times(number, width)) for number in numbers]

    def add_column(column: Value, *sums: Value) -> list[Value]:
        line = lanes.load(tile.data, lanes.times(column, LANES))
        offsets = [builder.fsub(line, lanes.spread(lanes.item(row, column))) for row in rows]
        return [lanes.multiply_add(offset, offset, total) for offset, total in zip(offsets, sums, strict=True)]

    sums = lanes.fold(0, width, [lanes.constant(DOUBLE, 0)] * AT_ONCE, add_column)
    return list(zip(inside, numbers, sums, strict=True))


@emitted
def _write_squares(lanes: Lanes, tile: Value, matrix: Value, out: Value, column: Value) -> None:
    count = lanes.size(matrix, 0)
    with lanes.loop(0, count, AT_ONCE) as first:
        for _, row, squares in tile_squares(lanes, tile, matrix, first, count):
            lanes.store(squares, out.data, lanes.plus(lanes.times(row, lanes.size(out, 1)), column))


@emitted
def _add_distances(
    lanes: Lanes, tile: Value, present: Value, matrix: Value, start: Value, stop: Value, by_lane: Value, by_row: Value
) -> None:
    """Sum the distances between a tile and some rows both ways. `present` is 0 in the tile's empty lanes."""
    builder, mask = lanes.builder, lanes.load(present.data, 0)

    def add_rows(first: Value, total: Value) -> list[Value]:
        for is_inside, row, squares in tile_squares(lanes, tile, matrix, first, stop):
            distances = builder.fmul(lanes.root(squares), mask)
            distances = builder.select(is_inside, distances, lanes.constant(DOUBLE, 0))
            total = builder.fadd(total, distances)
            cell = lanes.at(by_row.data, row)
            builder.store(builder.fadd(builder.load(cell), lanes.total(distances)), cell)
        return [total]

    (total,) = lanes.fold(start, stop, [lanes.load(by_lane.data, 0)], add_rows, AT_ONCE)
    lanes.store(total, by_lane.data, 0)


@kernel
def fill_squared_distances(matrix: Floats, tiles: Floats, out: Floats) -> None:
    """Fill `out`, (n_rows, 8 * n_tiles), with the squared distances from `matrix` to the rows in `tiles`."""
    for first in range(0, len(matrix), 64):
        for tile in range(len(tiles)):
            _write_squares(tiles[tile], matrix[first : first + 64], out[first:], tile * LANES)


@kernel(fastmath={"contract"})
def decay(squares: Floats, gamma: float) -> None:
    """Overwrite squared distances, (n, m), with exp(-gamma * square), as 2^n e^r with a small r.

    Unlike a call of exp, this loop is vectorised on every machine.
    """
    for row in range(len(squares)):
        values = squares[row]
        for index in range(len(values)):
            power = max(-gamma * values[index], _LEAST_POWER)
            shifted = np.float64(power * (1 / math.log(2)) + _ROUNDER)
            rest, series = power - (shifted - _ROUNDER) * math.log(2), 0.0
            for coefficient in _SERIES:
                series = series * rest + coefficient
            values[index] = series * np.int64(shifted.view(np.int64) << 52).view(np.float64)


@kernel
def sum_distances(matrix: Floats, ends: Array, tiles: Floats, present: Floats, sums: Floats, by_row: Floats) -> None:
    """Sum the distances between the rows in `tiles` and `matrix`, which is cut into runs that stop at `ends`.

    `sums`, (n_runs, n_tiles, 8), gets the sums over each run, and `by_row`, (n_rows,), those over the tiles.
    """
    chunk_rows = AT_ONCE * (1 + 2048 // matrix.shape[1])  # rows that stay in cache while the tiles pass
    first = 0
    for run in range(len(ends)):
        while first < ends[run]:
            stop = first + chunk_rows if first + chunk_rows < ends[run] else ends[run]
            for tile in range(len(tiles)):
                _add_distances(tiles[tile], present[tile], matrix, first, stop, sums[run, tile], by_row)
            first = stop


@emitted
def _any_below(lanes: Lanes, values: Value, index: Value, limit: Value) -> Value:
    below = lanes.builder.fcmp_ordered("<", lanes.load(values.data, index), lanes.spread(limit))
    return lanes.whole(lanes.builder.bitcast(below, BYTE))


@step
def _next_below(values: Floats, index: int, limit: float) -> int:
    while index + LANES <= len(values) and not _any_below(values, index, limit):
        index += LANES
    while index < len(values) and not values[index] < limit:
        index += 1
    return index


@kernel
def k_smallest(squares: Floats, count: int, least: Floats, indices: Array) -> None:
    """Find the k smallest of the first `count` values in each row of `squares`.

    `least`, (n_rows, k), is given infinite and gets them in rising order. `indices` gets their columns.
    """
    last = least.shape[1] - 1
    for row in range(len(squares)):
        index = _next_below(squares[row], 0, np.inf)
        while index < count:
            slot = last
            while slot and least[row, slot - 1] > squares[row, index]:
                least[row, slot], indices[row, slot] = least[row, slot - 1], indices[row, slot - 1]
                slot -= 1
            least[row, slot], indices[row, slot] = squares[row, index], index
            index = _next_below(squares[row], index + 1, least[row, last])
