"""Leaf models: what a node predicts from, a constant or an equation. `cart/` and `linear/` fit them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.blocks import Rows
from cartwheel.kernels.tree import routing as kernels
from cartwheel.tree.links import Link, inverse_link
from cartwheel.tree.losses import Loss
from cartwheel.tree.nodes import Tree


class LeafModel(ABC):
    has_equations: ClassVar[bool]
    link: Link

    def outputs(self, tree: Tree, matrix: Array, nodes: Integers) -> Floats:
        """Shape (rows, width): the number, or each class's probability, that the given node predicts for each row."""
        return inverse_link(self.link, self.linear_outputs(tree, matrix, nodes))

    @abstractmethod
    def linear_outputs(self, tree: Tree, matrix: Array, nodes: Integers) -> Floats:
        """The same before the link: the values of the equations, in which effects add up."""

    @abstractmethod
    def mean_outputs(self, tree: Tree) -> Floats:
        """The mean of each node's linear outputs over its training rows."""

    @abstractmethod
    def credits(self, tree: Tree) -> tuple[Integers, Floats]:
        """Features, which may repeat, and how much of the tree's importance each earns there."""

    def node_losses(
        self,
        rows: Rows,
        tree: Tree,
        loss: Loss,
        predicted: Integers | None = None,
        chosen: Integers | None = None,
        unit: float = np.inf,
    ) -> Floats:
        """Shape (nodes, 2): for each node as a leaf, the weighted sums over the chosen rows of loss and (loss / unit)².

        `predicted` is as for `Loss.scored_values`.
        """
        parts = tree.nodes, tree.levels, tree.equations, tree.terms, loss.scored_values(tree.values, predicted)
        scored = kernels.ScoredTree(*parts, loss.link == "log", loss.criterion, unit)
        target, weight = (np.array(() if column is None else column, float) for column in (rows.target, rows.weight))
        chosen, losses = np.arange(len(target)) if chosen is None else chosen, np.zeros((len(tree), 2))
        kernels.add_losses(scored, kernels.flat_matrix(rows.matrix), chosen, target, weight, losses)
        return losses


class ConstantLeaves(LeafModel):
    has_equations = False
    link = "identity"

    def linear_outputs(self, tree: Tree, matrix: Array, nodes: Integers) -> Floats:
        return tree.values.take(nodes, axis=0)

    def mean_outputs(self, tree: Tree) -> Floats:
        return tree.values

    def credits(self, tree: Tree) -> tuple[Integers, Floats]:
        """Each split earns its drop in training cost."""
        costs, splits, lefts = tree.nodes["cost"], tree.splits, tree.nodes["left"][tree.splits]
        return tree.nodes["feature"][splits], np.maximum(costs[splits] - costs[lefts] - costs[lefts + 1], 0)


@dataclass(frozen=True)
class LinearLeaves(LeafModel):
    has_equations = True

    link: Link

    def linear_outputs(self, tree: Tree, matrix: Array, nodes: Integers) -> Floats:
        linear = np.empty((len(matrix), tree.equations.shape[1]))
        kernels.evaluate_equations(tree.equations, tree.terms, kernels.flat_matrix(matrix), nodes, linear)
        return linear

    def mean_outputs(self, tree: Tree) -> Floats:
        effects = np.bincount(tree.term_equations, tree.terms["coefficient"] * tree.terms["mean"], tree.equations.size)
        return tree.equations["intercept"] + effects.reshape(tree.equations.shape)

    def credits(self, tree: Tree) -> tuple[Integers, Floats]:
        """The variation in the equations' values: between the sides of each split, and along each term of a leaf."""
        weights, terms = tree.nodes["weight"], tree.terms
        splits, lefts = tree.splits, tree.nodes["left"][tree.splits]
        means = tree.values if self.link == "identity" else self.mean_outputs(tree)
        between = (
            weights[lefts] * weights[lefts + 1] / weights[splits] * np.square(means[lefts] - means[lefts + 1]).sum(1)
        )
        along = (weights * ~tree.is_split)[tree.term_nodes] * (terms["coefficient"] * terms["deviation"]) ** 2
        return np.append(tree.nodes["feature"][splits], terms["feature"]), np.append(between, along)
