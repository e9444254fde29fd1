import json

import numpy as np
import pytest

import cartwheel as cw
from cartwheel.cli.main import run
from tests.explorer.driving import Explorer

TARGET = "compressive_strength"


@pytest.fixture(scope="module")
def parts(examples):
    return [(part.drop(TARGET), part[TARGET]) for part in cw.hold_out(cw.read_table(examples / "concrete.csv"), TARGET)]


def rmse(tree, X, y):
    return np.sqrt(np.mean((tree.predict(X) - y.to_numpy()) ** 2))


def test_the_classic_window_on_sine(page, serve, shared):
    explorer = Explorer(page, serve(shared / "book" / "sine.txt").address)
    explorer.pick("Regression").pick("Classic algorithm").type("tol_s", 1).type("tol_n", 10)
    steps = explorer.pixels("fit")
    assert explorer.leaves == page.locator(".node.leaf").count() == 8
    assert explorer.pick("Model tree").leaves == 6
    assert explorer.pixels("fit") != steps
    explorer.click(".node.leaf >> nth=0")
    assert "× x0" in explorer.text("#node .equation")


def test_the_first_tree_is_the_command_lines(explorer, examples, capsys):
    run(["fit", str(examples / "concrete.csv"), "--json"])
    printed = json.loads(capsys.readouterr().out)
    explorer.example("concrete.csv")
    assert explorer.leaves == printed["leaves"]
    held_out = {name.lower(): figures[1] for name, figures in explorer.scores.items()}
    assert held_out == {name.split()[0]: f"{scores['r2']:z.3f}" for name, scores in printed["scores"].items()}
    assert "linear" in held_out


def test_the_slider_prunes_and_redraws_without_a_refit(concrete, parts, monkeypatch):
    monkeypatch.setattr("cartwheel.workflows.trees.Experiment.run", None)
    before, chosen = [concrete.pixels(chart) for chart in ("fit", "curve")], concrete.leaves
    concrete.page.focus("#size")
    for key in ["Home", *["ArrowRight"] * 5]:
        concrete.page.keyboard.press(key)
    assert concrete.settled().leaves == concrete.page.locator(".node.leaf").count() == 6
    assert not {concrete.pixels(chart) for chart in ("fit", "curve")} & set(before)
    tree = cw.RegressionTree().fit(*parts[0]).prune(n_leaves=6)
    shown = list(map(float, concrete.scores["Tree"][2:]))
    assert shown == pytest.approx([rmse(tree, *part) for part in parts], rel=1e-3)
    assert concrete.click("#to-best").leaves == chosen
    assert 1 < concrete.click("#curve canvas").leaves < chosen


def test_each_limit_shapes_the_tree(concrete, parts):
    concrete.type("depth", 4).type("tol_n", 40).type("tol_s", 3000)
    tree = cw.RegressionTree(max_depth=4, min_samples_leaf=40, min_gain=3000).fit(*parts[0])
    assert concrete.leaves == tree.get_n_leaves()


def test_a_node_shows_its_rule_size_and_held_out_error(concrete, parts):
    tree = cw.RegressionTree().fit(*parts[0]).prune(n_leaves=5)
    leaf, (X, y) = tree.leaves().row(2, named=True), parts[1]
    reach = tree.apply(X) == leaf["leaf"]
    concrete.type("leaves", 5).click(f".node.leaf[aria-label$=', {leaf['rows']} rows']")
    assert " and ".join(concrete.page.locator("#node .rule li").all_text_contents()) == leaf["conditions"]
    rows, error = concrete.text("#node .errors").split()[-2:]
    assert (int(rows), float(error)) == (reach.sum(), pytest.approx(rmse(tree, X.filter(reach), y.filter(reach)), 1e-3))


def test_collapsing_shows_its_cost_and_can_be_undone(concrete, parts):
    whole = cw.RegressionTree().fit(*parts[0]).prune(n_leaves=10)
    cut, scores = whole.prune(nodes=[2]), concrete.type("leaves", 10).scores
    concrete.click(".node[data-key='2'] b").click("#collapse")
    assert concrete.leaves == cut.get_n_leaves() < 10
    before, after = rmse(whole, *parts[1]), rmse(cut, *parts[1])
    assert f"Held-out RMSE {before:.4g} → {after:.4g} {after / before - 1:+.1%}" in concrete.text("#cost")
    concrete.click(".node[data-key='0'] b").click("#collapse")
    assert concrete.leaves == 1
    concrete.page.keyboard.press("Enter")  # Undo has the focus
    assert concrete.settled().leaves == cut.get_n_leaves()
    concrete.page.keyboard.press("Control+z")
    assert (concrete.settled().leaves, concrete.scores) == (10, scores)
    assert concrete.page.is_hidden("#cost")


def test_on_all_rows_every_size_is_cross_validated(explorer):
    explorer.example("penguins.csv").pick("Fit on all rows").type("leaves", 1)
    assert explorer.scores["Tree"] == explorer.scores["Commonest"]
    explorer.type("leaves", 3)
    assert float(explorer.scores["Tree"][1].rstrip("%")) > 90
    explorer.click(".node[data-key='1'] b").click("#collapse")
    assert explorer.scores["Tree"][1] == "-"


def test_an_edited_row_shows_its_path_and_contributions(concrete, parts, examples):
    tree = cw.RegressionTree().fit(*parts[0])
    row = cw.read_table(examples / "concrete.csv")[6].with_columns(age=3)
    found = tree.explain(row).row(0, named=True)
    concrete.turn_to("Try a row").type("row", 7).type("edits.age", 3)
    assert float(concrete.text(".prediction b")) == pytest.approx(found["prediction"], rel=1e-3)
    assert concrete.text("#verdict .rule") == found["path"]
    assert f"age {found['contribution[age]']:+.3g}" in concrete.text(".effects")
    assert concrete.page.locator(".node.leaf.on-path").count() == 1
    verdict = concrete.text("#verdict")
    assert concrete.type("edits.age", "old").mistake_beside("edits.age").startswith("Give a number")
    assert concrete.text("#verdict") == verdict


def test_branches_past_those_sent_open_on_request(concrete):
    concrete.page.fill("#size", concrete.page.get_attribute("#size", "max"))
    concrete.settled().click("text=Open all")
    folded = concrete.page.locator(".node[aria-expanded=false]").first
    key = folded.get_attribute("data-key")
    folded.press("Enter")
    assert concrete.settled().page.get_attribute(f".node[data-key='{key}']", "aria-expanded") == "true"


@pytest.mark.parametrize("example", ["concrete.csv", "penguins.csv"])
def test_the_fit_can_be_seen_along_one_column_or_two(explorer, example):
    explorer.example(example)
    seen = {explorer.pixels("fit")}
    for axis, place in (("Across", 1), ("Up", 0), ("Up", 5), ("Across", 0)):
        explorer.page.locator("#fit").get_by_label(axis, exact=True).select_option(index=place)
        seen.add(explorer.settled().pixels("fit"))
    assert len(seen) >= 3
    assert explorer.page.is_hidden("#alert")
