"""The bounds and the single-precision screen must never change what plain Lloyd iterations give."""

import pickle
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import cartwheel as cw
from cartwheel.cluster.fitting import embed
from cartwheel.cluster.kmeans import KMeansParams, k_means
from cartwheel.cluster.points import Dataset
from cartwheel.data.blocks import Rows, add
from cartwheel.data.encoding import learn
from cartwheel.data.threads import Threads
from tests.cluster import naive


def from_centres(X, centres, iterations, weight=None, **parameters):
    return cw.KMeans(len(centres), init=centres, max_iter=iterations, tol=0, **parameters).fit(X, sample_weight=weight)


def assert_is_lloyd(X, centres, iterations=12, weight=None):
    model = from_centres(X, centres, iterations, weight)
    expected, labels, history = naive.lloyd(X, centres, model.n_iter_, weight)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_allclose(model.cluster_centers_, expected, rtol=1e-9, atol=1e-9 * np.median(np.abs(X)))
    np.testing.assert_allclose(model.inertia_history_, history, rtol=1e-7)
    assert (np.diff(model.inertia_history_) <= 0).all()
    np.testing.assert_array_equal(model.predict(X), labels)


@pytest.mark.parametrize(
    ("rows", "columns", "k"),
    [
        (9, 1, 2),
        (1001, 2, 3),
        (1500, 7, 9),
        (3000, 16, 33),
        (2500, 64, 70),
        (6000, 3, 300),
        (700, 300, 25),
        (90_000, 4, 8),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_matches_plain_lloyd(rows, columns, k, weighted):
    rng = np.random.default_rng(k)
    X = rng.normal(size=(k, columns))[rng.integers(k, size=rows)] + rng.normal(size=(rows, columns))
    assert_is_lloyd(X, X[:k], weight=rng.exponential(size=rows) if weighted else None)


def test_float32_rows_are_summed_in_double_precision():
    X = np.random.default_rng(0).normal(1000, 1, (5000, 5)).astype(np.float32)
    assert_is_lloyd(X, X[:6].astype(float))


@pytest.mark.parametrize("k", [10, 200])
@pytest.mark.parametrize(("unit", "far"), [(1, 1e6), (1, 1e20), (1e-100, 1e3), (1e100, 1e3)])
def test_detail_that_single_precision_cannot_see(k, unit, far):
    X = np.random.default_rng(1).normal(size=(2000, 6))
    X[::3] *= far**0.5
    X[::3, 0] += far
    assert_is_lloyd(X * unit, X[:k] * unit, 6)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (2**30 + 0.3, 1e-3), (0, 1e46), (0, 1e-46)])
def test_float32_rows_meet_centres_that_single_precision_cannot_hold(offset, unit):
    rng = np.random.default_rng(0)
    centres = offset + unit * np.vstack([np.zeros(3), rng.normal(size=(8, 3))])
    X = (offset + min(max(unit, 1e-40), 1e37) * rng.normal(size=(500, 3))).astype(np.float32)
    expected = cdist(X.astype(float), centres, "sqeuclidean").argmin(axis=1)
    np.testing.assert_array_equal(from_centres(centres, centres, 1).predict(X), expected)


def test_a_huge_row_that_passes_through_a_cluster_leaves_no_trace():
    X = np.random.default_rng(2).normal(size=(400, 1))
    X[:2] = [[1e15], [2.1e15]]
    model = from_centres(X, np.array([[-1.0], [1.0], [4e15]]), 100)
    means = [X[model.labels_ == cluster].mean() for cluster in range(3)]
    np.testing.assert_allclose(model.cluster_centers_[:, 0], means, rtol=1e-9)


@given(st.data())
def test_on_a_grid_ties_go_to_the_first_centre_and_no_cluster_is_empty(data):
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    k, columns = data.draw(st.sampled_from([(2, 1), (7, 2), (20, 3), (150, 12)]))
    X = rng.integers(0, 5, (400, columns)).astype(float)
    centres = rng.integers(-3, 8, (k, columns)).astype(float)
    model = from_centres(X, centres, data.draw(st.integers(1, 8)))
    squares = cdist(X, model.cluster_centers_, "sqeuclidean")
    np.testing.assert_allclose(squares[np.arange(400), model.labels_], squares.min(axis=1), rtol=1e-12)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert len(set(model.labels_)) == k
    assert (np.diff(model.inertia_history_) <= 1e-12 * model.inertia_).all()
    grid = np.unique(X, axis=0)[:k]
    np.testing.assert_array_equal(from_centres(grid, grid, 1).predict(X), cdist(X, grid, "sqeuclidean").argmin(axis=1))


def test_stops_when_scikit_learn_does():
    from sklearn.cluster import KMeans

    X = np.random.default_rng(3).normal(size=(3000, 3))
    for tol in (0, 1e-4, 1e-2):
        ours, theirs = (kind(5, init=X[:5], n_init=1, tol=tol).fit(X) for kind in (cw.KMeans, KMeans))
        assert ours.n_iter_ == theirs.n_iter_
        assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-12)


@pytest.mark.parametrize(("rows", "k"), [(220_000, 9), (20_000, 300)])
def test_the_same_for_any_number_of_threads(rows, k):
    X = np.random.default_rng(4).normal(size=(rows, 6))
    first, *others = (cw.KMeans(k, n_jobs=jobs, max_iter=20, scale=True).fit(X) for jobs in (1, 2, 5))
    for other in others:
        for name in ("cluster_centers_", "labels_", "inertia_history_"):
            np.testing.assert_array_equal(getattr(other, name), getattr(first, name))


class Unreliable:
    """Blocks on workers that copy whatever they are sent, and do all their work twice."""

    def __init__(self, blocks):
        self.blocks = blocks

    def map(self, function, *args):
        function, args = pickle.loads(pickle.dumps((function, args)))
        for block in self.blocks[::2]:
            function(block, *args)
        moved = [pickle.loads(pickle.dumps(block)) if place == 1 else block for place, block in enumerate(self.blocks)]
        return Unreliable([function(block, *args) for block in moved])

    def reduce(self, function, *args, merge=add):
        return reduce(merge, self.map(function, *args).blocks)


@pytest.mark.parametrize("seeded", [False, True])
def test_blocks_may_be_empty_moved_or_computed_again(seeded):
    X = np.random.default_rng(5).normal(size=(9000, 3)) + np.repeat(8 * np.eye(3), 3000, axis=0)
    schema, matrix = learn(X)
    rows = Rows(matrix, None, None)
    blocks = Unreliable([rows.take(slice(*ends)) for ends in ((0, 7), (7, 4000), (4000, 4000), (4000, 9000))])
    space, dataset = embed(schema, blocks, scale=True)
    search = KMeansParams(tol=0) if seeded else KMeansParams(space.from_units(X[[0, 0, 1]]), tol=0)
    found = k_means(dataset, 3, search, np.random.default_rng(0), Threads(1))
    local = cw.KMeans(3, init="k-means++" if seeded else X[[0, 0, 1]], tol=0, scale=True).fit(X)
    assert found.inertia == pytest.approx(local.inertia_, rel=1e-12)
    assert seeded or (found.labels() == local.labels_).all()


def test_blocks_that_are_computed_again_rebuild_their_bounds_by_group():
    X = np.random.default_rng(6).normal(size=(3000, 4))
    blocks = Unreliable([Rows(X, None, None).take(slice(*ends)) for ends in ((0, 7), (7, 1000), (1000, 3000))])
    found = k_means(
        Dataset.of(blocks), 250, KMeansParams(X[:250], max_iter=5, tol=0), np.random.default_rng(0), Threads(1)
    )
    np.testing.assert_array_equal(found.labels(), naive.lloyd(X, X[:250], 5)[1])
