"""CART through each kind of table and on awkward shapes, at three sizes. Wide tables have a tenth of the rows.

scikit-learn turns text into integer codes, which spares it the search for sets of levels.
"""

from functools import partial

import numpy as np
import polars as pl

import cartwheel as cw
from benchmarks.measure import Figure, best_time, race
from benchmarks.peers import r_rpart, sklearn_tree
from benchmarks.suites.trees import LEAF, fit
from benchmarks.tables import as_classes, friedman


def with_text(X, column_count, level_count):
    """A table whose first columns are levels, in no useful order."""
    codes = X.copy()
    shuffled = np.random.default_rng(0).permutation(level_count)
    codes[:, :column_count] = shuffled[(X[:, :column_count] * level_count).astype(int)]
    return pl.DataFrame(codes).with_columns(pl.nth(range(column_count)).cast(pl.Int64).cast(pl.String))


def shapes(row_count):
    X, y = friedman(row_count)
    yield "NumPy", X, y
    yield "pandas", pl.DataFrame(X).to_pandas(), y
    yield "polars", pl.DataFrame(X), y
    wide, wide_y = friedman(max(200, row_count // 10), 500)
    yield "500 columns", wide, wide_y
    yield "500 columns in polars", pl.DataFrame(wide), wide_y
    yield "18 of 20 columns text", with_text(X, 18, 12), y
    yield "5,000 levels", with_text(X, 2, 5_000), y
    yield "30% missing", np.where(np.random.default_rng(1).random(X.shape) < 0.3, np.nan, X), y
    yield "3 distinct values", np.floor(3 * X), y
    yield "sorted input", np.sort(X, axis=0), np.sort(y)
    yield "50 classes", X, as_classes(y, 50)
    line = np.arange(float(row_count))[:, None]
    yield "lopsided", line, line[:, 0] // max(20, row_count // 1_000) % 2


def races(row_count):
    for name, table, y in shapes(row_count):
        peer = partial(sklearn_tree.fit, table, y, **LEAF)
        yield race(f"Fit: {name}, {row_count:,} rows", partial(fit, table, y), {"scikit-learn": peer}, budget=0.2)
        yield predict_race(f"Predict: {name}, {row_count:,} rows", table, fit(table, y), peer())


def predict_race(work, table, ours, theirs):
    return race(work, partial(ours.predict, table), {"scikit-learn": partial(theirs.predict, table)}, budget=0.2)


def case_small():
    yield from races(200)


def case_medium():
    yield from races(20_000)


def case_large():
    """scikit-learn would take minutes to fit, so both predict with trees fitted on every hundredth row."""
    for name, table, y in shapes(2_000_000):
        ours, theirs = fit(table[::100], y[::100]), sklearn_tree.fit(table[::100], y[::100], **LEAF)
        yield Figure(f"Fit: {name}, 2,000,000 rows", best_time(partial(fit, table, y), most_runs=1)[0])
        yield predict_race(f"Predict: {name}, 2,000,000 rows", table, ours, theirs)


def case_pruning():
    """rpart has the same leaf sizes and folds, and seeks no competing or surrogate splits."""
    for row_count, folds, runs in ((200, 10, 50), (20_000, 5, 2), (2_000_000, 0, 0)):
        X, y = friedman(row_count)
        time, tree = best_time(partial(cw.RegressionTree().fit, X, y), budget=1)
        peers_time = r_rpart.seconds(X, y, folds, runs) if runs else None
        yield Figure(f"Fit with cross-validation, {row_count:,} rows", time, "rpart", peers_time)
        yield Figure(f"`prune(X, y)`, {row_count:,} rows", best_time(partial(tree.prune, X, y), budget=0.3)[0])
