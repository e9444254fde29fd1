"""What a block of rows is asked. Only sums, counts and ranges come back."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.binning import ranges_by_group
from cartwheel.data.blocks import Rows
from cartwheel.kernels.lanes import LANES
from cartwheel.kernels.linear import rows as kernels
from cartwheel.kernels.linear.rows import CELL_FIELDS, GREATEST, LEAST, Design
from cartwheel.kernels.linear.vectors import MISSING_SLOT, SLOT_WIDTH, VIEWS, aligned_zeros
from cartwheel.kernels.records import NODE
from cartwheel.kernels.tree.routing import cells_of
from cartwheel.tree.linear.regressors import Designed
from cartwheel.tree.nodes import Tree
from cartwheel.tree.routing import leaves_of, node_losses


class Level(NamedTuple):
    """A block whose rows are grouped by the newest nodes of the tree."""

    rows: Rows
    design: Design
    order: Array
    runs: Integers  # the start and the stop of each node's rows in `order`


class Splits(NamedTuple):
    """Splits of some of the newest nodes."""

    places: Integers  # among them
    nodes: Array  # NODE records, of which only the split is filled in
    levels: Array

    def take(self, index: Array) -> "Splits":
        return Splits(self.places[index], self.nodes.take(index), self.levels)


def joined_splits(parts: Sequence[Splits]) -> Splits:
    if len(parts) == 1:
        return parts[0]
    places, nodes, levels = zip(*parts, strict=True)
    offsets = np.repeat(np.cumsum([0, *map(len, levels[:-1])]), list(map(len, nodes)))
    splits = Splits(np.concatenate(places), np.concatenate(nodes, dtype=NODE), np.concatenate(levels))
    splits.nodes["level_start"] += offsets
    splits.nodes["level_stop"] += offsets
    return splits


def first_level(block: Designed) -> Level:
    count = len(block.rows.matrix)
    return Level(*block, np.arange(count + LANES, dtype=np.uint32), np.array([[0, count]]))


def next_level(level: Level, splits: Splits) -> Level:
    """The children of each split, left then right."""
    regroup = partial(kernels.divide_runs, cells_of(level.rows.matrix))
    return _regrouped(level, splits.places, 2, regroup, splits.nodes, splits.levels)


def _regrouped(level: Level, places: Integers, parts: int, regroup: Callable[..., None], *rule: Array) -> Level:
    """The level in which a kernel has made so many `parts` of each of some nodes."""
    runs, bounds = level.runs.take(places, axis=0), np.zeros(parts * len(places) + 1, np.int64)
    room = (runs[:, 1] - runs[:, 0]).sum() + LANES
    order = np.empty(room, np.uint32)
    regroup(level.order, runs, *rule, np.empty(room, np.uint8), order, bounds[1:])
    return Level(level.rows, level.design, order, bounds.repeat(2)[1:-1].reshape(-1, 2))


def moments_of(level: Level, width: int) -> tuple[Floats, Integers]:
    """The moment matrix and the row count of each node."""
    moments, active = aligned_zeros(len(level.runs), width, width), np.empty(len(level.design.text_columns), np.int64)
    kernels.sum_moments(level.design, level.order, level.runs, moments, active)
    return moments, level.runs[:, 1] - level.runs[:, 0]


def moments_of_children(level: Level, splits: Splits, width: int) -> tuple[Floats, Integers]:
    return moments_of(next_level(level, splits), width)


def moments_of_slots(
    level: Level, places: Integers, grid: Integers, wanted: Mask, width: int
) -> tuple[Floats, Integers]:
    """For each place, of the node's rows in the wanted slots of one column. Each has a line of `grid`."""
    return moments_of(
        _regrouped(level, places, 1, partial(kernels.select_rows, level.design.codes), grid, wanted), width
    )


def add_moments(first: tuple[Floats, Integers], second: tuple[Floats, Integers]) -> tuple[Floats, Integers]:
    return np.add(first[0], second[0], out=first[0]), first[1] + second[1]


def histograms_of(level: Level, places: Integers, views: Floats, grids: Integers) -> Floats:
    histograms, runs = aligned_zeros(len(places), grids[0, -1, MISSING_SLOT] + 1, SLOT_WIDTH), level.runs[places]
    kernels.fill_histograms(level.design, level.order, runs, views, grids, histograms, np.empty((1, VIEWS)))
    return histograms


def excess_gains(level: Level, views: Floats, caps: Floats) -> Floats:
    excess = np.empty(len(caps))
    kernels.sum_excess_gains(level.design, level.order, level.runs, views, caps, excess, np.empty((1, VIEWS)))
    return excess


def close_look(
    level: Level, places: Integers, features: Integers, windows: Floats, views: Floats, cells: int
) -> Floats:
    found = np.zeros((len(windows), cells + 2, CELL_FIELDS))
    found[..., LEAST], found[..., GREATEST] = np.inf, -np.inf
    rows = level.design, cells_of(level.rows.matrix), level.order, level.runs[places]
    kernels.look_closely(*rows, features, windows, views, found, np.empty((1, VIEWS)))
    return found


def merge_looks(first: Floats, second: Floats) -> Floats:
    merged = first + second
    merged[..., LEAST] = np.minimum(first[..., LEAST], second[..., LEAST])
    merged[..., GREATEST] = np.maximum(first[..., GREATEST], second[..., GREATEST])
    return merged


def leaf_ranges(rows: Rows, tree: Tree) -> Floats:
    """The range of each column, then of the target, by node. Only the leaves' are filled."""
    return ranges_by_group(rows, leaves_of(tree, rows.matrix), len(tree))


def node_errors(rows: Rows, tree: Tree) -> Floats:
    return node_losses(rows, np.arange(len(rows.matrix)), tree, None, np.inf)[:, 0]
