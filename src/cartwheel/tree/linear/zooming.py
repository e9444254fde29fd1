"""The best place for a cut among all distinct values, given the equations on its two sides."""

import numpy as np

from cartwheel.arrays import Floats, Integers
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.rows import GREATEST, LEAST, ROWS, SAVING
from cartwheel.kernels.linear.vectors import VIEWS
from cartwheel.tree.linear import passes
from cartwheel.tree.linear.fits import residual_of
from cartwheel.tree.linear.passes import Level, Splits

_CELLS = 128
_MOST_LOOKS = 6


def best_gaps(level: Blocks[Level], splits: Splits, windows: Floats, equations: Floats, least_rows: Integers) -> Floats:
    """The values just below and just above each best cut, which leaves `least_rows` with a value on each side.

    Each look cuts the window into cells, and the next one looks only at the two beside the best boundary.
    """
    views = np.zeros((len(windows), equations.shape[2], VIEWS))
    views[..., :2] = residual_of(equations).transpose(0, 2, 1)
    gaps, unsettled = np.empty((len(windows), 2)), np.arange(len(windows))
    for _ in range(_MOST_LOOKS):
        arguments = splits.take(unsettled), windows, views[unsettled], _CELLS
        cells = level.reduce(passes.close_look, *arguments, merge=passes.merge_looks)
        rows, savings = np.cumsum(cells[..., ROWS], axis=1), np.cumsum(cells[..., SAVING], axis=1)
        least = np.maximum(least_rows[unsettled], 1)
        shortfall = np.maximum(np.maximum(least[:, :1] - rows, least[:, 1:] - (rows[:, -1:] - rows)), 0)
        shortfall[(cells[..., ROWS] == 0) | (rows == rows[:, -1:])] = np.inf
        savings[shortfall > shortfall.min(axis=1, keepdims=True)] = -np.inf
        each, best = np.arange(len(cells)), savings.argmax(axis=1)
        following = (rows > rows[each, best, None]).argmax(axis=1)
        below, above = cells[each, best], cells[each, following]
        gaps[unsettled, 0], gaps[unsettled, 1] = below[:, GREATEST], above[:, LEAST]
        low = np.where(best > 0, below[:, LEAST], below[:, GREATEST])
        high = np.where(following <= _CELLS, above[:, GREATEST], above[:, LEAST])
        mixed = (low < below[:, GREATEST]) | (high > above[:, LEAST])
        unsettled, windows = unsettled[mixed], np.column_stack([low, high])[mixed]
        if not len(unsettled):
            break
    return gaps
