"""Inputs on which model trees tend to go wrong, all at default settings."""

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from cartwheel.tree.linear import regressors
from tests.linear.naive import equations, rmse, thresholds

i = np.arange(100.0)
step = (i >= 50) * 1.0
u = np.linspace(-1, 1, 201)


def fit(X, y, weight=None):
    return cw.ModelTree().fit(X[:, None] if np.ndim(X) == 1 else X, y, weight)


@pytest.mark.parametrize(("x", "y"), [(i * 1e-9, step), (1.7e9 + i, step), (i, 1e-8 * step), (i, 1e9 + step)])
def test_a_step_is_exact_on_any_scale(x, y):
    tree = fit(x, y)
    assert tree.get_n_leaves() == 2
    assert np.array_equal(tree.predict(x[:, None]), y)


@pytest.mark.parametrize(
    ("x", "y"), [(u, 1e-3 * abs(u)), (u, 1e9 + abs(u)), (1.7e9 + np.arange(201), abs(u)), (u * 1e150, abs(u) * 1e-90)]
)
def test_a_kink_is_found_on_any_scale(x, y):
    tree = fit(x, y)
    assert tree.get_n_leaves() == 2
    assert rmse(tree, x[:, None], y) < 1e-6 * np.ptp(y)


@pytest.mark.parametrize("row_count", [100, 1_000, 70_000])
@pytest.mark.parametrize("jump", [0, 0.5])
def test_a_cut_lies_at_its_true_place_among_all_values(row_count, jump):
    X = np.random.default_rng(row_count).random((row_count, 3))
    beyond = X[:, 1] > 0.6180339
    tree = fit(X, X[:, 0] + X[:, 1] + beyond * (4 * (X[:, 1] - 0.6180339) + jump * X[:, 2]))
    (threshold,) = thresholds(tree)
    assert X[~beyond, 1].max() <= threshold < X[beyond, 1].min()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("min_leaf", [1, 5])
def test_rows_that_crowd_one_end_of_a_long_tail_are_still_parted(min_leaf):
    random = np.random.default_rng(0)
    X = np.column_stack([random.lognormal(0, 8, 600), random.lognormal(0, 8, 600)])
    tree = cw.ModelTree(pruning=None, min_samples_leaf=min_leaf).fit(X, random.normal(size=600))
    assert np.bincount(tree.apply(X)).max() <= 2 * min_leaf


def test_a_constant_target_gets_one_leaf():
    tree = fit(i, np.full(100, 19.99))
    assert equations(tree) == [{}]
    assert tree.predict([[3.0]]) == 19.99


@pytest.mark.parametrize("noise", [0, 1e-6, 0.1, 3])
@pytest.mark.parametrize("row_count", [40, 500, 20_000])
def test_data_that_one_line_explains_gets_one_leaf(row_count, noise):
    random = np.random.default_rng(1)
    X = np.column_stack([random.normal(size=(row_count, 4)), random.lognormal(0, 2, row_count)])
    assert fit(X, X @ [3, -2, 0, 0, 1] + noise * random.normal(size=row_count)).get_n_leaves() == 1


def test_noise_seldom_wins_a_split_even_with_a_level_for_every_few_rows():
    sizes = []
    for random in map(np.random.default_rng, range(6)):
        table = pl.DataFrame(
            {f"id{count}": random.integers(0, count, 6000).astype(str) for count in (20, 200, 1000, 10**6)}
        )
        y = random.normal(size=6000)
        tree = fit(table[:3000], y[:3000])
        assert tree.score(table[3000:], y[3000:]) > -0.08
        sizes.append(tree.get_n_leaves())
    assert np.median(sizes) == 1


@pytest.mark.parametrize("large", [2e-7, 2.0])
def test_columns_on_scales_far_apart_are_both_found(large):
    X = np.random.default_rng(0).random((200, 2)) * [1e7, 1]
    assert equations(fit(X, X @ [large, 3])) == [pytest.approx({"x0": large, "x1": 3}, rel=1e-3)]


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("blur", [0, 1e-9, 1e-4])
def test_collinear_columns_get_no_huge_coefficients(noise, blur):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 400))
    X = np.column_stack([a, b, a, a + b, np.maximum(a, 0), np.ones(400)]) + blur * random.normal(size=(400, 6))
    y = a + np.abs(b) + noise * random.normal(size=400)
    tree = fit(X, y)
    assert rmse(tree, X, y) < 1.1 * noise + 1e-3
    assert max(abs(value) for equation in equations(tree) for name, value in equation.items() if name != "x5") < 5


@pytest.mark.parametrize("most_numeric", [100, 1000])
def test_more_columns_than_rows(monkeypatch, most_numeric):
    monkeypatch.setattr(regressors, "MOST_NUMERIC", most_numeric)
    X = np.random.default_rng(0).normal(size=(260, 300))
    y = 3 * X[:, 280] - 2 * X[:, 7]
    tree = fit(X[:60], y[:60])
    assert max(abs(value) for equation in equations(tree) for value in equation.values()) < 4
    assert tree.score(X[60:], y[60:]) > 0.9


def test_a_far_row_gets_a_bounded_prediction_unless_that_is_turned_off():
    X, far = u[:, None], [[1e12], [-1e300]]
    np.testing.assert_allclose(fit(X, 2 * u).predict(far), [2.4, -2.4], atol=0.1)
    assert cw.ModelTree(extrapolation=None).fit(X, 2 * u).predict(far[:1]) == pytest.approx(2e12)
    assert cw.ModelTree(extrapolation=0).fit(X, 2 * u).predict(far).tolist() == [2, -2]


def test_a_target_that_is_never_negative_gets_no_negative_prediction():
    assert fit(u, u + 1).predict([[-2.0]]) == 0
    assert fit(u, u + 0.99).predict([[-2.0]]) < -0.1


def test_a_small_leaf_is_not_clipped_to_its_own_few_rows():
    X = np.random.default_rng(0).random((400, 2))
    is_odd = np.arange(400) < 30
    X[is_odd] *= 0.3
    tree = fit(np.column_stack([X, is_odd]), 10 * X[:, 0] + np.where(is_odd, -9, 1) * X[:, 1])
    assert tree.get_n_leaves() == 2
    assert tree.predict([[0.9, 0.1, 1]]) == pytest.approx(8.1, abs=0.01)
    assert tree.explain([[0.9, 0.1, 1]])["outside_range"].all()


def test_one_wild_value_does_not_spoil_the_rest():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (2000, 2))
    y = np.abs(X[:, 0]) + X[:, 1] + 0.01 * random.normal(size=2000)
    wild_X, wild_y = X.copy(), y.copy()
    wild_X[0, 1], wild_y[0] = 999_999, 999_999
    for tree in fit(wild_X, y), fit(X, wild_y):
        assert np.median(np.abs(tree.predict(X) - y)) < 0.03


def test_a_gap_that_decides_the_target_is_named():
    x = np.where(i % 3 == 0, np.nan, 7.0)
    tree = fit(pl.DataFrame({"x": x}), np.isnan(x) * 1.0)
    assert "x is missing" in tree.rules()
    np.testing.assert_allclose(tree.predict(pl.DataFrame({"x": [7.0, None]})), [0, 1], atol=1e-9)


def test_close_thresholds_route_the_training_rows():
    y = ((i >= 30) & (i < 70)) * 1.0
    tree = fit(i * 1e-5, y)
    assert len(set(thresholds(tree))) == len(thresholds(tree))
    np.testing.assert_allclose(tree.predict(i[:, None] * 1e-5), y, atol=1e-9)


def test_a_lopsided_tree_fits_prints_saves_and_prunes(tmp_path):
    X, y = np.arange(300.0)[:, None], np.arange(300) % 2
    tree = cw.ModelTree(pruning=None, min_samples_leaf=1).fit(X, y)
    tree.save(tmp_path / "tree.json")
    assert str(cw.load(tmp_path / "tree.json")) == str(tree)
    assert tree.prune(n_leaves=3).get_n_leaves() == 3


@pytest.mark.parametrize("row_count", [1, 2, 3, 7])
def test_a_few_rows(row_count):
    X = np.random.default_rng(0).normal(size=(row_count, 3))
    for tree in cw.ModelTree(), cw.ModelTree(pruning=None), cw.ModelTree.textbook(0, 1):
        assert np.isfinite(tree.fit(X, X[:, 0]).predict(X + 1)).all()


def test_columns_with_nothing_in_them():
    table = pl.DataFrame({"x": u, "empty": np.full(201, np.nan), "same": ["a"] * 201, "none": [None] * 201})
    assert equations(fit(table, 2 * u)) == [{"x": 2}]
    assert equations(fit(table.drop("x"), 2 * u)) == [{}]
