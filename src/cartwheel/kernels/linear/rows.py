"""The passes over rows. Each works on runs of row numbers, `order[start:stop]`, one run for each node."""

import math
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.linear.vectors import (
    VIEWS,
    add_products,
    add_scaled,
    add_to_slots,
    append_marked,
    mirror,
    prefetch_item,
    prefetch_row,
    project,
    slot_of,
)
from cartwheel.kernels.tree.routing import Cells, cell, child_of

# What a cell of a close look at a cut holds.
CELL_FIELDS = 5
ROWS, SAVING, SQUARED_SAVING, LEAST, GREATEST = range(CELL_FIELDS)

_TILE = 32
_AHEAD = 8


class Design(NamedTuple):
    """Rows as regressors, each times the square root of the row's weight.

    The indicators of levels come last, and are not stored: each row has at most one for each text column.
    """

    values: Floats  # 1, the target, and the numeric regressors
    used: int  # columns of `values` before its padding
    codes: Array  # of each row's bin in each column
    text_columns: Array
    text_offsets: Array  # where each one's codes start in `indicators`
    indicators: Array  # the regressor of each level, or 0 if it has none


@step
def indicator(design: Design, row: int, text: int) -> int:
    return design.indicators[design.text_offsets[text] + design.codes[row, design.text_columns[text]]]


@kernel
def sum_moments(design: Design, order: Array, runs: Array, moments: Floats, active: Array) -> None:
    """The weighted sums of products of the regressors over each run."""
    for run in range(len(runs)):
        own, last = moments[run], runs[run, 1] - 1
        for start in range(runs[run, 0], last + 1, _TILE):
            stop = min(start + _TILE, last + 1)
            for place in range(start, stop):
                prefetch_row(design.values, order[np.uint64(min(place + _TILE, last))])
                row, count = np.int64(order[np.uint64(place)]), 0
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
def _view(design: Design, row: int, views: Floats, seen: Floats) -> None:
    project(seen, views, design.values, row, design.used)
    for text in range(len(design.text_columns)):
        regressor = indicator(design, row, text)
        add_scaled(seen, 0, views, regressor, design.values[row, 0] * (regressor > 0), VIEWS)


@kernel
def fill_histograms(
    design: Design, order: Array, runs: Array, views: Floats, grids: Array, histograms: Floats, seen: Floats
) -> None:
    for run in range(len(runs)):
        own_views, grid, histogram, stop = views[run], grids[run], histograms[run], runs[run, 1]
        for place in range(runs[run, 0], stop):
            coming, row = order[min(place + _AHEAD, stop - 1)], np.int64(order[place])
            prefetch_row(design.values, coming)
            prefetch_row(design.codes, coming)
            _view(design, row, own_views, seen)
            add_to_slots(histogram, seen, design.values, design.codes, row, grid)


@kernel
def sum_excess_gains(
    design: Design, order: Array, runs: Array, views: Floats, caps: Floats, excess: Floats, seen: Floats
) -> None:
    """For each run, how far its rows' gains exceed its cap. A gain is the second view's square less the first's."""
    for run in range(len(runs)):
        own_views, stop, total = views[run], runs[run, 1], 0.0
        for place in range(runs[run, 0], stop):
            prefetch_row(design.values, order[min(place + _TILE, stop - 1)])
            _view(design, np.int64(order[place]), own_views, seen)
            total += max((seen[0, 1] - seen[0, 0]) * (seen[0, 1] + seen[0, 0]) - caps[run], 0.0)
        excess[run] = total


@kernel
def select_rows(
    codes: Array, order: Array, runs: Array, grid: Array, wanted: Mask, marks: Array, selected: Array, stops: Array
) -> None:
    """From each run, the rows whose slot is wanted, and where they stop. Each has a line of `grid` and of `wanted`."""
    count = np.int64(0)
    for run in range(len(runs)):
        start, size = runs[run, 0], runs[run, 1] - runs[run, 0]
        for place in range(size):
            marks[place] = wanted[run, np.uint64(slot_of(grid, run, codes, order[np.uint64(start + place)]))]
        count = stops[run] = append_marked(selected, count, order, start, marks, size, 1)


@kernel
def divide_runs(
    cells: Cells, order: Array, runs: Array, splits: Array, levels: Array, marks: Array, divided: Array, stops: Array
) -> None:
    """Each run's left rows and then its right rows, in their old order, and where they stop."""
    count = np.int64(0)
    for run in range(len(runs)):
        split, start, size = splits[run], runs[run, 0], runs[run, 1] - runs[run, 0]
        for place in range(size):
            value = cell(cells, np.int64(order[np.uint64(start + place)]), np.int64(split.feature))
            marks[place] = child_of(split, levels, value) - split.left
        for side in range(2):
            count = stops[2 * run + side] = append_marked(divided, count, order, start, marks, size, side)


@kernel
def look_closely(
    design: Design,
    cells: Cells,
    order: Array,
    runs: Array,
    features: Array,
    windows: Floats,
    views: Floats,
    found: Floats,
    seen: Floats,
) -> None:
    """Sum, in even cells across a window of one column, the error saved by the first view's residual over the second's.

    The first and the last cell take the rows outside the window, and save nothing.
    """
    inner = found.shape[1] - 2
    for run in range(len(runs)):
        low, high = windows[run, 0], windows[run, 1]
        width, below, above, greatest, least = max(high / 2 - low / 2, 5e-324), 0, 0, -math.inf, math.inf
        feature, stop = features[run], runs[run, 1]
        for place in range(runs[run, 0], stop):
            coming, row = order[np.uint64(min(place + _TILE, stop))], np.int64(order[np.uint64(place)])
            prefetch_item(cells.flat, coming * cells.row_step + feature * cells.column_step)
            value = cell(cells, row, feature)
            below, above = below + (value < low), above + (value > high)
            greatest = max(greatest, value if value < low else -math.inf)
            least = min(least, value if value > high else math.inf)
            if min(value - low, high - value) >= 0:  # one branch, which is seldom taken
                _view(design, row, views[run], seen)
                saving = (seen[0, 1] - seen[0, 0]) * (seen[0, 1] + seen[0, 0])
                sums = found[run, 1 + min(np.int64((value / 2 - low / 2) / width * inner), inner - 1)]
                sums[ROWS] += 1
                sums[SAVING] += saving
                sums[SQUARED_SAVING] += saving * saving
                sums[LEAST], sums[GREATEST] = min(sums[LEAST], value), max(sums[GREATEST], value)
        first, last = found[run, 0], found[run, inner + 1]
        first[ROWS], first[GREATEST], last[ROWS], last[LEAST] = below, greatest, above, least


@kernel
def choose_boundaries(found: Floats, least_rows: Floats, sides: Array, shortfalls: Floats) -> None:
    """The occupied cells beside the boundary that saves most, among those that come closest to leaving enough rows.

    Where all rows share a cell, it is on both sides and the shortfall is infinite.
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
        shortfalls[run] = least
