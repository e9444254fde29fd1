"""Fits on a LocalCluster of worker processes, one thread each, on Friedman's first problem with 20 columns."""

import os
import pickle
import tempfile
import threading
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
import psutil
from distributed import wait

import cartwheel as cw
from benchmarks.measure import Figure, best_time
from benchmarks.tables import friedman
from cartwheel import progress
from cartwheel.data.distributed.connections import connected, local_cluster
from cartwheel.data.distributed.runners import OnCluster

TREE = {"max_depth": 8, "max_bins": 255}
MILLION = 1_000_000


@contextmanager
def workers(count, memory="auto"):
    """A client whose workers have loaded their kernels."""
    with local_cluster(count, threads=1, memory=memory) as cluster, connected(cluster) as client:
        X, y = generated(4 * count, 20_000)
        cw.RegressionTree(pruning=None).fit(X, y)
        cw.KMeans(8).fit(X)
        del X, y
        yield client


def generated(part_count, part_rows):
    """Arrays that the workers make and hold."""
    chunks = (part_rows,) * part_count, (21,)
    table = da.map_blocks(
        lambda block_id: np.column_stack(friedman(part_rows, seed=block_id[0])), chunks=chunks, dtype=float
    )
    wait(held := dask.persist(table[:, :20].map_blocks(np.ascontiguousarray), table[:, 20].map_blocks(np.copy)))
    return held


@contextmanager
def parquet_files(part_rows, least_bytes):
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        while sum(map(os.path.getsize, paths)) < least_bytes:
            X, y = friedman(part_rows, seed=len(paths))
            paths.append(Path(folder, f"part-{len(paths)}.parquet"))
            pl.DataFrame(X).with_columns(y=y).write_parquet(paths[-1], compression="snappy")
        yield folder, len(paths) * part_rows


def one_tree(X, y):
    return cw.RegressionTree(pruning=None, **TREE).fit(X, y)


def from_files(folder, fit=one_tree):
    table = dd.read_parquet(folder)
    return fit(table.drop(columns="y"), table["y"])


def rmse(predict):
    X, y = friedman(100_000, seed=10_000)
    return np.mean((predict(X) - y) ** 2) ** 0.5


def two_against_one(work, prepared):
    times = []
    for count in (1, 2):
        with workers(count):
            times.append(best_time(prepared(), budget=60, most_runs=2)[0])
    return Figure(f"Two workers: {work}", times[1], "one worker", times[0])


def case_workers(size=1.3e9):
    with parquet_files(MILLION, size) as (folder, row_count):
        yield two_against_one(f"a tree of depth 8, {row_count:,} rows of Parquet", lambda: partial(from_files, folder))


def case_workers_on_more_rows():
    yield from case_workers(2.6e9)


def case_workers_in_memory():
    work = "a tree of depth 8, 16,000,000 rows in their memory"
    yield two_against_one(work, lambda: partial(one_tree, *generated(8, 2 * MILLION)))


def case_tree():
    from benchmarks.peers import lightgbm_dask, xgboost_dask

    with workers(2) as client:
        client.run(lambda: os.dup2(os.open(os.devnull, os.O_WRONLY), 1))  # the peers chatter
        X, y = generated(8, MILLION // 2)
        ours, tree = best_time(partial(one_tree, X, y), budget=5)
        for name, peer in (("XGBoost", xgboost_dask), ("LightGBM", lightgbm_dask)):
            with redirect_stdout(None):
                peer.fit(client, *generated(8, 5_000), **TREE)
                theirs, predict = best_time(partial(peer.fit, client, X, y, **TREE), budget=5)
            note = f"RMSE {rmse(tree.predict):.3f}; the peer has {rmse(predict):.3f}"
            yield Figure("A tree of depth 8, 4,000,000 rows, two workers", ours, f"{name} on Dask", theirs, note=note)


def blobs(block_id):
    random = np.random.default_rng(block_id[0])
    centres = np.random.default_rng(99).normal(size=(16, 20))
    return centres[random.integers(16, size=MILLION // 4)] + random.normal(size=(MILLION // 4, 20))


def inertia(X, centres):
    return np.min([((X - centre) ** 2).sum(axis=1) for centre in centres], axis=0).sum()


def case_kmeans():
    from benchmarks.peers import dask_ml_kmeans

    with workers(2):
        wait(X := da.map_blocks(blobs, chunks=((MILLION // 4,) * 8, (20,)), dtype=float).persist())
        dask_ml_kmeans.fit(X[::1_000], 2, max_iter=2, init_max_iter=2)
        start = {"init": X[:16].compute(), "max_iter": 20, "tol": 0}
        for work, parameters in (("from the same centres", start), ("defaults", {})):
            ours, found = best_time(partial(cw.KMeans(16, **parameters).fit, X), budget=4)
            theirs, peers = best_time(partial(dask_ml_kmeans.fit, X, 16, **parameters), most_runs=1)
            errors = [inertia(X[:100_000].compute(), fit.cluster_centers_) for fit in (found, peers)]
            note = f"{found.n_iter_} and {peers.n_iter_} iterations; the peer's inertia is {errors[1] / errors[0]:.3f}x"
            yield Figure(f"k-means, k = 16, 2,000,000 rows, two workers, {work}", ours, "dask-ml", theirs, note=note)


@contextmanager
def peak_memory(pids):
    """Of the processes together, sampled fifty times a second. It fails if one of them dies."""
    processes, peak, done = list(map(psutil.Process, pids)), [0], threading.Event()

    def watch():
        while not done.wait(0.02):
            peak[0] = max(peak[0], sum(process.memory_info().rss for process in processes))

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
    assert all(process.is_running() for process in processes)


def case_larger_than_memory(limit=800 * MILLION):
    with parquet_files(250_000, 4 * 2 * limit) as (folder, row_count), workers(2, limit) as client:
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        with peak_memory(client.run(os.getpid).values()) as peak:
            time, tree = best_time(partial(from_files, folder), most_runs=1)
    work = f"A tree of depth 8, {row_count:,} rows in {size / 1e9:.1f} GB of Parquet, two workers of {limit / 1e9:g} GB"
    yield Figure(work, time, note=f"their peak is {peak[0] / 1e9:.2f} GB together; RMSE {rmse(tree.predict):.3f}")


def traffic(client, fit):
    """Round trips, bytes to the client, and bytes between workers, up to each report of progress in growing."""
    received, fetch, marks = [], OnCluster.values, []

    def counting(runner, handles):
        received.append(len(pickle.dumps(values := fetch(runner, handles))))
        return values

    def mark():
        between = client.run(lambda dask_worker: sum(entry["total"] for entry in dask_worker.transfer_incoming_log))
        marks.append((len(received), sum(received), sum(between.values())))

    with (
        mock.patch.object(OnCluster, "values", counting),
        progress.listening(lambda label, _: label == "Growing" and mark()),
    ):
        mark()
        fit()
        mark()
    return np.diff(np.delete(marks, 1, axis=0), axis=0)


def case_traffic():
    with workers(2) as client:
        X, y = generated(8, MILLION)
        for work, tree in (
            ("depth 8", cw.RegressionTree(pruning=None, **TREE)),
            ("no cap", cw.RegressionTree(pruning=None)),
        ):
            for level, (trips, received, between) in enumerate(traffic(client, partial(tree.fit, X, y)), -1):
                step = "before the first level" if level < 0 else f"level {level}"
                note = f"{trips} round trips; {between / 1e6:,.2f} MB between workers"
                yield Figure(
                    f"To the client, 8 blocks of 1,000,000 rows, {work}, {step}", received / 1e6, unit="MB", note=note
                )
