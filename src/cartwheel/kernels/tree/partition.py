"""Rows grouped by node. A node's rows are `order[start:stop]`, for its line (start, stop) of `runs`.

The kernels that find sides write one into `sides` for each row, run after run: 0 for left, and 1 for right.
"""

from typing import Any

import numpy as np

from cartwheel.arrays import Array, Mask
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.lanes import LANES, Lanes, emitted
from cartwheel.kernels.tree.routing import FlatMatrix, child_of, value_at


@kernel
def sides_by_split(order: Array, runs: Array, matrix: FlatMatrix, splits: Array, levels: Array, sides: Array) -> None:
    """`splits` has a NODE record for each run."""
    for run in range(len(runs)):
        split, start, size = splits[run], runs[run, 0], runs[run, 1] - runs[run, 0]
        for position in range(size):
            value = value_at(matrix, np.int64(order[np.uint64(start + position)]), np.int64(split.feature))
            sides[position] = child_of(split, levels, value) - split.left
        sides = sides[size:]


@kernel
def sides_by_bin(order: Array, runs: Array, codes: Array, features: Array, goes_left: Mask, sides: Array) -> None:
    """`codes` is (features, rows), and `goes_left` is (runs, bins)."""
    for run in range(len(runs)):
        column, own, rows = codes[features[run]], goes_left[run], order[runs[run, 0] : runs[run, 1]]
        for position in range(len(rows)):
            sides[position] = not own[column[rows[position]]]
        sides = sides[len(rows) :]


@kernel
def regroup(order: Array, runs: Array, sides: Array, side_count: int, grouped: Array, stops: Array) -> None:
    """Write to `grouped` each run's left rows and, if `side_count` is 2, its right rows, and where each group stops."""
    count = np.int64(0)
    for run in range(len(runs)):
        start, size = runs[run, 0], runs[run, 1] - runs[run, 0]
        for side in range(side_count):
            count = stops[side_count * run + side] = _append_side(grouped, count, order, start, sides, size, side)
        sides = sides[size:]


@emitted
def _append_side(lanes: Lanes, out: Any, count: Any, rows: Any, start: Any, sides: Any, size: Any, side: Any) -> Any:
    """Copy to `out[count:]` those of `rows[start : start + size]` that are on `side`, and return the new count.

    All three arrays need LANES items to spare. Loads come before stores, for which some processors make them wait.
    """
    build = lanes.builder

    def update(first: Any, count: Any) -> list[Any]:
        indices = [lanes.plus(first, lane) for lane in range(LANES)]
        items = [(lanes.item(rows.data, lanes.plus(start, at)), lanes.item(sides.data, at)) for at in indices]
        for position, (row, own_side) in zip(indices, items, strict=True):
            build.store(row, lanes.at(out.data, count))
            is_wanted = build.icmp_signed("==", lanes.whole(own_side), side)
            count = lanes.plus(count, build.and_(is_wanted, build.icmp_signed("<", position, size)))
        return [count]

    return lanes.fold(0, size, [count], update, LANES)[0]
