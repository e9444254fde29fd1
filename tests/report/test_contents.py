"""What a report says."""

import html
import json
import re

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from cartwheel.cli.main import run
from cartwheel.evaluation.node_errors import NodeLosses


def words_of(path):
    page = re.sub(r"(?s)<(script|style).*?</\1>", "", path.read_text("utf-8"))
    return html.unescape(" ".join(re.sub(r"<[^>]*>", " ", page).split()))


def nodes_of(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])["nodes"]


@pytest.fixture(scope="module")
def concrete(examples):
    table = cw.read_table(examples / "concrete.csv").sample(fraction=1, shuffle=True, seed=0)
    return table.drop("compressive_strength"), table["compressive_strength"]


def test_the_command_reports_the_scores_that_it_prints(examples, tmp_path, capsys):
    path = tmp_path / "out.html"
    assert run(["fit", str(examples / "penguins.csv"), "--max-depth=9", "--report", str(path), "--json"]) == 0
    printed, words = json.loads(capsys.readouterr().out), words_of(path)
    for name, scores in printed["scores"].items():
        assert f"{name.capitalize()} {' '.join(f'{score:.4f}' for score in scores.values())}" in words
    assert printed["scored_on"] in words
    assert path.read_text("utf-8").count("data:image/png") == 5


@pytest.mark.parametrize("other", ["table.csv", "model.json"])
def test_a_report_takes_the_place_of_no_other_file(other, tmp_path, capsys):
    (table := tmp_path / "table.csv").write_text("x,y\n1,2\n3,4\n")
    assert run(["fit", str(table), "-o", str(tmp_path / "model.json"), "--report", str(tmp_path / other)]) == 2
    assert "Choose another file" in capsys.readouterr().err
    assert table.read_text() == "x,y\n1,2\n3,4\n"


def test_new_rows_are_scored_leaf_by_leaf(concrete, tmp_path):
    X, y = concrete
    tree = cw.RegressionTree(max_depth=3).fit(X[:800], y[:800])
    tree.report(path := tmp_path / "out.html", X[800:], y[800:])
    leaves, misses = tree.apply(X[800:]), tree.predict(X[800:]) - y[800:].to_numpy()
    assert f"Tree {tree.score(X[800:], y[800:]):.4f}" in words_of(path)
    root, *others = nodes_of(path)
    assert float(root["held"]["errorBelow"]) == pytest.approx(np.sqrt(np.mean(misses**2)), rel=1e-3)
    for node in (node for node in others if node["leaves"] == 1):
        own = misses[leaves == node["id"]]
        assert node["held"]["rows"] == len(own)
        assert float(node["held"]["error"]) == pytest.approx(np.sqrt(np.mean(own**2)), rel=1e-3)


def test_training_rows_never_pass_for_held_out_ones(examples, tmp_path):
    table = cw.read_table(examples / "penguins.csv")
    X, y, path = table.drop("species"), table["species"], tmp_path / "out.html"
    tree = cw.ClassificationTree(pruning=None, min_samples_leaf=1).fit(X, y)
    tree.report(path, X, y)
    assert "each predicted by a tree grown and pruned without it" in words_of(path)
    assert f"Tree {tree.score(X, y):.4f}" not in words_of(path)
    tree.prune(n_leaves=3).report(path, X, y)
    assert "that the tree was fitted on, so new rows will do worse" in words_of(path)


def test_a_useless_tree_is_called_so(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.random((400, 1)), rng.random(400)
    cw.RegressionTree(pruning=None).fit(X[:200], y[:200]).report(path := tmp_path / "out.html", X[200:], y[200:])
    assert "does no better than always guessing the mean" in words_of(path)


def test_no_value_of_a_row_is_in_the_page(tmp_path):
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"x": rng.integers(10**8, 10**9, 300), "name": [f"person{n:03}" for n in range(300)]})
    y = (X["x"] > 5e8).cast(int) * 10**9 + pl.Series(rng.integers(10**8, 2 * 10**8, 300))
    cw.RegressionTree(max_depth=1).fit(X[:200], y[:200]).report(path := tmp_path / "out.html", X[200:], y[200:])
    page = path.read_text("utf-8").replace(",", "")
    assert not [value for value in [*X["x"], *X["name"], *y] if str(value) in page]


def test_a_huge_tree_is_cut_to_fit_and_says_so(tmp_path):
    rng = np.random.default_rng(0)
    X = pl.DataFrame({f"{'a long name ' * 20}{place}": rng.random(8_000) for place in range(2)})
    y = rng.random(8_000)
    cw.RegressionTree(pruning=None, min_samples_leaf=1).fit(X, y).report(path := tmp_path / "out.html", X[1:], y[1:])
    assert path.stat().st_size < 2_000_000
    assert re.search(r"Only the strongest [\d,]+ of its 7,999 splits", words_of(path))
    assert sum(node["leaves"] > 1 for node in nodes_of(path)) > 100


def test_errors_by_size_are_those_of_the_pruned_trees(concrete):
    X, y = concrete
    model = cw.RegressionTree(pruning=None, max_depth=4).fit(X[:800], y[:800]).model_
    by_size = NodeLosses.on(model, model.rows_of(X[800:], y[800:])).by_size
    misses = [model.pruned_to(size + 1).predict(X[800:]) - y[800:].to_numpy() for size in range(len(model.tree.leaves))]
    assert by_size == pytest.approx(np.sqrt(np.mean(np.square(misses), axis=1)))


def test_a_model_tree_shows_its_equations_beside_a_single_one(page, concrete, tmp_path):
    X, y = concrete
    tree = cw.ModelTree(max_depth=2).fit(X[:800], y[:800])
    tree.report(path := tmp_path / "out.html", X[800:].with_columns(y[800:]))  # the target is found by its name
    assert f"One linear equation {tree.prune(n_leaves=1).score(X[800:], y[800:]):.4f}" in words_of(path)
    page.goto(path.as_uri())
    shown = [text.translate(str.maketrans("−×\xa0", "-* ")) for text in page.locator(".formula").all_text_contents()]
    assert shown == [f"{y.name} = {equation}" for equation in tree.leaves()["equation"]]
