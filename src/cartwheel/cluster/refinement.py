"""Ways out of the poor local minima where Lloyd's iterations stop."""

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.cluster.lloyd import Assigned, Solution, lloyd
from cartwheel.cluster.points import Cloud, Frame, arrange, nearest_centres
from cartwheel.kernels.cluster.seeding import move_single_rows

_LEAST_GAIN = 1e-4  # a breath that gains a smaller share counts as a failure
_BREATH_ITERATIONS = 30
_INHALE_ITERATIONS = 12
_HOPELESS = 0.07  # where a new centre gains less than this share of what any old one does, no swap will pay
_BREATH_TOL = 1e-3
_MOST_BREATHS = 40
_POLISH_WORK = 2_000_000  # rows x centres x columns; beyond it, single rows hardly move a mean
_POLISH_PASSES = 10


def breathe(cloud: Cloud, best: Solution, rng: np.random.Generator, depth: int = 5) -> Solution:
    """Fritzke's breathing: add centres where the error is largest, then remove the least useful.

    Each breath that fails is followed by a shallower one, unless the clusters are plainly the right ones.
    """
    count = len(best.centres)
    if count == 1:
        return best
    depth, least_use = min(count, max(depth, count // 12)), _usefulness(best, cloud).min()
    for breath in range(_MOST_BREATHS):
        if not depth or not best.inertia:
            break
        full = lloyd(cloud, with_more(best, depth, rng, varied=breath > 1), _INHALE_ITERATIONS, _BREATH_TOL)
        if (best.inertia - full.inertia) / depth < _HOPELESS * least_use:
            break
        trial = settle(cloud, with_fewer(full, count, cloud))
        if not trial.inertia < best.inertia * (1 - _LEAST_GAIN * max(1, count / 25)):
            depth -= max(1, (depth - 2) // 2)
        if trial.inertia < best.inertia:
            best, least_use = trial, _usefulness(trial, cloud).min()
    return best


def settle(cloud: Cloud, centres: Floats) -> Solution:
    """Enough iterations to judge some centres by."""
    return lloyd(cloud, centres, _BREATH_ITERATIONS, _BREATH_TOL)


def with_more(solution: Solution, extra: int, rng: np.random.Generator, varied: bool = False) -> Floats:
    """The centres, with twins close beside those of the largest errors or, if `varied`, of large ones."""
    needs = solution.errors * rng.uniform(0.4, 1, len(solution.errors)) if varied else solution.errors
    worst = np.argsort(-needs, kind="stable")[:extra]
    worst = worst[solution.errors[worst] > 0]
    width = solution.centres.shape[1]
    nudge = 0.01 * np.sqrt(solution.errors[worst] / solution.weights[worst] / width)
    twins = solution.centres[worst] + nudge[:, None] * rng.standard_normal((len(worst), width))
    return np.concatenate([solution.centres, twins])


def with_fewer(solution: Solution, count: int, cloud: Cloud) -> Floats:
    """The `count` centres that would be missed most. The neighbour of a removed one stays, to take its rows."""
    centres = solution.centres
    usefulness = _usefulness(solution, cloud)
    kept, needed = np.ones(len(centres), bool), np.zeros(len(centres), bool)
    for _ in range(len(centres) - count):
        free = np.flatnonzero(kept & ~needed if (kept & ~needed).any() else kept)
        removed = free[usefulness[free].argmin()]
        kept[removed] = False
        offsets = centres - centres[removed]
        needed[np.where(kept, np.einsum("ij,ij->i", offsets, offsets), np.inf).argmin()] = True
    return centres[kept]


def _usefulness(solution: Solution, cloud: Cloud) -> Floats:
    """By how much the error would rise without each centre."""
    return solution.assigned.reduce(_error_without, solution.centres, cloud.frame) - solution.errors


def _error_without(assigned: Assigned, centres: Floats, frame: Frame) -> Array:
    """The error of each cluster's rows, were they to go to their next nearest centres."""
    points = assigned.block.points
    labels, bounds = nearest_centres(points, arrange(centres, frame, grouped=False))
    distances = bounds.lower[0].astype(np.float64) / frame.scale
    return np.bincount(labels, points.weight * distances * distances, len(centres))


def polish(cloud: Cloud, solution: Solution) -> tuple[Floats, Floats]:
    """The clusters' means and weights after Hartigan's moves of single rows, which matter in small tables."""
    block = cloud.only_block
    if not block or cloud.count * solution.centres.size > _POLISH_WORK or len(solution.centres) == 1:
        return solution.centres, solution.weights
    points = block.points
    labels, bounds = nearest_centres(points, arrange(solution.centres, cloud.frame, grouped=False))
    weights = solution.weights.copy()
    offsets = (points.matrix - solution.centres[labels]) * points.weight[:, None]
    centres = solution.centres + np.stack([np.bincount(labels, line) for line in offsets.T], axis=1) / weights[:, None]
    share = points.weight / weights.min()
    borderline = np.flatnonzero(bounds.lower[0] * (1 - np.minimum(share + 0.1, 1)) < bounds.upper)
    for _ in range(_POLISH_PASSES):
        if not move_single_rows(points, borderline, centres, weights, labels):
            break
    return centres, weights
