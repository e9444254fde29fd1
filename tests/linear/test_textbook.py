"""The classic algorithm, against the book's results and against brute force."""

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from cartwheel import progress
from cartwheel.tree.linear.splitters import exhaustive
from tests.linear import naive
from tests.tree.tables import awkward_table, friedman


def lines(estimator):
    tree = estimator.model_.tree
    return [(tree.equations["intercept"][leaf, 0], *tree.terms_of(leaf)["coefficient"]) for leaf in tree.leaves]


def test_exp2(book):
    tree = cw.ModelTree.textbook(1, 10).fit(*book("exp2"))
    assert naive.thresholds(tree) == [0.285477]
    np.testing.assert_allclose(lines(tree), [(3.46877936, 1.18521743), (0.00169856, 11.96477394)], rtol=0, atol=1e-8)


def test_sine(book):
    assert cw.ModelTree.textbook(1, 10).fit(*book("sine")).get_n_leaves() == 6


def test_bike(book):
    training, test = book("bikeSpeedVsIq_train"), book("bikeSpeedVsIq_test")
    tree = cw.ModelTree.textbook(1, 20).fit(*training)
    assert tree.get_n_leaves() == 7
    assert np.corrcoef(tree.predict(test[0]), test[1])[0, 1] == pytest.approx(0.97604122, abs=1e-8)
    assert tree.score(*test) == pytest.approx(0.95154873, abs=1e-8)
    line = cw.ModelTree.textbook().set_params(max_depth=0).fit(*training)
    np.testing.assert_allclose(lines(line), [(37.58916794, 6.18978355)], rtol=0, atol=1e-8)
    assert cw.compare(*training, *test)["correlation"][0] == pytest.approx(0.94346842, abs=1e-8)


def test_held_out_rows_prune_an_overgrown_tree(book):
    tree, test = cw.ModelTree.textbook(0, 4).fit(*book("ex2")), book("ex2test")
    pruned = tree.prune(*test)
    assert pruned.get_n_leaves() < tree.get_n_leaves()
    assert naive.rmse(pruned, *test) < naive.rmse(tree, *test)


@pytest.mark.parametrize("seed", range(6))
def test_the_split_has_the_least_error_even_where_sides_are_singular(seed):
    random = np.random.default_rng(seed)
    X = np.column_stack([random.normal(size=40), random.integers(0, 2, 40), random.integers(0, 6, 40)])
    X = np.column_stack([X, X[:, 0] + X[:, 2]])
    y, weight = np.abs(X[:, 0]) * X[:, 2] + random.normal(size=40), random.choice([0.5, 1.0, 4.0], 40) ** (seed % 2)
    tree = cw.ModelTree.textbook(0, 2 + seed).set_params(max_depth=1).fit(X, y, weight)
    assert weight @ (tree.predict(X) - y) ** 2 == pytest.approx(naive.best_split_error(X, y, weight, 2 + seed))


def test_levels_and_gaps_take_part():
    x, level = np.tile(np.arange(20.0), 4), np.repeat(["a", "b", "c", None], 20)
    table = pl.DataFrame({"x": x, "level": level.tolist()})
    y = np.where(np.isin(level, ["b", None]), 3 * x, -x)
    tree = cw.ModelTree.textbook().fit(table, y)
    assert tree.get_n_leaves() == 2
    np.testing.assert_allclose(tree.predict(table), y, atol=1e-8)


def test_the_search_of_one_node_can_be_cancelled(monkeypatch):
    monkeypatch.setattr(exhaustive, "_STEPS_AT_ONCE", 1000)
    (X, y), reports = friedman(500), []
    with progress.listening(lambda label, share: reports.append(share)):
        tree = cw.ModelTree.textbook().set_params(max_depth=1).fit(X, y)
    assert len(reports) > 50
    assert reports == sorted(reports)
    assert np.sum((tree.predict(X) - y) ** 2) == pytest.approx(naive.best_split_error(X, y, np.ones(500), 4))


def test_it_is_never_worse_than_the_screened_search():
    table, y, weight = awkward_table(0, 300)
    trees = [cw.ModelTree.textbook(0, 30).set_params(max_depth=1, splitter=name) for name in ("exhaustive", "screened")]
    exhaustive, screened = (weight @ (tree.fit(table, y, weight).predict(table) - y) ** 2 for tree in trees)
    assert exhaustive <= screened * (1 + 1e-9)


def test_a_fixed_penalty_is_ordinary_ridge():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 3)) * [1, 10, 0.1]
    y = X @ [1, 0.2, -5] + random.normal(size=60)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = np.linalg.solve(scaled.T @ scaled + 25 * np.eye(3), scaled.T @ y) / X.std(axis=0)
    tree = cw.ModelTree(ridge=25, max_depth=0, drop_terms=False).fit(X, y)
    np.testing.assert_allclose(lines(tree)[0][1:], expected)
