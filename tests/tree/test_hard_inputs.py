import re
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import cartwheel as cw

i = np.arange(100.0)
step = (i >= 50) * 1.0


@pytest.mark.parametrize("max_bins", [None, 255])
@pytest.mark.parametrize(("x", "y"), [(i * 1e-9, step), (1.7e9 + i, step), (i, 1e-8 * step), (i, 1e9 + step)])
def test_a_step_at_any_scale(x, y, max_bins):
    tree = cw.RegressionTree(max_bins=max_bins).fit(x[:, None], y)
    assert tree.get_n_leaves() == 2
    assert (tree.predict(x[:, None]) == y).all()


@pytest.mark.parametrize("pruning", ["auto", None])
def test_constant_target(pruning):
    tree = cw.RegressionTree(pruning=pruning).fit(i[:, None], np.full(100, 19.99))
    assert tree.get_n_leaves() == 1
    assert tree.predict([[3]]) == [19.99]


def test_tiny_tables():
    assert cw.RegressionTree().fit([[1]], [5]).predict([[0]]) == [5]
    assert cw.ClassificationTree().fit([[0], [1], [2], [3]], list("aabb")).predict([[0], [3]]).tolist() == ["a", "b"]
    assert cw.ClassificationTree().fit([[0], [1]], ["a", "a"]).predict_proba([[7]]).tolist() == [[1]]


@pytest.mark.parametrize("x", [i * 1e-5, 1 + i * 2.3e-16, np.sqrt(i), 1e300 * i, -1e-300 * i])
def test_printed_thresholds_are_the_ones_that_route(x):
    y = (i >= 30) & (i < 70)
    tree = cw.ClassificationTree().fit(x[:, None], y)
    low, high = sorted(map(float, re.findall(r"x0 <= (\S+)", tree.rules())))
    assert (((x > low) & (x <= high)) == y).all()
    edges = np.array([low, np.nextafter(low, np.inf), high, np.nextafter(high, np.inf)])
    assert tree.predict(edges[:, None]).tolist() == [False, True, True, False]


@pytest.mark.parametrize("value", [7.0, "seven", True])
def test_missing_as_the_only_signal(value):
    table = pl.DataFrame({"x": [value, None] * 50})
    tree = cw.RegressionTree().fit(table, i % 2)
    assert tree.leaves()["conditions"].to_list() == ["x is not missing", "x is missing"]
    assert (tree.predict(table) == i % 2).all()


@pytest.mark.parametrize(("side", "words"), [(0, "x0 <= 49.5 or missing"), (1, "x0 > 49.5 or missing")])
def test_missing_values_learn_their_direction(side, words):
    tree = cw.RegressionTree().fit(np.append(i, [np.nan] * 10)[:, None], np.append(step, [side] * 10))
    assert tree.predict([[np.nan]]) == [side]
    assert words in tree.rules()


def test_a_tree_three_thousand_deep(tmp_path):
    X, y = np.arange(3000.0)[:, None], np.arange(3000) % 2
    tree = cw.RegressionTree(pruning=None, min_samples_leaf=1).fit(X, y)
    assert tree.get_depth() == 2999
    assert tree.rules().count("→") == len(tree.leaves()) == 3000
    tree.save(tmp_path / "deep.json")
    loaded = cw.load(tmp_path / "deep.json")
    assert (loaded.predict(X) == y).all()
    assert loaded.prune(n_leaves=5).get_n_leaves() == 5
    assert loaded.prune(X, y).get_n_leaves() == 3000


def test_unseen_levels_and_new_gaps_go_with_most_rows():
    tree = cw.RegressionTree().fit(pl.DataFrame({"city": ["a"] * 70 + ["b"] * 30}), i >= 70)
    assert tree.predict(pl.DataFrame({"city": ["a", "b", "new", None]})).tolist() == [0, 1, 0, 0]


def test_three_classes_and_two_hundred_levels():
    random = np.random.default_rng(0)
    class_of_level, level = random.integers(0, 3, 200), random.integers(0, 200, 6_000)
    table = pl.DataFrame({"level": level.astype(str)})
    tree = cw.ClassificationTree().fit(table, class_of_level[level])
    assert tree.get_n_leaves() == 3
    assert tree.score(table, class_of_level[level]) == 1


@pytest.mark.parametrize("name", ["a:b", "sample rate", 'it\'s "x"', "<b>", "花瓣长度", "leaf"])
def test_names_never_matter(name, tmp_path):
    table = pl.DataFrame({name: ["a,b"] * 30 + ["c"] * 70})
    cw.RegressionTree().fit(table, i < 30).save(tmp_path / "model.json")
    tree = cw.load(tmp_path / "model.json")
    assert f'{name} is "a,b" → 1' in tree.rules()
    assert tree.explain(table)[f"contribution[{name}]"][0] == pytest.approx(0.7)


def test_control_characters_are_not_printed():
    tree = cw.ClassificationTree().fit(pl.DataFrame({"a\x1b[2J": ["x\ny", "z"] * 50}), ["\x07", "no"] * 50)
    assert not set("\x1b\x07") & set(tree.rules())
    assert "x\\ny" in tree.rules()


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([date(2024, 1, 1) + timedelta(day) for day in range(100)], "x <= 2024-02-19"),
        ([datetime(2024, 1, 1) + timedelta(minutes=minute) for minute in range(100)], "x <= 2024-01-01 00:49:30"),
        ([False] * 50 + [True] * 50, "x is false"),
    ],
)
def test_dates_and_booleans_print_as_themselves(values, words):
    assert cw.RegressionTree().fit(pl.DataFrame({"x": values}), step).leaves()["conditions"][0] == words


def test_columns_are_matched_by_name():
    table = pl.DataFrame({"noise": i % 7, "signal": i})
    tree = cw.RegressionTree().fit(table, step)
    assert (tree.predict(table.select("signal", pl.lit("x").alias("extra"), "noise")) == step).all()
    with pytest.raises(cw.CartwheelError, match="'signal'"):
        tree.predict(table.drop("signal"))


@pytest.mark.parametrize(
    ("X", "y", "weight", "cause"),
    [
        (np.empty((0, 2)), [], None, "no rows"),
        (np.empty((2, 0)), [1, 2], None, "no usable column"),
        ([[1], [np.inf]], [1, 2], None, "infinite"),
        ([[1], [2]], [1, np.nan], None, "missing"),
        ([[1], [2]], [1, 2], [1, -1], "negative"),
        ([[1], [2]], [1, 1e200], None, "Rescale"),
    ],
)
def test_bad_data_names_its_fault(X, y, weight, cause):
    with pytest.raises(cw.CartwheelError, match=cause):
        cw.RegressionTree().fit(X, y, weight)


@pytest.mark.parametrize("order", "CF")
def test_an_infinite_value_is_refused_when_predicting(order):
    tree = cw.RegressionTree().fit(np.column_stack([0 * i, i]), step)
    rows = np.zeros((40_000, 2), order=order)
    rows[-1, 1] = -np.inf
    with pytest.raises(cw.CartwheelError, match="'x1' has an infinite value in row 40,000"):
        tree.predict(rows)


@pytest.mark.parametrize(
    "parameters",
    [{"max_depth": -1}, {"max_bins": 1}, {"pruning": "some"}, {"min_gain": np.nan}, {"min_samples_leaf": 2.5}],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(cw.CartwheelError, match=next(iter(parameters))):
        cw.RegressionTree(**parameters).fit(i[:, None], step)


@pytest.mark.parametrize("max_bins", [None, 64])
@pytest.mark.parametrize("effect", [0, 3])
def test_thousands_of_levels_are_used_only_as_far_as_they_tell(effect, max_bins):
    random = np.random.default_rng(0)
    x, shop = random.random((24_000, 2)), random.integers(3_000, size=24_000)
    y = 4 * x[:, 0] + 2 * (x[:, 1] > 0.5) + effect * (shop % 2) + random.normal(size=len(x))
    X = np.column_stack([x, shop])
    tree = cw.RegressionTree(categorical_features=[2], max_bins=max_bins).fit(X[:20_000], y[:20_000])
    assert np.mean((tree.predict(X[20_000:]) - y[20_000:]) ** 2) < (1.15 if effect == 0 else 1.8)
    assert (tree.feature_importances_[2] > 0.3) == (effect > 0)
