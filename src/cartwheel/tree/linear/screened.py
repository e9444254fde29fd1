"""The default way to a split: screen all cuts, fit the best few in full, and zoom in on the winner."""

import numpy as np

from cartwheel.arrays import Array, Integers, Mask
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.vectors import SLOT_WIDTH
from cartwheel.kernels.tree.thresholds import midpoints
from cartwheel.tree.linear import passes, screening
from cartwheel.tree.linear.fits import evidence
from cartwheel.tree.linear.fitter import Fitter
from cartwheel.tree.linear.passes import Level, Splits
from cartwheel.tree.linear.screening import Candidates, Screen
from cartwheel.tree.linear.search import Bar, Nodes, Proposal
from cartwheel.tree.linear.zooming import best_gaps

# A cut is moved again if its last move left less than this share of the error.
_UNSETTLED = 0.8
_MOST_MOVES = 4
# Past this size, fresh memory for the larger sides' moments costs more than a second round of fits.
_CHEAP_BYTES = 1 << 19


class ScreenedSplitter:
    def __init__(self, fitter: Fitter, features: Integers, has_missing: Mask, min_leaf: int) -> None:
        self._fitter, self._min_leaf, self._width = fitter, min_leaf, fitter.regressors.width
        self._screen = Screen(fitter.regressors, features, has_missing, min_leaf, fitter.settings.max_terms is not None)
        self._ranges = self._screen.full_ranges[None].copy()
        self.bytes_per_node = 8 * (2 * screening.CANDIDATES * self._width**2 + self._screen.slot_count * SLOT_WIDTH)

    def descend(self, splits: Splits) -> None:
        self._ranges = self._screen.narrowed(self._ranges[splits.places], splits.nodes)

    def propose(self, level: Blocks[Level], nodes: Nodes, bar: Bar) -> Proposal | None:
        found, self._ranges[nodes.places] = self._screen.candidates(level, *nodes, self._ranges[nodes.places])
        if not len(found.prices):
            return None
        owners = nodes.places.searchsorted(found.splits.places)
        trials = self._trials(level, nodes, found, owners)
        ranked = np.lexsort(((found.prices - evidence(trials)).astype(np.float32), owners))
        winners = ranked[np.flatnonzero(np.diff(owners[ranked], prepend=-1))]
        pairs = trials.reshape(-1, 2)
        winners = winners[bar(pairs[winners].ravel(), found.prices[winners], found.splits.places[winners])]
        if not len(winners):
            return None
        splits, parents, fits = found.splits.take(winners), nodes.fits.take(owners[winners]), pairs[winners]
        windows, missing_left = found.windows[winners], found.missing_left[winners]
        least_rows = self._min_leaf - np.column_stack([missing_left, found.missing[winners] - missing_left])
        movable = np.isfinite(windows[:, 0]) & (self._fitter.settings.max_bins is None)
        moments, pending = np.empty((len(winners), 2, self._width, self._width)), np.arange(len(winners))
        for _ in range(_MOST_MOVES):
            if len(cuts := pending[movable[pending]]):
                gaps = best_gaps(level, splits.take(cuts), windows[cuts], fits["capped"][cuts], least_rows[cuts])
                on_value = self._fitter.settings.split_point == "value"
                splits.nodes["threshold"][cuts] = gaps[:, 0] if on_value else midpoints(*gaps.T)
            errors = fits["error"][pending].sum(axis=1)
            sums, counts = level.reduce(
                passes.moments_of_sides, splits.take(pending), np.arange(2 * len(pending)), self._width
            )
            refitted = self._fitter.children(
                sums, counts, parents[pending], splits.nodes["feature"][pending], trial=False
            )
            moments[pending], fits[pending] = sums.reshape(-1, *moments.shape[1:]), refitted.reshape(-1, 2)
            left = fits["error"][pending].sum(axis=1)
            pending = pending[
                movable[pending] & (left < _UNSETTLED * errors) & (left > 100 * fits["rounding"][pending].sum(axis=1))
            ]
            if not len(pending):
                break
        return Proposal(splits, found.prices[winners], moments.reshape(-1, self._width, self._width), fits.ravel())

    def _trials(self, level: Blocks[Level], nodes: Nodes, found: Candidates, owners: Integers) -> Array:
        """Rough fits of both children of every candidate. The larger one is its parent less the smaller."""
        smaller = 2 * np.arange(len(owners)) + ~found.left_is_smaller
        moments, counts = level.reduce(passes.moments_of_sides, found.splits, smaller, self._width)
        parents, features = nodes.fits.take(owners), found.splits.nodes["feature"]
        rest = parents["count"].astype(np.int64) - counts
        trials = np.empty(2 * len(owners), parents.dtype)
        if moments.nbytes <= _CHEAP_BYTES:
            moments, counts = np.concatenate([moments, nodes.moments[owners] - moments]), np.append(counts, rest)
            parents, features = nodes.fits.take(np.append(owners, owners)), np.append(features, features)
            trials[np.append(smaller, smaller ^ 1)] = self._fitter.sides(moments, counts, parents, features, trial=True)
            return trials
        trials[smaller] = self._fitter.sides(moments, counts, parents, features, trial=True)
        for side, owner in zip(moments, owners, strict=True):
            np.subtract(nodes.moments[owner], side, out=side)
        trials[smaller ^ 1] = self._fitter.sides(moments, rest, parents, features, trial=True)
        return trials
