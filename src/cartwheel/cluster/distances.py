"""Exact distances between rows, and the silhouette."""

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.points import read_only
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.cluster.pairs import fill_squared_distances, sum_distances
from cartwheel.kernels.lanes import LANES

_TASK_CELLS = 1 << 25  # pairs x columns that repay a task


def as_tiles(points: Array) -> Floats:
    """(n_rows, n_axes) as (n_tiles, n_axes, 8), for the vector kernels. The last tile is padded with zeros."""
    padded = np.zeros((-(-len(points) // LANES) * LANES, points.shape[1]))
    padded[: len(points)] = points
    return np.ascontiguousarray(padded.reshape(-1, LANES, points.shape[1]).transpose(0, 2, 1))


def squared_distances(points: Array, tiles: Floats) -> Floats:
    """(n_points, 8 * n_tiles) squared distances to the rows in `tiles`, padding included."""
    squares = np.empty((len(points), len(tiles) * LANES))
    fill_squared_distances(read_only(np.asarray(points, np.float64)), read_only(tiles), squares)
    return squares


def minimum_spanning_tree(distances: Floats) -> list[tuple[int, int]]:
    """The edges of the minimum spanning tree of an (n, n) matrix of distances, by Prim's algorithm."""
    reach, source = np.full(len(distances), np.inf), np.zeros(len(distances), int)
    outside, newest, links = np.ones(len(distances), bool), 0, []
    for _ in range(len(distances) - 1):
        outside[newest] = False
        source[distances[newest] < reach], reach = newest, np.minimum(distances[newest], reach)
        newest = int(np.where(outside, reach, np.inf).argmin())
        links.append((int(source[newest]), newest))
    return links


def silhouettes(points: Array, labels: Integers, threads: Threads) -> Floats:
    """Each row's silhouette. Labels run from 0 with none unused, and there are at least two.

    Rows are sorted by cluster and measured against those from their own cluster on, so that a pair in
    different clusters is measured once.
    """
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    matrix, ends = read_only(points[order].astype(np.float64, copy=False)), np.cumsum(sizes)
    count = len(matrix)
    within, nearest = np.zeros(count), np.full(count, np.inf)
    step = _task_rows(matrix)
    tasks = [
        (cluster, start, min(start + step, int(end)))
        for cluster, end in enumerate(ends)
        for start in range(end - sizes[cluster], end, step)
    ]

    def measure(task: tuple[int, int, int]) -> Floats:
        cluster, start, stop = task
        sums, by_row = _distance_sums(matrix[start:stop], matrix[start:], ends[cluster:] - start)
        within[start:stop] = sums[0]
        later[start:stop] = (sums[1:] / sizes[cluster + 1 :, None]).min(axis=0, initial=np.inf)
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
    values = np.empty(count)
    values[order] = _widths(within, np.repeat(sizes, sizes), nearest)
    return values


def mean_silhouettes(points: Array, weight: Floats, labellings: list[Integers], threads: Threads) -> Floats:
    """The weighted mean silhouette of several labellings, which share their distances.

    Rows that are together in every labelling form a cell, and each cluster's total is a sum over its cells.
    """
    order = np.lexsort(labellings)
    matrix, weight, labels = read_only(points[order]), weight[order], np.array(labellings)[:, order]
    ends = np.append(np.flatnonzero(np.diff(labels).any(axis=0)) + 1, len(matrix))
    by_cluster = [np.argsort(labelling, kind="stable") for labelling in labels[:, ends - 1]]
    starts = [
        np.unique(labelling[cells], return_index=True)[1]
        for labelling, cells in zip(labels[:, ends - 1], by_cluster, strict=True)
    ]
    all_sizes = [np.bincount(labelling) for labelling in labels]

    def measure(span: slice) -> list[Floats]:
        progress.report(span.start / len(matrix))
        sums, totals = _distance_sums(matrix[span], matrix, ends)[0], []
        for own, cells, firsts, sizes in zip(labels[:, span], by_cluster, starts, all_sizes, strict=True):
            to_cluster, rows = np.add.reduceat(sums[cells], firsts), np.arange(len(own))
            within, means = to_cluster[own, rows], to_cluster / sizes[:, None]
            means[own, rows] = np.inf
            totals.append(_widths(within, sizes[own], means.min(axis=0)) @ weight[span])
        return totals

    return np.sum(threads.map(measure, spans(len(matrix), _task_rows(matrix))), axis=0) / weight.sum()


def _task_rows(matrix: Floats) -> int:
    return LANES * int(np.clip(_TASK_CELLS // (LANES * matrix.size), 8, 32))


def _distance_sums(rows: Floats, matrix: Floats, ends: Integers) -> tuple[Floats, Floats]:
    """Sums of the distances between `rows` and `matrix`, which is cut into runs that stop at `ends`.

    Returns (n_runs, len(rows)) sums over each run, and (len(matrix),) sums over `rows`.
    """
    tiles = as_tiles(rows)
    present = (np.arange(len(tiles) * LANES) < len(rows)).astype(np.float64).reshape(-1, LANES)
    sums, by_row = np.zeros((len(ends), *present.shape)), np.zeros(len(matrix))
    sum_distances(matrix, ends, tiles, present, sums, by_row)
    return sums.reshape(len(ends), -1)[:, : len(rows)], by_row


def _widths(within: Floats, sizes: Integers, nearest: Floats) -> Floats:
    """Silhouettes, from each row's total distance in its cluster, that cluster's size, and least mean to another."""
    mean = within / np.maximum(sizes - 1, 1)
    larger = np.maximum(mean, nearest)
    return np.divide(nearest - mean, larger, out=np.zeros(len(mean)), where=(sizes > 1) & (larger > 0))
