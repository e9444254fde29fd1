"""A model tree's passes over one block of rows. Only sums, counts and ranges come back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.blocks import Rows
from cartwheel.kernels.linear import rows as kernels
from cartwheel.kernels.linear.rows import CELL_FIELDS, GREATEST, LEAST, Design
from cartwheel.kernels.linear.vectors import BIN_SUMS, MISSING_BIN, PROJECTIONS, aligned_zeros
from cartwheel.kernels.records import NODE
from cartwheel.kernels.tree.partition import sides_by_split
from cartwheel.kernels.tree.routing import flat_matrix
from cartwheel.tree.linear.regressors import Designed
from cartwheel.tree.partition import NodePartition


class GroupedRows(NamedTuple):
    """A block whose rows are grouped by the newest nodes of the tree."""

    rows: Rows
    design: Design
    partition: NodePartition


class NodeSplits(NamedTuple):
    """Splits of some of the newest nodes."""

    indices: Integers  # among them
    nodes: Array  # NODE records, of which only the split is filled in
    levels: Array

    def take(self, index: Array) -> "NodeSplits":
        return NodeSplits(self.indices[index], self.nodes.take(index), self.levels)


def joined_splits(parts: Sequence[NodeSplits]) -> NodeSplits:
    if len(parts) == 1:
        return parts[0]
    indices, nodes, levels = zip(*parts, strict=True)
    offsets = np.repeat(np.cumsum([0, *map(len, levels[:-1])]), list(map(len, nodes)))
    splits = NodeSplits(np.concatenate(indices), np.concatenate(nodes, dtype=NODE), np.concatenate(levels))
    splits.nodes["level_start"] += offsets
    splits.nodes["level_stop"] += offsets
    return splits


def in_root(block: Designed) -> GroupedRows:
    return GroupedRows(*block, NodePartition.of_root(np.arange(len(block.rows.matrix), dtype=np.uint32)))


def children(grouped: GroupedRows, splits: NodeSplits) -> GroupedRows:
    """The block grouped by the children of each split, left then right."""
    arguments = flat_matrix(grouped.rows.matrix), splits.nodes, splits.levels
    return grouped._replace(partition=grouped.partition.children(splits.indices, sides_by_split, *arguments))


def moments_of(grouped: GroupedRows, width: int) -> tuple[Floats, Integers]:
    """The moment matrices, of shape (nodes, width, width), and the row count of each node."""
    _, design, partition = grouped
    moments = aligned_zeros(len(partition.runs), width, width)
    kernels.sum_moments(design, *partition, moments, np.empty(len(design.text_columns), np.int64))
    return moments, partition.counts


def moments_of_children(grouped: GroupedRows, splits: NodeSplits, width: int) -> tuple[Floats, Integers]:
    return moments_of(children(grouped, splits), width)


def moments_of_bins(
    grouped: GroupedRows, indices: Integers, grid: Integers, wanted: Mask, width: int
) -> tuple[Floats, Integers]:
    """Those of each node's rows in its `wanted` node bins. A line of `grid` says of which column they are."""
    partition = grouped.partition.left_sides(indices, kernels.sides_by_node_bin, grouped.design.codes, grid, wanted)
    return moments_of(grouped._replace(partition=partition), width)


def add_moments(first: tuple[Floats, Integers], second: tuple[Floats, Integers]) -> tuple[Floats, Integers]:
    return np.add(first[0], second[0], out=first[0]), first[1] + second[1]


def histograms_of(grouped: GroupedRows, indices: Integers, projections: Floats, grids: Integers) -> Floats:
    """Shape (nodes, node bins, BIN_SUMS)."""
    histograms = aligned_zeros(len(indices), grids[0, -1, MISSING_BIN] + 1, BIN_SUMS)
    rows = grouped.design, grouped.partition.order, grouped.partition.runs[indices]
    kernels.fill_histograms(*rows, projections, grids, histograms, np.empty((1, PROJECTIONS)))
    return histograms


def excess_gains(grouped: GroupedRows, projections: Floats, caps: Floats) -> Floats:
    """For each node, the sum of how far its rows' drops in squared error exceed its cap."""
    excess = np.empty(len(caps))
    kernels.sum_excess_gains(grouped.design, *grouped.partition, projections, caps, excess, np.empty((1, PROJECTIONS)))
    return excess


def window_cells(
    grouped: GroupedRows, indices: Integers, features: Integers, windows: Floats, projections: Floats, cells: int
) -> Floats:
    """Shape (nodes, cells + 2, CELL_FIELDS): sums across a window of one column for each node."""
    found = np.zeros((len(windows), cells + 2, CELL_FIELDS))
    found[..., LEAST], found[..., GREATEST] = np.inf, -np.inf
    rows = grouped.design, flat_matrix(grouped.rows.matrix), grouped.partition.order, grouped.partition.runs[indices]
    kernels.sum_window_cells(*rows, features, windows, projections, found, np.empty((1, PROJECTIONS)))
    return found


def merge_cells(first: Floats, second: Floats) -> Floats:
    merged = first + second
    merged[..., LEAST] = np.minimum(first[..., LEAST], second[..., LEAST])
    merged[..., GREATEST] = np.maximum(first[..., GREATEST], second[..., GREATEST])
    return merged
