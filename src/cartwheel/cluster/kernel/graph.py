"""The nearest-neighbour kernel: a sparse graph in which each row's bandwidth (reach) follows the local density."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.distances import as_tiles, minimum_spanning_tree, squared_distances
from cartwheel.cluster.kernel.descent import Gram
from cartwheel.cluster.kernel.pooling import GROUP_ROWS, group_means
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.cluster.pairs import k_smallest
from cartwheel.kernels.lanes import LANES

_SHARPNESS = 4
_VOTERS = 2
_TREE_WIDTH = 5  # a k-d tree is no help in more dimensions
_GOLDEN = (5**0.5 - 1) / 2
_FAR = 1e150  # beyond it distances overflow, and no row is nearest


def usual_neighbour_count(row_count: int) -> int:
    return max(7, round(math.log2(row_count)) - 1)


class NeighbourSearch:
    """k-nearest-neighbour search: by a k-d tree in few dimensions, and by brute force in more."""

    def __init__(self, rows: Floats) -> None:
        # Shuffle: of sorted rows, each would be nearer than the last, and enter the list of the nearest.
        self.order = np.argsort(np.arange(len(rows)) * _GOLDEN % 1)
        self.index = KDTree(rows) if rows.shape[1] <= _TREE_WIDTH else as_tiles(rows[self.order])

    def nearest(self, points: Array, count: int, threads: Threads) -> tuple[Floats, Integers]:
        """The distances to each point's nearest rows, rising, and those rows' indices. Both are (n_points, count)."""

        def search(span: slice) -> tuple[Floats, Integers]:
            if isinstance(self.index, KDTree):
                return self.index.query(points[span], range(1, count + 1))
            squares = squared_distances(points[span], self.index)
            least, indices = np.full((len(squares), count), np.inf), np.zeros((len(squares), count), np.intp)
            k_smallest(squares, len(self.order), least, indices)
            return np.sqrt(least), self.order[indices]

        size = 2048 if isinstance(self.index, KDTree) else 32
        distances, indices = zip(*threads.map(search, spans(len(points), size)), strict=True)
        return np.concatenate(distances), np.concatenate(indices)


def affinity(distances: Floats, reach: Floats, other_reach: Floats) -> Floats:
    """exp(-4t), where t is the squared distance over both rows' reaches.

    Beyond t = 1 it falls only as 1 / t, so that a few stray rows are never cheaper to cut off than a cluster.
    """
    ratio = (distances / reach) * (distances / other_reach)
    return np.exp(-_SHARPNESS * np.minimum(ratio, 1)) / np.clip(ratio, 1, 1e9)


@dataclass(frozen=True, eq=False)
class NeighbourVote:
    """Predicts the cluster to which a row has most affinity, among its nearest support points.

    Those are means of training rows. In format version 1 they are rows, and a row equal to one takes its label.
    """

    support: Floats  # (n_support, n_axes)
    reach: Floats  # (n_support,) bandwidths
    mass: Floats  # (n_support,) the weight of each vote
    labels: Integers  # (n_support,)
    n_neighbors: int

    @classmethod
    def of_groups(cls, points: Floats, labels: Integers, groups: Integers, reach: Floats) -> "NeighbourVote":
        """From each row's label, group and distance to its last neighbour. A group has one label."""
        means = group_means(np.column_stack([points, reach]), groups)
        group_labels = np.empty(len(means), np.int64)
        group_labels[groups] = labels
        return cls(
            means[:, :-1].copy(), means[:, -1].copy(), np.ones(len(means)), group_labels, min(_VOTERS, len(means))
        )

    @cached_property
    def _search(self) -> NeighbourSearch:
        return NeighbourSearch(self.support)

    def distances(self, points: Array) -> Floats:
        """(n_rows, n_clusters): the share of a row's affinity that goes to other clusters."""
        count = int(self.labels.max()) + 1
        distances, indices = self._search.nearest(
            np.clip(points, -_FAR, _FAR, dtype=float), self.n_neighbors, Threads(1)
        )
        is_support = distances[:, 0] == 0
        votes = affinity(distances, np.where(is_support, 1, distances[:, -1])[:, None], self.reach[indices])
        votes *= self.mass[indices]
        votes[is_support, 1:] = 0
        cells = np.arange(len(points))[:, None] * count + self.labels[indices]
        totals = np.bincount(cells.ravel(), votes.ravel(), len(points) * count).reshape(-1, count)
        return 1 - totals / totals.sum(axis=1, keepdims=True)

    scores = distances

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_search"}


@dataclass(frozen=True, eq=False)
class NeighbourGraph:
    links: Any  # a symmetric sparse matrix A, with degrees D
    reach: Floats  # (n_rows,) the distance to each row's last neighbour
    parts: Integers  # (n_rows,) the connected components that it would have without its bridges
    neighbours: Integers  # (n_rows, at least n_neighbors), nearest first

    @classmethod
    def of(cls, points: Floats, mass: Floats, loops: Floats, n_neighbors: int, threads: Threads) -> "NeighbourGraph":
        """The connected graph of distinct rows of weight `mass`. `loops` is the affinity among each row's copies."""
        count = len(points)
        searched = min(count, max(n_neighbors + 1, 2 * GROUP_ROWS))
        distances, neighbours = NeighbourSearch(points).nearest(points, searched, threads)
        distances, indices = distances[:, : n_neighbors + 1], neighbours[:, : n_neighbors + 1]
        reach = np.maximum(distances[:, -1], np.finfo(float).tiny)
        edges = [(np.arange(count).repeat(n_neighbors), indices[:, 1:].ravel(), distances[:, 1:].ravel())]
        linked = sparse.csr_array((np.ones(len(edges[0][0])), edges[0][:2]), shape=(count, count))
        parts = csgraph.connected_components(linked, directed=False)[1]
        firsts, seconds, lengths = map(np.concatenate, zip(*edges, *_bridges(points, parts, threads), strict=True))
        strengths = affinity(lengths, reach[firsts], reach[seconds]) * mass[firsts] * mass[seconds]
        # Weaken the edges in sparse regions, so that cuts fall there.
        strengths /= np.clip(np.maximum(reach[firsts], reach[seconds]) / np.median(reach), 1e-4, 1e4) ** 2
        links = sparse.csr_array((strengths, (firsts, seconds)), shape=(count, count))
        return cls(links.maximum(links.T) + sparse.diags_array(loops), reach, parts, neighbours[:, 1:])

    @property
    def gram(self) -> Gram:
        """The kernel 1/D + A/(D D), weighted by D. Its objective is the normalised cut, plus a constant."""
        degree = self.links.sum(axis=1)
        inverse = sparse.diags_array(1 / degree)
        kernel = (inverse + inverse @ self.links @ inverse).tocsr()
        return Gram(kernel.diagonal(), degree, lambda rows, coefficients: kernel[rows].T @ coefficients)


def _bridges(points: Floats, parts: Integers, threads: Threads) -> list[tuple[Array, Array, Array]]:
    """The shortest edges that join the connected components in `parts`, each as its two rows and its length."""
    order, sizes = np.argsort(parts, kind="stable"), np.bincount(parts)
    ends, ordered = np.cumsum(sizes), points[order]
    tiles, starts = as_tiles(ordered), ends - sizes

    def to_later_parts(task: tuple[int, slice]) -> Floats:
        part, span = task
        skipped = ends[part] // LANES * LANES
        squares = squared_distances(ordered[starts[part] : ends[part]][span], tiles[skipped // LANES :]).min(axis=0)
        return np.minimum.reduceat(squares[: len(points) - skipped], starts[part + 1 :] - skipped)

    tasks = [(part, span) for part, size in enumerate(sizes[:-1]) for span in spans(size, 32)]
    part_distances = np.full((len(sizes), len(sizes)), np.inf)
    for (part, _), squares in zip(tasks, threads.map(to_later_parts, tasks), strict=True):
        np.minimum(part_distances[part, part + 1 :], squares, out=part_distances[part, part + 1 :])
    bridges = []
    for pair in minimum_spanning_tree(np.minimum(part_distances, part_distances.T)):
        here, there = sorted((order[starts[part] : ends[part]] for part in pair), key=len)
        lengths, indices = NeighbourSearch(points[there]).nearest(points[here], 1, threads)
        best = lengths.argmin(axis=0)
        bridges.append((here[best], there[indices[best, 0]], lengths[best, 0]))
    return bridges
