"""Breathing, the way out of poor local minima: add centres where the error is large, then merge as many away."""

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
_HOPELESS = 0.05  # where a new centre gains less than this share of the cheapest merge's cost, no swap will pay
_LEAST_DEPTH, _MOST_BREATHS = 5, 40
_SMALL_WORK = 20_000  # rows x centres. Up to here, single rows are moved throughout
_MOST_SMALL_BREATHS = 8
_BREATH_COLUMNS = 200  # breaths x columns: in a wide table, single moves get there almost unaided
_POLISH_WORK = 20_000_000  # rows x centres x columns
_POLISH_ROWS = 250  # in a larger cluster, single rows hardly move the mean


def refine(
    dataset: Dataset, points: Points, seedings: Iterator[Floats], rng: np.random.Generator, is_whole: bool
) -> tuple[Floats, Floats]:
    """The best centres found from some seeds, and their weights. `points` has the cloud's rows.

    Single rows are moved only where these are the whole table, and not a sample of it.
    """
    first, singly = next(seedings), partial(_breathe_singly, points, dataset.normalization.origin, rng=rng)
    (count, width), starts = first.shape, chain([first], seedings)
    if is_whole and dataset.size * count <= _SMALL_WORK:
        breaths = min(_MOST_SMALL_BREATHS, max(1, _BREATH_COLUMNS // width)) * (count > 1)
        return min((singly(seeds, breaths) for seeds in starts), key=itemgetter(0))[1:]
    best = breathe(
        dataset, points.matrix, min((settle(dataset, seeds) for seeds in starts), key=attrgetter("inertia")), rng
    )
    if is_whole and dataset.size <= _POLISH_ROWS * count and dataset.size * count * width <= _POLISH_WORK:
        return singly(best.centres, 0)[1:]
    best = descend(dataset, best.centres, _LAST_ITERATIONS, _LAST_TOL)
    return best.centres, best.weights


def breathe(dataset: Dataset, matrix: Array, best: Solution, rng: np.random.Generator, failures: float = 3) -> Solution:
    """Breaths made of Lloyd's iterations, until so many have failed. `matrix` has the cloud's rows.

    One that leads back to the same clusters counts for half as much again.
    """
    count, candidate = len(best.centres), best
    depth = min(count, max(_LEAST_DEPTH, count // 2))
    for _ in range(_MOST_BREATHS):
        if failures <= 0 or count == 1 or not best.inertia:
            break
        if candidate is best:
            cumulative, least_cost = np.concatenate(best.assigned.reduce(_errors)).cumsum(), merged(best, count - 1)[1]
        drawn = sorted(set(cumulative.searchsorted((1 - rng.random(depth)) * cumulative[-1]).tolist()))
        full = descend(dataset, np.concatenate([best.centres, matrix[drawn]]), _INHALE_ITERATIONS, _BREATH_TOL)
        if (best.inertia - full.inertia) / depth < _HOPELESS * least_cost:
            break
        candidate = settle(dataset, merged(full, count)[0])
        gain = 1 - candidate.inertia / best.inertia
        failures -= 1.5 if abs(gain) < _LEAST_GAIN else gain < _LEAST_GAIN * count / 10
        if gain > 0:
            best = candidate
    return best


def _errors(assigned: Assigned) -> list[Floats]:
    return [assigned.squares() * assigned.block.points.weight]


def settle(dataset: Dataset, centres: Floats) -> Solution:
    """Enough iterations to judge some centres by."""
    return descend(dataset, centres, _SETTLE_ITERATIONS, _BREATH_TOL)


def merged(solution: Solution, count: int) -> tuple[Floats, float]:
    """The centres that are left by the merges that add least error, and what the last of those adds."""
    size, width = solution.centres.shape
    centres_t, workspace = np.zeros((width, size + LANES)), np.ones((3, size + LANES))
    centres_t[:, :size], workspace[2, :size] = solution.means.T, solution.weights
    cost = merge_cheapest(centres_t, workspace[2, :size], count, workspace, np.empty(size, np.int64))
    return centres_t[:, : min(size, count)].T, cost


def _breathe_singly(
    points: Points, origin: Floats, centres: Floats, breaths: int, rng: np.random.Generator
) -> tuple[float, Floats, Floats]:
    """The error, centres and weights after Hartigan's moves of single rows, and some breaths made of such moves.

    In a small table, where one row can shift a mean, they reach minima that Lloyd's iterations cannot.
    """
    count, width = centres.shape
    depth = max(count, _LEAST_DEPTH)
    best, capacity = np.zeros((count, width + 1)), -(-(count + depth) // LANES) * LANES
    best[:, :width] = centres - origin
    draws = rng.random((breaths + 1, depth + 1))
    extras = (draws[:, -1] * depth).astype(np.int64) + 1
    extras[0] = 0
    int_workspace, cumulative = (
        np.empty((2, max(capacity, len(points.matrix))), np.int64),
        np.empty((2, len(points.matrix))),
    )
    scratch = np.zeros((width, capacity)), np.ones((3, capacity)), int_workspace, cumulative
    error = breathe_by_rows(read_only(points.matrix - origin), weights_of(points), best, extras, draws, *scratch)
    return error, best[:, :width] + origin, best[:, width]
