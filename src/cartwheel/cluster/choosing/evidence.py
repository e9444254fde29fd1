"""Checks on a partition besides its inertia: dips in density between clusters, and the adjusted Rand index."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Floats, Integers
from cartwheel.cluster.distances import as_tiles, minimum_spanning_tree, squared_distances

_WINDOW = 1 / 8  # either way, as a share of the distance between two centres
_BETWEEN = np.linspace(0.3, 0.7, 5)
_NEAR_SHARE = 0.9  # the share of the two clusters' rows that lie near enough to the line to count


class Valley(NamedTuple):
    """The weight in a window on the line between two centres: at the sparser end (peak), and at its least (floor)."""

    peak: float
    floor: float

    @property
    def depth(self) -> float:
        """How far the floor lies below the peak, in standard errors."""
        return (self.peak - self.floor) / max(self.peak + self.floor, 1) ** 0.5


def valleys(points: Floats, weight: Floats, centres: Floats, labels: Integers) -> list[Valley]:
    """The valley along each edge of the centres' minimum spanning tree.

    In a Gaussian, in a uniform convex body and in any other log-concave cloud, a window that slides
    between two points never holds less than at both. A valley therefore rules out all of them.
    """
    found, weight = [], weight / weight.mean()
    for first, second in minimum_spanning_tree(squared_distances(centres, as_tiles(centres))[:, : len(centres)]):
        line, offsets = centres[second] - centres[first], points - centres[first]
        along = np.einsum("ij,j->i", offsets, line) / (line @ line)
        squares = np.einsum("ij,ij->i", offsets, offsets)
        aside = squares * (1 - 1e-12) - along * along * (line @ line)
        radius = max(np.quantile(aside[(labels == first) | (labels == second)], _NEAR_SHARE), 0)
        near = aside <= radius
        counts = (np.abs(along[near] - np.r_[0, 1, _BETWEEN][:, None]) <= _WINDOW) @ weight[near]
        found.append(Valley(counts[:2].min(), counts[2:].min()))
    return found


def adjusted_rand(first: Integers, second: Integers, repeats: Integers | None = None) -> float:
    """The adjusted Rand index of two (n,) labellings that count from 0. `repeats` counts each pair of labels."""

    def pairs(labels: Integers) -> float:
        counts = np.bincount(np.unique(labels, return_inverse=True)[1], repeats).astype(np.float64)
        return float(counts @ (counts - 1))

    both = pairs(first.astype(np.int64) * (int(second.max()) + 1) + second)
    in_first, in_second = pairs(first), pairs(second)
    count = len(first) if repeats is None else int(repeats.sum())
    expected = in_first * in_second / max(count * (count - 1), 1)
    most = (in_first + in_second) / 2
    return 1.0 if most == expected else (both - expected) / (most - expected)
