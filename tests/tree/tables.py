"""Generated tables."""

import numpy as np
import polars as pl


def awkward_table(seed, row_count, class_count=0):
    """Ties, gaps and levels, with a target that depends on them, and weights."""
    random = np.random.default_rng(seed)

    def with_gaps(values):
        return pl.Series(values).scatter(np.flatnonzero(random.random(row_count) < 0.2), None)

    smooth, tied = random.normal(size=row_count), random.integers(0, 5, row_count)
    level = random.integers(0, 5, row_count)
    table = pl.DataFrame(
        {
            "smooth": smooth,
            "tied": tied,
            "gappy": with_gaps(random.integers(0, 12, row_count) / 10),
            "level": with_gaps(np.array(list("abcde"))[level]),
            "other": np.array(list("wxyz"))[random.integers(0, 4, row_count)],
            "flag": with_gaps(random.random(row_count) < 0.5),
        }
    )
    y = smooth + tied % 2 + level % 3 + table["gappy"].is_null().to_numpy() + random.normal(size=row_count)
    y = np.floor(y) % class_count if class_count else np.round(y, seed % 3)
    return table, y, random.choice([0.1, 0.7, 1.0, 3.0], row_count)


def friedman(row_count, column_count=6, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((row_count, column_count))
    signal = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, signal + random.normal(size=row_count)


def splits_of(estimator):
    """All that decides which leaf a row reaches."""
    nodes = estimator.to_dict()["nodes"]
    return {key: nodes[key] for key in ("feature", "threshold", "left_levels", "missing_left", "count")}
