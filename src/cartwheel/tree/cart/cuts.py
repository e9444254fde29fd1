"""From the values on either side of a cut to the threshold and the ranges that a tree keeps."""

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.binning import Bins
from cartwheel.kernels.tree.thresholds import midpoints


def set_thresholds(nodes: Array, splits: Integers, ends: Floats, midpoint: bool, bins: Bins | None) -> None:
    """Fill in the thresholds of `splits`, and their children's ranges.

    `ends`, of shape (splits, 4), has the least and the greatest value on the left, then on the right. With `bins`,
    they are bin codes. The right side's least is NaN where only missing values go right.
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
    for side, (low, high) in enumerate(sides):
        nodes["seen_low"][lefts + side], nodes["seen_high"][lefts + side] = low, high
