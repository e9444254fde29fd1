"""The classic way to a split: least squares on both sides of every distinct value. It needs all rows at hand."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.blocks import Blocks
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.linear.exhaustive import running_errors
from cartwheel.kernels.linear.ridge import COLLINEAR
from cartwheel.kernels.records import NODE
from cartwheel.kernels.tree.criteria import TIE
from cartwheel.kernels.tree.thresholds import midpoints
from cartwheel.tree.linear import passes
from cartwheel.tree.linear.fits import residual_of, spread_of
from cartwheel.tree.linear.fitter import Fitter
from cartwheel.tree.linear.passes import Level, Splits
from cartwheel.tree.linear.regressors import TARGET
from cartwheel.tree.linear.search import Bar, Nodes, Proposal

_MOST_LEVELS_TO_ENUMERATE = 8
_STEPS_AT_ONCE = 1 << 30  # so that Ctrl-C is prompt


class ExhaustiveSplitter:
    def __init__(self, fitter: Fitter, features: Integers, min_leaf: int, threads: Threads) -> None:
        self._fitter, self._features, self._min_leaf, self._threads = fitter, features, min_leaf, threads
        self._regressors = fitter.regressors
        self.bytes_per_node = 16 * self._regressors.width**2

    def descend(self, splits: Splits) -> None:
        pass

    def propose(self, level: Blocks[Level], nodes: Nodes, bar: Bar) -> Proposal | None:
        splits, prices = level.reduce(self._best_splits, nodes)
        if not len(prices):
            return None
        sums = level.reduce(passes.moments_of_sides, splits, np.arange(2 * len(prices)), self._regressors.width)
        parents = nodes.fits.take(nodes.places.searchsorted(splits.places))
        return Proposal(splits, prices, sums[0], self._fitter.children(*sums, parents, splits.nodes["feature"], False))

    def _best_splits(self, level: Level, nodes: Nodes) -> tuple[Splits, Floats]:
        spread, size = spread_of(nodes.moments), len(self._regressors)
        bars = np.where(spread.variances > 0, COLLINEAR * spread.variances * spread.weights[:, None], np.inf)
        splits, prices = np.zeros(len(nodes.places), NODE), np.full(len(nodes.places), np.nan)
        levels: list[int] = []
        for node, (start, stop) in enumerate(level.runs[nodes.places]):
            rows, fit = level.order[start:stop], nodes.fits[node]
            search = partial(self._best_cut, level, rows, bars[node, :size], fit)
            found = self._threads.map(search, self._features) if len(rows) > 500 else list(map(search, self._features))
            errors = np.array([error for error, _, _ in found])
            if np.isfinite(errors.min()):
                column = np.argmax(errors <= errors.min() + TIE * fit["error"])
                _, goes_left, choices = found[column]
                prices[node] = np.log(choices)
                codes = self._describe(splits[node], level, rows, self._features[column], goes_left)
                splits["level_start"][node], splits["level_stop"][node] = len(levels), len(levels) + len(codes)
                levels += codes
        found_at = np.flatnonzero(np.isfinite(prices))
        return Splits(nodes.places, splits, np.array(levels, np.int32)).take(found_at), prices[found_at]

    def _best_cut(self, level: Level, rows: Array, bars: Floats, fit: Array, feature: int) -> tuple[float, Mask, int]:
        """The least error, the rows that then go left, and how many cuts were tried."""
        least, goes_left, choices = np.inf, np.zeros(0, bool), 0
        for keys in self._orderings(level, rows, fit, feature):
            order = np.argsort(keys, kind="stable")
            ranked, allowed = keys[order], np.zeros(len(rows) - 1, bool)
            allowed[self._min_leaf - 1 : len(rows) - self._min_leaf] = True
            allowed &= ranked[:-1] < ranked[1:]
            if allowed.any():
                errors = self._errors(level, rows[order[:-1]], allowed, bars)
                errors += self._errors(level, rows[order[:0:-1]], allowed[::-1].copy(), bars)[::-1]
                best = np.argmax(errors <= errors.min() + TIE * fit["error"])
                choices += int(allowed.sum())
                if errors[best] < least - TIE * fit["error"]:
                    least, goes_left = errors[best], keys <= ranked[best]
        return least, goes_left, choices

    def _orderings(self, level: Level, rows: Array, fit: Array, feature: int) -> Iterator[Floats]:
        """Keys of the rows, any cut in whose order is a split."""
        values = level.rows.matrix[rows, feature].astype(float)
        missing = np.isnan(values)
        if not self._regressors.bins.is_text[feature]:
            for stand_in in (np.inf, -np.inf)[: 1 + int(missing.any())]:
                yield np.where(missing, stand_in, values)
            return
        present, codes = np.unique(values, return_inverse=True)
        if len(present) <= _MOST_LEVELS_TO_ENUMERATE:
            for members in range(1, 1 << (len(present) - 1)):
                yield (members >> codes & 1).astype(float)
            return
        stored = level.design.values[rows]
        roots, residual = stored[:, 0], residual_of(fit["coefficients"])[: level.design.used]
        for measure in (stored[:, TARGET], np.einsum("nk,k->n", stored[:, : len(residual)], residual)):
            means = np.bincount(codes, roots * measure) / np.bincount(codes, roots * roots)
            yield means.argsort(kind="stable").argsort().astype(float)[codes]

    def _errors(self, level: Level, rows: Array, wanted: Mask, bars: Floats) -> Floats:
        errors, (moments, work) = np.full(len(rows), np.inf), np.zeros((2, *[self._regressors.width] * 2))
        active = np.empty(len(level.design.text_columns), np.int64)
        for span in spans(len(rows), max(1, _STEPS_AT_ONCE // len(moments) ** 3)):
            running_errors(level.design, rows[span], wanted[span], bars, errors[span], moments, work, active)
        return errors

    def _describe(self, split: Array, level: Level, rows: Array, feature: int, goes_left: Mask) -> list[int]:
        """Fill in the split that sends these rows left, and give its levels."""
        values = level.rows.matrix[rows, feature].astype(float)
        missing = np.isnan(values)
        split["feature"], split["saw_missing"] = feature, missing.any()
        if goes_left[~missing].all() or not goes_left[~missing].any():
            split["threshold"] = np.inf
            return []
        is_text, weights = self._regressors.bins.is_text[feature], level.design.values[rows, 0] ** 2
        if is_text and weights[goes_left].sum() > (0.5 + TIE) * weights.sum():
            goes_left = ~goes_left
        split["missing_left"] = goes_left[missing].any()
        left, right = values[goes_left & ~missing], values[~goes_left & ~missing]
        if is_text:
            return np.unique(left).astype(int).tolist()
        below, above = left.max(keepdims=True), right.min(keepdims=True)
        split["threshold"] = (below if self._fitter.settings.split_point == "value" else midpoints(below, above))[0]
        return []
