"""A tree's error on a set of rows: node by node, and size by size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartwheel.arrays import Floats, Integers
from cartwheel.data.blocks import Rows
from cartwheel.tree.model import TreeModel
from cartwheel.tree.pruning import node_mistakes, splits_by_strength
from cartwheel.tree.routing import leaves_of


@dataclass(frozen=True, eq=False)
class Judgement:
    """An error is the RMSE, or the share of rows given the wrong class. It is NaN where no row arrives."""

    model: TreeModel
    counts: Integers
    weights: Floats
    losses: Floats  # of each node as a leaf: its total squared error, or the weight of its mistakes

    @classmethod
    def on(cls, model: TreeModel, rows: Rows) -> "Judgement":
        tree = model.tree
        leaves = leaves_of(tree, rows.matrix)
        counts, weights = (_summed_up(model, np.bincount(leaves, by, len(tree))) for by in (None, rows.weight))
        return cls(model, counts.astype(np.int64), weights, node_mistakes(tree, rows, model.classes is not None))

    @classmethod
    def in_training(cls, model: TreeModel) -> "Judgement":
        nodes = model.tree.nodes
        losses = nodes["cost"] if model.classes is None else nodes["weight"] * (1 - model.tree.values.max(axis=1))
        return cls(model, nodes["count"], nodes["weight"], losses)

    def of_pruned(self, pruned: TreeModel, kept: Integers) -> "Judgement":
        """`kept` holds, for each node of the pruned tree, its number in this one."""
        return Judgement(pruned, self.counts[kept], self.weights[kept], self.losses[kept])

    @cached_property
    def as_leaves(self) -> Floats:
        return self._errors(self.losses, self.weights)

    @cached_property
    def as_branches(self) -> Floats:
        """Of each node with all the splits below it."""
        return self._errors(_summed_up(self.model, self.losses), self.weights)

    @cached_property
    def by_size(self) -> Floats:
        """Of the tree pruned to 1, 2, 3, ... leaves."""
        splits = splits_by_strength(self.model.tree)
        lefts = self.model.tree.nodes["left"][splits]
        changes = self.losses[lefts] + self.losses[lefts + 1] - self.losses[splits]
        return self._errors(np.cumsum(np.append(self.losses[0], changes)), self.weights[:1])

    def _errors(self, losses: Floats, weights: Floats) -> Floats:
        means = np.maximum(losses, 0) / np.where(weights > 0, weights, np.nan)
        return np.sqrt(means) if self.model.classes is None else means


def _summed_up(model: TreeModel, amounts: Floats | Integers) -> Floats:
    """Each node's sum of the amounts at its leaves."""
    sums = amounts.astype(float)
    for splits, lefts in model.tree.splits_from_below():
        sums[splits] = sums[lefts] + sums[lefts + 1]
    return sums
