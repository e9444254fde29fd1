"""Marker values are planted in a table, and sought in everything that can be written about a tree."""

import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.text import Text

import cartwheel as cw
from cartwheel.render import plots

KINDS = {"model": cw.ModelTree, "regression": cw.RegressionTree, "classification": cw.ClassificationTree}


def customers(kind, is_noise=False):
    """Every private value has MARK in it, or the digits 7654321."""
    random = np.random.default_rng(0)
    plan = random.choice(np.array(["basic", "plus", "gold"], object), 900)
    plan[[5, 300]] = "MARK-typo", "MARK-note"
    shop = np.where(random.random(900) < 0.3, "flagship", [f"MARK-shop{number}" for number in range(900)])
    columns = {"email": [f"MARK{number}@example.org" for number in random.integers(60, size=900)]}
    columns |= {"plan": plan.tolist(), "shop": shop, "pin": [7654321.0] * 900, "age": random.integers(20, 70, 900)}
    y = 100.0 * (plan == "gold") + 40 * (shop == "flagship") + 10 * (columns["age"] > 40)
    y = np.zeros(900) if is_noise else y + random.normal(0, 1, 900) * (kind == "model")
    return pl.DataFrame(columns), pl.Series("y", y.astype(str) if kind == "classification" else y)


def assert_private(content):
    content = content.encode() if isinstance(content, str) else content
    assert b"mark" not in content.lower().replace(b"marker", b"")
    assert b"7654321" not in content and np.float64(7654321).tobytes() not in content


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_that_python_writes_holds_an_unneeded_value(tmp_path, kind):
    X, y = customers(kind)
    tree = KINDS[kind]().fit(X, y)
    tree.save(tmp_path / "tree.json")
    assert_private((tmp_path / "tree.json").read_bytes())
    assert_private(pickle.dumps(tree))
    assert_private(tree.to_onnx().SerializeToString())
    for text in (
        *map(tree.to_sql, ("duckdb", "sqlite", "postgresql")),
        tree.to_dot(),
        str(tree),
        tree.leaves().write_csv(),
    ):
        assert_private(text)
    for copy in cw.load(tmp_path / "tree.json"), pickle.loads(pickle.dumps(tree)):
        assert str(copy) == str(tree)
        assert copy.explain(X).equals(tree.explain(X))


@pytest.mark.parametrize("is_noise", [False, True])
def test_a_report_shows_no_level_that_its_model_does_not_need(tmp_path, monkeypatch, is_noise):
    drawn, figure_bytes = [], plots.figure_bytes

    def spy(ax, *arguments, **options):
        picture = figure_bytes(ax, *arguments, **options)
        drawn.extend(text.get_text() for text in ax.figure.findobj(Text))
        return picture

    monkeypatch.setattr(plots, "figure_bytes", spy)
    X, y = customers("model", is_noise)
    cw.RegressionTree().fit(X, y).report(tmp_path / "report.html", X, y)
    assert drawn and not any("MARK" in text for text in drawn)
    assert not any(mark in (tmp_path / "report.html").read_text() for mark in ("MARK-", "@example"))


def test_nor_does_what_the_commands_write(cartwheel):
    X, y = customers("model")
    X.with_columns(y).write_csv("table.csv")
    assert cartwheel("fit", "table.csv", "-o", "tree.json")[0] == 0
    assert cartwheel("prune", "tree.json", "--leaves", 1, "-o", "pruned.json")[0] == 0
    for name in "tree.sql", "tree.onnx", "tree.dot":
        assert cartwheel("export", "tree.json", "-o", name)[0] == 0
    for name in "tree.json", "pruned.json", "tree.sql", "tree.onnx", "tree.dot":
        assert_private(Path(name).read_bytes())


def test_pruning_takes_a_columns_levels_with_its_last_split():
    X, y = customers("regression")
    tree = cw.RegressionTree().fit(X, y)
    assert b"flagship" in pickle.dumps(tree)
    assert b"flagship" not in pickle.dumps(tree.prune(n_leaves=2))


def test_a_new_level_of_an_ordinary_category_is_still_reported(cartwheel):
    table = pl.DataFrame({"city": ["Oslo", "Rome", "Lima"] * 60, "y": [1.5, 2.5, 2.5] * 60})
    table.write_csv("table.csv")
    pl.DataFrame({"city": ["Rome", "Kyiv"]}).write_csv("new.csv")
    cartwheel("fit", "table.csv", "--kind", "regression", "-o", "tree.json")
    notes = cartwheel("predict", "tree.json", "new.csv")[2]
    assert "Kyiv" in notes and "Rome" not in notes


@pytest.mark.parametrize("kind", KINDS)
def test_an_unused_column_never_stops_a_prediction(kind):
    X, y = customers(kind)
    tree = KINDS[kind]().fit(X, y)
    for changed in X.drop("email", "pin"), X.with_columns(pin=pl.lit("n/k"), email=1), X.with_columns(pin=np.inf):
        np.testing.assert_array_equal(tree.predict(changed), tree.predict(X))


def test_a_long_list_of_noise_seldom_gets_terms():
    named = 0
    for random in map(np.random.default_rng, range(20)):
        a, b = random.random((2, 1_000))
        X = {"email": random.integers(60, size=1_000).astype(str), "a": a, "b": b}
        named += "email" in str(cw.ModelTree().fit(X, 3 * a + 2 * (b > 0.5) + random.normal(0, 0.3, 1_000)))
    assert named <= 2
