"""The innermost loops of model trees, eight numbers at a time. Rows of their arrays are padded to whole vectors."""

import ctypes
import math
from typing import Any

import numpy as np

from cartwheel.arrays import Floats
from cartwheel.kernels.lanes import DOUBLE, INT64, LANES, Lanes, emitted, emitted_number

# Every vector over the regressors begins with these two.
CONSTANT, TARGET = 0, 1
FIRST_TERM = 2
# Each row is projected on eight linear functions: its residual, and the directions in which slopes are screened.
PROJECTIONS = 8
# A node bin holds these sums. x is the node bin's own column, and r the residual.
COUNT, WEIGHT, SUM_R, SUM_X, SUM_XX, SUM_RX = range(6)
SCORES = LANES  # then r times each projection, beginning with r itself
BIN_SUMS = SCORES + PROJECTIONS
# A grid has a line for each column: its node bins, the codes that they share out, its regressor and its feature.
GRID_FIELDS = 8
FIRST_BIN, MISSING_BIN, LOW_CODE, HIGH_CODE, FACTOR, MISSING_CODE, OWN, FEATURE = range(GRID_FIELDS)
# Fractional bits in the factor that takes a bin's code to its node bin.
BIN_SHIFT = 16

_STRIP = 4  # rows of a moment matrix that are summed in registers together
_COLUMNS_AHEAD = 2  # node bins are found early, so that no store waits for its address
_CHUNKS = range(0, PROJECTIONS, LANES)


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector in them straddles two."""
    size = math.prod(shape)
    workspace = np.zeros(size + LANES)
    skipped = -ctypes.addressof(ctypes.c_char.from_buffer(workspace)) // workspace.itemsize % LANES
    return workspace[skipped : skipped + size].reshape(shape)


def _add_scaled(lanes: Lanes, into: Any, items: Any, factor: Any, length: Any) -> None:
    factors = lanes.spread(factor)
    with lanes.loop(0, length, LANES) as position:
        lanes.store(
            lanes.multiply_add(factors, lanes.load(items, position), lanes.load(into, position)), into, position
        )


@emitted
def add_scaled(lanes: Lanes, out: Any, out_row: Any, source: Any, source_row: Any, factor: Any, length: Any) -> None:
    """out[out_row, :length] += factor * source[source_row, :length], up to the end of the last vector."""
    _add_scaled(lanes, lanes.row(out, out_row), lanes.row(source, source_row), factor, length)


@emitted
def copy_row(lanes: Lanes, out: Any, out_row: Any, source: Any, source_row: Any, length: Any) -> None:
    into, items = lanes.row(out, out_row), lanes.row(source, source_row)
    with lanes.loop(0, length, LANES) as position:
        lanes.store(lanes.load(items, position), into, position)


@emitted_number
def dot(lanes: Lanes, first: Any, first_row: Any, second: Any, second_row: Any, length: Any) -> Any:
    ones, others = lanes.row(first, first_row), lanes.row(second, second_row)

    def update(position: Any, sums: Any) -> list[Any]:
        return [lanes.multiply_add(lanes.load(ones, position), lanes.load(others, position), sums)]

    return lanes.total(lanes.fold(0, length, [lanes.constant(DOUBLE, 0.0)], update, LANES)[0])


@emitted
def sweep(lanes: Lanes, matrix: Any, pivot: Any, size: Any) -> None:
    """The sweep operator: bring a regressor into a regression, or take it out. Its row then holds its coefficients."""
    build, own = lanes.builder, lanes.row(matrix, pivot)
    inverse = build.fdiv(DOUBLE(1.0), lanes.item(own, pivot))
    with lanes.loop(0, size) as line:
        other = lanes.row(matrix, line)
        factor = build.fmul(build.fneg(lanes.item(other, pivot)), inverse)
        wanted = build.and_(build.icmp_signed("!=", line, pivot), build.fcmp_unordered("!=", factor, DOUBLE(0.0)))
        with build.if_then(wanted):
            _add_scaled(lanes, other, own, factor, size)
            build.store(factor, lanes.at(other, pivot))
    with lanes.loop(0, size, LANES) as position:
        lanes.store(build.fmul(lanes.spread(inverse), lanes.load(own, position)), own, position)
    build.store(inverse, lanes.at(own, pivot))


@emitted
def prefetch_row(lanes: Lanes, matrix: Any, row: Any) -> None:
    first = lanes.row(matrix, row)
    lanes.prefetch(first)
    lanes.prefetch(lanes.at(first, lanes.builder.sub(lanes.size(matrix, 1), INT64(1))))


@emitted
def prefetch_item(lanes: Lanes, vector: Any, position: Any) -> None:
    lanes.prefetch(lanes.at(vector.data, position))


@emitted
def add_products(lanes: Lanes, moments: Any, values: Any, used: Any, rows: Any, start: Any, stop: Any) -> None:
    """Add the outer products of values[rows[start:stop], :used] to the lower triangle of `moments`."""
    with lanes.loop(0, used, _STRIP) as top, lanes.loop(0, lanes.plus(top, 1), LANES) as left:
        lines = [lanes.row(moments, lanes.plus(top, line)) for line in range(_STRIP)]

        def update(position: Any, *sums: Any) -> list[Any]:
            row = lanes.row(values, lanes.item(rows.data, position))
            vector = lanes.load(row, left)
            factors = [lanes.spread(lanes.item(row, lanes.plus(top, line))) for line in range(_STRIP)]
            return [lanes.multiply_add(factor, vector, total) for factor, total in zip(factors, sums, strict=True)]

        totals = lanes.fold(start, stop, [lanes.load(line, left) for line in lines], update)
        for line, total in zip(lines, totals, strict=True):
            lanes.store(total, line, left)


@emitted
def mirror(lanes: Lanes, matrix: Any) -> None:
    """Copy the lower triangle to the upper, a strip of rows at a time."""
    build, width = lanes.builder, lanes.size(matrix, 1)
    with lanes.loop(0, width, LANES) as top:
        lines = [lanes.row(matrix, lanes.plus(top, line)) for line in range(LANES)]
        with lanes.loop(0, top) as column:
            lanes.store(lanes.gather([lanes.item(line, column) for line in lines]), lanes.row(matrix, column), top)
        with lanes.loop(top, lanes.plus(top, LANES)) as line, lanes.loop(top, line) as column:
            build.store(lanes.item(lanes.row(matrix, line), column), lanes.at(lanes.row(matrix, column), line))


@emitted
def project(lanes: Lanes, projected: Any, projections: Any, values: Any, row: Any, used: Any) -> None:
    """projected[0] = values[row, :used] @ projections[:used]"""
    items = lanes.row(values, row)

    def update(position: Any, *sums: Any) -> list[Any]:
        updated: list[Any] = []
        for ahead in range(2):  # two running sums, so that one addition need not wait for the last
            line = lanes.plus(position, ahead)
            factor, direction = lanes.spread(lanes.item(items, line)), lanes.row(projections, line)
            updated += [
                lanes.multiply_add(factor, lanes.load(direction, at), sums[len(updated) + at // LANES])
                for at in _CHUNKS
            ]
        return updated

    sums = lanes.fold(0, used, [lanes.constant(DOUBLE, 0.0)] * (2 * len(_CHUNKS)), update, 2)
    for chunk, at in enumerate(_CHUNKS):
        lanes.store(lanes.builder.fadd(sums[chunk], sums[chunk + len(_CHUNKS)]), projected.data, at)


def _node_bin(lanes: Lanes, line: Any, codes: Any) -> Any:
    """The node bin of a row with these codes, in the column of a grid's line."""
    build, code = lanes.builder, lanes.whole(lanes.item(codes, lanes.item(line, FEATURE)))
    scaled = build.mul(build.sub(code, lanes.item(line, LOW_CODE)), lanes.item(line, FACTOR))
    node_bin = build.add(lanes.item(line, FIRST_BIN), build.lshr(scaled, INT64(BIN_SHIFT)))
    is_missing = build.icmp_unsigned("==", code, lanes.item(line, MISSING_CODE))
    return build.select(is_missing, lanes.item(line, MISSING_BIN), node_bin)


@emitted
def node_bin_of(lanes: Lanes, grid: Any, column: Any, codes: Any, row: Any) -> Any:
    return _node_bin(lanes, lanes.row(grid, column), lanes.row(codes, row))


@emitted
def add_to_bins(lanes: Lanes, histogram: Any, projected: Any, values: Any, codes: Any, row: Any, grid: Any) -> None:
    """Add a row to its node bin in every column."""
    build, zero, one = lanes.builder, DOUBLE(0.0), DOUBLE(1.0)
    items, own_codes = lanes.row(values, row), lanes.row(codes, row)
    root, residual = lanes.item(items, 0), lanes.item(projected.data, 0)
    scores = [build.fmul(lanes.spread(residual), lanes.load(projected.data, at)) for at in _CHUNKS]
    plain = lanes.gather([one, build.fmul(root, root), build.fmul(root, residual), *[zero] * 5])
    by_x = lanes.gather([*[zero] * 3, root, zero, residual, zero, zero])
    by_square = lanes.gather([*[zero] * 4, one, *[zero] * 3])
    lower = build.icmp_unsigned("<", lanes.gather([INT64(lane) for lane in range(LANES)]), lanes.constant(INT64, 3))
    columns = lanes.size(grid, 0)

    def find(column: Any) -> list[Any]:
        line = lanes.row(grid, build.select(build.icmp_signed("<", column, columns), column, INT64(0)))
        return [lanes.row(histogram, _node_bin(lanes, line, own_codes)), lanes.item(items, lanes.item(line, OWN))]

    def add(column: Any, sums: Any, value: Any, *coming: Any) -> list[Any]:
        found = find(lanes.plus(column, _COLUMNS_AHEAD))
        x, before = lanes.spread(value), lanes.load(sums, 0)
        with_x = lanes.multiply_add(x, lanes.multiply_add(x, by_square, by_x), before)
        lanes.store(build.select(lower, build.fadd(before, plain), with_x), sums, 0)
        for at, score in zip(_CHUNKS, scores, strict=True):
            lanes.store(build.fadd(lanes.load(sums, SCORES + at), score), sums, SCORES + at)
        return [*coming, *found]

    lanes.fold(0, columns, [part for column in range(_COLUMNS_AHEAD) for part in find(INT64(column))], add)
