"""Wild values: the few that lie far beyond a gap which their column's own tail does not account for.

docs/methods-trees.md derives the test. A heavy tail thins out gradually, so its values are not wild.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.binning import ranges_by_group, widest
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.sampling import one_in

TARGET = -1  # stands for the target among the numbers of features

_SAMPLE_ROWS = 2_000
_TAIL_ROWS = 50  # from which the tail index is estimated
_LEAST_TAIL_ROWS = 15
_FEW = 3  # the farthest values that the standard deviation leaves out
_MOST_PULL = 0.1  # of one value on the mean, in standard deviations
_LEAST_DOMINANT_RATIO = 4
_ROUNDING = 1e-12  # values within this share of the median are equal to it


class WildTest(NamedTuple):
    most_rows: int  # that can be wild in one column
    least_ratio: float  # of a wild value's distance from the median to that of the farthest ordinary value
    least_surprise: float  # minus the log of the chance that the tail leaves such a gap


class Fence(NamedTuple):
    """Which values of a column are wild, by their distance from its median."""

    feature: int  # or TARGET
    median: float
    wild_beyond: float = math.inf
    dominant_beyond: float = math.inf  # a value that is not wild, but would decide the fit alone
    wild_count: int = 0  # among the rows that it was learnt from
    dominant_count: int = 0

    @property
    def has_effect(self) -> bool:
        return bool(self.wild_count or self.dominant_count)

    def distances(self, rows: Rows) -> Floats:
        return np.abs(_column(rows, self.feature) - np.float64(self.median))

    def weights(self, rows: Rows) -> Floats:
        """0 for a wild value. A dominant one gets Huber's weight, and so pulls as if it lay at the limit."""
        distances = self.distances(rows)
        weights = np.ones(len(distances))
        np.divide(self.dominant_beyond, distances, out=weights, where=distances > self.dominant_beyond)
        return weights * ~(distances > self.wild_beyond)


def is_ordinary(rows: Rows, fences: Sequence[Fence]) -> Mask:
    """Whether each row has no wild value."""
    is_wild = np.zeros(len(rows.matrix), bool)
    for fence in fences:
        is_wild |= fence.distances(rows) > fence.wild_beyond
    return ~is_wild


def target_fence(blocks: Blocks[Rows], row_count: int) -> Fence:
    """It is infinite where too few targets differ to show a tail."""
    test = WildTest(max(3, min(row_count // 20, 200)), least_ratio=2, least_surprise=8)
    [median] = _medians(_sorted_sample(blocks, row_count, np.array([TARGET])))
    return _fence(blocks, row_count, Fence(TARGET, float(median)), test)


def input_fences(blocks: Blocks[Rows], row_count: int, features: Integers) -> list[Fence]:
    """Those of the numeric `features` that have wild values, and too few of them to fill a leaf of their own."""
    test = WildTest(4, least_ratio=10, least_surprise=10)
    if not len(features):
        return []
    sample = _sorted_sample(blocks, row_count, features)
    medians = _medians(sample)
    # The sample's farthest ordinary value is no farther than the table's, which rules out most columns at once.
    distances = np.sort(np.fmax(np.abs(sample - medians[:, None]), 0), axis=1)
    ordinary = distances[:, max(distances.shape[1] - 1 - test.most_rows, 0)]
    low, high = blocks.reduce(_ranges, merge=widest)[features].T
    farthest = np.maximum(high - medians, medians - low)
    suspects = np.flatnonzero(farthest / test.least_ratio > ordinary)
    fences = [_fence(blocks, row_count, Fence(int(features[index]), medians[index]), test) for index in suspects]
    return [fence for fence in fences if fence.wild_count]


def _fence(blocks: Blocks[Rows], row_count: int, fence: Fence, test: WildTest) -> Fence:
    size = test.most_rows + _TAIL_ROWS + 1
    tails, rest = blocks.reduce(_largest_distances, fence, size)
    distances = np.sort(np.concatenate(tails))[::-1]
    logs = np.log(distances[:size])
    counts = np.arange(min(test.most_rows + 1, len(logs) - _LEAST_TAIL_ROWS))  # the possible numbers of wild values
    if not len(counts):
        return fence
    # Hill's estimate of the tail index from the values that would be ordinary. In a Pareto tail, the log ratio of
    # the k-th distance to the next, times k, is exponential with that mean.
    ends, sums = np.minimum(counts + _TAIL_ROWS, len(logs) - 1), np.append(0, logs.cumsum())
    tail_indices = (sums[ends] - sums[counts]) / (ends - counts) - logs[ends]
    # The more values there are beyond a gap, the likelier they are a real group, so the wider it must be.
    # So must one above a few tied values, such as small counts or ratings.
    is_tied = 2 * len(np.unique(logs)) < len(logs)
    least_ratios = np.maximum(test.least_ratio * (1 + is_tied), counts**2 / 4)
    limits = logs[counts] + np.maximum(np.log(least_ratios), test.least_surprise * tail_indices / counts.clip(1))
    count = int(counts[1:][logs[counts[:-1]] > limits[1:]].max(initial=0))
    fence = fence._replace(wild_beyond=math.exp(min(limits[count], 700)), wild_count=count)
    if fence.feature != TARGET:
        return fence
    ordinary = distances[count + _FEW :]
    deviation = math.sqrt((rest + np.square(ordinary).sum()) / row_count)
    limit = max(_MOST_PULL * row_count * deviation, _LEAST_DOMINANT_RATIO * float(ordinary[0]))
    return fence._replace(dominant_beyond=limit, dominant_count=int(np.count_nonzero(distances[count:] > limit)))


def _column(rows: Rows, feature: int) -> Array:
    assert rows.target is not None
    return rows.target if feature == TARGET else rows.matrix[:, feature]


def _sorted_sample(blocks: Blocks[Rows], row_count: int, features: Integers) -> Floats:
    """Shape (features, sampled rows), with each line sorted on its own, so that no row leaves its block."""
    return np.sort(np.concatenate(blocks.reduce(_sampled, max(1, row_count // _SAMPLE_ROWS), features), axis=1))


def _sampled(rows: Rows, period: int, features: Integers) -> list[Floats]:
    rows = rows.take(one_in(rows, period, seed=0)) if period > 1 else rows
    lines = _column(rows, TARGET)[None] if features[0] == TARGET else rows.matrix.T[features]
    return [np.sort(lines.astype(np.float64))]


def _medians(sample: Floats) -> Floats:
    """Of sorted lines, in which NaN comes last."""
    return sample[np.arange(len(sample)), np.count_nonzero(sample == sample, axis=1) // 2]


def _ranges(rows: Rows) -> Floats:
    return ranges_by_group(rows, np.zeros(len(rows.matrix), np.int64), 1)[0]


def _largest_distances(rows: Rows, fence: Fence, size: int) -> tuple[list[Floats], float]:
    """At most `size` of them and, for the target, the sum of the squares of the rest."""
    distances = fence.distances(rows)
    distances = distances[distances > _ROUNDING * abs(fence.median)]
    if len(distances) > size:
        distances.partition(-size)
    return [distances[-size:].copy()], float(np.square(distances[:-size]).sum()) if fence.feature == TARGET else 0.0
