"""Exact distances between many pairs of rows. A tile holds eight rows, a column to a line."""

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.cluster.lanes import DOUBLE, LANES, Lanes, Value, emitted
from cartwheel.kernels.compiler import kernel

_AT_ONCE = 4  # rows measured against a tile together, which fills the registers


def _squares(lanes: Lanes, tile: Value, matrix: Value, first: Value, stop: Value) -> list[tuple[Value, Value, Value]]:
    """For a few rows from `first`: whether it lies before `stop`, its number and its squared distances."""
    builder, width = lanes.builder, lanes.size(matrix, 1)
    numbers = [lanes.plus(first, offset) for offset in range(_AT_ONCE)]
    inside = [builder.icmp_signed("<", number, stop) for number in numbers]
    numbers = [builder.select(is_inside, number, first) for is_inside, number in zip(inside, numbers, strict=True)]
    rows = [lanes.at(matrix.data, lanes.times(number, width)) for number in numbers]

    def add_column(column: Value, *sums: Value) -> list[Value]:
        line = lanes.load(tile.data, lanes.times(column, LANES))
        offsets = [builder.fsub(line, lanes.spread(lanes.item(row, column))) for row in rows]
        return [lanes.multiply_add(offset, offset, total) for offset, total in zip(offsets, sums, strict=True)]

    sums = lanes.fold(0, width, [lanes.constant(DOUBLE, 0)] * _AT_ONCE, add_column)
    return list(zip(inside, numbers, sums, strict=True))


@emitted
def _write_squares(lanes: Lanes, tile: Value, matrix: Value, out: Value, column: Value) -> None:
    count = lanes.size(matrix, 0)
    with lanes.loop(0, count, _AT_ONCE) as first:
        for _, row, squares in _squares(lanes, tile, matrix, first, count):
            lanes.store(squares, out.data, lanes.plus(lanes.times(row, lanes.size(out, 1)), column))


@emitted
def _add_distances(
    lanes: Lanes, tile: Value, present: Value, matrix: Value, start: Value, stop: Value, by_lane: Value, by_row: Value
) -> None:
    """Sum the distances between a tile and some rows both ways. `present` is 0 in the tile's empty lanes."""
    builder, mask = lanes.builder, lanes.load(present.data, 0)

    def add_rows(first: Value, total: Value) -> list[Value]:
        for is_inside, row, squares in _squares(lanes, tile, matrix, first, stop):
            distances = builder.fmul(lanes.root(squares), mask)
            distances = builder.select(is_inside, distances, lanes.constant(DOUBLE, 0))
            total = builder.fadd(total, distances)
            cell = lanes.at(by_row.data, row)
            builder.store(builder.fadd(builder.load(cell), lanes.total(distances)), cell)
        return [total]

    (total,) = lanes.fold(start, stop, [lanes.load(by_lane.data, 0)], add_rows, _AT_ONCE)
    lanes.store(total, by_lane.data, 0)


@kernel
def fill_squares(matrix: Floats, tiles: Floats, out: Floats) -> None:
    """Squared distances from each row to each lane of each tile."""
    for first in range(0, len(matrix), 64):
        for tile in range(len(tiles)):
            _write_squares(tiles[tile], matrix[first : first + 64], out[first:], tile * LANES)


@kernel
def sum_distances(
    matrix: Floats, ends: Array, size: int, tiles: Floats, present: Floats, sums: Floats, by_row: Floats
) -> None:
    """Measure the first `size` rows, which are in `tiles` and of one cluster, against all the rows.

    Rows are sorted by cluster, and clusters stop at `ends`. For the tiled rows, the lines of `sums` get
    the total distance within their cluster and the least mean distance to a later one; the third is
    working space. `by_row` gets each later row's total distance to the tiled rows.
    """
    stretch = 4 * (1 + 2048 // matrix.shape[1])  # rows that stay in cache while the tiles pass
    start = 0
    for cluster in range(len(ends)):
        for first in range(start, ends[cluster], stretch):
            stop = min(first + stretch, ends[cluster])
            for tile in range(len(tiles)):
                _add_distances(tiles[tile], present[tile], matrix, first, stop, sums[2][tile * LANES :], by_row)
        for row in range(size):
            if cluster == 0:
                sums[0, row] = sums[2, row]
            elif sums[2, row] / (ends[cluster] - start) < sums[1, row]:
                sums[1, row] = sums[2, row] / (ends[cluster] - start)
            sums[2, row] = 0
        start = ends[cluster]
