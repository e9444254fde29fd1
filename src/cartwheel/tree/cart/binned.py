"""Binned search over blocks of rows: two passes a level, from which only sums come back."""

from dataclasses import dataclass
from operator import iadd

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.binning import Bins
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.sampling import Fold
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.records import NODE
from cartwheel.kernels.tree import histograms as kernels
from cartwheel.kernels.tree.criteria import AMOUNTS, COUNT, SQUARED, TIE, WEIGHT, Rule
from cartwheel.kernels.tree.histograms import Level
from cartwheel.kernels.tree.level_sets import new_scratch
from cartwheel.tree.cart.cuts import place_cuts
from cartwheel.tree.nodes import NO_LEVELS, Shoot, Tree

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
    rule: Rule
    midpoint: bool


def histogram_bytes(bins: Bins, width: int) -> int:
    """Of one node."""
    return 8 * int(bins.offsets[-1]) * (AMOUNTS + width)


class BinnedSearch:
    def __init__(self, problem: BinnedProblem, threads: Threads, fold: Fold | None) -> None:
        self._problem, self._rule, self._threads = problem, problem.rule, threads
        self._level = problem.blocks.map(_first_level, fold)
        self._first_newest = 0
        self._histograms: dict[int, Floats] = {}  # of the newest nodes' parents

    def root(self) -> Tree:
        nodes, values = np.zeros(1, NODE), np.zeros((1, self._problem.width))
        for _ in range(2 if self._rule.criterion == SQUARED else 1):  # the first pass finds the centre
            self._describe(nodes, values)
        return Tree(nodes, values, NO_LEVELS)

    def expand(self, tree: Tree, frontier: Integers) -> list[Shoot]:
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
            for place, sums in enumerate(histograms, span.start):
                if (feature := nodes["feature"][place]) >= 0:
                    chosen[place] = sums[bins.offsets[feature] : bins.offsets[feature + 1]].copy()
                    if len(kept) * size < _MOST_KEPT_BYTES:
                        kept[int(frontier[place])] = sums
        splits = np.flatnonzero(nodes["feature"][: len(frontier)] >= 0)
        nodes, values = nodes[: len(frontier) + 2 * len(splits)], values[: len(frontier) + 2 * len(splits)]
        lefts = nodes["left"][splits] = len(frontier) + 2 * np.arange(len(splits))
        nodes["depth"][len(frontier) :] = np.repeat(nodes["depth"][splits] + 1, 2)
        levels = self._write_splits(nodes, values, chosen, sides)
        if len(splits):
            slots = frontier[splits] - self._first_newest
            self._level = self._level.map(_next_level, slots, nodes["feature"][splits], sides[splits])
            self._describe(nodes[len(frontier) :], values[len(frontier) :])
        heavier_left = nodes["weight"][lefts] > nodes["weight"][splits] * (0.5 + TIE)
        nodes["missing_left"][splits] |= heavier_left & ~nodes["saw_missing"][splits]
        self._first_newest = len(tree)
        self._histograms = kept
        return [Shoot(frontier, Tree(nodes, values, levels))]

    def _search(self, histograms: list[Floats], nodes: Array, values: Floats, sides: Mask) -> None:
        bins = self._problem.bins

        def search(span: slice) -> None:
            scratch = new_scratch(bins.most_per_feature, self._problem.width)
            for place in range(span.start, span.stop):
                sums, node, value = histograms[place], nodes[place], values[place]
                kernels.search_histogram(
                    self._rule, node, value, sums, bins.offsets, bins.is_text, scratch, sides[place]
                )

        self._threads.map(search, spans(len(nodes), _BINS_PER_TASK // bins.offsets[-1] + 1))

    def _describe(self, nodes: Array, values: Floats) -> None:
        kernels.describe_from_sums(
            self._rule, self._level.reduce(_node_sums, self._rule.criterion, values), nodes, values
        )

    def _histograms_of(self, tree: Tree, frontier: Integers) -> list[Floats]:
        """The larger of two siblings is their parent less the smaller."""
        nodes, means = tree.nodes, tree.values[:, 0]
        parents = tree.parents[frontier]
        siblings = np.where(parents < 0, frontier, 2 * nodes["left"][parents] + 1 - frontier)
        derived = nodes["count"][frontier] > nodes["count"][siblings]
        derived &= nodes["cost"][frontier] > _LEAST_COST_SHARE * nodes["cost"][parents]
        derived &= np.array([parent in self._histograms for parent in parents.tolist()])
        counted = np.unique(np.where(derived, siblings, frontier))
        arguments = self._rule.criterion, self._problem.bins.offsets, self._problem.width, means[counted]
        sums = self._level.reduce(_node_histograms, counted - self._first_newest, *arguments, merge=iadd)
        found = dict(zip(counted.tolist(), sums, strict=True))
        for node, parent, sibling in zip(frontier[derived], parents[derived], siblings[derived], strict=True):
            found[node] = rest = self._histograms.pop(parent)
            rest -= found[sibling]
            if self._rule.criterion == SQUARED:  # each histogram is centred on its own node's mean
                rest[:, AMOUNTS] -= found[sibling][:, WEIGHT] * (means[sibling] - means[parent])
                rest[:, AMOUNTS] -= rest[:, WEIGHT] * (means[node] - means[parent])
        return [found[node] for node in frontier]

    def _write_splits(self, nodes: Array, values: Floats, chosen: dict[int, Floats], sides: Mask) -> Array:
        """Put the sides of the bins in terms of values and levels, and estimate the children's means."""
        bins = self._problem.bins
        levels: list[int] = []
        cuts, ends = [], []
        for place, sums in chosen.items():
            node, feature = nodes[place], nodes["feature"][place]
            goes_left, occupied = sides[place, : len(sums)], sums[:, COUNT] > 0
            node["saw_missing"], node["missing_left"] = occupied[-1], goes_left[-1]
            for side, members in enumerate((occupied & goes_left, occupied & ~goes_left)):
                total = members @ sums
                values[node["left"] + side] = values[place] + total[AMOUNTS] / total[WEIGHT]
            left, right = (np.flatnonzero((occupied & side)[:-1]) for side in (goes_left, ~goes_left))
            if bins.is_text[feature] and len(right):
                node["level_start"], node["level_stop"] = len(levels), len(levels) + len(left)
                levels += left.tolist()
            else:
                cuts.append(place)
                ends.append((left[0], left[-1], *((right[0], right[-1]) if len(right) else (np.nan, left[-1]))))
        place_cuts(nodes, np.array(cuts, int), np.array(ends, float).reshape(-1, 4), self._problem.midpoint, bins)
        return np.array(levels, np.int32)


def _first_level(rows: Rows, fold: Fold | None) -> Level:
    assert rows.target is not None
    members = np.arange(len(rows.matrix), dtype=np.uint32)
    if fold is not None:
        members = members[fold.trains_on(rows)]
    weight = np.empty(0) if rows.weight is None else rows.weight.take(members)
    return Level(rows.matrix.T, members, rows.target.take(members), weight, np.array([0, len(members)]))


def _next_level(level: Level, slots: Integers, features: Integers, sides: Mask) -> Level:
    size = int((level.bounds[slots + 1] - level.bounds[slots]).sum())
    weight = np.empty(size if len(level.weight) else 0)
    bounds = np.zeros(2 * len(slots) + 1, np.int64)
    following = Level(level.codes, np.empty(size, np.uint32), np.empty(size), weight, bounds)
    kernels.divide_level(level, slots, features, sides, following, np.empty(size, bool))
    return following


def _node_sums(level: Level, criterion: int, centres: Floats) -> Floats:
    sums = np.zeros((len(centres), AMOUNTS + centres.shape[1] + 1))
    kernels.sum_level(criterion, level, centres[:, 0].copy(), sums)
    return sums


def _node_histograms(
    level: Level, slots: Integers, criterion: int, offsets: Integers, width: int, means: Floats
) -> Floats:
    sums = np.zeros((len(slots), offsets[-1], AMOUNTS + width))
    kernels.fill_histograms(criterion, level, offsets, slots, means, sums)
    return sums
