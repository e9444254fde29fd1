"""Packed routes against a walk down the tree, one row at a time."""

import numpy as np
import pytest

import cartwheel as cw
from cartwheel.tree.routing import InfiniteValueError, leaves_of


def walk(tree, row):
    index = 0
    while (node := tree.nodes[index])["feature"] >= 0:
        value, levels = float(row[node["feature"]]), tree.left_levels(index)
        if np.isnan(value):
            goes_left = node["missing_left"]
        else:
            goes_left = value in levels if len(levels) else value <= node["threshold"]
        index = node["left"] + (not goes_left)
    return index


@pytest.mark.parametrize("level_count", [0, 5, 64, 2_000])
@pytest.mark.parametrize("gaps", [0, 0.001, 0.2])
@pytest.mark.parametrize(("order", "dtype"), [("C", float), ("F", float), ("C", np.float32)])
def test_rows_reach_the_leaf_that_a_walk_finds(level_count, gaps, order, dtype):
    random = np.random.default_rng(level_count)
    X = np.column_stack([random.normal(size=(3_000, 2)), random.integers(level_count or 9, size=3_000)])
    y = X[:, 0] + np.sin(X[:, 2]) + random.normal(size=len(X))
    X[random.random(X.shape) < gaps] = np.nan
    model = cw.RegressionTree(pruning=None, categorical_features=[2] if level_count else None).fit(X, y).model_
    X[:, 2] = np.where(np.isnan(X[:, 2]), np.nan, random.integers(-1, level_count or 9, size=len(X)))  # -1 is unseen
    matrix = np.array(X, dtype, order=order)[100:700]
    assert leaves_of(model.tree, matrix).tolist() == [walk(model.tree, row) for row in matrix]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("row", "column"), [(0, 0), (127, 2), (128, 0), (299, 2)])
def test_an_infinite_value_is_found_anywhere(order, row, column):
    X = np.array(np.random.default_rng(0).random((300, 3)), order=order)
    tree = cw.RegressionTree().fit(X, X[:, 1]).model_.tree
    X[row, column] = -np.inf
    with pytest.raises(InfiniteValueError):
        leaves_of(tree, X)
