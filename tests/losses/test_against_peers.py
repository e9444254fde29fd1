"""One leaf is a generalised linear model, and constant leaves are scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, TweedieRegressor
from sklearn.tree import DecisionTreeRegressor

import cartwheel as cw
from cartwheel.evaluation.scores import scores_on
from tests.losses import tables

UNSHRUNK = {"max_depth": 0, "ridge": 0.0, "drop_terms": False, "extrapolation": None}


def numbers(X):
    return X.drop("area").fill_null(0).to_numpy().astype(np.float32).astype(float)


@pytest.mark.parametrize(("criterion", "power"), [("poisson", 1), ("tweedie", 1.3), ("gamma", 2)])
def test_one_leaf_is_the_maximum_likelihood_fit(criterion, power):
    X, y, years = tables.counts()
    X, y, years = numbers(X), y.to_numpy() + 0.5 * (power == 2), years.to_numpy()
    ours = cw.ModelTree(criterion=criterion, tweedie_power=1.3, **UNSHRUNK).fit(X, y, exposure=years).predict(X)
    theirs = TweedieRegressor(power=power, alpha=0, solver="newton-cholesky", tol=1e-12).fit(X, y / years, years)
    expected = theirs.predict(X)
    np.testing.assert_allclose(ours, expected * y.sum() / (expected @ years), rtol=1e-5)


@pytest.mark.parametrize("count", [2, 3])
def test_one_leaf_is_logistic_regression(count):
    X, y = tables.classes(count)
    X, weight = numbers(X), np.arange(len(y)) % 3 + 1.0
    theirs = LogisticRegression(C=np.inf, solver="newton-cg", tol=1e-10, max_iter=1000).fit(X, y.to_numpy(), weight)
    ours = cw.LogisticTree(**UNSHRUNK).fit(X, y, weight)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


def test_a_poisson_tree_is_scikit_learns():
    X, y, years = tables.counts()
    X, shape = numbers(X), {"criterion": "poisson", "max_depth": 4, "min_samples_leaf": 30}
    theirs = DecisionTreeRegressor(**shape).fit(X, y / years, years)
    ours = cw.RegressionTree(**shape, pruning=None).fit(X, y, exposure=years)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))


def monotone_fit(X, y, signs, depth, low=-np.inf, high=np.inf):
    """Each row's mean, after trying every cut whose sides keep their order and their bounds."""
    cuts = [(0.0, None, 0)]
    for column, sign in zip(X.T, signs, strict=True) if depth else ():
        for left in (column <= value for value in np.unique(column)[:-1]):
            first, second = y[left].mean(), y[~left].mean()
            is_allowed = min(left.sum(), (~left).sum()) >= 30 and sign * (second - first) >= 0
            if is_allowed and low <= min(first, second) and max(first, second) <= high:
                cuts.append((left.sum() * (~left).sum() * (first - second) ** 2, left, sign))
    _, left, sign = max(cuts, key=lambda cut: cut[0])
    found = np.full(len(y), y.mean())
    for side, direction in () if left is None else ((left, -sign), (~left, sign)):
        middle = (y[left].mean() + y[~left].mean()) / 2
        bounds = middle if direction > 0 else low, middle if direction < 0 else high
        found[side] = monotone_fit(X[side], y[side], signs, depth - 1, *bounds)
    return found


@pytest.mark.parametrize("signs", [[-1, 1, 0], [1, -1, 1]])
def test_a_monotone_tree_takes_the_best_allowed_cuts(signs):
    X, y = tables.amounts(600)
    X, y, shape = numbers(X), y.to_numpy(), {"max_depth": 3, "min_samples_leaf": 30, "pruning": None}
    tree = cw.RegressionTree(**shape, monotonic_cst=signs).fit(X, y)
    np.testing.assert_allclose(tree.predict(X), monotone_fit(X, y, signs, 3))
    tree = cw.ClassificationTree(**shape, monotonic_cst=signs).fit(X, y > 150)
    np.testing.assert_allclose(tree.predict_proba(X)[:, 1], monotone_fit(X, y > 150, signs, 3))


def scores(estimator, *rows):
    return scores_on(model := estimator.model_, (model, model.blocks_of(*rows)))


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("estimator", [cw.LogisticTree(), cw.ClassificationTree(max_depth=1)], ids=repr)
def test_scores_of_classes(estimator, count):
    estimator.fit(*tables.classes(count))
    X, y = tables.classes(count, seed=1)
    weight, probabilities = np.arange(len(y)) % 3 + 1.0, estimator.predict_proba(X)
    found = scores(estimator, X, y, weight)
    assert found["log_loss"] == pytest.approx(metrics.log_loss(y, probabilities, sample_weight=weight))
    areas = [
        metrics.roc_auc_score(y == label, own, sample_weight=weight)
        for label, own in zip(estimator.classes_, probabilities.T, strict=True)
    ]
    assert found["auc"] == pytest.approx(np.mean(areas))


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_scores_of_amounts(power):
    tree = cw.ModelTree(criterion="tweedie", tweedie_power=power).fit(*tables.amounts())
    X, y = tables.amounts(seed=1)
    found, predicted = scores(tree, X, y), tree.predict(X)
    assert found["deviance"] == pytest.approx(metrics.mean_tweedie_deviance(y, predicted, power=power))
    assert found["d2"] == pytest.approx(metrics.d2_tweedie_score(y, predicted, power=power))
    assert found["balance"] == pytest.approx(predicted.sum() / y.sum())
