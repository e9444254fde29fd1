"""CART on Friedman's first problem with 20 columns: 20 rows a leaf and unpruned, unless a case says otherwise."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

import cartwheel as cw
from benchmarks.measure import Figure, best_time, race
from benchmarks.peers import sklearn_tree
from benchmarks.tables import as_classes, friedman

LEAF = {"min_samples_leaf": 20}


def fit(X, y, **parameters):
    kind = cw.RegressionTree if y.dtype.kind == "f" else cw.ClassificationTree
    return kind(**{"pruning": None, **LEAF, **parameters}).fit(X, y)


@cache
def peers_fit(row_count):
    X, y = friedman(row_count)
    return best_time(lambda: sklearn_tree.fit(X, y, **LEAF))


def against_peers_fit(work, row_count, ours):
    X, y = friedman(row_count)
    ours(X, y)
    time, tree = best_time(lambda: ours(X, y), budget=4)
    peers_time, peers_tree = peers_fit(row_count)
    leaves = f"{tree.get_n_leaves():,} leaves; the peer has {peers_tree.get_n_leaves():,}"
    return Figure(work, time, "scikit-learn", peers_time, note=leaves)


def case_exact():
    for row_count in (200, 10_000, 100_000):
        yield against_peers_fit(f"Exact fit, {row_count:,} rows", row_count, fit)


def case_million():
    yield against_peers_fit("Exact fit, 1,000,000 rows", 1_000_000, fit)
    ours, theirs = fit(*friedman(1_000_000)), peers_fit(1_000_000)[1]
    X, _ = friedman(1_000_000, seed=1)
    for work, rows in (("Predict 1,000,000 rows", X), ("Predict one row", X[:1])):
        yield race(work, partial(ours.predict, rows), {"scikit-learn": partial(theirs.predict, rows)})


def case_classes():
    X, y = friedman(100_000)
    y = as_classes(y, 3)
    for criterion in ("gini", "entropy"):
        peer = partial(sklearn_tree.fit, X, y, criterion=criterion, **LEAF)
        work = f"Three classes, {criterion}, 100,000 rows"
        yield race(work, partial(fit, X, y, criterion=criterion), {"scikit-learn": peer})


def case_default():
    work = "Defaults, with cross-validation, against one unpruned fit, 100,000 rows"
    yield against_peers_fit(work, 100_000, cw.RegressionTree().fit)


def case_binned():
    from benchmarks.peers import lightgbm_tree

    X, y = friedman(1_000_000)
    limits = {"max_leaf_nodes": 255, "max_bins": 255, **LEAF}
    ours, theirs = partial(fit, X, y, **limits), partial(lightgbm_tree.fit, X, y, **limits)
    new_rows, truth = friedman(100_000, seed=1)
    errors = [np.mean((fitted().predict(new_rows) - truth) ** 2) ** 0.5 for fitted in (ours, theirs)]
    note = "RMSE {:.3f}; the peer has {:.3f}".format(*errors)
    yield race("Binned fit, 255 leaves, 1,000,000 rows", ours, {"LightGBM": theirs}, note)


def case_memory():
    """NumPy reports its arrays to tracemalloc, and the kernels of this fit allocate nothing."""
    X, y = friedman(1_000_000)
    for work, estimator in (("unpruned", cw.RegressionTree(pruning=None, **LEAF)), ("defaults", cw.RegressionTree())):
        estimator.fit(X[:50_000], y[:50_000])
        tracemalloc.start()
        estimator.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Figure(f"Peak memory beyond the input, {work}, 1,000,000 rows", peak / X.nbytes, unit="× the input")


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def case_command():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        pl.DataFrame(np.column_stack(friedman(2_000))).write_csv(path)
        imports = {"`import sklearn.tree, pandas`": python("-c", "import sklearn.tree, pandas")}
        for kind in ("regression", "model"):
            command = "-m", "cartwheel", "fit", path, "--kind", kind
            yield race(f"`cartwheel fit --kind {kind}`, 2,000 rows, whole process", python(*command), imports)
            first_run = python(*command, NUMBA_CACHE_DIR=str(Path(folder, kind)))
            yield Figure("The same on its first run, which compiles", best_time(first_run, most_runs=1)[0])
