"""Model trees at their defaults: accuracy on twelve real tables, and speed."""

import json
import subprocess
import sys
from functools import partial
from statistics import geometric_mean

import numpy as np
import polars as pl

import cartwheel as cw
from benchmarks.measure import SHARED, Figure, best_time, race
from benchmarks.peers import cubist_tree, pilot_tree
from benchmarks.tables import friedman

PEERS = {"cubist": "Cubist", "ridge": "ridge", "boosting": "boosting", "sklearn_tree_tuned": "tuned scikit-learn tree"}


def fit(X, y, **parameters):
    return cw.ModelTree(**parameters).fit(X, y)


def real_table(name):
    table = cw.read_table(SHARED / "regression" / f"{name}.csv")
    return table[:, :-1], table[:, -1].cast(pl.Float64).to_numpy()


def rmse(predicted, truth):
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))


def out_of_fold(X, y, **parameters):
    """On the folds that the peers' figures come from: RMSE, and the mean leaves and terms per leaf."""
    folds, predicted, sizes = np.random.RandomState(0).permutation(len(y)) % 5, np.empty(len(y)), []
    for fold in range(5):
        model = fit(X.filter(folds != fold), y[folds != fold], **parameters)
        predicted[folds == fold] = model.predict(X.filter(folds == fold))
        tree = model.model_.tree
        sizes.append((len(tree.leaves), np.mean([len(tree.terms_of(leaf)) for leaf in tree.leaves])))
    return rmse(predicted, y), *np.mean(sizes, axis=0)


def accuracy(label, rival, others, **parameters):
    references, results = json.loads((SHARED / "reference" / "peer_rmse.json").read_text()), {}

    def figure(name, result, theirs):
        error, leaves, terms = result
        shares = ", ".join(f"{error / theirs[peer]:.3f} of {PEERS[peer]}'s" for peer in (rival, *others))
        note = f"{shares}; {leaves:.1f} leaves of {terms:.1f} terms"
        return Figure(f"{label}, {name}", error, PEERS[rival], theirs[rival], "RMSE", note)

    for name, theirs in references.items():
        results[name] = out_of_fold(*real_table(name), **parameters)
        yield figure(name, results[name], theirs)
    means = {peer: geometric_mean(theirs[peer] for theirs in references.values()) for peer in PEERS}
    yield figure("geometric mean", map(geometric_mean, zip(*results.values(), strict=True)), means)


def case_accuracy():
    yield from accuracy("Defaults", "cubist", ("ridge", "boosting"))


def case_small_trees():
    yield from accuracy("8 leaves of 5 columns", "sklearn_tree_tuned", (), max_leaf_nodes=8, max_terms=5)


def case_friedman():
    (X, y), (X_new, y_new) = friedman(100_000, 10), friedman(100_000, 10, seed=1)
    fit(X[:1000], y[:1000])
    time, tree = best_time(partial(fit, X, y))
    for name, peer in (("Cubist", cubist_tree), ("PILOT", pilot_tree)):
        peers_time, model = best_time(partial(peer.fit, X, y))
        yield Figure("Fit, Friedman 100,000 × 10", time, name, peers_time, note=f"{tree.get_n_leaves()} leaves")
        yield Figure("Its error", rmse(tree.predict(X_new), y_new), name, rmse(model.predict(X_new), y_new), "RMSE")


def case_million():
    times = {rows: best_time(partial(fit, *friedman(rows, 10)), 5)[0] for rows in (100_000, 1_000_000, 2_000_000)}
    for rows in 1_000_000, 2_000_000:
        note = f"{times[rows] / times[100_000]:.1f} times that of 100,000 rows"
        yield Figure(f"Fit, Friedman {rows:,} × 10", times[rows], note=note)


def case_textbook():
    cw.ModelTree.textbook().fit(*friedman(200, 10))
    time, tree = best_time(partial(cw.ModelTree.textbook().fit, *friedman(20_000, 10)))
    yield Figure("The classic algorithm, Friedman 20,000 × 10", time, note=f"{tree.get_n_leaves():,} leaves")


def against_cubist(work, X, y):
    return race(work, partial(fit, X, y), {"Cubist": partial(cubist_tree.fit, cubist_tree.table_for(X), y)}, budget=1)


def case_tables():
    for name in ("ames", "diamonds", "concrete", "hitters"):
        yield against_cubist(f"Fit, {name}", *real_table(name))


def odd_shapes(row_count):
    random = np.random.default_rng(0)
    X, y = friedman(row_count, 10)
    yield "500 columns", *friedman(row_count // 10, 500)
    yield "30% missing", np.where(random.random(X.shape) < 0.3, np.nan, X), y
    yield "few distinct values", np.floor(5 * X), y
    yield "sorted by the target", X[np.argsort(y)], np.sort(y)
    yield "mostly text", pl.DataFrame(X).with_columns((pl.nth(range(8)) * 8).cast(int).cast(str)), y
    levels = random.integers(0, 5_000, row_count)
    yield "5,000 levels", pl.DataFrame(X).with_columns(level=levels.astype(str)), y + random.normal(size=5_000)[levels]


def case_shapes():
    yield against_cubist("Fit, 200 rows", *friedman(200, 10))
    for shape, X, y in odd_shapes(20_000):
        yield against_cubist(f"Fit, {len(y):,} rows, {shape}", X, y)


def case_wide():
    """In a process of its own, so that the memory is this fit's."""
    program = (
        "import resource; from benchmarks.suites.model_trees import *; fit(*friedman(1000, 10));"
        "print(best_time(partial(fit, *friedman(100_000, 200)))[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    time, kilobytes = map(float, subprocess.check_output([sys.executable, "-c", program]).split())
    yield Figure("Fit, Friedman 100,000 × 200", time, note=f"{kilobytes / 2**20:.2f} GB at the peak")
