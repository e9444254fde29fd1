"""Starting centres, and the samples on which large tables find them."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.lloyd import Assigned, lloyd, measured
from cartwheel.cluster.points import Block, Cloud
from cartwheel.kernels.cluster.seeding import add_seeds
from cartwheel.kernels.lanes import LANES

_SEEDS_AT_ONCE = 64  # so that Ctrl-C is prompt


class Sample(NamedTuple):
    matrix: Array
    weight: Floats


def sample_size(n_clusters: int) -> int:
    return max(min(512 * n_clusters, 16_384), 4_096, 32 * n_clusters)


def needs_sample(cloud: Cloud, n_clusters: int) -> bool:
    return cloud.count > 2 * sample_size(n_clusters)


def greedy_seeds(sample: Cloud, n_clusters: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++ with eight candidates a seed. It finds fewer seeds if there are fewer distinct rows."""
    assert sample.only_block
    points = sample.only_block.points
    count, width = points.matrix.shape
    chosen = np.empty(n_clusters, np.int64)
    passed = np.cumsum(points.weight)
    chosen[0] = np.searchsorted(passed, rng.random() * passed[-1])
    offsets = points.matrix - points.matrix[chosen[0]].astype(np.float64)
    nearest = np.einsum("ij,ij->i", offsets, offsets)
    panel, squares = np.zeros((width + 2, LANES), np.float32), np.zeros((LANES, count + LANES), np.float32)
    found = 1
    for start in range(1, n_clusters, _SEEDS_AT_ONCE):
        batch = chosen[start : start + _SEEDS_AT_ONCE]
        draws = np.sort(rng.random((len(batch), LANES)))
        found += add_seeds(points, *sample.frame, draws, nearest, batch, panel, squares, np.empty(LANES, np.int64))
    return points.matrix[chosen[:found]].astype(np.float64)


def random_seeds(sample: Cloud, n_clusters: int, rng: np.random.Generator) -> Floats:
    assert sample.only_block
    points = sample.only_block.points
    order = np.argsort(rng.exponential(size=len(points.weight)) / points.weight)
    return points.matrix[order[:n_clusters]].astype(np.float64)


def representatives(cloud: Cloud, n_clusters: int, rng: np.random.Generator) -> Sample:
    """All the rows, or a weighted sample of them that keeps small, far clusters.

    An even sample gives rough centres. Rows are then drawn by their error from those and by the
    smallness of their cluster, and weighted by the inverse of their chance.
    """
    size, seeds = sample_size(n_clusters), rng.integers(2**63, size=2).tolist()
    if not needs_sample(cloud, n_clusters):
        return _joined(cloud.blocks.reduce(draw, np.inf, seeds[0]))
    even = _joined(cloud.blocks.reduce(draw, max(1024, 8 * n_clusters) / cloud.weight, seeds[0]))
    rough = lloyd(cloud, greedy_seeds(Cloud.single(*even), n_clusters, rng), max_iter=0)
    by_error = size / 2 / rough.inertia if rough.inertia else 0.0
    by_cluster = size / 4 * (1 / cloud.weight + 1 / (len(rough.weights) * rough.weights))
    return _joined(rough.assigned.reduce(_draw_by_need, rough.centres, by_error, by_cluster, seeds[1]))


def draw(block: Block, rate: Floats | float, seed: int) -> list[Sample]:
    points = block.points
    chance = np.minimum(1, points.weight * rate)
    drawn = np.flatnonzero(np.random.default_rng([seed, block.first]).random(len(chance)) < chance)
    return [Sample(points.matrix[drawn], points.weight[drawn] / chance[drawn])]


def _draw_by_need(assigned: Assigned, centres: Floats, by_error: float, by_cluster: Floats, seed: int) -> list[Sample]:
    return draw(assigned.block, measured(assigned, centres)[0] * by_error + by_cluster[assigned.labels], seed)


def _joined(parts: list[Sample]) -> Sample:
    return Sample(*map(np.concatenate, zip(*parts, strict=True)))


def some_rows(count: int, most: int, rng: np.random.Generator) -> Integers:
    """The places of all the rows, or of `most` of them drawn evenly, in order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))
