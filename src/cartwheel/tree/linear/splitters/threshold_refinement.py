"""The best threshold among all distinct values, given the equations on the two sides of a cut."""

import numpy as np

from cartwheel.arrays import Floats
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.rows import GREATEST, LEAST, choose_boundaries
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.row_sums import GroupedRows, NodeSplits

_CELLS = 128
_MOST_PASSES = 6


def best_gaps(
    grouped: Blocks[GroupedRows],
    splits: NodeSplits,
    windows: Floats,
    projections: Floats,
    least_rows: Floats,
) -> Floats:
    """Shape (splits, 2): the values just below and above each best cut that leaves `least_rows` on its sides.

    `projections` give the residuals under the left and the right equation. Each pass cuts the `windows` into cells,
    and the next takes only the two cells beside the best boundary.
    """
    gaps, unsettled = np.empty((len(windows), 2)), np.arange(len(windows))
    arguments = splits.indices, splits.nodes["feature"].astype(np.int64), windows, projections
    for _ in range(_MOST_PASSES):
        cells = grouped.reduce(row_sums.window_cells, *arguments, _CELLS, merge=row_sums.merge_cells)
        sides, again, narrower = np.zeros((len(cells), 2), np.int64), [], []
        choose_boundaries(cells, least_rows[unsettled], sides)
        for index, (cut, (first, second)) in enumerate(zip(unsettled.tolist(), sides.tolist(), strict=True)):
            below, above = cells[index, first].tolist(), cells[index, second].tolist()
            gaps[cut] = gap = below[GREATEST], above[LEAST]
            # The outermost cells lie beyond the window.
            window = below[LEAST] if first else gap[0], above[GREATEST] if second <= _CELLS else gap[1]
            if window != gap:
                again.append(index)
                narrower.append(window)
        if not again:
            break
        unsettled = unsettled[again]
        arguments = arguments[0][again], arguments[1][again], np.array(narrower), projections[unsettled]
    return gaps
