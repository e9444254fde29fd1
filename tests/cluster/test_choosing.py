import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import cartwheel as cw
from cartwheel.cluster.choosing.evidence import adjusted_rand
from cartwheel.cluster.distances import mean_silhouettes
from cartwheel.data.threads import Threads
from tests.cluster import naive
from tests.cluster.test_kmeans import SETS

B = naive.blobs()


@pytest.mark.parametrize("name", SETS)
def test_finds_the_true_k(shared, name):
    k = json.loads((shared / "reference/best_inertia.json").read_text())[name]["k"]
    # Few references keep this quick. The benchmark runs the default number.
    assert cw.choose_k(naive.labelled(shared, name)[0], k_max=k + 8, n_references=3).k == k


def test_the_default_range_widens_to_a_far_elbow(shared):
    choice = cw.choose_k(naive.labelled(shared, "r15")[0])
    assert (choice.k, choice.k_max) == (15, 20)


def test_all_three_methods_see_plain_clusters():
    choice = cw.choose_k(B, k_max=8)
    assert (choice.k, choice.elbow, choice.silhouette, choice.gap, choice.notes) == (3, 3, 3, 3, ())
    assert choice.stability == 1
    row = choice.table.row(2, named=True)
    model = cw.KMeans("auto").fit(B)
    assert (row["k"], model.n_clusters_, model.choice_.k) == (3, 3, 3)
    assert (row["inertia"], row["silhouette"]) == pytest.approx((model.inertia_, cw.silhouette_score(B, model.labels_)))
    assert "<- elbow, silhouette, gap" in str(choice)


@pytest.mark.parametrize("draw", ["random", "standard_normal"])
@pytest.mark.parametrize("shape", [(40, 1), (200, 2), (1000, 3), (400, 8), (100, 50)])
@pytest.mark.parametrize("form", ["round", "long", "turned"])
def test_no_clusters_in_one_mass(draw, shape, form):
    rng = np.random.default_rng(shape)
    X = getattr(rng, draw)(shape)
    X[:, 0] *= 1 if form == "round" else 4
    choice = cw.choose_k(X @ rng.normal(size=(shape[1], shape[1])) if form == "turned" else X, k_max=6)
    assert choice.k == 1
    assert "no clusters found" in str(choice).lower()


def test_levels_that_go_with_nothing_are_not_clusters():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.normal(size=400), "a": rng.choice(["p", "q"], 400), "b": rng.random(400) < 0.5})
    assert cw.choose_k(table, scale=True).k == 1


@pytest.mark.parametrize(("values", "columns"), [(5, 2), (2, 6)])
def test_whole_numbers_are_not_clusters_by_being_whole(values, columns):
    assert cw.choose_k(np.random.default_rng(0).integers(values, size=(500, columns)), scale=True).k == 1


@pytest.mark.parametrize("reference", ["pca", "uniform"])
def test_the_gap_follows_its_definition(reference):
    X = B[:100] @ np.array([[1.0, 1], [-1, 1]])
    choice, rng = cw.choose_k(X, k_max=3, n_references=60, reference=reference), np.random.default_rng(1)
    axes = np.linalg.svd(X - X.mean(axis=0))[2] if reference == "pca" else np.eye(2)
    low, high = (X @ axes.T).min(axis=0), (X @ axes.T).max(axis=0)

    def log_w(rows):
        """The log of the sum over clusters of their pairwise squared distances, over twice their size."""
        labellings = (cw.KMeans(k, refine=False).fit(rows).labels_ for k in (1, 2))
        parts = [[rows[labels == label] for label in set(labels)] for labels in labellings]
        return np.log([sum(((p[:, None] - p) ** 2).sum() / (2 * len(p)) for p in part) for part in parts])

    logs = np.array([log_w(rng.uniform(low, high, X.shape) @ axes) for _ in range(60)])
    np.testing.assert_allclose(choice.gaps[:2], logs.mean(axis=0) - log_w(X), atol=0.05)
    np.testing.assert_allclose(choice.gap_errors[:2], logs.std(axis=0) * (1 + 1 / 60) ** 0.5, rtol=0.35)
    gaps, errors = choice.gaps, choice.gap_errors
    assert choice.gap == next(k for k in (1, 2) if gaps[k - 1] >= gaps[k] - errors[k])


@pytest.mark.parametrize("distinct", [1, 2, 3])
def test_repeated_points_give_their_number_and_finite_gaps(distinct):
    choice = cw.choose_k(np.tile([[0.1, 0.7], [1.3, 0.2], [5.0, 5.1]][:distinct], (20, 1)), k_max=5)
    assert choice.k == distinct
    assert f"only {distinct} distinct" in choice.reason
    assert np.isfinite(choice.gaps).all()


@pytest.mark.parametrize("rows", [1, 2, 3, 5])
def test_tables_of_a_few_rows(rows):
    assert cw.choose_k(B[:rows]).k == 1


def test_says_when_it_is_unsure(shared):
    assert any("edge of the range" in note for note in cw.choose_k(B, k_max=3).notes)
    iris = cw.choose_k(cw.read_table(shared / "classification/iris.csv")[:, :4])
    assert iris.k in (2, 3)
    assert any("disagree" in note for note in iris.notes)


def test_large_tables_are_sampled_alike_for_any_threads():
    X = np.tile(B, (100, 1)) + np.random.default_rng(0).normal(0, 0.3, (15_000, 2))
    one, two = (cw.choose_k(X, k_max=4, n_references=2, n_jobs=jobs) for jobs in (1, 2))
    assert one.to_dict() == two.to_dict()
    assert one.k == 3
    assert "sample of 10,000 of the 15,000 rows" in one.notes[0]


def test_weights_of_zero_hide_a_cluster():
    assert cw.choose_k(B, sample_weight=np.arange(150) < 100).k == 2


@given(st.integers(0, 1000), st.sampled_from([(3, 1, 2), (40, 2, 25), (700, 3, 2), (300, 70, 5)]))
def test_silhouettes_are_exact(seed, shape):
    rows, columns, k = shape
    rng = np.random.default_rng(seed)
    X, labels = (
        rng.normal(size=(rows, columns)).round(seed % 3),
        rng.permutation(np.r_[0, 1, rng.integers(k, size=rows - 2)]),
    )
    np.testing.assert_allclose(cw.silhouette_samples(X, labels), naive.silhouettes(X, labels), atol=1e-12)
    assert adjusted_rand(labels, other := rng.integers(3, size=rows)) == pytest.approx(
        adjusted_rand_score(labels, other)
    )


def test_labellings_that_share_their_distances_get_their_own_silhouettes():
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(301, 3)), rng.exponential(size=301)
    labellings = [rng.permutation(301) % k for k in (2, 7, 200)]
    expected = [np.average(naive.silhouettes(X, labels), weights=weight) for labels in labellings]
    np.testing.assert_allclose(mean_silhouettes(X, weight, labellings, Threads(2)), expected, atol=1e-12)


def test_silhouettes_take_any_labels_and_name_bad_ones():
    labels = np.repeat([5, -1, 70_000], 50)
    assert cw.silhouette_score(B, labels) == pytest.approx(cw.silhouette_score(B, labels.astype(str).tolist()))
    for bad, cause in (np.zeros(150), "at least 2"), (np.arange(150), "fewer clusters"), (labels[1:], "149 values"):
        with pytest.raises(cw.CartwheelError, match=cause):
            cw.silhouette_score(B, bad)
