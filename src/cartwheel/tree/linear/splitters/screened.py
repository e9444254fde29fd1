"""The default splitter: screen all cuts, fit the best few in full, and refine the threshold of the winner."""

from itertools import pairwise

import numpy as np

from cartwheel.arrays import Floats, Integers, Mask
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.shrinkage import CAPPED
from cartwheel.kernels.linear.vectors import BIN_SUMS, COUNT, FEATURE
from cartwheel.kernels.tree.thresholds import midpoints
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.evidence import log_bayes_factors
from cartwheel.tree.linear.node_fits import NodeFits, NodeFitter, joined_fits, residual_projections
from cartwheel.tree.linear.row_sums import GroupedRows, NodeSplits, add_moments
from cartwheel.tree.linear.splitters import OpenNodes, Proposal
from cartwheel.tree.linear.splitters.candidates import CANDIDATES, CandidateFinder, Candidates
from cartwheel.tree.linear.splitters.node_bins import NodeBins, Window
from cartwheel.tree.linear.splitters.threshold_refinement import best_gaps

# A cut is moved again if its last move left less than this share of the error.
_UNSETTLED = 0.8
_MOST_MOVES = 4


class ScreenedSplitter:
    def __init__(self, fitter: NodeFitter, features: Integers, has_missing: Mask, min_leaf: int) -> None:
        self._fitter, self._min_leaf, self._width = fitter, min_leaf, fitter.regressors.width
        self._node_bins = NodeBins(fitter.regressors, features)
        self._finder = CandidateFinder(fitter, self._node_bins, features, has_missing, min_leaf)
        self.features, self.root_grid = features, self._node_bins.root_grid
        self.bytes_per_node = 8 * (2 * CANDIDATES * self._width**2 + self._node_bins.count * BIN_SUMS)

    def propose(self, grouped: Blocks[GroupedRows], nodes: OpenNodes) -> Proposal | None:
        found, histograms = self._finder.candidates(grouped, nodes)
        if not len(found.nodes):
            return None
        winners, fits = self._winners(grouped, nodes, found)
        if not len(winners):
            return None
        owners, columns = found.nodes[winners], found.columns[winners]
        grids, own_histograms = nodes.grids[owners], [histograms[owner] for owner in owners.tolist()]
        splits, windows = self._node_bins.splits(
            nodes.indices[owners], columns, grids, own_histograms, found.goes_left[winners]
        )
        movable = windows if self._fitter.settings.max_bins is None else []
        moments, fits = self._settled(grouped, splits, movable, nodes.fits.take(owners), fits)
        grids = self._node_bins.grids_of_children(grids, histograms[owners, :, COUNT], columns, splits.nodes)
        return Proposal(splits, found.prices[winners], list(moments), fits, grids)

    def _winners(self, grouped: Blocks[GroupedRows], nodes: OpenNodes, found: Candidates) -> tuple[Integers, NodeFits]:
        """Each node's best candidate, if it meets the requirement, with rough fits of its left and right sides."""
        owners, grid = found.nodes, nodes.grids[found.nodes, found.columns]
        totals, features = nodes.fits.records["count"][owners], grid[:, FEATURE]
        left_is_larger = 2 * found.left_counts > totals
        smaller_sides = nodes.indices[owners], grid, found.goes_left ^ left_is_larger[:, None]
        moments, counts = grouped.reduce(row_sums.moments_of_bins, *smaller_sides, self._width, merge=add_moments)
        smaller = self._fitter.trials(nodes.fits.take(owners), moments, counts, features)
        firsts = (found.ranks == 0).nonzero()[0]
        for start, stop in pairwise([*firsts.tolist(), len(owners)]):
            np.subtract(nodes.moments[owners[start]], moments[start:stop], out=moments[start:stop])
        larger = self._fitter.trials(nodes.fits.take(owners), moments, totals - counts, features)

        sides = np.arange(len(owners))[:, None] + len(owners) * (left_is_larger[:, None] ^ (False, True))
        fits = joined_fits([smaller, larger])
        evidence, gains = log_bayes_factors(fits.records.take(sides.ravel()), self._fitter.knows_noise)
        evidence -= found.prices
        winners = np.lexsort((-evidence.astype(np.float32), owners))[firsts]
        winners = winners[nodes.required.is_met(owners, evidence, gains)[winners]]
        return winners, fits.take(sides[winners].ravel())

    def _settled(
        self, grouped: Blocks[GroupedRows], splits: NodeSplits, windows: list[Window], parents: NodeFits, fits: NodeFits
    ) -> tuple[Floats, NodeFits]:
        """Move the thresholds to suit the sides' fits and refit, until neither gains much. Returns moments and fits."""
        for move in range(_MOST_MOVES):
            self._move(grouped, splits, windows, fits)
            # After the first round, only the cuts that moved have new sides.
            pending = np.array([window.split for window in windows]) if move else np.arange(len(splits.indices))
            sides, owners = (2 * pending[:, None] + (0, 1)).ravel(), pending.repeat(2)
            own_splits = splits.take(pending)
            sums, counts = grouped.reduce(row_sums.moments_of_children, own_splits, self._width, merge=add_moments)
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

    def _move(self, grouped: Blocks[GroupedRows], splits: NodeSplits, windows: list[Window], fits: NodeFits) -> None:
        """Set the threshold of each split that has a window to the best for its sides' equations."""
        if not windows:
            return
        table = np.array(windows)
        cuts = table[:, 0].astype(np.int64)
        sides = 2 * cuts[:, None] + (0, 1)
        least_rows = self._min_leaf - table[:, 3:]
        projections = residual_projections(*fits.vectors[sides.T, CAPPED])
        gaps = best_gaps(grouped, splits.take(cuts), table[:, 1:3].copy(), projections, least_rows)
        on_value = self._fitter.settings.split_point == "value"
        splits.nodes["threshold"][cuts] = gaps[:, 0] if on_value else midpoints(*gaps.T)
