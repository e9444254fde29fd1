"""Exact distances between rows, and the silhouette."""

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.points import frozen
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.cluster.pairs import fill_squares, sum_distances
from cartwheel.kernels.lanes import LANES

_TASK_CELLS = 1 << 21  # pairs x columns that repay a task


def as_tiles(points: Array) -> Floats:
    """Rows in eights, a column to a line. The last tile is padded with zeros."""
    padded = np.zeros((-(-len(points) // LANES) * LANES, points.shape[1]))
    padded[: len(points)] = points
    return np.ascontiguousarray(padded.reshape(-1, LANES, points.shape[1]).transpose(0, 2, 1))


def squares_to(points: Array, tiles: Floats) -> Floats:
    """Squared distances from each point to each tiled row, padding included."""
    squares = np.empty((len(points), len(tiles) * LANES))
    fill_squares(frozen(np.asarray(points, np.float64)), frozen(tiles), squares)
    return squares


def shortest_tree(apart: Floats) -> list[tuple[int, int]]:
    """The links of least total length that join all the items, by Prim's algorithm."""
    reach, source = np.full(len(apart), np.inf), np.zeros(len(apart), int)
    outside, newest, links = np.ones(len(apart), bool), 0, []
    for _ in range(len(apart) - 1):
        outside[newest] = False
        source[apart[newest] < reach], reach = newest, np.minimum(apart[newest], reach)
        newest = int(np.where(outside, reach, np.inf).argmin())
        links.append((int(source[newest]), newest))
    return links


def silhouettes(points: Array, labels: Integers, threads: Threads) -> Floats:
    """Each row's silhouette. Labels run from 0 with none unused, and there are at least two.

    Rows are sorted by cluster and measured against those from their own cluster on, so that a pair in
    different clusters is measured once.
    """
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    matrix, ends = frozen(points[order].astype(np.float64, copy=False)), np.cumsum(sizes)
    count = len(matrix)
    within, nearest = np.zeros(count), np.full(count, np.inf)
    step = LANES * int(np.clip(16 * _TASK_CELLS // (LANES * matrix.size), 4, 32))
    tasks = [
        (cluster, start, min(start + step, int(end)))
        for cluster, end in enumerate(ends)
        for start in range(end - sizes[cluster], end, step)
    ]

    def measure(task: tuple[int, int, int]) -> Floats:
        cluster, start, stop = task
        tiles = as_tiles(matrix[start:stop])
        present = (np.arange(len(tiles) * LANES) < stop - start).astype(np.float64).reshape(-1, LANES)
        sums, by_row = np.zeros((3, present.size)), np.zeros(count - start)
        sums[1] = np.inf
        sum_distances(matrix[start:], ends[cluster:] - start, stop - start, tiles, present, sums, by_row)
        within[start:stop], later[start:stop] = sums[:2, : stop - start]
        return by_row

    later, to_cluster = np.empty(count), np.zeros(count)
    for wave in spans(len(tasks), 16 * threads.count):
        progress.report(1 - (1 - tasks[wave.start][1] / count) ** 2)
        for (cluster, start, stop), by_row in zip(tasks[wave], threads.map(measure, tasks[wave]), strict=True):
            to_cluster[stop:] += by_row[stop - start :]
            if stop == ends[cluster]:
                within[stop - sizes[cluster] : stop] += to_cluster[stop - sizes[cluster] : stop]
                np.minimum(nearest[stop:], to_cluster[stop:] / sizes[cluster], out=nearest[stop:])
                to_cluster[stop:] = 0
    np.minimum(nearest, later, out=nearest)
    others = np.repeat(sizes, sizes) - 1
    within /= np.maximum(others, 1)
    larger = np.maximum(within, nearest)
    values = np.empty(count)
    values[order] = np.divide(nearest - within, larger, out=np.zeros(count), where=(others > 0) & (larger > 0))
    return values
