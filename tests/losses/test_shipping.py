"""Rules, files, exports, explanations and commands all give what `predict` does."""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from tests.losses import tables
from tests.render.engines import ENGINES, assert_same, run_onnx, run_sql

NEW = tables.policies(300, seed=5)[0]
FITS = {
    "rate": lambda: cw.ModelTree(criterion="poisson").fit(*tables.counts()[:2], exposure=tables.counts()[2]),
    "sum": lambda: cw.ModelTree(max_leaf_nodes=3).fit(*tables.amounts()),
    "gamma rules": lambda: cw.RegressionTree(criterion="gamma", max_leaf_nodes=6).fit(*tables.amounts()),
    "odds": lambda: cw.LogisticTree().fit(*tables.classes()),
    "odds, cut": lambda: fitted("odds").with_threshold(0.2, "a"),
    "scores, cut": lambda: cw.LogisticTree().fit(*tables.classes(3)).with_threshold(positive="b", costs=(4, 1)),
    "rules, cut": lambda: cw.ClassificationTree(max_leaf_nodes=6).fit(*tables.classes()).with_threshold(0.8),
}
every_fit = pytest.mark.parametrize("name", FITS)


@cache
def fitted(name):
    return FITS[name]()


@every_fit
@pytest.mark.parametrize("engine", ENGINES)
def test_exports_predict_alike(name, engine):
    assert_same(engine, tree := fitted(name), NEW)
    if hasattr(tree, "classes_") and engine == "onnx":
        np.testing.assert_allclose(run_onnx(tree.to_onnx(), NEW)[1], tree.predict_proba(NEW), rtol=1e-9)
    elif hasattr(tree, "classes_"):
        rows = run_sql(engine, tree.to_sql(engine, probabilities=True), NEW)
        np.testing.assert_allclose([row[1:] for row in rows], tree.predict_proba(NEW), rtol=1e-9)


@every_fit
@pytest.mark.parametrize("engine", ENGINES[:-1])
def test_reasons_are_the_largest_contributions_in_the_command_and_in_sql(cartwheel, name, engine):
    (tree := fitted(name)).save("tree.json")
    NEW.write_csv("new.csv")
    found = json.loads(cartwheel("predict", "tree.json", "new.csv", "--reasons", 2, "--json")[1])
    contributions = tree.explain(NEW).select(r"^contribution.*$").to_numpy()
    strengths = contributions if hasattr(tree, "classes_") else np.abs(contributions)
    assert found["reason_1"] == [NEW.columns[row.argmax()] if row.max() > 0 else None for row in strengths]
    _, *columns = zip(*run_sql(engine, tree.to_sql(engine, reasons=2), NEW), strict=True)
    for column, key in zip(columns, ("reason_1", "effect_1", "reason_2", "effect_2"), strict=True):
        assert list(column) == pytest.approx(found[key])


@every_fit
def test_a_saved_model_is_the_same(tmp_path, name):
    (tree := fitted(name)).save(tmp_path / "tree.json")
    opened = cw.load(tmp_path / "tree.json")
    assert (type(opened), opened.rules(), opened.to_dot()) == (type(tree), tree.rules(), tree.to_dot())
    assert opened.explain(NEW).equals(tree.explain(NEW)) and opened.leaves().equals(tree.leaves())


def test_a_threshold_decides_the_class():
    tree = fitted("scores, cut")
    probabilities, predicted = tree.predict_proba(NEW), tree.predict(NEW)
    others = np.where(probabilities[:, 0] >= probabilities[:, 2], "a", "c")
    assert (predicted == np.where(probabilities[:, 1] >= 0.2, "b", others)).all() and len(set(predicted)) == 3
    assert "predicts b where the probability of that is 0.2 or more" in tree.rules()
    for arguments, message in ((1.0, "b"), "between 0 and 1"), ((0.5,), "name the positive"), ((0.5, "z"), "not among"):
        with pytest.raises(cw.CartwheelError, match=message):
            tree.with_threshold(*arguments)


@pytest.mark.parametrize(
    ("name", "total"), [("rate", "log_prediction"), ("odds", "log_odds"), ("scores, cut", "log_score")]
)
def test_contributions_add_up_under_a_link(name, total):
    table = fitted(name).explain(NEW)
    parts = table.select(pl.sum_horizontal("baseline", "clipping", r"^contribution.*$")).to_series()
    np.testing.assert_allclose(parts, table[total], atol=1e-12)
    assert table["prediction"].to_list() == fitted(name).predict(NEW).tolist()


def test_explain_follows_one_class():
    first, second = (fitted("odds").explain(NEW, positive=label) for label in "ab")
    np.testing.assert_allclose(second["probability"], fitted("odds").predict_proba(NEW)[:, 1])
    np.testing.assert_allclose(1 / (1 + np.exp(-second["log_odds"])), second["probability"])
    np.testing.assert_allclose(first["contribution[power]"], -second["contribution[power]"])


def test_the_printed_multipliers_give_the_prediction():
    X, y, _ = tables.counts()
    X = X.select("area", speed=pl.col("power").fill_null(0) * 1000 + 5000).filter(young := X["age"] < 35)
    tree = cw.ModelTree(criterion="poisson", max_depth=0, extrapolation=None).fit(X, y.filter(young))
    text = tree.rules()
    found = np.full(len(X), float(re.search(r"claims = (\S+)", text)[1]))
    for factor, level in re.findall(r"× (\S+) if area is (\w+)", text):
        found *= float(factor) ** (X["area"] == level).to_numpy()
    factor, step, origin = map(float, re.search(r"× (\S+) per (\d+) of speed above (\d+)", text).groups())
    np.testing.assert_allclose(found * factor ** ((X["speed"].to_numpy() - origin) / step), tree.predict(X), rtol=1e-9)


def test_the_plots_show_the_rows_own_figures():
    X, y = tables.classes(seed=1)
    tree = fitted("odds").with_threshold(positive="b")
    ranked = (y == "b").to_numpy()[np.argsort(-tree.predict_proba(X)[:, 1])]
    taken, found = tree.plot_gains(X, y).lines[1].get_data()
    assert np.interp(0.3, taken, found) == pytest.approx(ranked[:900].sum() / ranked.sum(), abs=0.005)
    actual = tree.plot_calibration(X, y).lines[1].get_ydata()
    np.testing.assert_allclose(actual.astype(float), ranked.reshape(10, -1).mean(axis=1)[::-1], atol=0.02)


def run_json(cartwheel, *arguments):
    code, output, notes = cartwheel(*arguments, "--json")
    assert code == 0, notes
    return json.loads(output)


def test_fit_takes_a_logistic_tree_only_where_it_is_clearly_better(cartwheel):
    X, y = tables.classes(4)
    X.with_columns(y).write_csv("smooth.csv")
    X.with_columns(risk=(pl.col("age") < 35) & (pl.col("noise") > 0.3)).write_csv("steps.csv")
    smooth, steps = (run_json(cartwheel, "fit", name, "--report", "page.html") for name in ("smooth.csv", "steps.csv"))
    assert (smooth["kind"], steps["kind"]) == ("logistic", "classification")
    assert "Chose a logistic" in str(smooth["notes"]) and "Chose a classification" in str(steps["notes"])
    assert list(smooth["scores"]) == ["tree", "logistic regression", "commonest class"]
    assert smooth["scores"]["tree"]["auc"] > smooth["scores"]["logistic regression"]["auc"] > 0.5
    found, missed = (sum(own[key] for own in smooth["classes"].values()) for key in ("found", "missed"))
    assert found + missed == 600 and found / 600 == pytest.approx(smooth["scores"]["tree"]["accuracy"])


def test_costs_and_a_monotone_column_are_about_the_positive_class(cartwheel):
    X, y = tables.classes()
    X.with_columns(y).write_csv("risk.csv")
    options = "--kind", "logistic", "--positive", "A", "--increasing", "age"
    even, wary = (
        run_json(cartwheel, "fit", "risk.csv", *options, "--costs", c, "-o", "t.json") for c in ("1:1", "9:1")
    )
    assert wary["classes"]["a"]["missed"] < even["classes"]["a"]["missed"]
    young, old = (cw.load("t.json").predict_proba(NEW.with_columns(age=age))[:, 0] for age in (20, 70))
    assert (old >= young).all() and (old > young).any()


@pytest.mark.parametrize("workers", [(), ("--workers", 1)])
def test_an_exposure_from_fit_to_predict(cartwheel, workers):
    X, y, years = tables.counts()
    X.with_columns(years, y).write_csv("claims.csv")
    result = run_json(
        cartwheel, "fit", "claims.csv", "--exposure", "Years", "-o", "t.json", "--report", "p.html", *workers
    )
    assert result["columns"] == X.columns and "claims / years" in result["rules"]
    assert result["scores"]["tree"]["deviance"] < result["scores"]["Poisson regression"]["deviance"]
    assert "Whether its predictions come true" in Path("p.html").read_text()
    totals = run_json(cartwheel, "predict", "t.json", "claims.csv", "--exposure", "years", *workers)["prediction"]
    np.testing.assert_allclose(totals, cw.load("t.json").predict(X, years))
    assert run_json(cartwheel, "prune", "t.json", "claims.csv")["scores"]["after"]["balance"] == pytest.approx(
        1, abs=0.03
    )


def test_fit_points_to_the_loss_that_suits(cartwheel):
    X, y, _ = tables.counts()
    amounts = tables.amounts()[1] ** 1.5
    for target, loss in (y, "poisson"), (amounts, "gamma"), (amounts * (y > 0), "tweedie"), (amounts.log(), None):
        X.with_columns(y=target).write_csv("table.csv")
        assert re.findall(r"--criterion (\w+)", cartwheel("fit", "table.csv")[2]) == [loss] * bool(loss)
