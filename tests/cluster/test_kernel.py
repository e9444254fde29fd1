import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import cartwheel as cw
from tests.cluster import naive

B = naive.blobs()
CLOUD = np.random.default_rng(0).normal(size=(400, 3))


def gram(kernel, X, Y):
    return np.exp(-0.7 * cdist(X, Y, "sqeuclidean")) if kernel == "rbf" else (0.7 * X @ Y.T + 1) ** 3


@pytest.mark.parametrize("name", ["atom", "chainlink", "ring", "jain", "spiral"])
@pytest.mark.parametrize("scale", [False, True])
def test_the_default_separates_shapes_that_are_not_convex(shared, name, scale):
    X, truth = naive.labelled(shared, name)
    for k in (len(set(truth)), "auto"):
        model = cw.KernelKMeans(k, scale=scale).fit(X)
        assert adjusted_rand_score(truth, model.labels_) >= 0.95
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(("rows", "noise"), [(200, 0.05), (2000, 0.1)])
def test_moons_and_new_rows_of_them(rows, noise):
    (X, truth), (new, new_truth) = naive.moons(rows, noise), naive.moons(500, noise, seed=1)
    model = cw.KernelKMeans(2).fit(X)
    assert adjusted_rand_score(np.r_[truth, new_truth], np.r_[model.labels_, model.predict(new)]) >= 0.95


def test_stray_rows_copies_and_many_columns_do_not_mislead_the_graph():
    X, truth = naive.moons(600, 0.05)
    X = np.vstack([X, X[:300], [[9, 9], [9, 9.1], [-50, 3]]]) @ np.linalg.qr(CLOUD[:12, :2])[0].T + 1.7e9
    assert adjusted_rand_score(truth, cw.KernelKMeans(2).fit(X).labels_[:600]) == 1


def test_a_graph_too_tangled_to_factorise():
    truth = np.arange(4000) % 3
    X = np.random.default_rng(0).normal(size=(4000, 20)) + 9 * np.eye(20)[truth]
    assert adjusted_rand_score(truth, cw.KernelKMeans(3).fit(X).labels_) == 1


def test_the_graph_finds_no_clusters_in_a_square():
    assert cw.KernelKMeans("auto").fit(np.random.default_rng(0).random((500, 2))).n_clusters_ == 1


def test_a_linear_kernel_is_k_means():
    inertia = cw.KMeans(3).fit(B).inertia_
    assert cw.KernelKMeans(3, kernel="linear").fit(B).inertia_ == pytest.approx(inertia)
    assert cw.KernelKMeans(3, kernel="precomputed").fit(B @ B.T).inertia_ == pytest.approx(inertia)


@pytest.mark.parametrize("parameters", [{}, {"gamma": 1e-4}, {"gamma": 1.0}, {"gamma": 1e6}])
def test_rbf_leaves_no_cluster_empty(parameters):
    model = cw.KernelKMeans(8, kernel="rbf", **parameters).fit(B)
    assert len(set(model.labels_)) == 8
    np.testing.assert_array_equal(model.predict(B), model.labels_)


def test_a_kernel_too_narrow_for_means_of_rows_still_predicts_and_saves(tmp_path):
    model = cw.KernelKMeans(3, kernel="rbf", gamma=1e4, init=B[[0, 50, 100]]).fit(B)
    model.save(tmp_path / "model.json")
    assert cw.load(tmp_path / "model.json").predict(B).tolist() == model.labels_.tolist() == [*np.arange(150) // 50]


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_the_inertia_is_that_of_the_labels_where_the_kept_means_move_some_rows(kernel):
    X = np.random.default_rng(0).normal(size=(500, 8))
    model = cw.KernelKMeans(6, kernel=kernel, gamma=0.7).fit(X)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.inertia_ == pytest.approx(naive.kernel_objective(gram(kernel, X, X), model.labels_), rel=1e-10)
    assert (np.diff(model.inertia_history_) <= 1e-10).all()


@pytest.mark.parametrize("rows", [300, 12_000])
@pytest.mark.parametrize(("start", "step", "degree"), [(1.7e9, 1, 3), (1.7e12, 1, 2), (-1.7e9, 1e-3, 5)])
def test_a_polynomial_kernel_keeps_the_digits_of_timestamps(rows, start, step, degree):
    truth = np.arange(rows) % 3
    X = start + step * (30 * truth[:, None] + np.random.default_rng(0).normal(size=(rows, 2)))
    model = cw.KernelKMeans(3, kernel="poly", degree=degree).fit(X)
    assert adjusted_rand_score(truth, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.score(X) == pytest.approx(-model.inertia_, rel=1e-3, abs=0)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_long_table_of_few_distinct_rows(kernel):
    X = np.tile([[-1.0, -1], [-1, 1], [1, -1], [1, 1]], (3_000, 1))
    model = cw.KernelKMeans(4, kernel=kernel).fit(X)
    assert np.bincount(model.labels_).tolist() == [3_000] * 4
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("precomputed", [False, True])
def test_minimises_the_true_objective(kernel, precomputed):
    rng = np.random.default_rng(1)
    K, weight, new = gram(kernel, CLOUD, CLOUD), rng.integers(4, size=400) * 1.0, rng.normal(size=(50, 3))
    model = cw.KernelKMeans(5, kernel="precomputed" if precomputed else kernel, gamma=0.7)
    labels = model.fit(K if precomputed else CLOUD, sample_weight=weight).labels_
    assert model.inertia_ == pytest.approx(naive.kernel_objective(K, labels, weight), rel=1e-10)
    assert (np.diff(model.inertia_history_) <= 1e-10).all()
    for row in range(0, 400, 9):
        moved = np.where(np.arange(400) == row, (labels + 1) % 5, labels)
        assert naive.kernel_objective(K, moved, weight) >= model.inertia_ * (1 - 1e-10)

    shares = np.eye(5)[labels] * weight[:, None] / np.bincount(labels, weight)
    across = gram(kernel, new, CLOUD)
    squares = gram(kernel, new, new).diagonal()[:, None] - 2 * across @ shares + (shares.T @ K @ shares).diagonal()
    np.testing.assert_array_equal(model.predict(across if precomputed else new), squares.argmin(axis=1))
    np.testing.assert_array_equal(model.predict(K if precomputed else CLOUD), labels)
    if not precomputed:
        # Means of rows span all of a polynomial's feature space, and most of the RBF's.
        np.testing.assert_allclose(model.transform(new) ** 2, squares, rtol=1e-8 if kernel == "poly" else 0.06)


def test_a_precomputed_model_saves_and_chooses_k(tmp_path):
    K = np.exp(-0.05 * cdist(B, B, "sqeuclidean"))
    model = cw.KernelKMeans("auto", kernel="precomputed").fit(K)
    model.save(tmp_path / "model.json")
    assert adjusted_rand_score(np.arange(150) // 50, cw.load(tmp_path / "model.json").predict(K)) == 1


def test_a_kernel_that_is_not_positive_still_settles():
    K = np.tanh(3 * CLOUD[:80] @ CLOUD[:80].T) + np.sin(9 * cdist(CLOUD[:80], CLOUD[:80]))
    model = cw.KernelKMeans(3, kernel="precomputed").fit(K)
    assert np.linalg.eigvalsh(K)[0] < -5
    assert (model.n_clusters_, model.n_iter_ < 300) == (3, True)
    assert model.inertia_ == pytest.approx(naive.kernel_objective(K, model.labels_))


@pytest.mark.parametrize(
    ("matrix", "cause"), [(CLOUD, "square"), (CLOUD[:3], "symmetric"), (cdist(B, B), "as with distances")]
)
def test_a_matrix_that_is_no_kernel_is_refused(matrix, cause):
    with pytest.raises(cw.CartwheelError, match=cause):
        cw.KernelKMeans(2, kernel="precomputed").fit(matrix)


@pytest.mark.parametrize("kernel", ["neighbors", "rbf", "poly"])
@pytest.mark.parametrize("distinct", [1, 3])
def test_says_when_too_few_distinct_rows_exist(kernel, distinct):
    X = np.tile(CLOUD[:distinct], (10, 1))
    with pytest.warns(ConvergenceWarning, match=f"Only {distinct} distinct"):
        model = cw.KernelKMeans(5, kernel=kernel).fit(X)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(("kernel", "route"), [("neighbors", "graph links a random"), ("rbf", "Nyström")])
def test_large_tables_need_no_square_matrix(kernel, route):
    X, truth = naive.moons(40_000, 0.05)
    X[:, 1] -= 3 * truth * (kernel == "rbf")
    cw.KernelKMeans(2, kernel=kernel).fit(X[:300])  # compiles
    tracemalloc.start()
    model = cw.KernelKMeans(2, kernel=kernel, gamma=0.7).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6
    assert route in model.notes_[0]
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    if kernel == "rbf":
        some = naive.kernel_objective(gram("rbf", X[:2000], X[:2000]), truth[:2000])
        assert model.inertia_ == pytest.approx(20 * some, rel=0.03)
        assert model.score(X) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("kernel", ["neighbors", "rbf"])
def test_the_same_for_any_number_of_threads(kernel):
    X = naive.moons(3000, 0.2)[0]
    one, two = (cw.KernelKMeans(4, kernel=kernel, n_jobs=jobs).fit(X) for jobs in (1, 3))
    assert (one.inertia_, one.labels_.tolist()) == (two.inertia_, two.labels_.tolist())
