"""SQL and ONNX, in the real engines, against `predict`."""

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from cartwheel.render.exports import sql_cases
from tests.render.engines import ENGINES, assert_same
from tests.render.tables import mixed, strangers

pytestmark = pytest.mark.parametrize("engine", ENGINES)
FULL = {"pruning": None, "min_samples_leaf": 1}


@pytest.mark.parametrize("kind", ["regression", "classification", "model"])
def test_every_kind_of_column_gap_and_level(engine, kind, trees, training):
    assert_same(engine, trees[kind], pl.concat([training[0], strangers()]))


@pytest.mark.parametrize("kind", [cw.RegressionTree, cw.ModelTree])
def test_gaps_that_training_never_had(engine, kind):
    assert_same(engine, kind(pruning=None).fit(*mixed(400, gaps=0)), strangers())


@pytest.fixture(scope="module")
def large():
    X, y = mixed(2300, seed=2)
    return cw.RegressionTree(**FULL, split_point="value").fit(X, y), X


def test_two_thousand_leaves_with_rows_on_their_thresholds(engine, large):
    tree, X = large
    assert tree.get_n_leaves() > 2000
    assert_same(engine, tree, pl.concat([X, strangers()]))


@pytest.mark.parametrize("split_point", ["midpoint", "value"])
def test_rows_on_and_one_bit_beside_thresholds_of_any_size(engine, split_point):
    rng = np.random.default_rng(0)
    misread_by_sqlite = [0.076439, 0.3638488, 0.7892845, 0.9988649]
    x = np.concatenate([rng.normal(size=400) * 10.0 ** rng.integers(-290, 290, 400), misread_by_sqlite])
    tree = cw.RegressionTree(**FULL, split_point=split_point).fit(pl.DataFrame({"x": x}), 1 + np.argsort(np.argsort(x)))
    cuts = tree.model_.tree.nodes["threshold"]
    probes = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
    assert_same(engine, tree, pl.DataFrame({"x": probes}))


def test_unclipped_equations(engine):
    X = pl.DataFrame({"x": np.linspace(-1, 1, 80), "z": 1e7 * np.cos(np.arange(80))})
    tree = cw.ModelTree.textbook(0.01, 10).fit(X, 5 + X["x"].abs() + X["z"] / 1e7)
    assert_same(engine, tree, pl.concat([X, X * 1000]))


def test_an_equation_of_many_terms(engine):
    X = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 120)))
    tree = cw.ModelTree(max_depth=0, max_terms=120).fit(X, 1000 + X.sum_horizontal())
    assert len(tree.model_.tree.terms) == 120
    assert_same(engine, tree, X)


def test_a_tree_deeper_than_any_engine_nests(engine):
    X = pl.DataFrame({"x": np.arange(1500)})
    tree = cw.RegressionTree(**FULL).fit(X, X["x"] % 2)
    assert tree.get_depth() > 1000
    assert_same(engine, tree, X)


def test_a_tree_too_bushy_to_nest(engine, trees, monkeypatch):
    monkeypatch.setattr(sql_cases, "_DEEPEST", 2)
    assert " AND " in trees["regression"].to_sql()
    assert_same(engine, trees["regression"], strangers())


def test_a_single_leaf(engine, trees):
    for tree in trees.values():
        assert_same(engine, tree.prune(n_leaves=1), strangers())


def test_only_gaps_tell(engine):
    X = pl.DataFrame({"x": [7.0, None] * 20, "t": ["a", "a", None, None] * 10})
    tree = cw.RegressionTree().fit(X, [1, 2, 4, 8] * 10)
    assert tree.get_n_leaves() == 4
    assert_same(engine, tree, pl.DataFrame({"x": [7.0, None, 9.0, 1.0, None], "t": ["a", "b", None, "", "a"]}))
    assert_same(engine, tree, pl.DataFrame({"x": [7.0], "t": [""]}))


def test_many_levels(engine):
    rng = np.random.default_rng(0)
    codes = rng.integers(1200, size=4000)
    X = pl.DataFrame({"shop": [f"s{code}" for code in codes]})
    assert_same(engine, cw.RegressionTree(pruning=None, max_depth=4).fit(X, 9 + rng.normal(size=1200)[codes]), X)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64])
def test_numbers_as_levels(engine, dtype):
    X = pl.DataFrame({"zip": np.arange(60) % 6 - 1}).cast(dtype)
    tree = cw.RegressionTree(categorical_features=["zip"]).fit(X, 1 + (X["zip"] * 5) % 3)
    assert_same(engine, tree, X)


def test_single_precision_columns(engine):
    X = pl.DataFrame({"x": np.random.default_rng(0).normal(size=80).astype(np.float32)})
    assert_same(engine, cw.RegressionTree(**FULL, split_point="value").fit(X.cast(pl.Float64), 9 + X["x"]), X)


@pytest.mark.parametrize("labels", [[-3, 2**40], [False, True], [1.0, 2.0]])
def test_classes_keep_their_type(engine, labels):
    X = pl.DataFrame({"x": np.arange(40)})
    assert_same(engine, cw.ClassificationTree().fit(X, np.repeat(labels, 20)), X)
