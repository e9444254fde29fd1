"""k-means|| (Bahmani, Moseley, Vattani, Kumar and Vassilvitskii, 2012), for rows that lie on a cluster.

A few rounds each draw many candidates at once, by their rows' error from the candidates so far. The rows
nearest to each candidate are then summed, and those weighted means stand for the table in the search for centres.
"""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.cluster.nearest import framed, nearest_centres
from cartwheel.cluster.points import Block, Cloud, Frame, points_of, squares_of, totals_of
from cartwheel.cluster.seeding import draw
from cartwheel.kernels.cluster.exact import WEIGHT, Points

_ROUNDS = 5
_PER_CLUSTER, _FEWEST = 3, 40  # candidates a round


class _Near(NamedTuple):
    """Each row's nearest candidate, and its squared distance."""

    block: Block
    labels: Array
    squares: Floats


def candidate_means(cloud: Cloud, n_clusters: int, rng: np.random.Generator) -> Points:
    per_round = max(_PER_CLUSTER * n_clusters, _FEWEST)
    candidates = cloud.mean[None]
    near, error = cloud.blocks.map(_near_first, candidates), cloud.error
    for _ in range(_ROUNDS):
        if not error:
            break
        drawn = np.concatenate(near.reduce(_drawn, per_round / error, int(rng.integers(2**63))))
        if len(drawn):
            near = near.map(_nearer, drawn.astype(np.float64), len(candidates), cloud.frame)
            candidates, error = np.concatenate([candidates, drawn]), near.reduce(_error)
    totals = near.reduce(_totals, candidates)
    used = totals[:, WEIGHT] > 0
    offsets = totals[used, : len(cloud.mean)]
    return points_of(candidates[used] + offsets / totals[used, WEIGHT, None], totals[used, WEIGHT])


def _near_first(block: Block, first: Floats) -> _Near:
    labels = np.zeros(len(block.points.matrix), np.uint32)
    return _Near(block, labels, squares_of(block.points, first.copy(), labels))


def _nearer(near: _Near, more: Floats, known_count: int, frame: Frame) -> _Near:
    labels = nearest_centres(near.block.points, framed(more, frame))[0]
    squares = squares_of(near.block.points, more, labels)
    labels = np.where(squares < near.squares, labels + np.uint32(known_count), near.labels)
    return _Near(near.block, labels, np.minimum(squares, near.squares))


def _drawn(near: _Near, rate: float, seed: int) -> list[Array]:
    return [draw(near.block, near.squares * rate, seed)[0].matrix]


def _error(near: _Near) -> float:
    return float((near.squares * near.block.points.weight).sum())


def _totals(near: _Near, candidates: Floats) -> Floats:
    return totals_of(near.block.points, candidates, near.labels)
