"""Linear regression, the model that a tree for a numeric target has to beat."""

from cartwheel.data.schema import Schema
from cartwheel.tree.settings import TreeSettings

_ROWS_PER_COEFFICIENT = 10


def linear_regression(schema: Schema, row_count: int) -> TreeSettings:
    """A model tree of one leaf: least squares or, where rows are too few for that to be a fair rival, ridge."""
    coefficients = sum(max(len(column.levels) - 1, 1) + column.has_missing for column in schema.columns)
    ridge = 0.0 if row_count >= _ROWS_PER_COEFFICIENT * coefficients or coefficients == 1 else "auto"
    return TreeSettings("model", split_features=(), pruning=None, ridge=ridge, drop_terms=False, extrapolation=None)
