"""A tree's error on a set of rows, node by node and size by size, and reduced-error pruning."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartwheel.arrays import Floats, Integers
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.evaluation.class_scores import accuracies
from cartwheel.evaluation.scores import Scores
from cartwheel.kernels.tree.structure import keep_useful_splits
from cartwheel.tree.model import TreeModel
from cartwheel.tree.pruning import losses_by_size
from cartwheel.tree.routing import leaves_of
from cartwheel.tree.training import with_class_weights


@dataclass(frozen=True, eq=False)
class NodeLosses:
    """The arrays have an item a node. An error is in the loss's own terms, and NaN where no row arrives."""

    model: TreeModel
    counts: Integers
    weights: Floats
    losses: Floats  # the total of each node as a leaf

    @classmethod
    def on(cls, model: TreeModel, rows: Rows) -> "NodeLosses":
        tree = model.tree
        leaves = leaves_of(tree, rows.matrix)
        counts, weights = (tree.summed_up(np.bincount(leaves, by, len(tree))) for by in (None, rows.weight))
        return cls(model, counts.astype(np.int64), weights, _losses(rows, model))

    @classmethod
    def in_training(cls, model: TreeModel) -> "NodeLosses":
        """From what the nodes record. Rows count as they would without class weights."""
        tree = model.unweighted
        return cls(
            model, tree.nodes["count"], tree.nodes["weight"], model.loss.training_losses(tree, model.node_classes)
        )

    def of_pruned(self, pruned: TreeModel, kept: Integers) -> "NodeLosses":
        """`kept` holds, for each node of the pruned tree, its number in this one."""
        return NodeLosses(pruned, self.counts[kept], self.weights[kept], self.losses[kept])

    @cached_property
    def as_leaves(self) -> Floats:
        """The error of each node, were it a leaf."""
        return self._errors(self.losses, self.weights)

    @cached_property
    def as_branches(self) -> Floats:
        """The error of each node with all the splits below it."""
        return self._errors(self.model.tree.summed_up(self.losses), self.weights)

    @cached_property
    def by_size(self) -> Floats:
        """The error of the tree pruned to 1, 2, 3, ... leaves."""
        return self._errors(losses_by_size(self.model.tree, self.losses), self.weights[:1])

    def _errors(self, losses: Floats, weights: Floats) -> Floats:
        return self.model.loss.errors(np.maximum(losses, 0) / np.where(weights > 0, weights, np.nan))


def training_scores(training: NodeLosses, baselines: dict[str, Scores]) -> Scores:
    """From what the nodes record, with no pass over the rows. `baselines` are scores on the same rows."""
    model, leaves = training.model, training.model.tree.leaves
    if not model.loss.predicts_classes:
        error, deviation = (
            float(training.as_branches[0]),
            baselines["mean"]["r2"] is not None and baselines["mean"]["rmse"],
        )
        return {"r2": 1 - (error / deviation) ** 2 if deviation else None, "rmse": error}
    right = np.bincount(model.node_classes[leaves], (training.weights - training.losses)[leaves], len(model.classes))
    return accuracies(training.weights[0] * model.unweighted.values[0], right)


def pruned_on(model: TreeModel, held_out: Blocks[Rows]) -> TreeModel:
    """The smallest subtree with the least loss on rows, which get the class weights of the fit."""
    if model.class_weights is not None:
        held_out = held_out.map(with_class_weights, model.class_weights)
    kept = np.zeros(len(model.tree), bool)
    keep_useful_splits(model.tree.nodes, held_out.reduce(_losses, model), kept)
    return model.cut_back(kept)


def _losses(rows: Rows, model: TreeModel) -> Floats:
    return model.leaf_model.node_losses(rows, model.tree, model.loss, model.node_classes)[:, 0].copy()
