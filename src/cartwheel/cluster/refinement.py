"""Breathing, the way out of poor local minima: add centres where the error is large, then merge as many away."""

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.cluster.lloyd import Assigned, Solution, descend
from cartwheel.cluster.points import Cloud, frozen, weights_of
from cartwheel.kernels.cluster.exact import Points
from cartwheel.kernels.cluster.hartigan import breathe_by_rows, merge_cheapest
from cartwheel.kernels.lanes import LANES

_LEAST_GAIN = 1e-4  # a breath that gains a smaller share, for every ten clusters, has failed
_INHALE_ITERATIONS, _SETTLE_ITERATIONS, _BREATH_TOL = 3, 30, 1e-3
_HOPELESS = 0.05  # where a new centre gains less than this share of the cheapest merge's cost, no swap will pay
_LEAST_DEPTH, _MOST_BREATHS = 5, 40


def breathe(cloud: Cloud, matrix: Array, best: Solution, rng: np.random.Generator, failures: float = 3) -> Solution:
    """Breaths made of Lloyd's iterations, until so many have failed. `matrix` has the cloud's rows.

    One that leads back to the same clusters counts for half as much again.
    """
    count, trial = len(best.centres), best
    depth = min(count, max(_LEAST_DEPTH, count // 2))
    for _ in range(_MOST_BREATHS):
        if failures <= 0 or count == 1 or not best.inertia:
            break
        if trial is best:
            passed, least_cost = np.concatenate(best.assigned.reduce(_errors)).cumsum(), merged(best, count - 1)[1]
        drawn = sorted(set(passed.searchsorted((1 - rng.random(depth)) * passed[-1]).tolist()))
        full = descend(cloud, np.concatenate([best.centres, matrix[drawn]]), _INHALE_ITERATIONS, _BREATH_TOL)
        if (best.inertia - full.inertia) / depth < _HOPELESS * least_cost:
            break
        trial = settle(cloud, merged(full, count)[0])
        gain = 1 - trial.inertia / best.inertia
        failures -= 1.5 if abs(gain) < _LEAST_GAIN else gain < _LEAST_GAIN * count / 10
        if gain > 0:
            best = trial
    return best


def _errors(assigned: Assigned) -> list[Floats]:
    return [assigned.squares() * assigned.block.points.weight]


def settle(cloud: Cloud, centres: Floats) -> Solution:
    """Enough iterations to judge some centres by."""
    return descend(cloud, centres, _SETTLE_ITERATIONS, _BREATH_TOL)


def merged(solution: Solution, count: int) -> tuple[Floats, float]:
    """The centres that are left by the merges that add least error, and what the last of those adds."""
    size, width = solution.centres.shape
    lines, space = np.zeros((width, size + LANES)), np.ones((3, size + LANES))
    lines[:, :size], space[2, :size] = solution.means.T, solution.weights
    cost = merge_cheapest(lines, space[2, :size], count, space, np.empty(size, np.int64))
    return lines[:, : min(size, count)].T, cost


def breathe_singly(
    points: Points, origin: Floats, centres: Floats, breaths: int, rng: np.random.Generator
) -> tuple[float, Floats, Floats]:
    """The error, centres and weights after Hartigan's moves of single rows, and some breaths made of such moves.

    In a small table, where one row can shift a mean, they reach minima that Lloyd's iterations cannot.
    """
    count, width = centres.shape
    depth = max(count, _LEAST_DEPTH)
    best, room = np.zeros((count, width + 1)), -(-(count + depth) // LANES) * LANES
    best[:, :width] = centres - origin
    draws = rng.random((breaths + 1, depth + 1))
    extras = (draws[:, -1] * depth).astype(np.int64) + 1
    extras[0] = 0
    wholes, passed = np.empty((2, max(room, len(points.matrix))), np.int64), np.empty((2, len(points.matrix)))
    scratch = np.zeros((width, room)), np.ones((3, room)), wholes, passed
    error = breathe_by_rows(frozen(points.matrix - origin), weights_of(points), best, extras, draws, *scratch)
    return error, best[:, :width] + origin, best[:, width]
