"""A quick score for every cut of a histogram: roughly twice the log evidence that the equation changes there."""

import math

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.linear.vectors import (
    COUNT,
    SCORES,
    SLOT_WIDTH,
    SUM_R,
    SUM_RX,
    SUM_X,
    SUM_XX,
    VIEWS,
    WEIGHT,
    add_scaled,
    copy_row,
)

# The best cut of one scan, by one measure.
CUT = np.dtype([("score", np.float64), ("place", np.int64), ("left", np.float64), ("choices", np.int64)])
# The measures: a bend or a jump in the column itself, alone or with a change in the other slopes.
MEASURES = 2

_USUAL_ROWS = 2.0
_LEFT, _RIGHT, _TOTAL, _ZERO = np.arange(4)  # a step would be compiled again for each of Python's constants


@step
def _line_gain(sums: Floats, side: int, damping: float) -> float:
    """The drop in error from a straight line in the column itself."""
    weight, residual, x = sums[side, WEIGHT], sums[side, SUM_R], sums[side, SUM_X]
    slope = sums[side, SUM_RX] - residual * x / weight
    return residual * residual / weight + slope * slope / (abs(sums[side, SUM_XX] - x * x / weight) + damping)


@step
def _noise(sums: Floats, side: int, gain: float, usual: float) -> float:
    return (sums[side, SCORES] - gain + _USUAL_ROWS * usual) / (sums[side, COUNT] + _USUAL_ROWS)


@kernel
def scan_cuts(
    histograms: Floats, slots: Array, scans: Array, priors: Floats, min_leaf: int, cuts: Array, sums: Floats
) -> None:
    """Scan s of node n cuts the sequence slots[n, scans[s]:scans[s + 1]].

    `priors[n]` has the noise variance, and then the prior variance of a change in each view over that.
    """
    for node in range(len(histograms)):
        histogram, sequence, prior = histograms[node], slots[node], priors[node]
        for scan in range(len(scans) - 1):
            for side in range(_ZERO):
                copy_row(sums, side, sums, _ZERO, SLOT_WIDTH)
            for place in range(scans[scan], scans[scan + 1]):
                add_scaled(sums, _TOTAL, histogram, sequence[place], 1.0, SLOT_WIDTH)
            weight, most = sums[_TOTAL, WEIGHT], sums[_TOTAL, COUNT] - min_leaf
            squares = sums[_TOTAL, SUM_XX]
            damping = (
                0.5 * abs(squares - sums[_TOTAL, SUM_X] * sums[_TOTAL, SUM_X] / weight) / weight
                + 1e-13 * squares
                + 1e-300
            )
            unsplit = _line_gain(sums, _TOTAL, damping)
            alone, together = cuts[node, scan, 0], cuts[node, scan, 1]
            alone.score, together.score, choices = -math.inf, -math.inf, 0
            for place in range(scans[scan], scans[scan + 1] - 1):
                if histogram[np.uint64(sequence[place]), COUNT] == 0:
                    continue
                add_scaled(sums, _LEFT, histogram, sequence[place], 1.0, SLOT_WIDTH)
                share = sums[_LEFT, WEIGHT] / weight
                if not (min_leaf <= sums[_LEFT, COUNT] <= most and 1e-12 < share < 1 - 1e-12):
                    continue
                copy_row(sums, _RIGHT, sums, _TOTAL, SLOT_WIDTH)
                add_scaled(sums, _RIGHT, sums, _LEFT, -1.0, SLOT_WIDTH)
                information = weight * share * (1 - share)
                left, right = _line_gain(sums, _LEFT, damping), _line_gain(sums, _RIGHT, damping)
                # In the second measure the smaller side's own noise counts most, lest a few outliers pass for a change.
                noise = (1 - share) * _noise(sums, _LEFT, left, prior[0]) + share * _noise(
                    sums, _RIGHT, right, prior[0]
                )
                noise = max(noise, prior[0])
                price = 1 + information * prior[1]
                own, others = (left + right - unsplit) / prior[0] - math.log(price), 0.0
                for view in range(1, VIEWS):
                    score = sums[_LEFT, SCORES + view] - share * sums[_TOTAL, SCORES + view]
                    others += score * score * prior[view] / (1 + information * prior[view])
                    price *= 1 + information * prior[view]
                both = (left + right - unsplit + others) / noise - math.log(price)
                choices += 1
                if own > alone.score:
                    alone.score, alone.place, alone.left = own, place, sums[_LEFT, COUNT]
                if both > together.score:
                    together.score, together.place, together.left = both, place, sums[_LEFT, COUNT]
            alone.choices = together.choices = choices
