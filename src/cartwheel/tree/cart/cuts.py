"""From the values on either side of a cut to the threshold and the ranges that a tree keeps."""

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.binning import Bins
from cartwheel.kernels.tree.thresholds import midpoints


def place_cuts(nodes: Array, splits: Integers, ends: Floats, midpoint: bool, bins: Bins | None) -> None:
    """Finish splits on ordered values. `ends` has each one's least and greatest value left, then right.

    With bins, those values are codes. The right side's least is NaN where only missing values go right.
    """
    features, lefts = nodes["feature"][splits], nodes["left"][splits]
    only_missing = np.isnan(ends[:, 2])
    ends[only_missing, 2] = ends[only_missing, 1]
    if bins is None:
        thresholds = midpoints(ends[:, 1], ends[:, 2]) if midpoint else ends[:, 1]
        sides = [(ends[:, 0], ends[:, 1]), (ends[:, 2], ends[:, 3])]
    else:
        codes = ends.astype(np.int64).T
        thresholds = bins.thresholds(features, codes[1], codes[2], midpoint)
        sides = [bins.bounds(features, codes[0], codes[1]), bins.bounds(features, codes[2], codes[3])]
    nodes["threshold"][splits] = np.where(only_missing, np.inf, thresholds)
    nodes["level_stop"][splits] = nodes["level_start"][splits]
    for side, (low, high) in enumerate(sides):
        nodes["seen_low"][lefts + side], nodes["seen_high"][lefts + side] = low, high
