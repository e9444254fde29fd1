"""Ways out of the poor local minima where Lloyd's iterations stop."""

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.cluster.distances import as_tiles, squares_to
from cartwheel.cluster.lloyd import Assigned, Solution, descend
from cartwheel.cluster.nearest import framed, two_nearest
from cartwheel.cluster.points import Cloud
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
    depth, least_use = min(count, max(depth, count // 12)), _usefulness(best).min()
    for breath in range(_MOST_BREATHS):
        if not depth or not best.inertia:
            break
        full = descend(cloud, with_more(best, depth, rng, varied=breath > 1), _INHALE_ITERATIONS, _BREATH_TOL)
        if (best.inertia - full.inertia) / depth < _HOPELESS * least_use:
            break
        trial = settle(cloud, with_fewer(full, count))
        if not trial.inertia < best.inertia * (1 - _LEAST_GAIN * max(1, count / 25)):
            depth -= max(1, (depth - 2) // 2)
        if trial.inertia < best.inertia:
            best, least_use = trial, _usefulness(trial).min()
    return best


def settle(cloud: Cloud, centres: Floats) -> Solution:
    """Enough iterations to judge some centres by."""
    return descend(cloud, centres, _BREATH_ITERATIONS, _BREATH_TOL)


def with_more(solution: Solution, extra: int, rng: np.random.Generator, varied: bool = False) -> Floats:
    """The centres, with twins close beside those of the largest errors or, if `varied`, of large ones."""
    centres, errors = solution.centres, solution.errors
    needs = errors * rng.uniform(0.4, 1, len(errors)) if varied else errors
    worst = (-needs).argsort(kind="stable")[: min(extra, np.count_nonzero(errors))]
    nudges = np.sqrt(errors / solution.weights * (1e-4 / centres.shape[1]))[worst, None]
    return np.concatenate([centres, centres[worst] + nudges * rng.standard_normal((len(worst), centres.shape[1]))])


def with_fewer(solution: Solution, count: int) -> Floats:
    """The `count` centres that would be missed most. The neighbour of a removed one stays, to take its rows."""
    centres, extra = solution.centres, len(solution.centres) - count
    candidates = _usefulness(solution).argsort(kind="stable")[: 2 * max(extra, 0)]
    apart = squares_to(centres[candidates], as_tiles(centres))[:, : len(centres)]
    kept, needed = list(range(len(centres))), set()
    for candidate, squares in zip(candidates.tolist(), apart, strict=True):
        if len(kept) > count and candidate not in needed:
            kept.remove(candidate)
            apart[:, candidate] = np.inf
            needed.add(squares.argmin())
    return centres.take(kept, axis=0)


def _usefulness(solution: Solution) -> Floats:
    """By how much the error would rise without each centre, as its rows went to their next nearest."""
    return solution.assigned.reduce(_rise_without)


def _rise_without(assigned: Assigned) -> Array:
    points = assigned.block.points
    labels, distances, leads = two_nearest(points, assigned.centres)
    return np.bincount(labels, leads * (leads + 2 * distances) * points.weight, len(assigned.centres.exact))


def polish(cloud: Cloud, solution: Solution) -> tuple[Floats, Floats]:
    """The clusters' means and weights after Hartigan's moves of single rows, which matter in small tables."""
    block = cloud.only_block
    if not block or cloud.size * solution.centres.size > _POLISH_WORK or len(solution.centres) == 1:
        return solution.centres, solution.weights
    points = block.points
    labels, distances, leads = two_nearest(points, framed(solution.centres, cloud.frame))
    centres, weights = solution.means, solution.weights
    borderline = np.flatnonzero((distances + leads) * (0.9 - points.weight / weights.min()) < distances)
    for _ in range(_POLISH_PASSES):
        if not move_single_rows(points, borderline, centres, weights, labels):
            break
    return centres, weights
