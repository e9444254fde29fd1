"""Breathing k-means (Fritzke): a "breath" adds centres where the error is large, then merges as many away."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from operator import attrgetter, itemgetter

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.cluster.lloyd import Assigned, Solution, descend
from cartwheel.cluster.points import Dataset, read_only, weights_of
from cartwheel.kernels.cluster.exact import Points
from cartwheel.kernels.cluster.hartigan import breathe_by_rows, merge_cheapest
from cartwheel.kernels.lanes import LANES

_LEAST_GAIN = 1e-4  # a breath that gains a smaller share, for every ten clusters, has failed
_INHALE_ITERATIONS, _SETTLE_ITERATIONS, _BREATH_TOL = 3, 30, 1e-3
_LAST_ITERATIONS, _LAST_TOL = 300, 1e-4
_LEAST_SWAP_GAIN = 0.05  # where a new centre gains less than this share of the cheapest merge's cost, no swap will pay
_LEAST_DEPTH, _MOST_BREATHS = 5, 40
_SMALL_WORK = 20_000  # rows x centres. Up to here, single rows are moved throughout
_MOST_SMALL_BREATHS = 8
_BREATH_COLUMNS = 200  # breaths x columns: in a wide table, single moves get there almost unaided
_POLISH_WORK = 20_000_000  # rows x centres x columns
_POLISH_ROWS = 250  # in a larger cluster, single rows hardly move the mean


def refine(
    data: Dataset, points: Points, seedings: Iterator[Floats], rng: np.random.Generator, is_whole_table: bool
) -> tuple[Floats, Floats]:
    """The best centres found from `seedings`, (n_clusters, n_axes), and their weights.

    `points` holds the rows of `data`. Hartigan's moves are made only on a whole table, not on a sample.
    """
    first, singly = next(seedings), partial(_breathe_singly, points, data.scaler.origin, rng=rng)
    (n_clusters, width), starts = first.shape, chain([first], seedings)
    if is_whole_table and data.size * n_clusters <= _SMALL_WORK:
        breaths = min(_MOST_SMALL_BREATHS, max(1, _BREATH_COLUMNS // width)) * (n_clusters > 1)
        return min((singly(seeds, breaths) for seeds in starts), key=itemgetter(0))[1:]
    best = breathe(
        data, points.matrix, min((short_lloyd(data, seeds) for seeds in starts), key=attrgetter("inertia")), rng
    )
    if is_whole_table and data.size <= _POLISH_ROWS * n_clusters and data.size * n_clusters * width <= _POLISH_WORK:
        return singly(best.centres, 0)[1:]
    best = descend(data, best.centres, _LAST_ITERATIONS, _LAST_TOL)
    return best.centres, best.weights


def breathe(data: Dataset, matrix: Array, best: Solution, rng: np.random.Generator, failures: float = 3) -> Solution:
    """Improve `best` by breaths of Lloyd's iterations, until `failures` of them have gained too little.

    `matrix` holds the rows of `data`. A breath that returns to the same clusters counts as 1.5 failures.
    """
    n_clusters, candidate = len(best.centres), best
    depth = min(n_clusters, max(_LEAST_DEPTH, n_clusters // 2))
    for _ in range(_MOST_BREATHS):
        if failures <= 0 or n_clusters == 1 or not best.inertia:
            break
        if candidate is best:
            cumulative, least_cost = (
                np.concatenate(best.assigned.reduce(_errors)).cumsum(),
                merged(best, n_clusters - 1)[1],
            )
        drawn = sorted(set(cumulative.searchsorted((1 - rng.random(depth)) * cumulative[-1]).tolist()))
        full = descend(data, np.concatenate([best.centres, matrix[drawn]]), _INHALE_ITERATIONS, _BREATH_TOL)
        if (best.inertia - full.inertia) / depth < _LEAST_SWAP_GAIN * least_cost:
            break
        candidate = short_lloyd(data, merged(full, n_clusters)[0])
        gain = 1 - candidate.inertia / best.inertia
        failures -= 1.5 if abs(gain) < _LEAST_GAIN else gain < _LEAST_GAIN * n_clusters / 10
        if gain > 0:
            best = candidate
    return best


def _errors(assigned: Assigned) -> list[Floats]:
    return [assigned.squares() * assigned.block.points.weight]


def short_lloyd(data: Dataset, centres: Floats) -> Solution:
    """Enough of Lloyd's iterations to compare sets of centres."""
    return descend(data, centres, _SETTLE_ITERATIONS, _BREATH_TOL)


def merged(solution: Solution, n_clusters: int) -> tuple[Floats, float]:
    """The `n_clusters` centres that Ward's merges leave, and the error that the last merge adds."""
    size, width = solution.centres.shape
    centres_t, workspace = np.zeros((width, size + LANES)), np.ones((3, size + LANES))
    centres_t[:, :size], workspace[2, :size] = solution.means.T, solution.weights
    cost = merge_cheapest(centres_t, workspace[2, :size], n_clusters, workspace, np.empty(size, np.int64))
    return centres_t[:, : min(size, n_clusters)].T, cost


def _breathe_singly(
    points: Points, origin: Floats, centres: Floats, breaths: int, rng: np.random.Generator
) -> tuple[float, Floats, Floats]:
    """The error, centres and weights after Hartigan's moves of single rows, and some breaths made of such moves.

    In a small table, where one row can shift a mean, they reach minima that Lloyd's iterations cannot.
    """
    n_clusters, width = centres.shape
    depth = max(n_clusters, _LEAST_DEPTH)
    best, capacity = np.zeros((n_clusters, width + 1)), -(-(n_clusters + depth) // LANES) * LANES
    best[:, :width] = centres - origin
    draws = rng.random((breaths + 1, depth + 1))
    extras = (draws[:, -1] * depth).astype(np.int64) + 1
    extras[0] = 0
    indices, cumulative = (
        np.empty((2, max(capacity, len(points.matrix))), np.int64),
        np.empty((2, len(points.matrix))),
    )
    scratch = np.zeros((width, capacity)), np.ones((3, capacity)), indices, cumulative
    error = breathe_by_rows(read_only(points.matrix - origin), weights_of(points), best, extras, draws, *scratch)
    return error, best[:, :width] + origin, best[:, width]
