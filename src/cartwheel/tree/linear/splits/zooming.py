"""The best place for a cut among all distinct values, given the equations on its two sides."""

import math

import numpy as np

from cartwheel.arrays import Floats
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.rows import GREATEST, LEAST, SQUARED_SAVING, choose_boundaries
from cartwheel.kernels.linear.vectors import VIEWS
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.node_fits import residual_of
from cartwheel.tree.linear.row_sums import Level, Splits

_CELLS = 128
_MOST_LOOKS = 6
# A closer look must have so many noise variances at stake, or it would only chase the noise.
_LEAST_STAKE = 8.0


def best_gaps(
    level: Blocks[Level], splits: Splits, windows: Floats, equations: Floats, noise: Floats, least_rows: Floats
) -> Floats:
    """The values just below and just above each best cut, which leaves `least_rows` with a value on each side.

    Each look cuts the window into cells, and the next one looks only at the two beside the best boundary.
    """
    views = np.zeros((len(windows), equations.shape[2], VIEWS))
    views[..., :2] = residual_of(equations).mT
    gaps, unsettled = np.empty((len(windows), 2)), np.arange(len(windows))
    arguments = splits.places, splits.nodes["feature"].astype(np.int64), windows, views
    for _ in range(_MOST_LOOKS):
        cells = level.reduce(row_sums.close_look, *arguments, _CELLS, merge=row_sums.merge_looks)
        sides, shortfalls, again, narrower = np.zeros((len(cells), 2), np.int64), np.empty(len(cells)), [], []
        choose_boundaries(cells, least_rows[unsettled], sides, shortfalls)
        for index, (cut, (first, second)) in enumerate(zip(unsettled.tolist(), sides.tolist(), strict=True)):
            below, above = cells[index, first].tolist(), cells[index, second].tolist()
            gaps[cut] = gap = below[GREATEST], above[LEAST]
            # The outermost cells lie beyond the window.
            window = below[LEAST] if first else gap[0], above[GREATEST] if second <= _CELLS else gap[1]
            stake = math.sqrt(below[SQUARED_SAVING] + above[SQUARED_SAVING])
            if window != gap and (shortfalls[index] or stake >= _LEAST_STAKE * noise[cut]):
                again.append(index)
                narrower.append(window)
        if not again:
            break
        unsettled = unsettled[again]
        arguments = arguments[0][again], arguments[1][again], np.array(narrower), views[unsettled]
    return gaps
