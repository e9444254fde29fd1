"""The size and the accuracy of model trees, and what must not change them."""

import json
from dataclasses import replace

import numpy as np
import pytest

import cartwheel as cw
from cartwheel.data.blocks import LocalBlocks
from cartwheel.data.threads import Threads
from cartwheel.fitting.trees import fit_tree
from cartwheel.tree.linear import history
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import prepare
from tests.linear.naive import rmse, thresholds
from tests.tree.tables import awkward_table, friedman, splits_of


def test_threads_do_not_change_the_tree():
    X, y = friedman(40_000)
    assert cw.ModelTree(n_jobs=1).fit(X, y).to_dict() == cw.ModelTree(n_jobs=3).fit(X, y).to_dict()


def test_neither_blocks_nor_batches_of_nodes_change_the_tree(monkeypatch):
    (table, y, weight), settings, threads = awkward_table(0, 4000), TreeSettings("model"), Threads(1)
    training = prepare(table, y, weight, settings, threads)
    whole = cw.ModelTree.from_model(fit_tree(training, settings).model)
    blocks = [training.rows.take(slice(*ends)) for ends in ((0, 1), (1, 1), (1, 2500), (2500, 4000))]
    monkeypatch.setattr(history, "_BYTES_AT_ONCE", 1)
    monkeypatch.setattr(history, "_MOST_BYTES_HELD", 1)
    parted = fit_tree(replace(training, blocks=LocalBlocks(blocks, threads), rows=None), settings).model
    assert whole.get_n_leaves() > 2
    assert splits_of(cw.ModelTree.from_model(parted)) == splits_of(whole)
    np.testing.assert_allclose(parted.predict(table), whole.predict(table), atol=1e-9)


def test_units_and_the_order_of_rows_do_not_change_the_leaves():
    X, y = friedman(2000)
    order, weight = np.random.default_rng(0).permutation(2000), np.full(2000, 1e-3)
    other_X = X * [1e6, 1, 1e-4, 10, 1, 1]
    tree, other = cw.ModelTree().fit(X, y), cw.ModelTree().fit(other_X[order], 1e5 - 7 * y[order], weight)
    assert np.array_equal(tree.apply(X), other.apply(other_X))
    np.testing.assert_allclose((1e5 - other.predict(other_X)) / 7, tree.predict(X), atol=0.3)


def test_weights_decide_whose_line_it_is():
    x = np.tile(np.arange(50.0), 2)[:, None]
    y, weight = x[:, 0] * np.repeat([1, 5], 50), np.repeat([3.0, 1.0], 50)
    np.testing.assert_allclose(cw.ModelTree().fit(x, y, weight).predict(x), 2 * x[:, 0], atol=2.5)
    np.testing.assert_allclose(cw.ModelTree().fit(x, y, weight - 1).predict(x), x[:, 0], atol=1e-9)


def test_limits_on_size_hold():
    X, y = friedman(3000)
    sizes = [cw.ModelTree(pruning=pruning).fit(X, y).get_n_leaves() for pruning in ("1se", "auto", None)]
    assert 1 < sizes[0] < sizes[1] < sizes[2]
    assert cw.ModelTree(max_leaf_nodes=7).fit(X, y).get_n_leaves() == 7
    assert cw.ModelTree(max_depth=2).fit(X, y).get_depth() == 2
    assert np.unique(cw.ModelTree(min_samples_leaf=310).fit(X, y).apply(X), return_counts=True)[1].min() >= 310
    assert 1 < cw.ModelTree(min_gain=500).fit(X, y).get_n_leaves() < sizes[1]
    assert 1 < cw.ModelTree(ccp_alpha=0.1).fit(X, y).get_n_leaves() < sizes[1]
    assert len(set(thresholds(cw.ModelTree(max_bins=4).fit(X[:, 2:3], y)))) <= 3
    assert set(thresholds(cw.ModelTree(split_point="value").fit(X, y))) <= set(X.ravel())


@pytest.mark.parametrize("parameters", [{}, {"ridge": 0}, {"ridge": 1.0}, {"max_bins": 32}])
def test_friedman_is_fitted_close_to_its_noise(parameters):
    assert rmse(cw.ModelTree(**parameters).fit(*friedman(5000)), *friedman(5000, seed=1)) < 1.2


@pytest.mark.parametrize("levels", [5, 12, 50])
def test_text_columns_of_noise_win_no_split(levels):
    for seed in range(10):
        random = np.random.default_rng(seed)
        X = np.column_stack([random.integers(0, levels, (500, 3)), random.normal(size=500)])
        tree = cw.ModelTree(categorical_features=[0, 1, 2]).fit(X, X[:, 3] * (seed % 2) + random.normal(size=500))
        assert tree.get_n_leaves() == 1


def test_thousands_of_levels_are_grouped_by_their_effect():
    random = np.random.default_rng(0)
    X = np.column_stack([random.integers(0, 2000, 30_000), random.normal(size=30_000)])
    y = np.where(X[:, 0] % 3 == 0, 5, 0) + X[:, 1] + random.normal(size=30_000)
    tree = cw.ModelTree(categorical_features=[0]).fit(X[:20_000], y[:20_000])
    assert rmse(tree, X[20_000:], y[20_000:]) < 1.1
    assert tree.get_n_leaves() < 8


@pytest.mark.parametrize("name", ["auto", "carseats", "college", "concrete", "hitters", "sacramento", "wage"])
def test_real_tables_are_fitted_no_worse_than_by_cubist_or_ridge(shared, name):
    table = cw.read_table(shared / "regression" / f"{name}.csv")
    X, y = table[:, :-1], table[:, -1].to_numpy()
    folds = np.random.RandomState(0).permutation(len(y)) % 5
    errors = [
        rmse(cw.ModelTree().fit(X.filter(folds != fold), y[folds != fold]), X.filter(folds == fold), y[folds == fold])
        for fold in range(5)
    ]
    peers = json.loads((shared / "reference" / "peer_rmse.json").read_text())[name]
    assert np.sqrt(np.mean(np.square(errors))) < 1.03 * min(peers["cubist"], peers["ridge"])
