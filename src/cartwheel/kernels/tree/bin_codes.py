"""From values to the numbers of their bins."""

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.tree.routing import TILE, Cells, cell


@kernel(allocates=True)
def assign_bins(cells: Cells, edges: Floats, offsets: Array, is_text: Mask, codes: Array, ranges: Floats) -> None:
    """A value's bin is the first whose edge it does not exceed. Also widens each feature's range."""
    values, found = np.empty(TILE), np.empty(TILE, np.uint64)
    for start in range(0, cells.row_count, TILE):
        size = min(TILE, cells.row_count - start)
        for feature in range(cells.column_count):
            own_edges = edges[offsets[feature] : offsets[feature + 1]]
            missing = len(own_edges) - 1
            low, high = ranges[feature, 0], ranges[feature, 1]
            for place in range(size):
                value = values[place] = cell(cells, start + place, feature)
                found[place] = value if is_text[feature] and value == value else 0
                low = value if value < low else low
                high = value if value > high else high
            ranges[feature, 0], ranges[feature, 1] = low, high
            # The tile's binary searches advance together, so that none waits for its own loads.
            candidates = 0 if is_text[feature] else missing
            while candidates > 1:
                half = candidates >> 1
                probes = own_edges[half - 1 :]
                for place in range(size):
                    found[place] += np.uint64(half) * np.uint64(probes[found[place]] < values[place])
                candidates -= half
            for place in range(size):
                codes[np.uint64(start + place), feature] = found[place] if values[place] == values[place] else missing
