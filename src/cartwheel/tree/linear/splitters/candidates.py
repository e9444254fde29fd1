"""The few most promising cuts of each node, from one histogram of its residuals."""

from operator import iadd
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Floats, Integers, Mask
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.cuts import SCAN, SCAN_SUMS, SCORED_CUT, scan_cuts
from cartwheel.kernels.linear.matrices import products
from cartwheel.kernels.linear.shrinkage import CAPPED, CROSSED, MEANS, RELEVANCE, RESCALING, SHARES
from cartwheel.kernels.linear.vectors import BIN_SUMS, CONSTANT, FIRST_BIN, OWN, PROJECTIONS, SCORES, SUM_R, WEIGHT
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.node_fits import NodeFitter, residual_of
from cartwheel.tree.linear.row_sums import GroupedRows
from cartwheel.tree.linear.splitters import OpenNodes
from cartwheel.tree.linear.splitters.node_bins import NodeBins
from cartwheel.tree.nodes import concatenated_ranges

CANDIDATES = 5
_SCALE = 0.2  # the prior variance of a change to the equation, over the noise
_LEVEL_SMOOTHING = 3.0  # rows of residual 0 that each level is given, so that rare ones do not lead the order
# Levels are put in order of each of these sums in turn: the residual, and its slope on the prediction.
_LEVEL_KEYS = np.array([SUM_R, SCORES + 1])


class Candidates(NamedTuple):
    """Cuts, in the order of their nodes and then of their scores."""

    nodes: Integers
    ranks: Integers  # within the node
    columns: Integers
    goes_left: Mask  # by node bin, of which only the column's own mean anything
    left_counts: Floats
    prices: Floats  # of having chosen each among its column's cuts, in log evidence


class CandidateFinder:
    """Scores every cut. A *scan* is one ordering of one column's node bins, and all scans lie end to end."""

    def __init__(
        self, fitter: NodeFitter, node_bins: NodeBins, features: Integers, has_missing: Mask, min_leaf: int
    ) -> None:
        self._fitter, self._min_leaf, regressors = fitter, min_leaf, fitter.regressors
        gaps = has_missing[features]
        orderings = np.where(node_bins.is_text, np.where(node_bins.sizes + gaps > 2, len(_LEVEL_KEYS), 1), 1 + gaps)
        columns = self._columns = np.arange(len(features)).repeat(orderings)
        turns, lengths = concatenated_ranges(0 * orderings, orderings), node_bins.sizes[columns] + 1
        scans = self._scans = np.zeros(len(columns), SCAN)
        scans["stop"] = lengths.cumsum()
        scans["start"] = scans["stop"] - lengths
        owners = np.arange(len(lengths)).repeat(lengths)
        # A numeric column's second scan has the missing values first.
        rotated = (np.arange(len(owners)) - (scans["start"] + turns)[owners]) % lengths[owners]
        self._sequence = node_bins.root_grid[columns, FIRST_BIN][owners] + rotated
        is_text = node_bins.is_text[columns]
        self._sorted = (is_text & (orderings[columns] > 1))[owners].nonzero()[0]
        self._sorted_scans, self._unsorted = owners[self._sorted], self._sequence[self._sorted]
        self._key_indices = BIN_SUMS * self._unsorted + _LEVEL_KEYS[turns[self._sorted_scans]]

        scans["of_levels"], scans["is_second"] = is_text, turns
        # Regressors are dealt out by rank, so that each lies in some direction, with its weight.
        rounds, seats = np.divmod(np.arange(regressors.width), PROJECTIONS - 2)
        self._direction_of_rank = 1 + np.where(rounds % 2, PROJECTIONS - 3 - seats, seats)

    def candidates(self, grouped: Blocks[GroupedRows], nodes: OpenNodes) -> tuple[Candidates, Floats]:
        """The best few cuts of each node, and the nodes' histograms, of shape (nodes, node bins, BIN_SUMS)."""
        count, grids = len(nodes.indices), nodes.grids
        if self._fitter.settings.max_terms is not None:  # a column that the cap has left out can only give a step
            grids = grids.copy()
            grids[..., OWN] *= nodes.fits.vectors[:, CAPPED, grids[0, :, OWN]] != 0
        projections, priors = self._projections(nodes)
        histograms = grouped.reduce(row_sums.histograms_of, nodes.indices, projections, grids, merge=iadd)
        sequences, cuts = self._sequences(histograms), np.zeros((count, 2 * len(self._scans)), SCORED_CUT)
        scan_cuts(histograms, sequences, self._scans, priors, self._min_leaf, cuts, np.zeros((SCAN_SUMS, BIN_SUMS)))

        # Rounded, so that equal splits stay in the order of their columns however the sums were added up.
        losses = -cuts["score"].astype(np.float32)
        best = losses.argsort(kind="stable")[:, :CANDIDATES] + np.arange(0, cuts.size, cuts.shape[1])[:, None]
        is_cut = losses.take(best) < np.inf
        (owners, ranks), cuts = is_cut.nonzero(), cuts.take(best[is_cut])
        goes_left, starts = np.zeros((len(cuts), histograms.shape[1]), bool), self._scans["start"][cuts["scan"]]
        for mask, owner, start, last in zip(
            goes_left, owners.tolist(), starts.tolist(), cuts["position"].tolist(), strict=True
        ):
            mask[sequences[owner, start : last + 1]] = True
        found = Candidates(owners, ranks, self._columns[cuts["scan"]], goes_left, cuts["left_count"], cuts["price"])
        return found, histograms

    def _projections(self, nodes: OpenNodes) -> tuple[Floats, Floats]:
        """The residual, and uncorrelated directions of unit variance in which each equation is likeliest to change.

        They have the shape (nodes, regressors, PROJECTIONS). Also returns the `priors` that `scan_cuts` takes.
        """
        (fits, vectors), (count, width) = nodes.fits, nodes.moments.shape[:2]
        change_priors, each = self._fitter.change_priors(nodes.fits, nodes.moments), np.arange(count)[:, None]
        ranked, directions = (
            (-change_priors[:, RELEVANCE]).argsort(kind="stable"),
            np.zeros((count, PROJECTIONS - 1, width)),
        )
        directions[each, self._direction_of_rank, ranked] = np.sqrt(change_priors[each, SHARES, ranked])
        directions[..., CONSTANT] = -np.vecdot(directions, vectors[:, None, MEANS])
        slopes = change_priors[:, RESCALING]
        size = np.abs(np.vecdot(slopes, change_priors[:, CROSSED + RESCALING])) + fits["rounding"]
        directions[:, 0] = slopes * np.sqrt(fits["weight"] / size)[:, None]
        covariances = products(directions, nodes.moments) @ directions.mT / fits["weight"][:, None, None]
        variances, axes = np.linalg.eigh(covariances)
        variances, axes = np.maximum(variances[:, ::-1], 1e-9), axes[..., ::-1]
        axes /= np.copysign(np.sqrt(variances[:, None]), axes[:, :1])
        projections, priors = np.empty((count, width, PROJECTIONS)), np.empty((count, PROJECTIONS))
        projections[..., 0], projections[..., 1:] = residual_of(vectors[:, CAPPED]), directions.mT @ axes
        priors[:, 0], priors[:, 1:] = np.maximum(fits["noise"], fits["error"] / fits["count"]), _SCALE * variances
        return projections, priors

    def _sequences(self, histograms: Floats) -> Integers:
        """For each node, its node bins in the order of the scans, with levels sorted by their scan's key."""
        sequences = self._sequence[None].repeat(len(histograms), axis=0)
        if len(self._sorted):
            keys = histograms.reshape(len(histograms), -1).take(self._key_indices, axis=1)
            keys /= (histograms[..., WEIGHT] + _LEVEL_SMOOTHING).take(self._unsorted, axis=1)
            keys /= np.abs(keys).max(axis=1, keepdims=True) * 3 + 1e-300  # so that one sort serves every scan
            sequences[:, self._sorted] = self._unsorted[(keys + self._sorted_scans).argsort(kind="stable")]
        return sequences
