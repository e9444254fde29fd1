"""The searches against brute force, against each other, and under changes that must not matter."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cartwheel as cw
from cartwheel.data.encoding import encode
from cartwheel.data.threads import Threads
from cartwheel.kernels.tree.sorted_columns import MISSING, ROW, TIED
from cartwheel.tree.cart import exact, fitting
from cartwheel.tree.cart.sorting import sort_columns
from tests.tree import naive
from tests.tree.tables import awkward_table, friedman, splits_of

TASKS = [("squared_error", 0), ("gini", 2), ("gini", 4), ("entropy", 2), ("entropy", 3)]


def tree_for(criterion, **parameters):
    kind = cw.RegressionTree if criterion == "squared_error" else cw.ClassificationTree
    return kind(criterion=criterion, **{"pruning": None} | parameters)


@given(st.integers(0, 10_000), st.integers(4, 50), st.sampled_from(TASKS), st.integers(1, 6), st.booleans())
def test_every_split_is_the_best_there_is(seed, row_count, task, min_leaf, weighted):
    criterion, class_count = task
    table, y, weight = awkward_table(seed, row_count, class_count)
    model = tree_for(criterion, min_samples_leaf=min_leaf).fit(table, y, weight if weighted else None).model_
    weight = weight if weighted else np.ones(row_count)
    matrix, tree = encode(table, model.schema), model.tree
    for index, rows in naive.rows_of_nodes(tree, matrix).items():
        node = tree.nodes[index]
        assert node["count"] == len(rows)
        assert node["cost"] == pytest.approx(naive.cost(y[rows], weight[rows], criterion), abs=1e-9)
        best = naive.best_gain(matrix[rows], model.schema.level_counts, y[rows], weight[rows], criterion, min_leaf)
        if tree.is_split[index]:
            children = tree.nodes[node["left"] : node["left"] + 2]
            assert node["cost"] - children["cost"].sum() == pytest.approx(best, abs=1e-9)
            assert children["count"].min() >= min_leaf
        else:
            assert best is None or len(set(y[rows])) == 1
            assert (model.apply(table)[rows] == index).all()


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("weighted", [False, True])
def test_histograms_grow_the_tree_that_sorted_codes_do(task, weighted, monkeypatch):
    table, y, weight = awkward_table(1, 3_000, task[1])
    trees = []
    for by_histograms in (False, True):
        monkeypatch.setattr(fitting, "_histograms_pay", lambda *_, answer=by_histograms: answer)
        trees.append(tree_for(task[0], max_bins=20, min_samples_leaf=8).fit(table, y, weight if weighted else None))
    assert splits_of(trees[0]) == splits_of(trees[1])
    for field in ("cost", "seen_low", "seen_high"):
        np.testing.assert_allclose(*(tree.model_.tree.nodes[field] for tree in trees), atol=1e-9)
    np.testing.assert_allclose(*(tree.model_.tree.values for tree in trees), atol=1e-12)
    assert not trees[1].explain(table)["outside_range"].any()


@pytest.mark.parametrize("max_leaf_nodes", [None, 12])
def test_a_bin_for_every_value_gives_the_exact_tree(max_leaf_nodes):
    table, y, _ = awkward_table(2, 40_000)
    table = table.with_columns(pl.col("smooth").round(1), many=pl.Series(np.arange(40_000) % 300).cast(pl.String))
    trees = [
        cw.RegressionTree(max_bins=bins, max_leaf_nodes=max_leaf_nodes, min_samples_leaf=200).fit(table, y)
        for bins in (None, 255)
    ]
    assert splits_of(trees[0]) == splits_of(trees[1])


def test_binned_search_sees_a_small_step_beside_a_huge_one():
    x = np.arange(40_000.0) % 100
    y = 1e9 * (x >= 80) + 1e-3 * (x >= 30)
    tree = cw.RegressionTree(max_bins=255, max_leaf_nodes=8, pruning=None).fit(x[:, None], y)
    assert tree.get_n_leaves() == 3
    assert (tree.predict(x[:, None]) == y).all()


@pytest.mark.parametrize("parameters", [{}, {"max_leaf_nodes": 40}, {"max_bins": 64, "max_leaf_nodes": 40}])
def test_threads_do_not_change_the_model(parameters):
    table, y, weight = awkward_table(3, 70_000)
    models = [cw.RegressionTree(n_jobs=jobs, **parameters).fit(table, y, weight).to_dict() for jobs in (1, 2, 5)]
    assert models[0] == models[1] == models[2]


@pytest.mark.parametrize("task", TASKS)
def test_sharing_nodes_and_pausing_do_not_change_the_tree(task, monkeypatch):
    table, y, weight = awkward_table(4, 1_500, task[1])
    whole = splits_of(tree_for(task[0]).fit(table, y, weight))
    monkeypatch.setattr(exact, "_LEAST_SHARED", 1)
    monkeypatch.setattr(exact, "_MOST_SEARCHED", 2_000)
    assert splits_of(tree_for(task[0]).fit(table, y, weight)) == whole


@pytest.mark.parametrize("seed", range(8))
def test_row_order_and_the_targets_units_do_not_break_ties_differently(seed):
    table, y, weight = awkward_table(seed, 300)
    y, order = np.round(y), np.random.default_rng(seed).permutation(300)
    tree = tree_for("squared_error", min_samples_leaf=1)
    plain = splits_of(tree.fit(table, y, weight))
    assert splits_of(tree.fit(table[order], y[order], weight[order])) == plain
    assert splits_of(tree.fit(table, y * 0.1 + 0.3, weight / 3)) == plain
    assert splits_of(tree.fit(table, y * 1e-90, weight)) == plain


def test_ties_go_to_the_first_column_and_the_lowest_threshold():
    x = np.arange(9.0)
    tree = tree_for("squared_error", max_depth=1).fit(np.column_stack([x, -x]), 0.1 * ((x >= 3) & (x < 6)))
    assert splits_of(tree)["feature"][0] == 0
    assert splits_of(tree)["threshold"][0] == 2.5


@pytest.mark.parametrize("task", TASKS)
def test_whole_weights_are_repeated_rows(task):
    table, y, _ = awkward_table(5, 200, task[1])
    times = np.random.default_rng(0).integers(0, 4, 200)
    repeated = np.repeat(np.arange(200), times)
    weighted = tree_for(task[0], min_samples_leaf=1).fit(table, y, times)
    plain = tree_for(task[0], min_samples_leaf=1).fit(table[repeated], y[repeated])
    assert (weighted.apply(table) == plain.apply(table)).all()


@pytest.mark.parametrize("leaf_count", [1, 2, 3, 17, 60])
def test_a_cap_on_leaves_grows_best_first(leaf_count):
    X, y = friedman(800)
    whole = tree_for("squared_error").fit(X, y).model_.tree
    capped = tree_for("squared_error", max_leaf_nodes=leaf_count).fit(X, y).model_.tree
    expected = whole.nodes["cost"][naive.best_first_leaves(whole, leaf_count)]
    np.testing.assert_allclose(np.sort(capped.nodes["cost"][capped.leaves]), np.sort(expected))


def test_limits_on_depth_gain_and_node_size_hold():
    X, y = friedman(600)
    assert tree_for("squared_error", max_depth=3).fit(X, y).get_depth() == 3
    tree = tree_for("squared_error", min_gain=50, min_samples_split=0.1).fit(X, y).model_.tree
    splits = tree.nodes[tree.is_split]
    assert len(splits) > 5
    assert splits["gain"].min() >= 50
    assert splits["count"].min() >= 60


@pytest.mark.parametrize(
    "values",
    [
        [0.0, -0.0, 1.0, -1.0, np.nan, 5e-324, -5e-324, 1.7e308, -1.7e308],
        1 + np.arange(40) * 2.3e-16,
        -1.7e9 - np.arange(400) * 2.4e-7,
        [0.3, 0.1 + 0.2, np.nan],
    ],
)
@pytest.mark.parametrize("row_count", [30, 3_000])
def test_sorting_tells_the_closest_values_apart(values, row_count):
    matrix = np.random.default_rng(0).choice(values, (row_count, 2))
    for column, entries in zip(matrix.T, sort_columns(matrix, Threads(1)).entries, strict=True):
        ordered = column[entries & ROW]
        np.testing.assert_array_equal(ordered, np.sort(column))
        assert len(set(entries & ROW)) == row_count
        assert ((entries & MISSING > 0) == np.isnan(ordered)).all()
        assert ((entries[1:] & TIED > 0) == ((ordered[1:] == ordered[:-1]) | np.isnan(ordered[:-1]))).all()


def test_layout_and_precision_of_the_array_do_not_matter():
    X, y = friedman(20_000)
    X = X.astype(np.float32)
    tree = tree_for("squared_error", max_depth=6)
    expected = tree.fit(X.astype(float), y).predict(X.astype(float))
    for same in (X, np.asfortranarray(X, float), np.repeat(X.astype(float), 2, axis=1)[:, ::2]):
        same.flags.writeable = False
        assert (tree.fit(same, y).predict(same) == expected).all()
