"""The simple models that a tree has to beat."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.schema import Schema
from cartwheel.evaluation.scores import Predictor
from cartwheel.tree.model import TreeModel
from cartwheel.tree.settings import TreeSettings

_ROWS_PER_COEFFICIENT = 10


class Constant(NamedTuple):
    """Predicts one number, or one class's code, for every row."""

    value: float

    def predict_encoded(self, matrix: Array) -> Array:
        return np.full(len(matrix), self.value)


def baselines_within(model: TreeModel) -> dict[str, Predictor]:
    """Those that a tree holds at its root, for when its training rows are not at hand."""
    if model.loss.predicts_classes:
        return {"commonest class": Constant(float(model.unweighted.values[0].argmax()))}
    has_root_equation = model.leaf_model.has_equations and len(model.tree) > 1
    root: dict[str, Predictor] = {"one linear equation": model.pruned_to(1)} if has_root_equation else {}
    return root | {"mean": Constant(float(model.tree.values[0, 0]))}


def linear_regression(schema: Schema, row_count: int) -> TreeSettings:
    """A model tree of one leaf: least squares or, where rows are too few for that to be a fair rival, ridge."""
    coefficients = sum(max(len(column.levels) - 1, 1) + column.has_missing for column in schema.columns)
    ridge = 0.0 if row_count >= _ROWS_PER_COEFFICIENT * coefficients or coefficients == 1 else "auto"
    return TreeSettings("model", split_features=(), pruning=None, ridge=ridge, drop_terms=False, extrapolation=None)
