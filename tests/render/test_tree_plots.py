import io
import re
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import cartwheel as cw
from cartwheel.data.blocks import Rows
from cartwheel.render import plots
from cartwheel.render.plots.lettering import as_text
from cartwheel.render.plots.scatter import MOST_DOTS
from tests.render.pictures import assert_legible, dots_in, lettering, words_in
from tests.render.tables import CHINESE, NUMBER, TEXT, classes_of

# A missing glyph and a layout that fails are both warnings.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True, scope="module")
def chinese_font():
    if len(as_text(CHINESE)["fontfamily"]) < 2:
        pytest.skip("needs a font with Chinese characters, such as Debian's fonts-noto-cjk")


def test_a_large_tree_is_cut_says_so_and_stays_legible(trees):
    for tree in trees.values():
        ax = plots.plot_tree(tree.model_, max_leaves=4 if isinstance(tree, cw.ModelTree) else None)
        assert_legible(ax)
        assert "Cut to its top" in words_in(ax)


def test_a_tree_shows_conditions_gaps_values_and_sizes():
    X = pl.DataFrame({"age": [1.0, 2.0, None, 9.0] * 20, "town": ["$a$", "b", "c", "d"] * 20})
    words = words_in(plots.plot_tree(cw.RegressionTree().fit(X.select("age"), [5, 5, 5, 1200] * 20).model_))
    assert "age ≤ 5.5 or missing 5 60 rows · 75% age > 5.5 1,200 20 rows · 25%" in words
    assert "Cut" not in words
    words = words_in(plots.plot_tree(cw.ClassificationTree().fit(X.select("town"), ["y", "n"] * 40).model_))
    assert re.search(r"town not in \{(\$a\$, c|b, d)\} [yn] \(100%\) 40 rows", words)


def test_text_shrinks_with_the_callers_axes_and_fewer_leaves_are_shown(trees):
    ax = Figure((7, 5)).add_subplot()
    assert plots.plot_tree(trees["regression"].model_, ax=ax) is ax
    assert_legible(ax)
    assert min(text.get_fontsize() for text, _ in lettering(ax)) > 5
    ax.figure.set_size_inches(4, 3)
    assert_legible(ax)


def test_long_names_and_many_classes_stay_legible():
    X = pl.DataFrame({"a long question " * 30: np.arange(300), "W" * 300: ["W" * 200, "长" * 200] * 150})
    y = pl.Series("a long answer " * 30, [f"{'class ' * 20}{row // 20}{row % 2}" for row in range(300)])
    model = cw.ClassificationTree(pruning=None).fit(X, y).model_
    for drawn in (
        plots.plot_tree(model),
        plots.plot_importances(model),
        plots.plot_predictions(model, model.rows_of(X, y)),
    ):
        assert_legible(drawn)


@pytest.mark.parametrize("kind", ["regression", "classification"])
def test_every_plot_of_awkward_columns_is_legible(kind, trees, training):
    (X, y), model = training, trees[kind].model_
    y = classes_of(y) if kind == "classification" else y
    for drawn in (
        plots.plot_fit(model, model.rows_of(X, y), "prediction"),
        plots.plot_fit(model, model.rows_of(X, y), TEXT),
        plots.plot_partition(model, model.rows_of(X, y), ["day", TEXT]),
        plots.plot_partition(model, model.rows_of(X, y)._replace(target=None), [CHINESE, "true"]),
        plots.plot_predictions(model, model.rows_of(X, y)),
        plots.plot_pruning(model),
        plots.plot_importances(model),
    ):
        assert_legible(drawn)


def test_a_single_leaf_on_constant_columns_draws():
    X, y = np.ones((5, 2)), np.full(5, 19.99)
    model = cw.RegressionTree().fit(X, y).model_
    for plot in (plots.plot_tree, plots.plot_pruning, plots.plot_importances):
        assert_legible(plot(model))
    for plot in (plots.plot_fit, plots.plot_partition, plots.plot_predictions):
        assert_legible(plot(model, model.rows_of(X, y)))


def test_the_steps_are_the_predictions_and_jump_at_the_thresholds():
    x = np.arange(60.0)[:, None]
    y = np.repeat([1.0, 5.0, 2.0], 20)
    ax = plots.plot_fit(model := cw.RegressionTree().fit(x, y).model_, model.rows_of(x, y))
    pieces = np.split(points := ax.lines[0].get_xydata(), np.flatnonzero(np.isnan(points[:, 0])))
    ends = [[np.nanmin(piece, axis=0).tolist(), np.nanmax(piece, axis=0).tolist()] for piece in pieces]
    assert ends == [[[0, 1], [19.5, 1]], [[19.5, 5], [39.5, 5]], [[39.5, 2], [59, 2]]]
    assert dots_in(ax) == np.column_stack([x, y]).tolist()


def test_a_model_tree_shows_its_equations_and_line_pieces():
    X = pl.DataFrame({"x": np.linspace(-1, 1, 101)})
    y = 3 + (X["x"] * 2).abs() + 5 * (X["x"] > 0.01).cast(float)
    tree = cw.ModelTree.textbook(0.01, 10).fit(X, y)
    assert re.search(r"= 3 − 2 × x mean .*= 8 \+ 2 × x mean", words_in(plots.plot_tree(tree.model_)))
    places, values = plots.plot_fit(tree.model_, tree.model_.rows_of(X, y)).lines[1].get_data()
    smooth = np.abs(places) > 0.03
    np.testing.assert_allclose(values[smooth], tree.predict(pl.DataFrame({"x": places[smooth]})))


@pytest.mark.parametrize("columns", [[NUMBER], [NUMBER, TEXT]])
def test_the_comparison_shows_each_model_with_its_score(columns, training):
    X, y = training[0].select(columns), training[1]
    table = cw.compare(X[:300], y[:300], X[300:400], y[300:400])
    figure = table.plot()
    assert_legible(figure)
    for ax, (name, r2) in zip(figure.axes, table.select("model", "r2").rows(), strict=True):
        assert ax.get_title("left").lower() == name
        assert f"R² {r2:.4f}" in ax.texts[0].get_text()
        assert ax.get_ylim() == figure.axes[0].get_ylim()
    pyplot.close(figure)


def test_the_partition_has_a_border_for_each_split():
    X = np.indices((10, 10)).reshape(2, -1).T
    ax = plots.plot_partition(
        cw.RegressionTree().fit(X, (X[:, 0] > 3) * (9 + (X[:, 1] > 6))).model_, Rows(X, None, None)
    )
    (bottom, top), right = ax.get_ylim(), ax.get_xlim()[1]
    np.testing.assert_allclose(
        ax.collections[1].get_segments(), [[[3.5, bottom], [3.5, top]], [[3.5, 6.5], [right, 6.5]]]
    )


def test_the_confusion_matrix_counts_rows_and_unknown_classes():
    x = np.arange(40)[:, None]
    model = cw.ClassificationTree().fit(x, ["a"] * 20 + ["b"] * 20).model_
    ax = plots.plot_predictions(model, model.rows_of(x, ["a"] * 23 + ["b"] * 15 + ["c"] * 2))
    assert [int(text.get_text()) for text in ax.texts[:9]] == [20, 3, 0, 0, 15, 0, 0, 2, 0]


def test_pruning_marks_the_size_and_importances_are_the_models(training):
    tree = cw.RegressionTree().fit(*training)
    ax = plots.plot_pruning(tree.model_)
    assert ax.lines[-1].get_xdata()[0] == tree.get_n_leaves()
    held_out = tree.pruning_path_["cv_error"]
    np.testing.assert_allclose(ax.lines[1].get_ydata(), held_out / held_out[0])
    bars = plots.plot_importances(tree.model_, max_columns=3).patches
    assert [bar.get_width() for bar in bars] == sorted(tree.feature_importances_, reverse=True)[:3]


def test_many_rows_become_an_image_that_keeps_a_lone_outlier():
    x = np.random.default_rng(0).random((5 * MOST_DOTS, 1))
    y = np.append(1000, x[1:, 0])
    ax = plots.plot_fit(cw.RegressionTree(max_depth=1).fit(x[:100], x[:100, 0]).model_, Rows(x, y, None))
    opacity = ax.images[0].get_array()[..., 3]
    assert not ax.collections
    assert np.count_nonzero(opacity[len(opacity) // 2 :] > 0.3) == 1


def test_threads_draw_the_same_bytes_and_leave_pyplot_alone(trees):
    settings, open_figures = dict(matplotlib.rcParams.copy()), pyplot.get_fignums()
    with ThreadPoolExecutor(3) as pool:
        pictures = set(pool.map(lambda _: plots.figure_bytes(trees["regression"].plot(max_leaves=3), dpi=60), range(3)))
    assert len(pictures) == 1
    assert (dict(matplotlib.rcParams.copy()), pyplot.get_fignums()) == (settings, open_figures)


def test_an_estimators_plot_is_pyplots_current_figure(trees, training):
    tree = trees["regression"]
    for plot in (tree.plot_fit, tree.plot_partition, tree.plot_predictions):
        assert plot(*training).figure is pyplot.gcf()
    assert tree.plot_pruning() is pyplot.gca()
    assert tree.plot_importances(ax=Figure().add_subplot()).figure is not pyplot.gcf()
    assert tree.plot(max_depth=1) is pyplot.gca()
    pyplot.savefig(picture := io.BytesIO(), format="pdf")
    assert picture.getvalue().startswith(b"%PDF")
    pyplot.close("all")


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda tree, X, y: tree.plot_fit(X, y, "dya"), "no column 'dya'. Did you mean 'day'"),
        (lambda tree, X, y: tree.plot_fit(X, y[:5]), "has 5 values"),
        (lambda tree, X, y: tree.plot_fit(X.with_columns(day=None), y, "day"), "no values to plot"),
        (lambda tree, X, y: tree.plot_partition(X, y, [NUMBER, NUMBER]), "takes 2 different columns"),
        (lambda tree, X, y: tree.plot(ax=[1, 2]), "ax must be one matplotlib Axes"),
        (lambda tree, X, y: plots.figure_bytes(Figure(), "gif"), "format must be one of"),
        (lambda tree, X, y: tree.set_params(min_samples_leaf=1).fit(X, y).plot(max_leaves=999), "at most 256 leaves"),
    ],
)
def test_a_mistake_names_its_cause(draw, cause, training):
    with pytest.raises(cw.CartwheelError, match=cause):
        draw(cw.RegressionTree(pruning=None).fit(*training), *training)
