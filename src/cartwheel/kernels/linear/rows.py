"""A model tree's passes over rows. Each takes the rows of some nodes as `order` and `runs`: see `tree.partition`.

`projections`, of shape (runs, regressors, PROJECTIONS), holds linear functions of a row, the first of which is its
residual. `projected`, of shape (1, PROJECTIONS), is workspace.
"""

import math
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.linear.vectors import (
    PROJECTIONS,
    add_products,
    add_scaled,
    add_to_bins,
    mirror,
    node_bin_of,
    prefetch_item,
    prefetch_row,
    project,
)
from cartwheel.kernels.tree.routing import FlatMatrix, value_at

# What a cell of the window around a cut holds.
CELL_FIELDS = 4
ROWS, SAVING, LEAST, GREATEST = range(CELL_FIELDS)

_TILE = 32
_AHEAD = 8


class Design(NamedTuple):
    """Rows as regressors, each times the square root of the row's weight.

    The indicators of levels come last, and are not stored: each row has at most one for each text column.
    """

    values: Floats  # (rows, padded): 1, the target, and the numeric regressors
    used: int  # columns of `values` before its padding
    codes: Array  # (rows, features): each value's bin
    text_columns: Array  # the features that have indicators
    text_offsets: Array  # where each one's codes start in `indicators`
    indicators: Array  # the regressor of each level, or 0 if it has none


@step
def indicator(design: Design, row: int, text: int) -> int:
    """The regressor that is 1 for a row's level in one of the text columns, or 0 if there is none."""
    return design.indicators[design.text_offsets[text] + design.codes[row, design.text_columns[text]]]


@kernel
def sum_moments(design: Design, order: Array, runs: Array, moments: Floats, active: Array) -> None:
    """Add to `moments`, of shape (runs, regressors, regressors), the weighted products of the regressors."""
    for run in range(len(runs)):
        own, last = moments[run], runs[run, 1] - 1
        for start in range(runs[run, 0], last + 1, _TILE):
            stop = min(start + _TILE, last + 1)
            for position in range(start, stop):
                prefetch_row(design.values, order[np.uint64(min(position + _TILE, last))])
                row, count = np.int64(order[np.uint64(position)]), 0
                for text in range(len(design.text_columns)):
                    regressor = active[count] = indicator(design, row, text)
                    if regressor:
                        count, root = count + 1, design.values[row, 0]
                        add_scaled(own, regressor, design.values, row, root, design.used)
                        for earlier in range(count):
                            own[np.uint64(regressor), np.uint64(active[earlier])] += root * root
            add_products(own, design.values, design.used, order, start, stop)
        mirror(own)


@step
def _project_row(design: Design, row: int, projections: Floats, projected: Floats) -> None:
    project(projected, projections, design.values, row, design.used)
    for text in range(len(design.text_columns)):
        regressor = indicator(design, row, text)
        add_scaled(projected, 0, projections, regressor, design.values[row, 0] * (regressor > 0), PROJECTIONS)


@kernel
def fill_histograms(
    design: Design, order: Array, runs: Array, projections: Floats, grids: Array, histograms: Floats, projected: Floats
) -> None:
    """Add each row to its node bin in every column. `histograms` is (runs, node bins, BIN_SUMS)."""
    for run in range(len(runs)):
        own_projections, grid, histogram, stop = projections[run], grids[run], histograms[run], runs[run, 1]
        for position in range(runs[run, 0], stop):
            coming, row = order[min(position + _AHEAD, stop - 1)], np.int64(order[position])
            prefetch_row(design.values, coming)
            prefetch_row(design.codes, coming)
            _project_row(design, row, own_projections, projected)
            add_to_bins(histogram, projected, design.values, design.codes, row, grid)


@kernel
def sum_excess_gains(
    design: Design, order: Array, runs: Array, projections: Floats, caps: Floats, excess: Floats, projected: Floats
) -> None:
    """For each run, how far its rows' gains exceed its cap: the second projection's square less the first's."""
    for run in range(len(runs)):
        own_projections, stop, total = projections[run], runs[run, 1], 0.0
        for position in range(runs[run, 0], stop):
            prefetch_row(design.values, order[min(position + _TILE, stop - 1)])
            _project_row(design, np.int64(order[position]), own_projections, projected)
            total += max((projected[0, 1] - projected[0, 0]) * (projected[0, 1] + projected[0, 0]) - caps[run], 0.0)
        excess[run] = total


@kernel
def sides_by_node_bin(order: Array, runs: Array, codes: Array, grid: Array, goes_left: Mask, sides: Array) -> None:
    """As the kernels of `tree.partition` do. Each run has a line of `grid`, and one of `goes_left`."""
    for run in range(len(runs)):
        start, size = runs[run, 0], runs[run, 1] - runs[run, 0]
        for position in range(size):
            node_bin = node_bin_of(grid, run, codes, order[np.uint64(start + position)])
            sides[position] = not goes_left[run, np.uint64(node_bin)]
        sides = sides[size:]


@kernel
def sum_window_cells(
    design: Design,
    matrix: FlatMatrix,
    order: Array,
    runs: Array,
    features: Array,
    windows: Floats,
    projections: Floats,
    found: Floats,
    projected: Floats,
) -> None:
    """Sum, in even cells across a window of one column, the second projection's square less the first's.

    That is the error saved by sending a row left. `windows` is (runs, 2), and `found` is (runs, cells, CELL_FIELDS).
    The first and the last cell count the rows outside the window.
    """
    inner = found.shape[1] - 2
    for run in range(len(runs)):
        low, high = windows[run, 0], windows[run, 1]
        width, below, above, greatest, least = max(high / 2 - low / 2, 5e-324), 0, 0, -math.inf, math.inf
        feature, stop = features[run], runs[run, 1]
        for position in range(runs[run, 0], stop):
            coming, row = order[np.uint64(min(position + _TILE, stop))], np.int64(order[np.uint64(position)])
            prefetch_item(matrix.flat, coming * matrix.row_step + feature * matrix.column_step)
            value = value_at(matrix, row, feature)
            below, above = below + (value < low), above + (value > high)
            greatest = max(greatest, value if value < low else -math.inf)
            least = min(least, value if value > high else math.inf)
            if min(value - low, high - value) >= 0:  # one branch, which is seldom taken
                _project_row(design, row, projections[run], projected)
                saving = (projected[0, 1] - projected[0, 0]) * (projected[0, 1] + projected[0, 0])
                sums = found[run, 1 + min(np.int64((value / 2 - low / 2) / width * inner), inner - 1)]
                sums[ROWS] += 1
                sums[SAVING] += saving
                sums[LEAST], sums[GREATEST] = min(sums[LEAST], value), max(sums[GREATEST], value)
        first, last = found[run, 0], found[run, inner + 1]
        first[ROWS], first[GREATEST], last[ROWS], last[LEAST] = below, greatest, above, least


@kernel
def choose_boundaries(found: Floats, least_rows: Floats, sides: Array) -> None:
    """Write to `sides`, of shape (runs, 2), the occupied cells beside the boundary that saves the most error.

    It is chosen among those that fall least short of leaving `least_rows` on each side. Where all rows share a cell,
    it is on both sides.
    """
    for run in range(len(found)):
        cells, last, least, best = found[run], 0, math.inf, -math.inf
        rows = rest = saving = 0.0
        for at in range(len(cells)):
            rest += cells[at, ROWS]
        for at in range(len(cells)):
            if cells[at, ROWS]:
                shortfall = max(max(least_rows[run, 0] - rows, least_rows[run, 1] - rest), 0.0) if rows else math.inf
                if (shortfall < least) | ((shortfall == least) & (saving > best)):
                    least, best, sides[run, 0], sides[run, 1] = shortfall, saving, last if rows else at, at
                rows, rest, last = rows + cells[at, ROWS], rest - cells[at, ROWS], at
                saving += cells[at, SAVING]
