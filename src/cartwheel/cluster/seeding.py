"""Seeding by k-means++ or at random, and the importance sample on which a large table is seeded."""

from operator import attrgetter

import numpy as np

from cartwheel.arrays import Floats
from cartwheel.cluster.nearest import NearestCentres, centre_state
from cartwheel.cluster.points import Block, Dataset, points_of, read_only, weights_of
from cartwheel.data.threads import spans
from cartwheel.kernels.cluster.exact import ERROR, WEIGHT, Points
from cartwheel.kernels.cluster.seeding import add_seeds
from cartwheel.kernels.lanes import LANES

_SEEDING_WORK = 2_000_000  # rows x seeds
_SEEDS_AT_ONCE = 64  # so that Ctrl-C is prompt


def sample_size(n_clusters: int) -> int:
    return max(min(512 * n_clusters, 16_384), 4_096, 32 * n_clusters)


def needs_sample(data: Dataset, n_clusters: int) -> bool:
    return data.size > 2 * sample_size(n_clusters)


def strided_sample(points: Points, n_clusters: int) -> Points:
    """Every so many of the rows, where seeding on all of them would cost too much."""
    stride = len(points.matrix) // max(6 * n_clusters, _SEEDING_WORK // n_clusters)
    return points_of(points.matrix[::stride], points.weight[::stride]) if stride > 1 else points


def greedy_seeds(points: Points, n_clusters: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++ with eight candidates a seed. It finds fewer seeds if there are fewer distinct rows."""
    matrix, weight = read_only(points.matrix.astype(np.float64, copy=False)), weights_of(points)
    count, width = matrix.shape
    draws, seeds, found = rng.random((n_clusters, LANES)), np.empty((n_clusters, width)), 0
    draws[0] = draws[0, 0]  # the first seed has no rivals
    state = np.empty((width, LANES)), np.full(count, np.inf), weight.cumsum(), np.empty((count, LANES))
    for batch in spans(n_clusters, _SEEDS_AT_ONCE):
        found += add_seeds(matrix, weight, draws[batch], seeds[batch], *state)
    return seeds[:found]


def random_seeds(points: Points, n_clusters: int, rng: np.random.Generator) -> Floats:
    order = np.argsort(rng.exponential(size=len(points.matrix)) / points.weight)
    return points.matrix[order[:n_clusters]].astype(np.float64)


def importance_sample(data: Dataset, n_clusters: int, rng: np.random.Generator) -> Points:
    """All the rows, or a weighted sample of them that keeps small, far clusters.

    An even sample gives rough centres. Rows are then drawn by their error from those and by the
    smallness of their cluster, and weighted by the inverse of their chance.
    """
    size, seeds = sample_size(n_clusters), rng.integers(2**63, size=2).tolist()
    if not needs_sample(data, n_clusters):
        return _joined(data.blocks.reduce(draw, np.inf, seeds[0]))
    even = _joined(data.blocks.reduce(draw, max(1024, 8 * n_clusters) / data.weight, seeds[0]))
    rough = data.blocks.map(NearestCentres.of, centre_state(greedy_seeds(even, n_clusters, rng), data.scaler))
    totals = rough.reduce(attrgetter("totals"))
    error, weights = totals[:, ERROR].sum(), totals[:, WEIGHT]
    by_cluster = size / 4 * (1 / data.weight + 1 / (len(weights) * weights))
    return _joined(rough.reduce(_draw_by_need, size / 2 / error if error else 0.0, by_cluster, seeds[1]))


def draw(block: Block, rate: Floats | float, seed: int) -> list[Points]:
    """Draw each row with probability `rate` times its weight, and divide its weight by that probability."""
    matrix, weight = block.points
    chance = weight * rate
    drawn = np.flatnonzero(np.random.default_rng([seed, block.first]).random(len(matrix)) < chance)
    weight, chance = (values.take(drawn, mode="clip") for values in (weight, chance))  # one may serve every row
    return [Points(matrix.take(drawn, axis=0), weight / np.minimum(chance, 1))]


def _draw_by_need(near: NearestCentres, by_error: float, by_cluster: Floats, seed: int) -> list[Points]:
    return draw(near.block, near.squares * by_error + by_cluster.take(near.labels), seed)


def _joined(parts: list[Points]) -> Points:
    return points_of(*map(np.concatenate, zip(*parts, strict=True)))
