"""Greedy k-means++."""

from cartwheel.arrays import Floats
from cartwheel.kernels.cluster.pairs import AT_ONCE, tile_squares
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.lanes import DOUBLE, LANES, Lanes, Value, emitted


@emitted
def _best_lane(lanes: Lanes, tile: Value, matrix: Value, weight: Value, nearest: Value, squares: Value) -> Value:
    """Which of a tile's candidates leaves the least error. `squares` gets what each would make of `nearest`."""
    builder, count = lanes.builder, lanes.size(matrix, 0)

    def add_rows(first: Value, errors: Value) -> list[Value]:
        for is_inside, row, to_tile in tile_squares(lanes, tile, matrix, first, count):
            least = lanes.least(to_tile, lanes.spread(lanes.item(nearest.data, row)))
            lanes.store(least, lanes.line(squares, row), 0)
            row_weight = builder.select(is_inside, lanes.item(weight.data, row), DOUBLE(0))
            errors = lanes.multiply_add(least, lanes.spread(row_weight), errors)
        return [errors]

    (errors,) = lanes.fold(0, count, [lanes.constant(DOUBLE, 0)], add_rows, AT_ONCE)
    best = lanes.whole(0)
    for lane in map(lanes.whole, range(1, LANES)):
        is_less = builder.fcmp_ordered("<", *(builder.extract_element(errors, index) for index in (lane, best)))
        best = builder.select(is_less, lane, best)
    return best


@step
def weighted_draw(cumulative: Floats, draw: float) -> int:
    """The row at which a running sum passes this share of its total."""
    low, high, drawn = 0, len(cumulative) - 1, draw * cumulative[-1]
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if cumulative[middle] > drawn else (middle + 1, high)
    return low


@kernel
def add_seeds(
    matrix: Floats,
    weight: Floats,
    draws: Floats,
    seeds: Floats,
    tile: Floats,
    nearest: Floats,
    cumulative: Floats,
    squares: Floats,
) -> int:
    """Choose rows as seeds, and return how many: fewer than asked where every row lies on a seed.

    `nearest` has each row's squared distance to the seeds so far, and `cumulative` the running sum of their
    errors, from which each line of `draws` draws candidates.
    """
    for seed in range(len(seeds)):
        if cumulative[-1] == 0:
            return seed
        for lane in range(LANES):
            row = weighted_draw(cumulative, draws[seed, lane])
            for column in range(len(tile)):
                tile[column, lane] = matrix[row, column]
        best, error = _best_lane(tile, matrix, weight, nearest, squares), 0.0
        for column in range(len(tile)):
            seeds[seed, column] = tile[column, best]
        for row in range(len(matrix)):
            nearest[row] = squares[row, best]
            cumulative[row] = error = error + weight[row] * nearest[row]
    return len(seeds)
