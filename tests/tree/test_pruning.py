import json

import numpy as np
import pytest

import cartwheel as cw
from cartwheel.data.blocks import Rows
from cartwheel.data.encoding import encode
from cartwheel.evaluation.cross_validation import pruning_folds
from tests.tree import naive
from tests.tree.tables import awkward_table, friedman


def read(path):
    table = cw.read_table(path)
    return table[:, :-1], table[:, -1]


@pytest.mark.parametrize("name", ["concrete", "carseats", "auto"])
def test_pruning_table_is_rparts(shared, name):
    rpart = json.loads((shared / "reference/rpart_pruning.json").read_text())[name]
    tree = cw.RegressionTree(min_samples_leaf=rpart["min_samples_leaf"], pruning=None)
    path = tree.fit(*read(shared / f"regression/{name}.csv")).pruning_path_
    assert path["leaves"][:8].to_list() == rpart["leaves"]
    np.testing.assert_allclose(path["relative_error"][:8], rpart["relative_sse"], rtol=1e-8)
    np.testing.assert_allclose(path["cp"][:8], rpart["cp"], rtol=1e-8)
    assert path["leaves"][-1] == tree.get_n_leaves() == rpart["full_leaves"]
    assert path["relative_error"][-1] == pytest.approx(rpart["full_relative_sse"], rel=1e-8)


def test_default_accuracy_is_at_least_rparts(shared):
    rpart = {"churn": 0.9368, "credit_data": 0.7705, "iris": 0.9533, "kyphosis": 0.7531, "penguins": 0.9448}
    accuracies = []
    for name in rpart:
        X, y = read(shared / f"classification/{name}.csv")
        folds, y = np.random.RandomState(0).permutation(len(y)) % 5, y.to_numpy()
        right = 0
        for test in (folds == fold for fold in range(5)):
            right += np.sum(cw.ClassificationTree().fit(X.filter(~test), y[~test]).predict(X.filter(test)) == y[test])
        accuracies.append(right / len(y))
    assert np.mean(accuracies) >= np.mean(list(rpart.values()))


@pytest.mark.parametrize("seed", range(10))
def test_each_price_gives_the_cheapest_of_all_subtrees(seed):
    table, y, weight = awkward_table(seed, 80)
    limits = {"max_leaf_nodes": 14, "min_samples_leaf": 1}
    whole = cw.RegressionTree(pruning=None, **limits).fit(table, y, weight)
    errors, path = whole.model_.tree.nodes["cost"] / weight.sum(), whole.pruning_path_
    options = [(errors[list(leaves)].sum(), len(leaves)) for leaves in naive.subtrees(whole.model_.tree)]
    for leaves, alpha, error in path.select("leaves", "alpha", "error").iter_rows():
        price = alpha * (1 + 1e-6) + 1e-12
        assert min(options, key=lambda option: option[0] + price * option[1]) == (pytest.approx(error), leaves)
        assert cw.RegressionTree(ccp_alpha=price, **limits).fit(table, y, weight).get_n_leaves() == leaves


@pytest.mark.parametrize("class_count", [0, 3])
@pytest.mark.parametrize("seed", range(5))
def test_pruning_on_held_out_rows_finds_the_best_subtree(seed, class_count):
    kind = cw.ClassificationTree if class_count else cw.RegressionTree
    whole = kind(pruning=None, max_leaf_nodes=12).fit(*awkward_table(seed, 150, class_count))
    before, tree = whole.to_dict(), whole.model_.tree
    table, y, weight = awkward_table(seed + 100, 60, class_count)

    def loss(predicted, rows):
        return np.sum(weight[rows] * (predicted != y[rows] if class_count else (predicted - y[rows]) ** 2))

    outcomes = tree.values.argmax(axis=1) if class_count else tree.values[:, 0]
    rows = naive.rows_of_nodes(tree, encode(table, whole.model_.schema))
    least, fewest = min(
        (round(sum(loss(outcomes[leaf], rows[leaf]) for leaf in leaves), 8), len(leaves))
        for leaves in naive.subtrees(tree)
    )
    pruned = whole.prune(table, y, weight)
    assert loss(pruned.predict(table), slice(None)) == pytest.approx(least)
    assert pruned.get_n_leaves() == fewest
    assert whole.to_dict() == before


def test_cross_validated_errors_are_those_of_refitting():
    X, y = friedman(200)
    path = cw.RegressionTree(min_samples_leaf=8).fit(X, y).pruning_path_
    for place in (1, 4, len(path) - 2):
        price, errors = (path["alpha"][place] * path["alpha"][place - 1]) ** 0.5, np.full(200, np.nan)
        for fold in pruning_folds(200, seed=0):
            training = fold.trains_on(Rows(X, y, None))
            tree = cw.RegressionTree(min_samples_leaf=8, ccp_alpha=price).fit(X[training], y[training])
            errors[~training] = (tree.predict(X[~training]) - y[~training]) ** 2
        assert path["cv_error"][place] == pytest.approx(errors.mean())
        assert path["cv_standard_error"][place] == pytest.approx(errors.std() / 200**0.5)


def test_sizes_by_rule_and_by_request():
    X, y = friedman(1_500)
    trees = [cw.RegressionTree(pruning=rule).fit(X, y) for rule in ("1se", "auto", None)]
    assert trees[0].get_n_leaves() < trees[1].get_n_leaves() < trees[2].get_n_leaves()
    assert [trees[2].prune(n_leaves=size).get_n_leaves() for size in range(1, 60)] == list(range(1, 60))
    assert trees[1].prune(n_leaves=10**9).to_dict() == trees[1].to_dict()
    with pytest.raises(cw.CartwheelError, match="either held-out rows"):
        trees[0].prune(X, y, n_leaves=3)


@pytest.mark.parametrize("scale", [1e-80, 1e-6, 1e9, 1e80])
def test_default_size_does_not_depend_on_the_targets_scale(scale):
    X, y = friedman(500)
    assert (cw.RegressionTree().fit(X, y * scale).apply(X) == cw.RegressionTree().fit(X, y).apply(X)).all()


def test_noise_gets_one_leaf():
    random = np.random.default_rng(0)
    assert cw.RegressionTree().fit(random.random((2_000, 5)), random.normal(size=2_000)).get_n_leaves() == 1
