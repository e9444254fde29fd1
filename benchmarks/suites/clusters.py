"""k-means, the choice of k, the silhouette and kernel k-means."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import polars as pl

import cartwheel as cw
from benchmarks.measure import SHARED, Figure, best_time, race
from benchmarks.peers import faiss_kmeans, intelex_kmeans, r_clusgap, sklearn_kmeans, tslearn_kmeans
from cartwheel.cluster.choosing.evidence import adjusted_rand

_LLOYD_SHAPES = (1_000_000, 4, 8), (1_000_000, 16, 32), (200_000, 64, 128)
_SIZES = [
    (200, 8, 5),
    (200, 500, 8),
    (2_000, 20, 8),
    (20_000, 8, 8),
    (20_000, 500, 8),
    (2_000_000, 8, 8),
    (50_000, 8, 2),
    (20_000, 8, 1_000),
]
_MOONS = """
import re, time, numpy as np, cartwheel as cw
rng = np.random.default_rng(0)
side, angle = rng.integers(2, size=200_000), rng.uniform(0, np.pi, 200_000)
X = np.c_[np.cos(angle) + side, np.where(side, 0.5 - np.sin(angle), np.sin(angle))] + rng.normal(0, 0.07, (200_000, 2))
cw.KernelKMeans(2).fit(X[:500])
start = time.perf_counter()
right = np.mean(cw.KernelKMeans(2).fit(X).labels_ == side)
peak = int(re.search(r'VmHWM:.(.*)kB', open('/proc/self/status').read())[1]) / 1024
print(time.perf_counter() - start, peak, max(right, 1 - right))
"""


def blobs(rows, columns, k, dtype=np.float64, spread=1.0):
    """Blobs of unit variance whose centres have the given spread, so that at 1 they overlap."""
    rng = np.random.default_rng(0)
    centres = spread * rng.standard_normal((k, columns))
    return (centres[rng.integers(k, size=rows)] + rng.standard_normal((rows, columns))).astype(dtype)


def labelled(name):
    table = np.loadtxt(SHARED / "clusters" / f"{name}.csv", delimiter=",", skiprows=1)
    return np.ascontiguousarray(table[:, :-1]), table[:, -1].astype(int)


def compact_sets():
    best = json.loads((SHARED / "reference" / "best_inertia.json").read_text())
    return [(labelled(name)[0], known["k"], known["inertia"]) for name, known in best.items()]


def lloyd_race(rows, columns, k, dtype, spread=1.0):
    X = blobs(rows, columns, k, dtype, spread)
    model = cw.KMeans(k, init=X[:k], max_iter=50, tol=0).fit(X)
    peers = {"scikit-learn": sklearn_kmeans, "intelex": intelex_kmeans}
    peers |= {"faiss": faiss_kmeans} if dtype == np.float32 else {}
    # Each peer runs as many iterations as we needed, since faiss never stops early.
    runs = {name: best_time(partial(peer.lloyd, X, X[:k].copy(), model.n_iter_), 1) for name, peer in peers.items()}
    peer = min(runs, key=lambda name: runs[name][0])
    theirs = cw.KMeans(k, init=runs[peer][1], max_iter=1).fit(X).inertia_history_[0]
    work = f"Lloyd, {rows:,} x {columns}, k={k}, {np.dtype(dtype)}" + f", spread {spread}" * (spread != 1)
    note = f"{model.n_iter_} iterations; inertia {model.inertia_ / theirs:.6f} of the peer's"
    return Figure(work, best_time(lambda: model.fit(X), 1)[0], peer, runs[peer][0], note=note)


def case_lloyd():
    for shape in _LLOYD_SHAPES:
        yield lloyd_race(*shape, np.float32)


def case_lloyd_float64():
    for shape in _LLOYD_SHAPES:
        yield lloyd_race(*shape, np.float64)


def case_lloyd_wide():
    for dtype in (np.float32, np.float64):
        yield lloyd_race(30_000, 768, 64, dtype, spread=0.1)


def case_lloyd_hard():
    """Blobs that overlap so much that bounds rule out little, and the extremes of k."""
    yield lloyd_race(200_000, 64, 128, np.float32, spread=0.3)
    yield lloyd_race(2_000_000, 8, 2, np.float32, spread=0.2)
    yield lloyd_race(50_000, 8, 1_000, np.float32)


def case_default_fit():
    sets = compact_sets()
    excess = max(cw.KMeans(k, random_state=seed).fit(X).inertia_ / best for X, k, best in sets for seed in range(10))
    yield race(
        "Default fit, 13 sets",
        lambda: [cw.KMeans(k).fit(X) for X, k, _ in sets],
        {"scikit-learn, n_init=10": lambda: [sklearn_kmeans.fit(X, k, 10) for X, k, _ in sets]},
        f"at worst {excess - 1:.3%} above the best known inertia, over 10 seeds",
    )


def case_sizes():
    """Against the peers' own defaults, which take one start and do not refine it."""
    for rows, columns, k in _SIZES:
        X = blobs(rows, columns, k, spread=2 / columns**0.25)
        ours, theirs = cw.KMeans(k).fit(X), sklearn_kmeans.fit(X, k)
        peers = {"scikit-learn": partial(sklearn_kmeans.fit, X, k), "intelex": partial(intelex_kmeans.fit, X, k)}
        shape = f"{rows:,} x {columns}, k={k:,}"
        note = f"inertia {ours.inertia_ / theirs.inertia_:.4f} of scikit-learn's"
        yield race(f"Default fit, {shape}", partial(ours.fit, X), peers, note)
        for method in ("predict", "transform", "score"):
            peers = {"scikit-learn": partial(getattr(theirs, method), X)}
            yield race(f"{method}, {shape}", partial(getattr(ours, method), X), peers, budget=0.5)


def case_frames():
    X = blobs(2_000_000, 8, 8)
    for name, table in ("polars", pl.DataFrame(X)), ("pandas", pl.DataFrame(X).to_pandas()):
        peers = {"scikit-learn": partial(sklearn_kmeans.fit, table, 8)}
        yield race(f"Default fit, 2,000,000 x 8, {name}", partial(cw.KMeans(8).fit, table), peers)


def case_choose_k():
    X = blobs(5_000, 8, 5, spread=2)
    cw.choose_k(X, k_max=10)
    ours, theirs = best_time(lambda: cw.choose_k(X, k_max=10))[0], r_clusgap.seconds(X, 10, 10)
    yield Figure("choose_k, 5,000 x 8, k up to 10, 10 references", ours, "R clusGap", theirs)


def case_true_k():
    sets = compact_sets()
    seconds, right = best_time(lambda: sum(cw.choose_k(X, k_max=k + 8).k == k for X, k, _ in sets))
    yield Figure("choose_k, 13 sets", seconds, note=f"the true k on {right}")


def case_silhouette():
    X = blobs(20_000, 8, 8)
    labels = cw.KMeans(8).fit(X).labels_
    peers = {"scikit-learn": lambda: sklearn_kmeans.silhouette_score(X, labels)}
    yield race("Silhouette, 20,000 x 8", lambda: cw.silhouette_score(X, labels), peers)


def case_kernel():
    sets = [labelled(name) for name in ("atom", "chainlink", "ring", "jain", "spiral")]
    seconds, worst = best_time(
        lambda: min(adjusted_rand(y, cw.KernelKMeans(len(set(y))).fit(X).labels_) for X, y in sets)
    )
    yield Figure("Default kernel, 5 non-convex sets", seconds, note=f"adjusted Rand index at least {worst:.3f}")
    X = blobs(4_000, 8, 5, spread=2)
    ours = cw.KernelKMeans(5, kernel="rbf", gamma=1 / 8)
    yield race("RBF kernel, 4,000 x 8", lambda: ours.fit(X), {"tslearn": lambda: tslearn_kmeans.fit(X, 5, 1 / 8)})
    output = subprocess.run([sys.executable, "-c", _MOONS], capture_output=True, check=True).stdout
    seconds, megabytes, right = map(float, output.split())
    note = f"{megabytes:,.0f} MB at the peak; {right:.2%} of rows right"
    yield Figure("Default kernel, 200,000 x 2", seconds, note=note)
