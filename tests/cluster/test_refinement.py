import numpy as np
import pytest
from scipy.spatial.distance import cdist

import cartwheel as cw
from cartwheel.cluster.lloyd import descend
from cartwheel.cluster.points import Dataset
from cartwheel.cluster.refinement import merged
from tests.cluster import naive


@pytest.mark.parametrize(("size", "count"), [(2, 1), (9, 8), (30, 4), (41, 20)])
def test_merges_follow_wards_rule(size, count):
    rng = np.random.default_rng(size)
    centres, weights = rng.normal(size=(size, 3)), rng.exponential(size=size)
    found = merged(descend(Dataset.single(centres, weights), centres, 0, 0), count)[0]
    np.testing.assert_allclose(sorted(found.tolist()), sorted(naive.ward(centres, weights, count).tolist()))


@pytest.mark.parametrize(("rows", "columns", "k"), [(60, 3, 4), (200, 30, 11), (600, 5, 50)])
def test_no_single_move_pays_in_a_small_table(rows, columns, k):
    rng = np.random.default_rng(k)
    X, weight = rng.normal(size=(rows, columns)), rng.uniform(0.2, 3, rows)
    model = cw.KMeans(k).fit(X, sample_weight=weight)
    own, totals = np.eye(k, dtype=bool)[model.labels_], np.bincount(model.labels_, weight)
    squares, left = cdist(X, model.cluster_centers_, "sqeuclidean"), totals[model.labels_] - weight
    savings = squares[own] * (left + weight) / np.maximum(left, 1e-9)
    costs = np.where(own, np.inf, squares * totals / (totals + weight[:, None])).min(axis=1)
    assert (weight * (savings - costs)).max() < 1e-4 * model.inertia_


@pytest.mark.parametrize(("rows", "k"), [(40, 12), (400, 36)])
def test_breathing_mends_a_random_start(rows, k):
    truth = np.repeat(np.arange(k), rows)
    X = 12.0 * np.c_[truth % 6, truth // 6] + np.random.default_rng(0).normal(size=(len(truth), 2))
    best = cw.KMeans(k, init=X[::rows]).fit(X).inertia_
    assert cw.KMeans(k, init="random", refine=False).fit(X).inertia_ > 1.2 * best
    assert cw.KMeans(k, init="random").fit(X).inertia_ == pytest.approx(best)
