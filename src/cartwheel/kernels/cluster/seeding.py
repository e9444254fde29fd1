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
            lanes.store(least, lanes.row(squares, row), 0)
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
    """The first index at which a `cumulative` sum exceeds the share `draw` of its total."""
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
    """Fill `seeds`, (n_seeds, n_axes), with rows, and return how many: fewer where every row lies on a seed.

    `draws` is (n_seeds, 8), uniform. `nearest`, (n_rows,), has the squared distances to the seeds so far, and
    `cumulative` their weighted running sum. `tile`, (n_axes, 8), and `squares`, (n_rows, 8), are workspace.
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
