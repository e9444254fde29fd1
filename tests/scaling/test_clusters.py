import json

import dask.array as da
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import cartwheel as cw
from cartwheel.errors import CartwheelError
from tests.scaling.tables import awkward_frame, cut, evenly, losing_a_worker


def blobs(count, seed=0):
    random = np.random.default_rng(seed)
    return np.array([[0, 0], [10, 0], [0, 10.0]])[np.sort(random.integers(3, size=count))] + random.normal(
        size=(count, 2)
    )


@pytest.mark.parametrize("places", [(), (0, 700, 700, 701, 2_960)], ids=["whole", "uneven"])
def test_the_same_starting_centres_give_the_local_clusters(client, places):
    X, _, weight = awkward_frame(3_000)
    start = np.random.default_rng(0).random((4, len(cw.KMeans(1).fit(X, sample_weight=weight).center_names_)))
    on_dask, local = (
        cw.KMeans(4, init=start, scale=True, max_iter=8).fit(table, sample_weight=weights)
        for table, weights in ((cut(X, *places), evenly(weight, 2)), (X, weight))
    )
    assert on_dask.n_iter_ == local.n_iter_ > 2
    np.testing.assert_allclose(on_dask.cluster_centers_, local.cluster_centers_, atol=1e-10)
    np.testing.assert_allclose(on_dask.inertia_history_, local.inertia_history_)
    np.testing.assert_array_equal(on_dask.labels_.compute(), local.labels_)
    assert str(on_dask) == str(local)


def test_a_killed_worker_changes_nothing(client):
    X, clusters = evenly(np.random.default_rng(0).random((4_000, 2)), 4), cw.KMeans(5, refine=False, max_iter=6, tol=0)
    undisturbed = clusters.fit(X).to_dict()
    with losing_a_worker(client, "Settling the centres", at_report=4):
        assert clusters.fit(X).to_dict() == undisturbed


@pytest.mark.parametrize("name", ["a3", "s4", "d31", "unbalance"])
def test_parallel_seeding_reaches_the_best_known_inertia(shared, name):
    best = json.loads((shared / "reference" / "best_inertia.json").read_text())[name]
    X = cw.read_table(shared / "clusters" / f"{name}.csv").drop("label").to_numpy()
    assert cw.KMeans(best["k"]).fit(evenly(X, 3)).inertia_ < 1.002 * best["inertia"]


@pytest.mark.parametrize("shift", [0, 1.7e9])
def test_a_tiny_far_cluster_is_found_and_described(shift):
    X = np.concatenate([blobs(60_000), [[900, 900]] * 3]) + shift
    clusters = cw.KMeans(4).fit(evenly(X, 3))
    assert clusters.inertia_ == pytest.approx(cw.KMeans(4).fit(X).inertia_, rel=1e-6)
    assert clusters.model_.sizes[-1] == 3
    assert min(rule.recall for rule in clusters.model_.profiles.rules) > 0.99


def test_too_few_distinct_rows_are_told():
    X = evenly(np.repeat([[0.1, 0.7], [0.3, 0.3], [5.7, 0.1]], 40, axis=0), 4)
    with pytest.warns(ConvergenceWarning, match="Only 3 distinct rows"):
        assert cw.KMeans(5).fit(X).inertia_ == pytest.approx(0, abs=1e-20)
    with pytest.raises(CartwheelError, match=r"n_samples=2, .* weight zero"):
        cw.KMeans(3).fit(X, sample_weight=np.arange(120) < 2)


def test_labels_and_distances_are_lazy_and_the_score_is_summed():
    X, weight = blobs(300), np.arange(300.0)
    clusters, lazy = cw.KMeans(3), cut(X, 100, 100)
    labels, distances = clusters.fit_predict(lazy), clusters.transform(lazy)
    assert isinstance(labels, da.Array) and labels.chunks[0] == distances.chunks[0] == (100, 0, 200)
    np.testing.assert_array_equal(labels.compute(), clusters.predict(X))
    np.testing.assert_array_equal(distances.compute(), clusters.transform(X))
    assert clusters.score(lazy, sample_weight=weight) == pytest.approx(clusters.score(X, sample_weight=weight))


def test_k_is_chosen_on_the_sample_that_a_local_table_gives(monkeypatch):
    monkeypatch.setattr("cartwheel.cluster.choosing.choice.ChoiceParams.sample_size", lambda *_: 400)
    X = blobs(5_000)
    on_dask, local = (cw.choose_k(table, k_max=5) for table in (evenly(X, 5), X))
    assert on_dask.to_dict() == local.to_dict()
    assert "sample of 400 of the 5,000 rows" in on_dask.notes[0]
    assert cw.KMeans("auto", k_max=5).fit(evenly(X, 5)).n_clusters_ == 3


def test_kernel_k_means_states_its_sample(monkeypatch):
    monkeypatch.setattr("cartwheel.cluster.kernel.fitting.EXACT_ROWS", 1_000)
    random, ring = np.random.default_rng(0), np.repeat([0, 1], 2_000)
    angles, radii = random.uniform(0, 2 * np.pi, 4_000), 1 + 2 * ring + random.normal(0, 0.1, 4_000)
    clusters = cw.KernelKMeans(2).fit(evenly(np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None], 4))
    assert adjusted_rand_score(ring, clusters.labels_.compute()) == 1
    assert "sample of 1,000 of the 4,000 rows" in clusters.notes_[0]
    with pytest.raises(CartwheelError, match="precomputed kernel must be a matrix in memory"):
        cw.KernelKMeans(2, kernel="precomputed").fit(da.eye(6))
