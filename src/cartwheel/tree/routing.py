"""Encoded rows down a tree, to their leaves, predictions and losses."""

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.blocks import Rows
from cartwheel.kernels.records import TERM
from cartwheel.kernels.tree import routing as kernels
from cartwheel.tree.nodes import Tree

_NO_TERMS = np.empty(0, TERM)


class InfiniteValueError(ArithmeticError):
    """For a caller that knows the columns' names to put into words."""


def leaves_of(tree: Tree, matrix: Array) -> Integers:
    leaves = np.empty(len(matrix), np.int64)
    room = np.empty((3, kernels.TILE), np.uint64)
    if not kernels.find_leaves(*tree.routes, kernels.cells_of(matrix), leaves, room):
        raise InfiniteValueError
    return leaves


def numbers_at(tree: Tree, matrix: Array, nodes: Integers) -> Floats:
    """What the given node of a tree with a numeric target predicts for each row."""
    if tree.terms is None:
        return tree.values.ravel().take(nodes)
    predictions = np.empty(len(matrix))
    kernels.evaluate_equations(tree.nodes, tree.terms, kernels.cells_of(matrix), nodes, predictions)
    return predictions


def node_losses(rows: Rows, chosen: Integers, tree: Tree, class_losses: Floats | None, unit: float = 1.0) -> Floats:
    """For each node as a leaf, the weighted sum over the chosen rows of the loss, and of (loss / unit)².

    The loss is the squared error, or `class_losses[node, true class]`.
    """
    if class_losses is not None:
        values, loss = class_losses, kernels.CLASS_LOSS
    else:
        values, loss = tree.values, kernels.MEAN_LOSS if tree.terms is None else kernels.EQUATION_LOSS
    terms = _NO_TERMS if tree.terms is None else tree.terms
    judged = kernels.Judged(tree.nodes, tree.levels, terms, values, loss, unit)
    target, weight = (np.array(() if column is None else column, float) for column in (rows.target, rows.weight))
    losses = np.zeros((len(tree), 2))
    kernels.add_losses(judged, kernels.cells_of(rows.matrix), chosen, target, weight, losses)
    return losses
