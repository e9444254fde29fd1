"""Means of several neighbouring rows, which a kernel model keeps in place of the rows themselves."""

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.distances import as_tiles, squared_distances
from cartwheel.cluster.nearest import centre_state, nearest_centres
from cartwheel.cluster.points import Scaler32, points_of
from cartwheel.data.threads import spans
from cartwheel.kernels.cluster.groups import group_neighbours

GROUP_ROWS = 4  # the fewest distinct rows in a mean. Of three evenly spaced rows, the mean would be the middle one


def group_means(values: Array, groups: Integers) -> Floats:
    """(n_groups, n_columns) from values of (n_rows, n_columns). Groups are numbered from 0, with none unused."""
    sizes, ordered = np.bincount(groups), values[np.argsort(groups, kind="stable")]
    return np.add.reduceat(ordered, np.cumsum(sizes) - sizes, dtype=float) / sizes[:, None]


def distinct_rows(points: Floats) -> tuple[Integers, Integers]:
    """The index of one copy of each distinct row, and each row's number among those. A projection tells them apart."""
    keys = np.einsum("ij,j->i", points - points[0], np.sin(np.arange(1.0, points.shape[1] + 1)))
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def groups_by_neighbours(points: Floats, labels: Integers, neighbours: Integers) -> Integers:
    """Each distinct row's group, as small as may be. `neighbours` is (n_rows, n_neighbours), nearest first."""
    groups = np.full(len(points), -1)
    group_neighbours(np.ascontiguousarray(neighbours, np.int64), labels.astype(np.int64), GROUP_ROWS, groups)
    return _without_small_groups(points, labels, np.where(groups < 0, np.arange(len(groups)), groups))


def groups_by_seeds(points: Floats, labels: Integers, seeds: Floats) -> Integers:
    """Each distinct row's group: the rows of its label that have the same nearest seed."""
    cells = nearest_centres(points_of(points), centre_state(seeds, Scaler32.around(seeds)))[0]
    return _without_small_groups(points, labels, labels.astype(np.int64) * len(seeds) + cells)


def _without_small_groups(points: Floats, labels: Integers, groups: Integers) -> Integers:
    """Rows of groups that are too small join the nearest large group of their label. If it has none, they form one."""
    _, firsts, groups, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    is_small = sizes < GROUP_ROWS
    if not is_small.any():
        return groups
    means, group_labels, strays = group_means(points, groups), labels[firsts], np.flatnonzero(is_small[groups])
    for label in np.unique(labels[strays]):
        rows, hosts = strays[labels[strays] == label], np.flatnonzero(~is_small & (group_labels == label))
        if not len(hosts):
            groups[rows] = groups[rows[0]]
            continue
        tiles = as_tiles(means[hosts])
        for span in spans(len(rows), 512):
            groups[rows[span]] = hosts[squared_distances(points[rows[span]], tiles)[:, : len(hosts)].argmin(axis=1)]
    return (np.cumsum(np.bincount(groups) > 0) - 1)[groups]
