import json

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from cartwheel.tree.settings import TreeSettings
from cartwheel.workflows.trees import Labelled, experiment_on


def test_fit_prints_the_top_and_saves_the_whole(cartwheel, shared):
    code, out, err = cartwheel("fit", shared / "regression/ames.csv", "--kind", "regression", "-o", "ames.json")
    assert code == 0
    assert "Read 2,930 rows" in err
    assert "586 held-out rows" in out
    assert "--full" in out
    assert len(out.splitlines()) < 60
    assert str(cw.load("ames.json")).splitlines()[0] == out.splitlines()[0]


def test_json_is_one_object(cartwheel, examples):
    result = json.loads(cartwheel("fit", examples / "penguins.csv", "--json", "--max-leaves", 3)[1])
    assert (result["kind"], result["target"], result["leaves"]) == ("classification", "species", 3)
    assert result["scores"]["tree"]["accuracy"] > 0.9 > result["scores"]["commonest class"]["accuracy"]


@pytest.mark.parametrize("all_rows", [False, True])
def test_scores_cannot_be_earned_by_memorising(all_rows):
    random = np.random.default_rng(0)
    table = Labelled(pl.DataFrame({"x": random.random(500)}), pl.Series("y", random.normal(size=500)))
    settings = TreeSettings("regression", pruning=None, min_samples_leaf=1)
    result = experiment_on(table, settings, all_rows).run(settings)
    assert len(result.model.tree.leaves) == (500 if all_rows else 400)
    assert result.scores["tree"]["r2"] < -0.5


def test_a_class_with_one_row_is_trained_on():
    table = Labelled(pl.DataFrame({"x": np.arange(200)}), pl.Series("y", ["a"] + ["b"] * 199))
    assert experiment_on(table, TreeSettings("classification")).training.classes.tolist() == ["a", "b"]


def test_textbook_with_a_test_file(cartwheel, shared):
    train, test = (shared / f"book/bikeSpeedVsIq_{part}.txt" for part in ("train", "test"))
    out = cartwheel("fit", train, "--test", test, "--textbook", "--tol-n", 20, "--kind", "regression", "--json")[1]
    scores = json.loads(out)["scores"]["tree"]
    assert (scores["r2"], scores["correlation"]) == pytest.approx((0.92578633, 0.96408523))


def test_prune(cartwheel, shared):
    whole = "--textbook", "--tol-s", 0, "--tol-n", 1, "--kind", "regression"
    cartwheel("fit", shared / "book/ex2.txt", *whole, "-o", "whole.json")
    result = json.loads(cartwheel("prune", "whole.json", shared / "book/ex2test.txt", "-o", "cut.json", "--json")[1])
    assert (result["leaves_before"], result["leaves"], cw.load("cut.json").get_n_leaves()) == (200, 2, 2)
    assert "9 leaves" in cartwheel("prune", "whole.json", "--leaves", 9)[1]
    assert "is an input" in cartwheel("prune", "whole.json", "--leaves", 9, "-o", "whole.json")[2]


def test_weights_and_rows_with_no_target(cartwheel, tmp_path):
    (tmp_path / "table.csv").write_text("x,w,y\n1,3,0\n1,1,4\n1,1,\n")
    _, out, err = cartwheel("fit", "table.csv", "--weights", "w", "--kind", "regression")
    assert "all rows → 1 " in out
    assert "Dropped 1 row with no target" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "speceis"], "Did you mean 'species'"),
        (["--kind", "regression"], "must be numbers"),
        (["--kind", "forest"], "kind must be one of"),
        (["--tol-s", "2"], "--textbook"),
        (["--max-depth", "deep"], "--max-depth"),
        (["--colour"], "--colour"),
        (["-o", "nowhere/model.json"], "Cannot write nowhere/model.json"),
    ],
)
def test_a_mistake_exits_2_and_names_the_cause(cartwheel, examples, arguments, cause):
    code, out, err = cartwheel("fit", examples / "penguins.csv", *arguments)
    assert (code, out) == (2, "")
    assert cause in err
    assert len(err[err.index("Error:") :].splitlines()) <= 2
