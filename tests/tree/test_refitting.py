"""A tree's splits, with their numbers fitted to other rows."""

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from tests.linear.naive import least_squares


def shops(seed, count=1_500):
    random = np.random.default_rng(seed)
    size, age = random.random((2, count))
    town = random.choice(["Oslo", "Rome", "Lima", "Kyiv"], count)
    y = np.where(np.isin(town, ["Rome", "Lima"]), 4 * size, 3 - age) + 2 * (size > 0.6) + random.normal(0, 0.2, count)
    return pl.DataFrame({"size": size, "age": age, "town": town}), y + seed


@pytest.mark.parametrize("tree", [cw.RegressionTree(), cw.ClassificationTree(class_weight="balanced")])
def test_the_training_rows_give_the_same_tree(tree):
    X, y = shops(0)
    y = y > 3 if isinstance(tree, cw.ClassificationTree) else y
    before, after = tree.fit(X, y).to_dict()["nodes"], (refitted := tree.refit(X, y)).to_dict()["nodes"]
    assert refitted.explain(shops(1)[0])["outside_range"].equals(tree.explain(shops(1)[0])["outside_range"])
    assert after.pop("left_levels") == before["left_levels"]
    for name in after.keys() - {"alpha", "seen_low", "seen_high"}:
        assert after[name] == pytest.approx(before[name], rel=1e-9), name


def test_a_leaf_gets_the_weighted_mean_of_its_new_rows(tmp_path):
    cw.RegressionTree(max_leaf_nodes=8).fit(*shops(0)).save(tmp_path / "tree.json")
    tree, (X, y), weight = cw.load(tmp_path / "tree.json"), shops(1), np.arange(1_500) % 3
    refitted = tree.refit(X.with_columns(extra=1)[:, ::-1], y, weight)
    leaves = tree.apply(X)
    np.testing.assert_array_equal(refitted.apply(X), leaves)
    means = np.bincount(leaves, weight * y)[leaves] / np.bincount(leaves, weight)[leaves]
    np.testing.assert_allclose(refitted.predict(X), means)


def test_a_classic_leaf_gets_least_squares_on_its_new_rows():
    (X, y), (X_new, y_new) = ((X.drop("town").to_numpy(), y) for X, y in map(shops, (0, 1)))
    tree = cw.ModelTree.textbook(10, 100).fit(X, y)
    refitted, leaves = tree.refit(X_new, y_new), tree.apply(X_new)
    assert tree.get_n_leaves() > 1
    for rows in (leaves == leaf for leaf in set(leaves)):
        coefficients = least_squares(X_new[rows], y_new[rows], np.ones(rows.sum()))[0]
        np.testing.assert_allclose(refitted.predict(X_new[rows]), coefficients[0] + X_new[rows] @ coefficients[1:])


def test_a_model_tree_keeps_its_rules_and_follows_the_new_rows():
    tree, new = cw.ModelTree().fit(*shops(0)), shops(2)
    refitted = tree.refit(*shops(2, 3_000))
    np.testing.assert_array_equal(refitted.apply(new[0]), tree.apply(new[0]))
    assert tree.score(*new) < 0 < 0.97 < refitted.score(*new)


@pytest.mark.parametrize("tree", [cw.RegressionTree(max_leaf_nodes=6), cw.ModelTree()])
def test_a_split_that_no_longer_parts_the_rows_goes(tmp_path, tree):
    X, y = shops(1)
    kept = X["town"].is_in(["Oslo"]).to_numpy()
    tree.fit(*shops(0)).refit(X.filter(kept), y[kept]).save(tmp_path / "tree.json")
    assert "town" in str(tree) and "town" not in str(refitted := cw.load(tmp_path / "tree.json"))
    assert refitted.score(X.filter(kept), y[kept]) > 0.85
