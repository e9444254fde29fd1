"""Losses: what kind of target a tree predicts, and how its errors are counted.

Growth, pruning, scoring, display and export ask the loss. docs/architecture.md shows how to add one.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.targets import class_codes, class_target, numeric_target
from cartwheel.kernels.tree import criteria
from cartwheel.tree.nodes import Tree

NO_CLASSES = np.empty(0)


class Loss(ABC):
    """`values`, of shape (nodes, width), are a tree's: each node's mean, or its share of each class."""

    criterion: ClassVar[int]  # its case in the kernels
    predicts_classes: ClassVar[bool]
    error_name: ClassVar[str]  # of what `errors` returns
    score_names: ClassVar[tuple[str, ...]]  # that suit the target, the most telling first

    @abstractmethod
    def learn_target(self, y: Any, row_count: int) -> tuple[Array, Floats]:
        """The sorted classes, of which numbers have none, and the encoded target."""

    @abstractmethod
    def encode_target(self, y: Any, row_count: int, classes: Array) -> Floats:
        """The target of new rows. An unknown class has the code -1."""

    @abstractmethod
    def scored_values(self, values: Floats, *, smooth: bool) -> Floats:
        """What the kernel scores a row against at each node: its mean, or its loss on a row of each class.

        For classes the loss is a mistake or, if `smooth`, the Brier score, which varies less.
        """

    @abstractmethod
    def training_losses(self, tree: Tree, node_classes: Integers) -> Floats:
        """Each node's total loss on its training rows, as `scored_values` counts it unless smooth."""

    def errors(self, mean_losses: Floats) -> Floats:
        """Mean losses as a reader is shown them."""
        return mean_losses


class NumberLoss(Loss):
    """The deviance of a number from the predicted mean."""

    predicts_classes = False

    def learn_target(self, y: Any, row_count: int) -> tuple[Array, Floats]:
        return NO_CLASSES, self.encode_target(y, row_count, NO_CLASSES)

    def encode_target(self, y: Any, row_count: int, classes: Array) -> Floats:
        return numeric_target(y, row_count)

    def scored_values(self, values: Floats, *, smooth: bool) -> Floats:
        return values

    def training_losses(self, tree: Tree, node_classes: Integers) -> Floats:
        return tree.nodes["cost"]


class SquaredError(NumberLoss):
    criterion = criteria.SQUARED_ERROR
    error_name = "RMSE"
    score_names = ("r2", "rmse", "mae", "correlation")

    def errors(self, mean_losses: Floats) -> Floats:
        return np.sqrt(mean_losses)


class ClassLoss(Loss):
    """Splits are chosen by an impurity, and a node predicts its commonest class."""

    predicts_classes = True
    error_name = "error rate"
    score_names = ("accuracy", "balanced_accuracy")

    def learn_target(self, y: Any, row_count: int) -> tuple[Array, Floats]:
        return class_target(y, row_count)

    def encode_target(self, y: Any, row_count: int, classes: Array) -> Floats:
        return class_codes(y, classes, row_count)

    def scored_values(self, values: Floats, *, smooth: bool) -> Floats:
        if smooth:
            return 1 + np.square(values).sum(axis=1, keepdims=True) - 2 * values
        # The code -1 of an unknown class finds the extra column.
        return (np.arange(values.shape[1] + 1) != values.argmax(axis=1)[:, None]).astype(float)

    def training_losses(self, tree: Tree, node_classes: Integers) -> Floats:
        return tree.nodes["weight"] * (1 - tree.values[np.arange(len(tree)), node_classes])


class Gini(ClassLoss):
    criterion = criteria.GINI


class Entropy(ClassLoss):
    criterion = criteria.ENTROPY


# By the name of the `criterion` parameter. The first is the default.
NUMBER_LOSSES: dict[str, Loss] = {"squared_error": SquaredError()}
CLASS_LOSSES: dict[str, Loss] = {"gini": Gini(), "entropy": Entropy(), "log_loss": Entropy()}
