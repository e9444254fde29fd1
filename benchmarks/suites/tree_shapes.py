"""CART on tables of other shapes, and the rest of what a user does with a tree.

scikit-learn turns text into integer codes, which spares it the search for sets of levels.
"""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.measure import Figure, best_time, race
from benchmarks.peers import sklearn_tree
from benchmarks.suites.trees import LEAF, fit
from benchmarks.tables import as_classes, friedman

ROWS = 20_000


def with_text(X, column_count, level_count):
    """A table whose first columns are levels, in no useful order."""
    codes = X.copy()
    shuffled = np.random.default_rng(0).permutation(level_count)
    codes[:, :column_count] = shuffled[(X[:, :column_count] * level_count).astype(int)]
    return pl.DataFrame(codes).with_columns(pl.nth(range(column_count)).cast(pl.Int64).cast(pl.String))


def shapes():
    X, y = friedman(ROWS)
    yield "pandas", pl.DataFrame(X).to_pandas(), y
    yield "polars", pl.DataFrame(X), y
    yield "500 columns, 5,000 rows", *friedman(ROWS // 4, 500)
    yield "18 of 20 columns text", with_text(X, 18, 12), y
    yield "18 of 20 columns text, 5 classes", with_text(X, 18, 12), as_classes(y, 5)
    yield "5,000 levels", with_text(X, 2, 5_000), y
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.3, np.nan, X)
    yield "30% missing", gappy, y
    yield "3 distinct values", np.floor(3 * X), y
    yield "sorted input", np.sort(X, axis=0), np.sort(y)
    yield "50 classes", X, as_classes(y, 50)
    line = np.arange(float(ROWS))[:, None]
    yield "lopsided: 1,000 deep, one column", line, line[:, 0] // 20 % 2


def case_shapes():
    for name, table, y in shapes():
        peer = partial(sklearn_tree.fit, table, y, **LEAF)
        yield race(f"Fit: {name}", partial(fit, table, y), {"scikit-learn": peer}, budget=0.3)
        ours, theirs = partial(fit(table, y).predict, table), partial(peer().predict, table)
        yield race(f"Predict: {name}", ours, {"scikit-learn": theirs}, budget=0.1)


def case_afterwards():
    X, y = friedman(ROWS)
    yield Figure("`prune(X, y)`", best_time(partial(fit(X, y).prune, X, y), budget=0.3)[0])
