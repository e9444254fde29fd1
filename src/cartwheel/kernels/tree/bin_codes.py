"""From values to the numbers of their bins."""

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.tree.routing import TILE, FlatMatrix, value_at


@kernel(allocates=True)
def assign_bins(matrix: FlatMatrix, edges: Floats, offsets: Array, is_text: Mask, codes: Array, ranges: Floats) -> None:
    """Fill `codes`, of shape (features, rows), and widen `ranges`, of shape (features, 2), to take in the values."""
    values, found = np.zeros(TILE), np.empty(TILE, np.uint64)
    for start in range(0, matrix.row_count, TILE):
        size = min(TILE, matrix.row_count - start)
        for feature in range(matrix.column_count):
            low, high = ranges[feature, 0], ranges[feature, 1]
            for position in range(size):
                value = values[position] = value_at(matrix, start + position, feature)
                low = value if value < low else low
                high = value if value > high else high
            ranges[feature, 0], ranges[feature, 1] = low, high
            own_edges, own_codes = edges[offsets[feature] : offsets[feature + 1] - 1], codes[feature, start:]
            if is_text[feature]:
                for position in range(size):
                    found[position] = values[position] if values[position] > 0 else 0
            else:
                _search_edges(own_edges, values, found)
            for position in range(size):
                own_codes[position] = (
                    found[position] if values[position] == values[position] else np.uint64(len(own_edges))
                )


@step
def _search_edges(edges: Floats, values: Floats, found: Array) -> None:
    """The first edge that each value does not exceed. The searches advance together, to overlap their loads."""
    for position in range(TILE):
        found[position] = 0
    candidates = len(edges)
    while candidates > 1:
        half = candidates >> 1
        probes = edges[half - 1 :]
        for position in range(TILE):
            found[position] += np.uint64(probes[found[position]] < values[position]) * np.uint64(half)
        candidates -= half


@kernel
def widen_ranges(matrix: FlatMatrix, target: Floats, groups: Array, ranges: Floats) -> None:
    """Widen `ranges`, of shape (groups, features + 1, 2), to take in each group's values and, last, its targets."""
    for row in range(matrix.row_count):
        own = ranges[groups[row]]
        for column in range(matrix.column_count + 1):
            value = value_at(matrix, row, column) if column < matrix.column_count else target[row]
            own[column, 0] = value if value < own[column, 0] else own[column, 0]
            own[column, 1] = value if value > own[column, 1] else own[column, 1]
