"""Generated tables that suites share."""

import numpy as np


def friedman(row_count, column_count=20, seed=0):
    """Friedman's first problem: five of the uniform columns matter, under unit noise."""
    random = np.random.default_rng(seed)
    X = random.random((row_count, column_count))
    signal = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, signal + random.normal(size=row_count)


def as_classes(y, class_count):
    """Equally common classes, by quantile."""
    return np.digitize(y, np.quantile(y, np.arange(1, class_count) / class_count))
