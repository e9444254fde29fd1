"""A float32 search for each row's nearest centre, with true bounds on the distances. Each lane holds a row.

Rows and centres are normalized (shifted and scaled) and rounded. A float32 centre holds -2c and then (1 - e)|c|², where
e exceeds all rounding. So (1 - e)(|x|² + |c|²) - 2x·c is a lower bound on the squared distance, and adding 2e(|x|² +
|c|²) gives an upper one. Where the bounds cannot name the nearest centre, the caller uses float64 distances. A quad is
four columns or centres, and a slot is a row of `centres32`.
"""

from functools import partial
from typing import Any

import numpy as np

from cartwheel.arrays import Array
from cartwheel.kernels.lanes import DOUBLE, INT32, LANES, SINGLE, Lanes, Value, emitted

QUAD = 4  # columns that are read together, and centres that are measured together
_STRIPS = 2  # vectors of rows that are measured together. More would not run faster
BATCH = _STRIPS * LANES
QUEUE_PADDING = 3 * BATCH  # `screen` reads this far past the end of its queue
N_OUTPUTS = 4
FAR = 1e37  # beyond every squared distance
_REACH = 1e15  # centres are clipped here, which keeps lower bounds true and squares finite
_UNDERFLOW = 1e-30
_CACHE_LINE = 64
_PREFETCHED = 4 * _CACHE_LINE  # the hardware follows longer rows by itself


def empty_centres32(n_clusters: int, width: int) -> Array:
    """(n_clusters padded to whole quads, width + 4). The padding is far from every row."""
    centres32 = np.zeros((-(-n_clusters // QUAD) * QUAD, width + QUAD), np.float32)
    centres32[n_clusters:, width] = FAR
    return centres32


def screen_workspace(width: int) -> Array:
    """The workspace of `screen`: a transposed batch of rows, aligned to a cache line, and the columns' shifts."""
    return np.empty((width + QUAD) * (BATCH + 2) + _CACHE_LINE, np.float32)


def _rounding(lanes: Lanes, width: Value) -> Value:
    """e: a rounding for each term of the product, a quarter for each of the row's norm, and 64 to spare."""
    builder = lanes.builder
    terms = builder.fmul(builder.sitofp(width, SINGLE), SINGLE(1.25))
    return builder.fmul(builder.fadd(terms, SINGLE(64)), SINGLE(2.0**-24))


@emitted
def write_centre32(
    lanes: Lanes, centres: Value, centre: Value, origin: Value, scale: Value, centres32: Value, slot: Value
) -> None:
    """Normalize centres[centre], and write it into centres32[slot]."""
    builder, quads, width = lanes.builder, Lanes(lanes.builder, QUAD), lanes.size(centres, 1)
    source, target = lanes.row(centres, centre), lanes.row(centres32, slot)

    def add_quad(load: Any, column: Value, norm: Value) -> list[Value]:
        values = builder.fmul(builder.fsub(load(source, column), load(origin.data, column)), quads.spread(scale))
        values = quads.most(quads.least(values, quads.constant(DOUBLE, _REACH)), quads.constant(DOUBLE, -_REACH))
        quads.store(quads.rounded(builder.fmul(values, quads.constant(DOUBLE, -2))), target, column)
        return [quads.multiply_add(values, values, norm)]

    norm = builder.fptrunc(quads.total(*quads.fold_along(width, [quads.constant(DOUBLE, 0)], add_quad)), SINGLE)
    kept = builder.fmul(norm, builder.fsub(SINGLE(1), _rounding(lanes, width)))
    builder.store(builder.fsub(kept, SINGLE(_UNDERFLOW)), lanes.at(target, width))


def _normalizer(lanes: Lanes, kind: Any, origin: Value, scale: Value, shifts: Value) -> Value:
    """Return the factor, and write the `shifts`, that normalize rows of type `kind` with one rounding.

    Where that type cannot hold them they are NaN, which sends every row to the float64 search.
    """
    builder, quads = lanes.builder, Lanes(lanes.builder, QUAD)

    def held(values: Value) -> Value:
        if kind == DOUBLE:
            return values
        is_exact = builder.fcmp_ordered("==", quads.widened(quads.rounded(values)), values)
        return builder.select(is_exact, quads.rounded(values), quads.constant(SINGLE, np.nan))

    def add_quad(load: Any, column: Value) -> list[Value]:
        quads.store(held(builder.fmul(load(origin.data, column), quads.spread(builder.fneg(scale)))), shifts, column)
        return []

    quads.fold_along(origin.nitems, [], add_quad)
    return held(quads.spread(scale))


def _gather(lanes: Lanes, rows: list[Value], width: Value, factor: Value, shifts: Value, strip: Value) -> Value:
    """Write eight normalized rows into their lanes of a (width, BATCH) tile, and return their squared norms."""
    quads = Lanes(lanes.builder, QUAD)

    def normalized(first: Value, second: Value, shift: Value) -> Value:
        if shift.type.element == DOUBLE:
            return lanes.joined(*(quads.rounded(quads.multiply_add(quad, factor, shift)) for quad in (first, second)))
        return lanes.multiply_add(lanes.joined(first, second), lanes.joined(factor, factor), lanes.joined(shift, shift))

    def add_quad(load: Any, column: Value, *norms: Value) -> list[Value]:
        shift, pairs = quads.load(shifts, column), zip(rows[:QUAD], rows[QUAD:], strict=True)
        lines = [normalized(load(first, column), load(second, column), shift) for first, second in pairs]
        for _ in range(2):  # each round is four single instructions, and two of them transpose
            orders = (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)
            lines = [lanes.shuffle(lines[first], lines[first + 2], order) for first in (0, 1) for order in orders]
        for offset, line in enumerate(lines):
            lanes.store(line, strip, lanes.times(lanes.plus(column, offset), BATCH))
        return [lanes.multiply_add(line, line, norm) for line, norm in zip(lines, norms, strict=True)]

    norms = quads.fold_along(width, [lanes.constant(SINGLE, 0)] * QUAD, add_quad)
    return lanes.builder.fadd(lanes.builder.fadd(*norms[:2]), lanes.builder.fadd(*norms[2:]))


def _prefetch(lanes: Lanes, rows: list[Value], width: Value) -> None:
    item_bytes = 4 if rows[0].type.pointee == SINGLE else 8
    with lanes.loop(0, lanes.least(width, lanes.whole(_PREFETCHED // item_bytes)), _CACHE_LINE // item_bytes) as column:
        for row in rows:
            lanes.prefetch(lanes.at(row, column))
    for row in rows:
        lanes.prefetch(lanes.at(row, lanes.plus(width, -1)))


@emitted
def fetch(lanes: Lanes, matrix: Value, row: Value) -> None:
    """Start loading a row."""
    _prefetch(lanes, [lanes.row(matrix, row)], lanes.size(matrix, 1))


def _measure_four(
    lanes: Lanes,
    tile: Value,
    norms: Value,
    centres32: Value,
    width: Value,
    upcoming_row: Any,
    first: Value,
    *state: Value,
) -> list[Value]:
    """Measure a tile against a quad of centres. Each strip keeps its least bound, the next, and the least's slot.

    Bounds are compared as integers, which is quicker. That misorders only negative ones, which all mean 0.
    """
    builder, strips = lanes.builder, range(0, BATCH, LANES)
    slots = [lanes.plus(first, offset) for offset in range(QUAD)]
    centres, later_row = [lanes.row(centres32, slot) for slot in slots], upcoming_row(first)

    def add_column(column: Value, *sums: Value) -> list[Value]:
        lanes.prefetch(lanes.at(later_row, column))
        lines = [lanes.load(tile, lanes.plus(lanes.times(column, BATCH), strip)) for strip in strips]
        values = (lanes.spread(lanes.item(centre, column)) for centre in centres)
        pairs = ((value, line) for value in values for line in lines)
        return [lanes.multiply_add(*pair, total) for pair, total in zip(pairs, sums, strict=True)]

    sums = lanes.fold(0, width, [lanes.constant(SINGLE, 0)] * (_STRIPS * QUAD), add_column)
    after = []
    for index, strip in enumerate(strips):
        best, second, nearest = state[3 * index : 3 * index + 3]
        for slot, centre, total in zip(slots, centres, sums[index::_STRIPS], strict=True):
            both = builder.fadd(lanes.load(norms, strip), lanes.spread(lanes.item(centre, width)))
            low = lanes.bits(builder.fadd(total, both))
            nearest = builder.select(builder.icmp_signed("<", low, best), lanes.spread_int(slot), nearest)
            best, second = lanes.least(low, best), lanes.least(second, lanes.most(low, best))
        after += [best, second, nearest]
    return after


@emitted
def screen(
    lanes: Lanes,
    matrix: Value,
    queue: Value,
    origin: Value,
    scale: Value,
    centres32: Value,
    start: Value,
    stop: Value,
    size: Value,
    workspace: Value,
    found: Value,
) -> None:
    """Search the slots from `start` to `stop`, in groups of `size`, for each row in `queue`.

    `found` is (4 * n_groups, queue length). A group's four rows get the slot of the likely nearest centre, a lower and
    an upper bound on the distance to it, and a lower bound on the distance to the others.
    """
    builder, width, number = lanes.builder, lanes.size(matrix, 1), partial(lanes.constant, SINGLE)
    lanes.keep_rolled()
    tile, norms = lanes.aligned(workspace.data), lanes.stack_array(SINGLE, BATCH)
    shifts = builder.bitcast(lanes.at(tile, lanes.times(lanes.plus(width, QUAD), BATCH)), matrix.data.type)
    factor = _normalizer(lanes, shifts.type.pointee, origin, scale, shifts)
    rounding = lanes.spread(_rounding(lanes, width))
    margin = builder.fmul(rounding, number(2.1))

    def larger_norm(slot: Value, norm: Value) -> list[Value]:
        return [lanes.most(lanes.item(lanes.row(centres32, slot), width), norm)]

    largest = lanes.spread(*lanes.fold(start, stop, [SINGLE(0)], larger_norm))

    def rows_at(index: Value) -> list[Value]:
        return [lanes.row(matrix, lanes.item(queue.data, lanes.plus(index, lane))) for lane in range(LANES)]

    def upcoming_row(batch: Value, slot: Value) -> Value:
        """Each quad of centres fetches a row of the next batch as it goes, so that long rows arrive unnoticed."""
        turn = builder.and_(builder.udiv(slot, lanes.whole(QUAD)), lanes.whole(BATCH - 1))
        return lanes.row(matrix, lanes.item(queue.data, lanes.plus(lanes.plus(batch, BATCH), turn)))

    def search(batch: Value, first: Value, line: Value) -> list[Value]:
        far, last = lanes.bits(number(FAR)), lanes.least(lanes.plus(first, size), lanes.whole(stop))
        state = [far, far, lanes.spread_int(first)] * _STRIPS
        state = lanes.fold(
            first,
            last,
            state,
            partial(_measure_four, lanes, tile, norms, centres32, width, partial(upcoming_row, batch)),
            QUAD,
        )
        for strip in range(_STRIPS):
            best, second, slot = state[3 * strip : 3 * strip + 3]
            best, second = (lanes.singles(lanes.most(bits, lanes.constant(INT32, 0))) for bits in (best, second))
            norm = lanes.load(norms, strip * LANES)
            # |c|² is at most that of the largest centre, and at most 2|x|² + 2|x - c|².
            both = builder.fadd(norm, lanes.least(largest, builder.fmul(builder.fadd(norm, best), number(2))))
            high = builder.fadd(lanes.multiply_add(both, margin, best), number(2 * _UNDERFLOW))
            is_sound = builder.fcmp_ordered("<", both, number(_REACH**2 / 2))
            outputs = [builder.sitofp(builder.select(is_sound, slot, lanes.spread_int(first)), best.type)]
            for square, otherwise in (best, 0), (high, np.inf), (second, 0):
                outputs.append(lanes.root(builder.select(is_sound, square, number(otherwise))))
            for offset, output in enumerate(outputs):
                lanes.store(output, lanes.row(found, lanes.plus(line, offset)), lanes.plus(batch, strip * LANES))
        return [lanes.plus(line, N_OUTPUTS)]

    with lanes.loop(0, queue.nitems, BATCH) as batch:
        with lanes.loop(0, BATCH, LANES) as strip:
            index = lanes.plus(batch, strip)
            _prefetch(lanes, rows_at(lanes.plus(index, 2 * BATCH)), width)
            norm = _gather(lanes, rows_at(index), width, factor, shifts, lanes.at(tile, strip))
            lanes.store(builder.fmul(norm, builder.fsub(number(1), rounding)), norms, strip)
        lanes.fold(start, stop, [lanes.whole(0)], partial(search, batch), size)
