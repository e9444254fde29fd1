"""The simple models that a tree has to beat."""

from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.data.schema import Schema
from cartwheel.evaluation.predictors import Predictor
from cartwheel.tree.losses import Loss
from cartwheel.tree.model import TreeModel
from cartwheel.tree.settings import TreeSettings

_ROWS_PER_COEFFICIENT = 10


class Constant(NamedTuple):
    """Predicts the same for every row."""

    outputs: Floats  # the mean, or the share of each class
    prediction: float  # the mean again, or the code of a class

    @classmethod
    def of_shares(cls, totals: Floats) -> "Constant":
        return cls(totals / totals.sum(), float(totals.argmax()))

    @classmethod
    def at_root(cls, model: TreeModel) -> "Constant":
        values = model.unweighted.values[0]
        return cls.of_shares(values) if model.loss.predicts_classes else cls(values, float(values[0]))

    def predict_encoded(self, matrix: Array) -> Array:
        return np.full(len(matrix), self.prediction)

    def outputs_encoded(self, matrix: Array) -> Floats:
        return np.broadcast_to(self.outputs, (len(matrix), len(self.outputs)))


def baselines_within(model: TreeModel) -> dict[str, Predictor]:
    """Those that a tree holds at its root, for when its training rows are not at hand."""
    has_root_equation = model.leaf_model.has_equations and len(model.tree) > 1
    name = "one linear equation" if model.loss.link == "identity" else "one equation"
    root: dict[str, Predictor] = {name: model.pruned_to(1)} if has_root_equation else {}
    return root | {"commonest class" if model.loss.predicts_classes else "mean": Constant.at_root(model)}


def generalised_linear(loss: Loss) -> TreeSettings:
    """A tree of one leaf, with the link that suits the loss. It is a ridge regression, and so always finite."""
    one_leaf: dict[str, Any] = {"split_features": (), "pruning": None, "drop_terms": False}
    if loss.predicts_classes:
        return TreeSettings("logistic", **one_leaf)
    return TreeSettings("model", "tweedie", tweedie_power=loss.criterion.power, **one_leaf)


def linear_regression(schema: Schema, row_count: int) -> TreeSettings:
    """A model tree of one leaf: least squares or, where rows are too few for that to be a fair rival, ridge."""
    coefficients = sum(max(len(column.levels) - 1, 1) + column.has_missing for column in schema.columns)
    ridge = 0.0 if row_count >= _ROWS_PER_COEFFICIENT * coefficients or coefficients == 1 else "auto"
    return TreeSettings("model", split_features=(), pruning=None, ridge=ridge, drop_terms=False, extrapolation=None)
