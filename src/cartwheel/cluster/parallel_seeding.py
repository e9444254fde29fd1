"""k-means|| (Bahmani, Moseley, Vattani, Kumar and Vassilvitskii, 2012), for rows on Dask.

A few rounds each draw many candidates at once, by their rows' error from the candidates so far. The rows
nearest to each candidate are then summed, and those weighted means stand for the table in the search for centres.
"""

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.cluster.nearest import NearestCentres, centre_state
from cartwheel.cluster.points import Dataset, points_of, totals_of
from cartwheel.cluster.seeding import draw
from cartwheel.kernels.cluster.exact import WEIGHT, Points
from cartwheel.kernels.cluster.means import CentreState

_ROUNDS = 5
_PER_CLUSTER, _FEWEST = 3, 40  # candidates a round


def candidate_means(data: Dataset, n_clusters: int, rng: np.random.Generator) -> Points:
    """The weighted means of the rows nearest to each candidate."""
    per_round = max(_PER_CLUSTER * n_clusters, _FEWEST)
    candidates = data.mean[None]
    near, error = data.blocks.map(NearestCentres.of, centre_state(candidates, data.scaler)), data.error
    for _ in range(_ROUNDS):
        if not error:
            break
        drawn = np.concatenate(near.reduce(_drawn, per_round / error, int(rng.integers(2**63))))
        if len(drawn):
            near = near.map(_nearer, centre_state(drawn, data.scaler), len(candidates))
            candidates, error = np.concatenate([candidates, drawn]), near.reduce(_error)
    totals = near.reduce(_totals, candidates)
    used = totals[:, WEIGHT] > 0
    offsets = totals[used, : len(data.mean)]
    return points_of(candidates[used] + offsets / totals[used, WEIGHT, None], totals[used, WEIGHT])


def _nearer(near: NearestCentres, more: CentreState, known_count: int) -> NearestCentres:
    """Update labels and squared distances with `more` candidates. The totals go stale."""
    new = NearestCentres.of(near.block, more)
    labels = np.where(new.squares < near.squares, new.labels + np.uint32(known_count), near.labels)
    return near._replace(labels=labels, squares=np.minimum(new.squares, near.squares))


def _drawn(near: NearestCentres, rate: float, seed: int) -> list[Array]:
    return [draw(near.block, near.squares * rate, seed)[0].matrix]


def _error(near: NearestCentres) -> float:
    return float((near.squares * near.block.points.weight).sum())


def _totals(near: NearestCentres, candidates: Floats) -> Floats:
    return totals_of(near.block.points, candidates, near.labels)
