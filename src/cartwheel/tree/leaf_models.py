"""Leaf models: what a node predicts from, a constant or an equation. `cart/` and `linear/` fit them."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.blocks import Rows
from cartwheel.kernels.tree import routing as kernels
from cartwheel.tree.losses import Loss
from cartwheel.tree.nodes import Tree


class LeafModel(ABC):
    has_equations: ClassVar[bool]

    @abstractmethod
    def outputs(self, tree: Tree, matrix: Array, nodes: Integers) -> Floats:
        """Shape (rows, width): the number, or each class's probability, that the given node predicts for each row."""

    @abstractmethod
    def mean_outputs(self, tree: Tree) -> Floats:
        """Shape (nodes, width): the mean of each node's outputs over its training rows."""

    @abstractmethod
    def credits(self, tree: Tree) -> tuple[Integers, Floats]:
        """Features, which may repeat, and how much of the tree's importance each earns there."""

    def node_losses(
        self, rows: Rows, tree: Tree, loss: Loss, chosen: Integers | None = None, unit: float | None = None
    ) -> Floats:
        """Shape (nodes, 2): for each node as a leaf, the weighted sums over the chosen rows of loss and (loss / unit)².

        Cross-validation gives a typical loss as the `unit`, and classes are then scored smoothly.
        """
        values = loss.scored_values(tree.values, smooth=unit is not None)
        scored = kernels.ScoredTree(
            tree.nodes, tree.levels, tree.terms, values, self.has_equations, loss.criterion, unit or np.inf
        )
        target, weight = (np.array(() if column is None else column, float) for column in (rows.target, rows.weight))
        chosen, losses = np.arange(len(target)) if chosen is None else chosen, np.zeros((len(tree), 2))
        kernels.add_losses(scored, kernels.flat_matrix(rows.matrix), chosen, target, weight, losses)
        return losses


class ConstantLeaves(LeafModel):
    has_equations = False

    def outputs(self, tree: Tree, matrix: Array, nodes: Integers) -> Floats:
        return tree.values.take(nodes, axis=0)

    def mean_outputs(self, tree: Tree) -> Floats:
        return tree.values

    def credits(self, tree: Tree) -> tuple[Integers, Floats]:
        """Each split earns its drop in training cost."""
        costs, splits, lefts = tree.nodes["cost"], tree.splits, tree.nodes["left"][tree.splits]
        return tree.nodes["feature"][splits], np.maximum(costs[splits] - costs[lefts] - costs[lefts + 1], 0)


class LinearLeaves(LeafModel):
    has_equations = True

    def outputs(self, tree: Tree, matrix: Array, nodes: Integers) -> Floats:
        predictions = np.empty(len(matrix))
        kernels.evaluate_equations(tree.nodes, tree.terms, kernels.flat_matrix(matrix), nodes, predictions)
        return predictions[:, None]

    def mean_outputs(self, tree: Tree) -> Floats:
        effects = np.bincount(tree.term_nodes, tree.terms["coefficient"] * tree.terms["mean"], len(tree))
        return (tree.nodes["intercept"] + effects)[:, None]

    def credits(self, tree: Tree) -> tuple[Integers, Floats]:
        """The variation in the predictions: between the sides of each split, and along each term of a leaf."""
        weights, means, terms = tree.nodes["weight"], tree.values[:, 0], tree.terms
        splits, lefts = tree.splits, tree.nodes["left"][tree.splits]
        between = weights[lefts] * weights[lefts + 1] / weights[splits] * (means[lefts] - means[lefts + 1]) ** 2
        along = (weights * ~tree.is_split)[tree.term_nodes] * (terms["coefficient"] * terms["deviation"]) ** 2
        return np.append(tree.nodes["feature"][splits], terms["feature"]), np.append(between, along)


CONSTANT_LEAVES, LINEAR_LEAVES = ConstantLeaves(), LinearLeaves()
