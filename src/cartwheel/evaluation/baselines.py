"""The simple models that a tree has to beat."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.schema import Schema
from cartwheel.tree.settings import TreeSettings

_ROWS_PER_COEFFICIENT = 10


class Constant(NamedTuple):
    """Predicts one number, or one class's code, for every row."""

    value: float

    def predict_encoded(self, matrix: Array) -> Array:
        return np.full(len(matrix), self.value)


def linear_regression(schema: Schema, row_count: int) -> TreeSettings:
    """A model tree of one leaf: least squares or, where rows are too few for that to be a fair rival, ridge."""
    coefficients = sum(max(len(column.levels) - 1, 1) + column.has_missing for column in schema.columns)
    ridge = 0.0 if row_count >= _ROWS_PER_COEFFICIENT * coefficients or coefficients == 1 else "auto"
    return TreeSettings("model", split_features=(), pruning=None, ridge=ridge, drop_terms=False, extrapolation=None)
