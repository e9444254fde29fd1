"""Binned search over blocks of rows: two passes a depth, from which only sums come back."""

from dataclasses import dataclass
from operator import iadd
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.binning import Bins
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.folds import Fold
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.records import NODE
from cartwheel.kernels.tree import histograms as kernels
from cartwheel.kernels.tree.criteria import (
    AMOUNTS,
    COUNT,
    SQUARED_ERROR,
    TIE,
    WEIGHT,
    Criterion,
    SplitParams,
    pass_bounds_down,
)
from cartwheel.kernels.tree.level_sets import new_scratch
from cartwheel.kernels.tree.partition import sides_by_bin
from cartwheel.tree.cart.cuts import set_thresholds
from cartwheel.tree.nodes import NO_LEVELS, Subtrees, Tree
from cartwheel.tree.partition import NodePartition

# A histogram found by subtraction carries its parent's rounding, which would swamp a much purer child.
_LEAST_COST_SHARE = 1e-3
_BINS_PER_TASK = 1 << 14
_PASS_BYTES = 1 << 26  # of the histograms that one pass finds; a wider level takes several passes
_MOST_KEPT_BYTES = 1 << 29  # of those kept for subtraction


@dataclass(frozen=True)
class BinnedProblem:
    blocks: Blocks[Rows]  # whose matrices hold bin codes
    bins: Bins
    width: int
    params: SplitParams
    midpoint: bool


class GroupedCodes(NamedTuple):
    """One block's rows, whose matrix holds bin codes, grouped by the newest nodes."""

    rows: Rows
    partition: NodePartition
    members: kernels.Members

    @classmethod
    def of(cls, rows: Rows, partition: NodePartition) -> "GroupedCodes":
        assert rows.target is not None
        order = partition.order[: partition.runs[-1, 1]]
        weight = np.empty(0) if rows.weight is None else rows.weight.take(order)
        return cls(rows, partition, kernels.Members(*partition, rows.target.take(order), weight))


def histogram_bytes(bins: Bins, width: int) -> int:
    """The size of one node's histograms."""
    return 8 * int(bins.offsets[-1]) * (AMOUNTS + width)


class BinnedGrower:
    """A `Grower` that finds splits from the sums in each bin."""

    def __init__(self, problem: BinnedProblem, threads: Threads, fold: Fold | None) -> None:
        self._problem, self._params, self._threads = problem, problem.params, threads
        self._grouped = problem.blocks.map(in_root, fold)
        self._first_newest = 0
        self._histograms: dict[int, Floats] = {}  # of the newest nodes' parents

    def root(self) -> Tree:
        nodes, values = np.zeros(1, NODE), np.zeros((1, self._problem.width))
        nodes["least_mean"], nodes["most_mean"] = -np.inf, np.inf
        describe_nodes(self._grouped, self._params, nodes, values, are_centred=False)
        return Tree(nodes, values, NO_LEVELS)

    def expand(self, tree: Tree, frontier: Integers) -> list[Subtrees]:
        bins, width = self._problem.bins, self._problem.width
        nodes, values = np.zeros(3 * len(frontier), NODE), np.zeros((3 * len(frontier), width))
        nodes[: len(frontier)], values[: len(frontier)] = tree.nodes[frontier], tree.values[frontier]
        sides = np.zeros((len(frontier), bins.most_per_feature), bool)
        size = histogram_bytes(bins, width)
        kept: dict[int, Floats] = {}
        chosen: dict[int, Floats] = {}  # each split's sums for the bins of its own feature
        for span in spans(len(frontier), max(1, _PASS_BYTES // size)):
            histograms = self._histograms_of(tree, frontier[span])
            self._search(histograms, nodes[span], values[span], sides[span])
            for position, sums in enumerate(histograms, span.start):
                if (feature := nodes["feature"][position]) >= 0:
                    chosen[position] = sums[bins.offsets[feature] : bins.offsets[feature + 1]].copy()
                    if len(kept) * size < _MOST_KEPT_BYTES:
                        kept[int(frontier[position])] = sums
        splits = np.flatnonzero(nodes["feature"][: len(frontier)] >= 0)
        nodes, values = nodes[: len(frontier) + 2 * len(splits)], values[: len(frontier) + 2 * len(splits)]
        lefts = nodes["left"][splits] = len(frontier) + 2 * np.arange(len(splits))
        nodes["depth"][len(frontier) :] = np.repeat(nodes["depth"][splits] + 1, 2)
        levels = self._write_splits(nodes, values, chosen, sides)
        if len(splits):
            indices = frontier[splits] - self._first_newest
            self._grouped = self._grouped.map(_children, indices, nodes["feature"][splits], sides[splits])
            describe_nodes(self._grouped, self._params, nodes[len(frontier) :], values[len(frontier) :], True)
        children = nodes[len(frontier) :]
        children["least_mean"], children["most_mean"] = -np.inf, np.inf
        for split in splits.tolist() if len(self._params.signs) else ():
            pass_bounds_down(self._params, nodes, values, split)
        heavier_left = nodes["weight"][lefts] > nodes["weight"][splits] * (0.5 + TIE)
        nodes["missing_left"][splits] |= heavier_left & ~nodes["saw_missing"][splits]
        self._first_newest = len(tree)
        self._histograms = kept
        return [Subtrees(frontier, Tree(nodes, values, levels))]

    def _search(self, histograms: list[Floats], nodes: Array, values: Floats, sides: Mask) -> None:
        bins = self._problem.bins

        def search(span: slice) -> None:
            scratch = new_scratch(bins.most_per_feature, self._problem.width)
            for position in range(span.start, span.stop):
                sums, node, value = histograms[position], nodes[position], values[position]
                kernels.search_histogram(
                    self._params, node, value, sums, bins.offsets, bins.is_text, scratch, sides[position]
                )

        self._threads.map(search, spans(len(nodes), _BINS_PER_TASK // bins.offsets[-1] + 1))

    def _histograms_of(self, tree: Tree, frontier: Integers) -> list[Floats]:
        """Each of shape (bins, sums). That of the larger of two siblings is their parent's less the smaller's."""
        nodes, means = tree.nodes, tree.values[:, 0]
        parents = tree.parents[frontier]
        siblings = np.where(parents < 0, frontier, 2 * nodes["left"][parents] + 1 - frontier)
        derived = nodes["count"][frontier] > nodes["count"][siblings]
        derived &= nodes["cost"][frontier] > _LEAST_COST_SHARE * nodes["cost"][parents]
        derived &= np.array([parent in self._histograms for parent in parents.tolist()])
        counted = np.unique(np.where(derived, siblings, frontier))
        arguments = self._params.criterion, self._problem.bins.offsets, self._problem.width, means[counted]
        sums = self._grouped.reduce(_node_histograms, counted - self._first_newest, *arguments, merge=iadd)
        found = dict(zip(counted.tolist(), sums, strict=True))
        for node, parent, sibling in zip(frontier[derived], parents[derived], siblings[derived], strict=True):
            found[node] = rest = self._histograms.pop(parent)
            rest -= found[sibling]
            if self._params.criterion.case >= SQUARED_ERROR:  # each histogram is centred on its own node's mean
                rest[:, AMOUNTS] -= found[sibling][:, WEIGHT] * (means[sibling] - means[parent])
                rest[:, AMOUNTS] -= rest[:, WEIGHT] * (means[node] - means[parent])
        return [found[node] for node in frontier]

    def _write_splits(self, nodes: Array, values: Floats, chosen: dict[int, Floats], sides: Mask) -> Array:
        """Put the sides of the bins in terms of values and levels, and estimate the children's means."""
        bins = self._problem.bins
        levels: list[int] = []
        cuts, ends = [], []
        for position, sums in chosen.items():
            node, feature = nodes[position], nodes["feature"][position]
            goes_left, occupied = sides[position, : len(sums)], sums[:, COUNT] > 0
            node["saw_missing"], node["missing_left"] = occupied[-1], goes_left[-1]
            for side, members in enumerate((occupied & goes_left, occupied & ~goes_left)):
                total = members @ sums
                values[node["left"] + side] = values[position] + total[AMOUNTS] / total[WEIGHT]
            left, right = (np.flatnonzero((occupied & side)[:-1]) for side in (goes_left, ~goes_left))
            if bins.is_text[feature] and len(right):
                node["level_start"], node["level_stop"] = len(levels), len(levels) + len(left)
                levels += left.tolist()
            else:
                cuts.append(position)
                ends.append((left[0], left[-1], *((right[0], right[-1]) if len(right) else (np.nan, left[-1]))))
        set_thresholds(nodes, np.array(cuts, int), np.array(ends, float).reshape(-1, 4), self._problem.midpoint, bins)
        return np.array(levels, np.int32)


def in_root(rows: Rows, fold: Fold | None) -> GroupedCodes:
    members = np.arange(len(rows.matrix)) if fold is None else np.flatnonzero(fold.trains_on(rows))
    return GroupedCodes.of(rows, NodePartition.of_root(members))


def describe_nodes(
    grouped: Blocks[GroupedCodes], params: SplitParams, nodes: Array, values: Floats, are_centred: bool
) -> None:
    """Fit the newest nodes to their rows. Unless `values` are near their means already, that takes a second pass."""
    for _ in range(1 if are_centred or params.criterion.case < SQUARED_ERROR else 2):
        kernels.describe_from_sums(params, grouped.reduce(_node_sums, params.criterion, values), nodes, values)


def _children(grouped: GroupedCodes, nodes: Integers, features: Integers, goes_left: Mask) -> GroupedCodes:
    partition = grouped.partition.children(nodes, sides_by_bin, grouped.rows.matrix.T, features, goes_left)
    return GroupedCodes.of(grouped.rows, partition)


def _node_sums(grouped: GroupedCodes, criterion: Criterion, centres: Floats) -> Floats:
    sums = np.zeros((len(centres), AMOUNTS + centres.shape[1] + 1))
    kernels.sum_nodes(criterion, grouped.members, centres[:, 0].copy(), sums)
    return sums


def _node_histograms(
    grouped: GroupedCodes, nodes: Integers, criterion: Criterion, offsets: Integers, width: int, means: Floats
) -> Floats:
    sums = np.zeros((len(nodes), offsets[-1], AMOUNTS + width))
    kernels.fill_histograms(criterion, grouped.rows.matrix.T, grouped.members, offsets, nodes, means, sums)
    return sums
