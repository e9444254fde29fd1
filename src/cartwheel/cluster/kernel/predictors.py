"""From a partition of the training rows to a predictor that holds none of them, and the labels that it gives."""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_solve, lapack

from cartwheel.arrays import Floats, Integers
from cartwheel.cluster.kernel.descent import Partition
from cartwheel.cluster.kernel.functions import KernelExpansion, KernelFunction
from cartwheel.cluster.kernel.graph import NeighbourSearch, NeighbourVote
from cartwheel.cluster.kernel.pooling import (
    GROUP_ROWS,
    distinct_rows,
    group_means,
    groups_by_neighbours,
    groups_by_seeds,
)
from cartwheel.data.threads import Threads, spans

Predictor = KernelExpansion | NeighbourVote

_MOST_LANDMARKS = 256
_TOLERATED_CHANGES = 0.02  # the share of the rows that a projection may relabel before a vote is tried
_RANK_TOLERANCE = 1e-12


def predicted(predictor: Predictor, points: Floats, threads: Threads) -> Integers:
    """(n_rows,) labels."""

    def label(span: slice) -> Integers:
        return predictor.scores(points[span]).argmin(axis=1)

    return np.concatenate(threads.map(label, spans(len(points), 2048)))


def landmarks(points: Floats, labels: Integers, pivots: Integers, count: int) -> Floats:
    """About `count` means of rows of one label: around the pivot rows, and then around evenly drawn ones."""
    distinct = distinct_rows(points)[0]
    count = max(1, min(count, len(distinct) // GROUP_ROWS))
    evenly = distinct[np.linspace(0, len(distinct) - 1, max(0, count - len(pivots))).astype(int)]
    seeds, points = points[np.concatenate([pivots[:count], evenly])], points[distinct]
    return group_means(points, groups_by_seeds(points, labels[distinct], seeds))


def vote_for(
    points: Floats, labels: Integers, neighbours: Integers, reach: Floats, threads: Threads
) -> tuple[NeighbourVote, Integers]:
    """A vote among the means of small groups of distinct rows, and its labels for those rows."""
    vote = NeighbourVote.of_groups(points, labels, groups_by_neighbours(points, labels, neighbours), reach)
    n_clusters, found = int(labels.max()) + 1, predicted(vote, points, threads)
    if len(np.unique(found)) == n_clusters:
        return vote, found
    # A cluster of scattered rows has lost them all. Only the nearest mean now counts, and the cluster is given one.
    nearest = NeighbourSearch(vote.support).nearest(points, 1, threads)[1][:, 0]
    used, nearest = np.unique(nearest, return_inverse=True)
    owners = vote.labels[used]
    for lost in np.setdiff1d(np.arange(n_clusters), owners):
        if (counts := np.bincount(owners)).max() > 1:
            owners[np.argmax(owners == counts.argmax())] = lost
    owners = np.unique(owners, return_inverse=True)[1]
    vote = replace(vote, support=vote.support[used], reach=vote.reach[used], mass=vote.mass[used], labels=owners)
    vote = replace(vote, n_neighbors=1)
    return vote, predicted(vote, points, threads)


def predictor_for(
    function: KernelFunction, points: Floats, weight: Floats, partition: Partition, pivots: Integers, threads: Threads
) -> tuple[Predictor, Integers]:
    """The centres, projected onto the span of some landmarks or, where the kernel is too narrow for that, a vote."""
    labels, n_clusters = partition.labels, len(partition.sums)
    support = landmarks(points, labels, pivots, max(_MOST_LANDMARKS, 4 * n_clusters))
    gram = np.array(function.against(support)(support))
    lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
    factor, order, rank, _ = lapack.dpstrf(gram / lengths / lengths[:, None], tol=_RANK_TOLERANCE, lower=True)
    kept, changes = order[:rank] - 1, len(labels)
    if rank:
        support, lengths = support[kept], lengths[kept, None]
        products = function.times(support, points, partition.shares(weight), threads)
        coefficients = cho_solve((factor[:rank, :rank], True), products / lengths, check_finite=False) / lengths
        expansion = KernelExpansion(function, support, coefficients, (coefficients * products).sum(axis=0))
        found = predicted(expansion, points, threads)
        if np.bincount(found, minlength=n_clusters).all():
            changes = int(np.count_nonzero(found != labels))
            if changes <= _TOLERATED_CHANGES * len(labels):
                return expansion, found
    distinct = distinct_rows(points)[0]
    rows = points[distinct]
    distances, neighbours = NeighbourSearch(rows).nearest(rows, min(len(rows), 2 * GROUP_ROWS), threads)
    reach = np.maximum(distances[:, -1], np.finfo(float).tiny)
    distinct_labels = np.unique(labels[distinct], return_inverse=True)[1]
    vote = vote_for(rows, distinct_labels, neighbours[:, 1:], reach, threads)[0]
    voted = predicted(vote, points, threads)
    if changes < len(labels) and changes <= 2 * np.count_nonzero(voted != labels):
        return expansion, found
    return vote, voted
