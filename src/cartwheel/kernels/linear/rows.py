"""The passes over rows. Each works on runs of row numbers, `order[start:stop]`, one run for each node."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.linear.vectors import (
    VIEWS,
    add_products,
    add_scaled,
    add_to_slots,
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
        for line in range(len(own)):
            for column in range(line):
                own[np.uint64(column), np.uint64(line)] = own[np.uint64(line), np.uint64(column)]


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
def select_rows(
    codes: Array, order: Array, runs: Array, grid: Array, wanted: Mask, selected: Array, new_runs: Array
) -> None:
    """From each run, the rows whose slot is wanted. Each has a line of `grid` and of `wanted`."""
    count = 0
    for run in range(len(runs)):
        new_runs[run, 0] = count
        for place in range(runs[run, 0], runs[run, 1]):
            row = selected[np.uint64(count)] = order[np.uint64(place)]
            count += wanted[run, np.uint64(slot_of(grid, run, codes, row))]
        new_runs[run, 1] = count


@kernel
def divide_runs(
    cells: Cells, order: Array, runs: Array, splits: Array, levels: Array, divided: Array, halves: Array
) -> None:
    """Write each run's left rows and then its right rows to `divided`, in their old order, and say where."""
    start = 0
    for run in range(len(runs)):
        split, stop = splits[run], start + runs[run, 1] - runs[run, 0]
        left, right = start, stop - 1
        for place in range(runs[run, 0], runs[run, 1]):
            row = divided[np.uint64(left)] = divided[np.uint64(right)] = order[np.uint64(place)]
            goes_right = child_of(split, levels, cell(cells, np.int64(row), split.feature)) - split.left
            left, right = left + 1 - goes_right, right - goes_right
        for step_in in range((stop - left) // 2):
            first, last = np.uint64(left + step_in), np.uint64(stop - 1 - step_in)
            divided[first], divided[last] = divided[last], divided[first]
        halves[run, 0, 0], halves[run, 0, 1], halves[run, 1, 0], halves[run, 1, 1] = start, left, left, stop
        start = stop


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
        width = max(high / 2 - low / 2, 5e-324)
        for place in range(runs[run, 0], runs[run, 1]):
            row = np.int64(order[np.uint64(place)])
            value = cell(cells, row, features[run])
            at, saving = (value > high) * (inner + 1), 0.0
            if (value >= low) & (value <= high):
                at = 1 + min(np.int64((value / 2 - low / 2) / width * inner), inner - 1)
                _view(design, row, views[run], seen)
                saving = (seen[0, 1] - seen[0, 0]) * (seen[0, 1] + seen[0, 0])
            sums = found[run, np.uint64(at)]
            sums[ROWS] += value == value
            sums[SAVING] += saving
            sums[SQUARED_SAVING] += saving * saving
            sums[LEAST] = value if value < sums[LEAST] else sums[LEAST]
            sums[GREATEST] = value if value > sums[GREATEST] else sums[GREATEST]


@kernel
def widen_ranges(cells: Cells, target: Floats, leaves: Array, ranges: Floats) -> None:
    """For each leaf, the range of each column and, last, of the target."""
    for row in range(cells.row_count):
        own = ranges[leaves[row]]
        for column in range(cells.column_count + 1):
            value = cell(cells, row, column) if column < cells.column_count else target[row]
            own[column, 0] = value if value < own[column, 0] else own[column, 0]
            own[column, 1] = value if value > own[column, 1] else own[column, 1]
