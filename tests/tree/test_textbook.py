"""The classic algorithm on the data of chapter 9 of Harrington's Machine Learning in Action."""

import numpy as np
import pytest

import cartwheel as cw


def test_one_step(book):
    leaves = cw.RegressionTree.textbook().fit(*book("ex00")).leaves()
    assert leaves["conditions"].to_list() == ["x0 <= 0.48813", "x0 > 0.48813"]
    np.testing.assert_allclose(leaves["mean"], [-0.04465029, 1.01809677], atol=1e-8)


def test_five_steps(book):
    tree = cw.RegressionTree.textbook().fit(*book("ex0"))
    assert tree.to_dict()["nodes"]["threshold"][0] == 0.39435
    assert tree.leaves()["conditions"].to_list() == [
        "x1 <= 0.197834",
        "0.197834 < x1 <= 0.39435",
        "0.39435 < x1 <= 0.582002",
        "0.582002 < x1 <= 0.797583",
        "x1 > 0.797583",
    ]
    means = [-0.02383816, 1.02895837, 1.98003507, 2.98362095, 3.98716320]
    np.testing.assert_allclose(tree.leaves()["mean"], means, atol=1e-8)


def test_bike_speeds(book):
    tree = cw.RegressionTree.textbook(1, 20).fit(*book("bikeSpeedVsIq_train"))
    X, y = book("bikeSpeedVsIq_test")
    assert tree.get_n_leaves() == 7
    assert np.corrcoef(tree.predict(X), y)[0, 1] == pytest.approx(0.96408523, abs=1e-8)
    assert tree.score(X, y) == pytest.approx(0.92578633, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "limits", "leaves"), [("sine", (1, 10), 8), ("ex2", (1, 4), 42), ("ex2", (0, 1), 200)]
)
def test_sizes(book, name, limits, leaves):
    assert cw.RegressionTree.textbook(*limits).fit(*book(name)).get_n_leaves() == leaves


def test_pruning_on_the_test_file(book):
    whole = cw.RegressionTree.textbook(0, 1).fit(*book("ex2"))
    X, y = book("ex2test")
    pruned = whole.prune(X, y)
    assert pruned.get_n_leaves() == 2
    errors = [np.sum((tree.predict(X) - y) ** 2) for tree in (whole, pruned)]
    np.testing.assert_allclose(errors, [137727.82, 70698.95], atol=0.01)
