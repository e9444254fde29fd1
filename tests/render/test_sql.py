"""The options of a SQL export, and what it refuses."""

import sqlite3
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from tests.render.engines import DIALECTS, ENGINES, assert_same, in_postgresql, predictions, run_onnx, run_sql
from tests.render.tables import CHINESE, TEXT, strangers


def small_tree(*names, level="a"):
    """It needs every one of its columns."""
    rows = np.arange(8 << len(names))
    X = pl.DataFrame({name: np.where(rows >> place & 1, level, "z") for place, name in enumerate(names)})
    return cw.RegressionTree(pruning=None).fit(X, 1 + rows % (1 << len(names))), X


@pytest.mark.parametrize("dialect", DIALECTS)
def test_kept_columns_come_back_as_they_were_beside_the_probabilities(dialect, trees):
    tree, rows = trees["classification"], strangers()
    query = tree.to_sql(dialect, ['my "v1.2" rows'], keep=[TEXT, CHINESE], probabilities=True)
    found = run_sql(dialect, query, rows, 'my "v1.2" rows')
    assert [row[:2] for row in found] == rows.select(TEXT, CHINESE).rows()
    assert [row[2] for row in found] == tree.predict(rows).tolist()
    np.testing.assert_allclose([row[3:] for row in found], tree.predict_proba(rows), rtol=1e-12)


def test_onnx_gives_the_probabilities_and_an_input_for_each_column(trees):
    tree, rows = trees["classification"], strangers()
    model = tree.to_onnx()
    assert [put.name for put in model.graph.input] == rows.columns
    assert [put.name for put in model.graph.output] == ["prediction_", "probabilities"]  # a column has the usual name
    np.testing.assert_array_equal(run_onnx(model, rows)[1], tree.predict_proba(rows))


@pytest.mark.parametrize(("dialect", "schema"), [("duckdb", "main"), ("sqlite", "main"), ("postgresql", "pg_temp")])
def test_the_query_reads_from_a_schema_and_nests_in_another(dialect, schema):
    tree, X = small_tree("source", "step1", "kept 1")
    query = f"SELECT sum(prediction) FROM ({tree.to_sql(dialect, f'{schema}.data', keep='source')}) AS scored"
    assert run_sql(dialect, query, X) == [(tree.predict(X).sum(),)]


def test_a_column_that_the_table_lacks_is_an_error_even_in_sqlite():
    tree, X = small_tree("a", "b")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        run_sql("sqlite", tree.to_sql("sqlite"), X.drop("b"))


def test_backslashes_stay_text_however_postgresql_is_set():
    tree, X = small_tree("a", level="\\' OR true --")
    found = in_postgresql(tree.to_sql("Postgres"), X, "data", "SET standard_conforming_strings = off")
    assert [row[0] for row in found] == tree.predict(X).tolist()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_table_that_was_imported_as_text(trees, dialect):
    rows = strangers().fill_nan(None)
    as_text = rows.cast(pl.String).fill_null("NA")
    found = run_sql(dialect, trees["regression"].to_sql(dialect), as_text)
    np.testing.assert_allclose([row[0] for row in found], trees["regression"].predict(rows), rtol=1e-9)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_moments_in_a_column_of_dates_count_as_their_day(dialect):
    X = pl.DataFrame({"day": pl.date_range(date(1969, 12, 20), date(1970, 1, 10), eager=True)})
    tree = cw.RegressionTree(pruning=None).fit(X, np.arange(1, 23))
    assert_same(dialect, tree, X.select(pl.col("day").cast(pl.Datetime) + pl.duration(days=1, microseconds=-1)))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_model_fitted_on_an_array_reads_x0_x1(engine):
    X = np.random.default_rng(0).normal(size=(60, 2))
    assert_same(engine, cw.RegressionTree().fit(X, 9 + X[:, 1]), pl.DataFrame(X, ["x0", "x1"]))


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [
        (["a"], {"dialect": "oracle"}, "dialect must be one of 'duckdb', 'sqlite', 'postgresql'"),
        (["a"], {"table": ""}, "name is empty"),
        (["a"], {"table": None}, "table must be a name"),
        (["a"], {"keep": [1]}, "keep must be a name"),
        (["a"], {"keep": "Prediction"}, "'Prediction' and 'prediction' are the same name to DuckDB"),
        (["a"], {"probabilities": True}, "Only a classification tree"),
        (["Size", "size"], {"dialect": "sqlite"}, "are the same name to SQLite"),
        (["x" * 63 + "a", "x" * 63 + "b"], {"dialect": "postgresql"}, "are the same name to PostgreSQL"),
        (["a\0b"], {}, "NUL character"),
    ],
)
def test_what_sql_cannot_say_is_refused(names, options, cause):
    with pytest.raises(cw.CartwheelError, match=cause):
        small_tree(*names)[0].to_sql(**options)


def test_a_missing_extra_names_its_install_command(trees, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(cw.CartwheelError, match=r"pip install .*\[onnx\]"):
        trees["regression"].to_onnx()


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("kind", [cw.RegressionTree, cw.ModelTree, cw.KMeans])
@pytest.mark.parametrize(
    ("name", "cells"),
    [("x", ["1", "many", "12 kg", "-inf"]), ("x", [1.0, np.inf]), ("day", ["1970-01-02", "soon", "02/01/1970", "7"])],
)
def test_a_row_that_predict_refuses_gets_null(dialect, kind, name, cells):
    X = pl.DataFrame({"x": np.arange(80) % 8, "day": pl.Series(np.arange(80) // 8).cast(pl.Date)})
    model = (kind(3) if kind is cw.KMeans else kind()).fit(X, X["x"] // 4 + 2 * (np.arange(80) > 39))
    rows = X.head(len(cells)).with_columns(pl.Series(name, cells))
    expected = [pytest.approx(model.predict(rows[0])[0])] + [None] * (len(cells) - 1)
    assert predictions(dialect, model, rows) == expected
    for row in range(1, len(cells)):
        with pytest.raises(cw.CartwheelError, match=name):
            model.predict(rows[row])


def test_postgresql_neither_compiles_a_large_tree_nor_loses_an_index():
    X = pl.DataFrame(np.random.default_rng(0).normal(size=(1500, 2))).with_columns(id=np.arange(1500))
    tree = cw.RegressionTree(pruning=None, min_samples_leaf=1).fit(X.drop("id"), X["id"])
    query = tree.to_sql("postgresql", keep="id")
    longer = "INSERT INTO data SELECT column_0, column_1, -n FROM data, generate_series(1, 30) AS n; ANALYZE data"
    assert "JIT" not in str(in_postgresql(f"EXPLAIN {query}", X, "data", longer))
    one_row = f"EXPLAIN SELECT * FROM ({query}) AS scored WHERE id = 7"
    assert "Index" in str(in_postgresql(one_row, X, "data", "CREATE INDEX ON data (id)"))
