"""`compare`, and model trees on the command line."""

import json

import numpy as np
import pytest

import cartwheel as cw
from tests.linear.naive import least_squares
from tests.tree.tables import awkward_table, friedman

MODELS = ["linear regression", "regression tree", "model tree"]


def test_compare_scores_what_the_estimators_predict():
    (X, y), (X_test, y_test) = friedman(1500), friedman(500, seed=1)
    table = cw.compare(X, y, X_test, y_test, max_leaf_nodes=6)
    assert table.columns == ["model", "r2", "rmse", "correlation", "leaves", "seconds"]
    assert table["model"].to_list() == MODELS
    assert table["leaves"].to_list() == [1, 6, 6]
    intercept, *slopes = least_squares(X, y, np.ones(1500))[0]
    assert table["rmse"][0] == pytest.approx(np.sqrt(np.mean((intercept + X_test @ slopes - y_test) ** 2)))
    trees = [kind(max_leaf_nodes=6).fit(X, y).score(X_test, y_test) for kind in (cw.RegressionTree, cw.ModelTree)]
    assert table["r2"][1:].to_list() == pytest.approx(trees)


def test_cross_validation_scores_unseen_rows():
    table, y, weight = awkward_table(0, 400)
    assert cw.compare(table, y, sample_weight=weight)["r2"].min() > 0.2
    assert cw.compare(table, np.random.default_rng(0).permutation(y), pruning=None)["r2"].max() < 0.02


def test_compare_names_mistakes():
    X, y = friedman(50)
    with pytest.raises(cw.CartwheelError, match="both X_test and y_test"):
        cw.compare(X, y, X)
    with pytest.raises(cw.CartwheelError, match="'depth' is not a parameter"):
        cw.compare(X, y, depth=3)
    with pytest.raises(cw.CartwheelError, match="at least 2 rows"):
        cw.compare(X[:1], y[:1])


def test_the_compare_command_gives_the_books_figures(cartwheel, shared):
    files = shared / "book/bikeSpeedVsIq_train.txt", "--test", shared / "book/bikeSpeedVsIq_test.txt"
    scores = json.loads(cartwheel("compare", *files, "--textbook", "--tol-n", 20, "--json")[1])["scores"]
    assert [scores[name]["correlation"] for name in MODELS] == pytest.approx([0.94346842, 0.96408523, 0.97604122])
    assert [scores[name]["leaves"] for name in MODELS] == [1, 7, 7]


def test_the_compare_command_prints_a_table_or_names_the_cause(cartwheel, examples):
    code, out, _ = cartwheel("compare", examples / "penguins.csv", "--target", "body_mass_g")
    assert code == 0
    assert [line[:17].strip() for line in out.splitlines()[2:]] == MODELS
    code, _, err = cartwheel("compare", examples / "penguins.csv")
    assert code == 2
    assert "needs a numeric target" in err


def test_a_numeric_target_gets_a_model_tree_beside_the_linear_baseline(cartwheel, examples):
    result = json.loads(cartwheel("fit", examples / "concrete.csv", "--json")[1])
    assert result["kind"] == "model"
    assert result["scores"]["tree"]["r2"] > 0.8 > result["scores"]["linear regression"]["r2"] > 0.5


def test_options_for_equations_reach_the_model(cartwheel, examples):
    options = [
        "--max-terms",
        "1",
        "--split-on",
        "AGE",
        "--linear-in",
        "cement",
        "--linear-in",
        "water",
        "--ridge",
        "2",
        "--extrapolation",
        "none",
    ]
    assert cartwheel("fit", examples / "concrete.csv", *options, "--all-terms", "-o", "tree.json")[0] == 0
    expected = cw.ModelTree(
        max_terms=1,
        split_features=["age"],
        linear_features=["cement", "water"],
        ridge=2,
        extrapolation=None,
        drop_terms=False,
    )
    assert cw.load("tree.json").get_params() == expected.get_params()
    for mistake, cause in (("--ridge high", "--ridge must be"), ("--kind regression --max-terms 2", "a model tree")):
        code, _, err = cartwheel("fit", examples / "concrete.csv", *mistake.split())
        assert code == 2
        assert cause in err


def test_the_textbook_model_tree(cartwheel, shared):
    out = cartwheel("fit", shared / "book/exp2.txt", "--textbook", "--tol-n", 10, "--kind", "model")[1]
    assert "x0 <= 0.285477" in out
    assert "11.9647739" in out
