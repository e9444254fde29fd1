"""The classic splitter: least squares on both sides of every distinct value. It needs all rows in one block."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.blocks import Blocks
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.lanes import LANES
from cartwheel.kernels.linear.exhaustive import running_errors
from cartwheel.kernels.linear.shrinkage import COEFFICIENTS
from cartwheel.kernels.linear.vectors import CONSTANT, FIRST_TERM, TARGET, aligned_zeros
from cartwheel.kernels.records import NODE
from cartwheel.kernels.tree.criteria import TIE
from cartwheel.kernels.tree.thresholds import midpoints
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.node_fits import NodeFitter, collinearity_limits, residual_of
from cartwheel.tree.linear.row_sums import GroupedRows, NodeSplits
from cartwheel.tree.linear.splitters import OpenNodes, Proposal

_MOST_LEVELS_TO_ENUMERATE = 8
_ORDERINGS_AT_ONCE = LANES // 2  # each is run through from both ends
_STEPS_AT_ONCE = 1 << 25  # so that cancelling is prompt
_ROWS_FOR_THREADS = 1_000
# A ridge penalty of this share of the limit for collinearity keeps rounding errors from acting as regressors.
_RIDGE = 1e-6


class _Node(NamedTuple):
    grouped: GroupedRows
    rows: Array
    residual: Floats  # as weights on the regressors
    ridges: Floats  # in the order of the columns of `running_errors`
    tie: float  # errors this close are equal


class _BestCut(NamedTuple):
    """The best cut in one ordering of the rows."""

    error: float
    feature: int
    choices: int
    goes_left: Mask


class ExhaustiveSplitter:
    def __init__(self, fitter: NodeFitter, features: Integers, min_leaf: int, threads: Threads) -> None:
        self._fitter, self.features, self._min_leaf, self._threads = fitter, features, min_leaf, threads
        self._regressors = fitter.regressors
        self.bytes_per_node = 16 * self._regressors.width**2
        self.root_grid: Array = np.zeros(0, np.int64)

    def propose(self, grouped: Blocks[GroupedRows], nodes: OpenNodes) -> Proposal | None:
        splits, prices = grouped.reduce(self._best_splits, nodes)
        if not len(prices):
            return None
        moments, counts = grouped.reduce(row_sums.moments_of_children, splits, self._regressors.width)
        owners = nodes.indices.searchsorted(splits.indices).repeat(2)
        fits = self._fitter.children(nodes.fits.take(owners), moments, counts, splits.nodes["feature"].repeat(2))
        return Proposal(splits, prices, list(moments), fits, nodes.grids[owners])

    def _best_splits(self, grouped: GroupedRows, nodes: OpenNodes) -> tuple[NodeSplits, Floats]:
        ridges = np.full((len(nodes.indices), len(self._regressors)), 1e-300)
        ridges[:, 1:-1] += np.minimum(
            _RIDGE * collinearity_limits(nodes.fits)[:, FIRST_TERM : len(self._regressors)], 1e200
        )
        residuals, ties = residual_of(nodes.fits.vectors[:, COEFFICIENTS]), TIE * nodes.fits.records["error"]
        splits, prices = np.zeros(len(nodes.indices), NODE), np.full(len(nodes.indices), np.nan)
        levels: list[int] = []
        for index, (start, stop) in enumerate(grouped.partition.runs[nodes.indices].tolist()):
            node = _Node(grouped, grouped.partition.order[start:stop], residuals[index], ridges[index], ties[index])
            if cuts := self._cuts(node):
                least = min(cut.error for cut in cuts)
                best = next(cut for cut in cuts if cut.error <= least + node.tie)
                prices[index] = np.log(sum(cut.choices for cut in cuts if cut.feature == best.feature))
                splits["level_start"][index] = len(levels)
                levels += self._describe(splits[index], node, best)
                splits["level_stop"][index] = len(levels)
        found = np.flatnonzero(np.isfinite(prices))
        return NodeSplits(nodes.indices, splits, np.array(levels, np.int32)).take(found), prices[found]

    def _cuts(self, node: _Node) -> list[_BestCut]:
        def search(span: slice) -> list[_BestCut]:
            orderings = (
                (feature, keys) for feature in self.features[span].tolist() for keys in self._orderings(node, feature)
            )
            cuts = []
            while batch := list(islice(orderings, _ORDERINGS_AT_ONCE)):
                features, keys = zip(*batch, strict=True)
                cuts += self._best_cuts(node, features, np.array(keys))
            return cuts

        size = _ORDERINGS_AT_ONCE if len(node.rows) >= _ROWS_FOR_THREADS else len(self.features)
        return [cut for cuts in self._threads.map(search, spans(len(self.features), size)) for cut in cuts]

    def _orderings(self, node: _Node, feature: int) -> Iterator[Floats]:
        """Keys for the node's rows. Every cut in the order of one of them is a possible split on the feature."""
        values = node.grouped.rows.matrix[:, feature][node.rows]
        if not self._regressors.bins.is_text[feature]:
            missing = np.isnan(values)
            yield from [np.where(missing, end, values) for end in (np.inf, -np.inf)] if missing.any() else [values]
            return
        present, codes = np.unique(values, return_inverse=True)
        if len(present) <= _MOST_LEVELS_TO_ENUMERATE:
            for members in range(1, 1 << (len(present) - 1)):
                yield (members >> codes & 1).astype(float)
            return
        stored = node.grouped.design.values[node.rows, : node.grouped.design.used]
        roots = stored[:, CONSTANT]
        for measure in (stored[:, TARGET], np.vecdot(stored, node.residual[: stored.shape[1]])):
            means = np.bincount(codes, roots * measure) / np.bincount(codes, roots * roots)
            yield means.argsort(kind="stable").argsort().astype(float)[codes]

    def _best_cuts(self, node: _Node, features: tuple[int, ...], keys: Floats) -> list[_BestCut]:
        order, count, least = keys.argsort(), len(keys), self._min_leaf
        ranked, rows, rest = np.sort(keys), node.rows[order], len(node.rows) - least
        allowed = ranked[:, least - 1 : rest] < ranked[:, least : rest + 1]
        choices = allowed.sum(axis=1)
        if not choices.any():
            return []
        running = self._running_errors(node, np.concatenate([rows[:, :rest], rows[:, ::-1][:, :rest]]))[:, least - 1 :]
        errors = np.where(allowed, running[:count] + running[count:, ::-1], np.inf)
        lowest = errors.min(axis=1)
        indices = (errors <= lowest[:, None] + node.tie).argmax(axis=1) + least - 1
        goes_left = keys <= ranked[np.arange(count), indices, None]
        return [cut for cut in map(_BestCut, lowest.tolist(), features, choices.tolist(), goes_left) if cut.choices]

    def _running_errors(self, node: _Node, sequences: Array) -> Floats:
        size, errors = len(node.ridges), np.empty(sequences.shape)
        workspace = aligned_zeros(size + 1, size, LANES)
        workspace.reshape(-1, LANES)[: size * size : size + 1] = node.ridges[:, None]
        for span in spans(sequences.shape[1], max(1, _STEPS_AT_ONCE // size**2)):
            progress.report(0)
            running_errors(
                node.grouped.design, sequences, span.start, span.stop, workspace[:size], workspace[size], errors
            )
        return errors

    def _describe(self, split: Array, node: _Node, cut: _BestCut) -> list[int]:
        """Fill in the split that a cut stands for, and give its levels."""
        values, goes_left = node.grouped.rows.matrix[node.rows, cut.feature], cut.goes_left
        missing, is_text = np.isnan(values), self._regressors.bins.is_text[cut.feature]
        split["feature"], split["saw_missing"] = cut.feature, missing.any()
        if is_text:
            weights = node.grouped.design.values[node.rows, CONSTANT] ** 2
            goes_left = goes_left ^ (weights[goes_left].sum() > (0.5 + TIE) * weights.sum())
        left, right = values[goes_left & ~missing], values[~(goes_left | missing)]
        if not len(left) or not len(right):
            split["threshold"] = np.inf
            return []
        split["missing_left"] = goes_left[missing].any()
        if is_text:
            return np.unique(left).astype(int).tolist()
        below, above = left.max(keepdims=True), right.min(keepdims=True)
        split["threshold"] = (below if self._fitter.settings.split_point == "value" else midpoints(below, above))[0]
        return []
