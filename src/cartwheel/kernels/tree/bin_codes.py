"""From values to the numbers of their bins."""

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.tree.routing import TILE, Cells, cell


@kernel(allocates=True)
def assign_bins(cells: Cells, edges: Floats, offsets: Array, is_text: Mask, codes: Array, ranges: Floats) -> None:
    """Fill `codes`, features by rows, and widen each feature's range."""
    values, found = np.zeros(TILE), np.empty(TILE, np.uint64)
    for start in range(0, cells.row_count, TILE):
        size = min(TILE, cells.row_count - start)
        for feature in range(cells.column_count):
            low, high = ranges[feature, 0], ranges[feature, 1]
            for place in range(size):
                value = values[place] = cell(cells, start + place, feature)
                low = value if value < low else low
                high = value if value > high else high
            ranges[feature, 0], ranges[feature, 1] = low, high
            own_edges, own_codes = edges[offsets[feature] : offsets[feature + 1] - 1], codes[feature, start:]
            if is_text[feature]:
                for place in range(size):
                    found[place] = values[place] if values[place] > 0 else 0
            else:
                _search_edges(own_edges, values, found)
            for place in range(size):
                own_codes[place] = found[place] if values[place] == values[place] else np.uint64(len(own_edges))


@step
def _search_edges(edges: Floats, values: Floats, found: Array) -> None:
    """The first edge that each value does not exceed. The searches advance together, to overlap their loads."""
    for place in range(TILE):
        found[place] = 0
    candidates = len(edges)
    while candidates > 1:
        half = candidates >> 1
        probes = edges[half - 1 :]
        for place in range(TILE):
            found[place] += np.uint64(probes[found[place]] < values[place]) * np.uint64(half)
        candidates -= half


@kernel
def widen_ranges(cells: Cells, target: Floats, leaves: Array, ranges: Floats) -> None:
    """For each leaf, the range of each column and, last, of the target."""
    for row in range(cells.row_count):
        own = ranges[leaves[row]]
        for column in range(cells.column_count + 1):
            value = cell(cells, row, column) if column < cells.column_count else target[row]
            own[column, 0] = value if value < own[column, 0] else own[column, 0]
            own[column, 1] = value if value > own[column, 1] else own[column, 1]
