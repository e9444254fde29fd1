"""The few most promising splits of each node, from one histogram of its residuals."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.cuts import CUT, MEASURES, scan_cuts
from cartwheel.kernels.linear.vectors import (
    COUNT,
    FACTOR,
    FIRST_SLOT,
    LOW_CODE,
    MISSING_SLOT,
    OWN,
    SCORES,
    SLOT_SHIFT,
    SLOT_WIDTH,
    SUM_P,
    SUM_R,
    VIEWS,
    WEIGHT,
)
from cartwheel.kernels.records import NODE
from cartwheel.tree.linear import passes
from cartwheel.tree.linear.fits import change_shares, products, residual_of, slopes_of, spread_of
from cartwheel.tree.linear.passes import Level, Splits
from cartwheel.tree.linear.regressors import CONSTANT, Regressors
from cartwheel.tree.nodes import ragged_places

CANDIDATES = 5
_SLOTS = 32
_WINDOW_SLOTS = 2  # on each side of a cut
_SCALE = 0.2  # the prior variance of a change to the equation, over the noise
# Ordering levels by their residuals gains about 1/π in log evidence for each, from noise alone. A few are let off.
_PRICE_OF_A_LEVEL = 0.4
_FREE_LEVELS, _LEAST_SHARE_CHARGED = 6, 0.25
_LEVEL_SMOOTHING = 3.0  # rows
# Levels are put in order of each of these sums in turn: residual, its slope on the prediction, and prediction.
_LEVEL_KEYS = np.array([SUM_R, SCORES + 1, SUM_P])


class Candidates(NamedTuple):
    splits: Splits
    prices: Floats  # of having chosen each among its column's splits, in log evidence
    left_is_smaller: Mask
    windows: Floats  # of values, in which a cut's best place is to be sought; NaN if it has no other
    missing_left: Integers  # the rows that go left for lack of a value
    missing: Integers


class Screen:
    """Each column has a run of slots, the last for missing values. A scan cuts one ordering of them.

    A numeric column's slots share out the bins that the node occupies, so that they narrow as the tree deepens.
    """

    def __init__(
        self, regressors: Regressors, features: Integers, has_missing: Mask, min_leaf: int, capped: bool
    ) -> None:
        self._capped = capped
        self._regressors, self._features, self._min_leaf = regressors, features, min_leaf
        bins = regressors.bins
        missing, self._is_text = regressors.recoded[bins.offsets[features + 1] - 1], bins.is_text[features]
        self._sizes = np.where(self._is_text, missing, np.minimum(missing, _SLOTS))
        last = np.cumsum(self._sizes + 1) - 1
        zeros = np.zeros_like(last)
        self._grid = np.column_stack(
            [last - self._sizes, last, zeros, zeros, missing, regressors.own[features], features]
        )
        self.slot_count = int(last[-1]) + 1
        self.full_ranges = np.column_stack([zeros, missing - 1])

        gaps = has_missing[features]
        orderings = np.where(self._is_text, np.where(self._sizes + gaps > 2, len(_LEVEL_KEYS), 1), 1 + gaps)
        self._columns = np.repeat(np.arange(len(features)), orderings)
        indicators = np.bincount(regressors.features[regressors.stored :], minlength=len(bins.is_text))
        self._indicators = indicators[features[self._columns]]
        self._turns = ragged_places(zeros, orderings)
        lengths = self._sizes[self._columns] + 1
        self._scans = np.append(0, np.cumsum(lengths))
        owners = np.repeat(np.arange(len(lengths)), lengths)
        # A numeric column's second scan has the missing values first.
        rotated = (ragged_places(0 * lengths, lengths) - self._turns[owners]) % lengths[owners]
        self._sequence = self._grid[self._columns[owners], FIRST_SLOT] + rotated
        self._sorted = np.flatnonzero((self._is_text & (orderings > 1))[self._columns[owners]])
        self._sorted_owners = owners[self._sorted]

    def candidates(
        self, level: Blocks[Level], places: Integers, moments: Floats, fits: Array, ranges: Integers
    ) -> tuple[Candidates, Integers]:
        """Also gives narrower `ranges`, which bound the codes of each node's rows in each column."""
        grids = np.repeat(self._grid[None], len(places), axis=0)
        grids[..., LOW_CODE] = ranges[..., 0]
        grids[..., FACTOR] = np.minimum((self._sizes << SLOT_SHIFT) // (np.diff(ranges)[..., 0] + 1), 1 << SLOT_SHIFT)
        if self._capped:  # a column that the cap has left out of an equation can only give a step
            grids[..., OWN] *= fits["capped"][:, self._grid[:, OWN]] != 0
        views, priors = self._views(moments, fits)
        histograms = level.reduce(passes.histograms_of, places, views, grids)
        slots = self._orderings(histograms)
        cuts = np.zeros((len(places), len(self._columns), MEASURES), CUT)
        scan_cuts(histograms, slots, self._scans, priors, self._min_leaf, cuts, np.zeros((4, SLOT_WIDTH)))

        prices = self._prices(np.maximum(cuts["choices"][..., 0], 1))
        scores = cuts["score"] / 2 - prices[..., None]
        scores[..., 0][cuts["place"][..., 0] == cuts["place"][..., 1]] = -np.inf
        scores = scores.reshape(len(places), -1)
        # Rounded, so that equal splits stay in the order of their columns however the sums were added up.
        best = np.argsort(-scores.astype(np.float32), axis=1, kind="stable")[:, :CANDIDATES]
        nodes, ranks = np.nonzero(np.isfinite(np.take_along_axis(scores, best, axis=1)))
        scans, measures = np.divmod(best[nodes, ranks], MEASURES)
        found = self._described(histograms, slots, grids, ranges, nodes, scans, cuts["place"][nodes, scans, measures])
        found = found._replace(splits=found.splits._replace(places=places[nodes]), prices=prices[nodes, scans])
        return found, self._occupied(histograms, grids, ranges)

    def narrowed(self, ranges: Integers, splits: Array) -> Integers:
        """The ranges of the children of nodes that have these ranges and splits."""
        bins, ranges = self._regressors.bins, np.repeat(ranges, 2, axis=0)
        cut = np.isfinite(splits["threshold"]) & ~bins.is_text[splits["feature"]]
        for feature in np.unique(splits["feature"][cut]):
            places, column = np.flatnonzero(cut & (splits["feature"] == feature)), self._features.searchsorted(feature)
            codes = bins.edges[bins.offsets[feature] : bins.offsets[feature + 1]].searchsorted(
                splits["threshold"][places]
            )
            ranges[2 * places, column, 1] = ranges[2 * places + 1, column, 0] = codes.clip(
                *ranges[2 * places, column].T
            )
        return ranges

    def _prices(self, choices: Integers) -> Floats:
        """Of picking one of each scan's cuts. The order of predictions knows the targets only through indicators."""
        is_text, steps = self._is_text[self._columns], choices - 1
        by_residual = np.maximum(steps - _FREE_LEVELS, _LEAST_SHARE_CHARGED * steps)
        by_prediction = np.maximum(np.minimum(steps, self._indicators) - _FREE_LEVELS, 0)
        is_prediction = _LEVEL_KEYS[self._turns] == SUM_P
        levels = is_text * np.where(is_prediction, by_prediction, by_residual)
        return _PRICE_OF_A_LEVEL * levels + (~is_text | is_prediction) * np.log(choices)

    def _views(self, moments: Floats, fits: Array) -> tuple[Floats, Floats]:
        """The residual, and uncorrelated directions of unit variance in which the equation is likeliest to change."""
        spread, each = spread_of(moments), np.arange(len(moments))[:, None]
        spread.variances[:, self._regressors.rare] = 0
        shares, relevance = change_shares(self._regressors, fits, spread)
        directions = np.zeros((len(moments), VIEWS - 1, moments.shape[1]))
        # Regressors are dealt out by rank, so that each lies in some direction, with its weight.
        ranked, (rounds, turns) = (
            np.argsort(-relevance, axis=1, kind="stable"),
            np.divmod(np.arange(moments.shape[1]), VIEWS - 2),
        )
        directions[each, 1 + np.where(rounds % 2, VIEWS - 3 - turns, turns), ranked] = np.sqrt(shares[each, ranked])
        directions[..., CONSTANT] = -np.einsum("nqk,nk->nq", directions, spread.means)
        directions[:, 0] = slopes_of(fits["coefficients"], spread)
        covariances = (
            np.einsum("nik,njk->nij", products(directions, moments), directions) / spread.weights[:, None, None]
        )
        units = np.ones(directions.shape[:2])
        units[:, 0] = 1 / np.sqrt(np.abs(covariances[:, 0, 0]) + fits["rounding"] / spread.weights)
        variances, axes = np.linalg.eigh(covariances * units[:, :, None] * units[:, None])
        variances, axes = np.maximum(variances[:, ::-1], 1e-9), axes[..., ::-1] * units[..., None]
        axes *= np.where(axes[:, :1] < 0, -1, 1) / np.sqrt(variances[:, None])
        views = np.empty((len(moments), moments.shape[1], VIEWS))
        views[..., 0], views[..., 1:] = residual_of(fits["capped"]), np.einsum("nik,niq->nkq", directions, axes)
        return views, np.column_stack([np.maximum(fits["noise"], fits["error"] / fits["count"]), _SCALE * variances])

    def _orderings(self, histograms: Floats) -> Integers:
        slots = np.repeat(self._sequence[None], len(histograms), axis=0)
        if len(self._sorted):
            unsorted = self._sequence[self._sorted]
            keys = histograms[:, unsorted, _LEVEL_KEYS[self._turns[self._sorted_owners]]]
            keys /= histograms[:, unsorted, WEIGHT] + _LEVEL_SMOOTHING
            keys /= np.abs(keys).max(axis=1, keepdims=True) * 3 + 1e-300  # so that one sort serves every scan
            slots[:, self._sorted] = unsorted[np.argsort(keys + self._sorted_owners, axis=1, kind="stable")]
        return slots

    def _described(
        self,
        histograms: Floats,
        slots: Integers,
        grids: Integers,
        ranges: Integers,
        nodes: Integers,
        scans: Integers,
        places: Integers,
    ) -> Candidates:
        """The splits that put left the slots up to each place of a scan."""
        bins, columns = self._regressors.bins, self._columns[scans]
        grid, features, is_text = grids[nodes, columns], self._features[columns], self._is_text[columns]
        running = np.cumsum(np.take_along_axis(histograms[..., COUNT], slots, axis=1), axis=1)
        before = np.where(scans > 0, running[nodes, self._scans[scans] - 1], 0)
        left, total = running[nodes, places] - before, running[nodes, self._scans[scans + 1] - 1] - before
        missing = histograms[nodes, grid[:, MISSING_SLOT], COUNT]
        missing_left = missing * (self._turns[scans] > 0)
        only_missing = (left == missing_left) | (left - missing_left == total - missing)
        slot = slots[nodes, places] - grid[:, FIRST_SLOT]
        ends = [
            _first_code(grid, slot + step).clip(*(ranges[nodes, columns] + [0, 1]).T)
            for step in (-_WINDOW_SLOTS + 1, 1, _WINDOW_SLOTS + 1)
        ]
        cut = np.flatnonzero(~is_text & ~only_missing)
        splits, windows = np.zeros(len(nodes), NODE), np.full((len(nodes), 2), np.nan)
        splits["feature"], splits["threshold"], splits["saw_missing"] = features, np.inf, missing > 0
        splits["missing_left"][cut] = missing_left[cut] > 0
        splits["threshold"][cut] = bins.edges[bins.offsets[features[cut]] + ends[1][cut] - 1]
        windows[cut] = np.column_stack(bins.bounds(features[cut], ends[0][cut], ends[2][cut] - 1))
        left = np.where(only_missing & ~is_text, total - missing, left)
        levels: list[Array] = [np.empty(0, np.int32)]
        start = 0
        for index in np.flatnonzero(is_text):
            sums = histograms[nodes[index], grid[index, FIRST_SLOT] : grid[index, MISSING_SLOT] + 1]
            goes_left = np.zeros(len(sums), bool)
            goes_left[slots[nodes[index], self._scans[scans[index]] : places[index] + 1] - grid[index, FIRST_SLOT]] = (
                True
            )
            codes, left[index] = self._level_split(splits[index], sums, goes_left)
            splits["level_start"][index], splits["level_stop"][index] = start, (start := start + len(codes))
            levels.append(codes)
        trial = Splits(nodes, splits, np.concatenate(levels, dtype=np.int32))
        return Candidates(trial, np.zeros(len(nodes)), 2 * left <= total, windows, missing_left, missing)

    def _level_split(self, split: Array, sums: Floats, goes_left: Mask) -> tuple[Integers, float]:
        """The levels and the rows that go left. Unlisted levels go right: with the rare ones, or with most rows."""
        feature, occupied = split["feature"], sums[:, COUNT] > 0
        shared = self._regressors.shared_codes[feature]
        if not 0 < np.count_nonzero((goes_left & occupied)[:-1]) < np.count_nonzero(occupied[:-1]):
            return np.empty(0, np.int32), sums[:-1, COUNT].sum()
        heavier_left = sums[goes_left, WEIGHT].sum() > (0.5 + 1e-10) * sums[:, WEIGHT].sum()
        goes_left = occupied & (goes_left ^ (goes_left[shared] if shared >= 0 and occupied[shared] else heavier_left))
        split["threshold"], split["missing_left"] = 0, goes_left[-1]
        offsets = self._regressors.bins.offsets
        codes = np.flatnonzero(goes_left[self._regressors.recoded[offsets[feature] : offsets[feature + 1] - 1]])
        return codes, sums[goes_left, COUNT].sum()

    def _occupied(self, histograms: Floats, grids: Integers, ranges: Integers) -> Integers:
        places, firsts = np.arange(self.slot_count), self._grid[:, FIRST_SLOT]
        occupied = histograms[..., COUNT] > 0
        occupied[:, self._grid[:, MISSING_SLOT]] = False
        lowest = np.minimum.reduceat(np.where(occupied, places, self.slot_count), firsts, axis=1) - firsts
        highest = np.maximum.reduceat(places * occupied, firsts, axis=1) - firsts
        found = np.stack(
            [_first_code(grids, lowest), np.minimum(_first_code(grids, highest + 1) - 1, ranges[..., 1])], axis=-1
        )
        return np.where(((lowest <= highest) & ~self._is_text)[..., None], found, ranges)


def _first_code(grids: Integers, slots: Integers) -> Integers:
    return grids[..., LOW_CODE] - (-slots << SLOT_SHIFT) // grids[..., FACTOR]
