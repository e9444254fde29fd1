"""Real engines that run an export on a polars table. Values go in as their own types, never as SQL text."""

import os
import sqlite3
from contextlib import closing
from datetime import timedelta
from decimal import Decimal

import duckdb
import numpy as np
import onnx
import onnxruntime
import polars as pl
import psycopg
import pytest

DIALECTS = ["duckdb", "sqlite", "postgresql"]
ENGINES = [*DIALECTS, "onnx"]
POSTGRESQL_TYPES = {
    pl.Float64: "float8",
    pl.Float32: "float4",
    pl.Int64: "int8",
    pl.String: "text",
    pl.Boolean: "bool",
    pl.Date: "date",
    pl.Decimal: "numeric",
    pl.Time: "time",
    pl.Duration: "interval",
    pl.Categorical: "varchar",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_duckdb(query, table, name):
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
        connection.from_arrow(table.to_arrow()).create("loaded")
        connection.execute(f"ALTER TABLE loaded RENAME TO {quoted(name)}")
        return connection.execute(query).fetchall()


def for_sqlite(cell):
    if isinstance(cell, Decimal | timedelta):
        return str(cell)
    return cell.isoformat() if hasattr(cell, "isoformat") else cell


def in_sqlite(query, table, name):
    rows = [list(map(for_sqlite, row)) for row in table.iter_rows()]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE {quoted(name)} ({', '.join(map(quoted, table.columns))})")
        connection.executemany(f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * table.width)})", rows)
        return connection.execute(query).fetchall()


def in_postgresql(query, table, name, settings=""):
    if not (address := os.environ.get("CARTWHEEL_TEST_POSTGRES")):
        pytest.skip("needs a PostgreSQL server: run the tests under .ci/with-postgres")

    def declared(dtype):
        return (
            ("timestamptz" if dtype.time_zone else "timestamp")
            if dtype == pl.Datetime
            else POSTGRESQL_TYPES[dtype.base_type()]
        )

    columns = ", ".join(f"{quoted(column)} {declared(dtype)}" for column, dtype in table.schema.items())
    with psycopg.connect(address) as connection:
        connection.execute(f"SET TIME ZONE 'Asia/Tokyo'; CREATE TEMPORARY TABLE {quoted(name)} ({columns}); {settings}")
        with connection.cursor().copy(f"COPY {quoted(name)} FROM STDIN") as copy:
            for row in table.iter_rows():
                copy.write_row(row)
        return connection.execute(query).fetchall()


def run_sql(dialect, query, table, name="data"):
    return {"duckdb": in_duckdb, "sqlite": in_sqlite, "postgresql": in_postgresql}[dialect](query, table, name)


def onnx_input(series, kind):
    if kind == "tensor(string)":
        series = series.dt.to_string() if series.dtype == pl.Time else series  # a cast drops fractions of a second
        return series.cast(pl.String).fill_null("").to_numpy()
    if series.dtype == pl.Datetime:
        return series.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6
    if series.dtype in (pl.Time, pl.Duration):
        return series.cast(pl.Duration("us")).to_physical().to_numpy() / 1e6
    if series.dtype == pl.Decimal:
        return series.cast(pl.Float64).to_numpy()
    return series.to_physical().cast(pl.Float64).to_numpy()


def run_onnx(model, table):
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return session.run(None, {put.name: onnx_input(table[put.name], put.type) for put in session.get_inputs()})


def predictions(engine, estimator, table):
    if engine == "onnx":
        return run_onnx(estimator.to_onnx(), table)[0].tolist()
    rows = run_sql(engine, estimator.to_sql(engine, keep="row"), table.with_columns(row=np.arange(len(table))))
    return [prediction for _, prediction in sorted(rows)]


def assert_same(engine, estimator, table):
    found, expected = predictions(engine, estimator, table), estimator.predict(table)
    if expected.dtype.kind == "f":
        assert set(map(type, found)) == {float}
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=0)
    else:
        assert found == expected.tolist()
