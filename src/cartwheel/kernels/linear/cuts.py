"""Quick scores for every cut of a histogram, each roughly twice the log evidence that the equation changes there."""

import math

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.linear.vectors import (
    BIN_SUMS,
    COUNT,
    PROJECTIONS,
    SCORES,
    SUM_R,
    SUM_RX,
    SUM_X,
    SUM_XX,
    WEIGHT,
    add_scaled,
    copy_row,
)

# An ordering of one column's node bins.
SCAN = np.dtype(
    [
        ("start", np.int64),  # in the sequence of all scans
        ("stop", np.int64),
        ("of_levels", np.int64),  # 1 if the column is text
        ("is_second", np.int64),  # 1 if the scan before it is of the same column
    ]
)
SCORED_CUT = np.dtype(
    [
        ("score", np.float64),  # log evidence, less the price
        ("price", np.float64),  # of having picked it among its scan's cuts
        ("left_count", np.float64),
        ("left_bins", np.float64),  # the occupied ones that go left
        ("scan", np.int64),
        ("position", np.int64),  # of the last node bin that goes left
    ]
)
SCAN_SUMS = 4
_LEFT, _RIGHT, _TOTAL, _ZERO = np.arange(SCAN_SUMS)  # a step would be compiled again for each of Python's constants

_USUAL_ROWS = 2.0
# Ordering levels by their residuals gains about 1/π in log evidence for each, from noise alone.
_PRICE_OF_A_LEVEL = 0.4


@step
def _line_gain(sums: Floats, side: int, damping: float) -> float:
    """The drop in error from a straight line in the column itself."""
    weight, residual, x = sums[side, WEIGHT], sums[side, SUM_R], sums[side, SUM_X]
    slope = sums[side, SUM_RX] - residual * x / weight
    return residual * residual / weight + slope * slope / (abs(sums[side, SUM_XX] - x * x / weight) + damping)


@step
def _price_of_a_set(left: float, count: float, choices: float) -> float:
    """The price of ordering the levels or, if less, a bound on the log of the ways to pick the smaller side's."""
    size = max(min(left, count - left), 1.0)
    return min(_PRICE_OF_A_LEVEL * (choices - 1), size * (math.log(count / size) + 1))


@kernel
def scan_cuts(
    histograms: Floats, sequences: Integers, scans: Array, priors: Floats, min_leaf: int, cuts: Array, sums: Floats
) -> None:
    """Write to `cuts`, of shape (nodes, 2 × scans), the best cut of each scan by two measures.

    The first is for a bend or a jump in the column itself, and the second lets the other slopes change too.
    `histograms` is (nodes, node bins, BIN_SUMS), and `sequences` has each node's bins in the order of the scans.
    `priors` is (nodes, PROJECTIONS): the noise variance, then the prior variance of a change along each projection,
    as a multiple of that.
    """
    for node in range(len(histograms)):
        histogram, sequence, prior = histograms[node], sequences[node], priors[node]
        usual = prior[0]
        for number in range(len(scans)):
            scan, alone, together = scans[number], cuts[node, 2 * number], cuts[node, 2 * number + 1]
            copy_row(sums, _LEFT, sums, _ZERO, BIN_SUMS)
            copy_row(sums, _TOTAL, sums, _ZERO, BIN_SUMS)
            for position in range(scan.start, scan.stop):
                add_scaled(sums, _TOTAL, histogram, sequence[position], 1.0, BIN_SUMS)
            weight, total, squares = sums[_TOTAL, WEIGHT], sums[_TOTAL, COUNT], sums[_TOTAL, SUM_XX]
            mean = sums[_TOTAL, SUM_X] / weight
            damping = 0.5 * abs(squares / weight - mean * mean) + 1e-13 * squares + 1e-300
            unsplit, best_alone, best_together, choices = _line_gain(sums, _TOTAL, damping), -math.inf, -math.inf, 0.0
            occupied = 0.0
            for position in range(scan.start, scan.stop - 1):
                node_bin = np.uint64(sequence[position])
                if histogram[node_bin, COUNT] == 0:
                    continue
                occupied += 1
                add_scaled(sums, _LEFT, histogram, node_bin, 1.0, BIN_SUMS)
                count, share = sums[_LEFT, COUNT], sums[_LEFT, WEIGHT] / weight
                if (count < min_leaf) | (total - count < min_leaf) | (share * (1 - share) <= 1e-12):
                    continue
                copy_row(sums, _RIGHT, sums, _TOTAL, BIN_SUMS)
                add_scaled(sums, _RIGHT, sums, _LEFT, -1.0, BIN_SUMS)
                left, right = _line_gain(sums, _LEFT, damping), _line_gain(sums, _RIGHT, damping)
                gain, information = left + right - unsplit, weight * share * (1 - share)
                # In the second measure the smaller side's own noise counts most, lest a few outliers pass for a change.
                noise = (1 - share) * (sums[_LEFT, SCORES] - left + _USUAL_ROWS * usual) / (count + _USUAL_ROWS)
                noise += share * (sums[_RIGHT, SCORES] - right + _USUAL_ROWS * usual) / (total - count + _USUAL_ROWS)
                price = 1 + information * prior[1]
                own = gain / usual - math.log(price)
                for direction in range(1, PROJECTIONS):
                    score = sums[_LEFT, SCORES + direction] - share * sums[_TOTAL, SCORES + direction]
                    spread = 1 + information * prior[direction]
                    gain, price = gain + score * score * prior[direction] / spread, price * spread
                both, choices = gain / max(noise, usual) - math.log(price), choices + 1
                if own > best_alone:
                    best_alone, alone.position, alone.left_count, alone.left_bins = own, position, count, occupied
                if both > best_together:
                    best_together, together.position, together.left_count, together.left_bins = (
                        both,
                        position,
                        count,
                        occupied,
                    )
            occupied += histogram[sequence[scan.stop - 1], COUNT] > 0
            choices = max(choices, 1.0)
            alone.price = together.price = math.log(choices)
            if scan.of_levels:
                alone.price = _price_of_a_set(alone.left_bins, occupied, choices)
                together.price = _price_of_a_set(together.left_bins, occupied, choices)
            alone.score = best_alone / 2 - alone.price if alone.position != together.position else -math.inf
            together.score = best_together / 2 - together.price
            alone.scan = together.scan = number
            # A cut that both of a column's scans find would take two of the few trials.
            for pair in range(4 * scan.is_second):
                first, second = cuts[node, 2 * number - 2 + pair // 2], cuts[node, 2 * number + pair % 2]
                if (first.left_count == second.left_count) | (first.left_count + second.left_count == total):
                    cuts[
                        node, 2 * number + (pair % 2 if second.score <= first.score else pair // 2 - 2)
                    ].score = -math.inf
