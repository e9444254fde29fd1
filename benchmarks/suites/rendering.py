"""Pictures, from the model to PNG bytes, and exports of large trees."""

import pickle
import tempfile
from functools import cache, partial
from pathlib import Path

import duckdb
import numpy as np
import onnxruntime
import polars as pl
from sklearn.cluster import KMeans
from sklearn.tree import export_text

import cartwheel as cw
from benchmarks.measure import Figure, best_time, race
from benchmarks.peers import sklearn_rendering as peer
from benchmarks.peers import sklearn_tree
from benchmarks.tables import friedman
from cartwheel.render import plots

ROWS = 1_000_000


@cache
def trees(leaves, columns=20):
    """Ours and scikit-learn's, of the same size."""
    X, y = friedman(max(20_000, 3 * leaves))
    size = {"max_leaf_nodes": leaves, "min_samples_leaf": 1}
    return cw.RegressionTree(pruning=None, **size).fit(X[:, :columns], y), sklearn_tree.fit(X[:, :columns], y, **size)


def png(plot, estimator, *data):
    return lambda: plots.figure_bytes(plot(estimator.model_, *data))


def alone(work, function, note=""):
    function()
    return Figure(work, best_time(function)[0], note=note)


def case_million_rows():
    (X, y), (ours, theirs), (our_steps, their_steps) = friedman(ROWS), trees(200), trees(16, 1)
    x = X[:, :1].copy()
    peers = {"matplotlib": partial(peer.fit_picture, their_steps, x, y)}
    yield race("Plot 1M rows with the fitted steps", png(plots.plot_fit, our_steps, x, y), peers)
    peers = {"scikit-learn": partial(peer.predictions_picture, theirs, X, y)}
    yield race("Plot predicted against actual, 1M x 20", png(plots.plot_predictions, ours, X, y), peers)
    yield alone("Plot the partition, 1M x 20", png(plots.plot_partition, ours, X, y), "shows 1,500 of the rows")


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


def case_exports():
    X = friedman(1)[0]
    for leaves in (2_000, 20_000):
        ours, theirs = trees(leaves)
        yield race(f"DOT of {leaves:,} leaves", ours.to_dot, {"scikit-learn": partial(peer.dot, theirs)})
        yield race(f"ONNX of {leaves:,} leaves", ours.to_onnx, {"skl2onnx": partial(peer.onnx, theirs, X)})
        yield alone(f"SQL of {leaves:,} leaves", ours.to_sql)


def case_running_exports():
    X, (ours, theirs) = friedman(ROWS)[0], trees(2_000)
    columns = {f"x{place}": np.ascontiguousarray(column) for place, column in enumerate(X.T)}
    exported = ours.to_onnx(), peer.onnx(theirs, X)
    our_session, their_session = (onnxruntime.InferenceSession(model.SerializeToString()) for model in exported)
    peers = {"skl2onnx": partial(their_session.run, None, {"X": X.astype(np.float32)})}
    work = "2,000 leaves on 1M x 20"
    yield race(f"onnxruntime: {work}", partial(our_session.run, None, columns), peers, "the peer is single precision")
    with duckdb.connect() as connection:
        connection.from_arrow(pl.DataFrame(columns).to_arrow()).create("data")
        query = ours.to_sql()
        yield alone(f"DuckDB: {work}", lambda: connection.execute(query).fetchnumpy())


def case_afterwards():
    X, y = friedman(20_000)
    ours, theirs = (
        cw.RegressionTree(pruning=None, min_samples_leaf=20).fit(X, y),
        sklearn_tree.fit(X, y, min_samples_leaf=20),
    )
    yield race("`rules`", ours.rules, {"scikit-learn": partial(export_text, theirs, max_depth=99)}, budget=0.3)
    with tempfile.TemporaryDirectory() as folder:
        saved, pickled = Path(folder, "model.json"), Path(folder, "model.pickle")
        note = "checked JSON against a memory dump"
        peer = {"pickle": lambda: pickled.write_bytes(pickle.dumps(theirs))}
        yield race("`save`", partial(ours.save, saved), peer, note, budget=0.3)
        peer = {"pickle": lambda: pickle.loads(pickled.read_bytes())}
        yield race("`load`", partial(cw.load, saved), peer, note, budget=0.3)
    jobs = {"`leaves`": ours.leaves, "`explain`": partial(ours.explain, X)}
    for work, job in jobs.items():
        yield Figure(work, best_time(job, budget=0.3)[0])
