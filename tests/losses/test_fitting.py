import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, mean_poisson_deviance

import cartwheel as cw
from tests.losses import tables


def test_the_regimes_of_a_rate_are_found_and_the_total_balances():
    X, y, years = tables.counts()
    tree = cw.ModelTree(criterion="poisson").fit(X, y, exposure=years)
    assert tree.leaves()["conditions"].to_list() == ["age <= 34.5", "age > 34.5"]
    assert tree.predict(X, years).sum() == pytest.approx(y.sum(), rel=2e-4)
    np.testing.assert_allclose(tree.predict(X, years), tree.predict(X) * years.to_numpy())
    (X, y, years), truth = tables.counts(seed=1), np.exp(tables.policies(seed=1)[1])
    assert mean_poisson_deviance(y, tree.predict(X, years)) < 1.06 * mean_poisson_deviance(y, truth * years.to_numpy())


@pytest.mark.parametrize("count", [2, 3])
def test_a_logistic_tree_beats_its_rivals_where_it_should(count):
    rivals = cw.LogisticTree(), cw.LogisticTree(max_depth=0), cw.ClassificationTree()
    X, y = tables.classes(count, seed=1)
    ours, *others = (log_loss(y, tree.fit(*tables.classes(count)).predict_proba(X)) for tree in rivals)
    assert ours < 0.98 * min(others)


@pytest.mark.parametrize("options", [{}, {"ridge": 0.0}, {"extrapolation": None}], ids=str)
@pytest.mark.parametrize("count", [2, 3])
def test_separable_classes_give_finite_equations(count, options):
    X = np.arange(300.0)[:, None]
    tree = cw.LogisticTree(**options).fit(X, y := np.arange(300) * count // 300)
    probabilities = tree.predict_proba(np.vstack([X, [[-1e300], [1e300]]]))
    assert (probabilities > 0).all() and (probabilities < 1).all() and tree.score(X, y) > 0.98
    assert "inf" not in tree.rules() and "nan" not in tree.rules()


@pytest.mark.parametrize("kind", [cw.ModelTree, cw.RegressionTree])
def test_units_of_the_amount_and_of_the_exposure_do_not_matter(kind):
    X, y = tables.amounts()
    plain, scaled = (kind(criterion="gamma").fit(X, y * unit, exposure=np.full(len(y), 1 / unit)) for unit in (1, 1e6))
    np.testing.assert_allclose(scaled.predict(X), 1e12 * plain.predict(X), rtol=0.03)


@pytest.mark.parametrize("kind", [cw.ModelTree, cw.RegressionTree])
def test_one_claim_in_a_whole_table_gives_its_rate(kind):
    tree = kind(criterion="poisson").fit(X := tables.policies(500)[0], np.arange(500) == 7)
    assert tree.predict(X).sum() == pytest.approx(1, rel=1e-3) and tree.predict(X).min() > 0


@pytest.mark.parametrize("criterion", ["poisson", "tweedie", "gamma"])
def test_a_constant_amount_is_predicted(criterion):
    tree = cw.ModelTree(criterion=criterion).fit(X := tables.policies(30)[0], np.full(30, 3.0))
    np.testing.assert_allclose(tree.predict(X), 3)


def test_a_group_far_below_the_mean_keeps_its_own_level(tmp_path):
    X = np.arange(1000.0)[:, None]
    y = np.where(X[:, 0] < 500, 1.0, 1e5) * (np.arange(1000) % 3)
    cw.ModelTree(criterion="tweedie", max_terms=0).fit(X, y).save(tmp_path / "tree.json")
    np.testing.assert_allclose(
        cw.load(tmp_path / "tree.json").predict(X[[0, -1]]), [1, 1e5], rtol=0.5
    )  # it is shrunk a little


def test_rows_with_no_exposure_and_no_claims_are_left_out():
    X, y, years = tables.counts()
    kept = (y > 0) | (years > 1)
    whole = cw.RegressionTree(criterion="poisson", max_depth=3, pruning=None).fit(X, y, exposure=years * kept)
    part = cw.RegressionTree(**whole.get_params()).fit(X.filter(kept), y.filter(kept), exposure=years.filter(kept))
    np.testing.assert_allclose(whole.predict(X), part.predict(X))


@pytest.mark.parametrize(
    ("estimator", "y", "options", "message"),
    [
        (cw.ModelTree(criterion="poisson"), [1, -1, 2], {}, "negative in row 2"),
        (cw.RegressionTree(criterion="gamma"), [1, 2, 0], {}, "zero in row 3.*tweedie"),
        (cw.ModelTree(criterion="poisson"), [0, 0, 0], {}, "zero in every row"),
        (cw.ModelTree(criterion="poisson"), [1, 2, 0], {"exposure": [1, 0, 1]}, "though the exposure is, in row 2"),
        (cw.ModelTree(criterion="poisson"), [1, 2, 0], {"exposure": [1, 1, -1]}, "exposure is negative in row 3"),
        (cw.ModelTree(criterion="tweedie", tweedie_power=3), [1, 2, 0], {}, "from 1 to 2"),
        (cw.LogisticTree(), ["a", "a", "a"], {}, "only one class"),
        (cw.LogisticTree(monotonic_cst={"city": 1}), ["a", "b", "a"], {}, "'city' is text"),
        (cw.RegressionTree(monotonic_cst={"sise": 1}), [1, 2, 3], {}, "'sise', which is not a column"),
        (cw.ClassificationTree(monotonic_cst={"size": 1}), ["a", "b", "c"], {}, "two classes"),
    ],
)
def test_bad_input_is_named(estimator, y, options, message):
    with pytest.raises(cw.CartwheelError, match=message):
        estimator.fit(pl.DataFrame({"size": [1, 2, 3], "city": ["x", "y", "x"]}), y, **options)


def assert_monotone(tree, X):
    """Each row keeps its other values while one column runs from far below its range to far above."""
    rows = X[:60]
    for name, sign in tree.monotonic_cst.items():
        values = np.concatenate([[-1e9], np.linspace(X[name].min() - 1, X[name].max() + 1, 150), [1e9]])
        grid = rows.drop(name).join(pl.DataFrame({name: values}), how="cross", maintain_order="left_right")
        found = tree.predict_proba(grid)[:, 1] if hasattr(tree, "classes_") else tree.predict(grid)
        assert (sign * np.diff(found.reshape(len(rows), -1)) >= -1e-15).all()


@pytest.mark.parametrize("signs", [{"age": -1}, {"age": 1, "power": -1}, {"power": 1, "noise": 1}], ids=str)
@pytest.mark.parametrize(
    "estimator",
    [
        cw.RegressionTree(pruning=None),
        cw.RegressionTree(criterion="gamma"),
        cw.RegressionTree(pruning=None, max_bins=16, max_depth=5),
        cw.ClassificationTree(pruning=None, criterion="entropy"),
        cw.ModelTree(pruning=None, max_depth=3),
        cw.ModelTree(criterion="gamma", max_terms=2),
        cw.LogisticTree(pruning=None, max_depth=3, ridge=1.0),
    ],
    ids=repr,
)
def test_a_monotone_rule_holds_for_every_row_after_pruning_and_refitting_too(estimator, signs):
    table = tables.classes if hasattr(estimator, "class_weight") else tables.amounts
    X, y = table()
    tree = estimator.set_params(monotonic_cst=signs).fit(X, y)
    assert len(np.unique(tree.predict(X))) > 1
    for each in tree, tree.prune(n_leaves=3), tree.refit(*table(row_count=400, seed=1)):
        assert_monotone(each, X)


def test_dask_gives_the_local_fit():
    X, y, years = tables.counts()
    parts = dd.from_pandas(X.with_columns(y, years).to_pandas(), npartitions=3)
    local = cw.ModelTree(criterion="poisson").fit(X, y, exposure=years)
    spread = cw.ModelTree(criterion="poisson").fit(parts[X.columns], parts["claims"], exposure=parts["years"])
    totals = spread.predict(parts[X.columns], parts["years"]).compute()
    np.testing.assert_allclose(totals, local.predict(X, years), rtol=0.02)
    with pytest.raises(cw.CartwheelError, match="negative in row 2,001"):
        cw.RegressionTree(criterion="poisson").fit(
            da.ones((3000, 2), chunks=900), da.arange(1999, -1001, -1, chunks=900)
        )

    X, y = tables.classes(3)
    parts = dd.from_pandas(X.with_columns(y).to_pandas(), npartitions=3)
    spread = cw.LogisticTree().fit(parts[X.columns], parts["risk"])
    np.testing.assert_allclose(spread.predict_proba(X), cw.LogisticTree().fit(X, y).predict_proba(X), atol=0.02)


def test_a_monotone_rule_holds_in_the_branches_that_workers_grow():
    X, y = tables.amounts(70_000)
    parts = dd.from_pandas(X.with_columns(y).to_pandas(), npartitions=2)
    tree = cw.RegressionTree(pruning=None, min_samples_leaf=50, monotonic_cst={"age": -1, "power": 1})
    assert_monotone(tree.fit(parts[X.columns], parts["cost"]), X)
