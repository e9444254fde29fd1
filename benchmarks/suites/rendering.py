"""All that is made from a fitted model: files, rules, explanations, pictures as PNG bytes, reports and exports."""

import pickle
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import duckdb
import numpy as np
import onnxruntime
import polars as pl
from sklearn.cluster import KMeans

import cartwheel as cw
from benchmarks.measure import Figure, best_time, race
from benchmarks.peers import model_files, sklearn_tree
from benchmarks.peers import sklearn_rendering as peer
from benchmarks.tables import as_classes, friedman
from cartwheel.render import plots

ROWS = 1_000_000
BRIEF = 0.2  # seconds for the repeats of a quick call


@cache
def trees(leaves, columns=20):
    """Ours and scikit-learn's, of the same size."""
    X, y = friedman(max(20_000, 3 * leaves))
    size = {"max_leaf_nodes": leaves, "min_samples_leaf": 1}
    return cw.RegressionTree(pruning=None, **size).fit(X[:, :columns], y), sklearn_tree.fit(X[:, :columns], y, **size)


def levelled(X, column_count, level_count):
    """A table whose first columns are text, with the levels in no useful order."""
    table, shuffled = pl.DataFrame(X), np.random.default_rng(0).permutation(level_count).astype(str)
    return table.with_columns(
        pl.Series(name, shuffled[(table[name] * level_count).cast(int)]) for name in table.columns[:column_count]
    )


@cache
def shapes():
    """By name: our fitted model, scikit-learn's or None, and the training rows. CART leaves have at least 20."""
    (X, y), line = friedman(20_000), np.arange(20_000.0)[:, None]
    tables = {
        "775 leaves": (X, y),
        "500 columns": friedman(5_000, 500),
        "mostly text": (levelled(X, 18, 12), y),
        "5,000 levels": (levelled(X, 2, 5_000), y),
        "50 classes": (X, as_classes(y, 50)),
        "1,000 deep": (line, line[:, 0] // 20 % 2),
    }
    found = {}
    for name, rows in tables.items():
        ours = (cw.RegressionTree if rows[1].dtype.kind == "f" else cw.ClassificationTree)(
            pruning=None, min_samples_leaf=20
        )
        found[name] = ours.fit(*rows), sklearn_tree.fit(*rows, min_samples_leaf=20), rows
    found["a model tree"] = cw.ModelTree().fit(*(rows := friedman(100_000, 10))), None, rows
    for k in (2, 1_000):
        found[f"k = {k:,}"] = cw.KMeans(k).fit(X[:, :8]), KMeans(k, random_state=0).fit(X[:, :8]), (X[:, :8],)
    return found


def on_rows(plot):
    return lambda model, X, y: plot(model, model.rows_of(X, y))


def png(plot, estimator, *data):
    return lambda: plots.figure_bytes(plot(estimator.model_, *data))


def alone(work, function, note=""):
    function()
    return Figure(work, best_time(function, BRIEF)[0], note=note)


def case_million_rows():
    (X, y), (ours, theirs), (our_steps, their_steps) = friedman(ROWS), trees(200), trees(16, 1)
    x = X[:, :1].copy()
    peers = {"matplotlib": partial(peer.fit_picture, their_steps, x, y)}
    yield race("Plot 1M rows with the fitted steps", png(on_rows(plots.plot_fit), our_steps, x, y), peers)
    peers = {"scikit-learn": partial(peer.predictions_picture, theirs, X, y)}
    yield race("Plot predicted against actual, 1M x 20", png(on_rows(plots.plot_predictions), ours, X, y), peers)
    yield alone(
        "Plot the partition, 1M x 20", png(on_rows(plots.plot_partition), ours, X, y), "shows 1,500 of the rows"
    )


def case_million_clustered_rows():
    X = friedman(ROWS)[0]
    ours, theirs = cw.KMeans(8).fit(X[:5_000]), KMeans(8, random_state=0).fit(X[:5_000])
    peers = {"scikit-learn and matplotlib": partial(peer.clusters_picture, theirs, X)}
    yield race("Plot 8 clusters on principal components, 1M x 20", png(plots.plot_clusters, ours, X), peers)
    yield alone("Plot the silhouettes, 1M x 20", png(plots.plot_silhouette, ours, X), "of 10,000 of the rows")


def case_tree_picture():
    ours, theirs = trees(2_000)
    top = partial(plots.plot_tree, max_depth=4)
    yield race("Plot four levels of a tree", png(top, ours), {"scikit-learn": partial(peer.tree_picture, theirs, 4)})


def case_reports():
    with tempfile.TemporaryDirectory() as folder:
        for name, (ours, _, rows) in shapes().items():
            yield alone(
                f"`report`: {name}",
                partial(ours.report, Path(folder, "page.html"), *(part[:4_000] for part in rows)),
                "4,000 rows",
            )
    ours, _, (X,) = shapes()["k = 1,000"]
    yield alone("Plot the silhouettes, k = 1,000", png(plots.plot_silhouette, ours, X))
    fresh = cw.KMeans(1_000, refine=False).fit(X)
    yield Figure("Plot the radar of a new fit, k = 1,000", best_time(png(plots.plot_centers, fresh), most_runs=1)[0])


def case_exports():
    X = friedman(1)[0]
    for leaves in (2_000, 20_000):
        ours, theirs = trees(leaves)
        yield race(f"DOT of {leaves:,} leaves", ours.to_dot, {"scikit-learn": partial(peer.dot, theirs)})
        yield race(f"ONNX of {leaves:,} leaves", ours.to_onnx, {"skl2onnx": partial(peer.onnx, theirs, X)})
        yield alone(f"SQL of {leaves:,} leaves", ours.to_sql)


def running(model, inputs):
    return partial(onnxruntime.InferenceSession(model.SerializeToString()).run, None, inputs)


def case_running_exports():
    X = friedman(ROWS)[0]
    models = {"2,000 leaves on 1M x 20": (*trees(2_000), X)}
    models["a model tree on 1M x 10"] = *shapes()["a model tree"][:2], X[:, :10]
    models["k = 2 on 1M x 8"] = *shapes()["k = 2"][:2], X[:, :8]
    models["k = 1,000 on 20,000 x 8"] = *shapes()["k = 1,000"][:2], X[:20_000, :8]
    for work, (ours, theirs, rows) in models.items():
        columns = {f"x{place}": np.ascontiguousarray(column) for place, column in enumerate(rows.T)}
        run = running(ours.to_onnx(), columns)
        if theirs is None:
            yield alone(f"onnxruntime: {work}", run)
        else:
            peers = {"skl2onnx": running(peer.onnx(theirs, rows), {"X": rows.astype(np.float32)})}
            yield race(f"onnxruntime: {work}", run, peers, "the peer takes one matrix, in single precision", 0.6)
            inputs = {name: column[:, None].astype(np.float32) for name, column in columns.items()}
            peers = {"skl2onnx": running(peer.onnx_by_column(theirs, list(columns)), inputs)}
            yield race(
                f"onnxruntime: {work}, by column", run, peers, "the peer takes columns too, in single precision", 0.6
            )
        with duckdb.connect() as connection:
            connection.from_arrow(pl.DataFrame(columns).to_arrow()).create("data")
            query = ours.to_sql()
            yield alone(f"DuckDB: {work}", lambda query=query, run=connection.execute: run(query).fetchnumpy())


def case_files():
    models = {name: shapes()[name][:2] for name in ("775 leaves", "5,000 levels", "a model tree", "k = 1,000")}
    models["20,000 leaves"] = trees(20_000)
    X, y = friedman(200_000, 5)
    models["200,000 leaves"] = cw.RegressionTree(pruning=None, min_samples_leaf=1).fit(X, y), sklearn_tree.fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        saved, other = Path(folder, "model.json"), Path(folder, "model.other")
        for name, (ours, theirs) in models.items():
            jobs = {"`save`": partial(ours.save, saved), "`load`": partial(cw.load, saved)}
            figures = [alone(f"{work}: {name}", job) for work, job in jobs.items()]
            if theirs is None:
                yield from figures
            for format, (save, load) in model_files.FORMATS.items() if theirs is not None else ():
                for figure, job in zip(figures, (partial(save, theirs, other), partial(load, other)), strict=True):
                    note = "checked JSON against a memory dump"
                    yield figure._replace(peer=format, theirs=best_time(job, BRIEF)[0], note=note)
            yield alone(f"`to_dict`: {name}", ours.to_dict)
            if theirs is not None:
                peers = {"scikit-learn": partial(through_pickle, theirs)}
                yield race(f"Pickle and unpickle: {name}", partial(through_pickle, ours), peers, budget=BRIEF)


def through_pickle(model):
    return pickle.loads(pickle.dumps(model))


def case_words():
    sys.setrecursionlimit(10_000)  # scikit-learn recurses down the deep tree
    for name, (ours, theirs, _) in shapes().items():
        if theirs is None or isinstance(ours, cw.KMeans):
            yield alone(f"`print`: {name}", partial(str, ours))
        else:
            note = "the peer prints codes, not sets of levels" * isinstance(theirs, peer.Pipeline)
            yield race(f"`rules`: {name}", ours.rules, {"scikit-learn": partial(peer.rules, theirs)}, note, BRIEF)
        if not isinstance(ours, cw.KMeans):
            yield alone(f"`leaves`: {name}", ours.leaves)


def case_explaining():
    (ours, theirs, _), X = shapes()["775 leaves"], friedman(2_000_000)[0]
    for count in (200, 20_000, 2_000_000):
        peers = {"scikit-learn's paths": partial(peer.contributions, theirs, X[:count])}
        note = "the peer gives only the contributions, and no rules"
        yield race(f"`explain`: {count:,} rows", partial(ours.explain, X[:count]), peers, note, BRIEF)
    for name, width in (("a model tree", 10), ("50 classes", 20)):
        yield alone(f"`explain`: 2,000,000 rows, {name}", partial(shapes()[name][0].explain, X[:, :width]))
    for name in ("500 columns", "mostly text", "5,000 levels", "1,000 deep"):
        ours, _, (table, _) = shapes()[name]
        yield alone(f"`explain`: {len(table):,} rows, {name}", partial(ours.explain, table))
