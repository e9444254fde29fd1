"""The best place for a cut among all distinct values, given the equations on its two sides."""

import numpy as np

from cartwheel.arrays import Floats
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.rows import GREATEST, LEAST, ROWS, SAVING, SQUARED_SAVING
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
    features, least_rows = splits.nodes["feature"].astype(np.int64), np.maximum(least_rows, 1)
    for _ in range(_MOST_LOOKS):
        arguments = splits.places[unsettled], features[unsettled], windows, views[unsettled], _CELLS
        cells = level.reduce(row_sums.close_look, *arguments, merge=row_sums.merge_looks)
        rows, savings, least = cells[..., ROWS].cumsum(axis=1), cells[..., SAVING].cumsum(axis=1), least_rows[unsettled]
        rest = rows[:, -1:] - rows
        shortfall = np.maximum(np.maximum(least[:, :1] - rows, least[:, 1:] - rest), 0)
        shortfall[cells[..., ROWS] * rest == 0] = np.inf
        savings[shortfall > shortfall.min(axis=1, keepdims=True)] = -np.inf
        each, best = np.arange(len(cells)), savings.argmax(axis=1)
        following = (rows > rows[each, best, None]).argmax(axis=1)
        below, above = cells[each, best], cells[each, following]
        gaps[unsettled, 0], gaps[unsettled, 1] = below[:, GREATEST], above[:, LEAST]
        low = np.where(best > 0, below[:, LEAST], below[:, GREATEST])
        high = np.where(following <= _CELLS, above[:, GREATEST], above[:, LEAST])
        mixed = (low < below[:, GREATEST]) | (high > above[:, LEAST])
        mixed &= np.sqrt(below[:, SQUARED_SAVING] + above[:, SQUARED_SAVING]) >= _LEAST_STAKE * noise[unsettled]
        if not len(unsettled := unsettled[mixed]):
            break
        windows = np.column_stack([low, high])[mixed]
    return gaps
