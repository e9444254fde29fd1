"""Pictures of models with very many levels, classes, steps or clusters."""

import numpy as np
import polars as pl

import cartwheel as cw
from cartwheel.render import plots
from tests.render.pictures import assert_legible, words_in


def test_regions_where_no_row_has_common_levels_of_both_columns():
    common, rare = np.arange(80) % 20, 100 + np.arange(80)
    X = pl.DataFrame({"a": np.append(common, rare).astype(str), "b": np.append(rare, common).astype(str)})
    tree = cw.RegressionTree(pruning=None).fit(X, y := np.arange(160) % 7)
    assert "Dots: 0 of 160 rows" in words_in(plots.plot_partition(tree.model_, tree.model_.rows_of(X, y)))


def test_of_fifty_classes_those_in_the_picture_are_coloured():
    X = np.random.default_rng(0).random((3000, 3))
    y = np.where(abs(X[:, 2] - 0.5) < 0.01, 48 + (X[:, 0] > 0.5), np.arange(3000) % 48)  # the last two are the rarest
    tree = cw.ClassificationTree(pruning=None).fit(X, y)
    key = plots.plot_partition(tree.model_, tree.model_.rows_of(X, y), [0, 1]).get_legend().get_texts()
    assert {"48", "49"} <= {text.get_text() for text in key}


def test_low_probabilities_fill_the_picture():
    X = np.random.default_rng(0).random((2000, 2))
    tree = cw.ClassificationTree(pruning=None, max_depth=1, min_samples_leaf=500).fit(X, y := np.arange(2000) % 50)
    assert_legible(ax := plots.plot_fit(tree.model_, tree.model_.rows_of(X, y)))
    assert ax.get_ylim()[1] < 0.11


def test_more_steps_than_pixels_are_drawn_at_heights_that_the_tree_predicts():
    x = np.arange(2400.0)[:, None]
    tree = cw.RegressionTree(pruning=None, min_samples_leaf=1).fit(x, y := x[:, 0] // 4 % 2)
    [line] = plots.plot_fit(tree.model_, tree.model_.rows_of(x, y)).lines
    rises = np.diff(line.get_ydata())
    assert set(rises[~np.isnan(rises)]) == {0} and np.nanmax(line.get_ydata()) == 1


def test_the_silhouettes_of_many_clusters_are_those_of_the_largest():
    X = np.random.default_rng(0).random((600, 2))
    assert_legible(ax := plots.plot_silhouette(cw.KMeans(80, refine=False).fit(X).model_, X))
    assert len(ax.collections) == 30 and "30 largest of 80" in words_in(ax)


def test_the_radar_does_not_wait_for_the_clusters_rules():
    model = cw.KMeans(3).fit(np.random.default_rng(0).random((60, 3))).model_
    plots.plot_centers(model)
    assert "profiles" not in vars(model)
