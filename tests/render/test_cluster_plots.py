import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

import cartwheel as cw
from cartwheel.render import plots
from tests.render.pictures import assert_legible, dots_in, words_in
from tests.render.tables import TEXT, classes_of

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:Glyph")
TRUTH = np.repeat([0, 1, 2], 40)


def blobs(width):
    rng = np.random.default_rng(0)
    return rng.normal(size=(120, width)) + 12 * np.eye(3, width)[TRUTH]


def test_two_columns_are_drawn_in_their_own_units_with_the_centres():
    X = blobs(2) * [1, 1000]
    fitted = cw.KMeans(3, scale=True).fit(X)
    ax = plots.plot_clusters(fitted.model_, X)
    assert dots_in(ax) == sorted(X.tolist())
    np.testing.assert_allclose(ax.collections[1].get_offsets(), fitted.cluster_centers_)


@pytest.mark.parametrize("width", [5, 200])
def test_more_columns_are_drawn_on_principal_components(width):
    X = blobs(width)
    ax, oracle = plots.plot_clusters(cw.KMeans(3).fit(X).model_, X), PCA(2, svd_solver="full").fit(X)
    np.testing.assert_allclose(np.sort(np.abs(dots_in(ax)), axis=0), np.sort(np.abs(oracle.transform(X)), axis=0))
    assert f"({oracle.explained_variance_ratio_[0]:.0%} of variance)" in ax.get_xlabel()


def test_true_labels_take_the_colours_of_their_clusters():
    X = blobs(3)
    figure = plots.plot_clusters(cw.KMeans(3).fit(X).model_, X, np.array(["c", "a", "b"])[TRUTH])
    np.testing.assert_array_equal(*(ax.collections[0].get_facecolors() for ax in figure.axes))
    assert "Agreement with the clusters: 1.00" in words_in(figure)


def test_without_rows_it_draws_its_sample_or_once_saved_its_centres(tmp_path):
    fitted = cw.KMeans(3).fit(blobs(3))
    assert len(dots_in(plots.plot_clusters(fitted.model_))) == 120
    fitted.save(tmp_path / "model.json")
    ax = plots.plot_clusters(cw.load(tmp_path / "model.json").model_)
    assert (len(dots_in(ax)), len(dots_in(ax, 1))) == (0, 3)


def test_a_rings_number_is_on_the_ring():
    angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    X = np.vstack([radius * np.column_stack([np.cos(angles), np.sin(angles)]) for radius in (1, 5)])
    ax = plots.plot_clusters(cw.KernelKMeans(2).fit(X).model_, X)
    np.testing.assert_allclose(sorted(np.linalg.norm(dots_in(ax, 1), axis=1)), [1, 5])


def test_a_centre_lies_farther_out_on_the_radar_the_higher_it_is():
    fitted = cw.KMeans(3).fit(blobs(4))
    outlines = [line.get_xydata()[:-1] for line in plots.plot_centers(fitted.model_).lines[-3:]]
    radii = np.linalg.norm(outlines, axis=2)
    assert np.corrcoef(radii.ravel(), fitted.model_.contrasts.ravel())[0, 1] == pytest.approx(1)


def test_the_silhouette_plot_marks_the_mean():
    fitted = cw.KMeans(3).fit(X := blobs(3))
    ax = plots.plot_silhouette(fitted.model_, X)
    assert ax.lines[0].get_xdata()[0] == pytest.approx(cw.silhouette_score(X, fitted.labels_))
    assert len(ax.collections) == 3


@pytest.mark.parametrize(("X", "k_max"), [(blobs(3), 8), (blobs(3)[:40], 1), (np.eye(3)[TRUTH], None)])
def test_each_pick_is_marked_on_its_curve(X, k_max):
    choice = cw.choose_k(X, k_max)
    figure = choice.plot()
    assert figure is pyplot.gcf()
    assert_legible(figure)
    for ax, pick in zip(figure.axes, (choice.elbow, choice.silhouette, choice.gap), strict=True):
        assert k_max == 1 or ax.lines[1].get_xdata()[0] == pick
    pyplot.close("all")


def test_plots_of_awkward_columns_are_legible(clusters, training):
    X, y = training
    labels = classes_of(y).scatter([0], None)
    for drawn in (
        clusters.plot(X, labels),
        clusters.plot(X, columns=[TEXT, "day"]),
        clusters.plot_centers(),
        clusters.plot_centers(columns=["day", "true"], clusters=[1, 3]),
        clusters.plot_silhouette(X),
        cw.KMeans(1).fit(np.ones((3, 3))).plot(),
        cw.KMeans(1).fit(np.ones((3, 3))).plot_centers(),
        cw.KMeans(2).fit(X.select("day")).plot(),
    ):
        assert_legible(drawn)
    pyplot.close("all")


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda fitted, X: fitted.plot(X, [1, 2]), "one value for each of the 1,500 rows"),
        (lambda fitted, X: fitted.plot(labels=X["true"]), "Give X too"),
        (lambda fitted, X: fitted.plot(X, X["true"], ax=Figure().add_subplot()), "list of 2 axes"),
        (lambda fitted, X: fitted.plot_centers(clusters=[9]), "from 0 to 3"),
        (lambda fitted, X: fitted.plot_silhouette(X[:1]), "at least 2 clusters"),
    ],
)
def test_a_mistake_names_its_cause(draw, cause, clusters, training):
    with pytest.raises(cw.CartwheelError, match=cause):
        draw(clusters, training[0])
