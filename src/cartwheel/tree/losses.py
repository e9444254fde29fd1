"""Losses: what kind of target a tree predicts, and how its errors are counted.

Growth, pruning, scoring, display and export ask the loss. docs/architecture.md shows how to add one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.targets import class_codes, class_target, numeric_target, refuse_targets
from cartwheel.kernels.tree import criteria
from cartwheel.kernels.tree.criteria import Criterion
from cartwheel.tree.links import MOST_LOG, MOST_LOG_ODDS, Link
from cartwheel.tree.nodes import Tree

NO_CLASSES = np.empty(0)


class Derivatives(NamedTuple):
    """Of half each row's deviance, with respect to the value of one equation."""

    deviance: Floats
    descent: Floats  # minus the first
    curvature: Floats  # the second, or its expectation
    dispersion: Floats  # each row's estimate of it


class Loss(ABC):
    """`values`, of shape (nodes, width), are a tree's: each node's mean, or its share of each class."""

    link: ClassVar[Link] = "identity"  # of its equations
    predicts_classes: ClassVar[bool]
    error_name: ClassVar[str]  # of what `errors` returns
    score_names: ClassVar[tuple[str, ...]]  # that suit the target, the most telling first
    is_least_squares: ClassVar[bool] = False  # otherwise equations are fitted by Newton's method, from `derivatives`
    has_dispersion: ClassVar[bool] = True  # otherwise that is 1

    @property
    @abstractmethod
    def criterion(self) -> Criterion:
        """Its case in the kernels."""

    @property
    def regression_name(self) -> str:
        """That of one equation for all the rows."""
        return "logistic regression" if self.predicts_classes else "linear regression"

    @abstractmethod
    def learn_target(self, y: Any, row_count: int) -> tuple[Array, Floats]:
        """The sorted classes, of which numbers have none, and the encoded target."""

    @abstractmethod
    def encode_target(self, y: Any, row_count: int, classes: Array) -> Floats:
        """The target of new rows. An unknown class has the code -1."""

    def check_range(self, y: Any, target: Floats) -> None:  # noqa: B027
        """Refuse the numbers that the loss is not defined for. `y` is what they were encoded from."""

    def scored_values(self, values: Floats, predicted: Integers | None) -> Floats:
        """What the kernel scores a row against at each node: its mean, or its loss on a row of each class.

        Given the class that each node predicts, that loss is a mistake. Else it is the Brier score, which varies less.
        """
        return values

    def training_losses(self, tree: Tree, predicted: Integers) -> Floats:
        """Each node's total loss on its training rows, as `scored_values` counts it given the classes."""
        return tree.nodes["cost"]

    def errors(self, mean_losses: Floats) -> Floats:
        """Mean losses as a reader is shown them."""
        return mean_losses

    def linked(self, values: Floats) -> Floats:
        """Shape (nodes, equations): the values of equations that predict `values`."""
        return values

    def derivatives(self, target: Floats, linear: Floats, equation: int) -> Derivatives:
        """`linear`, of shape (rows, equations), holds the values of the rows' equations."""
        raise NotImplementedError


class NumberLoss(Loss):
    """The deviance of a number from the prediction."""

    predicts_classes = False

    def learn_target(self, y: Any, row_count: int) -> tuple[Array, Floats]:
        return NO_CLASSES, self.encode_target(y, row_count, NO_CLASSES)

    def encode_target(self, y: Any, row_count: int, classes: Array) -> Floats:
        self.check_range(y, target := numeric_target(y, row_count))
        return target


class SquaredError(NumberLoss):
    criterion = Criterion(criteria.SQUARED_ERROR)
    is_least_squares = True
    error_name = "RMSE"
    score_names = ("r2", "rmse", "mae", "correlation")

    def errors(self, mean_losses: Floats) -> Floats:
        return np.sqrt(mean_losses)


@dataclass(frozen=True)
class Tweedie(NumberLoss):
    """For a target whose variance grows as its mean to `power`: 1 is Poisson's deviance, and 2 the gamma's."""

    link = "log"
    error_name = "deviance"
    score_names = ("d2", "deviance", "balance", "rmse")

    power: float

    @property
    def criterion(self) -> Criterion:
        return Criterion(criteria.TWEEDIE, float(self.power))

    @property
    def regression_name(self) -> str:
        return {1.0: "Poisson", 2.0: "gamma"}.get(self.power, "Tweedie") + " regression"

    def check_range(self, y: Any, target: Floats) -> None:
        refuse_targets(y, target < 0, "negative", "Counts and amounts must be zero or more. Or use squared_error.")
        if self.power == 2:
            refuse_targets(y, target == 0, "zero", "The gamma loss needs amounts above zero, and tweedie does not.")

    def linked(self, values: Floats) -> Floats:
        return np.log(values)

    def derivatives(self, target: Floats, linear: Floats, equation: int) -> Derivatives:
        mean = np.exp(linear[:, 0].clip(-MOST_LOG, MOST_LOG))
        curvature, relative = mean ** (2 - self.power), target / mean - 1
        deviance = criteria.deviances(self.criterion, target, mean)
        return Derivatives(deviance, curvature * relative, curvature, curvature * relative**2)


class ClassLoss(Loss):
    predicts_classes = True

    def learn_target(self, y: Any, row_count: int) -> tuple[Array, Floats]:
        return class_target(y, row_count)

    def encode_target(self, y: Any, row_count: int, classes: Array) -> Floats:
        return class_codes(y, classes, row_count)


class Impurity(ClassLoss):
    """For constant leaves, whose errors are counted in mistakes."""

    error_name = "error rate"
    score_names = ("accuracy", "balanced_accuracy", "log_loss", "auc")

    def scored_values(self, values: Floats, predicted: Integers | None) -> Floats:
        if predicted is None:
            return 1 + np.square(values).sum(axis=1, keepdims=True) - 2 * values
        # The code -1 of an unknown class finds the extra column.
        return (np.arange(values.shape[1] + 1) != predicted[:, None]).astype(float)

    def training_losses(self, tree: Tree, predicted: Integers) -> Floats:
        return tree.nodes["weight"] * (1 - tree.values[np.arange(len(tree)), predicted])


class Gini(Impurity):
    criterion = Criterion(criteria.GINI)


class Entropy(Impurity):
    criterion = Criterion(criteria.ENTROPY)


class LogLoss(ClassLoss):
    """For logistic equations."""

    criterion = Criterion(criteria.ENTROPY)
    link = "logit"
    has_dispersion = False
    error_name = "log loss"
    score_names = ("log_loss", "auc", "accuracy", "balanced_accuracy")

    def linked(self, values: Floats) -> Floats:
        logs = np.log(np.maximum(values, 1e-6))
        return logs[:, 1:] - logs[:, :1] if values.shape[1] == 2 else logs - logs.mean(axis=1, keepdims=True)

    def derivatives(self, target: Floats, linear: Floats, equation: int) -> Derivatives:
        scores, codes = linear.clip(-MOST_LOG_ODDS, MOST_LOG_ODDS), target.astype(np.intp)
        np.exp(scores, out=scores)
        if linear.shape[1] == 1:
            code, totals, own = 1, 1 + scores[:, 0], scores[:, 0]
            actual = np.where(codes, own, 1)
        else:
            code, totals, own = equation, np.einsum("ij->i", scores), scores[:, equation]
            actual = scores.take(np.arange(len(codes)) * scores.shape[1] + codes)
        own, deviance = own / totals, 2 * np.log(totals / actual)
        return Derivatives(deviance, (codes == code) - own, own * (1 - own), np.ones(len(codes)))


def number_losses(tweedie_power: float) -> dict[str, Loss]:
    """By the name of the `criterion` parameter. The first is the default."""
    return {
        "squared_error": SquaredError(),
        "poisson": Tweedie(1),
        "gamma": Tweedie(2),
        "tweedie": Tweedie(tweedie_power),
    }
