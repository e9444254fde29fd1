"""What the equations hold, and the settings that shape them."""

import datetime
import re

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from cartwheel.render.view.equations import equation_of
from tests.linear.naive import equations, rmse
from tests.tree.tables import awkward_table, friedman


def columns_of(equation):
    return {key if isinstance(key, str) else key[0] for key in equation}


@pytest.fixture(scope="module")
def awkward():
    table, y, weight = awkward_table(0, 3000)
    return cw.ModelTree().fit(table, y, weight), table, y, weight


def as_printed(equation, row):
    """Work an equation out from its words alone."""
    limits = {name: (float(low), float(high)) for name, low, _, high in map(str.split, equation.limits)}
    fills = dict(fill.split(" = ") for fill in equation.fills)

    def bracket(match):
        name, level = match.groups()
        value = row[name] if row[name] is not None or level == "missing" else fills.get(name)
        return str(int(value is None if level == "missing" else str(value).lower() == level))

    inputs = {
        name: np.clip(float(fills[name]) if row[name] is None else row[name], *limits[name])
        for name in limits.keys() & row.keys()
    }
    value = eval(re.sub(r"\[(\w+) is (\w+)\]", bracket, equation.text), inputs)
    return np.clip(value, *limits.get("y", (value, value)))


def test_the_printed_equation_is_what_predicts(awkward):
    tree, table = awkward[0], awkward_table(1, 300)[0].with_columns(pl.col("smooth") * 3)
    table = table.with_columns(pl.col("other").replace("w", "unseen"), pl.col("smooth").shift(9))
    assert tree.get_n_leaves() > 1
    printed = [
        as_printed(equation_of(tree.model_, leaf), row)
        for leaf, row in zip(tree.apply(table), table.iter_rows(named=True), strict=True)
    ]
    np.testing.assert_allclose(printed, tree.predict(table), atol=1e-12)


def test_fill_values_are_short(awkward):
    tree = awkward[0]
    fills = [fill for leaf in tree.model_.tree.leaves for fill in equation_of(tree.model_, leaf).fills]
    assert 0 < max(len(fill.split(" = ")[1]) for fill in fills) <= 7


def test_contributions_add_up_and_extrapolation_is_marked(awkward):
    tree, table = awkward[:2]
    assert not tree.explain(table)["outside_range"].any()
    far = table[:50].with_columns(smooth=pl.lit(50.0))
    explained = tree.explain(far)
    assert explained["outside_range"].all()
    parts = explained.select(pl.col(pl.Float64).exclude("prediction")).sum_horizontal()
    np.testing.assert_allclose(parts, tree.predict(far))


def test_the_stated_errors_are_those_of_the_predictions(awkward):
    tree, table, y, weight = awkward
    nodes = tree.model_.tree.nodes
    for leaf in tree.model_.tree.leaves:
        rows = tree.apply(table) == leaf
        assert nodes["count"][leaf] == rows.sum()
        assert nodes["cost"][leaf] == pytest.approx(weight[rows] @ (tree.predict(table) - y)[rows] ** 2)


def test_a_saved_tree_predicts_and_is_set_the_same(awkward, tmp_path):
    table, y = awkward[1:3]
    tree = cw.ModelTree(max_terms=2, linear_features=["smooth", "level"], extrapolation=None).fit(table, y)
    tree.save(tmp_path / "tree.json")
    loaded = cw.load(tmp_path / "tree.json")
    assert loaded.get_params() == tree.get_params()
    assert np.array_equal(loaded.predict(table.select(reversed(table.columns))), tree.predict(table))


def test_levels_gaps_booleans_and_dates_are_terms():
    random = np.random.default_rng(0)
    days, x = random.integers(0, 2000, 900), np.where(random.random(900) < 0.2, np.nan, random.integers(-4, 5, 900))
    level, flag = random.choice(["a", "b", "c"], 900, p=[0.2, 0.6, 0.2]), random.random(900) < 0.5
    table = pl.DataFrame({"day": np.datetime64("2020-01-01") + days, "x": x, "level": level, "flag": flag})
    y = 0.01 * days + np.where(np.isnan(x), 30, 2 * x) + 5 * (level == "a") - 4 * (level == "c") + 7 * flag
    tree = cw.ModelTree().fit(table, y)
    (equation,) = equations(tree)
    assert equation.pop(("x", None)) == pytest.approx(30 - 2 * np.nanmedian(x))
    assert equation == pytest.approx({"day": 0.01, "x": 2, ("level", "a"): 5, ("level", "c"): -4, "flag": 7})
    assert "days(day - 2020-01-0" in tree.rules()


def test_levels_gaps_and_times_are_splits():
    random = np.random.default_rng(0)
    x, level, hours = random.normal(size=4000), random.choice(list("abcd"), 4000), random.integers(0, 1000, 4000)
    gappy = np.where(random.random(4000) < 0.3, np.nan, random.random(4000))
    times = [datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=int(hour)) for hour in hours]
    table = pl.DataFrame({"x": x, "level": level, "gappy": gappy, "time": times})
    for side in np.isin(level, ["a", "c"]), np.isnan(gappy), ~(gappy > 0.4), ~(gappy < 0.4), hours > 333:
        y = np.where(side, 2 * x, -2 * x)
        tree = cw.ModelTree().fit(table, y)
        assert tree.get_n_leaves() == 2
        assert rmse(tree, table, y) < 1e-6


def test_a_change_of_slope_with_no_main_effect_is_found_among_many_columns():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 40))
    tree = cw.ModelTree().fit(X, np.sign(X[:, 11]) * X[:, 29] + 0.1 * random.normal(size=4000))
    assert rmse(tree, X, np.sign(X[:, 11]) * X[:, 29]) < 0.05


def test_terms_that_do_not_pay_are_dropped():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 12))
    y = 3 * X[:, 0] - 2 * X[:, 5] + random.normal(size=1000)
    (equation,) = equations(cw.ModelTree().fit(X, y))
    assert (equation["x0"], equation["x5"]) == pytest.approx((3, -2), abs=0.1)
    assert len(equation) <= 3
    assert len(equations(cw.ModelTree(drop_terms=False).fit(X, y))[0]) == 12


@pytest.mark.parametrize("most", [0, 1, 3])
def test_max_terms_caps_the_columns_at_every_node(awkward, most):
    tree = cw.ModelTree(max_terms=most).fit(*awkward[1:])
    for size in range(1, tree.get_n_leaves() + 1, 3):
        assert max(len(columns_of(equation)) for equation in equations(tree.prune(n_leaves=size))) == most


def test_splits_make_up_for_a_cap_on_terms():
    X = np.random.default_rng(0).random((3000, 2))
    tree = cw.ModelTree(max_terms=1).fit(X, X @ [3, 1])
    assert tree.score(X, X @ [3, 1]) > 0.99


def test_the_two_roles_can_be_restricted(awkward):
    tree = cw.ModelTree(split_features=["tied", "level"], linear_features=[0]).fit(*awkward[1:])
    assert set(tree.to_dict()["nodes"]["feature"]) == {-1, 1, 3}
    assert set().union(*equations(tree)) == {"smooth"}
    assert cw.ModelTree(split_features=[]).fit(*awkward[1:]).get_n_leaves() == 1
    assert not any(equations(cw.ModelTree(linear_features=[]).fit(*awkward[1:])))


def test_a_level_that_a_leaf_never_saw_keeps_a_large_effect():
    random = np.random.default_rng(0)
    x, level = random.uniform(-1, 1, 2000), random.choice(["a", "b", "c"], 2000)
    level[(level == "c") & (x < 0.3)] = "a"
    tree = cw.ModelTree().fit(
        pl.DataFrame({"x": x, "level": level}), np.abs(x) + 9 * (level == "c") + 0.05 * random.normal(size=2000)
    )
    assert tree.predict(pl.DataFrame({"x": [-0.5], "level": ["c"]})) == pytest.approx(9.5, abs=1)


def test_importances_count_terms_as_well_as_splits():
    X, y = friedman(3000)
    importances = cw.ModelTree().fit(X, y).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[:5].min() > 0.01 > importances[5]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"max_terms": -1}, "max_terms"),
        ({"ridge": "big"}, "ridge"),
        ({"ridge": -1}, "ridge"),
        ({"extrapolation": -0.1}, "extrapolation"),
        ({"drop_terms": "yes"}, "drop_terms"),
        ({"splitter": "best"}, "splitter"),
        ({"splitter": "exhaustive", "max_bins": 8}, "max_bins"),
        ({"split_features": ["smoth"]}, "split_features has 'smoth'.*Did you mean 'smooth'"),
        ({"linear_features": [9]}, "linear_features"),
    ],
)
def test_a_bad_setting_is_named(awkward, parameters, message):
    with pytest.raises(cw.CartwheelError, match=message):
        cw.ModelTree(**parameters).fit(*awkward[1:3])
