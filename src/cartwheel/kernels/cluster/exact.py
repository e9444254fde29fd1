"""Squared distances from single rows to centres in float64, and the clusters' totals.

`totals` is (n_clusters, padded n_axes + 4). A cluster's row holds the weighted sum of its rows' offsets from its
centre, padded to a multiple of four, and then their ERROR, WEIGHT and COUNT.
"""

from typing import Any, NamedTuple

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.cluster.screen import QUAD
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.lanes import DOUBLE, Lanes, Value, emitted, emitted_number

ERROR, WEIGHT, COUNT = -4, -3, -2
_RUN = 4 * QUAD


class Points(NamedTuple):
    matrix: Array  # (n_rows, n_axes)
    weight: Floats  # (n_rows,), or (1,) where all rows weigh the same


def _entry(lanes: Lanes, values: Value, row: Value) -> Value:
    """values[row], or values[0] where one value serves every row."""
    return lanes.item(values.data, lanes.least(lanes.whole(row), lanes.plus(values.nitems, -1)))


def _square(lanes: Lanes, matrix: Value, row: Value, centres: Value, centre: Value, visit: Any = None) -> Value:
    """The squared distance from a row to a centre. `visit(column, offsets)` sees each four of the offsets."""
    builder, quads, width = lanes.builder, Lanes(lanes.builder, QUAD), lanes.size(matrix, 1)
    first, second = lanes.row(matrix, row), lanes.row(centres, centre)

    def add_quad(load: Any, column: Value, total: Value) -> list[Value]:
        offsets = builder.fsub(quads.widened(load(first, column)), load(second, column))
        if visit:
            visit(column, offsets)
        return [quads.multiply_add(offsets, offsets, total)]

    def add_run(column: Value, total: Value) -> list[Value]:
        # Each addition to the total waits for the last, so a long row adds a run at a time.
        run = quads.constant(DOUBLE, 0)
        for offset in range(0, _RUN, QUAD):
            (run,) = add_quad(quads.load, lanes.plus(column, offset), run)
        return [builder.fadd(total, run)]

    lanes.keep_rolled()
    in_runs = builder.and_(width, lanes.whole(-_RUN))
    start = lanes.fold(0, in_runs, [quads.constant(DOUBLE, 0)], add_run, _RUN)
    return quads.total(*quads.fold_along(width, start, add_quad, in_runs))


@emitted_number
def squared_distance(lanes: Lanes, matrix: Value, row: Value, centres: Value, centre: Value) -> Value:
    return _square(lanes, matrix, row, centres, centre)


def _add_row(
    lanes: Lanes, matrix: Value, row: Value, weight: Value, centres: Value, centre: Value, totals: Value, sign: int
) -> Value:
    """Add a row to a cluster's totals or, with a sign of -1, take it out. Returns its squared distance."""
    builder, quads, line = lanes.builder, Lanes(lanes.builder, QUAD), lanes.row(totals, centre)
    weight = builder.fmul(weight, DOUBLE(sign))

    def add(column: Value, offsets: Value) -> None:
        quads.store(quads.multiply_add(offsets, quads.spread(weight), quads.load(line, column)), line, column)

    square, last = _square(lanes, matrix, row, centres, centre, add), lanes.plus(lanes.size(totals, 1), -QUAD)
    counts = quads.gather([builder.fmul(square, weight), weight, DOUBLE(sign), DOUBLE(0)])
    quads.store(builder.fadd(quads.load(line, last), counts), line, last)
    return square


@emitted_number
def move(
    lanes: Lanes, matrix: Value, weights: Value, row: Value, centres: Value, old: Value, new: Value, totals: Value
) -> Value:
    """Move a row between two clusters' totals, and return the fall in the objective. `old` is n_clusters for none."""
    builder, weight = lanes.builder, _entry(lanes, weights, row)
    square = _add_row(lanes, matrix, row, weight, centres, new, totals, 1)

    def leave(*_: Value) -> list[Value]:
        return [
            builder.fmul(weight, builder.fsub(_add_row(lanes, matrix, row, weight, centres, old, totals, -1), square))
        ]

    return lanes.fold(0, builder.icmp_signed("<", lanes.whole(old), lanes.size(centres, 0)), [DOUBLE(0)], leave)[0]


@emitted
def _measure(
    lanes: Lanes, matrix: Value, weights: Value, centres: Value, labels: Value, squares: Value, totals: Value
) -> None:
    with lanes.loop(0, lanes.size(matrix, 0)) as row:
        weight, label = _entry(lanes, weights, row), _entry(lanes, labels, row)
        square = _add_row(lanes, matrix, row, weight, centres, label, totals, 1)
        with lanes.builder.if_then(lanes.builder.icmp_signed("<", row, squares.nitems)):
            lanes.builder.store(square, lanes.at(squares.data, row))


@kernel
def measure(points: Points, centres: Floats, labels: Array, squares: Floats, totals: Floats) -> None:
    """Add every row to `totals`. `labels` is (n_rows,) or (1,). `squares`, unless empty, gets squared distances."""
    _measure(points.matrix, points.weight, centres, labels, squares, totals)
