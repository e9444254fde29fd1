"""The coarse bins in which a node's rows are screened, and the split that a cut between them stands for."""

from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.kernels.linear.vectors import (
    BIN_SHIFT,
    COUNT,
    FACTOR,
    FEATURE,
    FIRST_BIN,
    GRID_FIELDS,
    HIGH_CODE,
    LOW_CODE,
    MISSING_BIN,
    MISSING_CODE,
    OWN,
    WEIGHT,
)
from cartwheel.kernels.records import NODE
from cartwheel.kernels.tree.criteria import TIE
from cartwheel.tree.linear.regressors import Regressors
from cartwheel.tree.linear.row_sums import NodeSplits
from cartwheel.tree.nodes import NO_LEVELS

_NODE_BINS = 32
_WINDOW_BINS = 2  # on each side of a cut


class Window(NamedTuple):
    """The values between which the best threshold is to be sought."""

    split: int
    low: float
    high: float
    missing_left: float  # the rows that go to each side for lack of a value
    missing_right: float


class NodeBins:
    """Each column has a run of node bins, the last for missing values. A text column has one for each level.

    A numeric column's node bins share out the table's bins that the node occupies, so they narrow as the tree
    deepens. A node's *grid*, of shape (columns, GRID_FIELDS), says how.
    """

    def __init__(self, regressors: Regressors, features: Integers) -> None:
        self._regressors, self._bins = regressors, regressors.bins
        self.is_text = self._bins.is_text[features]
        missing = regressors.recoded[self._bins.offsets[features + 1] - 1]
        self.sizes = np.where(self.is_text, missing, np.minimum(missing, _NODE_BINS))  # without the last node bin
        last = (self.sizes + 1).cumsum() - 1
        self.count = int(last[-1]) + 1
        grid: Array = np.zeros((len(features), GRID_FIELDS), np.int64)
        grid[:, FIRST_BIN], grid[:, MISSING_BIN], grid[:, FEATURE] = last - self.sizes, last, features
        grid[:, HIGH_CODE], grid[:, MISSING_CODE], grid[:, OWN] = missing - 1, missing, regressors.own[features]
        self._share_out(grid)
        self.root_grid = grid
        self._numeric = (~self.is_text).nonzero()[0]
        self._numeric_bins = np.minimum(grid[:, FIRST_BIN, None] + np.arange(_NODE_BINS), last[:, None] - 1)[
            self._numeric
        ]

    def splits(
        self, indices: Integers, columns: Integers, grids: Integers, histograms: list[Floats], goes_left: Mask
    ) -> tuple[NodeSplits, list[Window]]:
        """The splits that part each node's rows as its line of `goes_left` parts the node bins of its column."""
        nodes, windows, level_count = np.zeros(len(indices), NODE), [], 0
        levels: list[Array] = [NO_LEVELS]
        for index, column in enumerate(columns.tolist()):
            split, line = nodes[index], grids[index, column].tolist()
            own = slice(line[FIRST_BIN], line[MISSING_BIN] + 1)
            sums, is_left = histograms[index][own], goes_left[index, own]
            counts = sums[:-1, COUNT]
            split["feature"], split["saw_missing"] = line[FEATURE], (missing := sums[-1, COUNT]) > 0
            if missing and counts[is_left[:-1]].sum() in (0, counts.sum()):
                split["threshold"] = np.inf
            elif self.is_text[column]:
                levels.append(self._left_levels(split, sums, is_left))
                split["level_start"], split["level_stop"] = level_count, (level_count := level_count + len(levels[-1]))
            else:
                missing_left = missing if is_left[-1] else 0.0
                low, cut, high = self._edges_around(line, int(np.count_nonzero(is_left[:-1])))
                split["threshold"], split["missing_left"] = cut, missing_left > 0
                windows.append(Window(index, low, high, missing_left, missing - missing_left))
        return NodeSplits(indices, nodes, np.concatenate(levels, dtype=np.int32)), windows

    def grids_of_children(self, grids: Integers, counts: Floats, columns: Integers, splits: Array) -> Integers:
        """Two for each split. They cover only the bins that held the parent's rows, on their side of its threshold."""
        occupied, lines = counts[:, self._numeric_bins] > 0, grids[:, self._numeric]
        low, factor = lines[..., LOW_CODE], lines[..., FACTOR]
        stop = _first_code(low, factor, _NODE_BINS - occupied[..., ::-1].argmax(axis=2))
        grids[:, self._numeric, HIGH_CODE] = np.minimum(stop - 1, lines[..., HIGH_CODE])
        grids[:, self._numeric, LOW_CODE] = _first_code(low, factor, occupied.argmax(axis=2))
        grids, bins = grids.repeat(2, axis=0), self._bins
        for index, (column, threshold) in enumerate(zip(columns.tolist(), splits["threshold"].tolist(), strict=True)):
            if threshold < np.inf and not self.is_text[column]:
                line = grids[2 * index, column].tolist()
                start = bins.offsets[line[FEATURE]] + line[LOW_CODE]
                code = line[LOW_CODE] + bins.edges[start : start + line[HIGH_CODE] - line[LOW_CODE]].searchsorted(
                    threshold
                )
                grids[2 * index, column, HIGH_CODE] = grids[2 * index + 1, column, LOW_CODE] = code
        self._share_out(grids)
        return grids

    def _share_out(self, grids: Integers) -> None:
        codes = grids[..., HIGH_CODE] - grids[..., LOW_CODE] + 1
        grids[..., FACTOR] = np.minimum((self.sizes << BIN_SHIFT) // codes, 1 << BIN_SHIFT)

    def _edges_around(self, line: list[int], bins_left: int) -> list[float]:
        """The values at the start of a cut's window, at the cut, and at the end of the window."""
        bins, feature, edges = self._bins, line[FEATURE], []
        for node_bin in (bins_left - _WINDOW_BINS, bins_left, bins_left + _WINDOW_BINS):
            code = min(_first_code(line[LOW_CODE], line[FACTOR], max(node_bin, 0)), line[HIGH_CODE] + 1)
            edges.append(bins.edges[bins.offsets[feature] + code - 1] if code else bins.ranges[feature, 0])
        return [edges[0], edges[1], min(edges[2], bins.ranges[feature, 1])]

    def _left_levels(self, split: Array, sums: Floats, is_left: Mask) -> Integers:
        """The levels to list. Unlisted levels go right, so that side gets the rare ones, or else most of the weight."""
        feature, occupied, weights = split["feature"], sums[:, COUNT] > 0, sums[:, WEIGHT]
        shared, offsets = self._regressors.shared_codes[feature], self._bins.offsets
        if is_left[shared] if shared >= 0 and occupied[shared] else weights @ is_left > (0.5 + TIE) * weights.sum():
            is_left = ~is_left
        is_left = is_left & occupied
        split["missing_left"] = is_left[-1]
        return is_left[self._regressors.recoded[offsets[feature] : offsets[feature + 1] - 1]].nonzero()[0]


def _first_code(low: Any, factor: Any, node_bin: Any) -> Any:
    return low - (-node_bin << BIN_SHIFT) // factor
