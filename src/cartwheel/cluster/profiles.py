"""What sets each cluster apart: how far its centre lies from the others, and a short rule that picks it out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.cluster.space import Space
from cartwheel.data.blocks import Rows, in_blocks
from cartwheel.data.sampling import some_rows
from cartwheel.data.schema import UNSEEN, Schema
from cartwheel.data.threads import Threads
from cartwheel.tree.cart.fitting import grow_cart
from cartwheel.tree.nodes import Tree
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training

_RULE_TREE = TreeSettings("classification", criterion="entropy", max_depth=4, min_samples_leaf=1, pruning=None)
_COLUMN_PRICE, _CLAUSE_PRICE = 0.035, 0.005  # in F1: what a longer rule must gain
_LEAST_ROWS = 30  # of each cluster, in the sample
_MOST_CELLS = 20_000_000  # sorted for all the rules together; past it, each rule sees only some other rows


class Clause(NamedTuple):
    """low < value <= high or, for text, a level that is in `levels` or, if `excludes`, is not."""

    feature: int
    low: float  # infinite where only missing values pass
    high: float
    levels: tuple[int, ...]
    excludes: bool
    takes_missing: bool


class ClusterRule(NamedTuple):
    clauses: tuple[Clause, ...]  # all must hold
    precision: float  # the share of the rows that it picks that are in the cluster
    recall: float  # the share of the cluster that it picks


@dataclass(frozen=True, eq=False)
class Profiles:
    deviations: Floats  # the standard deviation along each axis of the space
    rules: Sequence[ClusterRule]
    rows_used: int

    @classmethod
    def none(cls, width: int, n_clusters: int) -> "Profiles":
        return cls(np.zeros(width), (ClusterRule((), 0.0, 0.0),) * n_clusters, 0)


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """Encoded rows with their clusters as the target, from which profiles are made on demand. It is never saved."""

    rows: Rows

    @classmethod
    def of(cls, rows: Rows, labels: Integers, sizes: Integers, rng: np.random.Generator) -> "TrainingSample":
        """A uniform sample, topped up with rows of the clusters that it would miss."""
        count, width = rows.matrix.shape
        chosen = some_rows(count, cls.size_for(width), rng)
        chances, small = cls.chances(sizes, len(chosen))
        if small.any():
            extra = np.flatnonzero(small[labels])
            extra = extra[rng.random(len(extra)) < chances[labels[extra]]]
            chosen = np.concatenate([chosen[~small[labels[chosen]]], extra])
        weight = (1 if rows.weight is None else rows.weight[chosen] / rows.weight.max()) / chances[labels[chosen]]
        return cls(Rows(rows.matrix[chosen], labels[chosen].astype(np.float64), weight))

    @staticmethod
    def size_for(width: int) -> int:
        return max(2_000, min(10_000, 500_000 // width))

    @staticmethod
    def chances(sizes: Integers, size: int) -> tuple[Floats, Mask]:
        """(n_clusters,) probabilities that a row is sampled, and a mask of the clusters that need topping up."""
        even = size / sizes.sum()
        small = (sizes * even < _LEAST_ROWS) & (even < 1)
        return np.where(small, np.minimum(1, _LEAST_ROWS / sizes), even), small

    def deviations(self, space: Space) -> Floats:
        """(n_axes,) standard deviations."""
        points = self._points(space)
        mean = np.average(points, axis=0, weights=self.rows.weight)
        return np.sqrt(np.average((points - mean) ** 2, axis=0, weights=self.rows.weight))

    def _points(self, space: Space) -> Floats:
        points = space.coordinates(self.rows.matrix).astype(np.float64)
        return points - points[0]  # a constant column's deviation is then exactly 0

    def profiles(self, schema: Schema, space: Space, n_clusters: int) -> Profiles:
        rows, points, deviations = self.rows, self._points(space), self.deviations(space)

        @cache
        def rule_of(cluster: int) -> ClusterRule:
            with progress.stage("Describing the clusters", cluster / n_clusters, (cluster + 1) / n_clusters):
                contrast = _thinned(
                    rows._replace(target=np.where(rows.target == cluster, 1.0, 0.0)), points, n_clusters
                )
                return _best_rule(schema, contrast) if n_clusters > 1 else ClusterRule((), 1.0, 1.0)

        return Profiles(deviations, _OnDemand(rule_of, range(n_clusters)), len(points))


@dataclass(frozen=True)
class _OnDemand(Sequence[ClusterRule]):
    """The rules, each found when first asked for: it takes a small tree, and few of a thousand may be shown."""

    find: Callable[[int], ClusterRule]
    clusters: range

    def __len__(self) -> int:
        return len(self.clusters)

    def __getitem__(self, cluster: Any) -> Any:
        return self.find(self.clusters[cluster])


def _thinned(rows: Rows, points: Floats, n_clusters: int) -> Rows:
    """Fewer rows, where there are many clusters: one cluster, the rows near it, and a reweighted part of the rest."""
    period = rows.matrix.size * n_clusters // _MOST_CELLS + 1
    assert rows.target is not None and rows.weight is not None
    if period == 1 or not rows.target.any():
        return rows
    offsets = points - points[rows.target > 0].mean(axis=0)
    squares = np.einsum("ij,ij->i", offsets, offsets)
    near = (rows.target > 0) | (squares <= np.quantile(squares, 1 / period))
    kept = near | (np.arange(len(near)) % period == 0)
    return rows._replace(weight=rows.weight * np.where(near, 1, period)).take(kept)


def _best_rule(schema: Schema, rows: Rows) -> ClusterRule:
    """The node of a small tree, grown on one cluster against the rest, with the best F1 for its length."""
    threads = Threads(1)
    training = Training(
        schema, "cluster", _RULE_TREE.loss, np.arange(2), len(rows.matrix), in_blocks(rows, threads), rows, threads
    )
    tree = grow_cart(training, _RULE_TREE)
    weights, inside = tree.nodes["weight"], tree.nodes["weight"] * tree.values[:, 1]
    paths: list[tuple[Clause, ...]] = [()]
    for node in range(1, len(tree)):
        paths.append((*paths[tree.parents[node]], _clause_into(tree, node, schema)))
    prices = [_COLUMN_PRICE * len({clause.feature for clause in path}) + _CLAUSE_PRICE * len(path) for path in paths]
    best = int(np.argmax(2 * inside / (weights + inside[0]) - prices))
    return ClusterRule(
        paths[best], float(tree.values[best, 1]), min(1.0, round(float(inside[best] / (inside[0] or 1)), 12))
    )


def _clause_into(tree: Tree, node: int, schema: Schema) -> Clause:
    """The condition on the branch from a node's parent to the node."""
    parent = tree.parents[node]
    feature, threshold, left, missing_left = tree.nodes[["feature", "threshold", "left", "missing_left"]][parent].item()
    is_left: bool = node == left
    levels: Array = tree.left_levels(parent)
    if len(levels) and threshold < math.inf:
        lists_left = UNSEEN not in levels
        listed = levels if lists_left else np.setdiff1d(np.arange(schema.level_counts[feature]), levels)
        return Clause(
            feature, -math.inf, math.inf, tuple(listed.tolist()), lists_left != is_left, missing_left == is_left
        )
    low, high = (-math.inf, threshold) if is_left else (threshold, math.inf)
    return Clause(feature, low, high, (), True, missing_left == is_left)
