"""Hartigan's moves of single rows and Ward's merges of clusters, both judged by what they add to the error.

Joining a weight w at x to a weight W at c adds w W / (w + W) |x - c|². `centres_t` holds the centres transposed,
(n_axes, capacity), with a capacity that is padded to whole vectors. `workspace` is (3, capacity).
"""

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.cluster.seeding import weighted_draw
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.lanes import BYTE, DOUBLE, LANES, Lanes, Value, emitted

_INHALE_PASSES, _MOST_PASSES = 2, 50
_LEAST_GAIN = 1e-5  # of the error, in a pass
_SAME, _MOST_RETURNS = 1e-4, 3
_HOPE = 6  # all later passes seldom gain this many times what the last one did


@emitted
def _measure(lanes: Lanes, point: Value, stride: Value, centres_t: Value, n_clusters: Value, squares: Value) -> None:
    """Fill `squares` with the squared distances to the first `n_clusters` centres from a point with this `stride`."""
    builder, width, zeros = lanes.builder, lanes.size(centres_t, 0), lanes.constant(DOUBLE, 0)
    paired = builder.and_(width, lanes.whole(-2))
    lanes.keep_rolled()
    with lanes.loop(0, n_clusters, LANES) as first:

        def add_columns(column: Value, *totals: Value) -> list[Value]:
            columns = [lanes.plus(column, offset) for offset in range(len(totals))]
            values = [lanes.spread(lanes.item(point.data, lanes.times(column, stride))) for column in columns]
            centres = [lanes.load(lanes.row(centres_t, column), first) for column in columns]
            offsets = map(builder.fsub, centres, values)
            return [lanes.multiply_add(offset, offset, total) for offset, total in zip(offsets, totals, strict=True)]

        in_pairs = builder.fadd(*lanes.fold(0, paired, [zeros, zeros], add_columns, 2))  # two sums wait half as long
        lanes.store(lanes.fold(paired, width, [in_pairs], add_columns)[0], squares.data, first)


@emitted
def _count_cheaper(lanes: Lanes, squares: Value, weights: Value, weight: Value, limit: Value) -> Value:
    """How many clusters a point can join for no more than `limit` times its weight."""
    builder = lanes.builder

    def add(first: Value, count: Value) -> list[Value]:
        theirs = lanes.load(weights.data, first)
        cost = builder.fmul(lanes.load(squares.data, first), theirs)
        most = builder.fmul(builder.fadd(theirs, lanes.spread(weight)), lanes.spread(limit))
        is_cheap = builder.and_(
            builder.fcmp_ordered("<=", cost, most), lanes.first_mask(builder.sub(weights.nitems, first))
        )
        return [lanes.plus(count, builder.ctpop(builder.bitcast(is_cheap, BYTE)))]

    return lanes.fold(0, weights.nitems, [lanes.whole(0)], add, LANES)[0]


@step
def _cheapest(squares: Floats, weights: Floats, weight: float, own: int) -> tuple[int, float]:
    """The other cluster that a point joins most cheaply, and the cost over the point's weight."""
    cheapest, least = 0, np.inf
    for cluster in range(len(weights)):
        theirs = weights[cluster]
        if squares[cluster] * theirs < least * (theirs + weight) and cluster != own:
            cheapest, least = cluster, squares[cluster] * (theirs / (theirs + weight))
    return cheapest, least


@emitted
def _join(
    lanes: Lanes, point: Value, stride: Value, weight: Value, cluster: Value, centres_t: Value, weights: Value
) -> None:
    """Add a point to a cluster, whose centre follows. A negative weight takes it out."""
    builder, cell = lanes.builder, lanes.at(weights.data, cluster)
    builder.store(total := builder.fadd(builder.load(cell), weight), cell)
    share = builder.fdiv(weight, total)
    with lanes.loop(0, lanes.size(centres_t, 0)) as column:
        centre = builder.load(cell := lanes.at(lanes.row(centres_t, column), cluster))
        offset = builder.fsub(lanes.item(point.data, lanes.times(column, stride)), centre)
        builder.store(builder.fadd(centre, builder.fmul(offset, share)), cell)


@kernel
def merge_cheapest(centres_t: Floats, weights: Floats, n_clusters: int, workspace: Floats, partners: Array) -> float:
    """Merge clusters by Ward's rule until the first `n_clusters` are left, and return the last merge's cost."""
    squares, costs, stride, left = workspace[0], workspace[1], centres_t.shape[1], len(weights)
    kept = gone = -1
    cost = 0.0
    while left > n_clusters:
        cheapest = 0
        for cluster in range(left):
            # A merge brings no other pair closer, so the other clusters keep their partners.
            if gone < 0 or cluster == kept or partners[cluster] == kept or partners[cluster] == gone:
                _measure(centres_t[0][cluster:], stride, centres_t, left, squares)
                partners[cluster], least = _cheapest(squares, weights[:left], weights[cluster], cluster)
                costs[cluster] = least * weights[cluster]
            elif partners[cluster] == left:
                partners[cluster] = gone
            if costs[cluster] < costs[cheapest]:
                cheapest = cluster
        kept, gone, cost, left = cheapest, partners[cheapest], costs[cheapest], left - 1
        if gone < kept:
            kept, gone = gone, kept
        if weights[gone] and gone != kept:
            _join(centres_t[0][gone:], stride, weights[gone], kept, centres_t, weights)
        for column in range(len(centres_t)):
            centres_t[column, gone] = centres_t[column, left]
        weights[gone], costs[gone], partners[gone] = weights[left], costs[left], partners[left]
    return cost


@step
def _descend(
    matrix: Floats,
    weight: Floats,
    centres_t: Floats,
    weights: Floats,
    labels: Array,
    workspace: Floats,
    cumulative: Floats,
    passes: int,
    limit: float,
) -> float:
    """Assign rows to their nearest centres, then make Hartigan's moves while the error may yet fall below `limit`."""
    squares, error = workspace[0], 0.0
    for row in range(len(matrix)):
        _measure(matrix[row], 1, centres_t, len(weights), squares)
        nearest, least = 0, np.inf
        for cluster in range(len(weights)):
            if squares[cluster] < least:
                nearest, least = cluster, squares[cluster]
        labels[row] = nearest
    for cluster in range(len(weights)):
        weights[cluster] = 0
    for row in range(len(matrix)):
        _join(matrix[row], 1, weight[row], labels[row], centres_t, weights)
    for _ in range(passes):
        error = gain = 0.0
        for row in range(len(matrix)):
            point, own, old = matrix[row], weight[row], labels[row]
            _measure(point, 1, centres_t, len(weights), squares)
            cumulative[row] = error = error + own * squares[old]
            saving = squares[old] * (weights[old] / (weights[old] - own))
            if _count_cheaper(squares, weights, own, saving) < 2 or weights[old] <= own * (1 + 1e-9):  # its own is one
                continue
            new, cost = _cheapest(squares, weights, own, old)
            if cost < saving * (1 - 1e-9):
                _join(point, 1, -own, old, centres_t, weights)
                _join(point, 1, own, new, centres_t, weights)
                labels[row], gain = new, gain + own * (saving - cost)
        if gain <= _LEAST_GAIN * error or error - _HOPE * gain > limit:
            break
    return error


@kernel
def breathe_by_rows(
    matrix: Floats,
    weight: Floats,
    best: Floats,
    extras: Array,
    draws: Floats,
    centres_t: Floats,
    workspace: Floats,
    indices: Array,
    cumulative: Floats,
) -> float:
    """Improve the centres in `best`, (n_clusters, n_axes + 1), and return their error.

    The last column of `best` gets their weights. Breath b adds extras[b] centres, on rows that the uniform numbers in
    draws[b] pick by their error, and merges as many away. `cumulative` is (2, n_rows) of workspace.
    """
    n_clusters, width, weights, least, current = len(best), matrix.shape[1], workspace[2], np.inf, 0
    returns = 0
    for breath in range(len(extras)):
        size = n_clusters + extras[breath]
        for cluster in range(size):
            row = (
                weighted_draw(cumulative[1 - current], draws[breath, cluster - n_clusters])
                if cluster >= n_clusters
                else -1
            )
            for column in range(width):
                centres_t[column, cluster] = best[cluster, column] if row < 0 else matrix[row, column]
        while True:
            passes, limit = (_INHALE_PASSES, np.inf) if size > n_clusters else (_MOST_PASSES, least)
            error = _descend(
                matrix, weight, centres_t, weights[:size], indices[0], workspace, cumulative[current], passes, limit
            )
            if size == n_clusters:
                break
            merge_cheapest(centres_t, weights[:size], n_clusters, workspace, indices[1])
            size = n_clusters
        # Breaths that keep leading back to the same minimum seldom find a better one.
        if error < least * (1 + _SAME):
            returns = returns + 1 if error > least * (1 - _SAME) else 0
        if error < least:
            least, current = error, 1 - current
            for cluster in range(n_clusters):
                best[cluster, width] = weights[cluster]
                for column in range(width):
                    best[cluster, column] = centres_t[column, cluster]
        if returns == _MOST_RETURNS:
            break
    return least
