"""The default way to a split: screen all cuts, try the best few in full, and zoom in on the winner."""

from itertools import pairwise

import numpy as np

from cartwheel.arrays import Floats, Integers, Mask
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.shrinkage import CAPPED
from cartwheel.kernels.linear.vectors import COUNT, FEATURE, SLOT_WIDTH
from cartwheel.kernels.tree.thresholds import midpoints
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.evidence import weighed
from cartwheel.tree.linear.node_fits import Fits, Fitter, joined_fits
from cartwheel.tree.linear.row_sums import Level, Splits, add_moments
from cartwheel.tree.linear.splits import Nodes, Proposal
from cartwheel.tree.linear.splits.screening import CANDIDATES, Candidates, Screen
from cartwheel.tree.linear.splits.slots import Slots, Window
from cartwheel.tree.linear.splits.zooming import best_gaps

# A cut is moved again if its last move left less than this share of the error.
_UNSETTLED = 0.8
_MOST_MOVES = 4


class ScreenedSplitter:
    def __init__(self, fitter: Fitter, features: Integers, has_missing: Mask, min_leaf: int) -> None:
        self._fitter, self._min_leaf, self._width = fitter, min_leaf, fitter.regressors.width
        self._slots = Slots(fitter.regressors, features)
        self._screen = Screen(fitter, self._slots, features, has_missing, min_leaf)
        self.root_grid = self._slots.root_grid
        self.bytes_per_node = 8 * (2 * CANDIDATES * self._width**2 + self._slots.count * SLOT_WIDTH)

    def propose(self, level: Blocks[Level], nodes: Nodes) -> Proposal | None:
        found, histograms = self._screen.candidates(level, nodes)
        if not len(found.nodes):
            return None
        winners, fits = self._winners(level, nodes, found)
        if not len(winners):
            return None
        owners, columns = found.nodes[winners], found.columns[winners]
        grids, own_histograms = nodes.grids[owners], [histograms[owner] for owner in owners.tolist()]
        splits, windows = self._slots.splits(
            nodes.places[owners], columns, grids, own_histograms, found.goes_left[winners]
        )
        movable = windows if self._fitter.settings.max_bins is None else []
        moments, fits = self._settled(level, splits, movable, nodes.fits.take(owners), fits)
        grids = self._slots.grids_of_children(grids, histograms[owners, :, COUNT], columns, splits.nodes)
        return Proposal(splits, found.prices[winners], moments, fits, grids)

    def _winners(self, level: Blocks[Level], nodes: Nodes, found: Candidates) -> tuple[Integers, Fits]:
        """Each node's best candidate, if that clears the bar, with rough fits of its left and right sides."""
        owners, grid = found.nodes, nodes.grids[found.nodes, found.columns]
        totals, features = nodes.fits.records["count"][owners], grid[:, FEATURE]
        left_is_larger = 2 * found.left_counts > totals
        smaller_sides = nodes.places[owners], grid, found.goes_left ^ left_is_larger[:, None]
        moments, counts = level.reduce(row_sums.moments_of_slots, *smaller_sides, self._width, merge=add_moments)
        smaller = self._fitter.trials(nodes.fits.take(owners), moments, counts, features)
        firsts = (found.ranks == 0).nonzero()[0]
        for start, stop in pairwise([*firsts.tolist(), len(owners)]):
            np.subtract(nodes.moments[owners[start]], moments[start:stop], out=moments[start:stop])
        larger = self._fitter.trials(nodes.fits.take(owners), moments, totals - counts, features)

        sides = np.arange(len(owners))[:, None] + len(owners) * (left_is_larger[:, None] ^ (False, True))
        fits = joined_fits([smaller, larger])
        evidence, gains = weighed(fits.records.take(sides.ravel()))
        evidence -= found.prices
        winners = np.lexsort((-evidence.astype(np.float32), owners))[firsts]
        winners = winners[nodes.bar.is_cleared(owners, evidence, gains)[winners]]
        return winners, fits.take(sides[winners].ravel())

    def _settled(
        self, level: Blocks[Level], splits: Splits, windows: list[Window], parents: Fits, fits: Fits
    ) -> tuple[Floats, Fits]:
        """Move the thresholds to suit the sides' fits, and fit those anew, until neither gains much."""
        for move in range(_MOST_MOVES):
            self._move(level, splits, windows, fits)
            # After the first round, only the cuts that moved have new sides.
            pending = np.array([window.split for window in windows]) if move else np.arange(len(splits.places))
            sides, owners = (2 * pending[:, None] + (0, 1)).ravel(), pending.repeat(2)
            own_splits = splits.take(pending)
            sums, counts = level.reduce(row_sums.moments_of_children, own_splits, self._width, merge=add_moments)
            new_fits = self._fitter.children(parents.take(owners), sums, counts, splits.nodes["feature"][owners])
            errors = fits.records["error"]
            limits = _UNSETTLED * (errors[::2] + errors[1::2])
            if not move:
                moments, fits = sums, new_fits
            else:
                moments[sides], fits.records[sides], fits.vectors[sides] = sums, *new_fits
            errors, rounding = (fits.records[field][::2] + fits.records[field][1::2] for field in ("error", "rounding"))
            if not (windows := [w for w in windows if 100 * rounding[w.split] < errors[w.split] < limits[w.split]]):
                break
        return moments, fits

    def _move(self, level: Blocks[Level], splits: Splits, windows: list[Window], fits: Fits) -> None:
        if not windows:
            return
        table = np.array(windows)
        cuts = table[:, 0].astype(np.int64)
        sides = 2 * cuts[:, None] + (0, 1)
        noise, least_rows = fits.records["noise"][sides].min(axis=1), self._min_leaf - table[:, 3:]
        gaps = best_gaps(level, splits.take(cuts), table[:, 1:3].copy(), fits.vectors[sides, CAPPED], noise, least_rows)
        on_value = self._fitter.settings.split_point == "value"
        splits.nodes["threshold"][cuts] = gaps[:, 0] if on_value else midpoints(*gaps.T)
