"""Least squares the slow and obvious way."""

import numpy as np


def least_squares(X, y, weight):
    """The intercept and slopes, and the weighted squared error."""
    design, root = np.column_stack([np.ones(len(y)), X]), np.sqrt(weight)
    coefficients = np.linalg.lstsq(design * root[:, None], y * root, rcond=None)[0]
    return coefficients, weight @ (y - design @ coefficients) ** 2


def best_split_error(X, y, weight, min_leaf):
    """The least total error over every `x <= v`, with least squares on both sides."""
    errors = [
        sum(least_squares(X[side], y[side], weight[side])[1] for side in (column <= value, column > value))
        for column in X.T
        for value in np.unique(column)
        if min_leaf <= np.count_nonzero(column <= value) <= len(y) - min_leaf
    ]
    return min(errors)


def equations(estimator):
    """For each leaf, its coefficients by column name, or by (name, level)."""
    tree, schema = estimator.model_.tree, estimator.model_.schema

    def key(feature, level):
        column = schema[feature]
        return column.name if level == -1 else (column.name, column.levels[level] if level >= 0 else None)

    return [
        {key(feature, level): value for feature, level, value in terms[["feature", "level", "coefficient"]].tolist()}
        for terms in map(tree.terms_of, tree.leaves)
    ]


def thresholds(estimator):
    tree = estimator.model_.tree
    return sorted(tree.nodes["threshold"][tree.is_split])


def rmse(estimator, X, y):
    return np.sqrt(np.mean((estimator.predict(X) - np.asarray(y)) ** 2))
