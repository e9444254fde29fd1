"""What a tree is scored on and says of itself, for targets and weights as people have them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

import cartwheel as cw

FRAUDS = pl.DataFrame({"abroad": np.arange(1_000) < 100, "y": ["fraud"] * 20 + ["fine"] * 970 + ["fraud"] * 10})


def test_class_weights_do_not_hide_the_share_of_real_rows(tmp_path):
    X, y = FRAUDS[:, :1], FRAUDS["y"]
    tree = cw.ClassificationTree(class_weight="balanced").fit(X, y)
    tree.save(tmp_path / "tree.json")
    for text in str(tree), tree.to_dot(), str(cw.load(tmp_path / "tree.json")):
        assert "fraud (20%; 89% weighted)" in text
    assert tree.predict_proba(X[:1])[0, 1] == pytest.approx(0.89, abs=0.005)
    leaf = tree.leaves().filter(pl.col("class") == "fraud").row(0, named=True)
    assert [leaf["share[fraud]"], leaf["error_rate"]] == pytest.approx([0.2, 0.8])
    assert leaf["weighted_share[fraud]"] == pytest.approx(0.89, abs=0.005)
    tree.report(tmp_path / "report.html", X, y)
    assert "[1,0.2]" in (tmp_path / "report.html").read_text()


def test_a_share_of_sample_weight_says_so():
    tree = cw.ClassificationTree().fit(FRAUDS[:, :1], FRAUDS["y"], np.where(FRAUDS["y"] == "fraud", 16, 1))
    assert "fraud (80% by weight)" in str(tree)


def test_a_report_calls_rows_held_out_only_where_that_is_known(cartwheel, examples):
    cartwheel("fit", examples / "concrete.csv", "-o", "tree.json", "--report", "fit.html")
    table = cw.read_table(examples / "concrete.csv")
    cw.load("tree.json").report("given.html", table[:, :-1], table[:, -1])
    known, given = Path("fit.html").read_text(), Path("given.html").read_text()
    assert "over the held-out rows" in known and '"heldName":"Held-out"' in known
    assert "over the given rows" in given and '"heldName":"Given"' in given
    assert "held-out rows" not in given.lower()


@pytest.mark.parametrize("values", [(0, 1), (1, 2), (-1.0, 1.0)])
def test_two_whole_numbers_are_classes_unless_the_options_say_otherwise(cartwheel, values):
    x = np.random.default_rng(0).random(300)
    pl.DataFrame({"x": x, "y": np.where(x > 0.5, *values)}).write_csv("table.csv")
    _, output, notes = cartwheel("fit", "table.csv", "--json")
    assert json.loads(output)["kind"] == "classification"
    assert "Took the two values of 'y' as classes" in notes
    for options in ["--kind", "model"], ["--max-terms", 1], ["--textbook"]:
        assert json.loads(cartwheel("fit", "table.csv", "--json", *options)[1])["kind"] == "model"


@pytest.mark.parametrize("library", ["pandas", "arrow"])
def test_any_table_is_divided_as_a_polars_one_is(library):
    table = pl.DataFrame({"id": range(200), "y": [None, *np.linspace(0, 1, 199)]})
    parts = cw.hold_out(table.to_pandas() if library == "pandas" else table.to_arrow(), "y")
    for part, expected in zip(parts, cw.hold_out(table, "y"), strict=True):
        assert np.asarray(part["id"]).tolist() == expected["id"].to_list()
    with pytest.raises(cw.CartwheelError, match="not ndarray"):
        cw.hold_out(table.to_numpy(), "y")


def test_score_reads_a_target_as_fit_does():
    X = pd.DataFrame({"x": np.arange(200) // 50})
    assert cw.RegressionTree().fit(X, y := pd.to_timedelta(X["x"], "D")).score(X, y) == 1
    for y in pd.cut(X["x"], 2), (X["x"] > 1).astype(object):
        assert cw.ClassificationTree().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("depth", [1, 2])
def test_shallow_trees_boost_as_well_as_scikit_learns(depth):
    X, y = make_classification(2_000, 10, n_informative=6, flip_y=0.1, random_state=0)
    trees = cw.ClassificationTree(max_depth=depth), DecisionTreeClassifier(max_depth=depth)
    ours, theirs = (AdaBoostClassifier(tree, random_state=0).fit(X[:1_000], y[:1_000]) for tree in trees)
    assert len(ours.estimators_) == 50
    assert ours.score(X[1_000:], y[1_000:]) > theirs.score(X[1_000:], y[1_000:]) - 0.02
