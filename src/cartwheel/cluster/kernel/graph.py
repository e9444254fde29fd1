"""The nearest-neighbour kernel: a sparse graph whose reach follows the local density."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg
from scipy.spatial import KDTree

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.distances import as_tiles, squares_to
from cartwheel.cluster.kernel.descent import Gram
from cartwheel.data.threads import Threads, spans

_SHARPNESS = 4
_TREE_WIDTH = 8  # a k-d tree is no help in more dimensions
_DENSE_ROWS = 200
_FACTORED_BAND = 400  # a graph with a narrower band has a cheap factorisation, and needs it
_FAR = 1e150  # beyond it distances overflow, and no row is nearest
_SHIFT = 1e-7


def usual_neighbour_count(row_count: int) -> int:
    return max(7, round(math.log2(row_count)) - 1)


class Finder:
    """Finds the nearest of some rows."""

    def __init__(self, rows: Floats) -> None:
        self.count = len(rows)
        self.index = KDTree(rows) if rows.shape[1] <= _TREE_WIDTH else as_tiles(rows)

    def nearest(self, points: Array, count: int, threads: Threads) -> tuple[Floats, Integers]:
        """Each point's distances to its nearest rows, in order, and their places."""

        def search(span: slice) -> tuple[Floats, Integers]:
            if isinstance(self.index, KDTree):
                return self.index.query(points[span], range(1, count + 1))
            squares = squares_to(points[span], self.index)[:, : self.count]
            places = np.argpartition(squares, count - 1, axis=1)[:, :count]
            places = np.take_along_axis(places, np.take_along_axis(squares, places, 1).argsort(axis=1), 1)
            return np.sqrt(np.take_along_axis(squares, places, 1)), places

        size = 2048 if isinstance(self.index, KDTree) else 64
        distances, places = zip(*threads.map(search, spans(len(points), size)), strict=True)
        return np.concatenate(distances), np.concatenate(places)


def affinity(distances: Floats, reach: Floats, other_reach: Floats) -> Floats:
    """exp(-4t), where t is the squared distance over both rows' reaches.

    Beyond t = 1 it falls only as 1 / t, so that a few stray rows are never cheaper to cut off than a cluster.
    """
    stretch = (distances / reach) * (distances / other_reach)
    return np.exp(-_SHARPNESS * np.minimum(stretch, 1)) / np.clip(stretch, 1, 1e9)


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """New rows join the cluster to which they have most affinity. A known row keeps its own."""

    support: Floats
    reach: Floats  # the distance to each one's last neighbour
    mass: Floats
    labels: Integers
    n_neighbors: int

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.support)

    def distances(self, points: Array) -> Floats:
        """For each cluster, the share of a row's affinity that goes elsewhere."""
        count = int(self.labels.max()) + 1
        distances, places = self._finder.nearest(
            np.clip(points, -_FAR, _FAR, dtype=float), self.n_neighbors, Threads(1)
        )
        known = distances[:, 0] == 0
        votes = affinity(distances, np.where(known, 1, distances[:, -1])[:, None], self.reach[places])
        votes *= self.mass[places]
        votes[known, 1:] = 0
        cells = np.arange(len(points))[:, None] * count + self.labels[places]
        totals = np.bincount(cells.ravel(), votes.ravel(), len(points) * count).reshape(-1, count)
        return 1 - totals / totals.sum(axis=1, keepdims=True)

    scores = distances


@dataclass(frozen=True, eq=False)
class Graph:
    links: Any  # a symmetric sparse matrix A, with degrees D
    reach: Floats

    @classmethod
    def of(cls, points: Floats, mass: Floats, loops: Floats, n_neighbors: int, threads: Threads) -> "Graph":
        """The connected graph of distinct rows. `loops` is the affinity among each row's own copies."""
        count = len(points)
        distances, places = Finder(points).nearest(points, n_neighbors + 1, threads)
        reach = np.maximum(distances[:, -1], np.finfo(float).tiny)
        edges: tuple[Array, ...]
        edges = np.arange(count).repeat(n_neighbors), places[:, 1:].ravel(), distances[:, 1:].ravel()
        while True:
            firsts, seconds, lengths = edges
            strengths = affinity(lengths, reach[firsts], reach[seconds]) * mass[firsts] * mass[seconds]
            # Weak links in sparse ground draw the cuts into it.
            strengths /= np.clip(np.maximum(reach[firsts], reach[seconds]) / np.median(reach), 1e-4, 1e4) ** 2
            links = sparse.csr_array((strengths, (firsts, seconds)), shape=(count, count))
            part_count, parts = csgraph.connected_components(links, directed=False)
            if part_count == 1:
                return cls(links.maximum(links.T) + sparse.diags_array(loops), reach)
            edges = tuple(map(np.concatenate, zip(edges, _bridges(points, parts, part_count, threads), strict=True)))

    @property
    def gram(self) -> Gram:
        """The kernel 1/D + A/(D D), weighted by D. Its objective is the normalised cut, plus a constant."""
        degree = self.links.sum(axis=1)
        inverse = sparse.diags_array(1 / degree)
        kernel = (inverse + inverse @ self.links @ inverse).tocsr()
        return Gram(kernel.diagonal(), degree, lambda rows, coefficients: kernel[rows].T @ coefficients)

    def spectrum(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The least eigenvalues of the normalised Laplacian, and the rows' places along their eigenvectors."""
        size, root = self.links.shape[0], 1 / np.sqrt(self.links.sum(axis=1))
        laplacian = sparse.eye_array(size) - sparse.diags_array(root) @ self.links @ sparse.diags_array(root)
        if size <= max(_DENSE_ROWS, 4 * count):
            values, vectors = np.linalg.eigh(laplacian.toarray())
        elif _band(self.links) <= _FACTORED_BAND:
            shifted = (laplacian + _SHIFT * sparse.eye_array(size)).tocsc()
            factors = linalg.splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
            inverse = linalg.LinearOperator((size, size), factors.solve, dtype=float)
            values, vectors = linalg.eigsh(
                laplacian, count, sigma=-_SHIFT, OPinv=inverse, v0=rng.random(size), tol=1e-8
            )
        else:
            flipped = (2 * sparse.eye_array(size) - laplacian).tocsr()
            basis = min(size, max(2 * count + 1, 40))
            values, vectors = linalg.eigsh(flipped, count, which="LA", v0=rng.random(size), ncv=basis, tol=1e-10)
            values = 2 - values
        order = np.argsort(values)[:count]
        return values[order], vectors[:, order] * root[:, None]


def _band(links: Any) -> float:
    """The mean width of the band that a good order of the rows leaves."""
    places = np.argsort(csgraph.reverse_cuthill_mckee(links, symmetric_mode=True))
    return float(np.mean(np.maximum(places - np.minimum.reduceat(places[links.indices], links.indptr[:-1]), 0)))


def _bridges(points: Floats, parts: Integers, part_count: int, threads: Threads) -> tuple[Integers, Integers, Floats]:
    """The shortest edge out of each part but the largest. Any two parts differ in some bit of their numbers."""
    lengths, ends = np.full(len(points), np.inf), np.zeros(len(points), np.intp)
    leaves = parts != np.bincount(parts).argmax()
    for bit in range((part_count - 1).bit_length()):
        for side in (0, 1):
            here, there = np.flatnonzero((parts >> bit & 1 == side) & leaves), np.flatnonzero(parts >> bit & 1 != side)
            if len(here):
                distances, places = Finder(points[there]).nearest(points[here], 1, threads)
                distances, places = distances[:, 0], places[:, 0]
                nearer = distances < lengths[here]
                lengths[here[nearer]], ends[here[nearer]] = distances[nearer], there[places[nearer]]
    order = np.flatnonzero(leaves)[np.argsort(lengths[leaves], kind="stable")]
    starts = order[np.unique(parts[order], return_index=True)[1]]
    return starts, ends[starts], lengths[starts]
